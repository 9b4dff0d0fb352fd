"""A yardstick that learns nothing: it draws each arm from a fixed distribution, worked out from the true means."""

from typing import NamedTuple

from hannan.bwk.policies.board import SKIP, Arena, Board, random
from hannan.model.arrays import Floats
from hannan.online.rules import draw
from hannan.runtime.jit import inlined


class State(NamedTuple):
    distribution: Floats  # the null arm comes last


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new(arms + 1))


def revise(state: State, board: Board) -> None:
    """Nothing depends on the limits."""


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    arm = draw(state.distribution, random(board.stream))
    return (arm if arm < len(board.barrier) and board.barrier[arm] == 0 else SKIP), state.distribution[arm]


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    pass
