"""The one wrapper around HiGHS: a linear program that can grow, be re-solved warm, and be stopped."""

import threading
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
from highspy import HighsModelStatus, HighsStatus
from highspy._core import _Highs, cb  # `Highs` adds a modelling layer that costs more than a small solve
from numpy.typing import ArrayLike

from hannan.model.arrays import Floats, Ints
from hannan.runtime.driver import Driver
from hannan.runtime.waiting import wait_for

_INLINE_ENTRIES = 200_000  # past this, HiGHS may go long without looking at its clock
_INLINE_SECONDS = 0.15
_MOST_PIVOTS = 50  # for each row and column. A few are usual, and so many mean that rounding has it going in circles


class Method(StrEnum):
    """Primal simplex suits a re-solve after new columns or costs, and dual simplex one after new rows."""

    DUAL = "dual"
    PRIMAL = "primal"


class Sparse(NamedTuple):
    """Rows or columns: line k has `values[starts[k] : starts[k + 1]]` at the same slice of `indices`."""

    starts: Ints
    indices: Ints
    values: Floats

    @classmethod
    def of(cls, lines: Floats) -> "Sparse":
        """From a dense array with one line in each of its rows."""
        line, indices = np.nonzero(lines)
        return cls(np.searchsorted(line, np.arange(len(lines) + 1)), indices, lines[line, indices])


class Solution(NamedTuple):
    """`duals[r]` is the change in the optimum for a unit more on row r's bound, so at most 0 on an upper bound."""

    x: Floats
    duals: Floats
    value: float


class LinearProgram:
    """Minimise costs·x, with bounds on x and on each row of Ax. Threads may each use their own at once.

    HiGHS's tolerances are absolute and it drops entries below 1e-12, so scale the problem to numbers near 1.
    """

    def __init__(self, driver: Driver, stage: str = "lp", tolerance: float = 1e-9) -> None:
        self._driver = driver
        self._stage = stage
        self._highs: Any = _Highs()
        self._sound = True
        self._set(output_flag=False, presolve="off", solver="simplex", small_matrix_value=1e-12)
        self._set(primal_feasibility_tolerance=tolerance, dual_feasibility_tolerance=tolerance)

    def add_rows(self, lower: ArrayLike, upper: ArrayLike, rows: Floats | Sparse | None = None) -> None:
        """Add constraints on the present columns. Without `rows` they start empty, one for each entry of the bounds."""
        count, *entries = _entries(np.empty((np.broadcast(lower, upper).size, 0)) if rows is None else rows)
        self._note(self._highs.addRows(count, _spread(lower, count), _spread(upper, count), *entries))

    def add_columns(
        self, costs: ArrayLike, columns: Floats | Sparse | None = None, lower: ArrayLike = 0, upper: ArrayLike = np.inf
    ) -> None:
        """Add variables. Line k of `columns` holds variable k's entries in the present rows."""
        count, *entries = _entries(np.empty((np.size(costs), 0)) if columns is None else columns)
        self._note(self._highs.addCols(count, *(_spread(part, count) for part in (costs, lower, upper)), *entries))

    def set_costs(self, costs: Floats) -> None:
        self._note(self._highs.changeColsCost(len(costs), np.arange(len(costs), dtype=np.int32), costs))

    def solve(self, method: Method = Method.DUAL) -> Solution | None:
        """The optimum, from the last basis if there is one. None if there is no optimum, HiGHS fails or time runs out.

        Raises Cancelled when the driver does. After an exception or the time limit, the program stays unsolvable.
        """
        highs = self._highs
        if not (self._driver.proceed(self._stage) and self._sound):
            return None
        most = _MOST_PIVOTS * (highs.getNumRow() + highs.getNumCol())
        self._set(simplex_strategy=4 if method is Method.PRIMAL else 1, simplex_iteration_limit=min(most, 2**31 - 1))
        # A thread and its callbacks would dominate a small solve, which gets a moment on this one first.
        inline = highs.getNumNz() <= _INLINE_ENTRIES
        if inline:
            self._run(_INLINE_SECONDS)
        if not inline or highs.getModelStatus() == HighsModelStatus.kTimeLimit:
            self._run_watched()
        if not self._sound or highs.getModelStatus() != HighsModelStatus.kOptimal:
            return None
        solution = highs.getSolution()
        return Solution(np.array(solution.col_value), np.array(solution.row_dual), highs.getObjectiveValue())

    def _run(self, seconds: float) -> object:
        # HiGHS's clock runs on from one solve to the next.
        self._set(time_limit=self._highs.getRunTime() + max(0.0, min(seconds, self._driver.remaining)))
        return self._highs.run()

    def _run_watched(self) -> None:
        """Solve on another thread, so that this one sees Ctrl-C and cancellation and reports progress."""
        stop = threading.Event()

        def interrupt(kind: object, message: str, output: object, reply: Any, data: object) -> None:
            reply.user_interrupt = stop.is_set()

        self._highs.setCallback(interrupt, None)
        self._highs.startCallback(cb.HighsCallbackType.kCallbackSimplexInterrupt)
        self._sound = False
        try:
            self._sound = wait_for(lambda: self._run(np.inf), self._driver, self._stage) is not None
        finally:
            stop.set()
        if self._sound:
            self._highs.stopCallback(cb.HighsCallbackType.kCallbackSimplexInterrupt)

    def _set(self, **options: object) -> None:
        for name, value in options.items():
            self._highs.setOptionValue(name, value)

    def _note(self, status: HighsStatus) -> None:
        self._sound &= status != HighsStatus.kError  # such as an entry past 1e15


def _entries(lines: Floats | Sparse) -> tuple[int, int, Any, Any, Floats]:
    starts, indices, values = lines if isinstance(lines, Sparse) else Sparse.of(lines)
    return len(starts) - 1, len(values), starts[:-1].astype(np.int32), indices.astype(np.int32), values


def _spread(value: ArrayLike, count: int) -> Floats:
    return np.full(count, value, dtype=np.float64)
