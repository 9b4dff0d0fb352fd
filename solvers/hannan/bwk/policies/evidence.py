"""What `paced-lagrange` has seen of each arm, and forgetting it when the world changes.

An outcome is taken apart into series, each with its own count, so that a cost needs no reward beside it, and a change
in one does not wipe out what is known of the others:

    COSTLY  whether the pull used anything; always so for an arm that reserves nothing
    PAID    whether a costly pull had a reward; or any pull, once a reward has come at no cost
    VALUE   the reward, where it is not 0
    TOTAL   the consumption of a costly pull, summed over resources. Each resource follows, with the same count
"""

import math
from typing import NamedTuple

from hannan.bwk.policies.board import Arena, Board
from hannan.bwk.policies.drift import WINDOWS, add_error, amend_error
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, subroutine

COSTLY, PAID, VALUE, TOTAL, FIRST_RESOURCE = range(5)
ZEROS, UNRATED, EARNED = range(3)  # the kinds of outcome that a late reward may change
LATE_HITS, HITS, LATE_RATINGS, EVER_UNRATED, ARRIVALS, DELAY, LATE_PARTS = range(7)  # the last is their total size

_WATCHED = 8  # an arm's mean predicts too badly to show a change before this many observations
_KEPT = 0.08  # of the window that showed a change: the observations that an arm's past then counts for
_DELAYS = 200  # the latest late rewards, over which their delay is averaged


class Evidence(NamedTuple):
    counts: Floats  # for each arm, of each series
    sums: Floats
    squares: Floats
    idle: Floats  # each arm's outcomes with neither cost nor reward, while PAID leaves those out
    untied: Floats  # 1 once a reward has come at no cost
    recent: Floats  # each arm's outcomes of those kinds, fading with the usual delay
    faded_at: Floats
    lateness: Floats
    parts: Floats  # what has been added to each arm's rewards after their first part, which VALUE includes
    appeals: Floats  # for an arm that was seen to change for the worse, one more than its probes since; otherwise 0
    watch: Floats  # for each series, the sums that `drift` keeps
    changed: Floats  # 1 if something was forgotten, or seen for the first time, until the policy has noticed


def new_evidence(new: Arena, arms: int, resources: int) -> Evidence:
    width = FIRST_RESOURCE + resources
    series = new(arms, FIRST_RESOURCE), new(arms, width), new(arms, width)
    late = new(arms, 3), new(arms), new(7), new(arms), new(arms)
    return Evidence(*series, new(arms), new(1), *late, new(FIRST_RESOURCE, 4, WINDOWS), new(1))


@inlined
def record(evidence: Evidence, board: Board, arm: int, outcome: Floats, costly: bool, is_live: bool) -> None:
    """Past outcomes, which are not `is_live`, may come in any order, and so cannot show a change."""
    _add(evidence, arm, COSTLY, 1.0 if costly else 0.0, is_live)
    if costly:
        total = 0.0
        for i in range(1, len(outcome)):
            total += outcome[i]
            evidence.sums[arm, TOTAL + i] += outcome[i]
            evidence.squares[arm, TOTAL + i] += outcome[i] ** 2
        _add(evidence, arm, TOTAL, total, is_live)
    is_rated = not math.isnan(outcome[0])
    if is_rated:
        _rate(evidence, arm, costly, outcome[0], is_live)
    if is_live and (costly or evidence.untied[0]):
        if not is_rated:
            evidence.recent[arm, UNRATED] += 1
            evidence.lateness[EVER_UNRATED] += 1
        elif outcome[0] == 0:
            evidence.recent[arm, ZEROS] += 1


@inlined
def record_late(evidence: Evidence, arm: int, costly: bool, before: float, after: float, age: float) -> None:
    """The reward of an outcome of `age` rounds ago has gone from `before`, which is NaN if it had none, to `after`."""
    lateness = evidence.lateness
    lateness[ARRIVALS] += 1
    lateness[DELAY] += (age - lateness[DELAY]) / min(lateness[ARRIVALS], _DELAYS)
    if math.isnan(before):
        lateness[LATE_RATINGS] += 1
        _rate(evidence, arm, costly, after, True)
        return
    if before == 0 and after != 0:
        if not costly:
            _untie(evidence)
        lateness[LATE_HITS] += 1
        lateness[HITS] += 1
        _amend(evidence, arm, PAID, 0.0, 1.0)
        evidence.recent[arm, EARNED] += 1
        _add(evidence, arm, VALUE, after, True)
    elif before != 0 and after != 0:
        lateness[LATE_PARTS] += abs(after - before)
        evidence.parts[arm] += after - before
        _amend(evidence, arm, VALUE, before, after)
    elif before != 0 and evidence.counts[arm, VALUE] > 0:  # refunded in full
        _amend(evidence, arm, PAID, 1.0, 0.0)
        _discount(evidence, arm, VALUE, max(1 - 1 / evidence.counts[arm, VALUE], 0.0))


@inlined
def fade(evidence: Evidence, board: Board, arm: int) -> None:
    """Bring the arm's `recent` outcomes up to date. Until a late reward has come, any delay is thought possible."""
    now, lateness = board.round[0], evidence.lateness
    delay = lateness[DELAY] + 1e-9 if lateness[ARRIVALS] else now / 4 + 1
    kept = math.exp((evidence.faded_at[arm] - now) / delay)
    for kind in (ZEROS, UNRATED, EARNED):
        evidence.recent[arm, kind] *= kept
    evidence.faded_at[arm] = now


@inlined
def immature(evidence: Evidence, arm: int) -> float:
    """How many of the arm's zeros are too recent to count, since their rewards would still be on the way."""
    zeros = max(evidence.counts[arm, PAID] - evidence.sums[arm, PAID], 0.0)
    return min(_late_share(evidence) * evidence.recent[arm, ZEROS], zeros)


@inlined
def unfinished(evidence: Evidence, arm: int) -> float:
    """How many of the arm's rewards are so recent that their further parts would still be on the way."""
    return float(min(evidence.recent[arm, EARNED], evidence.counts[arm, VALUE]) * (evidence.lateness[LATE_PARTS] > 0))


@inlined
def _late_share(evidence: Evidence) -> float:
    return float(evidence.lateness[LATE_HITS] / max(evidence.lateness[HITS], 1.0))


@inlined
def _rate(evidence: Evidence, arm: int, costly: bool, reward: float, is_live: bool) -> None:
    if reward != 0 and not costly:
        _untie(evidence)
    if costly or evidence.untied[0]:
        _add(evidence, arm, PAID, 1.0 if reward != 0 else 0.0, is_live)
    else:
        evidence.idle[arm] += 1
    if reward != 0:
        evidence.lateness[HITS] += is_live
        evidence.recent[arm, EARNED] += is_live
        _add(evidence, arm, VALUE, reward, is_live)


@inlined
def _untie(evidence: Evidence) -> None:
    if not evidence.untied[0]:
        evidence.untied[0] = evidence.changed[0] = 1
        for a in range(len(evidence.idle)):
            evidence.counts[a, PAID] += evidence.idle[a]


@inlined
def _add(evidence: Evidence, arm: int, series: int, value: float, is_live: bool) -> None:
    count, total, square = evidence.counts[arm, series], evidence.sums[arm, series], evidence.squares[arm, series]
    evidence.counts[arm, series] = count + 1
    evidence.sums[arm, series] = total + value
    evidence.squares[arm, series] = square + value * value
    if is_live and count >= _WATCHED and square * count - total * total > 1e-9 * total * total:
        mean = total / count
        _watch(evidence, arm, series, value - mean, mean, square / count - mean**2, count)


@subroutine
def _watch(evidence: Evidence, arm: int, series: int, error: float, mean: float, variance: float, count: float) -> None:
    further = evidence.lateness[LATE_PARTS] / max(evidence.lateness[HITS], 1.0) if series == VALUE else 0.0
    in_flight = (mean * _late_share(evidence) if series == PAID else further) * evidence.lateness[DELAY]
    window = add_error(evidence.watch[series], error, variance, math.sqrt(variance / count), in_flight)
    if window:
        if (error > 0) == (series == TOTAL):
            evidence.appeals[arm] = 1
        _forget(evidence, series, _KEPT * window)


@inlined
def _amend(evidence: Evidence, arm: int, series: int, before: float, after: float) -> None:
    evidence.sums[arm, series] += after - before
    evidence.squares[arm, series] += after * after - before * before
    if evidence.counts[arm, series] >= _WATCHED:
        amend_error(evidence.watch[series], after - before)


@subroutine
def _forget(evidence: Evidence, series: int, most: float) -> None:
    """Whatever moved one arm may have moved them all. The shorter the window, the greater the move must have been."""
    for a in range(len(evidence.counts)):
        waiting = immature(evidence, a) if series == PAID else 0.0  # their rewards are yet to be added
        count = evidence.counts[a, series] - waiting
        newest = unfinished(evidence, a) if series == VALUE else 0.0
        if newest > 0:  # these stay whole, to take their parts
            kept, parts = most / (most + count - newest), evidence.parts[a]
            evidence.sums[a, VALUE] -= parts
            _discount(evidence, a, VALUE, (newest + kept * (count - newest)) / count)
            evidence.parts[a] = kept * parts
            evidence.sums[a, VALUE] += kept * parts
        elif count > 0:
            _discount(evidence, a, series, most / (most + count))
            evidence.counts[a, series] = waiting + count * most / (most + count)
    evidence.watch[series] = 0
    evidence.changed[0] = 1


@inlined
def _discount(evidence: Evidence, arm: int, series: int, factor: float) -> None:
    evidence.counts[arm, series] *= factor
    for j in range(series, evidence.sums.shape[1] if series == TOTAL else series + 1):
        evidence.sums[arm, j] *= factor
        evidence.squares[arm, j] *= factor
    if series == PAID:
        evidence.idle[arm] *= factor
    if series == VALUE:
        evidence.parts[arm] *= factor
