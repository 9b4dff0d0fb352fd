"""What `paced-lagrange` believes of each arm, and an upper confidence bound on it.

An arm's mean reward is p·q·v and its mean consumption p·y: p is the chance that a pull is costly, q the chance that it
is then paid, and the yields v and y are the means of what is not 0. Once a reward has come at no cost, the reward is
q·v. Arms lend each other a prior for each factor (empirical Bayes), with yields as shares of the declared maxima. The
priors take their scale from the outcomes, so a bound that is loose by any factor does no harm.
"""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board
from hannan.bwk.policies.evidence import (
    COSTLY,
    EVER_UNRATED,
    LATE_PARTS,
    LATE_RATINGS,
    PAID,
    TOTAL,
    UNRATED,
    VALUE,
    Evidence,
    fade,
    immature,
    unfinished,
)
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, subroutine

_WIDEST = 0.25  # the greatest variance of a share
_SETTLED = 10  # an arm with this many trials counts half as much towards a typical chance as one with very many
_PRIOR_SUCCESSES = 0.5, 1.0  # what the priors of p and q are worth
# The share of each that counts against daring. Leaving the rest out keeps rare successes from being given up too soon.
_PRIOR_SEEN = 0.3, 0.5
_SKEW = 1.3  # widens the bound on q where rewards are few, which is when the best arm might be dropped
_HOPE = 30  # unrated outcomes must be overdue by about this many before their rewards are thought not to be coming


class Priors(NamedTuple):
    """From `scale` on, each has an entry for the reward and for each resource."""

    chances: Floats  # p and q of a typical arm
    rated: Floats  # the share of unrated outcomes whose reward comes in the end
    further: Floats  # what a typical reward gains after its first part
    scale: Floats  # the root mean square of the arms' yields; 0 before any is seen
    centre: Floats  # the typical yield
    between: Floats  # its variance between arms
    within: Floats  # and within one
    jumps: Floats  # how far a yield that has not yet been seen may lie
    yields: Floats  # this and `doubts` are scratch
    doubts: Floats


def new_priors(new: Arena, resources: int) -> Priors:
    return Priors(new(2), new(1), new(1), *(new(resources + 1) for _ in range(7)))


@subroutine
def pool(priors: Priors, evidence: Evidence, board: Board) -> None:
    """Estimate the priors. Every arm counts about alike, and one imagined arm of wide spread keeps them open."""
    for series in (COSTLY, PAID):
        typical = _typical_chance(evidence, board, series, _SETTLED, 1.0)
        for _ in range(2 if series == PAID else 0):  # an arm says little of a rare reward before it is due one
            typical = _typical_chance(evidence, board, series, 1 / typical, 0.5 * typical / (1 + typical))
        priors.chances[series] = typical
    waiting = 0.0
    for a in range(len(board.pulls) if evidence.lateness[EVER_UNRATED] else 0):
        fade(evidence, board, a)
        waiting += evidence.recent[a, UNRATED]
    overdue = max(evidence.lateness[EVER_UNRATED] - waiting, 0.0)
    priors.rated[0] = min((evidence.lateness[LATE_RATINGS] + _HOPE) / (overdue + _HOPE), 1.0)
    parts, finished = 0.0, 1.0
    for a in range(len(board.pulls) if evidence.lateness[LATE_PARTS] else 0):
        parts, finished = parts + evidence.parts[a], finished + evidence.counts[a, VALUE] - unfinished(evidence, a)
    priors.further[0] = parts / finished
    for j in range(len(priors.centre)):
        _pool_yields(priors, evidence, board, j)


@subroutine
def _typical_chance(evidence: Evidence, board: Board, series: int, settled: float, imagined: float) -> float:
    total, count = imagined / 2, imagined
    for a in range(len(board.pulls)):
        if evidence.counts[a, series] > 0 and not _is_certain(board, a, series):
            trials = evidence.counts[a, series] - (immature(evidence, a) if series == PAID else 0.0)
            total += max(evidence.sums[a, series], 0.0) / (trials + settled)
            count += trials / (trials + settled)
    return max(min(total / count, 1.0), 1e-9)


@subroutine
def _pool_yields(priors: Priors, evidence: Evidence, board: Board, j: int) -> None:
    series, column = (TOTAL, TOTAL + j) if j else (VALUE, VALUE)
    seen, square, scatter, repeats = 0.0, 0.0, 0.0, 1.0
    for a in range(len(board.pulls)):
        count, most = evidence.counts[a, series], board.maxima[a, j]
        if count > 0 and most > 1e-100 and not board.all_or_nothing[a]:
            share = evidence.sums[a, column] / (count * most)
            seen, square = seen + 1, square + share**2
            scatter += max(evidence.squares[a, column] / (count * most * most) - share**2, 0.0)
            repeats += max(1 - 1 / count, 0.0)
    scale = priors.scale[j] = math.sqrt(square / seen) if square > 1e-200 else 0.0
    if scale == 0:
        priors.centre[j], priors.between[j], priors.within[j], priors.jumps[j] = 0.5, _WIDEST, _WIDEST, 0.0
        return
    bounded = _WIDEST if scale <= 1 and not (j == 0 and board.unbounded[0]) else math.inf
    # Rewards that vary widely within an arm, such as the values of sales, are taken to vary less between arms.
    spread = min(4 * scale**2 / (1 + (0 if j else 30) * scatter / repeats / scale**2), bounded)
    priors.within[j] = (min(scale**2, bounded) + scatter) / repeats
    priors.jumps[j] = min(scatter / repeats / (scale * max(1 - scale, 0.3)), 3 * math.sqrt(scatter / repeats))
    between = spread
    noisy = 0.0 if j else scatter / repeats  # costs keep a wider prior, or a few dear pulls would rule an arm out
    for _ in range(2):  # the variance between arms, by Fisher's scoring: noisy means say little of it
        trust, total, weights, first, second = 0.0, 0.0, 1.0, 0.0, 0.0
        for a in range(len(board.pulls)):
            count, most = evidence.counts[a, series], board.maxima[a, j]
            if count > 0 and most > 1e-100 and not board.all_or_nothing[a]:
                share, noise = evidence.sums[a, column] / (count * most), noisy / count
                credibility = between / (between + noise)
                trust, total = trust + credibility, total + credibility * share
                weights += credibility**2
                first, second = first + credibility**2 * share, second + credibility**2 * (share**2 - noise)
        centre = total / trust
        between = (spread + max(second - 2 * centre * first + (weights - 1) * centre**2, 0.0)) / weights
    # The imagined arm lies high, since an arm that is thought too poor is never corrected.
    priors.centre[j], priors.between[j] = centre + math.sqrt(spread) / weights, between


@subroutine
def upper_confidence_bound(
    priors: Priors, evidence: Evidence, board: Board, prices: Floats, arm: int, table: Floats
) -> float:
    """Put in the arm's column of `table` the plausible mean outcome that gains most at these prices.

    Returns the gain that is expected. Outcomes on their way narrow the doubt as if they had come back as expected, so
    that decisions in flight spread out.
    """
    fade(evidence, board, arm)
    is_tied = bool(board.all_or_nothing[arm]) or not evidence.untied[0]
    chances = (board.future[0] - board.round[0] + 1) / len(board.pulls)  # to pull it again
    pending, unripe = board.pending[arm], immature(evidence, arm)
    p, p_trials, p_seen = _chance(priors, evidence, board, arm, COSTLY, 0.0, pending)
    reach = p if is_tied else 1.0  # the share of pulls that can be paid
    coming = pending * reach + unripe + priors.rated[0] * evidence.recent[arm, UNRATED]
    q, q_trials, q_seen = _chance(priors, evidence, board, arm, PAID, unripe, coming)
    affordable = 1.0  # the share of rounds in which the budgets could pay for it
    for i in range(len(prices) if evidence.counts[arm, TOTAL] > 0 else 0):
        use = p * evidence.sums[arm, TOTAL + 1 + i] / evidence.counts[arm, TOTAL]
        affordable = min(affordable, (board.budgets[i] / board.horizon[0] + 1e-300) / (use + 1e-300))
    chances *= affordable
    rated = min((board.rated[arm] + coming + 1) / (board.pulls[arm] + pending + 1), 1.0)
    # In standard errors, squared: more where much is left to gain by learning.
    cost_daring = math.log1p(chances / p_seen)
    daring = 1.5 * math.log1p(0.3 * chances * reach * rated / q_seen)
    hits = evidence.counts[arm, VALUE] + coming * q + 0.15
    value_daring = math.log1p(chances * reach * rated * q / hits)

    yields, doubts, cost, of_cost = priors.yields, priors.doubts, 0.0, 0.0
    _estimate_yield(priors, evidence, board, arm, 0, value_daring, coming * q)
    for i in range(len(prices)):
        _estimate_yield(priors, evidence, board, arm, i + 1, cost_daring, pending * p)
        cost += prices[i] * yields[i + 1]
        of_cost += (p * prices[i]) ** 2 * doubts[i + 1]
    newest, count = unfinished(evidence, arm), evidence.counts[arm, VALUE]
    if newest > 0:  # they are expected to gain what its earlier rewards did
        yields[0] += newest / count * (evidence.parts[arm] + priors.further[0]) / (count - newest + 1)
    value, of_value = yields[0], (reach * q) ** 2 * doubts[0]
    expected = reach * q * value - p * cost

    # The daring is shared among the factors, as each adds to the doubt about the gain.
    hoped = math.sqrt(value_daring * of_value + cost_daring * of_cost) / (2 * p)
    of_q = (reach * value) ** 2 * q * (1 - q) / q_trials
    of_p = (max(q * value - cost + hoped, 0.0) if is_tied else cost) ** 2 * p * (1 - p) / p_trials
    doubt = of_p + of_q + of_value + of_cost + 1e-300
    value += math.sqrt(value_daring / doubt) * reach * q * doubts[0]
    if not board.unbounded[0]:
        value = min(value, max(board.maxima[arm, 0], yields[0]))
    for i in range(len(prices)):
        table[i + 1, arm] = max(yields[i + 1] - math.sqrt(cost_daring / doubt) * p * prices[i] * doubts[i + 1], 0.0)
    p = _wilson(p, cost_daring * of_p / doubt / p_trials, is_tied, 1.0)
    table[0, arm] = (p if is_tied else 1.0) * _wilson(q, daring * of_q / doubt / q_trials, value > 0, _SKEW) * value
    for i in range(len(prices)):
        table[i + 1, arm] *= p
    return float(expected)


@inlined
def _is_certain(board: Board, arm: int, series: int) -> bool:
    """Whether a chance is 1 by declaration. An arm that reserves nothing counts as always costly."""
    return bool(board.costless[arm] if series == COSTLY else board.all_or_nothing[arm] and not board.costless[arm])


@inlined
def _chance(
    priors: Priors, evidence: Evidence, board: Board, arm: int, series: int, unripe: float, coming: float
) -> tuple[float, float, float]:
    """The posterior mean, the trials behind it, and those that count against daring."""
    if _is_certain(board, arm, series):
        return 1.0, 1.0, float(max(evidence.counts[arm, series], 0.3) + coming)
    typical, count = priors.chances[series], evidence.counts[arm, series] - unripe
    prior = _PRIOR_SUCCESSES[series] / min(typical, 0.5)  # in trials
    chance = min((max(evidence.sums[arm, series], 0.0) + prior * typical) / (count + prior), 1.0)
    return chance, count + prior + coming, count + _PRIOR_SEEN[series] * prior + coming


@inlined
def _wilson(chance: float, slack: float, upper: bool, skew: float) -> float:
    """With a `skew` of 1, an end of Wilson's score interval, where `slack` is z² over the trials."""
    radius = math.sqrt(slack * (chance * (1 - chance) + skew**2 * slack / 4))
    return max(0.0, min((chance + skew * slack / 2 + (radius if upper else -radius)) / (1 + skew * slack), 1.0))


@subroutine
def _estimate_yield(
    priors: Priors, evidence: Evidence, board: Board, arm: int, j: int, daring: float, coming: float
) -> None:
    """The posterior mean and variance of a yield, by Bühlmann's credibility."""
    series, column = (TOTAL, TOTAL + j) if j else (VALUE, VALUE)
    count, most = evidence.counts[arm, series], board.maxima[arm, j]
    mean = evidence.sums[arm, column] / (count + 1e-300)
    priors.yields[j], priors.doubts[j] = (most if board.all_or_nothing[arm] else mean), 0.0
    if most > 1e-100 and not board.all_or_nothing[arm]:
        trust = (1 + daring) / 2  # the observations that the pooled variance counts for
        scatter = max(evidence.squares[arm, column] - count * mean**2, 0.0) + trust * priors.within[j] * most**2
        scatter = max(scatter, 0.7 * daring * (priors.jumps[j] * most) ** 2)  # as in a Bernstein bound
        noise, between = scatter / (max(count - 1, 0.0) + trust) + 1e-300, priors.between[j] * most**2
        priors.yields[j] += (priors.centre[j] * most - mean) * noise / (noise + count * between)
        priors.doubts[j] = between * (noise / (noise + (count + coming) * between))
