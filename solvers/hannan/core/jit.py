"""How kernels are compiled and cached. Nothing else calls numba's decorators."""

import contextlib
import functools
import hashlib
import logging
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys
from numba.extending import overload

from hannan.core.clock import clock

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("hannan.compile")

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (hannan[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: Function) -> Function:
    """Compile a function that allocates no arrays. With no reference counts, its slices and calls cost nothing."""
    dispatcher = _dispatcher(function)
    dispatcher._cache = _Cache(function, dispatcher._cache)
    dispatcher._compile_for_args = clock.paused()(dispatcher._compile_for_args)
    compiled: Function = dispatcher
    return compiled


def subroutine(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call. It compiles sooner, having no entry from Python."""
    compiled: Function = _dispatcher(function, no_cpython_wrapper=True)
    return compiled


def inlined(function: Function) -> Function:
    """Like `subroutine`, merged into its callers: for a hot function whose tuples of arrays are costly to pass."""
    compiled: Function = _dispatcher(function, no_cpython_wrapper=True, forceinline=True)
    return compiled


def inlined_by_module(declaration: Function) -> Function:
    """Like `by_module`, for functions that are `inlined`."""
    return by_module(declaration, forceinline=True)


def by_module(declaration: Function, **options: bool) -> Function:
    """Declare a subroutine that several modules define: a call goes to the module of its first argument's class.

    That argument is a NamedTuple. Passing the subroutine itself would defeat the disk cache.
    """

    def choose(*arguments: Any) -> Any:
        return getattr(sys.modules[arguments[0].instance_class.__module__], declaration.__name__).py_func

    overload(declaration, jit_options=_OPTIONS | options, strict=False)(choose)
    return declaration


def specialised(compiled: Function, *examples: object) -> Function:
    """A kernel for arguments of exactly these types, unchecked. Typing nested tuples takes longer than a short step."""
    dispatcher: Any = compiled
    signature = tuple(map(numba.typeof, examples))
    known = dispatcher.overloads.get(signature)  # `compile` would wait for any other thread that is compiling
    return cast(Function, clock.paused()(dispatcher.compile)(signature) if known is None else known.entry_point)


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # numba would compile the function again for each constant that a kernel passes to it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(numba.types.unliteral, args)), kws)
    return dispatcher


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads a kernel without first importing all that numba could compile, which takes longer than a small solve.

    Compiled code needs only numba's runtime, so long as it hashes nothing and uses `hannan.core.random`.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Cache:
    """numba's disk cache, which alone would go stale when a callee in another file changes.

    Each signature has files of its own, since processes that compile at once can otherwise swap their entries.
    """

    def __init__(self, function: Callable[..., Any], nowhere: Any) -> None:
        self._function = function
        self._nowhere = nowhere
        self.cache_path = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = self._store(signature).load_overload(signature, context)
        if compiled is None:
            log.info("compiling %s; later runs reuse it", self._function.__name__)
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs a recompilation, no more
            self._store(signature).save_overload(signature, compiled)

    def _store(self, signature: Any) -> Any:
        try:
            store = _QuickCache(self._function)
        except RuntimeError:  # neither the install nor the home folder can be written
            return self._nowhere
        name = f"{store._impl.filename_base}.{hashlib.sha256(str(signature).encode()).hexdigest()[:8]}"
        store._cache_file = IndexDataCacheFile(store.cache_path, name, source_stamp(self._function.__module__))
        return store


@functools.cache
def source_stamp(module: str) -> str:
    """A digest of a module and of every module of Hannan that it imports, however indirectly."""
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imports = _read(name)
            waiting += imports
    return hashlib.sha256(b"".join(sources[name] for name in sorted(sources))).hexdigest()


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    imports = []
    for package, members in _IMPORT.findall(source):
        imports += [package, *(package + b"." + member for member in re.findall(rb"\w+", members))]
    return source, [name.decode() for name in imports]
