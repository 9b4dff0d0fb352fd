"""LagrangeBwK: EXP3-IX picks arms and Hedge picks resources.

They play for L(a, i) = r + 1 − (T/Bᵢ)·cᵢ, which lies in [1 − T/B, 2]. For time, L is r.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies.board import SKIP, Arena, Board, budget_share, common_budget, random
from hannan.model.arrays import Floats
from hannan.model.online.options import Algorithm
from hannan.online.rules import draw, exp3, hedge
from hannan.runtime.jit import inlined


class State(NamedTuple):
    """The null arm and time come last. The `play` arrays add up each round's strategy."""

    steps: Floats
    arm_memory: Floats
    arm_strategy: Floats
    arm_play: Floats
    resource_memory: Floats
    resource_strategy: Floats
    resource_play: Floats
    costs: Floats


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new(2), *(new(arms + 1) for _ in range(3)), *(new(resources + 1) for _ in range(4)))


def revise(state: State, board: Board) -> None:
    """Remove the budgets of zero and the arms that use them, or bring them back after a top-up."""
    empty, horizon = board.budgets == 0, int(board.horizon[0])
    arms = _restrict(state.arm_memory, state.arm_strategy, board.needs[:, empty].any(axis=1))
    resources = _restrict(state.resource_memory, state.resource_strategy, empty)
    state.steps[:] = Algorithm.EXP3.step(max(arms, 2), horizon), Algorithm.HEDGE.step(max(resources, 2), horizon)


def _restrict(memory: Floats, strategy: Floats, removed: object) -> int:
    kept = ~np.append(np.asarray(removed), False)
    memory[np.isinf(memory)] = memory[-1]
    memory[~kept] = math.inf
    if not strategy.any():
        strategy[:] = kept / kept.sum()
    return int(kept.sum())


def prices(state: State, board: Board) -> Floats:
    """The resource player's weights, times T/Bᵢ."""
    return state.resource_strategy[:-1] * float(board.horizon[0]) / np.where(board.budgets > 0, board.budgets, math.inf)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    for a in range(len(state.arm_play)):
        state.arm_play[a] += state.arm_strategy[a]
    for i in range(len(state.resource_play)):
        state.resource_play[i] += state.resource_strategy[i]
    arm = draw(state.arm_strategy, random(board.stream))
    chance = state.arm_strategy[arm]
    if arm < len(board.barrier) and board.barrier[arm] == 0:
        return arm, chance
    state.costs[:] = 0  # an arm that doesn't fit is passed over, and so yields what the null arm does
    learn(state, board, arm, chance, state.costs)
    return SKIP, chance


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    costs, horizon = state.costs, board.horizon[0]
    stretch = horizon / common_budget(board)
    reward = max(0.0, min(outcome[0], 1.0))
    for i in range(len(costs)):
        use = min(horizon * budget_share(board, i, outcome[i + 1]), stretch) if i < len(board.budgets) else 1.0
        costs[i] = (reward + stretch - use) / (1 + stretch)  # L, brought into [0, 1]
    resource = draw(state.resource_strategy, random(board.stream))
    step = state.steps[0]
    exp3(step, step / 2, state.arm_memory, state.arm_strategy, arm, 1 - costs[resource], chance)
    hedge(state.steps[1], False, state.resource_memory, state.resource_strategy, costs)
