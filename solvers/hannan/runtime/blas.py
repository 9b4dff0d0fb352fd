"""Limiting BLAS's threads. They wait by spinning, so on a busy machine even a matrix-vector product crawls.

Each limit is a context manager or a decorator, and takes microseconds to enter.
"""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from threadpoolctl import ThreadpoolController

from hannan.runtime.threads import CORES

_lock = threading.Lock()
_limits: list[int] = []
_unlimited: dict[str, int] = {}  # each library's own number of threads, while any limit holds


@contextlib.contextmanager
def _at_most(threads: int) -> Iterator[None]:
    """A limit is the whole process's, so the least one holds until its last caller is out."""
    _update(_limits.append, threads)
    try:
        yield
    finally:
        _update(_limits.remove, threads)


single_threaded = functools.partial(_at_most, 1)
within_cores = functools.partial(_at_most, CORES)  # BLAS knows nothing of CPU quotas or NUMBA_NUM_THREADS


def _update(change: Callable[[int], None], threads: int) -> None:
    with _lock:
        change(threads)
        for library in _libraries("scipy.linalg.cython_blas" in sys.modules):
            own = _unlimited.setdefault(library.filepath, library.num_threads)
            library.set_num_threads(min([own, *_limits]))
        if not _limits:
            _unlimited.clear()


@functools.cache
def _libraries(with_scipy: bool) -> Any:
    """The search takes milliseconds, so it is repeated only for SciPy's own BLAS, which loads later than NumPy's."""
    import numpy  # noqa: F401

    return ThreadpoolController().select(user_api="blas").lib_controllers
