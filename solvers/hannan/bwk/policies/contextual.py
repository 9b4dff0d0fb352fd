"""`paced-lagrange` for requests with features: the Lagrange game, with a regression for the reward and for each cost.

It plays as it would with no features until they have proved to predict something, so useless ones do no harm. From then
on it draws an arm with a chance that falls with its shortfall in optimistic priced gain, measured in standard errors.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies import columns as inputs
from hannan.bwk.policies import paced, regression
from hannan.bwk.policies.board import SKIP, Arena, Board, random, rounds_left
from hannan.bwk.policies.evidence import VALUE
from hannan.bwk.policies.regression import DUE, Regression, estimate, is_due, new_regression, usefulness
from hannan.model.arrays import Floats
from hannan.online.rules import draw
from hannan.runtime.jit import inlined, outlined
from hannan.runtime.references import by_reference

_PROOF = 2.0  # the standard errors by which features must predict better than means
_OPTIMISM = 0.25  # standard errors, for each factor of e between an arm's ratings so far and its share of those to come
_TEMPERATURE = 0.06  # the shortfall, in standard errors, that divides an arm's chance by e
_COOLING = 0.6  # it falls as the share of the rounds that are left, to this power
_STRIDE = 0.24  # a price's first step, as a share of its scale
_TRIED = 100  # pulls, before which such a proof rests on too few, and on the first requests alone
_PAID = 8  # rewards that are not 0, before which a regression has nothing to go on
_PROBES = 0.0007  # the share of the reward that may go on arms that seem ruled out

USES_FEATURES, WORTH, RATED_SHARE = range(3)  # of `status`
ERRORS, SCALE, HEAVIEST, STRANDED = range(4)  # of `pacing`; see `paced.Pacing`


@by_reference
class State(NamedTuple):
    plain: paced.State  # whose prices serve either way
    rewards: Regression
    costs: Regression
    columns: Floats
    status: Floats
    pacing: Floats
    x: Floats  # scratch, like those that follow
    chances: Floats  # of each arm in the latest choice, and then of skipping
    forecasts: Floats  # each arm's gain, its standard error, and its use of each resource


def start(new: Arena, arms: int, resources: int, width: int) -> State:
    """`width` counts the features, and the categories that there is room for."""
    plain, models = paced.start(new, arms, resources), [new_regression(new, arms, m, width + 1) for m in (1, resources)]
    scratch = np.zeros(width + 1), np.zeros(arms + 1), np.zeros((arms, resources + 2))
    return State(plain, models[0], models[1], new(inputs.ROWS, width + 1), new(3), new(4, resources), *scratch)


def revise(state: State, board: Board) -> None:
    paced.revise(state.plain, board)
    state.rewards.counts[DUE] = state.costs.counts[DUE] = 0
    state.pacing[ERRORS] /= 100  # let the prices move quickly again


def prices(state: State, board: Board) -> Floats:
    return paced.prices(state.plain, board)


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    inputs.admit(state.columns, board.request)
    if not state.status[USES_FEATURES]:
        return paced.choose(state.plain, board)
    inputs.expand(state.columns, board.request, state.x)
    _weigh_arms(state, board)
    place = draw(state.chances, random(board.stream))
    arm = place if place < len(board.barrier) else SKIP
    for i in range(len(board.left)):
        pace = min(max(board.left[i] - state.pacing[STRANDED, i], 0.0) / rounds_left(board), state.pacing[HEAVIEST, i])
        error = (state.forecasts[arm, i + 2] if arm != SKIP else 0.0) - pace
        if error > 0 or state.plain.prices[i] > 0:
            state.pacing[ERRORS, i] += error**2
            step = _STRIDE * state.pacing[SCALE, i] / (math.sqrt(state.pacing[ERRORS, i]) + 1e-100)  # as in AdaGrad
            state.plain.prices[i] = max(state.plain.prices[i] + step * error, 0.0)
    return arm, state.chances[place]


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    return state.chances[arm] if state.status[USES_FEATURES] else paced.chance_of(state.plain, board, arm)


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    is_live = not math.isnan(chance)
    paced.learn(state.plain, board, arm, chance, outcome, costly)
    if not is_live:
        inputs.admit(state.columns, board.request)
    inputs.expand(state.columns, board.request, state.x)
    if not math.isnan(outcome[0]):
        regression.add(state.rewards, state.columns, arm, state.x, outcome[:1], is_live)
    if len(outcome) > 1:
        regression.add(state.costs, state.columns, arm, state.x, outcome[1:], is_live)
    if is_due(state.rewards) or is_due(state.costs):
        _review(state, board)


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    paced.amend(state.plain, board, arm, chance, costly, before, after, age)
    inputs.expand(state.columns, board.request, state.x)
    reward = state.forecasts[0, :1]
    reward[0] = after
    if math.isnan(before):
        regression.add(state.rewards, state.columns, arm, state.x, reward, True)
    else:
        since = age * state.rewards.counts[regression.CLOCK] / max(board.round[0], 1.0)
        regression.revise(state.rewards, state.columns, arm, state.x, reward, before, since)


@inlined
def _weigh_arms(state: State, board: Board) -> None:
    """Fill in the forecasts and the chances."""
    forecasts, chances, prices, arms = state.forecasts, state.chances, state.plain.prices, len(board.barrier)
    best = 0.0 if len(prices) else -math.inf
    ahead = max(board.future[0] - board.round[0], 1.0)
    temperature = _TEMPERATURE * min(ahead / board.future[0], 1.0) ** _COOLING
    for a in range(arms):
        if board.barrier[a] == 0:
            gain, variance = estimate(state.rewards, a, 0, state.x)
            # Rewards that are on their way will settle some of the doubt, with no more pulls.
            expected = state.status[RATED_SHARE] * board.pulls[a] + board.pending[a]
            arrived = min((board.rated[a] + 1) / (expected + 1), 1.0)
            variance *= arrived
            for i in range(len(prices)):
                use, doubt = estimate(state.costs, a, i, state.x)
                forecasts[a, i + 2] = use = max(0.0, min(use, board.needs[a, i] / board.units[i + 1]))
                gain, variance = gain - prices[i] * use, variance + prices[i] ** 2 * doubt
            growth = ahead * state.status[RATED_SHARE] / arms * arrived / regression.observations(state.rewards, a)
            gain += _OPTIMISM * math.log1p(growth) * math.sqrt(variance)
            forecasts[a, 0], forecasts[a, 1], best = gain, math.sqrt(variance), max(best, gain)
    total = chances[arms] = 1.0 if len(prices) and best == 0 else 0.0
    worth = state.status[WORTH]
    for a in range(arms):
        chances[a] = 0.0
        if board.barrier[a] == 0:
            gap = best - forecasts[a, 0]
            probe = _PROBES / arms * worth / (max(gap, worth / 10) + 1e-300)
            chances[a] = math.exp(-(gap / (temperature * forecasts[a, 1] + 1e-300))) + probe
            total += chances[a]
    for a in range(arms + 1):
        chances[a] /= total


@outlined
def _review(state: State, board: Board) -> None:
    """Fit what is due, say whether the features are worth using, and find the scale of each price."""
    for model in (state.rewards, state.costs):
        if is_due(model):
            regression.review(model, state.columns)
    pulls, rated, earned, paid = 1e-300, 1e-300, 0.0, 0.0
    for a in range(len(board.pulls)):
        pulls, rated, earned = pulls + board.pulls[a], rated + board.rated[a], earned + abs(board.sums[a, 0])
        paid += state.plain.evidence.counts[a, VALUE]
    proofs = usefulness(state.rewards), usefulness(state.costs)
    if max(proofs) > _PROOF and pulls >= _TRIED and paid >= _PAID:
        state.status[USES_FEATURES] = 1
    elif max(proofs) <= 0 and min(proofs) < -_PROOF / 2:
        state.status[USES_FEATURES] = 0
    size = max(earned / rated, math.sqrt(state.rewards.overall[0, regression.VARIANCE]) / 100)
    state.status[RATED_SHARE], state.status[WORTH] = rated / pulls, size * min(pulls / max(board.round[0], 1.0), 1.0)
    for i in range(len(board.left)):
        pace = board.budgets[i] / board.horizon[0]
        used, heaviest, stranded = 0.0, pace, math.inf
        for a in range(len(board.pulls)):
            used += board.sums[a, i + 1]
            if board.pulls[a] > 0 and board.needs[a, i] > 0 and not board.retired[a]:
                mean = board.sums[a, i + 1] / board.pulls[a]
                heaviest, stranded = max(heaviest, mean), min(stranded, board.needs[a, i] / board.units[i + 1] - mean)
        state.pacing[SCALE, i] = size / (max(used / pulls, pace) + 1e-100)
        state.pacing[HEAVIEST, i], state.pacing[STRANDED, i] = 2 * heaviest, stranded if stranded < math.inf else 0.0
