"""Regret matching with greedy weights (Zhang, Lerer and Brown, 2022), on single profiles of a dense game.

It finds weights w on profiles s for which every regret Σ w(s)·(cᵢ(s) − cᵢ(a, s₋ᵢ)) is at most 0.
A round draws a few profiles from the regret-matching strategies, plays the one that does most against the regrets, and
gives it the weight that leaves the least regret. That reads Σnᵢ entries where a round of expected costs reads them all.
Aiming a margin below zero makes it land inside the set of CCEs, with a gap of exactly 0, whenever that set has room.
The margin halves whenever progress stalls.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hannan.games.nash import lemke_howson
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Profiles
from hannan.model.games.game import DenseGame
from hannan.model.games.results import Finding, Trace
from hannan.online.rules import greatest_positive
from hannan.runtime.driver import Slice
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.random import subkey, uniform

NAME = "greedy-rm"
MOST_ROUNDS = 2000

_ROUNDS_WORTH_PIVOTS = 8  # take as long as a whole path of pivots in a small game of two players
_CANDIDATES = 8
_IMPROVED = 2  # of the candidates; the others stay plain draws, as regret matching makes them
_FIRST_MARGIN, _LAST_MARGIN = 0.1, 0.0005  # in ordinary differences
_PATIENCE = 32  # rounds in which the shortfall must fall…
_PROGRESS = 0.7  # …to this share
_ROUND, _FINISHED = range(2)
_MARGIN, _SHORTFALL = range(2)


class _Play(NamedTuple):
    game: Floats
    starts: Ints
    strides: Ints
    factors: Floats  # from the user's numbers to costs in ordinary differences
    targets: Floats
    seed: int
    counts: Ints
    levels: Floats
    regrets: Floats
    latest: Floats  # the regrets of the round's profile alone
    # Each player's actions with regret above the margin's level, and the running total of that excess.
    wanted: Ints
    wanted_counts: Ints
    totals: Floats
    # For each round, its profile, its share of the average up to then, and the gap after it.
    profiles: Ints
    shares: Floats
    gaps: Floats


def try_greedy(task: Task) -> Finding | None:
    game, limits = task.game, task.options
    if not (
        isinstance(game, DenseGame) and limits.stops_at_tolerance and (limits.rounds or math.inf) > 2 * MOST_ROUNDS
    ):
        return None
    state = _start(task, game)
    if lemke_howson.has_short_paths(game):
        rounds = _play(state, _ROUNDS_WORTH_PIVOTS)
        if not state.counts[_FINISHED] and (answer := lemke_howson.pivot_small_game(task, game)):
            finding = _finding(task, state, rounds, answer, lemke_howson.NAME)
            if finding.is_certified:
                return finding

    def advance(rounds: int) -> Slice:
        done = _play(state, min(int(state.counts[_ROUND]) + rounds, MOST_ROUNDS))
        return Slice(done, state.gaps[done - 1], bool(state.counts[_FINISHED]))

    task.driver.run("dynamics", advance, first=10**6 // len(state.regrets))
    rounds = int(state.counts[_ROUND])
    played, weights = np.empty((rounds, len(game.shape)), dtype=np.int64), np.empty(rounds)
    count = _settle(state, state.profiles[:rounds].argsort(), played, weights)
    return _finding(task, state, rounds, Profiles(game.shape, played[:count], weights[:count]))


def _start(task: Task, game: DenseGame) -> _Play:
    shape, actions, scales = game.shape, sum(game.shape), task.units.scales
    starts, strides = [0, *accumulate(shape)], [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    return _Play(
        game.flat, np.array(starts), np.array(strides), game.sense.sign / scales, 0.99 * task.tolerances / scales,
        task.options.seed, np.zeros(2, dtype=np.int64), np.array([_FIRST_MARGIN, np.inf]),
        np.zeros(actions), np.empty(actions),
        np.empty(actions, dtype=np.int64), np.empty(len(shape), dtype=np.int64), np.empty(actions),
        np.empty(MOST_ROUNDS, dtype=np.int64), np.empty(MOST_ROUNDS), np.empty(MOST_ROUNDS),
    )  # fmt: skip


def _finding(task: Task, state: _Play, rounds: int, answer: Profiles, finish: str | None = None) -> Finding:
    certificate = task.certify(answer)
    traced = Trace.ROUNDS[: Trace.ROUNDS.searchsorted(rounds) + 1].copy()
    traced[-1] = rounds
    gaps = state.gaps[traced - 1]
    gaps[-1] = certificate.gap
    return Finding(answer, certificate, NAME, rounds, Trace(traced, gaps), finish)


@kernel
def _play(state: _Play, stop: int) -> int:
    counts, levels, regrets, latest = state.counts, state.levels, state.regrets, state.latest
    while counts[_ROUND] < stop and not counts[_FINISHED]:
        t, margin = counts[_ROUND], levels[_MARGIN]
        _list_wanted(state, margin)
        profile = _best_candidate(state, subkey(subkey(state.seed, 0), t), margin)
        stable = _regrets_at(state, profile)
        share = 1.0 if t == 0 or stable else _best_share(regrets, latest, margin)
        shortfall = 0.0
        for a in range(len(regrets)):
            regrets[a] = (1 - share) * regrets[a] + share * latest[a]
            excess = regrets[a] + margin
            shortfall += excess * excess * (excess > 0)
        gap, content = 0.0, True
        for i in range(len(state.strides)):
            gain = greatest_positive(regrets[state.starts[i] : state.starts[i + 1]])
            gap, content = max(gap, gain / abs(state.factors[i])), content and gain <= state.targets[i]
        state.profiles[t], state.shares[t], state.gaps[t] = profile, share, gap
        counts[_ROUND] = t + 1
        if (t + 1) % _PATIENCE == 0:
            stalled = shortfall > _PROGRESS * levels[_SHORTFALL]
            levels[_MARGIN], levels[_SHORTFALL] = (margin / 2, np.inf) if stalled else (margin, shortfall)
        counts[_FINISHED] = content or levels[_MARGIN] < _LAST_MARGIN or t + 1 == MOST_ROUNDS
    return int(counts[_ROUND])


@subroutine
def _list_wanted(state: _Play, margin: float) -> None:
    for i in range(len(state.strides)):
        start = position = state.starts[i]
        total = 0.0
        for a in range(state.starts[i + 1] - start):
            state.wanted[position] = a
            position += state.regrets[start + a] + margin > 0
        for k in range(start, position):
            total += state.regrets[start + state.wanted[k]] + margin
            state.totals[k] = total
        state.wanted_counts[i] = position - start


@subroutine
def _best_candidate(state: _Play, key: int, margin: float) -> int:
    """Of a few draws, the profile whose regrets have the least product with the excesses. On average that is 0."""
    players = len(state.strides)
    best, least = 0, np.inf
    for candidate in range(_CANDIDATES):
        profile = 0
        for i in range(players):
            profile += state.strides[i] * _draw(state, i, uniform(key, candidate * players + i))
        if candidate < _IMPROVED:
            profile = _cheapest_alongside(state, profile)
        score = 0.0
        for i in range(players):
            start, stride, own = state.starts[i], state.strides[i], state.game[i]
            fibre, paid = own[profile - profile // stride % (state.starts[i + 1] - start) * stride :], own[profile]
            total = 0.0
            for a in state.wanted[start : start + state.wanted_counts[i]]:
                total += (state.regrets[start + a] + margin) * (paid - fibre[a * stride])
            score += total * state.factors[i]
        if score < least:
            best, least = profile, score
    return best


@subroutine
def _cheapest_alongside(state: _Play, profile: int) -> int:
    """Change the last player's action to the one of least total cost, where a player counts by its excess regret.

    Those profiles lie side by side in memory, so that trying them all costs about as much as scoring one.
    """
    totals = state.latest[state.starts[-2] :]
    first = profile - profile % len(totals)
    for a in range(len(totals)):
        totals[a] = 0
    for i in range(len(state.strides)):
        if state.wanted_counts[i]:
            weight = state.factors[i] * state.totals[state.starts[i] + state.wanted_counts[i] - 1]
            row = state.game[i, first:]
            for a in range(len(totals)):
                totals[a] += weight * row[a]
    best, least = 0, totals[0]
    for a in range(len(totals)):
        if totals[a] < least:
            best, least = a, totals[a]
    return first + best


@subroutine
def _draw(state: _Play, i: int, chance: float) -> int:
    start, count = state.starts[i], state.wanted_counts[i]
    if count == 0:
        return int(chance * (state.starts[i + 1] - start))
    low, high = start, start + count - 1
    point = chance * state.totals[high]
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if state.totals[middle] <= point else (low, middle)
    return int(state.wanted[low])


@subroutine
def _regrets_at(state: _Play, profile: int) -> bool:
    """Fill in the profile's regrets, and say whether it is an equilibrium by itself."""
    tempting = 0
    for i in range(len(state.strides)):
        latest, stride, own = state.latest[state.starts[i] : state.starts[i + 1]], state.strides[i], state.game[i]
        fibre, paid = own[profile - profile // stride % len(latest) * stride :], own[profile]
        factor = state.factors[i]
        for a in range(len(latest)):
            latest[a] = factor * (paid - fibre[a * stride])
            tempting += latest[a] > 0
    return tempting == 0


@subroutine
def _best_share(regrets: Floats, latest: Floats, margin: float) -> float:
    """The share of the latest profile that leaves the least squared excess, by a few Newton steps."""
    share = 0.0
    for _ in range(4):
        slope, curvature = 0.0, 1e-300
        for a in range(len(regrets)):
            change = latest[a] - regrets[a]
            excess = regrets[a] + margin + share * change
            counted = change * (excess > 0)
            slope += counted * excess
            curvature += counted * change
        share = min(1.0, max(0.0, share - slope / curvature))
    return share


@kernel
def _settle(state: _Play, order: Ints, played: Ints, weights: Floats) -> int:
    """List each profile of positive weight once, with that weight, and return how many there are."""
    shares, left = state.shares, 1.0
    for t in range(len(order) - 1, -1, -1):
        shares[t], left = shares[t] * left, left * (1 - shares[t])
    count, previous = 0, -1
    for t in order:
        profile = state.profiles[t]
        if shares[t] > 0 and profile != previous:
            for i in range(len(state.strides)):
                played[count, i] = profile // state.strides[i] % (state.starts[i + 1] - state.starts[i])
            weights[count], previous = 0, profile
            count += 1
        if shares[t] > 0:
            weights[count - 1] += shares[t]
    return count
