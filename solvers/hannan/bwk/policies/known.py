"""A yardstick that learns nothing: it draws each arm from a fixed distribution, worked out from the true means."""

import math
from typing import NamedTuple

from hannan.bwk.phases import STEPS
from hannan.bwk.policies.board import SKIP, Arena, Board, random
from hannan.model.arrays import Floats
from hannan.online.rules import draw
from hannan.runtime.jit import inlined
from hannan.runtime.references import by_reference

MAX_PHASES = STEPS + 2


@by_reference
class State(NamedTuple):
    distributions: Floats  # a row for each phase of the world; the null arm comes last
    ends: Floats  # the round at which each phase does


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new(MAX_PHASES, arms + 1), new(MAX_PHASES))


def revise(state: State, board: Board) -> None:
    """Nothing depends on the limits."""


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    phase = 0
    while board.round[0] >= state.ends[phase] and phase < MAX_PHASES - 1:
        phase += 1
    arm = draw(state.distributions[phase], random(board.stream))
    return (arm if arm < len(board.barrier) and board.barrier[arm] == 0 else SKIP), math.nan


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    return math.nan


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    pass


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    pass
