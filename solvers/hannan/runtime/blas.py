"""Limiting BLAS's threads. They wait by spinning, so on a busy machine even a matrix-vector product crawls."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_holders = 0
_unlimited: dict[str, int] = {}  # each library's own number of threads, while the limit holds


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """A context manager or a decorator. The limit is the whole process's, so it holds until its last caller is out."""
    _count_holders(+1)
    try:
        yield
    finally:
        _count_holders(-1)


def _count_holders(change: int) -> None:
    global _holders
    with _lock:
        _holders += change
        for library in _libraries("scipy.linalg.cython_blas" in sys.modules):
            own = _unlimited.setdefault(library.filepath, library.num_threads)
            library.set_num_threads(1 if _holders else own)
        if not _holders:
            _unlimited.clear()


@functools.cache
def _libraries(with_scipy: bool) -> Any:
    """The search takes milliseconds, so it is repeated only for SciPy's own BLAS, which loads later than NumPy's."""
    import numpy  # noqa: F401

    return ThreadpoolController().select(user_api="blas").lib_controllers
