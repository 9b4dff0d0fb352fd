"""How much a ranking owes to chance: a Bayesian bootstrap of the match log.

A resample gives each match an exponential weight, and each pair that met half a win and half a loss more. Drawing
whole matches instead would never doubt the winner of a pair that met once. As the weights are continuous, a
resample's equilibrium is almost surely unique, and so it is the maximum-entropy one.
"""

from dataclasses import dataclass

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.driver import Driver, Slice
from hannan.core.memory import require_memory
from hannan.core.threads import CORES, thread_map
from hannan.games.minimax.search import find_saddle
from hannan.games.nash import Matrix
from hannan.games.options import RELATIVE_TOLERANCE, Limits
from hannan.ranking.contest import Tally
from hannan.ranking.filling import PairFill

_PRIOR = 0.5  # Jeffreys's
_BLOCK_CELLS = 2**20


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

    def block(self, indices: range) -> Floats:
        """The ratings and the weights of these resamples, in an array of shape (resamples, 2, agents)."""
        outcomes = np.empty((len(indices), 2, len(self.fill.observed)))
        for outcome, index in zip(outcomes, indices, strict=True):
            game = Matrix(-self.advantages(index), 1.0)
            saddle = find_saddle(game, RELATIVE_TOLERANCE / 100, Limits(), Driver())
            outcome[:] = game.column_payoffs(saddle.x), saddle.x
        return outcomes


def resample(resampler: Resampler, count: int, driver: Driver) -> Floats:
    """The first `count` resamples as `Resampler.block` gives them, or as many as time allows."""
    agents = len(resampler.fill.observed)
    require_memory(48 * count * agents, "resamples", f"{count:,} resamples of {agents:,} agents")
    size = max(1, min(16, _BLOCK_CELLS // agents**2))
    blocks: list[Floats] = []
    done = 0

    def advance(steps: int) -> Slice:
        nonlocal done
        indices = range(done, min(done + steps * size * CORES, count))
        blocks.extend(thread_map(resampler.block, [indices[i : i + size] for i in range(0, len(indices), size)]))
        done = indices.stop
        return Slice(done, None, done == count)

    driver.run("bootstrap", advance, count)
    return np.concatenate(blocks)
