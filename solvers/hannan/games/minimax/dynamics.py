"""Repeated play of a matrix game: alternating predictive regret matching+ (Farina, Kroer and Sandholm, 2021).

It drives the duality gap, max x·M − min M·y, of the average strategies to 0, and restarts from that average.
"""

import math
from typing import cast

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.games.results import Trace
from hannan.online.rules import dot, regret_matching
from hannan.runtime.driver import Driver, Slice
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.threads import CORES
from hannan.runtime.work_sharing import first_part, next_part, sharing

LEADING = cast(bool, np.True_)  # numba would compile a second signature for a literal True
SHARED_ENTRIES = 200_000  # a smaller matrix is not worth sharing between cores
_SLICE_ENTRIES = 10**7  # matrix entries read in the first slice
_RESTART = 0.1  # play starts afresh once the gap has shrunk by this factor
_TRACE_STEP = 1.25
_TRACE_POINTS = 200  # enough for any 64-bit count of rounds

# The state has a column for each action, the row player's first, and these rows.
_MEMORY, _STRATEGY, _COSTS, _AVERAGE, _AVERAGE_COSTS, _BEST = range(6)
# The figures: rounds and weight since the last restart, the gap then, the best gap, whose turn.
_AGE, _WEIGHT, _RESTART_GAP, _BEST_GAP, _TURN = range(5)


def play(matrix: Floats, target: float, rounds: int | None, driver: Driver, unit: float) -> tuple[Floats, int, Trace]:
    """Play until the duality gap is within `target`, or for `rounds`. Gaps are reported in multiples of `unit`.

    Returns the best pair of average strategies, end to end, with the rounds played and the trace.
    """
    rows, columns = matrix.shape
    state = np.zeros((6, rows + columns))
    state[_STRATEGY, :rows], state[_STRATEGY, rows:] = 1 / rows, 1 / columns
    figures = np.array([0, 0, math.inf, math.inf, 0])
    marks, gaps = np.zeros(_TRACE_POINTS, dtype=np.int64), np.empty(_TRACE_POINTS)
    done = noted = 0

    def advance(steps: int) -> Slice:
        nonlocal done, noted
        last = done + steps if rounds is None else min(done + steps, rounds)
        with sharing(CORES, _share_costs, matrix, state, figures, CORES, alone=matrix.size < SHARED_ENTRIES) as board:
            done, noted = _play(board, CORES, matrix, state, figures, target, done, last, marks, gaps, noted)
        return Slice(done, unit * float(figures[_BEST_GAP]), bool(figures[_BEST_GAP] <= target))

    driver.run("dynamics", advance, rounds, _SLICE_ENTRIES // (matrix.size + 1000))
    return state[_BEST], done, Trace(marks[:noted], unit * gaps[:noted])


@kernel
def _play(
    board: Ints, parts: int, matrix: Floats, state: Floats, figures: Floats, target: float, done: int, last: int,
    marks: Ints, gaps: Floats, noted: int,
) -> tuple[int, int]:  # fmt: skip
    rows = len(matrix)
    memory, strategy, costs = state[_MEMORY], state[_STRATEGY], state[_COSTS]
    average, average_costs = state[_AVERAGE], state[_AVERAGE_COSTS]
    x, y, row_costs, column_costs = strategy[:rows], strategy[rows:], costs[:rows], costs[rows:]
    while done < last and figures[_BEST_GAP] > target:
        done += 1
        figures[_AGE] += 1
        figures[_WEIGHT] += figures[_AGE] ** 2
        share = figures[_AGE] ** 2 / figures[_WEIGHT]

        figures[_TURN] = 0
        _share_costs(board, LEADING, matrix, state, figures, parts)
        regret_matching(True, True, memory[:rows], x, row_costs)
        figures[_TURN] = 1
        _share_costs(board, LEADING, matrix, state, figures, parts)
        # Costs are linear in the strategies, so their average gives the gap of the average without another pass.
        for a in range(len(strategy)):
            average[a] += share * (strategy[a] - average[a])
            average_costs[a] += share * (costs[a] - average_costs[a])
        regret_matching(True, True, memory[rows:], y, column_costs)

        gap = max(-_least(average_costs[:rows]) - _least(average_costs[rows:]), 0.0)
        if gap < figures[_BEST_GAP]:
            figures[_BEST_GAP] = gap
            for a in range(len(strategy)):
                state[_BEST, a] = average[a]
        if noted == 0 or done >= _TRACE_STEP * marks[noted - 1]:
            marks[noted], gaps[noted] = done, figures[_BEST_GAP]
            noted += 1
        if gap <= _RESTART * figures[_RESTART_GAP]:
            figures[_AGE], figures[_WEIGHT], figures[_RESTART_GAP] = 0.0, 0.0, gap
            _resume(average[:rows], memory[:rows], x)
            _resume(average[rows:], memory[rows:], y)
    return done, noted


@kernel
def _share_costs(board: Ints, leading: bool, matrix: Floats, state: Floats, figures: Floats, parts: int) -> None:
    """The costs of the player whose turn it is, against the other's strategy. A part is a range of its actions."""
    rows, columns = matrix.shape
    x, y, costs = state[_STRATEGY, :rows], state[_STRATEGY, rows:], state[_COSTS]
    part = first_part(board, leading)
    while part >= 0:
        if figures[_TURN] == 0:
            for i in range(part * rows // parts, (part + 1) * rows // parts):
                costs[i] = dot(matrix[i], y)
        else:
            first, last = part * columns // parts, (part + 1) * columns // parts
            own = costs[rows + first : rows + last]
            own[:] = 0
            for i in range(rows):
                if x[i] > 0:
                    row, weight = matrix[i, first:last], x[i]
                    for j in range(len(own)):
                        own[j] -= weight * row[j]
        part = next_part(board, leading)


@subroutine
def _resume(average: Floats, memory: Floats, strategy: Floats) -> None:
    """Move a learner to its average. The size of its memory, which acts as its step size, stays."""
    total = 0.0
    for a in range(len(memory)):
        total += memory[a]
    for a in range(len(memory)):
        memory[a], strategy[a] = total * average[a], average[a]


@subroutine
def _least(values: Floats) -> float:
    least = math.inf
    for a in range(len(values)):
        least = min(least, values[a])
    return least
