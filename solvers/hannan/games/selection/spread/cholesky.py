"""Cholesky factors of matrices that are singular but for rounding, as an interior-point method's become.

LAPACK gives up on those, cannot be stopped, and through scipy brings a second pool of threads that fights NumPy's.
"""

import math

from hannan.core.arrays import Floats
from hannan.core.driver import Driver
from hannan.core.jit import kernel

_PANEL = 48
_LOST = 1e-15  # a pivot this small beside its diagonal entry is all rounding


def factorise(matrix: Floats, driver: Driver) -> bool:
    """Overwrite the upper triangle with U, where UᵀU is the matrix. Returns False if time runs out first."""
    diagonal = matrix.diagonal().copy()
    for start in range(0, len(matrix), _PANEL):
        stop = min(start + _PANEL, len(matrix))
        if start:
            if not driver.proceed("interior point"):
                return False
            matrix[start:stop, start:] -= matrix[:start, start:stop].T @ matrix[:start, start:]
        _eliminate(matrix, diagonal, start, stop)
    return True


@kernel
def _eliminate(matrix: Floats, diagonal: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        row = matrix[k, k:]
        fours = start + (k - start) // 4 * 4
        for i in range(start, fours, 4):
            a, b, c, d = matrix[i, k:], matrix[i + 1, k:], matrix[i + 2, k:], matrix[i + 3, k:]
            p, q, r, s = a[0], b[0], c[0], d[0]
            for j in range(len(row)):
                row[j] -= p * a[j] + q * b[j] + r * c[j] + s * d[j]
        for i in range(fours, k):
            a, p = matrix[i, k:], matrix[i, k]
            for j in range(len(row)):
                row[j] -= p * a[j]
        # An infinite pivot leaves its unknown where it is.
        pivot = math.sqrt(row[0]) if row[0] > _LOST * diagonal[k] else math.inf
        inverse = 1 / pivot
        for j in range(len(row)):
            row[j] *= inverse
        row[0] = pivot


@kernel
def substitute(factor: Floats, vector: Floats) -> None:
    """Overwrite `vector` with the solution of UᵀU·x = vector."""
    for k in range(len(vector)):
        vector[k] /= factor[k, k]
        row, rest, known = factor[k, k + 1 :], vector[k + 1 :], vector[k]
        for j in range(len(rest)):
            rest[j] -= known * row[j]
    for k in range(len(vector) - 1, -1, -1):
        row, rest, total = factor[k, k + 1 :], vector[k + 1 :], 0.0
        for j in range(len(rest)):
            total += row[j] * rest[j]
        vector[k] = (vector[k] - total) / factor[k, k]
