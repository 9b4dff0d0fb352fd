"""The instances that the theory is built on."""

import math

import numpy as np

from hannan.bwk.scenarios.draws import MAX_ARMS, for_each_arm
from hannan.bwk.scenarios.sources import Reading, Source
from hannan.model import validate
from hannan.model.bwk.instance import Instance, from_outcomes


def two_resources(*, budget: int = 5000) -> Instance:
    """Two arms, each using up its own resource in half the horizon: mixing earns twice what either does alone.

    Args:
        budget: the units of each resource.
    """
    units = validate.count(budget, "budget", least=1, most=validate.MAX_COUNT // 2)
    return from_outcomes([1, 1], [1, 1], np.eye(2), [units, units], 2 * units, title="Two arms, two resources")


def lower_bound(*, arms: int = 10, budget: int = 2500, seed: int = 0) -> Instance:
    """The family on which no policy can do well: one arm is cheaper than the rest, by too little to tell in time.

    Every pull earns 1. It costs 1 with chance ½, or for that arm (1 − ε)/2, with ε = √(arms / budget).

    Args:
        arms: the number of arms.
        budget: the units of the one resource, which is a quarter of the horizon.
        seed: picks the cheaper arm.
    """
    count = validate.count(arms, "arms", least=1, most=MAX_ARMS)
    units = validate.count(budget, "budget", least=count, most=validate.MAX_COUNT // 4)
    costly = np.full(count, 0.5)
    costly[np.random.default_rng(validate.count(seed, "seed")).integers(count)] *= 1 - math.sqrt(count / units)
    return from_outcomes(
        np.column_stack([costly, 1 - costly]).reshape(-1), np.ones(2 * count), np.tile([1, 0], count), [units],
        4 * units, starts=2 * np.arange(count + 1), title="Lower-bound family",
    )  # fmt: skip


def bandit(
    *,
    chances: Source = (0.1, 0.2, 0.3, 0.4, 0.5),
    rewards: Source = 1,
    arms: int | None = None,
    horizon: int = 10_000,
    seed: int = 0,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """The ordinary multi-armed bandit, with no budgets: an arm pays its reward by chance, and otherwise nothing.

    Args:
        chances: each arm's chance of success: a number for each arm, or a distribution to draw them from.
        rewards: what each arm pays on success, given in the same way.
        arms: how many arms there are; by default as many as are listed, or else 20.
        horizon: the number of rounds.
        seed: fixes what is drawn from the distributions.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    success, paid = for_each_arm({"chances": chances, "rewards": rewards}, arms, "arm", seed, Reading(sheet, decimal))
    return from_outcomes(success, paid, [], [], horizon, title="Multi-armed bandit")
