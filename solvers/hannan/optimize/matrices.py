"""The constraint matrix A of a convex program, as the methods here use it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.optimize.double_double import Numbers, Vector, add_multiple, multiply_add, stored, wrapped
from hannan.runtime.jit import kernel


class Matrix(ABC):
    """A matrix that is applied, and need not be stored."""

    rows: int
    columns: int
    by_columns: bool = False  # whether `gram` is of the columns

    @abstractmethod
    def times(self, x: Vector) -> Vector:
        """A·x."""

    @abstractmethod
    def add_transposed(self, y: Floats, out: Floats) -> None:
        """Add Aᵀ·y to `out`."""

    def transposed_times(self, y: Vector) -> Vector:
        out = np.zeros(self.columns)
        self.add_transposed(y, out)
        return out

    @abstractmethod
    def absolute_times(self, x: Floats) -> Floats:
        """Roughly |A|·x."""

    @abstractmethod
    def greatest(self) -> Floats:
        """Roughly the greatest entry of each column, or 0 if that is more."""

    @abstractmethod
    def gram(self, weights: Floats) -> Numbers:
        """The upper triangle of A·diag(weights)·Aᵀ or, `by_columns`, of Aᵀ·diag(weights)·A."""

    @property
    def gram_products(self) -> float:
        """The multiplications that `gram` stands for."""
        return self.rows * self.columns * min(self.rows, self.columns) / 2


class Dense(Matrix):
    def __init__(self, entries: Floats) -> None:
        self.entries = entries
        self.rows, self.columns = entries.shape
        self.by_columns = self.columns < self.rows

    def times(self, x: Floats) -> Floats:
        return self.entries @ x

    def add_transposed(self, y: Floats, out: Floats) -> None:
        out += y @ self.entries

    def absolute_times(self, x: Floats) -> Floats:
        return np.abs(self.entries) @ x

    def greatest(self) -> Floats:
        return np.asarray(self.entries.max(axis=0, initial=0))

    def gram(self, weights: Floats) -> Floats:
        rooted = (self.entries.T if self.by_columns else self.entries) * np.sqrt(weights)
        return rooted @ rooted.T


class Sparse(Matrix):
    """From a SciPy array, of floats or of double-double pairs. Products are in the precision of its entries."""

    def __init__(self, entries: Any) -> None:
        self.entries = entries
        self.rows, self.columns = entries.shape
        self.by_columns = self.columns < self.rows
        lines = entries.tocsr() if self.by_columns else entries.tocsc()  # the Gram matrix sums over these
        lines.sort_indices()
        self._lines = lines.indptr.astype(np.int64), lines.indices.astype(np.uint32), lines.data

    def times(self, x: Vector) -> Vector:
        return self._product(_dot_lines if self.by_columns else _add_lines, x, self.rows)

    def transposed_times(self, y: Vector) -> Vector:
        return self._product(_add_lines if self.by_columns else _dot_lines, y, self.columns)

    def add_transposed(self, y: Floats, out: Floats) -> None:
        out += self.transposed_times(y)

    def absolute_times(self, x: Floats) -> Floats:
        return np.asarray(abs(self.entries) @ x)

    def greatest(self) -> Floats:
        return np.asarray(np.maximum(self.entries.max(axis=0).toarray().ravel(), 0))

    @property
    def gram_products(self) -> float:
        return float(np.square(np.diff(self._lines[0])).sum() / 2)

    def gram(self, weights: Floats) -> Numbers:
        square = np.zeros((min(self.rows, self.columns),) * 2, self.entries.dtype)
        _add_squares(*self._lines, weights, square)
        return square

    def _product(self, method: Any, vector: Vector, size: int) -> Vector:
        out = np.zeros(size, self.entries.dtype)
        method(*self._lines, np.array(stored(vector), out.dtype), out)
        return wrapped(out)


@kernel
def _dot_lines(starts: Ints, indices: Any, values: Numbers, vector: Numbers, out: Numbers) -> None:
    for line in range(len(out)):
        total = out[line]
        for k in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            total = multiply_add(total, values[k], vector[indices[k]])
        out[line] = total


@kernel
def _add_lines(starts: Ints, indices: Any, values: Numbers, vector: Numbers, out: Numbers) -> None:
    for line in range(len(vector)):
        weight = vector[line]
        for k in range(np.uint64(starts[line]), np.uint64(starts[line + 1])):
            out[indices[k]] = multiply_add(out[indices[k]], values[k], weight)


@kernel
def _add_squares(starts: Ints, indices: Any, values: Numbers, weights: Floats, square: Numbers) -> None:
    zero = square[0, 0]
    for line in range(len(weights)):
        stop = np.uint64(starts[line + 1])
        for first in range(np.uint64(starts[line]), stop):
            row, weight = square[indices[first]], multiply_add(zero, values[first], weights[line])
            last = indices[stop - np.uint64(1)]
            if last - indices[first] < stop - first:  # the rest of the line has no gaps, and so vectorises
                add_multiple(row[indices[first] : last + np.uint64(1)], weight, values[first:stop])
                continue
            for second in range(first, stop):
                row[indices[second]] = multiply_add(row[indices[second]], weight, values[second])
