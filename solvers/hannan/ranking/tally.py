"""A log of matches, added up by pair."""

from dataclasses import dataclass

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats, Ints
from hannan.model.ranking.inputs import MatchLog
from hannan.ranking.filling import require_room


@dataclass(frozen=True, eq=False)
class Tally:
    """Agent i beat agent j `wins[i][j]` times, and they tied `ties[i][j]` times. `mirrored` were against oneself."""

    agents: tuple[str, ...]
    wins: Floats
    ties: Floats
    matches: Floats
    mirrored: float

    @classmethod
    def of(cls, log: MatchLog) -> "Tally":
        """Agents are in order of name, so that the order of the log changes nothing."""
        n = len(log.agents)
        require_room(n, n)
        order = sorted(range(n), key=log.agents.__getitem__)
        cells = log.first * n + log.second

        def total(amounts: Floats | None) -> Floats:
            if log.counts is not None:
                amounts = log.counts if amounts is None else amounts * log.counts
            return np.bincount(cells, amounts, n * n).reshape(n, n)[np.ix_(order, order)].astype(np.float64, copy=False)

        margins = 2 * log.shares - 1  # a share of ¾ is half a win and half a tie
        leads, decided, played = total(margins), total(np.abs(margins)), total(None)
        wins = (decided + leads) / 2 + (decided - leads).T / 2
        ties, matches = np.maximum(played - decided, 0), played + played.T
        for table in (wins, ties, matches):
            np.fill_diagonal(table, 0)
        if not matches.any():
            raise InvalidInput("matches", "has no match between two different agents")
        return cls(tuple(log.agents[i] for i in order), wins, ties + ties.T, matches, float(played.trace()))

    def among(self, kept: Ints) -> "Tally":
        wins, ties, matches = (table[np.ix_(kept, kept)] for table in (self.wins, self.ties, self.matches))
        return Tally(tuple(self.agents[i] for i in kept), wins, ties, matches, self.mirrored)

    @property
    def advantages(self) -> Floats:
        """Each pair's share of wins less ½, at face value."""
        return np.asarray((self.wins - self.wins.T) / (2 * np.where(self.matches > 0, self.matches, 1)))

    @property
    def means(self) -> Floats:
        """Each agent's share of its matches."""
        return np.asarray(0.5 + (self.wins - self.wins.T).sum(axis=1) / (2 * self.matches.sum(axis=1)))
