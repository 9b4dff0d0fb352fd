"""UCB-BwK (Agrawal and Devanur 2014): draw from the LP's solution on optimistic bounds, at (1 − ε)·B/T a round."""

from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board
from hannan.bwk.policies.confidence import bound, confidence_level
from hannan.bwk.policies.relaxation import Program, is_stale, new_program, sample, scratch_size, solve
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined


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
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    """The board's tally is all that it needs."""
