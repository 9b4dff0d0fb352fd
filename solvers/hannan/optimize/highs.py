"""A linear program by HiGHS's simplex methods, in stretches between which it can be stopped.

    minimise c·x    subject to    lower ≤ A·x ≤ upper,    x ≥ least

HiGHS's tolerances are absolute and it drops entries below 1e-12, so scale the problem to numbers near 1.
"""

from typing import Any, NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.runtime.driver import Driver
from hannan.runtime.threads import wait_for

_OPTIONS = {
    "output_flag": False,
    "presolve": "off",
    "solver": "simplex",
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
}
_STRETCH_SECONDS = 1.0  # the longest that HiGHS goes on once nobody waits for it
_BRIEF_ENTRIES, _BRIEF_SECONDS = 200_000, 0.15  # a thread would slow a small solve, which gets a moment without one
_MOST_PIVOTS = 50  # for each row and column. A few are usual, and so many mean that rounding has it going in circles


class Nonzeros(NamedTuple):
    """Some of a matrix's entries, the rest being 0."""

    rows: Ints
    columns: Ints
    values: Floats


def solve_lp(
    costs: Floats, entries: Nonzeros, lower: Floats, upper: Floats, least: Floats, driver: Driver, primal: bool
) -> tuple[Floats, Floats] | None:
    """The optimal x, and the change in the optimum for a unit more on each row's bound. None if it finds none."""
    from highspy import Highs, HighsModelStatus, HighsStatus  # most solves never need it

    highs: Any = Highs()  # type: ignore[no-untyped-call]
    for name, value in {**_OPTIONS, "simplex_strategy": 4 if primal else 1}.items():
        highs.setOptionValue(name, value)
    order = np.argsort(entries.columns, kind="stable")
    starts = np.searchsorted(entries.columns[order], np.arange(len(costs)))
    matrix = len(order), starts.astype(np.int32), entries.rows[order].astype(np.int32), entries.values[order]
    highs.addRows(len(lower), lower, upper, 0, [], [], [])
    if highs.addCols(len(costs), costs, least, np.full(len(costs), np.inf), *matrix) == HighsStatus.kError:
        return None  # as for an entry past 1e15
    pivots = min(_MOST_PIVOTS * (len(costs) + len(lower)), 2**31 - 1)
    is_long = len(order) > _BRIEF_ENTRIES
    while driver.proceed("lp"):
        highs.setOptionValue("simplex_iteration_limit", max(pivots, 0))
        highs.setOptionValue("time_limit", highs.getRunTime() + (_STRETCH_SECONDS if is_long else _BRIEF_SECONDS))
        if (wait_for(highs.run, driver, "lp") if is_long else highs.run()) is None:
            break
        if highs.getModelStatus() == HighsModelStatus.kOptimal:
            solution = highs.getSolution()
            return np.array(solution.col_value), np.array(solution.row_dual)
        if highs.getModelStatus() != HighsModelStatus.kTimeLimit:
            break
        pivots, is_long = pivots - highs.getInfo().simplex_iteration_count, True
    return None
