"""Array types, and turning users' numbers into checked arrays."""

import numbers
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hannan.errors import InvalidInput
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Array = TypeVar("Array", bound=NDArray[Any])

LARGEST = 1e150  # so that squares and differences stay finite
MAX_DEPTH = 32
_RUN = 8192


def as_floats(value: object, path: str, ndim: int | None = None, *, keep: bool = True, finite: bool = True) -> Floats:
    """Return `value` as a read-only, C-ordered float64 array.

    Args:
        keep: whether it outlives the call. It is then a copy, unless nobody can write to `value`: see `frozen`.
        finite: whether to refuse what is infinite, NaN or past LARGEST.
    """
    if isinstance(value, np.ndarray) and hasattr(value, "mask") and value.mask.any():
        raise InvalidInput(path + subscript(np.argwhere(value.mask)[0]), "is masked; every entry needs a number")
    if ndim == 1 and isinstance(value, dict | set):
        raise InvalidInput(path, f"must be a list of numbers, not {value!r:.40}")
    try:
        array = np.asarray(value)
    except (ValueError, TypeError):
        array = None
    if array is None or array.dtype.kind not in "biuf":
        _name_fault(value, path, _leading_shape(value, path))
        array = np.asarray(value, dtype=np.float64)  # fractions, decimals and integers past 64 bits
    if ndim is not None and array.ndim != ndim:
        kinds = {0: "a number", 1: "a list of numbers", 2: "a list of rows of numbers"}
        found = f"has shape {array.shape}" if array.ndim else "is a single number"
        raise InvalidInput(path, f"must be {kinds.get(ndim, f'{ndim}-dimensional')}, but {found}")
    if type(value) in (list, tuple):
        array = frozen(array)
    fits = array.dtype == np.float64 and array.flags.c_contiguous and array.flags.aligned
    if not fits or (keep and not _is_frozen(array)):
        require_memory(8 * array.size, path, "copying it" if fits else "converting it to float64")
        array = frozen(np.array(array, np.float64, order="C"))
    if finite and not is_moderate(array):
        require_finite(array, path)
    return read_only(array)


def frozen(array: Array) -> Array:
    """Give up an array that nothing else will write, so that `as_floats` shares it."""
    part: object = array
    while isinstance(part, np.ndarray):
        part.flags.writeable = False
        part = part.base
    return array


def _is_frozen(array: NDArray[Any]) -> bool:
    """Being read-only is not enough: a view changes with its base, and a memory map with its file."""
    part: object = array
    while isinstance(part, np.ndarray) and not part.flags.writeable:
        if part.flags.owndata:
            return True
        part = part.base
    return isinstance(part, bytes)


def is_moderate(array: Floats) -> bool:
    """One quick pass that clears almost every array which `require_finite` would."""
    with np.errstate(all="ignore"):
        return _sum_of_squares(array.reshape(-1)) <= LARGEST**2


def require_finite(array: Floats, path: str, exempt: NDArray[np.bool_] | bool = False) -> None:
    require_all(np.isfinite(array) | exempt, array, path, "must be a finite number")
    require_all(((array >= -LARGEST) & (array <= LARGEST)) | exempt, array, path, f"must be within ±{LARGEST:g}")


def require_all(holds: NDArray[np.bool_], array: NDArray[Any], path: str, rule: str) -> None:
    """Refuse the first entry of `array` at which `holds` is false."""
    if not holds.all():
        index = np.unravel_index(np.argmin(holds), holds.shape)
        raise InvalidInput(path + subscript(index), f"{rule}, not {array[index]:g}")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot be written. Kernels take inputs this way, so that each compiles one signature."""
    view = array.view()
    view.flags.writeable = False
    return view


def subscript(index: Sequence[Any]) -> str:
    return "".join(f"[{i}]" for i in index)


def _sum_of_squares(flat: Floats) -> float:
    """In runs too short to wake BLAS's threads, which would go on spinning on the cores that the solver needs next."""
    rest = len(flat) % _RUN
    total = flat[:rest] @ flat[:rest]
    if rest < len(flat):
        runs = flat[rest:].reshape(-1, _RUN)
        total += np.vecdot(runs, runs).sum()
    return float(total)


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _leading_shape(value: Any, path: str) -> list[int]:
    shape: list[int] = []
    while _is_list(value):
        if len(shape) == MAX_DEPTH:
            raise InvalidInput(path, f"is nested more than {MAX_DEPTH} deep")
        shape.append(len(value))
        value = value[0] if len(value) else None
    return shape


def _name_fault(value: Any, path: str, shape: list[int]) -> None:
    """Raise at the first place where `value` is not an array of numbers of this shape."""
    if not shape:
        if not isinstance(value, numbers.Real | Decimal):
            raise InvalidInput(path, f"must be a number, not {'a list' if _is_list(value) else repr(value)[:40]}")
        if isinstance(value, numbers.Rational) and abs(value) > LARGEST:  # type: ignore[operator]
            raise InvalidInput(path, f"must be a finite number within ±{LARGEST:g}")
    elif not _is_list(value):
        raise InvalidInput(path, f"must be a list of {shape[0]}, like those before it, not {repr(value)[:40]}")
    elif len(value) != shape[0]:
        raise InvalidInput(path, f"has {counted(len(value), 'entry')} where those before it have {shape[0]}")
    else:
        for i, item in enumerate(value):
            _name_fault(item, f"{path}[{i}]", shape[1:])
