"""Solving M·x = b in double-double, by Gaussian elimination with partial pivoting."""

import numpy as np

from hannan.model.arrays import Ints
from hannan.optimize.cholesky import Solve
from hannan.optimize.double_double import DoubleDouble, Pairs, Vector, add_multiple, multiply_add, reciprocal
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel

_STRETCH = 16  # columns between looks at the driver


def factorise(matrix: Pairs, driver: Driver, stage: str) -> Solve | None:
    """Overwrite M, whose diagonal has no 0, with its factors. None if time runs out."""
    scales = np.exp2(np.round(-np.log2(np.abs(matrix.diagonal().real)) / 2))  # powers of two, which round nothing
    matrix *= np.outer(scales, scales)
    order = np.arange(len(matrix))
    for start in range(0, len(matrix), _STRETCH):
        if not driver.proceed(stage):
            return None
        _eliminate(matrix, order, start, min(start + _STRETCH, len(matrix)))

    def solve(vector: Vector) -> DoubleDouble:
        solution = (DoubleDouble(vector).pairs * scales)[order]
        _substitute(matrix, solution)
        return DoubleDouble(solution * scales)

    return solve


@kernel
def _eliminate(matrix: Pairs, order: Ints, start: int, stop: int) -> None:
    """The diagonal is left with the pivots' reciprocals, and the lower triangle with the multiples that were added."""
    for k in range(start, stop):
        best = k
        for r in range(k, len(matrix)):
            best = r if abs(matrix[r, k].real) > abs(matrix[best, k].real) else best
        order[k], order[best] = order[best], order[k]
        for c in range(len(matrix)):
            matrix[k, c], matrix[best, c] = matrix[best, c], matrix[k, c]
        matrix[k, k] = reciprocal(matrix[k, k]) if matrix[k, k].real else 0j
        for row in matrix[k + 1 :]:
            if row[k] != 0:
                row[k] = multiply_add(0j, -row[k], matrix[k, k])
                add_multiple(row[k + 1 :], row[k], matrix[k, k + 1 :])


@kernel
def _substitute(factors: Pairs, vector: Pairs) -> None:
    for k in range(len(vector)):
        for j in range(k):
            vector[k] = multiply_add(vector[k], factors[k, j], vector[j])
    for k in range(len(vector) - 1, -1, -1):
        for j in range(k + 1, len(vector)):
            vector[k] = multiply_add(vector[k], -factors[k, j], vector[j])
        vector[k] = multiply_add(0j, vector[k], factors[k, k])
