"""A matrix game as a linear program for HiGHS, which suits very sparse games and is the last resort for the others."""

import numpy as np

from hannan.model.arrays import Floats
from hannan.optimize.highs import Nonzeros, solve_lp
from hannan.runtime.driver import Driver

_LARGE = 200  # with fewer actions a side, dense pivots are quicker whatever the entries
_SPARSE = 3  # entries an action; with more, HiGHS's factors fill in


def sparse_entries(matrix: Floats) -> Nonzeros | None:
    """None for a small matrix, or one with too many entries that are not 0. Its first rows mostly show that."""
    most = _SPARSE * sum(matrix.shape)
    if min(matrix.shape) < _LARGE or np.count_nonzero(matrix[: 4 * most // matrix.shape[1]]) > most:
        return None
    places = np.flatnonzero(matrix != 0)
    rows, columns = np.divmod(places[: most + 1], matrix.shape[1])
    return Nonzeros(rows, columns, matrix[rows, columns]) if len(places) <= most else None


def solve_program(entries: Nonzeros, offsets: Floats, columns: int, driver: Driver) -> Floats | None:
    """Both players' weights, end to end and each up to a factor, where row i pays `offsets[i]` on top of its entries.

    It minimises v + x·offsets subject to x·entries ≤ v and Σx = 1. The column player's weights are the duals.
    """
    rows, matrix = len(offsets), Nonzeros(entries.columns, entries.rows, entries.values)
    sign = 0 if offsets.any() else _sign_of_value(entries, rows, columns)
    # Dividing x by |v| leaves no dense row or column, each of which would slow every pivot.
    costs, least = np.full(rows, -float(sign)), np.zeros(rows)
    lower, upper = np.full(columns, -np.inf), np.full(columns, float(sign))
    if not sign:
        value = Nonzeros(np.arange(columns), np.full(columns, rows), np.full(columns, -1.0))
        total = Nonzeros(np.full(rows, columns), np.arange(rows), np.ones(rows))
        matrix = Nonzeros._make(map(np.concatenate, zip(matrix, value, total, strict=True)))
        costs, least = np.append(offsets, 1), np.append(least, -np.inf)
        lower, upper = np.append(lower, 1), np.append(upper, 1)
    # The primal method suits packing problems, which include a Lagrange game, with its rewards as offsets.
    solution = solve_lp(costs, matrix, lower, upper, least, driver, primal=bool(sign > 0 or offsets.any()))
    return None if solution is None else np.concatenate([solution[0][:rows], -solution[1][:columns]])


def _sign_of_value(entries: Nonzeros, rows: int, columns: int) -> int:
    """The sign that the game's value plainly has, or 0."""
    if (entries.values > 0).all() and np.bincount(entries.rows, minlength=rows).all():
        return 1
    return -1 if (entries.values < 0).all() and np.bincount(entries.columns, minlength=columns).all() else 0
