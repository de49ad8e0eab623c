"""After a power cut, a logger will not start because its marker files are empty.
Cause: each new marker is renamed into place with no fsync, so its name can reach the disk before its data.
https://github.com/zeek/zeek/pull/1817
"""
import os
import sys


def prepare():
    pass


def run(fixed):
    for stream in ("conn", "dns", "http"):
        with open(f"{stream}.marker.tmp", "wb", buffering=0) as marker:
            marker.write(b"suffix=.log\non_rotate=archive\n")
            if fixed:
                os.fsync(marker.fileno())
        os.rename(f"{stream}.marker.tmp", f"{stream}.marker")
        with open(f"{stream}.log", "wb") as log:
            log.write(b"record\n" * 100)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
