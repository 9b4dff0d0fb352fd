"""LagrangeBwK: EXP3-IX picks arms and Hedge picks resources.

They play for L(a, i) = r + 1 − (T/Bᵢ)·cᵢ, which lies in [1 − T/B, 2]. For time, L is r.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies.board import SKIP, Arena, Board, budget_share, common_budget, random
from hannan.model.arrays import Floats
from hannan.model.online.options import Algorithm
from hannan.online.rules import draw, exp3, hedge, softmin
from hannan.runtime.jit import inlined
from hannan.runtime.references import by_reference


@by_reference
class State(NamedTuple):
    """The null arm and time come last. The `play` arrays add up each round's strategy."""

    steps: Floats
    arm_memory: Floats
    arm_strategy: Floats
    arm_play: Floats
    offered: Floats
    resource_memory: Floats
    resource_strategy: Floats
    resource_play: Floats
    costs: Floats


def start(new: Arena, arms: int, resources: int) -> State:
    return State(new(2), *(new(arms + 1) for _ in range(4)), *(new(resources + 1) for _ in range(4)))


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


def welcome(state: State) -> None:
    """An arm has been added in the null arm's place. It starts as well off as that, and the null arm moves up."""
    state.arm_memory[-1] = state.arm_memory[-2]
    state.arm_strategy[-1] = state.arm_strategy[-2]
    state.arm_strategy[:] /= state.arm_strategy.sum() or 1
    state.arm_play[-2:] = 0, state.arm_play[-2]


def prices(state: State, board: Board) -> Floats:
    """The resource player's weights, times T/Bᵢ."""
    return state.resource_strategy[:-1] * float(board.horizon[0]) / np.where(board.budgets > 0, board.budgets, math.inf)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    for a in range(len(state.arm_play)):
        state.arm_play[a] += state.arm_strategy[a]
    for i in range(len(state.resource_play)):
        state.resource_play[i] += state.resource_strategy[i]
    _offer(state, board)
    arm = draw(state.offered, random(board.stream))
    chance = state.offered[arm]
    if arm < len(board.barrier) and board.barrier[arm] == 0:
        return arm, chance
    state.costs[:] = 0  # an arm that doesn't fit is passed over, and so yields what the null arm does
    learn(state, board, arm, chance, state.costs, False)
    return SKIP, chance


@inlined
def _offer(state: State, board: Board) -> None:
    """The arm player's strategy, given that the arm is allowed. With no budgets, the null arm never is."""
    offered, arms, removed = state.offered, len(board.allowed), 0.0
    for a in range(arms + 1):
        is_allowed = board.allowed[a] > 0 if a < arms else len(board.budgets) > 0
        offered[a] = state.arm_strategy[a] if is_allowed else 0.0
        removed += state.arm_strategy[a] - offered[a]
    if removed > 0:
        for a in range(arms + 1):  # from the losses, since the strategy may have rounded every allowed arm to 0
            is_allowed = board.allowed[a] > 0 if a < arms else len(board.budgets) > 0
            offered[a] = state.arm_memory[a] if is_allowed else math.inf
        softmin(state.steps[0], offered)


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    return float(state.offered[arm])


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    """A further part of a reward corrects the loss that was counted. A first rating goes only to the tally."""
    if not math.isnan(before):
        gain = (max(0.0, min(after, 1.0)) - max(0.0, min(before, 1.0))) / (1 + board.horizon[0] / common_budget(board))
        exp3(state.steps[0], state.steps[0] / 2, state.arm_memory, state.arm_strategy, arm, -gain, chance)


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    """The arm's mean so far stands in for a reward that is not known. An outcome of no known chance is of no use."""
    if math.isnan(chance):
        return
    costs, horizon = state.costs, board.horizon[0]
    stretch = horizon / common_budget(board)
    reward = (board.sums[arm, 0] + 0.5) / (board.rated[arm] + 1) if math.isnan(outcome[0]) else outcome[0]
    reward = max(0.0, min(reward, 1.0))
    for i in range(len(costs)):
        use = min(horizon * budget_share(board, i, outcome[i + 1]), stretch) if i < len(board.budgets) else 1.0
        costs[i] = (reward + stretch - use) / (1 + stretch)  # L, brought into [0, 1]
    resource = draw(state.resource_strategy, random(board.stream))
    step = state.steps[0]
    exp3(step, step / 2, state.arm_memory, state.arm_strategy, arm, 1 - costs[resource], chance)
    hedge(state.steps[1], False, state.resource_memory, state.resource_strategy, costs)
