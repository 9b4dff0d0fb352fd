"""How kernels are declared and cached. Nothing else calls numba's decorators.

Without numba's internals, a cached kernel would load only after all of the compiler had, and could be stale.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import CompileResultCacheImpl
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from numba.extending import intrinsic, overload, register_jitable

from hannan.runtime import IMPORTED_AT, ahead
from hannan.runtime.driver import clock
from hannan.runtime.pipeline import Pipeline
from hannan.runtime.references import Reference

Function = TypeVar("Function", bound=Callable[..., Any])

DISABLED = bool(numba.config.DISABLE_JIT)  # NUMBA_DISABLE_JIT=1 runs kernels as Python, for debuggers and coverage

log = logging.getLogger("hannan.compile")
unsaved = ""  # why a kernel could not be cached, and what to do about it

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (hannan[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_DIGEST_BYTES = 32
# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": Pipeline,
}

_compiling: list[tuple[object, ...]] = []  # the kernels and signatures that the holder of numba's lock is working on


def kernel(function: Function) -> Function:
    """Compile a function that allocates no arrays. With no reference counts, its slices and calls cost nothing."""
    if DISABLED:
        plain = np.errstate(all="ignore")(function)
        return cast(Function, ahead.announced(plain)) if ahead.is_rehearsal else plain
    dispatcher = _dispatcher(function)
    dispatcher._cache = _Cache(function)
    dispatcher.compile = functools.partial(_off_the_clock, dispatcher.compile)
    compiled: Function = dispatcher
    return compiled


def subroutine(function: Function) -> Function:
    """Like `kernel`, for a function that only kernels call. It compiles sooner, having no entry from Python."""
    compiled: Function = _dispatcher(function, no_cpython_wrapper=True)
    return compiled


def inlined(function: Function) -> Function:
    """Like `subroutine`, merged into its callers: for a hot function whose arguments are costly to pass.

    numba also merges every subroutine that it calls, however indirectly, down to one that is `outlined`.
    """
    compiled: Function = _dispatcher(function, no_cpython_wrapper=True, forceinline=True)
    return compiled


def outlined(function: Function) -> Function:
    """A large `subroutine` that stays apart from an `inlined` caller, since one vast function is slow to compile."""
    compiled: Function = _dispatcher(function, no_cpython_wrapper=True, forceinline=False)
    return compiled


def inlined_by_module(declaration: Function) -> Function:
    """Like `by_module`, for functions that are `inlined`."""
    return by_module(declaration, forceinline=True)


def by_module(declaration: Function, **options: bool) -> Function:
    """Declare a subroutine that several modules define: a call goes to the module of its first argument's class.

    That argument is a NamedTuple. Passing the subroutine itself would defeat the disk cache.
    """

    def defined_for(kind: type) -> Any:
        return getattr(sys.modules[kind.__module__], declaration.__name__)

    def choose(*arguments: Any) -> Any:
        return defined_for(arguments[0].instance_class).py_func

    if DISABLED:
        return cast(Function, lambda first, *others: defined_for(type(first))(first, *others))
    overload(declaration, jit_options=_OPTIONS | options, strict=False)(choose)
    return declaration


def exact(function: Function) -> Function:
    """For Python and kernels alike. Its operations keep their order, so that rounding errors can be recovered."""
    return cast(Function, register_jitable(fastmath=False, forceinline=True)(function))


def by_first_number(if_complex: Callable[..., Any], if_real: Callable[..., Any]) -> Callable[..., Any]:
    """One function, for Python and kernels alike, from two plain ones of three numbers."""

    def either(first: Any, second: Any, third: Any) -> Any:
        return (if_complex if isinstance(first, complex) else if_real)(first, second, third)

    def choose(first: Any, second: Any, third: Any) -> Any:
        return if_complex if isinstance(first, numba.types.Complex) else if_real

    overload(either, inline="always", strict=False)(choose)
    return either


def fused_multiply_add(first: float, second: float, addend: float) -> float:
    """first·second + addend, rounded once. In a kernel it is the processor's own instruction."""
    rough = first * second + addend
    return float(Fraction(first) * Fraction(second) + Fraction(addend)) if np.isfinite(rough) else rough


def _instruction(typing: Any, first: Any, second: Any, addend: Any) -> Any:
    return numba.float64(*[numba.float64] * 3), lambda context, builder, signature, arguments: builder.fma(*arguments)


_fma = intrinsic(_instruction)
overload(fused_multiply_add, inline="always", strict=False)(lambda *_: lambda a, b, c: _fma(a, b, c))


def _frozen(typing: Any, array: Any) -> Any:
    return array.copy(readonly=True)(array), lambda context, builder, signature, arguments: arguments[0]


# For a subroutine that takes read-only arrays elsewhere, and would otherwise be compiled a second time.
as_read_only: Callable[[Any], Any] = np.asarray if DISABLED else intrinsic(_frozen)


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    if DISABLED:
        return function
    _source_stamp(function.__module__)  # now, while the files are what was imported
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # numba would compile the function again for each constant that a kernel passes to it.
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(numba.types.unliteral, args)), kws)
    return dispatcher


def _off_the_clock(compile_for: Callable[[Any], Any], signature: Any) -> Any:
    """numba compiles one thing at a time. Waiting for it is the call's own time, unless it is on this kernel."""
    wanted = compile_for, signature
    with contextlib.ExitStack() as stack:
        with clock.paused() if wanted in _compiling else contextlib.nullcontext():
            stack.enter_context(global_compiler_lock)
        _compiling.append(wanted)
        stack.callback(_compiling.pop)
        with clock.paused():
            return compile_for(signature)


class _Cache:
    """A kernel's disk cache. numba's own goes stale when a callee in another file changes, and trusts damaged files.

    Each signature has one file: a digest of the sources and of the machine code, and then that code. Whatever fails
    to match, such as a file that another process is still writing, is compiled and written again.
    """

    cache_path = None

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (loaded := self._load(signature, context)) is None:
            log.info("compiling %s; later runs reuse it", self._function.__name__)
            if ahead.helpers and len(_compiling) == 1:  # and not as a part of another kernel
                ahead.helpers.wait_for(ahead.Kernel.of(self._function, signature))
                return self._load(signature, context)
        return loaded

    def _load(self, signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError, RuntimeError):
            store, path = self._locate(signature, context.codegen())
            shipped = Path(self._function.__code__.co_filename).with_name("__pycache__")
            if not (path.exists() or os.access(shipped, os.W_OK)):  # a read-only install, warmed as it was built
                path = shipped / path.name
            data = path.read_bytes()
            digest, code = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
            if digest == self._digest(signature, code):
                # numba would first import all that it can compile, which takes longer than a small solve. Compiled
                # code needs only the runtime, so long as it hashes nothing and uses `hannan.runtime.random`.
                rtsys.initialize(context)
                return store.rebuild(context, pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        global unsaved
        try:
            store, path = self._locate(signature, compiled.codegen)
            if store.check_cachable(compiled):
                code = serialize.dumps(store.reduce(compiled))
                path.unlink(missing_ok=True)  # it may be another user's
                path.write_bytes(self._digest(signature, code) + code)
        except (OSError, RuntimeError) as error:  # a full disk costs a recompilation, no more
            unsaved = f"cannot keep the kernels ({error}); set NUMBA_CACHE_DIR to a folder with room"

    def _locate(self, signature: Any, codegen: Any) -> tuple[Any, Path]:
        """Raises RuntimeError if neither the install nor the home folder can be written."""
        store = CompileResultCacheImpl(self._function)
        variant = hashlib.sha256(str((signature, *_classes(signature), codegen.magic_tuple())).encode()).hexdigest()
        return store, Path(store.locator.get_cache_path(), f"{store.filename_base}.{variant[:16]}.nbc")

    def _digest(self, signature: Any, code: bytes) -> bytes:
        stamps = [_source_stamp(each.__module__) for each in (self._function, *_classes(signature))]
        return hashlib.sha256(b"".join([numba.__version__.encode(), *stamps, code])).digest()


def _classes(signature: Any) -> Iterator[type]:
    """The NamedTuples in a signature, which `by_module` dispatches on. numba prints them without their modules."""
    for kind in signature:
        if isinstance(kind, numba.types.BaseNamedTuple):
            yield kind.instance_class
        if isinstance(kind, numba.types.BaseTuple):
            yield from _classes(kind)
        if isinstance(kind, Reference):
            yield from _classes(kind.dtype)


@functools.cache
def _source_stamp(module: str) -> bytes:
    """A digest of a module and of every module of Hannan that it imports, however indirectly."""
    digests: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _read(name)
            waiting += imports
    return hashlib.sha256(b"".join(digests[name] for name in sorted(digests))).digest()


@functools.cache
def _read(module: str) -> tuple[bytes, list[str]]:
    """A module's digest and imports. If it has changed under this process, no other process will have that digest."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return b"", []
    source, imports = path.read_bytes(), []
    for package, members in _IMPORT.findall(source):
        imports += [package, *(package + b"." + member for member in re.findall(rb"\w+", members))]
    has_changed = IMPORTED_AT < path.stat().st_ctime <= time.time()
    digest = os.urandom(_DIGEST_BYTES) if has_changed else hashlib.sha256(source).digest()
    return digest, [name.decode() for name in imports]
