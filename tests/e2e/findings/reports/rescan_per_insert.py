"""Each write to a disk cache gets slower as the cache fills.
Cause: every insert lists the directory and stats every entry to total their sizes.
https://github.com/request-dl/request-dl-nio/issues/271
"""
import os
import sys

CAPACITY = 1 << 30


def store(key):
    with open(f"cache/{key:06}", "wb", buffering=0) as entry:
        return entry.write(b"c" * 2000)


def usage():
    return sum(os.stat(f"cache/{name}").st_size for name in os.listdir("cache"))


def prepare():
    os.mkdir("cache")
    for key in range(2000):
        store(key)


def run(fixed):
    used = usage()
    for key in range(2000, 2210):
        if not fixed:
            used = usage()
        assert used < CAPACITY
        used += store(key)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
