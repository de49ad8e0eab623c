"""A JSON export is invalid whenever it replaces a longer one.
Cause: the file is opened without O_TRUNC, so the old tail follows the new text.
https://github.com/wagoodman/dive/issues/502
"""
import json
import os
import sys


def export(layers, flags):
    text = json.dumps([{"layer": n, "bytes": n * 977} for n in range(layers)]).encode()
    fd = os.open("layers.json", os.O_RDWR | os.O_CREAT | flags, 0o644)
    os.write(fd, text)
    os.close(fd)
    return len(text)


def prepare():
    export(300, os.O_TRUNC)


def run(fixed):
    size = export(200, os.O_TRUNC if fixed else 0)
    assert (os.stat("layers.json").st_size == size) == fixed


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
