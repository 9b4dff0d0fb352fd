"""Compiling on a second core, for a call that finds its kernels missing.

numba compiles one kernel at a time, and learns of each only when it is called. So one worker rehearses the call in
plain Python, to list the kernels that it needs, and another compiles those while the call itself compiles the first.
"""

import contextlib
import functools
import inspect
import os
import pickle
import pkgutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hannan.errors import Cancelled, HannanError
from hannan.runtime import processes
from hannan.runtime.memory import account
from hannan.runtime.processes import Purpose
from hannan.runtime.threads import CORES

_LARGEST_CALL = 2**20  # bytes; plain Python would not get past the first kernel of a larger one
_REHEARSAL_BYTES = 2**26  # so that it never takes memory that the call itself needs
_PATIENCE = 0.5  # seconds for which a rehearsal may go on without reaching another kernel
_POLL_SECONDS = 0.01


class Kernel(NamedTuple):
    name: str  # module:function
    signature: tuple[Any, ...]

    @classmethod
    def of(cls, function: Callable[..., Any], signature: Any) -> "Kernel":
        return cls(f"{function.__module__}:{function.__name__}", tuple(signature))

    def compile(self) -> None:
        # Plain Python may have passed other types than the call will. If not, the call meets the same error itself.
        with contextlib.suppress(Exception):
            pkgutil.resolve_name(self.name).compile(self.signature)


class _Helpers:
    """The two workers, and the thread that hands them their work."""

    def __init__(self, call: Callable[[], object]) -> None:
        self._call = call
        self._lock = threading.Lock()
        self._sizes: dict[Kernel, int] = {}  # of the kernels that the rehearsal has reached
        self._taken: set[Kernel] = set()
        self._elsewhere: Kernel | None = None  # what the worker is compiling
        self._heard_at: float | None = None
        self._thread = threading.Thread(target=self._work, name="hannan-ahead", daemon=True)
        self._stop = threading.Event()

    def wait_for(self, kernel: Kernel) -> None:
        """If the worker is compiling this kernel, compile others until it is done. Otherwise it is the caller's."""
        with self._lock:
            self._taken.add(kernel)
        if self._thread.ident is None:
            self._thread.start()
        while self._elsewhere == kernel:
            with self._lock:
                other = self._take()
            if other is None:
                time.sleep(_POLL_SECONDS)
            else:
                other.compile()

    def close(self) -> None:
        self._stop.set()
        if self._thread.ident is not None:
            self._thread.join()
            processes.end(Purpose.REHEARSING, Purpose.COMPILING)

    def _work(self) -> None:
        arrays: list[pickle.PickleBuffer] = []
        size = len(pickle.dumps(self._call, 5, buffer_callback=arrays.append))
        if size + sum(array.raw().nbytes for array in arrays) > _LARGEST_CALL:
            return
        processes.preload("numba.np.arraymath", Purpose.COMPILING)  # the slowest part of the compiler to import
        with contextlib.suppress(HannanError):  # whatever the workers fail to do, the call does itself
            call = pickle.dumps(self._call, 5)
            processes.call(f"{__name__}:_rehearse", call, poll=self._mind, hear=self._note, purpose=Purpose.REHEARSING)
        self._heard_at = None
        try:
            while True:
                with self._lock:
                    self._elsewhere = kernel = self._take()
                if kernel is None:
                    return
                processes.call(f"{__name__}:Kernel.compile", kernel, poll=self._mind, purpose=Purpose.COMPILING)
        except HannanError:
            return
        finally:
            self._elsewhere = None

    def _note(self, message: dict[Kernel, int]) -> None:
        self._heard_at = time.monotonic()
        with self._lock:
            self._sizes |= message

    def _mind(self) -> None:
        if self._stop.is_set() or (self._heard_at and time.monotonic() > self._heard_at + _PATIENCE):
            raise Cancelled

    def _take(self) -> Kernel | None:
        """The largest kernel that is left, so that both processes finish at about the same time."""
        free = [kernel for kernel in self._sizes if kernel not in self._taken]
        kernel = max(free, key=self._sizes.__getitem__, default=None)
        self._taken.update([kernel] if kernel else [])
        return kernel


helpers: _Helpers | None = None
is_rehearsal = False


@contextlib.contextmanager
def compiling_for(call: Callable[[], object]) -> Iterator[None]:
    """If a kernel is missing meanwhile, compile all that `call` needs. It must pickle, and have no side effects."""
    global helpers
    if CORES == 1:
        yield
        return
    with contextlib.closing(helpers := _Helpers(call)):
        try:
            yield
        finally:
            helpers = None


def _rehearse(call: bytes) -> None:
    global is_rehearsal
    is_rehearsal, os.environ["NUMBA_DISABLE_JIT"] = True, "1"
    account.set(processes.CallersAccount(_REHEARSAL_BYTES))
    pickle.loads(call)()


_told: set[Kernel] = set()
_running = threading.local()


def _bytecode_size(function: Callable[..., Any], first: type) -> int:
    """Of a function and of all that it calls by name, here or `by_module` of its first argument."""
    reached, elsewhere = [inspect.unwrap(function)], vars(sys.modules[first.__module__])
    for each in reached:
        names = each.__code__.co_names
        named = (
            inspect.unwrap(scope[name]) for scope in (each.__globals__, elsewhere) for name in scope.keys() & names
        )
        reached += [callee for callee in named if inspect.isfunction(callee) and callee not in reached]
    return sum(len(each.__code__.co_code) for each in reached)


def announced(function: Callable[..., Any]) -> Callable[..., Any]:
    """In a rehearsal, a kernel that tells the caller of each signature with which Python calls it."""
    import numba

    @functools.wraps(function)
    def announce(*arguments: object) -> Any:
        if getattr(_running, "kernel", False):  # which is then compiled as a part of that one
            return function(*arguments)
        if (kernel := Kernel.of(function, map(numba.typeof, arguments))) not in _told:
            _told.add(kernel)
            processes.tell({kernel: _bytecode_size(function, type(arguments[0]))})
        _running.kernel = True
        try:
            return function(*arguments)
        finally:
            _running.kernel = False

    return announce
