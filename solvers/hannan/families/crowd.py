"""What the families share whose players may be alike, so that only how many take each action matters."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hannan.families.compact import CompactGame
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import members_of


@dataclass(frozen=True, eq=False)
class CrowdGame(CompactGame):
    """Exchanging two players of a group exchanges their values, and changes nobody else's.

    In the methods that take `counts`, each of `firsts` is a player who stands for a group, or for a part of one.
    `counts` has a row for each action of each in turn, and a column for each count vector.
    """

    @abstractmethod
    def _kinds(self) -> Iterable[Hashable]:
        """For each player, something that is equal only among players who are alike."""

    @abstractmethod
    def values_by_counts(self, firsts: Ints, counts: Floats) -> Floats:
        """The cost or payoff of a player who is among those counted in each entry. Any number, where there is none."""

    def quantity_by_counts(self, name: str, firsts: Ints, counts: Floats) -> Floats:
        """One of `quantities`, at each count vector."""
        raise KeyError(name)

    def _group_name(self, player: int) -> str:
        return ""

    @cached_property
    def alike(self) -> Ints:
        """Each player's group, numbered in order of appearance."""
        numbers: dict[Hashable, int] = {}
        return np.array([numbers.setdefault(kind, len(numbers)) for kind in self._kinds()])

    def name_of(self, players: Ints) -> str:
        """What to call some players of one group."""
        first = self.outline.player_name(players[0])
        if len(players) == 1:
            return first
        return self._group_name(players[0]) or f"{first} and {len(players) - 1:,} alike"

    def groups_called(self, name: str) -> list[Ints]:
        """The players of each group of several that has this name, in any letter case."""
        wanted = name.strip().casefold()
        return [own for own in members_of(self.alike) if len(own) > 1 and self.name_of(own).casefold() == wanted]
