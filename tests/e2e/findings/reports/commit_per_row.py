"""Loading rows into SQLite takes hours instead of minutes.
Cause: each INSERT is its own transaction, with its own journal and syncs.
https://github.com/ekzhu/go-fasttext/pull/3
"""
import sqlite3
import sys


def prepare():
    db = sqlite3.connect("words.db", isolation_level=None)
    db.execute("CREATE TABLE words (word TEXT UNIQUE, vector BLOB)")
    db.close()


def run(fixed):
    db = sqlite3.connect("words.db", isolation_level=None)
    if fixed:
        db.execute("BEGIN")
    for n in range(1400):
        db.execute("INSERT INTO words VALUES (?, ?)", (f"word{n}", bytes(1200)))
    db.commit()
    db.close()


{"prepare": prepare, "faulty": lambda: run(False), "fixed": lambda: run(True)}[sys.argv[1]]()
