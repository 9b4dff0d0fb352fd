"""The pass over a game that adds up, at every profile, the gains of deviating times their Lagrange multipliers.

With multipliers y ≥ 0, a profile's *price* is Σ y·gain. An equilibrium's gains are at most 0, and so is its mean price.
"""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.games.game import DenseGame
from hannan.optimize.double_double import Numbers, difference, multiply_add
from hannan.runtime.jit import inlined, kernel
from hannan.runtime.threads import CORES, thread_map

ALWAYS = -1  # in place of a recommendation: the deviation is made whatever the player is told, as in a CCE

_THREADED = 2**18  # profiles from which a second thread pays for its start
_STRIP = 1024  # of the later players' profiles, handled together so that they stay in the cache


class Multipliers(NamedTuple):
    """One player's. Playing `played[k]` when told `told[k]` has the multiplier `values[k]`, in either precision."""

    told: Ints
    played: Ints
    values: Numbers

    @classmethod
    def of(cls, table: Numbers) -> "Multipliers":
        """From a row for each recommendation, or one row for them all."""
        told, played = table.nonzero()
        return cls(told + (ALWAYS if len(table) == 1 else 0), played.copy(), table[told, played])


def add_prices(game: DenseGame, player: int, multipliers: Multipliers, prices: Numbers, sizes: bool = False) -> None:
    """Add Σ multiplier·(the player's number − its number after deviating), in the precision of both arrays.

    With `sizes`, add the sizes of the terms instead, which bound the sum's rounding.
    """
    if not len(multipliers.values):
        return
    _add(_fibres(game, player), *multipliers, sizes, prices)


def coarse_pricer(game: DenseGame, player: int) -> Callable[[Floats, Floats], None]:
    """`add_prices` from a multiplier for each of the player's actions, made ready to be called again and again."""
    own, played = _fibres(game, player), np.arange(game.shape[player])
    told = np.full(len(played), ALWAYS)
    return lambda values, prices: _add(own, told, played, values, False, prices)


def _fibres(game: DenseGame, player: int) -> Floats:
    return np.reshape(game.flat[player], (math.prod(game.shape[:player]), game.shape[player], -1))


def _add(own: Floats, told: Ints, played: Ints, values: Numbers, sizes: bool, prices: Numbers) -> None:
    method = _add_fixed if told[0] == ALWAYS else _add_swaps
    strips, table = len(own) * -(-own.shape[2] // _STRIP), prices.reshape(own.shape)
    add = partial(method, own, told, played, values, sizes, table)
    if len(prices) < _THREADED:
        add(np.zeros(_STRIP + 1, prices.dtype), 0, strips)
    else:
        shares = list(itertools.pairwise(strips * part // CORES for part in range(CORES + 1)))
        thread_map(lambda share: add(np.zeros(_STRIP + 1, prices.dtype), *share), shares)


@inlined
def _gain(like: complex, sizes: bool, before: float, after: float) -> Any:
    return difference(like, max(before, after), min(before, after)) if sizes else difference(like, before, after)


@kernel
def _add_fixed(
    own: Floats,
    told: Ints,
    played: Ints,
    weights: Numbers,
    sizes: bool,
    prices: Numbers,
    scratch: Numbers,
    start: int,
    stop: int,
) -> None:
    # Costs count from the heaviest deviation's, so that an offset or a huge entry cancels before it is multiplied.
    total = zero = scratch[_STRIP]
    heaviest = 0
    for k in range(len(weights)):
        total = multiply_add(total, weights[k], 1.0)
        heaviest = k if abs(weights[k].real) > abs(weights[heaviest].real) else heaviest
    _, actions, after = own.shape
    strips = -(-after // _STRIP)
    for strip in range(start, stop):
        b, first = strip // strips, strip % strips * _STRIP
        if after == 1:
            base, rest = own[b, played[heaviest], 0], zero
            for k in range(len(weights)):
                rest = multiply_add(rest, weights[k], _gain(zero, sizes, base, own[b, played[k], 0]))
            for a in range(actions):
                price = multiply_add(rest, total, _gain(zero, sizes, own[b, a, 0], base))
                prices[b, a, 0] = multiply_add(prices[b, a, 0], price, 1.0)
            continue
        origin = own[b, played[heaviest], first : first + _STRIP]
        for r in range(len(origin)):
            scratch[r] = zero
        for k in range(len(weights)):
            costs, weight = own[b, played[k], first:], weights[k]
            for r in range(len(origin) if weight != 0 else 0):
                scratch[r] = multiply_add(scratch[r], weight, _gain(zero, sizes, origin[r], costs[r]))
        for a in range(actions):
            costs, out = own[b, a, first:], prices[b, a, first:]
            for r in range(len(origin)):
                price = multiply_add(scratch[r], total, _gain(zero, sizes, costs[r], origin[r]))
                out[r] = multiply_add(out[r], price, 1.0)


@kernel
def _add_swaps(
    own: Floats,
    told: Ints,
    played: Ints,
    weights: Numbers,
    sizes: bool,
    prices: Numbers,
    scratch: Numbers,
    start: int,
    stop: int,
) -> None:
    strips = -(-own.shape[2] // _STRIP)
    for strip in range(start, stop):
        b, first = strip // strips, strip % strips * _STRIP
        for k in range(len(weights)):
            out, weight = prices[b, told[k], first : first + _STRIP], weights[k]
            following, deviating = own[b, told[k], first:], own[b, played[k], first:]
            for r in range(len(out)):
                out[r] = multiply_add(out[r], weight, _gain(weight, sizes, following[r], deviating[r]))
