"""A server whose threads idle on a pipe and a socket, and which has one stall: it waits for the file "lock"."""

import fcntl
import os
import socket
import sys
import threading
import time

pipe, pipe_input = os.pipe()
ours, theirs = socket.socketpair()
for idle in (pipe, ours.fileno()):
    threading.Thread(target=lambda fd=idle: list(iter(lambda: os.read(fd, 1), b"")), daemon=True).start()
data = os.open("data", os.O_CREAT | os.O_WRONLY)
lock = os.open("lock", os.O_CREAT | os.O_WRONLY)


def serve():
    time.sleep(1.5)
    os.write(pipe_input, b"x")
    theirs.send(b"x")
    os.write(data, b"request\n")


serve()
serve()
print("locking", file=sys.stderr, flush=True)
fcntl.flock(lock, fcntl.LOCK_EX)
while not os.path.exists("stop"):
    serve()
