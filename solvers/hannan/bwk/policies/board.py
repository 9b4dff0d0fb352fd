"""What every policy can see: the declarations, the clock, the budgets, and a tally of each arm's outcomes."""

import math
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import inlined
from hannan.runtime.random import uniform
from hannan.runtime.references import by_reference

SKIP = -1  # the null arm


@by_reference
class Board(NamedTuple):
    """An outcome is a row of d + 1 numbers, the reward and then each consumption, divided by `units`.

    So declared outcomes lie in [0, 1]. A single number is an array of one, which a kernel can change.
    """

    units: Floats
    maxima: Floats  # each arm's greatest outcome, as declared
    stream: Ints  # where the policy's random numbers have got to
    explore: Floats  # the share of rounds in which an arm is drawn evenly from those that fit
    allowed: Floats  # 1 for an arm that this round may have, whether or not it fits
    barrier: Floats  # 0 for an arm that is allowed and fits, and otherwise −∞
    restricted: Floats  # 1 in a round whose request bars some arms
    request: Floats  # the features of the request that is being decided or reported on; see model/bwk/features.py
    round: Floats  # rounds gone by
    horizon: Floats  # the rounds that `budgets` are for
    closes: Floats  # the round by which `left` is to be spent
    future: Floats  # the round until which learning pays, which is later where budgets renew
    unbounded: Floats  # 1 if rewards have no declared bound, or have broken it
    budgets: Floats
    left: Floats  # what is expected to remain of each budget once pending outcomes are in
    needs: Floats  # what each arm reserves, in the user's units, which is what must fit
    costless: Floats  # 1 for an arm that reserves nothing
    retired: Floats
    all_or_nothing: Floats  # 1 until an outcome belies it
    pending: Floats
    pulls: Floats  # those whose consumption has come
    rated: Floats  # those whose reward has
    sums: Floats


class Arena:
    """Hands out arrays of zeros from one buffer, so that all that changes is saved or reset by a single copy.

    With no buffer it only counts the `used` entries.
    """

    def __init__(self, memory: Floats | None = None) -> None:
        self._memory = memory
        self.used = 0

    def __call__(self, *shape: int) -> Floats:
        start = self.used
        self.used += math.prod(shape)
        return np.empty(0) if self._memory is None else self._memory[start : self.used].reshape(shape)


@inlined
def random(stream: Ints) -> float:
    """The next uniform number in [0, 1)."""
    stream[0] += 1
    return uniform(0, stream[0])


@inlined
def rounds_left(board: Board) -> float:
    return max(float(board.closes[0] - board.round[0]), 1.0)


@inlined
def common_budget(board: Board) -> float:
    """B of the textbooks: the least budget, where time is one and a budget of zero is not."""
    least = float(board.horizon[0])
    for i in range(len(board.budgets)):
        if board.budgets[i] > 0:
            least = min(least, board.budgets[i])
    return max(least, 1.0)


@inlined
def budget_share(board: Board, resource: int, amount: float) -> float:
    return amount / float(board.budgets[resource]) if board.budgets[resource] > 0 else 0.0


@inlined
def observations(board: Board, arm: int, part: int) -> float:
    """How many lie behind the sum of the arm's rewards, for part 0, or of a consumption."""
    return float(board.pulls[arm] if part else board.rated[arm])
