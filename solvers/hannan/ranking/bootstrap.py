"""How much a ranking owes to chance: draw games that the results leave possible, and solve each.

As the draws are continuous, a resample's equilibrium is almost surely unique, and so it is the maximum-entropy one.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hannan.games.minimax.search import StoredMatrix, find_saddle
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE, Limits
from hannan.ranking.filling import PairFill
from hannan.ranking.tally import Tally
from hannan.runtime.driver import Driver, OnProgress
from hannan.runtime.memory import require_memory
from hannan.runtime.parallel_map import map_parts
from hannan.runtime.threads import CORES

Against = Callable[[Ints], Floats]  # a game, as every agent's advantage over each of some opponents
Draw = Callable[[np.random.Generator], Against]

_PRIOR = 0.5  # Jeffreys's
_FIRST_MEMBERS = 24
_GAP = RELATIVE_TOLERANCE / 100
_BLOCK_CELLS = 2**20
_MOST_BLOCKS = 2**16
_CELL_SECONDS = 1e-9  # about the least that a resample takes for each pair of agents


@dataclass(frozen=True, eq=False)
class Records:
    """A Bayesian bootstrap of records taken at face value. `counts` has the wins, losses and ties of `pairs`.

    Every match gets an exponential weight, and each pair that met half a win and half a loss more. Drawing whole
    matches instead would never doubt the winner of a pair that met once.
    """

    pairs: Ints
    counts: Floats
    fill: PairFill

    @classmethod
    def of(cls, tally: Tally) -> "Records":
        first, second = np.nonzero(np.triu(tally.matches))
        counts = tally.wins[first, second] + _PRIOR, tally.wins[second, first] + _PRIOR, tally.ties[first, second]
        return cls(np.stack([first, second]), np.stack(counts), PairFill.of(tally.matches, 0.5))

    def __call__(self, random: np.random.Generator) -> Against:
        wins, losses, ties = random.standard_gamma(self.counts)
        first, second = self.pairs
        table = np.zeros_like(self.fill.observed)
        table[first, second] = (wins - losses) / (2 * (wins + losses + ties))
        table = self.fill(table - table.T)
        return lambda opponents: table[:, opponents]


@dataclass(frozen=True, eq=False)
class Resampler:
    """Plain data, so that it can be sent to another process.

    All `agents` are rated, but only the `contenders` may be in an equilibrium. They come with the likeliest first.
    """

    draw: Draw
    agents: int
    contenders: Ints
    seed: int

    def block(
        self, indices: range, progress: OnProgress | None = None, cancel: threading.Event | None = None
    ) -> Floats:
        """Ratings and weights, in shape (resamples, 2, agents). A resample depends on the seed and its index alone."""
        outcomes = np.zeros((len(indices), 2, self.agents))
        driver = Driver(None, progress, cancel)
        for done, index in enumerate(indices):
            driver.proceed("bootstrap", done)
            against = self.draw(np.random.default_rng([self.seed, index]))
            outcomes[done] = _solve(against, self.agents, self.contenders, Driver(cancel=cancel))
        return outcomes


def _solve(against: Against, agents: int, contenders: Ints, driver: Driver) -> tuple[Floats, Floats]:
    """Ratings and weights, by the double-oracle method: only its members' columns of the game are ever drawn."""
    members, columns, joining = contenders[:0], np.empty((agents, 0)), contenders[:_FIRST_MEMBERS]
    while True:
        drawn = against(joining)
        # A pair has one result, though it comes up in both agents' columns.
        drawn[joining], drawn[members] = (upper := np.triu(drawn[joining], 1)) - upper.T, -columns[joining].T
        members, columns = np.append(members, joining), np.hstack([columns, drawn])
        mixture = find_saddle(StoredMatrix(-columns[members], 1.0), _GAP, Limits(), driver).x
        ratings, weights = columns @ mixture, np.zeros(agents)
        weights[members], outsiders = mixture, np.setdiff1d(contenders, members, assume_unique=True)
        if ratings[outsiders].max(initial=0) <= _GAP:
            return ratings, weights
        joining = outsiders[np.argsort(-ratings[outsiders])[: len(members)]]


def resample(resampler: Resampler, count: int, driver: Driver, scheduler: str | None = None) -> Floats:
    """The first `count` resamples as `Resampler.block` gives them, or as many as time allows."""
    agents = resampler.agents
    work = f"{count:,} resamples of {agents:,} agents"
    require_memory(48 * count * agents, "resamples", work)
    driver.require_end(_CELL_SECONDS * count * agents**2 / (count if scheduler else CORES), "resamples", work)
    size = max(1, min(16, _BLOCK_CELLS // agents**2), count // _MOST_BLOCKS)
    parts = [range(start, min(start + size, count)) for start in range(0, count, size)]
    blocks = map_parts(resampler.block, parts, [*map(len, parts)], driver, "bootstrap", scheduler)
    return np.concatenate([np.empty((0, 2, agents)), *blocks])
