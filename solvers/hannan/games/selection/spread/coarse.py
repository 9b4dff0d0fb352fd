"""The constraints of a CCE, applied straight from the game's table.

Row (i, a) holds Rᵢ(s) − Rᵢ(a, s₋ᵢ), where the regret Rᵢ is the cost less the least in its fibre: the profiles that
differ only in i's action. Working on regrets keeps offsets, and huge entries that i cannot avoid, out of every sum.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.jit import kernel
from hannan.core.threads import thread_map
from hannan.games.selection.spread.problem import Constraints, allowed_gaps
from hannan.games.task import Task

_TILE = 256  # fibres read together, so that the second reading is from the cache
_PARTS = 8  # fixed, so that sums don't depend on the number of cores
_THREADED = 2**18
_BLOCK = 2**17


class Player(NamedTuple):
    """Regrets are (values − floors)·factor. `allowed` is the tolerance, in the same units."""

    axis: int
    values: Floats
    floors: Floats
    factor: float
    allowed: float

    def regrets(self) -> Floats:
        return (self.values - self.floors) * self.factor


def choosers(task: Task) -> list[Player]:
    """The players who have a choice."""
    game, scales = task.game.dense(), task.units.scales
    sign = game.sense.sign
    best = np.minimum if sign > 0 else np.maximum
    allowed = allowed_gaps(task)
    return [
        Player(i, values, best.reduce(values, axis=i, keepdims=True), sign / scales[i], allowed[i])
        for i, values in enumerate(game.array)
        if game.shape[i] > 1
    ]


class CoarseConstraints(Constraints):
    def __init__(self, task: Task) -> None:
        self._shape = shape = task.game.shape
        self._players = choosers(task)
        sizes = [shape[player.axis] for player in self._players]
        self._starts = np.cumsum([0, *sizes])
        self._rows = [slice(start, stop) for start, stop in itertools.pairwise(self._starts)]
        self._allowed = np.repeat([player.allowed for player in self._players], sizes)
        self._fibres = []
        for player, size in zip(self._players, sizes, strict=True):
            values = player.values.reshape(math.prod(shape[: player.axis]), size, -1)
            self._fibres.append((values, player.floors.reshape(len(values), -1), player.factor))
        self.rows, self.columns = sum(sizes), math.prod(shape)
        self.pass_work = len(sizes) * self.columns
        self.gram_work = self.pass_work * (4 * len(sizes) + self.rows / 20)

    def gains(self, probabilities: Floats) -> Floats:
        parts = np.zeros((_PARTS if self.columns >= _THREADED else 1, self.rows))

        def add(part: int, count: int, scratch: Floats) -> None:
            for (values, floors, factor), rows in zip(self._fibres, self._rows, strict=True):
                mass = probabilities.reshape(values.shape)
                _gains(values, floors, factor, mass, part, count, scratch, parts[part, rows])

        _each(add, len(parts))
        return np.asarray(parts.sum(axis=0) if len(parts) > 1 else parts[0])

    def add_prices(self, multipliers: Floats, prices: Floats) -> None:
        parts = _PARTS if self.columns >= _THREADED else 1
        for (values, _, factor), rows in zip(self._fibres, self._rows, strict=True):
            _each(partial(_add_prices, values, factor, multipliers[rows], prices.reshape(values.shape)), parts)

    def excess(self, gains: Floats) -> float:
        return float((gains / self._allowed).max())

    def regrets(self) -> Floats:
        total = np.zeros(self._shape)
        for player in self._players:
            total += player.regrets()
        return total.reshape(-1)

    def row_gram(self, weights: Floats) -> Floats:
        gram = np.zeros((self.rows, self.rows))
        table = weights.reshape(self._shape)
        for (first, rows), (second, columns) in itertools.combinations_with_replacement(
            zip(self._players, self._rows, strict=True), 2
        ):
            block = gram[rows, columns]
            if first is second:
                for mass, regrets in _slabs(table, first):
                    block += _own_block(mass, regrets)
            else:
                for slabs in _slabs(table, first, second):
                    block += _cross_block(*slabs)
        return gram


def _each(work: Callable[[int, int, Floats], None], parts: int) -> None:
    """Call `work(part, parts, scratch)` for every part."""
    if parts == 1:
        work(0, 1, np.empty(_TILE))
    else:
        thread_map(lambda part: work(part, parts, np.empty(_TILE)), range(parts))


def _slabs(table: Floats, *players: Player) -> Iterator[list[Floats]]:
    """The table and the players' regrets, a few slices at a time, with the players' axes last and the rest merged."""
    axes = [player.axis for player in players]
    rest = sorted(set(range(table.ndim)) - set(axes), key=lambda axis: -table.shape[axis])
    sizes = [table.shape[axis] for axis in axes]
    length = table.shape[rest[0]] if rest else 1
    step = max(1, _BLOCK * length // table.size)

    for start in range(0, length, step):

        def cut(array: Floats, start: int = start) -> Floats:
            moved = array.transpose(rest + axes)
            return moved[start : start + step] if rest else moved

        regrets = [np.subtract(cut(player.values), cut(player.floors), order="C") for player in players]
        for player, array in zip(players, regrets, strict=True):
            array *= player.factor
        yield [np.ascontiguousarray(array).reshape(-1, *sizes) for array in (cut(table), *regrets)]


def _own_block(mass: Floats, regrets: Floats) -> Floats:
    """Σ mass·(R(s) − R(a))·(R(s) − R(b)), multiplied out. Each row of the arguments is a fibre."""
    paid = mass * regrets
    mixed = paid.sum(axis=1) @ regrets
    rooted = regrets * np.sqrt(mass.sum(axis=1, keepdims=True))
    block: Floats = rooted.T @ rooted
    block -= mixed
    block -= (mixed - np.vdot(paid, regrets))[:, None]
    return block


def _cross_block(mass: Floats, first: Floats, second: Floats) -> Floats:
    """The same for two players, whose actions are the last two axes."""
    paid = mass * first
    by_second = paid.sum(axis=2).reshape(-1) @ second.reshape(-1, second.shape[2])
    by_first = np.einsum("rab,rb->a", first, np.einsum("rab,rab->rb", mass, second))
    if mass.shape[1] <= mass.shape[2]:
        block = np.tensordot(mass @ first.swapaxes(1, 2), second, ([0, 1], [0, 1]))
    else:
        block = np.tensordot(first, mass.swapaxes(1, 2) @ second, ([0, 2], [0, 1]))
    block -= by_second
    block -= (by_first - np.vdot(paid, second))[:, None]
    return block


@kernel
def _gains(
    values: Floats, floors: Floats, factor: float, mass: Floats, part: int, parts: int, others: Floats, gains: Floats
) -> None:
    before, actions, after = values.shape
    tiles = -(-after // _TILE)
    paid = 0.0
    for tile in range(before * tiles * part // parts, before * tiles * (part + 1) // parts):
        b, start = tile // tiles, tile % tiles * _TILE
        if after == 1:
            floor, total = floors[b, 0], 0.0
            for a in range(actions):
                total += mass[b, a, 0]
                paid += mass[b, a, 0] * (values[b, a, 0] - floor)
            for a in range(actions):
                gains[a] -= total * (values[b, a, 0] - floor)
            continue
        low = floors[b, start : start + _TILE]
        others[: len(low)] = 0
        for a in range(actions):
            weights = mass[b, a, start:]
            for r in range(len(low)):
                others[r] += weights[r]
        for a in range(actions):
            own, weights = values[b, a, start:], mass[b, a, start:]
            following = fixed = 0.0
            for r in range(len(low)):
                following += weights[r] * (own[r] - low[r])
                fixed += others[r] * (own[r] - low[r])
            paid += following
            gains[a] -= fixed
    for a in range(actions):
        gains[a] = factor * (gains[a] + paid)


@kernel
def _add_prices(
    values: Floats, factor: float, multipliers: Floats, prices: Floats, part: int, parts: int, deviating: Floats
) -> None:
    """Costs are measured from the action with the largest multiplier, so that its huge entries never cancel."""
    before, actions, after = values.shape
    tiles = -(-after // _TILE)
    total, anchor = 0.0, 0
    for a in range(actions):
        total += multipliers[a]
        if abs(multipliers[a]) > abs(multipliers[anchor]):
            anchor = a
    for tile in range(before * tiles * part // parts, before * tiles * (part + 1) // parts):
        b, start = tile // tiles, tile % tiles * _TILE
        if after == 1:
            origin, mixed = values[b, anchor, 0], 0.0
            for a in range(actions):
                mixed += multipliers[a] * (values[b, a, 0] - origin)
            for a in range(actions):
                prices[b, a, 0] += factor * (total * (values[b, a, 0] - origin) - mixed)
            continue
        origins = values[b, anchor, start : start + _TILE]
        deviating[: len(origins)] = 0
        for a in range(actions):
            own, multiplier = values[b, a, start:], multipliers[a]
            if multiplier != 0:
                for r in range(len(origins)):
                    deviating[r] += multiplier * (own[r] - origins[r])
        for a in range(actions):
            own, out = values[b, a, start:], prices[b, a, start:]
            for r in range(len(origins)):
                out[r] += factor * (total * (own[r] - origins[r]) - deviating[r])
