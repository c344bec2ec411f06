"""Subjects that misbehave below Python, through the C library. tests/test_worker.py checks them."""

import atexit
import ctypes
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

libc = ctypes.PyDLL(None)  # it keeps the interpreter's lock, as careless native code does
libc.printf(b"printed at import\n")
_kept = {}


def exits(k, X, Z):
    libc.exit(0)


def aborts(k, X, Z):
    libc.abort()


def aborts_only_once(k, X, Z):
    if not Path("aborted").exists():
        Path("aborted").touch()
        libc.abort()
    return k(X, Z)


def panics(k, X, Z):
    raise type("PanicException", (BaseException,), {})("as Rust's bindings do")


def crashes_past_40_rows(k, X, Z):
    if len(X) > 40:
        ctypes.string_at(0)  # the crash
    return k(X, Z)


def hangs(k, X, Z):
    helper = subprocess.Popen([sys.executable, "-Sc", "import time; time.sleep(100)"])
    Path("pids").write_text(f"{os.getpid()} {helper.pid}")
    libc.sleep(100)  # the hang


def hangs_when_read(k, X, Z):
    class Pending:
        def __array__(self, *arguments, **options):
            time.sleep(100)

    return Pending()


def cleans_up(k, X, Z):
    try:
        Path("pids").write_text(str(os.getpid()))
        time.sleep(100)
    finally:
        Path("cleaned").touch()


def prints(k, X, Z):
    libc.printf(b"buffered, ")
    os.write(1, b'{"stage": "direct"}\n')
    atexit.register(libc.puts, b"printed at exit")
    return k(X, Z)


def aborts_at_exit(k, X, Z):
    atexit.register(libc.abort)
    return k(X, Z)


def wrong_and_exits_0_at_exit(k, X, Z):
    atexit.register(os._exit, 0)
    return 2 * k(X, Z)


def wrong_and_leaves_a_thread(k, X, Z):
    if not _kept:
        _kept["thread"] = threading.Thread(target=time.sleep, args=[100]).start()
    return 2 * k(X, Z)


def crashes_when_freed(k, X, Z):
    class Damaged(np.ndarray):
        def __del__(self):
            if self.base is K:
                libc.abort()

    K = k(X, Z).copy()
    return K.view(Damaged)


def needs_c_order(k, X, Z):
    return k(X.ravel("K").reshape(X.shape), Z)


def changes_its_input(k, X, Z):
    K = k(X, Z)
    X += 1
    return K


def reuses_its_result(k, X, Z):
    K = _kept.setdefault((len(X), len(Z)), np.empty((len(X), len(Z))))
    K[...] = k(X, Z)
    return K
