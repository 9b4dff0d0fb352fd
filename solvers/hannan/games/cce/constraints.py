"""The constraints of a CCE, applied straight from the game's table.

Row (i, a) holds Rᵢ(s) − Rᵢ(a, s₋ᵢ), where the regret Rᵢ is the cost less the least in its fibre: the profiles that
differ only in i's action. Working on regrets keeps offsets, and huge entries that i cannot avoid, out of every sum.
"""

import itertools
import math

import numpy as np

from hannan.games.pricing import Multipliers, coarse_pricer
from hannan.games.selection.dual_ascent import Player, choosers, patience_against
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.optimize.matrices import Matrix
from hannan.runtime.jit import kernel
from hannan.runtime.memory import require_memory
from hannan.runtime.threads import thread_map

LARGE = 2**16  # profiles, from which an ascent is finished by Newton's method
_LARGE_PATIENCE = 400  # passes that Newton's method usually costs
_TILE = 256  # fibres read together, so that the second reading is from the cache
_PARTS = 8  # fixed, so that sums don't depend on the number of cores
_THREADED = 2**18


class CoarseConstraints(Matrix):
    def __init__(self, task: Task) -> None:
        require_memory(3 * task.game.dense().array.nbytes // 2, "select", "this selection")
        self._shape = shape = task.game.shape
        self._players = choosers(task)
        sizes = [shape[player.axis] for player in self._players]
        self._starts = np.cumsum([0, *sizes])
        self._rows = [slice(start, stop) for start, stop in itertools.pairwise(self._starts)]
        self._allowed = np.repeat([player.allowed for player in self._players], sizes)
        self._factors = np.repeat([player.factor for player in self._players], sizes)
        self._pricers = [coarse_pricer(task.game.dense(), player.axis) for player in self._players]
        self._fibres = []
        for player, size, rows in zip(self._players, sizes, self._rows, strict=True):
            values = player.values.reshape(math.prod(shape[: player.axis]), size, -1)
            self._fibres.append((values, player.floors.reshape(len(values), -1), player.factor, rows))
        self.rows, self.columns = sum(sizes), math.prod(shape)
        self.pass_work: float = len(sizes) * self.columns

    def times(self, probabilities: Floats) -> Floats:
        parts = _PARTS if self.columns >= _THREADED else 1

        def share(part: int) -> Floats:
            gains, scratch = np.zeros(self.rows), np.empty(_TILE)
            for values, floors, factor, rows in self._fibres:
                _gains(values, floors, factor, probabilities.reshape(values.shape), part, parts, scratch, gains[rows])
            return gains

        return share(0) if parts == 1 else np.sum(thread_map(share, range(parts)), axis=0)

    def add_transposed(self, multipliers: Floats, prices: Floats) -> None:
        weights = multipliers * self._factors
        for add, rows in zip(self._pricers, self._rows, strict=True):
            add(weights[rows], prices)

    def multipliers(self, y: Floats) -> dict[int, Multipliers]:
        return {
            player.axis: Multipliers.of(y[None, rows]) for player, rows in zip(self._players, self._rows, strict=True)
        }

    def patience(self, profiles: int) -> float:
        gram_work = profiles * len(self._shape) * (20 + sum(self._shape) / 20)
        passes = patience_against(self, min(self.rows, profiles), gram_work)
        return min(passes, _LARGE_PATIENCE) if self.columns >= LARGE else passes

    def excess(self, gains: Floats) -> float:
        return float((gains / self._allowed).max())

    def absolute_times(self, x: Floats) -> Floats:
        return 2 * float(x @ self.greatest()) - self.times(x)

    def greatest(self) -> Floats:
        total = np.zeros(self._shape)
        for player in self._players:
            total += player.regrets()
        return total.reshape(-1)

    def gram(self, weights: Floats) -> Floats:
        return self.gram_of(weights, np.arange(self.rows))

    def gram_of(self, weights: Floats, chosen: Ints) -> Floats:
        """`gram` of these rows, which are in order: Σ weight·(Rᵢ(s) − Rᵢ(a))·(Rⱼ(s) − Rⱼ(b)), multiplied out."""
        table, ends = weights.reshape(self._shape), np.searchsorted(chosen, self._starts)
        parts = [
            (player, slice(start, stop), chosen[start:stop] - first)
            for player, first, start, stop in zip(self._players, self._starts, ends, ends[1:], strict=False)
            if stop > start
        ]
        moments = {}
        for player, _, _ in parts:
            mass = player.regrets()
            mass *= table
            gains = self.times(mass.reshape(-1))[chosen]
            # A row's gain is what the player pays less what the deviation does, so one row gives the former.
            paid = {p.axis: gains[rows.start] + np.vdot(mass.sum(p.axis), p.regrets(own[:1])) for p, rows, own in parts}
            moments[player.axis] = gains, paid
            del mass
        gram = np.zeros((len(chosen), len(chosen)))
        for (first, rows, own), (second, columns, other) in itertools.combinations_with_replacement(parts, 2):
            block = gram[rows, columns]
            if first is second:
                rooted = first.regrets(own)
                rooted *= np.sqrt(table.sum(axis=first.axis, keepdims=True))
                rooted = np.moveaxis(rooted, first.axis, 0).reshape(len(own), -1)
                np.matmul(rooted, rooted.T, out=block)
                del rooted
            elif self._shape[first.axis] <= self._shape[second.axis]:
                block += _crossed(table, first, own, second, other)
            else:
                block += _crossed(table, second, other, first, own).T
            gains, paid = moments[second.axis]
            block += gains[rows, None] - paid[first.axis]
            block += moments[first.axis][0][columns]
        return gram


def _crossed(table: Floats, first: Player, own: Ints, second: Player, other: Ints) -> Floats:
    """Σ table·Rᵢ(a)·Rⱼ(b) for two players' deviations, without an array larger than the table."""

    def slabs(array: Floats) -> Floats:
        moved = np.moveaxis(array, (first.axis, second.axis), (-2, -1))
        return moved[None] if moved.ndim == 2 else np.ascontiguousarray(moved).reshape(-1, *moved.shape[-2:])

    summed = (slabs(table) @ slabs(first.regrets(own)).swapaxes(1, 2)).reshape(-1, len(own))
    return summed.T @ slabs(second.regrets(other)).reshape(-1, len(other))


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
