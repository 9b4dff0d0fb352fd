"""An estimate of the optimum by the interior-point method, for LPs whose answer is so wide that pivoting there is slow.

This is Mehrotra's predictor and corrector on min c·x subject to Ax + s = b and x, s ≥ 0, with prices y and reduced
costs z. It need not be exact: the simplex method carries on from its basis, and any prices prove a bound.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from hannan.core.arrays import Floats, Ints
from hannan.core.blas import single_threaded
from hannan.core.driver import Driver
from hannan.core.jit import kernel
from hannan.core.lp import Sparse
from hannan.core.waiting import wait_for
from hannan.games.selection.pivoting import Problem

STAGE = "interior point"
_MOST_STEPS = 60
_CORRECTIONS = 6
_CLOSE = 1e-8
_THREADED = 1500  # equations from which a factorisation gains by threads
_LEAD = 1e4
_BRIEF = 4000  # the largest factorisation that ends soon enough to hold the GIL


class Estimate(NamedTuple):
    """The columns in use, nearly optimal prices, and a nonsingular core's columns and rows, the total's row first."""

    used: Ints
    prices: Floats
    columns: Ints
    rows: Ints
    inverse: Floats


def estimate(columns: Sparse, problem: Problem, total_row: int, driver: Driver) -> Estimate | None:
    """None if time runs out or the method breaks down. `total_row` is the one that sums the probabilities."""
    with single_threaded() if min(len(problem.limits), len(problem.costs)) < _THREADED else nullcontext():
        return _estimate(columns, problem, total_row, driver)


def _estimate(columns: Sparse, problem: Problem, total_row: int, driver: Driver) -> Estimate | None:
    rows, width = len(problem.limits), len(problem.costs)
    matrix = sparse.csc_array((columns.values, columns.indices, columns.starts), (rows, width))
    # With positive costs, "sums to at least 1" does for "sums to 1". Scaling by the width puts x near 1.
    matrix.data = np.where(matrix.indices == total_row, -matrix.data, matrix.data)
    limits = problem.limits * width
    limits[total_row] *= -1
    limits[np.bincount(matrix.indices, minlength=rows) == 0] = 1  # an empty row with no slack has no interior
    profiles = matrix[[total_row]].toarray()[0] != 0
    costs = problem.costs + profiles * (1 - problem.costs[profiles].min())
    with np.errstate(all="ignore"):
        point = _approach(matrix, limits, costs, total_row, driver)
    if point is None:
        return None
    primal, dual = point
    likelihood = primal / dual
    likelihood[width + total_row] = 0
    used = np.flatnonzero(likelihood[:width] > 1)[::-1]  # a profile first, to meet the total's row
    tight = np.argsort(likelihood[width:])[: max(len(used), (likelihood[width:] < 1).sum())]
    if not profiles[used].any():
        return None
    core = wait_for(lambda: _independent(matrix[:, used][tight].toarray(), used, tight), driver, STAGE)
    return core and Estimate(used, dual[width:], *core)


def _approach(matrix: Any, limits: Floats, costs: Floats, total_row: int, driver: Driver) -> Floats | None:
    """A nearly optimal point: a row of (x, s) over a row of (z, y)."""
    rows, width = matrix.shape
    system = _NormalEquations(matrix, driver)
    dual = np.append(np.maximum(costs, 3), np.full(rows, 0.3))
    dual[width + total_row] = 0.003
    point = np.stack([3 / dual, dual])
    for step in range(_MOST_STEPS):
        primal, dual = point
        products = primal * dual
        if not driver.proceed(STAGE, step):
            return None
        if not products.mean() > _CLOSE or not system.factorise(primal / dual):
            break
        short = limits - matrix @ primal[:width] - primal[width:]
        dear = costs + system.transposed @ dual[width:] - dual[:width]
        move = _centred_move(point, partial(system.move, point, short, dear))
        if not np.isfinite(move).all():
            break
        point = point + 0.97 * _reach(point, move) * move
    return point


def _centred_move(point: Floats, move_for: Callable[[Floats], Floats]) -> Floats:
    """Mehrotra's move, then Gondzio's corrections of outlying products for as long as they lengthen it."""
    products = point.prod(axis=0)
    move = move_for(-products)
    target = (point + _reach(point, move) * move).prod(axis=0).mean() ** 3 / products.mean() ** 2
    wanted = target - products - move.prod(axis=0)
    move = move_for(wanted)
    for _ in range(_CORRECTIONS):
        reach = _reach(point, move)
        trial = (point + np.minimum(reach + 0.25, 1) * move).prod(axis=0)
        wanted = wanted + np.maximum(np.clip(trial, 0.1 * target, 10 * target) - trial, -10 * target)
        corrected = move_for(wanted)
        if _reach(point, corrected).sum() < reach.sum() + 0.02:
            break
        move = corrected
    return move


def _reach(point: Floats, move: Floats) -> Floats:
    """The longest primal and dual steps, up to 1, that stay positive."""
    reach: Floats = 1 / (-move / point).max(axis=1, keepdims=True, initial=1.0)
    return reach


class _NormalEquations:
    """Newton's equations, reduced to the rows or to the columns, whichever are fewer."""

    def __init__(self, matrix: Any, driver: Driver) -> None:
        self._matrix, self.transposed, self._driver = matrix, matrix.T, driver
        self._by_rows = matrix.shape[0] <= matrix.shape[1]
        lines = matrix if self._by_rows else matrix.tocsr()
        lines.sort_indices()
        self._lines = lines.indptr.astype(np.int64), lines.indices.astype(np.uint32), lines.data
        self._factor: Any = None
        self._square = np.zeros((min(matrix.shape),) * 2)

    def factorise(self, ratios: Floats) -> bool:
        self._columns, self._rows = np.split(ratios, [self._matrix.shape[1]])
        weights, diagonal = (self._columns, self._rows) if self._by_rows else (1 / self._rows, 1 / self._columns)
        if len(self._square) > _BRIEF:
            self._factor = wait_for(lambda: _factor(self._lines, weights, diagonal, self._square), self._driver, STAGE)
        else:
            self._factor = _factor(self._lines, weights, diagonal, self._square)
        return self._factor is not None

    def move(self, point: Floats, short: Floats, dear: Floats, wanted: Floats) -> Floats:
        """The step that makes up both residuals, and changes each product of a variable and its dual by `wanted`."""
        (primal, dual), width = point, len(dear)
        pull, push = wanted[:width] / primal[:width] - dear, wanted[width:] / dual[width:] - short
        if self._by_rows:
            dy = self._solve(push + self._matrix @ (self._columns * pull))
            priced = self.transposed @ dy
            dx = self._columns * (pull - priced)
            gained = self._matrix @ dx
        else:
            dx = self._solve(pull - self.transposed @ (push / self._rows))
            gained = self._matrix @ dx
            dy = (push + gained) / self._rows
            priced = self.transposed @ dy
        return np.concatenate([dx, short - gained, dear + priced, dy]).reshape(point.shape)

    def _solve(self, vector: Floats) -> Floats:
        halfway = linalg.blas.dtrsv(self._factor, vector, lower=1)
        solution: Floats = linalg.blas.dtrsv(self._factor, halfway, lower=1, trans=1)
        return solution


def _factor(lines: tuple[Ints, Any, Floats], weights: Floats, diagonal: Floats, square: Floats) -> Floats | None:
    """The lower Cholesky factor, in Fortran's order, of the diagonal plus each line's weighted square."""
    _sum_squares(*lines, weights, diagonal, square)
    if len(square) <= _BRIEF:
        factor, failed = linalg.lapack.dpotrf(square.T, lower=1, clean=0, overwrite_a=1)
        return None if failed else factor
    try:
        return np.asarray(np.linalg.cholesky(square, upper=True).T, np.float64)
    except np.linalg.LinAlgError:
        return None


@kernel
def _sum_squares(starts: Ints, indices: Any, values: Floats, weights: Floats, diagonal: Floats, square: Floats) -> None:
    for i in range(len(square)):
        row = square[i, i:]
        for j in range(len(row)):
            row[j] = 0
    for line in range(len(weights)):
        stop = np.uint64(starts[line + 1])
        for first in range(np.uint64(starts[line]), stop):
            row, weight = square[indices[first]], weights[line] * values[first]
            for second in range(first, stop):
                row[indices[second]] += weight * values[second]
    for i in range(len(square)):
        square[i, i] = square[i, i] * (1 + 1e-13) + diagonal[i]


def _independent(core: Floats, columns: Ints, rows: Ints) -> tuple[Ints, Ints, Floats]:
    """The largest nonsingular part of a core and its inverse, by elimination that keeps its first entry first."""
    core[0] *= -_LEAD  # which also undoes the total's change of sign
    factors, swaps, _ = linalg.lapack.dgetrf(core)
    if np.abs(factors.diagonal()).min() < 1e-8:
        triangle, order = linalg.qr(core, mode="r", pivoting=True)
        kept = np.sort(order[: (np.abs(triangle.diagonal()) > 1e-8).sum()])
        columns, (factors, swaps, _) = columns[kept], linalg.lapack.dgetrf(core[:, kept])
    for t, other in enumerate(swaps):
        rows[t], rows[other] = rows[other], rows[t]
    k = len(columns)
    # Inverting here keeps to SciPy's BLAS, whose threads would otherwise compete with NumPy's.
    inverse, _ = linalg.lapack.dgetri(factors[:k], np.arange(k, dtype=np.int32), lwork=64 * k)
    inverse[:, 0] *= _LEAD
    return columns, rows[:k], inverse
