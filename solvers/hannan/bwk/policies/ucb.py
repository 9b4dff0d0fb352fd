"""UCB-BwK (Agrawal and Devanur 2014): draw from the LP's solution on optimistic bounds, at (1 − ε)·B/T a round."""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board, observations
from hannan.bwk.policies.relaxation import Program, is_stale, new_program, sample, scratch_size, solve
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined
from hannan.runtime.references import by_reference

FAILURE_CHANCE = 0.05  # δ


@by_reference
class State(NamedTuple):
    program: Program
    scratch: Floats
    level: Floats
    epsilon: Floats


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new_program(new, arms, resources), new(scratch_size(arms, resources)), new(1), new(1))


def revise(state: State, board: Board) -> None:
    state.level[0] = confidence_level(board)
    state.program.due[0] = 0


def prices(state: State, board: Board) -> Floats:
    return state.program.duals[:-1].clip(0)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    program = state.program
    if is_stale(program, board):
        for arm in range(len(board.pulls)):
            bound(board, state.level[0], arm, program.table)
        for i in range(len(program.rates)):
            program.rates[i] = (1 - state.epsilon[0]) * board.budgets[i] / board.horizon[0]
        solve(program, board, state.scratch)
    return sample(program, board)


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    chance = 0.0
    for row in range(len(state.program.basis)):
        chance += state.program.weights[row] if state.program.basis[row] == arm else 0.0
    return chance


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    """The board's tally is all that it needs."""


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    """The board's tally is all that it needs."""


def confidence_level(board: Board) -> float:
    """γ = ln(KTd/δ), where time counts among the resources."""
    return math.log(board.maxima.size * float(board.horizon[0]) / FAILURE_CHANCE)


@inlined
def bound(board: Board, level: float, arm: int, table: Floats) -> None:
    """Put an upper bound on the arm's reward, and a lower one on each consumption, in its column of `table`."""
    for j in range(len(table)):
        count = max(observations(board, arm, j), 1.0)
        mean, slack = board.sums[arm, j] / count, level / count
        radius = math.sqrt(slack * abs(mean)) + slack
        table[j, arm] = max(mean - radius, 0.0) if j else min(mean + radius, max(board.maxima[arm, 0], mean))
