"""`paced-lagrange`: play the arm whose optimistic reward most exceeds its priced consumption, and move each price so
that what is left of its budget lasts the rounds that are left. A heuristic, with no regret proof."""

import math
from typing import NamedTuple

from hannan.bwk.policies.beliefs import Priors, new_priors, pool, upper_confidence_bound
from hannan.bwk.policies.board import SKIP, Arena, Board, random, rounds_left
from hannan.bwk.policies.evidence import (
    COSTLY,
    FIRST_RESOURCE,
    TOTAL,
    VALUE,
    Evidence,
    new_evidence,
    record,
    record_late,
)
from hannan.bwk.policies.relaxation import priced_best
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, subroutine
from hannan.runtime.references import by_reference

_STRIDE = 0.25  # a price's first step, as a share of a round's worth; later ones shrink as in AdaGrad
_GROWTH = 0.03  # bounds are renewed when the rounds, the rounds left or an arm's pulls have changed by this share
_RESCALED = 3  # prices start afresh when the size of the yields proves wrong by this factor
_YOUNG = 300  # the age in rounds to which a change in the world sets the prices back
# The shares of the reward that probes may cost: of arms that have never paid or have fallen off, and of all.
_FOR_THIN, _FOR_ALL = 0.01, 0.001
_SEEN = 8  # pulls
_SEVERAL = -1


class Pacing(NamedTuple):
    age: Floats  # the rounds since the prices started, or had to move quickly again
    errors: Floats  # each resource's squared departures from its pace, summed
    worth: Floats  # of a round, which sets the scale of the prices
    ceiling: Floats  # the greatest optimistic reward, which no round is worth more than
    dearest: Floats  # the price of each resource above which no arm would use it
    heaviest: Floats  # the most that any arm is hoped to use of it
    stranded: Floats  # what will be left of it when no arm's reservation fits any more
    scale: Floats  # of the yields, when the prices started


@by_reference
class State(NamedTuple):
    evidence: Evidence
    priors: Priors
    pacing: Pacing
    prices: Floats
    table: Floats  # each arm's optimistic outcome, in a column
    gains: Floats
    expected: Floats  # each arm's gain without optimism
    owed: Floats  # the pulls that each arm is due, whatever its bound
    probe: Floats  # one more than the first arm that is owed a pull, or 0
    allowance: Floats  # the pulls and outcomes after which each arm's column is out of date
    stale: Floats  # 0 if no column is out of date, one more than the arm if one is, or _SEVERAL
    reviewed: Floats  # the round at which all of them were renewed
    due: Floats  # and at which they will be
    choice: Floats  # this round's arm, and how many tied for it


def start(new: Arena, arms: int, resources: int) -> State:
    d = resources
    pacing = Pacing(new(1), new(d), new(1), new(1), new(d), new(d), new(d), new(d + 1))
    learned = new_evidence(new, arms, d), new_priors(new, d), pacing, new(d), new(d + 1, arms)
    return State(*learned, new(arms), new(arms), new(arms), new(1), new(arms), new(1), new(1), new(1), new(2))


def revise(state: State, board: Board) -> None:
    state.due[0] = 0
    state.pacing.errors[:] /= 100  # let the prices move quickly again
    state.pacing.age[0] = min(state.pacing.age[0], board.horizon[0] / 8)


def prices(state: State, board: Board) -> Floats:
    return state.prices


@inlined
def choose(state: State, board: Board) -> tuple[int, float]:
    if state.stale[0] or state.evidence.changed[0] or board.round[0] >= state.due[0]:
        _review(state, board)
    arm, gain = priced_best(state.table, board.barrier, state.prices, state.gains)
    ties = 1
    if gain <= 0 and len(state.prices):
        arm, gain = SKIP, 0.0
    if state.probe[0] and board.barrier[int(state.probe[0]) - 1] == 0:
        arm = int(state.probe[0]) - 1
        state.owed[arm] -= 1
        state.evidence.appeals[arm] += state.evidence.appeals[arm] > 0
        _next_probe(state, arm)
    elif arm != SKIP:
        arm, ties = _break_ties(state.gains, arm, board)
    state.choice[0], state.choice[1] = arm, ties
    _move_prices(state, board, arm, gain)
    if arm != SKIP:
        _age(state, arm)
    return arm, 1 / ties


@inlined
def chance_of(state: State, board: Board, arm: int) -> float:
    chosen, ties = int(state.choice[0]), state.choice[1]
    return 1 / ties if arm == chosen or (ties > 1 and state.gains[arm] == state.gains[chosen]) else 0.0


@inlined
def learn(state: State, board: Board, arm: int, chance: float, outcome: Floats, costly: bool) -> None:
    record(state.evidence, board, arm, outcome, costly, not math.isnan(chance))
    _notice(state, board, arm)


@inlined
def amend(
    state: State, board: Board, arm: int, chance: float, costly: bool, before: float, after: float, age: float
) -> None:
    record_late(state.evidence, arm, costly, before, after, age)
    _notice(state, board, arm)


@inlined
def _break_ties(gains: Floats, first: int, board: Board) -> tuple[int, int]:
    """One of the arms that gain as much as the first to do so, drawn evenly, and how many there are."""
    best, ties = gains[first], 0
    for a in range(len(gains)):
        ties += gains[a] == best
    arm = first
    for _ in range(int(ties * random(board.stream)) if ties > 1 else 0):
        arm += 1
        while gains[arm] != best:
            arm += 1
    return arm, max(ties, 1)


@inlined
def _move_prices(state: State, board: Board, arm: int, gain: float) -> None:
    pacing, prices, left = state.pacing, state.prices, rounds_left(board)
    # The dual value of the optimistic LP, which unlike the reward earned stays above 0 while rounds are skipped.
    value = gain
    for i in range(len(prices)):
        value += prices[i] * board.budgets[i] / board.horizon[0]
    pacing.worth[0] += (min(value, pacing.ceiling[0]) - pacing.worth[0]) / (1 + pacing.age[0] / 16)
    pacing.age[0] += 1
    for i in range(len(prices)):
        pace = min(max(board.left[i] - pacing.stranded[i], 0.0) / left, pacing.heaviest[i])
        error = (_use(state, arm, i) if arm != SKIP else 0.0) - pace
        pacing.errors[i] += error**2
        scale = min(pacing.worth[0] * board.horizon[0] / (board.budgets[i] + 1e-100), pacing.dearest[i])
        step = _STRIDE * scale / (math.sqrt(pacing.errors[i]) + 1e-100)
        prices[i] = max(prices[i] + step * error, 0.0)


@inlined
def _use(state: State, arm: int, resource: int) -> float:
    """What the arm is seen to use. Until there is enough of that, what it is hoped to."""
    counts, sums = state.evidence.counts, state.evidence.sums
    if counts[arm, COSTLY] <= _SEEN:
        return float(state.table[resource + 1, arm])
    chance = sums[arm, COSTLY] / counts[arm, COSTLY]
    return float(chance * sums[arm, FIRST_RESOURCE + resource] / (counts[arm, TOTAL] + 1e-300))


@inlined
def _notice(state: State, board: Board, arm: int) -> None:
    """The first yield of all sets the scale of every arm's prior."""
    counts, scale = state.evidence.counts, state.priors.scale
    is_first = (counts[arm, VALUE] == 1 and scale[0] == 0) or (counts[arm, TOTAL] == 1 and scale[-1] == 0)
    if is_first and not board.all_or_nothing[arm]:
        state.due[0] = min(state.due[0], state.reviewed[0] + len(counts) / 4)
    _age(state, arm)


@inlined
def _age(state: State, arm: int) -> None:
    state.allowance[arm] -= 1
    if state.allowance[arm] <= 0:
        state.stale[0] = arm + 1 if state.stale[0] in (0, arm + 1) else _SEVERAL


@subroutine
def _review(state: State, board: Board) -> None:
    """Bring up to date the columns that need it."""
    evidence, pacing, arms, stale = state.evidence, state.pacing, len(state.gains), int(state.stale[0])
    everything = bool(evidence.changed[0] or board.round[0] >= state.due[0])
    if everything:
        pool(state.priors, evidence, board)
        if evidence.changed[0]:
            pacing.age[0] = min(pacing.age[0], _YOUNG)
            for i in range(len(pacing.errors)):
                pacing.errors[i] *= 0.1
        pacing.ceiling[0] = evidence.changed[0] = 0
    first, last = (stale - 1, stale) if 0 < stale <= arms and not everything else (0, arms)
    for arm in range(first, last):
        if everything or state.allowance[arm] <= 0:
            state.expected[arm] = upper_confidence_bound(state.priors, evidence, board, state.prices, arm, state.table)
            pacing.ceiling[0] = max(pacing.ceiling[0], state.table[0, arm])
            state.allowance[arm] = _GROWTH * min(evidence.counts[arm, COSTLY], board.pulls[arm], pacing.age[0])
    state.stale[0] = 0
    if everything:
        _gauge_prices(state, board)
        _plan_probes(state, board)
        wait = _GROWTH * min(pacing.age[0], board.future[0] - board.round[0])
        state.reviewed[0], state.due[0] = board.round[0], board.round[0] + max(arms / 4, wait)


@subroutine
def _gauge_prices(state: State, board: Board) -> None:
    """Find how high each price can usefully go. A scarce resource starts near that, so that none of it goes cheap."""
    pacing, evidence, is_afresh = state.pacing, state.evidence, board.round[0] == 0
    for j in range(len(pacing.scale)):
        scale, was = state.priors.scale[j], pacing.scale[j] or 0.5
        is_afresh |= scale > 0 and not was / _RESCALED < scale < was * _RESCALED
    if is_afresh:
        pacing.age[0] = 0
        for j in range(len(pacing.scale)):
            pacing.scale[j] = state.priors.scale[j]
    for i in range(len(state.prices)):
        pace, unit = board.budgets[i] / board.horizon[0], board.units[i + 1]
        dearest, heaviest, stranded, opening = 0.0, pace, math.inf, 0.0
        for a in range(len(state.gains)):
            reward, use = state.table[0, a], state.table[i + 1, a]
            if board.needs[a, i] > 0 and not board.retired[a]:
                dearest, heaviest = max(dearest, reward / (use + 1e-100)), max(heaviest, use)
                if evidence.counts[a, TOTAL] > 0:
                    used = evidence.sums[a, FIRST_RESOURCE + i] / evidence.counts[a, TOTAL]
                    stranded = min(stranded, max(board.needs[a, i] / unit - used, 0.0))
                if use > pace:
                    opening = max(opening, reward / use * (1 - pace / use) / len(state.prices))
        pacing.dearest[i], pacing.heaviest[i] = dearest, 2 * heaviest
        pacing.stranded[i] = stranded if stranded < math.inf else 0.0
        if is_afresh:
            state.prices[i], pacing.errors[i] = opening, 0.0


@subroutine
def _plan_probes(state: State, board: Board) -> None:
    """Spend a small share of the reward on arms that their bounds have ruled out, so that none is dropped for good."""
    evidence, arms = state.evidence, len(state.gains)
    best, thin, life = 0.0 if len(state.prices) else -math.inf, 0, board.future[0]
    has_room = board.unbounded[0] > 0 or state.priors.scale[0] < 0.5  # for a jackpot, within the declared bounds
    for a in range(arms):
        if not board.retired[a]:
            best = max(best, state.expected[a])
            thin += _is_thin(evidence, board, a, has_room)
    worth = abs(best)
    for i in range(len(state.prices)):
        worth += state.prices[i] * board.budgets[i] / board.horizon[0]
    rounds = (board.round[0] - state.reviewed[0]) * 2 * max(1 - board.round[0] / life, 0.0)
    for a in range(arms):
        share = _FOR_THIN / thin if thin and _is_thin(evidence, board, a, has_room) else _FOR_ALL / arms
        loss = max(best - state.expected[a], worth / 10) + 1e-300
        state.owed[a] = 0.0 if board.retired[a] else state.owed[a] % 1 + rounds * share * worth / loss
    _next_probe(state, 0)


@inlined
def _is_thin(evidence: Evidence, board: Board, arm: int, has_room: bool) -> bool:
    """Whether the arm has had too few tries to rule out a jackpot, or a recovery from a change for the worse."""
    is_unknown = has_room and evidence.counts[arm, VALUE] == 0 and not board.all_or_nothing[arm]
    may_recover = 0 < evidence.appeals[arm] ** 2 < board.future[0]
    return bool(may_recover or (is_unknown and board.rated[arm] ** 2 < board.future[0]))


@inlined
def _next_probe(state: State, arm: int) -> None:
    while arm < len(state.owed) and state.owed[arm] < 1:
        arm += 1
    state.probe[0] = arm + 1 if arm < len(state.owed) else 0
