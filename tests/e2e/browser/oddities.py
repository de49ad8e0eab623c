"""Does what the viewer once showed wrongly. Each argument names a function."""

import ctypes
import fcntl
import mmap
import os
import signal
import sys
import threading
import time


def write(path, size=1):
    with open(path, "wb") as file:
        file.write(b"x" * size)


def rare_slow_call():
    """Twelve files wait five times for 100 ms, and one waits once for longer."""

    def wait(path, times, seconds):
        with open(path, "w") as holder, open(path) as waiter:
            for _ in range(times):
                fcntl.flock(holder, fcntl.LOCK_EX)
                release = threading.Timer(seconds, fcntl.flock, (holder, fcntl.LOCK_UN))
                release.start()
                fcntl.flock(waiter, fcntl.LOCK_EX)
                fcntl.flock(waiter, fcntl.LOCK_UN)
                release.join()

    for job in [("rare", 1, 0.35)] + [(f"busy-{number}", 5, 0.1) for number in range(12)]:
        threading.Thread(target=wait, args=job).start()


def lives():
    """Each is busier than the one before, and they are too close for any time bucket."""
    for writes in range(1, 5):
        with open("reborn", "wb", buffering=0) as file:
            for _ in range(writes):
                file.write(b"x")
        os.unlink("reborn")
    time.sleep(2)


def renames():
    """One temporary name serves three files."""
    for size, path in [(111, "other-before"), (222, "saved"), (333, "other-after")]:
        write(path, 0)
        write("temporary", size)
        os.rename("temporary", path)


def failures():
    """The interrupted read has an error code, and is no failure."""
    for number in range(7):
        os.access(f"absent-{number}", os.R_OK)
    reading, writing = os.pipe()
    signal.signal(signal.SIGALRM, lambda *_: os.write(writing, b"x"))
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    os.read(reading, 1)


def large_numbers():
    write("large")
    with open("large", "rb") as file:
        large = ctypes.c_size_t(2**53 + 1)
        ctypes.CDLL(None).pread(file.fileno(), None, large, large)


def alike_names():
    os.makedirs("alike", exist_ok=True)
    for name in ["a b", "a  b", "a b ", "a\u00a0b", "ab", "a\u200bb", "a\u00adb", "\u00e9", "e\u0301"]:
        write(f"alike/{name}")


def faults():
    write("mapped", 1 << 16)
    with open("mapped", "rb", buffering=0) as file:
        os.fsync(file.fileno())
        file.read(10)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as memory:
            memory.madvise(mmap.MADV_RANDOM)
            sum(memory[::4096])


def arguments():
    os.execvp("true", ["true", "a b", ""])


for name in sys.argv[1:]:
    globals()[name]()
