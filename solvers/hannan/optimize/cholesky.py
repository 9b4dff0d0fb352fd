"""Solving M·x = b for a symmetric M that is positive definite but for rounding, by Cholesky's method."""

import itertools
from collections.abc import Callable
from functools import partial

import numpy as np

from hannan.model.arrays import Floats
from hannan.optimize.double_double import (
    DoubleDouble,
    Numbers,
    Pairs,
    Vector,
    add_multiple,
    add_product,
    multiply_add,
    reciprocal,
)
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel
from hannan.runtime.threads import thread_map

Solve = Callable[[Vector], Vector]

_PANEL, _TILE = 16, 128  # rows and columns that are updated together, so that they stay in the cache
_BANDED, _BAND = 1000, 96  # the order from which a second thread pays, and the rows that are then done together
_PARTS = 4  # fixed, so that sums don't depend on the number of cores
_LOST = 1e-30  # of its diagonal entry: a smaller pivot is all rounding, and its variable is left at 0


def factorise(matrix: Numbers, driver: Driver, stage: str) -> Solve | None:
    """Overwrite the upper triangle with the factor. None if time runs out or rounding has left no factor.

    In double-double, M = Uᵀ·D⁻¹·U with D the diagonal of U, which needs no square roots. `inverses` holds D⁻¹.
    """
    if matrix.dtype == np.float64:
        return _factorise_floats(matrix, driver, stage)
    inverses = matrix.diagonal().copy()

    def update(start: int, stop: int, first: int) -> None:
        _update(matrix, inverses, start, stop, first, *np.zeros((2, _PANEL + 1, _TILE)))

    for start in range(0, len(matrix), _PANEL):
        stop = min(start + _PANEL, len(matrix))
        if start and not driver.proceed(stage):
            return None
        tiles = range(start, len(matrix), _TILE)
        thread_map(partial(update, start, stop), tiles if start else ())
        _eliminate(matrix, inverses, start, stop)
    return partial(_solved, matrix, inverses)


@single_threaded()
def _factorise_floats(matrix: Floats, driver: Driver, stage: str) -> Solve | None:
    """A band of rows at a time. LAPACK's own threads could not be cancelled, and crawl on a busy machine."""
    from scipy.linalg import blas, lapack

    def update(band: slice, columns: slice) -> None:
        matrix[band, columns] -= matrix[: band.start, band].T @ matrix[: band.start, columns]

    order = len(matrix)
    height = order if order < _BANDED else _BAND
    for start in range(0, order, max(height, 1)):
        band, cuts = slice(start, start + height), np.linspace(start, order, _PARTS + 1, dtype=int)
        if start:
            if not driver.proceed(stage):
                return None
            thread_map(partial(update, band), [slice(*pair) for pair in itertools.pairwise(cuts)])
        corner, failed = lapack.dpotrf(matrix[band, band].T, lower=1, clean=0, overwrite_a=1)
        if failed:
            return None
        matrix[band, band] = corner.T
        if band.stop < order:
            matrix[band, band.stop :] = blas.dtrsm(1, corner, matrix[band, band.stop :].T, side=1, lower=1, trans_a=1).T
    return lambda b: blas.dtrsv(matrix.T, blas.dtrsv(matrix.T, b, lower=1), lower=1, trans=1)


def _solved(factor: Pairs, inverses: Pairs, vector: Vector) -> DoubleDouble:
    solution = DoubleDouble(vector).pairs.copy()
    _substitute(factor, inverses, solution)
    return DoubleDouble(solution)


@kernel
def _update(matrix: Pairs, inverses: Pairs, start: int, stop: int, first: int, highs: Floats, lows: Floats) -> None:
    """Subtract all earlier rows from the panel's, in the tile of columns from `first`.

    The sums are kept with their high and low parts apart, which vectorises. A last row of each holds the earlier row.
    """
    width, last = min(highs.shape[1], len(matrix) - first), len(highs) - 1
    for i in range(start):
        for j in range(width):
            highs[last, j], lows[last, j] = matrix[i, first + j].real, matrix[i, first + j].imag
        for k in range(stop - start):
            if matrix[i, start + k] != 0:
                factor = multiply_add(0j, -matrix[i, start + k], inverses[i])
                high, low, source_high, source_low = highs[k], lows[k], highs[last], lows[last]
                for j in range(width):
                    total = add_product(complex(high[j], low[j]), factor, complex(source_high[j], source_low[j]))
                    high[j], low[j] = total.real, total.imag
    for k in range(stop - start):
        row = matrix[start + k, first:]
        for j in range(width):
            row[j] = multiply_add(multiply_add(row[j], highs[k, j], 1.0), lows[k, j], 1.0)


@kernel
def _eliminate(matrix: Pairs, inverses: Pairs, start: int, stop: int) -> None:
    """Finish the panel's rows, each from those above it in the panel."""
    for k in range(start, stop):
        for i in range(start, k):
            add_multiple(matrix[k, k:], multiply_add(0j, -matrix[i, k], inverses[i]), matrix[i, k:])
        inverses[k] = reciprocal(matrix[k, k]) if matrix[k, k].real > _LOST * inverses[k].real else 0j


@kernel
def _substitute(factor: Pairs, inverses: Pairs, vector: Pairs) -> None:
    for k in range(len(vector)):
        add_multiple(vector[k + 1 :], multiply_add(0j, -vector[k], inverses[k]), factor[k, k + 1 :])
    for k in range(len(vector) - 1, -1, -1):
        total = vector[k]
        for j in range(k + 1, len(vector)):
            total = multiply_add(total, -factor[k, j], vector[j])
        vector[k] = multiply_add(0j, total, inverses[k])
