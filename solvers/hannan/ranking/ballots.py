"""A table of tasks read as matches, one a task for every pair of agents. Its equilibrium is the maximal lottery.

Only the order on each task counts, so no scale matters, and a third agent changes no pair's result.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hannan.model.arrays import Floats, Ints, read_only
from hannan.model.ranking.inputs import TaskTable
from hannan.runtime.jit import kernel

_PRIOR = 0.5  # Jeffreys's


@dataclass(frozen=True, eq=False)
class Ballots:
    """`scores[i][t]` is higher for the better agent. A missing one is −∞, which loses to any that is there."""

    scores: Floats

    @classmethod
    def of(cls, table: TaskTable) -> "Ballots":
        values = table.values[:, ~np.isnan(table.values).all(axis=0)]
        return cls(np.where(np.isnan(values), -np.inf, -values if table.lower_is_better else values))

    @functools.cached_property
    def wins(self) -> Floats:
        """The tasks on which each agent does better than each other."""
        agents, tasks = self.scores.shape
        return _wins(self.scores, np.ones(tasks), np.arange(agents), 0.0)

    def compared(self) -> Floats:
        """The tasks on which both agents of each pair have a score."""
        scored = np.isfinite(self.scores).astype(np.float64)
        return np.asarray(scored @ scored.T * (1 - np.eye(len(scored))))

    def __call__(self, random: np.random.Generator) -> Callable[[Ints], Floats]:
        """A Bayesian bootstrap of the tasks. A random order and its reverse add half a win and half a loss a pair."""
        agents, tasks = self.scores.shape
        weights = np.asarray(random.standard_exponential(tasks))
        forwards, backwards = random.standard_gamma(_PRIOR), random.standard_gamma(_PRIOR)
        total, order = 2 * (weights.sum() + forwards + backwards), np.asarray(random.random(agents))

        def against(opponents: Ints) -> Floats:
            chance = (forwards - backwards) * np.sign(np.subtract.outer(order, order[opponents]))
            return np.asarray((_wins(self.scores, weights, opponents, 1.0) + chance) / total)

        return against


def _wins(scores: Floats, weights: Floats, opponents: Ints, loss: float) -> Floats:
    """The weight of the tasks that each agent wins against each of `opponents`, less `loss` times those it loses."""
    totals = np.empty((len(scores), len(opponents)))
    _compare(read_only(np.ascontiguousarray(scores)), read_only(weights), read_only(opponents), loss, totals)
    return totals


@kernel
def _compare(scores: Floats, weights: Floats, opponents: Ints, loss: float, totals: Floats) -> None:
    for i in range(len(scores)):
        for k in range(len(opponents)):
            own, other, total = scores[i], scores[opponents[k]], 0.0
            for t in range(len(weights)):
                total += weights[t] * ((1.0 if own[t] > other[t] else 0.0) - (loss if own[t] < other[t] else 0.0))
            totals[i, k] = total
