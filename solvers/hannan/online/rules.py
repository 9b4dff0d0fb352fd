"""The update rules, each written once. They know nothing of games.

A learner is two arrays of one entry an action: its `memory`, which starts at zero, and its `strategy`, which starts
uniform. An update takes the round's costs and leaves the next strategy in place. Rules with a step size want costs in
[0, 1]; regret matching takes any.
"""

import math

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.online.options import Algorithm
from hannan.runtime.jit import subroutine

MW, HEDGE, OPTIMISTIC_HEDGE, RM, RM_PLUS, PREDICTIVE_RM_PLUS, EXP3 = range(7)
RULES = dict(zip(Algorithm, (MW, HEDGE, OPTIMISTIC_HEDGE, RM, RM_PLUS, PREDICTIVE_RM_PLUS, EXP3), strict=True))

# A weight this far behind the leader's, in logarithms, plays as 0: subnormal numbers would slow every later product.
_NEGLIGIBLE = 200.0
_TINY = math.exp(-_NEGLIGIBLE)


@subroutine
def update(rule: int, step: float, memory: Floats, strategy: Floats, costs: Floats) -> None:
    """One round of any full-information rule."""
    if rule == MW:
        multiplicative_weights(step, memory, strategy, costs)
    elif rule in (HEDGE, OPTIMISTIC_HEDGE):
        hedge(step, rule == OPTIMISTIC_HEDGE, memory, strategy, costs)
    else:
        regret_matching(rule != RM, rule == PREDICTIVE_RM_PLUS, memory, strategy, costs)


@subroutine
def multiplicative_weights(step: float, memory: Floats, strategy: Floats, costs: Floats) -> None:
    """w ← w·(1 − η·c). Memory holds −ln w, so that no weight underflows and fails to come back."""
    for a in range(len(memory)):
        memory[a] -= math.log1p(-step * costs[a])
        strategy[a] = memory[a]
    softmin(1.0, strategy)


@subroutine
def hedge(step: float, optimistic: bool, memory: Floats, strategy: Floats, costs: Floats) -> None:
    """Play in proportion to exp(−η·total cost). The optimist counts the latest costs twice. η may vary by round."""
    for a in range(len(memory)):
        memory[a] += costs[a]
        strategy[a] = memory[a] + costs[a] if optimistic else memory[a]
    softmin(step, strategy)


@subroutine
def exp3(
    step: float, exploration: float, memory: Floats, strategy: Floats, action: int, cost: float, chance: float
) -> None:
    """Hedge on an estimate from the cost of one action, drawn with this chance. Exploration γ > 0 is EXP3-IX."""
    memory[action] += cost / (chance + exploration)
    for a in range(len(memory)):
        strategy[a] = memory[a]
    softmin(step, strategy)


@subroutine
def regret_matching(plus: bool, predictive: bool, memory: Floats, strategy: Floats, costs: Floats) -> None:
    """Play in proportion to positive regret. Plus forgets negative regret; predictive expects this round's again."""
    paid = dot(strategy, costs)
    floor = 0.0 if plus else -math.inf
    foresight = 1.0 if predictive else 0.0
    total = 0.0
    for a in range(len(memory)):
        regret = paid - costs[a]
        memory[a] = max(memory[a] + regret, floor)
        strategy[a] = max(memory[a] + foresight * regret, 0.0)
        total += strategy[a]
    normalise(strategy, total)


@subroutine
def softmin(step: float, values: Floats) -> None:
    """Replace values by a distribution in proportion to exp(−step·value)."""
    least = values[0]
    for a in range(len(values)):
        least = min(least, values[a])
    total = 0.0
    for a in range(len(values)):
        behind = step * (values[a] - least)
        values[a] = math.exp(-behind) if behind < _NEGLIGIBLE else 0.0
        total += values[a]
    normalise(values, total)


@subroutine
def normalise(weights: Floats, total: float) -> None:
    """Turn weights with this total into a distribution, a uniform one if they are all 0."""
    scale, floor = (1 / total, 0.0) if total > _TINY else (0.0, 1 / len(weights))
    for a in range(len(weights)):
        weights[a] = weights[a] * scale + floor


@subroutine
def draw(strategy: Floats, uniform: float) -> int:
    """The action on which a uniform number in [0, 1) falls; never one of no chance."""
    action = 0
    for a in range(len(strategy)):
        if strategy[a] > 0:
            action = a
            uniform -= strategy[a]
            if uniform < 0:
                break
    return action


@subroutine
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for a in range(len(left)):
        total += left[a] * right[a]
    return total


@subroutine
def greatest_positive(values: Floats) -> float:
    """The greatest value, or 0. Positive floats order as their bits do, and only a maximum of integers vectorises."""
    bits = 0
    for a in range(len(values)):
        bits = max(bits, int(np.float64(values[a]).view(np.int64)))
    return float(np.int64(bits).view(np.float64))
