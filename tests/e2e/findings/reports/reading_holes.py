"""Backing up a nearly empty disk image takes as long as a full one.
Cause: the file is sparse, and its holes are read as zeros rather than skipped with SEEK_DATA.
https://github.com/borgbackup/borg/issues/1354
"""
import os
import sys

SIZE = 12 << 30
BLOCK = 1 << 20


def prepare():
    with open("disk.img", "wb", buffering=0) as image:
        for offset in (0, SIZE // 2, SIZE - BLOCK):
            os.pwrite(image.fileno(), b"d" * BLOCK, offset)
        os.fsync(image.fileno())
        os.posix_fadvise(image.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(fixed):
    fd = os.open("disk.img", os.O_RDONLY)
    block = bytearray(BLOCK)
    offset = found = 0
    while offset < SIZE:
        if fixed:
            offset = os.lseek(fd, offset, os.SEEK_DATA)
        offset += os.readv(fd, [block])
        found += block[0] != 0
        if offset % (32 * BLOCK) == 0:  # Keeps the zeros from filling the page cache.
            os.posix_fadvise(fd, 0, offset, os.POSIX_FADV_DONTNEED)
    os.close(fd)
    assert found == 3


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
