"""How much a ranking owes to chance: a Bayesian bootstrap of the match log.

A resample gives each match an exponential weight, and each pair that met half a win and half a loss more. Drawing
whole matches instead would never doubt the winner of a pair that met once. As the weights are continuous, a
resample's equilibrium is almost surely unique, and so it is the maximum-entropy one.
"""

import threading
from dataclasses import dataclass

import numpy as np

from hannan.games.minimax.search import StoredMatrix, find_saddle
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE, Limits
from hannan.ranking.contest import Tally
from hannan.ranking.filling import PairFill
from hannan.runtime.driver import Driver, OnProgress
from hannan.runtime.memory import require_memory
from hannan.runtime.parallel_map import map_parts
from hannan.runtime.threads import CORES

_PRIOR = 0.5  # Jeffreys's
_BLOCK_CELLS = 2**20
_MOST_BLOCKS = 2**16
_CELL_SECONDS = 2e-8  # about the least that a resample takes for each pair of agents


@dataclass(frozen=True, eq=False)
class Resampler:
    """Plain data, so that it can be sent to another process. `counts` has the wins, losses and ties of `pairs`."""

    pairs: Ints
    counts: Floats
    fill: PairFill
    seed: int

    @classmethod
    def of(cls, tally: Tally, seed: int) -> "Resampler":
        first, second = np.nonzero(np.triu(tally.matches))
        counts = tally.wins[first, second] + _PRIOR, tally.wins[second, first] + _PRIOR, tally.ties[first, second]
        return cls(np.stack([first, second]), np.stack(counts), PairFill.of(tally.matches, 0.5), seed)

    def advantages(self, index: int) -> Floats:
        """The game of one resample, which depends on the seed and `index` alone."""
        wins, losses, ties = np.random.default_rng([self.seed, index]).standard_gamma(self.counts)
        first, second = self.pairs
        table = np.zeros_like(self.fill.observed)
        table[first, second] = (wins - losses) / (2 * (wins + losses + ties))
        return self.fill(table - table.T)

    def block(
        self, indices: range, progress: OnProgress | None = None, cancel: threading.Event | None = None
    ) -> Floats:
        """The ratings and the weights of these resamples, in an array of shape (resamples, 2, agents)."""
        outcomes = np.empty((len(indices), 2, len(self.fill.observed)))
        driver = Driver(None, progress, cancel)
        for done, index in enumerate(indices):
            driver.proceed("bootstrap", done)
            game = StoredMatrix(-self.advantages(index), 1.0)
            saddle = find_saddle(game, RELATIVE_TOLERANCE / 100, Limits(), Driver(cancel=cancel))
            outcomes[done] = game.column_payoffs(saddle.x), saddle.x
        return outcomes


def resample(resampler: Resampler, count: int, driver: Driver, scheduler: str | None = None) -> Floats:
    """The first `count` resamples as `Resampler.block` gives them, or as many as time allows."""
    agents = len(resampler.fill.observed)
    work = f"{count:,} resamples of {agents:,} agents"
    require_memory(48 * count * agents, "resamples", work)
    driver.require_end(_CELL_SECONDS * count * agents**2 / (count if scheduler else CORES), "resamples", work)
    size = max(1, min(16, _BLOCK_CELLS // agents**2), count // _MOST_BLOCKS)
    parts = [range(start, min(start + size, count)) for start in range(0, count, size)]
    blocks = map_parts(resampler.block, parts, [*map(len, parts)], driver, "bootstrap", scheduler)
    return np.concatenate([np.empty((0, 2, agents)), *blocks])
