"""Settings of the whole process that suit a server, which the library leaves alone."""

import ctypes
import gc
import platform
import sys
import threading
import time

TRIM_SECONDS = 1.0

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def tune_process() -> None:
    # A thread that wants the GIL waits this long each time, and the store's wants it after every statement.
    sys.setswitchinterval(0.0005)
    gc.set_threshold(10_000)  # the command line's own suits a process that soon ends
    if platform.libc_ver()[0] == "glibc":
        # By default every thread has a heap, and keeps there what its largest arrays of up to 32 MiB once took.
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 2**22)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**24)
        libc.mallopt(_M_ARENA_MAX, 2)
        threading.Thread(target=_trim, args=(libc,), name="hannan-trim", daemon=True).start()


def _trim(libc: ctypes.CDLL) -> None:
    """Give the system the free pages in the middle of a heap, which `free` never does."""
    while True:
        time.sleep(TRIM_SECONDS)
        libc.malloc_trim(0)
