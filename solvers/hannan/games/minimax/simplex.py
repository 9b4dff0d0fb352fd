"""From a rough equilibrium of a matrix game to an exact one, by Dantzig's parametric self-dual simplex method.

The supports of the rough strategies give a basis, and the strategies solve a slightly perturbed game exactly. The
perturbation is then withdrawn, with a pivot whenever a weight or a slack would turn negative. So a good guess costs few
pivots, a poor one merely more, and noise in the perturbation breaks the ties of a degenerate game.

The tableau has a slot for each of its m rows and n columns, holding one action each. An action whose slot is on its own
player's side is out of the support, and the slot's value is its slack; otherwise the value is its weight.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.games.minimax.dynamics import LEADING, SHARED_ENTRIES
from hannan.model.arrays import Floats, Ints
from hannan.runtime.driver import Driver, Slice
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.random import uniform
from hannan.runtime.threads import CORES
from hannan.runtime.work_sharing import first_part, next_part, sharing

_DELAY = 8  # pivots applied in one sweep of the tableau, which would otherwise wait on memory
_SINGULAR = 1e-3  # a smaller pivot would leave the first basis ill-conditioned
_SLICE_ENTRIES = 5 * 10**7
_PIVOTS_AN_ACTION = 30  # many times what any game needs, unless rounding makes the method cycle


class _Tableau(NamedTuple):
    """Entry (i, j) is `entries[i, j]` plus `delayed[k, i] · delayed[k, m + j]` for each pivot k not yet applied."""

    entries: Floats
    delayed: Floats
    cross: Floats  # the pivot's column, then its row
    actions: Ints
    exact: Floats  # each slot's value in the true game
    perturbed: Floats  # and in the perturbed one, where none is negative
    margins: Floats  # how far below 0 still counts as 0
    sizes: Floats  # each action's largest entry, by which its weight matters
    slacks: Floats  # each action's, under the guess
    guess: Floats
    precision: float


def pivot(matrix: Floats, guess: Floats, precision: float, driver: Driver) -> Floats:
    """Both players' weights, end to end like `guess`. Any may be negative by as much as changes a cost by `precision`.

    If time runs out or rounding defeats the method, they are only another guess.
    """
    rows, columns = matrix.shape
    slots = rows + columns
    work = np.zeros((_DELAY + 6, slots))
    tableau = _Tableau._make((np.empty_like(matrix), work[6:], work[0], np.arange(slots), *work[1:6], guess, precision))
    order = np.argsort(-guess[:rows])
    _begin(tableau, matrix, order[0], rows + guess[rows:].argmax())
    done = waiting = 0
    limit, is_small = _PIVOTS_AN_ACTION * slots, matrix.size < SHARED_ENTRIES

    def advance(steps: int) -> Slice:
        nonlocal done, waiting
        last = min(done + steps, limit)
        with sharing(CORES, _sweep, tableau.entries, tableau.delayed, CORES, alone=is_small) as board:
            done, waiting, finished = _advance(board, CORES, tableau, order, done, last, waiting)
        return Slice(done, None, finished or done >= limit)

    driver.run("simplex", advance, first=_SLICE_ENTRIES // (matrix.size + 10 * slots))
    weights = np.empty(slots)
    weights[tableau.actions] = tableau.exact * ((tableau.actions < rows) != (np.arange(slots) < rows))
    return weights


@kernel
def _begin(t: _Tableau, matrix: Floats, top: int, lead: int) -> None:
    """Set up the basis of one pair of actions, and the slacks."""
    (rows, columns), guess, start = matrix.shape, t.guess, t.slacks
    first, corner = matrix[top], matrix[top, lead - rows]
    y, column_slacks, column_sizes = guess[rows:], start[rows:], t.sizes[rows:]
    for i in range(rows):
        row, entries = matrix[i], t.entries[i]
        t.exact[i] = shift = row[lead - rows] - corner
        cost = size = 0.0
        for j in range(columns):
            entries[j] = row[j] - first[j] - shift
            cost += row[j] * y[j]
            size = max(size, abs(row[j]))
            column_slacks[j] -= guess[i] * row[j]
            column_sizes[j] = max(column_sizes[j], abs(row[j]))
        entries[lead - rows], start[i], t.sizes[i] = 1.0, cost, size
    for j in range(columns):
        t.entries[top, j], t.exact[rows + j] = -1.0, corner - first[j]
    t.entries[top, lead - rows], t.exact[top], t.exact[lead] = 0.0, 1.0, 1.0
    t.margins[:] = t.precision
    _exchange(t, top, lead)
    for slacks in (start[:rows], column_slacks):
        least = math.inf
        for slack in slacks:
            least = min(least, slack)
        for a in range(len(slacks)):
            slacks[a] -= least


@kernel
def _advance(
    board: Ints, parts: int, t: _Tableau, order: Ints, done: int, last: int, waiting: int
) -> tuple[int, int, bool]:
    """The first m steps bring the supports into the basis, heaviest row first. The rest withdraw the perturbation."""
    rows = len(t.entries)
    for step in range(done, last):
        if step == rows:
            _perturb(t, t.guess, t.slacks)
        if step < rows:
            row = order[step]
            column = _partner(t, t.guess, row) if step and t.guess[row] > 0 else -1
            if column < 0:
                continue
            _read(t, column)
        else:
            blocked = _withdraw(t)
            other = _unblock(t, blocked) if blocked >= 0 else -1
            if other < 0:
                return step, waiting, True
            _read(t, other)
            row, column = min(blocked, other), max(blocked, other)
        _pivot(t, row, column, waiting)
        _exchange(t, row, column)
        waiting += 1
        if waiting == _DELAY:
            _sweep(board, LEADING, t.entries, t.delayed, parts)
            for k in range(_DELAY):
                t.delayed[k, :] = 0
            waiting = 0
    return last, waiting, False


@subroutine
def _partner(t: _Tableau, guess: Floats, row: int) -> int:
    """The column in the guessed support, and not yet in the basis, that makes the best pivot in this row."""
    _read(t, row)
    best, largest = -1, 0.0
    for slot in range(len(t.entries), len(guess)):
        size = abs(t.cross[slot])
        if t.actions[slot] == slot and size > _SINGULAR and size * guess[slot] > largest:
            best, largest = slot, size * guess[slot]
    return best


@subroutine
def _perturb(t: _Tableau, guess: Floats, slacks: Floats) -> None:
    """Give each slot its value under the guess, times noise: on smooth games a smooth path takes n² pivots."""
    rows = len(t.entries)
    for slot in range(len(guess)):
        action = t.actions[slot]
        value = slacks[action] if (slot < rows) == (action < rows) else guess[action]
        t.perturbed[slot] = 2 * value * uniform(0, slot) + 1e4 * t.margins[slot] * (1 + uniform(1, slot))


@subroutine
def _withdraw(t: _Tableau) -> int:
    """Move the perturbed values towards the exact ones until a slot reaches 0. Returns it, or −1 if none would."""
    exact, perturbed, margins = t.exact, t.perturbed, t.margins
    blocked, ratio = -1, math.inf
    for slot in range(len(exact)):
        if (exact[slot] < -margins[slot]) & (perturbed[slot] < -ratio * exact[slot]):
            blocked, ratio = slot, -perturbed[slot] / exact[slot]
    if blocked >= 0:
        kept, moved = 1 / (1 + ratio), ratio / (1 + ratio)
        for slot in range(len(exact)):
            perturbed[slot] = max(kept * perturbed[slot] + moved * exact[slot], 0.0)
        perturbed[blocked] = 0
    return blocked


@subroutine
def _unblock(t: _Tableau, blocked: int) -> int:
    """The ratio test: the slot on the other side to exchange with. Of near ties, the margins favour a large pivot."""
    _read(t, blocked)
    rows = len(t.entries)
    first, last, sign = (rows, len(t.exact), 1.0) if blocked < rows else (0, rows, -1.0)
    best, steepest = -1, 0.0
    for slot in range(first, last):
        room = max(t.perturbed[slot], 0.0) + t.margins[slot]
        if sign * t.cross[slot] > steepest * room:
            best, steepest = slot, sign * t.cross[slot] / room
    return best


@subroutine
def _read(t: _Tableau, slot: int) -> None:
    """Put a slot's row or column of the tableau in the other side's part of `cross`."""
    rows, columns = t.entries.shape
    first, last = (rows, rows + columns) if slot < rows else (0, rows)
    line = t.cross[first:last]
    for a in range(len(line)):
        line[a] = t.entries[slot, a] if slot < rows else t.entries[a, slot - rows]
    for k in range(_DELAY):
        factor, delayed = t.delayed[k, slot], t.delayed[k, first:last]
        if factor != 0:
            for a in range(len(line)):
                line[a] += factor * delayed[a]


@subroutine
def _pivot(t: _Tableau, row: int, column: int, waiting: int) -> None:
    """Write the pivot's own row and column and the slots' values, and leave the rest for the next sweep."""
    rows, columns = t.entries.shape
    down, across = t.cross[:rows], t.cross[rows:]
    inverse = 1 / t.cross[column]
    for values in (t.exact, t.perturbed):
        primal, dual = -values[row] * inverse, values[column] * inverse
        row_values, column_values = values[:rows], values[rows:]
        for i in range(rows):
            row_values[i] += primal * down[i]
        for j in range(columns):
            column_values[j] -= dual * across[j]
        values[row], values[column] = primal, dual
    for i in range(rows):
        t.delayed[waiting, i] = down[i]
        t.entries[i, column - rows] = inverse * down[i]
    for j in range(columns):
        t.delayed[waiting, rows + j] = t.entries[row, j] = -inverse * across[j]
    t.entries[row, column - rows] = inverse
    for k in range(_DELAY):
        t.delayed[k, row] = t.delayed[k, column] = 0


@subroutine
def _exchange(t: _Tableau, row: int, column: int) -> None:
    t.actions[row], t.actions[column] = t.actions[column], t.actions[row]
    rows = len(t.entries)
    for slot in (row, column):
        action = t.actions[slot]
        t.margins[slot] = t.precision if (slot < rows) == (action < rows) else t.precision / max(t.sizes[action], 1.0)


@kernel
def _sweep(board: Ints, leading: bool, entries: Floats, delayed: Floats, parts: int) -> None:
    """Apply the delayed pivots. A part is a range of rows."""
    rows, columns = entries.shape
    v0, v1, v2, v3 = delayed[0, rows:], delayed[1, rows:], delayed[2, rows:], delayed[3, rows:]
    v4, v5, v6, v7 = delayed[4, rows:], delayed[5, rows:], delayed[6, rows:], delayed[7, rows:]
    part = first_part(board, leading)
    while part >= 0:
        for i in range(part * rows // parts, (part + 1) * rows // parts):
            row = entries[i]
            u0, u1, u2, u3 = delayed[0, i], delayed[1, i], delayed[2, i], delayed[3, i]
            u4, u5, u6, u7 = delayed[4, i], delayed[5, i], delayed[6, i], delayed[7, i]
            for j in range(columns):
                half = u0 * v0[j] + u1 * v1[j] + u2 * v2[j] + u3 * v3[j]
                row[j] += half + u4 * v4[j] + u5 * v5[j] + u6 * v6[j] + u7 * v7[j]
        part = next_part(board, leading)
