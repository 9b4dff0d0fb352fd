"""`paced-lagrange`: play the arm whose optimistic reward most exceeds its priced consumption, and move each price so
that what is left of its budget lasts the rounds that are left. A heuristic, with no regret proof."""

import math
from typing import NamedTuple

from hannan.bwk.policies.beliefs import Beliefs, new_beliefs, pool, record, upper_confidence_bound
from hannan.bwk.policies.board import SKIP, Arena, Board, random, rounds_left
from hannan.bwk.policies.relaxation import priced_best
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, subroutine

_STRIDE = 0.25  # a price's first step, as a share of a round's worth; later ones shrink as in AdaGrad
_GROWTH = 0.03  # bounds are renewed when the rounds, the rounds left or an arm's pulls have changed by this share
_SEVERAL = -1


class State(NamedTuple):
    beliefs: Beliefs
    table: Floats  # each arm's optimistic outcome, in a column
    gains: Floats
    prices: Floats
    errors: Floats  # each resource's squared departures from its pace, summed
    worth: Floats  # of a round, which sets the scale of the prices
    ceiling: Floats  # the greatest optimistic reward, which no round is worth more than
    dearest: Floats  # the price of each resource above which no arm would use it
    allowance: Floats  # the pulls and outcomes after which each arm's column is out of date
    due: Floats  # the round at which all of them are
    stale: Floats  # 0 if no column is out of date, one more than the arm if one is, or _SEVERAL


def start(new: Arena, arms: int, resources: int) -> State:
    pacing = new(resources), new(resources), new(1), new(1), new(resources)
    return State(
        new_beliefs(new, arms, resources), new(resources + 1, arms), new(arms), *pacing, new(arms), new(1), new(1)
    )


def revise(state: State, board: Board) -> None:
    state.due[0] = 0
    state.errors[:] /= 100  # let the prices move quickly again


def prices(state: State, board: Board) -> Floats:
    return state.prices


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    left, table, prices = rounds_left(board), state.table, state.prices
    if state.stale[0] or board.round[0] >= state.due[0]:
        _review(state, board)
    arm, gain = priced_best(table, board.barrier, prices, state.gains)
    if gain <= 0:
        arm, gain = SKIP, 0.0

    # The dual value of the optimistic LP, which unlike the reward earned stays above 0 while rounds are skipped.
    value = gain
    for i in range(len(prices)):
        value += prices[i] * board.budgets[i] / board.horizon[0]
    state.worth[0] += (min(value, state.ceiling[0]) - state.worth[0]) / (1 + board.round[0] / 16)
    for i in range(len(prices)):
        pace = min(max(board.left[i], 0.0) / left, 1.0)
        error = (table[i + 1, arm] if arm != SKIP else 0.0) - pace
        state.errors[i] += error**2
        scale = min(state.worth[0] * board.horizon[0] / (board.budgets[i] + 1e-100), state.dearest[i])
        step = _STRIDE * scale / (math.sqrt(state.errors[i]) + 1e-100)
        prices[i] = max(prices[i] + step * error, 0.0)
    if arm != SKIP:
        _age(state, arm)
    return arm, math.nan


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats) -> None:
    record(state.beliefs, arm, outcome)
    _age(state, arm)


@inlined
def _age(state: State, arm: int) -> None:
    state.allowance[arm] -= 1
    if state.allowance[arm] <= 0:
        state.stale[0] = arm + 1 if state.stale[0] in (0, arm + 1) else _SEVERAL


@subroutine
def _review(state: State, board: Board) -> None:
    """Bring up to date the columns that need it."""
    arms, stale = len(state.gains), int(state.stale[0])
    everything = board.round[0] >= state.due[0]
    if everything:
        pool(state.beliefs, board)
        state.ceiling[0] = 0
        state.due[0] = board.round[0] + max(arms / 4, _GROWTH * min(board.round[0], rounds_left(board)))
    first, last = (stale - 1, stale) if 0 < stale <= arms and not everything else (0, arms)
    for arm in range(first, last):
        if everything or state.allowance[arm] <= 0:
            upper_confidence_bound(state.beliefs, board, state.prices, arm, state.table)
            state.table[0, arm] *= 1 + 1e-9 * random(board.stream)  # ties must not favour the arms listed first
            state.ceiling[0] = max(state.ceiling[0], state.table[0, arm])
            state.allowance[arm] = _GROWTH * board.pulls[arm]
    state.stale[0] = 0
    if everything:
        _gauge_prices(state, board)


@inlined
def _gauge_prices(state: State, board: Board) -> None:
    """Find how high each price can usefully go. A scarce resource starts near that, so that none of it goes cheap."""
    for i in range(len(state.prices)):
        pace, state.dearest[i] = board.budgets[i] / board.horizon[0], 0.0
        for a in range(len(state.gains)):
            reward, use = state.table[0, a], state.table[i + 1, a]
            if board.maxima[a, i + 1] > 0 or use > 0:
                state.dearest[i] = max(state.dearest[i], reward / (use + 1e-100))
            if board.round[0] == 0 and use > pace:
                state.prices[i] = max(state.prices[i], reward / use * (1 - pace / use) / len(state.prices))
