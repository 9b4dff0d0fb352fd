"""PrimalDualBwK (Badanidiyuru, Kleinberg and Slivkins 2018): the best optimistic reward per priced consumption."""

import math
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies.board import SKIP, Arena, Board, budget_share, common_budget
from hannan.bwk.policies.ucb import bound, confidence_level
from hannan.model.arrays import Floats
from hannan.online.rules import hedge
from hannan.runtime.jit import inlined
from hannan.runtime.references import by_reference


@by_reference
class State(NamedTuple):
    """Time is the last resource."""

    table: Floats
    priced: Floats
    level: Floats
    ratio: Floats  # the latest arm's reward per unit of weighted share of the budgets
    memory: Floats
    weights: Floats
    costs: Floats
    choice: Floats


def start(new: Arena, arms: int, resources: int) -> State:
    memory, weights, costs = (new(resources + 1) for _ in range(3))
    return State(new(resources + 1, arms), new(arms), new(1), new(1), memory, weights, costs, new(1))


def revise(state: State, board: Board) -> None:
    state.level[0] = confidence_level(board)
    if not state.weights.any():
        state.weights[:] = 1 / len(state.weights)


def prices(state: State, board: Board) -> Floats:
    return float(state.ratio[0]) * state.weights[:-1] / np.where(board.budgets > 0, board.budgets, math.inf)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    table, priced, resources = state.table, state.priced, len(board.budgets)
    priced[:] = (state.weights[resources] + 1e-100) / board.horizon[0]
    for i in range(resources):
        price = budget_share(board, i, state.weights[i])
        for a in range(len(priced)):
            priced[a] += price * table[i + 1, a]
    best, ratio = SKIP, 0.0
    for a in range(len(priced)):
        if board.barrier[a] == 0:
            if board.pulls[a] + board.pending[a] == 0:  # it starts with one pull of each arm
                table[0, a], state.choice[0] = board.maxima[a, 0], a
                return a, 1.0
            if table[0, a] > ratio * priced[a]:
                best, ratio = a, table[0, a] / priced[a]
    if best != SKIP:
        budget = common_budget(board)
        for i in range(resources):
            state.costs[i] = -budget * budget_share(board, i, table[i + 1, best])
        state.costs[resources] = -budget / board.horizon[0]
        step = math.log1p(math.sqrt(math.log(resources + 1) / budget))  # each weight grows by (1 + ε) to the use
        hedge(step, False, state.memory, state.weights, state.costs)
    state.ratio[0], state.choice[0] = ratio, best
    return best, 1.0


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    return 1.0 if arm == state.choice[0] else 0.0


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    bound(board, state.level[0], arm, state.table)


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    bound(board, state.level[0], arm, state.table)
