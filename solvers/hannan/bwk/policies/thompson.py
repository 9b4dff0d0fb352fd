"""Thompson sampling with an LP on the remaining budget.

Each mean, as a share of the arm's declared maximum, has a Beta posterior. An all-or-nothing arm has one for all.
"""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board, observations, random, rounds_left
from hannan.bwk.policies.relaxation import Program, is_stale, new_program, sample, scratch_size, solve
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import inlined, subroutine
from hannan.runtime.references import by_reference

_DRAWS_A_ROUND = 8  # of arms, taken in turn, besides those in play


@by_reference
class State(NamedTuple):
    program: Program
    scratch: Floats
    turn: Floats


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new_program(new, arms, resources), new(scratch_size(arms, resources)), new(1))


def revise(state: State, board: Board) -> None:
    state.program.due[0] = 0


def prices(state: State, board: Board) -> Floats:
    return state.program.duals[:-1].clip(0)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    program, arms = state.program, len(board.pulls)
    if is_stale(program, board):
        others = min(arms, int(_DRAWS_A_ROUND * (board.round[0] - program.solved_at[0]))) if board.round[0] else arms
        for k in range(-len(program.basis), others):
            arm = int(program.basis[k]) if k < 0 else int(state.turn[0] + k) % arms
            if 0 <= arm < arms:
                _imagine(board, arm, program.table)
        state.turn[0] += others
        for i in range(len(program.rates)):
            program.rates[i] = board.left[i] / rounds_left(board)
        solve(program, board, state.scratch)
    return sample(program, board)[0], math.nan


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    """It would take an integral over the posterior."""
    return math.nan


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    """The board's tally is all that it needs."""


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    """The board's tally is all that it needs."""


@inlined
def _imagine(board: Board, arm: int, table: Floats) -> None:
    """Draw the arm's column of the table from its posterior."""
    share, drawn = 0.0, False
    for j in range(len(table)):
        most = board.maxima[arm, j]
        if most > 0 and not (drawn and board.all_or_nothing[arm]):
            count = observations(board, arm, j)
            successes = max(0.0, min(board.sums[arm, j] / most, count))
            share, drawn = beta(1 + successes, 1 + count - successes, board.stream), True
        table[j, arm] = share * most


@subroutine
def beta(a: float, b: float, stream: Ints) -> float:
    """A draw from Beta(a, b), for a, b ≥ 1."""
    first = _gamma(a, stream)
    return first / (first + _gamma(b, stream))


@subroutine
def _gamma(shape: float, stream: Ints) -> float:
    """Marsaglia and Tsang's method."""
    if shape == 1:
        return -math.log(random(stream) + 1e-300)
    centre = shape - 1 / 3
    for _ in range(100):  # each try succeeds nineteen times in twenty
        normal = math.sqrt(-2 * math.log(1 - random(stream))) * math.cos(2 * math.pi * random(stream))
        cube = (1 + normal / math.sqrt(9 * centre)) ** 3
        level = 1 - random(stream)
        if cube > 0 and (
            level < 1 - 0.0331 * normal**4 or math.log(level) < normal**2 / 2 + centre * (1 - cube + math.log(cube))
        ):
            return centre * cube
    return shape
