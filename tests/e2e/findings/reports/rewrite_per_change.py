"""A server stalls more and more as its file-backed store grows.
Cause: small changes each save the whole store again; the fix saves far less often.
https://github.com/invisible-college/statebus/issues/28
"""
import os
import sys

RECORD = 128
SIZE = 16 << 20
CHANGES = 80


def save(store):
    with open("store.tmp", "wb", buffering=0) as out:
        out.write(store)
        os.fsync(out.fileno())
    os.rename("store.tmp", "store")
    directory = os.open(".", os.O_RDONLY)
    os.fsync(directory)
    os.close(directory)


def prepare():
    save(b"s" * SIZE)


def run(fixed):
    with open("store", "rb") as source:
        store = bytearray(source.read())
    for change in range(1, CHANGES + 1):
        store += b"n" * RECORD
        if not fixed or change == CHANGES:
            save(store)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
