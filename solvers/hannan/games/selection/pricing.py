"""The pass over the whole game that prices every profile, which both finds new columns and proves the bound.

With prices y ≥ 0 on the deviations, a profile is worth its objective plus the priced gains of deviating from it. An
equilibrium's gains are at most 0, so its objective is at least the least worth of any profile.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.jit import kernel
from hannan.core.threads import CORES, thread_map
from hannan.games.model import DenseGame

_THREADED = 2**19  # profiles from which a second thread pays for its start
_STRIP = 1024  # of the later players' profiles, handled together so that they stay in the cache


def add_priced_gains(game: DenseGame, player: int, prices: Floats, worth: Floats) -> None:
    """Add the player's gains at `prices`, which have a row for each recommendation or one row for them all."""
    fibres = (math.prod(game.shape[:player]), game.shape[player], -1)
    own = game.flat[player].reshape(fibres)
    told, played = prices.nonzero()
    if len(told):
        add = partial(
            _add_swaps if len(prices) > 1 else _add_fixed,
            own, told.copy(), played.copy(), prices[told, played], worth.reshape(fibres),
        )  # fmt: skip
        strips = len(own) * -(-own.shape[2] // _STRIP)
        _in_parts(lambda start, stop: add(np.empty(_STRIP), start, stop), strips, len(worth))


def least_of_stretches(worth: Floats, count: int) -> Ints:
    """The profile of least worth in each of `count` stretches. Unlike the least overall, they don't crowd together."""
    least = np.empty(count, np.int64)
    _in_parts(partial(_find_least, worth, least), count, len(worth))
    return least


def _in_parts(work: Callable[[int, int], None], count: int, profiles: int) -> None:
    if profiles < _THREADED:
        work(0, count)
    else:
        thread_map(lambda part: work(count * part // CORES, count * (part + 1) // CORES), range(CORES))


@kernel
def _add_fixed(
    own: Floats, told: Ints, played: Ints, prices: Floats, worth: Floats, scratch: Floats, start: int, stop: int
) -> None:
    # Costs count from the dearest deviation's, so that an offset or a huge entry cancels before it is multiplied.
    total, dearest = 0.0, 0
    for k in range(len(prices)):
        total += prices[k]
        dearest = k if abs(prices[k]) > abs(prices[dearest]) else dearest
    _, actions, after = own.shape
    strips = -(-after // _STRIP)
    for strip in range(start, stop):
        b, first = strip // strips, strip % strips * _STRIP
        if after == 1:
            base, mean = own[b, played[dearest], 0], 0.0
            for k in range(len(prices)):
                mean += prices[k] * (own[b, played[k], 0] - base)
            for a in range(actions):
                worth[b, a, 0] += total * (own[b, a, 0] - base) - mean
            continue
        origin = own[b, played[dearest], first : first + _STRIP]
        for r in range(len(origin)):
            scratch[r] = 0
        for k in range(len(prices)):
            costs, price = own[b, played[k], first:], prices[k]
            for r in range(len(origin)):
                scratch[r] += price * (costs[r] - origin[r])
        for a in range(actions):
            costs, out = own[b, a, first:], worth[b, a, first:]
            for r in range(len(origin)):
                out[r] += total * (costs[r] - origin[r]) - scratch[r]


@kernel
def _add_swaps(
    own: Floats, told: Ints, played: Ints, prices: Floats, worth: Floats, scratch: Floats, start: int, stop: int
) -> None:
    strips = -(-own.shape[2] // _STRIP)
    for strip in range(start, stop):
        b, first = strip // strips, strip % strips * _STRIP
        for k in range(len(prices)):
            out, price = worth[b, told[k], first : first + _STRIP], prices[k]
            following, deviating = own[b, told[k], first:], own[b, played[k], first:]
            for r in range(len(out)):
                out[r] += price * (following[r] - deviating[r])


@kernel
def _find_least(worth: Floats, least: Ints, start: int, stop: int) -> None:
    for k in range(start, stop):
        first = len(worth) * k // len(least)
        stretch = worth[first : len(worth) * (k + 1) // len(least)]
        best, lowest = 0, stretch[0]
        for s in range(len(stretch)):
            if stretch[s] < lowest:
                best, lowest = s, stretch[s]
        least[k] = first + best
