"""The linear relaxation inside a compiled policy: a small dense simplex method, and when to run it again."""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import SKIP, Arena, Board, random, rounds_left
from hannan.model.arrays import Floats
from hannan.online.rules import draw
from hannan.runtime.jit import inlined, subroutine

_GROWTH = 0.05  # solve again when the rounds, the rounds left or an arm's pulls have changed by this share
_TOLERANCE = 1e-11


class Program(NamedTuple):
    """Maximise table[0]·x subject to table[1:]·x ≤ rates and Σx ≤ 1. The solution has d + 1 `weights`."""

    table: Floats
    rates: Floats
    basis: Floats  # the arm of each weight, or a negative number for a slack
    weights: Floats
    duals: Floats
    allowance: Floats  # how many more pulls of each basic arm this solution is good for
    solved_at: Floats
    due: Floats


def new_program(new: Arena, arms: int, resources: int) -> Program:
    rows = resources + 1
    return Program(new(rows, arms), new(resources), new(rows), new(rows), new(rows), new(rows), new(1), new(1))


@inlined
def is_stale(program: Program, board: Board) -> bool:
    stale = bool(board.round[0] >= program.due[0] or board.restricted[0])
    for row in range(len(program.basis)):
        arm = int(program.basis[row])
        stale |= 0 <= arm < len(board.barrier) and board.barrier[arm] < 0
    return stale


@inlined
def sample(program: Program, board: Board) -> tuple[int, float]:
    row = draw(program.weights, random(board.stream))
    arm = int(program.basis[row])
    if not 0 <= arm < len(board.barrier):
        return SKIP, program.weights[row]
    program.allowance[row] -= 1
    if program.allowance[row] <= 0:
        program.due[0] = 0
    return arm, program.weights[row]


@inlined
def solve(program: Program, board: Board, scratch: Floats) -> None:
    """Solve afresh, and plan the next time. `scratch` has room for `scratch_size` numbers."""
    maximise(program.table, program.rates, board.barrier, program.basis, program.weights, program.duals, scratch)
    slacks, last, total = 0, 0, 0.0
    for row in range(len(program.basis)):
        arm = int(program.basis[row])
        if arm >= 0:
            program.allowance[row] = _GROWTH * board.pulls[arm]
            total += program.weights[row]
        else:
            slacks, last, program.weights[row] = slacks + 1, row, 0.0
    if slacks:
        program.weights[last] = max(1 - total, 0.0)  # the null arm's share
    program.solved_at[0] = board.round[0]
    program.due[0] = 0 if board.restricted[0] else board.round[0] + _GROWTH * min(board.round[0], rounds_left(board))


def scratch_size(arms: int, resources: int) -> int:
    return arms + (resources + 1) * (resources + 2)


@subroutine
def maximise(
    table: Floats, rates: Floats, barrier: Floats, basis: Floats, weights: Floats, duals: Floats, scratch: Floats
) -> None:
    """The revised simplex method from the slack basis, which is feasible. The last row is Σx ≤ 1."""
    rows, arms = table.shape
    gains, column, inverse = scratch[:arms], scratch[arms : arms + rows], scratch[arms + rows :]
    inverse[:] = 0
    for i in range(rows):
        basis[i], duals[i], inverse[i * rows + i] = -1 - i, 0.0, 1.0
        weights[i] = max(rates[i], 0.0) if i < rows - 1 else 1.0
    for _ in range(50 * rows):  # every basis is feasible, so stopping a cycle is safe
        entering, gain = _entering(table, barrier, duals, gains)
        if gain <= _TOLERANCE:
            break
        leaving, room = -1, math.inf
        for i in range(rows):
            column[i] = inverse[i * rows + (rows - 1 if entering >= 0 else -1 - entering)]
            for k in range(rows - 1 if entering >= 0 else 0):
                column[i] += inverse[i * rows + k] * table[k + 1, entering]
            if column[i] > _TOLERANCE and weights[i] < room * column[i]:
                leaving, room = i, weights[i] / column[i]
        if leaving < 0:
            break
        pivot = inverse[leaving * rows : (leaving + 1) * rows]
        for k in range(rows):
            pivot[k] /= column[leaving]
            duals[k] += gain * pivot[k]
        for i in range(rows):
            if i != leaving and column[i] != 0:
                weights[i] = max(weights[i] - room * column[i], 0.0)
                for k in range(rows):
                    inverse[i * rows + k] -= column[i] * pivot[k]
        basis[leaving], weights[leaving] = entering, room


@subroutine
def _entering(table: Floats, barrier: Floats, duals: Floats, gains: Floats) -> tuple[int, float]:
    """The arm, or the slack −1 − i, with the greatest reduced reward."""
    best, gain = priced_best(table, barrier, duals, gains)
    gain -= duals[-1]
    for i in range(len(duals)):
        if -duals[i] > gain:
            best, gain = -1 - i, -duals[i]
    return best, gain


@inlined
def priced_best(table: Floats, barrier: Floats, prices: Floats, gains: Floats) -> tuple[int, float]:
    """Of the arms that fit, the one whose reward most exceeds its priced consumption, and by how much."""
    for a in range(len(gains)):
        gains[a] = table[0, a] + barrier[a]
    for i in range(len(table) - 1):
        price = prices[i]
        if price != 0:
            for a in range(len(gains)):
                gains[a] -= price * table[i + 1, a]
    best, gain = SKIP, -math.inf
    for a in range(len(gains)):
        if gains[a] > gain:
            best, gain = a, gains[a]
    return best, gain
