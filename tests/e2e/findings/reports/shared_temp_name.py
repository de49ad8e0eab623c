"""A build reads a corrupt entry from a cache that two other builds are filling.
Cause: both write ENTRY.tmp, so the second truncates the first's data, which the first then renames into place.
https://github.com/SCons/scons/issues/1725
"""
import contextlib
import os
import signal
import sys

CHUNK = b"o" * 65536


def prepare():
    os.mkdir("cache")


def start_push(fixed, pause_after):
    """Starts a build that stops itself partway, which fixes the order of the race."""
    pid = os.fork()
    if pid:
        os.waitpid(pid, os.WUNTRACED)
        return pid
    temp = f"cache/entry.tmp{os.getpid() if fixed else ''}"
    with open(temp, "wb", buffering=0) as out:
        for chunk in range(4):
            if chunk == pause_after:
                os.kill(os.getpid(), signal.SIGSTOP)
            out.write(CHUNK)
        if fixed:
            os.fsync(out.fileno())
    with contextlib.suppress(FileNotFoundError):
        os.rename(temp, "cache/entry")
    if fixed:
        os.fsync(os.open("cache", os.O_RDONLY))
    os._exit(0)


def finish(pid):
    os.kill(pid, signal.SIGCONT)
    os.waitpid(pid, 0)


def run(fixed):
    first = start_push(fixed, 3)
    second = start_push(fixed, 1)
    finish(first)
    with open("cache/entry", "rb") as entry:
        fetched = entry.read()
    finish(second)
    assert (fetched == CHUNK * 4) == fixed


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
