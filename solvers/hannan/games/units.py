"""Each player's own units, so that an answer doesn't depend on the user's."""

from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.jit import kernel, subroutine
from hannan.core.random import subkey
from hannan.games.model import DenseGame
from hannan.games.options import RELATIVE_TOLERANCE

_SAMPLES = 128
_OUTLYING = 1e3  # a difference this many times the small ones is a penalty, not an ordinary difference
_ROUNDING = 2.0**-50  # costs this close, relative to their size, are a tie that rounding broke


class Units(NamedTuple):
    """For each player, a typical value (`offsets`) and an ordinary difference from switching action (`scales`).

    Solvers work on sign·(value − offset)/scale, which is a cost near 0 with differences near 1.
    """

    offsets: Floats
    scales: Floats

    def tolerances(self, tolerance: float | None) -> Floats:
        """The gain that each player may have in an equilibrium."""
        return RELATIVE_TOLERANCE * self.scales if tolerance is None else np.full(len(self.scales), tolerance)


def dense_units(game: DenseGame) -> Units:
    players = len(game.shape)
    units = Units(np.empty(players), np.empty(players))
    _measure(game.flat, np.array(game.shape), np.empty((2, _SAMPLES)), units.offsets, units.scales)
    return units


@kernel
def _measure(values: Floats, shape: Ints, scratch: Floats, offsets: Floats, scales: Floats) -> None:
    profiles = values.shape[1]
    stride = profiles
    for player in range(len(shape)):
        actions = shape[player]
        stride //= actions
        own, seen, differences = values[player], scratch[0], scratch[1]
        found = 0
        for sample in range(_SAMPLES):
            profile = abs(subkey(player, 2 * sample) >> 1) % profiles
            shift = 1 + abs(subkey(player, 2 * sample + 1) >> 1) % max(1, actions - 1)
            seen[sample] = own[profile]
            action = profile // stride % actions
            found += _note(
                own[profile], own[profile + ((action + shift) % actions - action) * stride], differences, found
            )
        if found < _SAMPLES // 8 and actions > 1:
            found = _scan(own, actions, stride, differences, found)
        offsets[player] = _select(seen, _SAMPLES // 10)
        scales[player] = ordinary(differences[:found]) if found else max(abs(offsets[player]), 1.0)


@subroutine
def _scan(own: Floats, actions: int, stride: int, differences: Floats, found: int) -> int:
    """Where ties are the rule, look at every pair of neighbouring actions until the sample is full."""
    for block in range(0, len(own), actions * stride):
        for profile in range(block, block + (actions - 1) * stride):
            found += _note(own[profile], own[profile + stride], differences, found)
            if found == len(differences):
                return found
    return found


@subroutine
def _note(first: float, second: float, differences: Floats, found: int) -> int:
    differences[found] = abs(first - second)
    return 1 if differences[found] > _ROUNDING * abs(first) else 0


@subroutine
def ordinary(differences: Floats) -> float:
    """The median of positive differences, leaving out those that dwarf the smallest tenth."""
    ceiling = _OUTLYING * _select(differences, len(differences) // 10)
    kept = 0
    for difference in differences:
        kept += difference <= ceiling
    return _select(differences, (kept - 1) // 2)


@subroutine
def _select(values: Floats, rank: int) -> float:
    """The value whose size has this rank. On so few, counting beats sorting, because it vectorises."""
    for value in values:
        below = level = 0
        for other in range(len(values)):
            below += abs(values[other]) < abs(value)
            level += abs(values[other]) <= abs(value)
        if below <= rank < level:
            break
    return float(value)
