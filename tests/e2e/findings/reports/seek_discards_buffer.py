"""Reading a file's records in order is slow, although the reader is buffered.
Cause: a seek before each record drops the buffer, so every small record costs a full, overlapping refill.
https://github.com/tmontaigu/shapefile-rs/pull/36
"""
import os
import sys

RECORD = 28
RECORDS = 150_000
BUFFER = 256 << 10  # Larger than in the report, so that the reads outweigh the interpreter.


def prepare():
    with open("points.shp", "wb") as points:
        points.write(b"p" * RECORD * RECORDS)


def run(fixed):
    fd = os.open("points.shp", os.O_RDONLY)
    buffer, used = b"", 0
    for offset in range(0, RECORD * RECORDS, RECORD):
        if not fixed:
            os.lseek(fd, offset, os.SEEK_SET)
            buffer, used = b"", 0
        if used + RECORD > len(buffer):
            buffer, used = buffer[used:] + os.read(fd, BUFFER), 0
        used += RECORD
    os.close(fd)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
