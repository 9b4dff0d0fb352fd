"""Each player's own units, so that an answer doesn't depend on the user's.

A player's *ordinary difference* is what it usually gains or loses by switching action, penalties aside. A sample of
switches gives it unless nearly all entries are penalties, so the entries are also searched for a cluster that is far
finer than the sample suggests: around the least cost, around 0, and within any cluster found.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.families.crowd import CrowdGame
from hannan.games.oracle import Oracle
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import DenseGame, Game
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.optimize.tolerances import COMPUTED_TIE, GIVEN_TIE, PENALTY
from hannan.runtime.jit import as_read_only, kernel, subroutine
from hannan.runtime.memory import require_memory
from hannan.runtime.random import subkey
from hannan.runtime.threads import CORES, thread_map

_SAMPLES = 128
_PROFILES = 16
_FINER = 30  # more than a second sample would differ by chance
_NEAR = 1 / 16  # of the sampled difference: entries this close to each other may be a cluster
_CROWD = 8  # entries that chance will not set apart from the other near ones
_LEAST_ROOM = 4.0  # the narrowest gap after a cluster, as a ratio
_THREADED = 2**18  # entries
_DEPTH = 3
_BLOCK = 256
# Where 0 was meant, 0.3 - 3 * 0.1 leaves a residue: this share of a real difference. Beside a penalty,
# an ordinary difference has that share too, so only what is also tiny in itself is taken for one.
_RESIDUE_SHARES = 2.0**-64, 2.0**-36
_LARGEST_RESIDUE = 1e-12
_SINGLE_RESIDUE = 2.0**-20  # single precision leaves larger ones, which have only a few bits


class Units(NamedTuple):
    """For each player, a typical value, an ordinary difference from switching action, and the widest difference.

    Solvers work on sign·(value − offset)/scale, which is a cost near 0 with differences near 1.
    """

    offsets: Floats
    scales: Floats
    spans: Floats

    def tolerances(self, tolerance: float | None) -> Floats:
        """The gain that each player may have in an equilibrium."""
        return RELATIVE_TOLERANCE * self.scales if tolerance is None else np.full(len(self.scales), tolerance)

    @property
    def ties(self) -> Floats:
        """How far apart rounding may have put two of a player's costs that were meant to be equal."""
        sizes: Floats = np.abs(self.offsets) + 4 * np.maximum(self.scales, np.minimum(self.spans, 1))
        return np.minimum(COMPUTED_TIE * sizes, RELATIVE_TOLERANCE / 100 * self.scales)


def dense_units(game: DenseGame) -> Units:
    units = Units(*np.empty((3, len(game.shape))))
    given, parts = (game.flat, np.array(game.shape), game.sense.sign), CORES if game.array.size > _THREADED else 1

    def measure(part: int) -> None:
        _measure(*given, part, parts, np.empty((2, _SAMPLES)), *units)

    measure(0) if parts == 1 else thread_map(measure, range(parts))
    return units


def compact_units(game: Game) -> Units:
    """From the values of some actions against a few profiles, the same ones every time."""
    shape, random = np.array(game.shape), np.random.default_rng(0)
    # Actions drawn from ever fewer, or among a thousand bidders the highest bid would always be the greatest possible.
    rows = np.arange(_PROFILES)[:, None]
    size = 8 * (3 * _PROFILES * sum(game.shape) + 6 * _SAMPLES * len(shape))
    require_memory(size, "game", f"sampling {sum(game.shape):,} actions")
    reach = np.where(rows % 2, np.ceil(shape * rows / _PROFILES).astype(np.int64), shape)
    units = _units_against(game, random.integers(reach))
    unseen = units.scales == 0  # these players borrow the finest scale of the others
    units.scales[unseen] = 1 if unseen.all() else units.scales[~unseen].min()
    return units


def units_near(game: Game, units: Units, answer: Distribution) -> Units | None:
    """A compact game's units as they look from an answer, if they are far finer there than at random profiles.

    Random play may overload every road, say, where an equilibrium overloads none.
    """
    profiles = answer.sample(_PROFILES, seed=0)
    near = _units_against(game, profiles)
    # Near an equilibrium the actions in use cost about the same, so the costs themselves count as well.
    scales = np.clip(np.abs(near.offsets), near.scales, np.where(near.scales > 0, _FINER * near.scales, np.inf))
    finer = (scales > GIVEN_TIE * units.scales) & (scales * _FINER < units.scales)
    if not finer.any():
        return None
    return Units(np.where(finer, near.offsets, units.offsets), np.where(finer, scales, units.scales), units.spans)


def _units_against(game: Game, profiles: Ints) -> Units:
    """One player stands for all who are alike."""
    shape, random = np.array(game.shape), np.random.default_rng(0)
    oracle = Oracle(game, np.zeros(len(shape)))
    firsts, rows = oracle.starts[:-1], np.arange(_PROFILES)[:, None]
    products = np.zeros((_PROFILES, shape.sum()))
    products[rows, firsts + profiles] = 1
    values = oracle.values(products) + oracle.offsets.repeat(shape)
    groups = game.alike if isinstance(game, CrowdGame) else np.arange(len(shape))
    measured = np.unique(groups, return_index=True)[1]
    shape, firsts = shape[measured], firsts[measured]
    first = random.integers(shape, size=(_SAMPLES // _PROFILES, _PROFILES, len(shape)))
    second = (first + 1 + random.integers(np.maximum(shape - 1, 1), size=first.shape)) % shape
    seen, other = (values[rows, firsts + actions].reshape(_SAMPLES, -1).T.copy() for actions in (first, second))
    units = Units(*np.empty((3, len(shape))))
    _summarise(seen, other, game.sense.sign, np.empty(_SAMPLES), *units)
    units = Units(*(each[groups] for each in units))
    _search_terms(*oracle.terms(), game.sense.sign, np.empty(_SAMPLES), units.scales)
    return units


@kernel
def _search_terms(terms: Floats, starts: Ints, sign: float, scratch: Floats, scales: Floats) -> None:
    """A sample of sums may show nothing but penalties, though some of their terms are ordinary."""
    for player in range(len(scales)):
        if starts[player] < starts[player + 1]:
            own = terms[starts[player] : starts[player + 1]]
            scales[player] = _searched(own, sign, 0.0, scales[player], _LEAST_ROOM, _single_residue(own), scratch)[1]


@kernel
def _summarise(
    seen: Floats, other: Floats, sign: float, differences: Floats, offsets: Floats, scales: Floats, spans: Floats
) -> None:
    for player in range(len(seen)):
        found = 0
        for sample in range(_SAMPLES):
            found += _note(seen[player, sample], other[player, sample], differences, found)
        single = _single_residue(seen[player])
        usual, finest = _usual_and_finest(differences[:found], single, other[player]) if found else (0.0, 0.0)
        scale = finest or usual
        offset = _select(seen[player], _SAMPLES // 10)
        offsets[player], scales[player], spans[player] = _searched(
            as_read_only(seen[player]), sign, offset, scale, PENALTY, single, differences
        )


@kernel
def _measure(
    values: Floats, shape: Ints, sign: float, part: int, parts: int, scratch: Floats,
    offsets: Floats, scales: Floats, spans: Floats,
) -> None:  # fmt: skip
    profiles = values.shape[1]
    stride = profiles
    for player in range(len(shape)):
        actions = shape[player]
        stride //= actions
        if player % parts != part:
            continue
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
        offset, single = _select(seen, _SAMPLES // 10), _single_residue(seen)
        usual, finest = _usual_and_finest(differences[:found], single, seen) if found else (max(abs(offset), 1.0), 0.0)
        offsets[player], scale, spans[player] = _searched(own, sign, offset, usual, _LEAST_ROOM, single, differences)
        scales[player] = finest if finest and scale == usual else scale


@subroutine
def _usual_and_finest(differences: Floats, single: float, scratch: Floats) -> tuple[float, float]:
    """The second is that of a few far smaller differences, or 0. Penalties that add up leave no other cluster."""
    scale = _ordinary(differences, single)
    return scale, abs(_cluster_member(as_read_only(differences), 0.0, scale, scale, PENALTY, single, scratch))


@subroutine
def _searched(
    own: Floats, sign: float, offset: float, scale: float, room: float, single: float, scratch: Floats
) -> tuple[float, float, float]:
    """The offset and scale of the finest cluster of entries, or those given if there is none; and the span."""
    low, high = _extremes(own)
    best = low if sign > 0 else high
    size = max(high - low, abs(offset))
    if scale < _LARGEST_RESIDUE and _is_residue(scale, size, single):
        scale = size  # the player's actions are all copies
    for k, origin in enumerate((best, 0.0)):
        is_needless = k and (best == 0 or not low - scale < 0 < high + scale)
        for _ in range(0 if is_needless else _DEPTH):  # a cluster may hold a finer one, away from its origin
            member = _cluster_member(own, origin, scale, size, room, single, scratch)
            if member == 0:
                break
            offset, scale, origin = origin, abs(member), origin + member
    return offset, scale, high - low


@subroutine
def _extremes(own: Floats) -> tuple[float, float]:
    """Nearly all blocks are passed over by a count, which vectorises where a least value would not."""
    low = high = own[0]
    for start in range(0, len(own), _BLOCK):
        block, beyond = own[start : start + _BLOCK], 0
        for k in range(len(block)):
            beyond += (block[k] < low) | (block[k] > high)
        for k in range(len(block) if beyond else 0):
            low, high = min(low, block[k]), max(high, block[k])
    return low, high


@subroutine
def _cluster_member(
    own: Floats, origin: float, scale: float, span: float, least_room: float, single: float, steps: Floats
) -> float:
    """The step from `origin` to the median of those entries that lie far nearer to it than all the others, or 0.

    A sample may repeat one small value by chance, so it needs a greater `least_room` than a full list does.
    """
    found, reach, tie = 0, _NEAR * scale, COMPUTED_TIE * abs(origin)
    for start in range(0, len(own), _BLOCK):
        block, near = own[start : start + _BLOCK], 0
        for k in range(len(block)):
            near += (tie < abs(block[k] - origin)) & (abs(block[k] - origin) < reach)
        for k in range(len(block) if near else 0):
            distance = abs(block[k] - origin)
            if tie < distance < reach and found < len(steps):
                if _is_residue(distance, span, single) or _is_residue(distance, scale, single):
                    tie = distance  # what is smaller than a residue is one too
                steps[found] = block[k] - origin
                found += distance > tie
        if found == len(steps):
            break
    kept, found = found, 0
    for step in steps[:kept]:
        steps[found] = step
        found += abs(step) > tie
    # The cluster ends at the first wide gap. Chance leaves such a gap after one or two entries, but not after a crowd.
    edge, crowd, farthest = math.inf, 0, 0.0
    for step in steps[:found]:
        within = beside = 0
        for k in range(found):
            within += abs(steps[k]) <= abs(step)
            beside += abs(steps[k]) <= PENALTY * abs(step)
        if within == beside and (within >= _CROWD or within == found) and abs(step) < min(edge, reach / PENALTY):
            edge, crowd = abs(step), within
        farthest = max(farthest, abs(step))
    # A narrower gap will do if nothing lies beyond it within reach, and enough entries lie before it.
    if not crowd and found and reach > max(least_room, PENALTY ** (1 / found)) * farthest:
        beyond = 0
        for k in range(len(own)):
            beyond += (math.sqrt(farthest * reach) < abs(own[k] - origin)) & (abs(own[k] - origin) < reach)
        crowd = 0 if beyond else found
    return _select(steps[:found], (crowd - 1) // 2) if crowd else 0.0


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
    return 1 if differences[found] > GIVEN_TIE * abs(first) else 0


@subroutine
def _ordinary(differences: Floats, single: float) -> float:
    """The median of positive differences, leaving out residues, and those that dwarf the smallest tenth."""
    differences = differences[: _drop_residues(differences, single)]
    ceiling = PENALTY * _select(differences, len(differences) // 10)
    kept = 0
    for difference in differences:
        kept += difference <= ceiling
    return _select(differences, (kept - 1) // 2)


@subroutine
def _drop_residues(differences: Floats, single: float) -> int:
    """Move the others to the front, and count them."""
    largest, residue, kept = 0.0, 0.0, 0
    for difference in differences:
        largest = max(largest, difference)
    for difference in differences:  # what is smaller than a residue of float64 is one too
        for other in differences[: len(differences) * (residue < difference < _LARGEST_RESIDUE)]:
            residue = difference if _is_residue(difference, other, single) else residue
    for difference in differences:
        differences[kept] = difference
        kept += difference > residue and not _is_residue(difference, largest, single)
    return kept


@subroutine
def _single_residue(entries: Floats) -> float:
    """The share that single precision leaves, if two of the first entries are neighbours in it, and otherwise 0.

    Few bits are not proof enough: whole numbers times 2⁻²⁴ have as few.
    """
    some = entries[:_SAMPLES]
    for entry in some:
        near = 0
        for k in range(len(some) if np.float32(entry) == entry else 0):
            near += (some[k] != entry) & (abs(some[k] - entry) < _SINGLE_RESIDUE * abs(entry))
        if near:
            return _SINGLE_RESIDUE
    return 0.0


@subroutine
def _is_residue(difference: float, largest: float, single: float) -> bool:
    least = _RESIDUE_SHARES[0] * largest if largest > PENALTY else 0.0  # two residues may differ by ever so little
    if not least < difference < _SINGLE_RESIDUE * min(largest, 1.0):
        return False
    last_bits = math.frexp(difference)[0] * 128
    is_single = difference < single * min(largest, 1.0) and last_bits % 1 == 0
    return is_single or difference < min(_RESIDUE_SHARES[1] * largest, _LARGEST_RESIDUE)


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
