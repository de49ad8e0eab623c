"""Writes from a function of its own."""
import os


def append_line(file):
    os.write(file, b"a line\n")


data = os.open("data", os.O_WRONLY | os.O_CREAT)
for _ in range(50000):
    append_line(data)
