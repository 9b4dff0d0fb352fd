"""Solving one restricted LP after another, each from the last one's basis."""

import math
from typing import NamedTuple

import numpy as np

from hannan.games.selection import pivoting
from hannan.games.selection.basis import Basis
from hannan.games.selection.pivoting import PHASE, PHASES, PIVOTS, SINCE_INVERSION, Problem, Side
from hannan.games.selection.restricted_lp import Layout, Master, read_columns
from hannan.model.arrays import Floats, Ints
from hannan.runtime.driver import Driver, Slice
from hannan.runtime.threads import wait_for

STAGE = "simplex"
_FIRST_ROOM = 136
_BRIEF = 1000  # the largest core that is inverted too soon to be worth interrupting


class Vertex(NamedTuple):
    """The basic columns with their values, and each row's price, which is at least 0."""

    columns: Ints
    values: Floats
    prices: Floats
    optimal: bool


class Simplex:
    """The compiled method, whose basis survives changes to the other columns.

    A solve stops short once the core has more than `widest` columns, or the pivots of all solves have taken `budget`,
    in rough nanoseconds.
    """

    def __init__(self, layout: Layout, driver: Driver, widest: float, budget: float) -> None:
        self._layout, self._driver, self._widest, self._budget = layout, driver, widest, budget
        self._rows = len(layout.group_of_row)
        self._basis = Basis.empty(layout.sizes, min(self._rows + 2, _FIRST_ROOM))
        # The row that sums the probabilities starts tight.
        self._basis.size[0], self._basis.rows[0], self._basis.inverse[0, 0] = 1, layout.first_row[-1], 1
        self._basic = Side(*np.ones((5, self._rows + len(self._basis.rows))))
        self._counters = np.zeros(4, np.int64)
        self._begun = False

    def solve(self, master: Master, problem: Problem, columns: Ints) -> Vertex:
        """`columns` are where the last vertex's columns now stand, or the first ones."""
        layout, counters, width = self._layout, self._counters, len(problem.costs)
        self._basis.columns[: len(columns)] = columns
        if not self._begun:
            self._begun = True
            read_columns(layout, master, columns, self._basis.starts, self._basis.entries)
        self._basic.weights[:] = 1
        counters[PHASE] = counters[PHASES] = 0
        others = Side(*np.ones((5, width + len(self._basis.rows))))
        sums = np.empty(master.first_context[-1] + len(layout.sizes))
        patience = counters[PIVOTS] + 1000 + 50 * min(self._rows, width)
        height, contexts = int(layout.sizes.sum()), len(master.table) / self._rows
        outcome = pivoting.RUNNING

        def advance(steps: int) -> Slice:
            nonlocal outcome, others
            basis, before = self._basis, int(counters[PIVOTS])
            spare = np.empty(self._rows + 2 * len(basis.rows))
            # A pivot's cost goes by the core's room, which changes only between slices, so that the count repeats.
            room = len(basis.rows)
            cost = room * (room + height + contexts) / 2 + 4 * (self._rows + len(layout.sizes) * width)
            steps = math.ceil(min(steps, self._budget / cost, patience + 1 - before))
            outcome = pivoting.advance(
                layout, master, problem, basis, self._basic, others, counters, spare, sums, steps
            )
            self._budget -= (counters[PIVOTS] - before + 20 * (outcome == pivoting.INACCURATE)) * cost
            if outcome == pivoting.FULL:
                more = 8 * (len(basis.rows) // 64 + 4)
                self._basis = basis.enlarged(len(basis.rows) + more)
                self._basic, others = (_longer(side, more) for side in (self._basic, others))
            elif outcome == pivoting.INACCURATE and not self._invert():
                outcome = pivoting.STUCK
            spent = (
                len(self._basis.rows) > max(self._widest, _FIRST_ROOM)
                or self._budget <= 0
                or counters[PIVOTS] > patience
            )
            return Slice(int(counters[PIVOTS]), None, spent or outcome in (pivoting.OPTIMAL, pivoting.STUCK))

        self._driver.run(STAGE, advance, first=1 + 10**7 // (len(master.table) + self._basis.inverse.size))
        basis, k = self._basis, self._basis.size[0]
        prices = np.zeros(self._rows)
        prices[basis.rows[1:k]] = np.maximum(others.levels[width + 1 : width + k], 0)
        values = self._basic.levels[self._rows : self._rows + k].copy()
        return Vertex(basis.columns[:k].copy(), values, prices, outcome == pivoting.OPTIMAL)

    def _invert(self) -> bool:
        basis, layout = self._basis, self._layout
        self._counters[SINCE_INVERSION] = 0
        blocks = layout.block_of_group[layout.group_of_row[basis.rows[: basis.size[0]]]]
        if len(blocks) <= _BRIEF:
            return basis.invert(blocks)
        return bool(wait_for(lambda: basis.invert(blocks), self._driver, STAGE))


def _longer(side: Side, more: int) -> Side:
    return Side(*np.concatenate([np.stack(side), np.ones((len(side), more))], axis=1))
