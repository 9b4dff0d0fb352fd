"""Double-double arithmetic: a number is the sum of two floats, and has about 32 digits (Dekker, 1971).

The pair is stored as one complex128, whose real part is the number rounded to float64. So NumPy can index and move
such arrays, but must never do their arithmetic: Python goes through `DoubleDouble`, and kernels through `multiply_add`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, read_only
from hannan.runtime.jit import by_first_number, exact, fused_multiply_add, kernel, subroutine

Pairs = NDArray[np.complex128]
Numbers = NDArray[Any]  # Floats or Pairs, for a kernel that works in either precision
Vector = Any  # Floats or a DoubleDouble, for Python that does


class DoubleDouble:
    """A vector, or one number, that adds and multiplies with floats and its own kind. `np.asarray` rounds it."""

    __array_ufunc__ = None

    def __init__(self, values: Any) -> None:
        self.pairs = _pairs(values)

    def __array__(self, dtype: object = None, copy: object = None) -> Floats:
        return self.pairs.real.copy()

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, index: Any) -> "DoubleDouble":
        return DoubleDouble(self.pairs[index])

    def __neg__(self) -> "DoubleDouble":
        return DoubleDouble(-self.pairs)

    def __add__(self, other: Vector) -> "DoubleDouble":
        return _combined(other, self, 1.0)

    def __sub__(self, other: Vector) -> "DoubleDouble":
        return _combined(self, other, -1.0)

    def __rsub__(self, other: Vector) -> "DoubleDouble":
        return _combined(other, self, -1.0)

    def __mul__(self, other: Vector) -> "DoubleDouble":
        return _combined(0.0, self, other)

    def __truediv__(self, other: Vector) -> "DoubleDouble":
        rough = DoubleDouble(1 / _pairs(other).real)
        return self * _combined(rough, rough, 1 - rough * other)  # one Newton step doubles the digits

    __radd__, __rmul__ = __add__, __mul__

    def sum(self) -> "DoubleDouble":
        return DoubleDouble(_sum(self.pairs))


def stored(vector: Vector) -> Numbers:
    """The array behind a vector of either precision, for a kernel."""
    numbers: Numbers = vector.pairs if isinstance(vector, DoubleDouble) else vector
    return numbers


def wrapped(numbers: Numbers) -> Vector:
    """The inverse of `stored`."""
    return DoubleDouble(numbers) if numbers.dtype == np.complex128 else numbers


def rescaled(values: Floats, offset: float, factor: float, precise: bool) -> Numbers:
    """(values − offset)·factor, in either precision, with no array but the result."""
    out = np.zeros(len(values), np.complex128 if precise else np.float64)
    _rescale(read_only(np.ascontiguousarray(values)), offset, factor, out)
    return out


def rounded_in_place(pairs: Pairs) -> Floats:
    """As floats, in the first half of the same memory."""
    _keep_even(floats := pairs.view(np.float64))
    return floats[: len(pairs)]


def weighted_rows(weights: DoubleDouble, matrix: Floats) -> DoubleDouble:
    """weights @ matrix."""
    used, out = np.flatnonzero(weights.pairs), np.zeros(matrix.shape[1], np.complex128)
    _add_rows(weights.pairs[used], np.ascontiguousarray(matrix[used]), out)
    return DoubleDouble(out)


def add_constant(block: Numbers, constant: float) -> None:
    """Add in place, in the precision of the block."""
    if block.dtype == np.float64:
        block += constant
    else:
        for row in block:
            row[:] = (DoubleDouble(row) + constant).pairs


# total + first·second in the precision of `total`, and first − second in the precision of `like`.
multiply_add = by_first_number(
    lambda total, first, second: _multiply_add_pairs(total, first, second),
    lambda total, first, second: total + first * second,
)
difference = by_first_number(
    lambda like, first, second: _two_sum(first, -second), lambda like, first, second: first - second
)


@exact
def reciprocal(number: complex) -> complex:
    rough = complex(1 / number.real)
    return _multiply_add_pairs(rough, rough, _multiply_add_pairs(1 + 0j, -number, rough))


@exact
def add_product(total: complex, first: complex, second: complex) -> complex:
    """total + first·second, as a pair whose low part may have outgrown the high part's last bit."""
    product = first.real * second.real
    error = fused_multiply_add(first.real, second.real, -product)
    error = fused_multiply_add(first.real, second.imag, fused_multiply_add(first.imag, second.real, error))
    rough = _two_sum(total.real, product)
    return complex(rough.real, rough.imag + (total.imag + error))


@exact
def _multiply_add_pairs(total: complex, first: complex, second: complex) -> complex:
    rough = add_product(total, first, second)
    high = rough.real + rough.imag
    return complex(high, rough.imag - (high - rough.real))


@exact
def _two_sum(first: float, second: float) -> complex:
    total = first + second
    share = total - first
    return complex(total, (first - (total - share)) + (second - share))


def _pairs(values: Vector) -> Pairs:
    return np.ascontiguousarray(stored(values), np.complex128)


def _combined(total: Vector, first: Vector, second: Vector) -> DoubleDouble:
    operands = _pairs(total), _pairs(first), _pairs(second)
    out = np.empty(np.broadcast(*operands).shape, np.complex128)
    _combine(*operands, out)
    return DoubleDouble(out)


@kernel
def _combine(total: Pairs, first: Pairs, second: Pairs, out: Pairs) -> None:
    for k in range(len(out)):
        out[k] = multiply_add(total[k * (len(total) > 1)], first[k * (len(first) > 1)], second[k * (len(second) > 1)])


@subroutine
def add_multiple(target: Numbers, factor: complex, source: Numbers) -> None:
    for j in range(len(target)):
        target[j] = multiply_add(target[j], factor, source[j])


@kernel
def _add_rows(weights: Pairs, rows: Floats, out: Pairs) -> None:
    for k in range(len(weights)):
        add_multiple(out, weights[k], rows[k])


@kernel
def _rescale(values: Floats, offset: float, factor: float, out: Numbers) -> None:
    for k in range(len(out)):
        out[k] = multiply_add(out[k], difference(out[k], values[k], offset), factor)


@kernel
def _keep_even(floats: Floats) -> None:
    for k in range(len(floats) // 2):
        floats[k] = floats[2 * k]


@kernel
def _sum(pairs: Pairs) -> complex:
    total = 0j
    for pair in pairs:
        total = multiply_add(total, pair, 1.0)
    return total
