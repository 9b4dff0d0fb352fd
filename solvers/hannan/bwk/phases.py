"""A world that drifts from one instance to another, as phases in each of which the means stand still."""

import itertools
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats, Ints
from hannan.model.bwk.instance import Instance, from_means
from hannan.model.bwk.options import SimulateOptions
from hannan.model.words import counted

STEPS = 10  # of a gradual drift


class Phases(NamedTuple):
    ends: Ints  # the round at which each does
    shares: Floats  # the chance that a round's outcome is that of the instance drifted to

    @classmethod
    def of(cls, horizon: int, options: SimulateOptions) -> "Phases":
        if options.drift_to is None:
            return cls(np.array([horizon]), np.zeros(1))
        start, end = options.drift_span
        ends = [*(round(horizon * share) for share in np.linspace(start, end, STEPS + 1)), horizon]
        shares = np.array([0, *(np.arange(STEPS) + 0.5) / STEPS, 1])
        lasting = np.array([first < last for first, last in itertools.pairwise([0, *ends])])
        return cls(np.array([min(end, horizon) for end in ends])[lasting], shares[lasting])

    @property
    def lengths(self) -> Ints:
        return np.diff(self.ends, prepend=0)

    def relaxation(self, first: Instance, last: Instance) -> Instance:
        """An instance with the same OPT_LP: each arm once for each phase, whose rounds are one more budget."""
        weights = self.shares[:, None]
        rewards = (1 - weights) * first.rewards + weights * last.rewards
        used = np.vstack([(1 - share) * first.consumption + share * last.consumption for share in self.shares])
        rounds = np.repeat(np.eye(len(weights)), len(first.rewards), axis=0)
        return from_means(rewards.ravel(), np.hstack([used, rounds]), [*first.budgets, *self.lengths], first.horizon)

    def average(self, first: Instance, last: Instance) -> Instance:
        share = float(self.shares @ self.lengths) / first.horizon
        rewards, used = (
            (1 - share) * one + share * other
            for one, other in ((first.rewards, last.rewards), (first.consumption, last.consumption))
        )
        return from_means(rewards, used, first.budgets, first.horizon)


def require_alike(first: Instance, last: Instance) -> None:
    (arms, resources), (others, their_resources) = first.consumption.shape, last.consumption.shape
    if (arms, resources) != (others, their_resources):
        sizes = f"{counted(others, 'arm')} and {counted(their_resources, 'budget')}"
        raise InvalidInput("drift_to", f"has {sizes}, but the instance has {arms} and {resources}")
    if (first.outcomes is None) != (last.outcomes is None):
        raise InvalidInput(
            "drift_to", "must have the same form as the instance: either both list outcomes, or both give only means"
        )
    if first.arms and last.arms and first.arms != last.arms:
        raise InvalidInput("drift_to", "must have the instance's arms, in order, but their names differ")
