"""BwK instances for the learning benchmarks. Unless `declared`, arms tell only their greatest consumption."""

import math
from pathlib import Path

import numpy as np

from hannan import bwk

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "lincon"


def standard(horizon, declared=False):
    """The instances that have targets, by name. The two of public data are left out where its folder is absent."""

    def events(chances, rewards, consumption, budgets, **options):
        told = {} if declared else {"max_reward": np.max(rewards), "all_or_nothing": False}
        return bwk.from_outcomes(
            chances, rewards, consumption, horizon * np.asarray(budgets), horizon, **told | options
        )

    prices = np.arange(1, 21) / 21
    instances = {
        "price5": events(1 - prices, prices, np.ones(20), [1 / 5]),
        "price50": events(1 - prices, prices, np.ones(20), [1 / 50]),
        "mix2": events([1, 1], [1, 1], np.eye(2), [0.5, 0.5]),
    }

    g = np.random.default_rng(0)
    values, rates, budgets = g.uniform(0.1, 1, 50), g.uniform(0.02, 0.3, 50), g.uniform(0.005, 0.03, 10)
    instances["ads"] = events(rates, values, values[:, None] * np.eye(10)[np.arange(50) % 10], budgets)

    g = np.random.default_rng(0)
    factors, budgets = g.uniform(0.5, 1, (5, 3)), g.uniform(0.03, 0.08, 15)
    sizes = np.array([(0.8, 0.2, 0.1), (0.2, 0.8, 0.2), (0.1, 0.2, 0.9), (0.3, 0.3, 0.3)])
    use = np.kron(np.eye(5), sizes) * factors.ravel()
    instances["jobs"] = events(np.full(20, 0.25), np.ones(20), use, budgets, starts=np.arange(0, 21, 4))

    costs = np.full(10, 0.5)
    costs[3] *= 1 - math.sqrt(10 / (horizon / 4))
    instances["lower"] = bwk.from_means(np.ones(10), costs, [horizon / 4], horizon)

    means = np.random.default_rng(0).uniform(0, 1, (100, 6))
    instances["rand"] = bwk.from_means(means[:, 0], means[:, 1:], np.full(5, horizon / 4), horizon)
    instances["four-prices"] = events([0.8, 0.6, 0.3, 0.1], [29.9, 34.9, 39.9, 44.9], np.ones(4), [1 / 4])

    for name in ("coupon", "edX") if DATA.is_dir() else ():
        chances, values = np.loadtxt(DATA / f"{name.lower()}_arms.csv", delimiter=",", skiprows=1).T
        instances[name] = events(chances, values, np.ones(len(values)), [1 / 10])
    return instances
