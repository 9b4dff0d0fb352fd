"""Keeping BLAS to one thread. Its threads wait by spinning, so on a busy machine a small factorisation crawls."""

import contextlib
import threading
from collections.abc import Iterator

from threadpoolctl import threadpool_limits

_lock = threading.Lock()
_holders = 0
_limit = contextlib.ExitStack()


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """The limit is the whole process's, so the first caller in sets it and the last one out lifts it."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(threadpool_limits(1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()
