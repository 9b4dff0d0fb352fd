"""A matrix game as a linear program for HiGHS, which suits very sparse games and is the last resort for the others."""

from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints, read_only
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel

_LARGE = 200  # with fewer actions a side, dense pivots are quicker whatever the entries
_SPARSE = 3  # entries an action; with more, HiGHS's factors fill in


class Nonzeros(NamedTuple):
    """Some of a matrix's entries, the rest being 0."""

    rows: Ints
    columns: Ints
    values: Floats

    @classmethod
    def if_sparse(cls, matrix: Floats) -> "Nonzeros | None":
        """None for a small matrix, or as soon as it is clear that too many entries are not 0."""
        if min(matrix.shape) < _LARGE:
            return None
        flat, places = read_only(matrix.reshape(-1)), np.empty(_SPARSE * sum(matrix.shape), dtype=np.int64)
        count = _find(flat, places)
        if count < 0:
            return None
        rows, columns = np.divmod(places[:count], matrix.shape[1])
        return cls(rows, columns, flat[places[:count]])


def solve_program(entries: Nonzeros, offsets: Floats, columns: int, driver: Driver) -> Floats | None:
    """Both players' weights, end to end and each up to a factor, where row i pays `offsets[i]` on top of its entries.

    It minimises v + x·offsets subject to x·entries ≤ v and Σx = 1. The column player's weights are the duals.
    """
    from hannan.optimize.highs import LinearProgram, Method, Sparse

    rows = len(offsets)
    order = np.argsort(entries.rows, kind="stable")
    starts = np.searchsorted(entries.rows[order], np.arange(rows + 1))
    lines = Sparse(starts, entries.columns[order], entries.values[order])
    program = LinearProgram(driver)
    sign = 0 if offsets.any() else _sign_of_value(entries, rows, columns)
    if sign:
        # Dividing x by |v| leaves no dense row or column, each of which would slow every pivot.
        program.add_rows(-np.inf, np.full(columns, sign))
        program.add_columns(-sign, lines)
    else:
        program.add_rows(-np.inf, np.zeros(columns))
        program.add_columns(offsets, lines)
        program.add_columns(1, np.full((1, columns), -1.0), lower=-np.inf)
        program.add_rows(1, 1, np.append(np.ones(rows), 0)[None])
    # The primal method suits packing problems, which include a Lagrange game, with its rewards as offsets.
    solution = program.solve(Method.PRIMAL if sign > 0 or offsets.any() else Method.DUAL)
    return None if solution is None else np.concatenate([solution.x[:rows], -solution.duals[:columns]])


def _sign_of_value(entries: Nonzeros, rows: int, columns: int) -> int:
    """The sign that the game's value plainly has, or 0."""
    if (entries.values > 0).all() and np.bincount(entries.rows, minlength=rows).all():
        return 1
    return -1 if (entries.values < 0).all() and np.bincount(entries.columns, minlength=columns).all() else 0


@kernel
def _find(flat: Floats, places: Ints) -> int:
    count = 0
    for place in range(len(flat)):
        if flat[place] != 0:
            if count == len(places):
                return -1
            places[count] = place
            count += 1
    return count
