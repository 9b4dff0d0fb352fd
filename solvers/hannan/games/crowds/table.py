"""A game's values at every count vector, and the gains from deviating that follow from them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hannan.errors import TooLarge
from hannan.families.crowd import CrowdGame
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import Counts, count_vectors, how_many, members_of, ranks_after
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel
from hannan.runtime.memory import count_text, require_memory

MAX_ENTRIES = 500_000_000  # count vectors times actions
_FEWER = 4  # short of this factor, the methods for full tables are the quicker
_BLOCK = 2**15  # entries that stay in the cache


class Axis(NamedTuple):
    """One group's count vectors. Those of the game are all combinations, in which this group's rank has a stride."""

    players: Ints
    actions: slice  # among those of all groups
    stride: int
    counts: Floats  # (action, rank)
    joining: Ints  # (action, rank of a member's fellows): the group's rank when that member takes the action
    shares: Floats  # likewise: the share of the group that then takes it


def grouped(game: CrowdGame, apart: Sequence[int]) -> Ints | None:
    """Each player's group, with some split from theirs. None unless that makes a smaller table, of far fewer rows."""
    labels = 2 * game.alike
    labels[list(apart)] += 1
    groups = np.unique(labels, return_inverse=True)[1]
    if groups.max() + 1 == len(groups):
        return None
    firsts = np.unique(groups, return_index=True)[1]
    size, actions = size_of(game, groups), sum(game.shape[first] for first in firsts)
    if game.has_table and size * max(_FEWER, actions / len(groups)) > game.outline.profiles:
        return None
    if size * actions > MAX_ENTRIES:
        raise TooLarge(
            "game",
            f"{_need(game, size)}, and with {actions:,} actions the limit is {MAX_ENTRIES // actions:,}",
            "use fewer players or actions",
        )
    return groups


def _need(game: CrowdGame, size: int) -> str:
    rows = "over 1e30" if size > 10**30 else count_text(size)
    return f"its {len(game.shape):,} players have {rows} count vectors (how many of each group take each action)"


def size_of(game: CrowdGame, groups: Ints) -> int:
    """The number of count vectors, or some number above 1e30."""
    size = 1
    for players in members_of(groups):
        size *= how_many(len(players), game.shape[players[0]])
        if size > 10**30:
            break
    return size


class CountTable:
    """`values[a, k]` is the value of a player on action a at count vector k, and `quantity[k]` what is to be bounded.

    That is the family's own quantity `name` or, if `summed` lists any players, the sum of their values.
    """

    def __init__(self, game: CrowdGame, groups: Ints, name: str, summed: Sequence[int], driver: Driver) -> None:
        self.game, self.groups, self.name, self.summed = game, groups, name, summed
        self.size, members = size_of(game, groups), members_of(groups)
        self.firsts = np.array([players[0] for players in members])
        widths = [game.shape[first] for first in self.firsts]
        own = sum(n * how_many(len(players), n) for players, n in zip(members, widths, strict=True))
        require_memory(8 * (self.size * (sum(widths) + 4) + 7 * own), "game", _need(game, self.size), self.size)
        self.axes: list[Axis] = []
        start, stride = 0, self.size
        for players, n in zip(members, widths, strict=True):
            driver.proceed("counting")
            counts, fellows = count_vectors(len(players), n).astype(np.float64), count_vectors(len(players) - 1, n)
            stride //= counts.shape[1]
            moves = ranks_after(fellows, 1), (fellows + 1) / len(players)
            self.axes.append(Axis(players, slice(start, start := start + n), stride, counts, *moves))
        self.values, self.quantity = np.empty((start, self.size)), np.empty(self.size)
        self._weights = np.repeat(np.isin(self.firsts, summed), widths).astype(np.float64)
        step = max(256, _BLOCK // start)
        for first in range(0, self.size, step):
            driver.proceed("counting", first, self.size)
            self._fill(first, min(first + step, self.size))

    def _fill(self, first: int, stop: int) -> None:
        counts = self.counts(np.arange(first, stop))
        values = self.values[:, first:stop] = self.game.values_by_counts(self.firsts, counts)
        if self.summed:
            self.quantity[first:stop] = self._weights @ (counts * values)
        else:
            self.quantity[first:stop] = self.game.quantity_by_counts(self.name, self.firsts, counts)

    def counts(self, columns: Ints) -> Floats:
        counts = np.empty((len(self.values), len(columns)))
        for axis in self.axes:
            _gather(axis.counts, axis.stride, columns, counts[axis.actions])
        return counts

    def distribution(self, columns: Ints, probabilities: Floats) -> Counts:
        return Counts(self.game.shape, self.groups, self.counts(columns).T.astype(np.int64), probabilities)

    def mean(self, answer: Counts) -> float:
        """Of the quantity."""
        ranks = [
            ranks_after(counts.T, 1)[0] * axis.stride for counts, axis in zip(answer.by_group(), self.axes, strict=True)
        ]
        return float(answer.probabilities @ self.quantity[sum(ranks)])

    def gains(self, axis: Axis, columns: Ints) -> tuple[Ints, Ints, Floats]:
        """For each action that is taken in each column: that column's position, the action, and a row of gains.

        Those are what a random member of the group gains by swapping the action for each other.
        """
        ranks = columns // axis.stride % axis.counts.shape[1]
        counts, own = axis.counts[:, ranks], self.values[axis.actions]
        told, places = np.nonzero(counts)
        fellows = ranks_after(counts.astype(np.int64), -1)[told, places]
        moved = columns[places] + (axis.joining[:, fellows] - ranks[places]) * axis.stride
        differences = own[told, columns[places]] - np.take_along_axis(own, moved, axis=1)
        return places, told, (self.game.sense.sign * axis.shares[told, fellows] * differences).T

    def add_prices(self, axis: Axis, multipliers: Floats, prices: Floats) -> None:
        """Add the gain from each swap times its multiplier, less what rounding may have added."""
        told, played = np.divmod(np.flatnonzero(multipliers * (1 - np.eye(len(multipliers)))), len(multipliers))
        weights, rounding = self.game.sense.sign * multipliers[told, played], 2.0**-52 * (len(told) + len(self.values))
        own = self.values[axis.actions]
        _add_prices(
            own, axis.joining, axis.shares, axis.counts.shape[1], axis.stride, told, played, weights, rounding, prices
        )


@kernel
def _gather(table: Floats, stride: int, columns: Ints, counts: Floats) -> None:
    for k in range(len(columns)):
        rank = np.uint32(columns[k]) // np.uint32(stride) % np.uint32(table.shape[1])
        for action in range(len(table)):
            counts[action, k] = table[action, rank]


@kernel
def _add_prices(
    values: Floats, joining: Ints, shares: Floats, ranks: int, stride: int,
    told: Ints, played: Ints, weights: Floats, rounding: float, prices: Floats,
) -> None:  # fmt: skip
    for start in range(0, len(prices), ranks * stride):
        for k in range(len(weights)):
            following, deviating, out = values[told[k], start:], values[played[k], start:], prices[start:]
            here, there, share, weight = joining[told[k]], joining[played[k]], shares[told[k]], weights[k]
            if stride == 1:
                for j in range(len(here)):
                    term = weight * share[j] * (following[np.uint64(here[j])] - deviating[np.uint64(there[j])])
                    out[np.uint64(here[j])] += term - rounding * math.fabs(term)
                continue
            for j in range(len(here)):
                first, moved, factor = np.uint64(here[j] * stride), np.uint64(there[j] * stride), weight * share[j]
                for r in range(np.uint64(stride)):
                    term = factor * (following[first + r] - deviating[moved + r])
                    out[first + r] += term - rounding * math.fabs(term)
