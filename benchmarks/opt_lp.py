"""OPT_LP to a relative 1e-6, against scipy's HiGHS. Hannan's time includes building the instance."""

import numpy as np
from scipy.optimize import linprog

from benchmarks import inputs
from benchmarks.harness import Comparison, timed
from hannan import bwk

HORIZON = 10_000


def means(kind, arms, resources):
    """Rewards, consumption and budgets."""
    random = np.random.default_rng(0)
    rewards, consumption = random.random(arms), random.random((arms, resources))
    budgets = np.full(resources, HORIZON / 4)
    if kind == "scarce":
        budgets *= 10 ** random.uniform(-4, -2, resources)
    elif kind == "reward follows use":
        rewards = consumption.mean(axis=1) + 0.01 * rewards
    elif kind == "ads":
        consumption = rewards[:, None] * (np.arange(arms)[:, None] % resources == np.arange(resources))
        budgets *= random.uniform(1, 4, resources) / resources
    return rewards, consumption, budgets


def plain_lp(rewards, consumption, budgets, method):
    rows = np.vstack([consumption.T, np.ones(len(rewards))])
    return -linprog(-rewards, rows, np.append(budgets, HORIZON), method=method).fun


def compare(table, kind, shape, budget):
    instance = means(kind, *shape)
    ours, result = timed(lambda: bwk.solve(bwk.from_means(*instance, HORIZON)), budget)
    methods = ("highs-ds", "highs-ipm")
    theirs, optimum = min(timed(lambda method=method: plain_lp(*instance, method), budget) for method in methods)
    assert result.status == "converged", kind
    assert result.lower * (1 - 1e-6) <= optimum <= result.upper * (1 + 1e-6), kind
    table.add(f"{kind}, {inputs.size(shape)}", theirs, ours)


def main(quick: bool = False):
    budget = 0.1 if quick else 0.5
    bwk.solve(bwk.from_means(*means("uniform", 9, 3), HORIZON))
    baseline = "HiGHS, faster method"
    with Comparison("OPT_LP, a thousand arms", baseline, target=3) as table:
        compare(table, "uniform", (1000, 20), budget)
    with Comparison("OPT_LP, many arms", baseline, target=None if quick else 100) as table:
        compare(table, "uniform", (10_000 if quick else 100_000, 50), budget)
    with Comparison("OPT_LP, other instances (arms × resources)", baseline, floor=0.9) as table:
        for shape in [(5, 1), (200, 200), (2000, 10), *([] if quick else [(20, 2000), (5000, 500)])]:
            for kind in ("uniform", "scarce", "reward follows use", "ads"):
                compare(table, kind, shape, budget)


if __name__ == "__main__":
    import sys

    main("--quick" in sys.argv)
