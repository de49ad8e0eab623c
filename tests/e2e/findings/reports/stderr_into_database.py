"""A daemon's database is corrupt after the daemon runs a notification hook.
Cause: it closed descriptors 1 and 2, the database became 2, and the hook wrote to its inherited stderr.
https://github.com/monero-project/monero/issues/6147
"""
import os
import sys

PAGE = 4096
HEADER = b"CHAINDB1".ljust(PAGE, b"\0")


def prepare():
    with open("chain.db", "wb") as db:
        db.write(HEADER + bytes(15 * PAGE))


def open_inheritable(path, flags):
    fd = os.open(path, flags, 0o644)
    os.set_inheritable(fd, True)  # As C's open() leaves it.
    return fd


def run(fixed):
    for fd in (0, 1, 2):
        os.close(fd)
    for _ in range(3 if fixed else 1):
        open_inheritable(os.devnull, os.O_RDWR)
    open_inheritable("chain.lock", os.O_RDWR | os.O_CREAT)
    db = open_inheritable("chain.db", os.O_RDWR)
    os.pread(db, PAGE, 0)
    os.pwrite(db, b"b" * PAGE, 3 * PAGE)
    os.fdatasync(db)
    hook = os.posix_spawn("/bin/cat", ["cat", "missing-hook.conf"], {})
    os.waitpid(hook, 0)
    assert (os.pread(db, PAGE, 0) == HEADER) == fixed
    os.close(db)


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
