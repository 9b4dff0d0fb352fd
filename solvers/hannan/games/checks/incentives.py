"""The equilibrium constraints written out in full, straight from their definition."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from hannan.games.checks.claims import Answer
from hannan.games.checks.scales import ROUNDING, ordinary, typical
from hannan.model.arrays import Floats

NEARLY = 1e-9  # a peer's equilibrium must be exact for cost differences that are this close, relatively, to ours


@dataclass(frozen=True, eq=False)
class Incentives:
    """One player's constraints. `rows @ joint` are its gains from deviating, in multiples of `unit`.

    The rows come in groups, with a row for each action in each: one group for a CCE, one a recommendation for a CE.
    `scale` is the player's typical difference, and `unit` a small one.
    """

    rows: sparse.csc_array
    groups: int
    unit: float
    scale: float

    @classmethod
    def of(cls, answer: Answer, player: int) -> "Incentives":
        costs = answer.sign * answer.array[player]
        actions = costs.shape[player]
        deviating = np.expand_dims(np.moveaxis(costs, player, -1), player)
        savings = (costs[..., None] - deviating).reshape(-1, actions)
        size = np.abs(costs).reshape(-1, 1)
        scale = typical(costs, savings, size)
        unit = min(ordinary(savings, size), scale)
        groups = actions if answer.correlated else 1
        told = np.indices(costs.shape, sparse=True)[player] % groups
        positions = np.broadcast_to(told, costs.shape).reshape(-1, 1) * actions + np.arange(actions)
        columns = ((savings / unit).ravel(), positions.ravel(), np.arange(costs.size + 1) * actions)
        return cls(sparse.csc_array(columns, shape=(groups * actions, costs.size)), groups, unit, scale)

    def gain(self, row_gains: Floats) -> float:
        """The player's gain, in the user's units, given each row's."""
        return float(np.maximum(row_gains.reshape(self.groups, -1).max(axis=1), 0).sum() * self.unit)

    def sizes(self, joint: Floats) -> Floats:
        """For each row, the size of the terms that add up to its gain."""
        return np.asarray(abs(self.rows) @ joint)

    def allows(self, joint: Floats, epsilon: float = 0.0) -> bool:
        """Whether the player gains no more than `epsilon`, but for the last digits of the terms."""
        return self.gain(self.rows @ joint - NEARLY * self.sizes(joint)) <= epsilon * (1 + NEARLY)


def all_incentives(answer: Answer) -> list[Incentives]:
    return [Incentives.of(answer, player) for player in range(len(answer.array))]


def roundings(answer: Answer, players: list[Incentives], joint: Floats) -> Floats:
    """For each player, how far two correct computations of its value or gain under `joint` may differ."""
    sizes = np.abs(answer.array).reshape(len(players), -1) @ joint
    return np.asarray(ROUNDING * sizes + NEARLY * np.array([player.unit for player in players]))


def cleaned(probabilities: Floats) -> list[Floats]:
    """A peer's probabilities made into a distribution, then again with more and more of its dust swept away."""
    kept = [np.where(probabilities > dust * probabilities.max(), probabilities, 0) for dust in (0, 1e-12, 1e-9, 1e-6)]
    return [part / part.sum() for part in kept]
