"""Count vectors, which say how many of some players take each action, and distributions over them.

They are numbered in descending lexicographic order: (2, 0, 0), (1, 1, 0), (1, 0, 1), (0, 2, 0) and so on. A vector's
rank is then a sum of binomial coefficients, and does not depend on the first action's count. Arrays of vectors have a
row for each action.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hannan.errors import InvalidInput, TooLarge
from hannan.model.arrays import Floats, Ints, as_floats, require_all
from hannan.model.games.distributions import Distribution, Mixture, Table, draw, largest, probabilities_of
from hannan.model.words import counted
from hannan.runtime.memory import require_memory


def how_many(players: int, actions: int) -> int:
    return math.comb(players + actions - 1, min(players, actions - 1))


def count_vectors(players: int, actions: int, ranks: Ints | None = None) -> Ints:
    """Those with these ranks, or all of them."""
    rest = np.arange(how_many(players, actions)) if ranks is None else ranks.copy()
    counts = np.full((actions, len(rest)), players)
    for action, binomials in enumerate(_binomials(players, actions), 1):
        counts[action] = later = np.searchsorted(binomials, rest, side="right") - 1
        counts[action - 1] -= later
        rest -= binomials[later]
    return counts


def ranks_after(counts: Ints, change: int) -> Ints:
    """Row a has the ranks once a player has joined (1) or left (−1) action a, or any rank if there is none to leave."""
    later = np.cumsum(counts[:0:-1], axis=0)[::-1]
    binomials = _binomials(int(counts.sum(axis=0).max()) + 1, len(counts))
    before, after = (np.take_along_axis(binomials, np.maximum(later + step, 0), axis=1) for step in (0, change))
    ranks: Ints = np.cumsum(np.vstack([before.sum(axis=0), after - before]), axis=0)
    return ranks if change > 0 else ranks * (counts > 0)


def _binomials(players: int, actions: int) -> Ints:
    """Entry (a − 1, s) is what a rank gains when s players take action a or a later one."""
    table = np.tile(np.arange(players + 1), (actions - 1, 1))
    for row in range(actions - 3, -1, -1):
        table[row] = np.cumsum(table[row + 1])
    return table


def members_of(groups: Ints) -> list[Ints]:
    """Each group's players, from each player's group."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


@dataclass(frozen=True, eq=False)
class Counts(Distribution):
    """With probability `probabilities[k]`, row k of `counts` says how many players of each group take each action.

    Player i is in group `groups[i]`, and a row has each group's actions in turn. Within a group, every way to deal out
    the actions is equally likely.
    """

    sizes: tuple[int, ...]
    groups: Ints
    counts: Ints
    probabilities: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return self.sizes

    @cached_property
    def members(self) -> list[Ints]:
        return members_of(self.groups)

    def by_group(self) -> list[Ints]:
        """Each group's columns of `counts`."""
        return np.split(self.counts, np.cumsum([self.sizes[own[0]] for own in self.members])[:-1], axis=1)

    def only(self, rows: Ints) -> "Counts":
        return replace(self, counts=self.counts[rows], probabilities=self.probabilities[rows])

    def likeliest_counts(self, count: int) -> "Counts":
        """Up to `count` rows, likeliest first."""
        return self.only(largest(self.probabilities, count))

    def profiles(self, rows: Ints) -> Ints:
        """A profile for each of these rows, in which each group's players take their actions in order."""
        profiles = np.empty((len(rows), len(self.sizes)), dtype=np.int64)
        for players, counts in zip(self.members, self.by_group(), strict=True):
            actions = np.tile(np.arange(counts.shape[1]), len(rows))
            profiles[:, players] = np.repeat(actions, counts[rows].ravel()).reshape(len(rows), len(players))
        return profiles

    def marginals(self) -> tuple[Floats, ...]:
        shares = [self.probabilities @ own / len(each) for own, each in zip(self.by_group(), self.members, strict=True)]
        return tuple(shares[group].copy() for group in self.groups.tolist())

    def mixture(self) -> Mixture:
        try:
            return Table(self.joint()).mixture()
        except TooLarge:
            cause = "there are too many ways to assign the actions to the players"
            raise TooLarge("mixture", cause, "use the method `marginals` or `sample`") from None

    def _joint(self) -> Floats:
        require_memory(24 * math.prod(self.sizes), "joint", f"a table of the profiles of {len(self.groups):,} players")
        ranks, listed, total = np.zeros((), np.int64), np.zeros(len(self.counts), np.int64), 1
        for players, counts in zip(self.members, self.by_group(), strict=True):
            actions, own = counts.shape[1], np.zeros((), np.int64)
            joining, size = ranks_after(count_vectors(len(players) - 1, actions), 1), how_many(len(players), actions)
            for player in players:
                own = joining[np.arange(actions).reshape(-1, *[1] * (len(self.sizes) - 1 - player)), own]
            ranks, listed, total = ranks * size + own, listed * size + ranks_after(counts.T, 1)[0], total * size
        chances: Floats = np.bincount(listed, self.probabilities, total) / np.bincount(ranks.ravel())
        return chances[ranks].reshape(self.sizes)

    def _sample(self, count: int, random: np.random.Generator) -> Ints:
        profiles = self.profiles(draw(self.probabilities, count, random))
        for players in self.members:
            profiles[:, players] = random.permuted(profiles[:, players], axis=1)
        return profiles

    def checked(self, shape: tuple[int, ...]) -> "Counts":
        groups = as_floats(self.groups, "groups", ndim=1, keep=False)
        if len(groups) != len(shape):
            raise InvalidInput(
                "groups", f"needs an entry for each of the {counted(len(shape), 'player')}, not {len(groups):,}"
            )
        distinct, firsts, labels = np.unique(groups, return_index=True, return_inverse=True)
        require_all(groups == labels, groups, "groups", f"must number the {counted(len(distinct), 'group')} from 0")
        actions = np.array(shape)[firsts]
        require_all(
            actions[labels] == shape,
            groups,
            "groups",
            "must be a group whose players all have the same number of actions",
        )
        probabilities = probabilities_of(self.probabilities, "probabilities", ndim=1)
        counts = as_floats(self.counts, "counts", ndim=2, keep=False)
        if counts.shape != (len(probabilities), actions.sum()):
            raise InvalidInput(
                "counts", f"needs {counted(len(probabilities), 'row')} of {actions.sum()}, not {counts.shape}"
            )
        require_all((counts >= 0) & (counts % 1 == 0), counts, "counts", "must be a whole number, at least 0")
        sums = np.add.reduceat(counts, np.cumsum(actions) - actions, axis=1)
        if (faults := np.argwhere(sums != np.bincount(labels))).size:
            row, group = faults[0]
            cause = f"places {sums[row, group]:g} players of group {group}, which has {np.sum(labels == group):,}"
            raise InvalidInput(f"counts[{row}]", cause)
        return Counts(tuple(self.sizes), labels, counts.astype(np.int64), probabilities)
