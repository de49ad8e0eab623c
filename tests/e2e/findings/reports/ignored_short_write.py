"""A file saved near a quota is cut short, yet the program reports success.
Cause: write() accepts only part of the buffer, and the caller ignores the count.
https://github.com/mosquito/aiofile/pull/46
"""
import errno
import os
import resource
import sys

LIMIT = 600_000


def prepare():
    pass


def run(fixed):
    resource.setrlimit(resource.RLIMIT_FSIZE, (LIMIT, LIMIT))  # Stands in for a quota.
    data = b"r" * 1_000_000
    fd = os.open("export.bin", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    try:
        done = os.pwrite(fd, data, 0)
        while fixed and done < len(data):
            done += os.pwrite(fd, data[done:], done)
    except OSError as error:
        assert error.errno == errno.EFBIG
        os.unlink("export.bin")
        print("not saved:", error.strerror)
    else:
        assert os.fstat(fd).st_size == LIMIT
        print("saved")
    os.close(fd)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
