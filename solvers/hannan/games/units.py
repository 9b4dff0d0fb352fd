"""Each player's own units, so that an answer doesn't depend on the user's."""

from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.jit import kernel, subroutine
from hannan.core.memory import require_memory
from hannan.core.random import subkey
from hannan.games.model import DenseGame, Game
from hannan.games.options import RELATIVE_TOLERANCE
from hannan.games.oracles.oracle import Oracle

_SAMPLES = 128
_PROFILES = 16
_OUTLYING = 1e3  # a difference this many times the small ones is a penalty, not an ordinary difference
_ROUNDING = 2.0**-50  # costs this close, relative to their size, are a tie that rounding broke
# Where 0 was meant, 0.3 - 3 * 0.1 leaves a residue: this share of the largest difference. Beside a penalty of 1e16 an
# ordinary difference has that share too, so only what is also tiny in itself is taken for one.
_RESIDUE_SHARES = 2.0**-64, 2.0**-46
_LARGEST_RESIDUE = 1e-12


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


def compact_units(game: Game) -> Units:
    """From the values of some actions against a few profiles, the same ones every time."""
    shape, random = np.array(game.shape), np.random.default_rng(0)
    size = 8 * (3 * _PROFILES * sum(game.shape) + 6 * _SAMPLES * len(shape))
    require_memory(size, "game", f"sampling {sum(game.shape):,} actions")
    oracle = Oracle(game, np.zeros(len(shape)))
    firsts, rows = oracle.starts[:-1], np.arange(_PROFILES)[:, None]
    products = np.zeros((_PROFILES, shape.sum()))
    # Actions drawn from ever fewer, or among a thousand bidders the highest bid would always be the greatest possible.
    reach = np.where(rows % 2, np.ceil(shape * rows / _PROFILES).astype(np.int64), shape)
    products[rows, firsts + random.integers(reach)] = 1
    values = oracle.values(products)
    first = random.integers(shape, size=(_SAMPLES // _PROFILES, _PROFILES, len(shape)))
    second = (first + 1 + random.integers(np.maximum(shape - 1, 1), size=first.shape)) % shape
    seen, other = (values[rows, firsts + actions].reshape(_SAMPLES, -1).T.copy() for actions in (first, second))
    units = Units(np.empty(len(shape)), np.empty(len(shape)))
    _summarise(seen, other, np.empty(_SAMPLES), units.offsets, units.scales)
    unseen = units.scales == 0  # these players borrow the finest scale of the others
    units.scales[unseen] = 1 if unseen.all() else units.scales[~unseen].min()
    return units


@kernel
def _summarise(seen: Floats, other: Floats, differences: Floats, offsets: Floats, scales: Floats) -> None:
    for player in range(len(seen)):
        found = 0
        for sample in range(_SAMPLES):
            found += _note(seen[player, sample], other[player, sample], differences, found)
        offsets[player] = _select(seen[player], _SAMPLES // 10)
        scales[player] = ordinary(differences[:found]) if found else 0.0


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
    """The median of positive differences, leaving out residues, and those that dwarf the smallest tenth."""
    differences = differences[: _drop_residues(differences)]
    ceiling = _OUTLYING * _select(differences, len(differences) // 10)
    kept = 0
    for difference in differences:
        kept += difference <= ceiling
    return _select(differences, (kept - 1) // 2)


@subroutine
def _drop_residues(differences: Floats) -> int:
    """Move the others to the front, and count them."""
    largest, kept = 0.0, 0
    for difference in differences:
        largest = max(largest, difference)
    least, most = _RESIDUE_SHARES[0] * largest, min(_RESIDUE_SHARES[1] * largest, _LARGEST_RESIDUE)
    for difference in differences:
        differences[kept] = difference
        kept += not least < difference < most
    return kept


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
