"""OPT_LP, the LP optimum of bandits with knapsacks, to a relative accuracy of 1e-6, beside HiGHS through SciPy.

Hannan's time includes building the instance, and HiGHS gets the faster of its two methods. A size is arms ×
resources. *Uniform* instances have uniform random means. *Scarce* ones have budgets 100 to 10,000 times smaller. In
*reward follows use*, an arm's reward is nearly its mean consumption. In *ads*, each arm uses one resource.
"""

import sys

import numpy as np
from scipy.optimize import linprog

from benchmarks import inputs
from benchmarks.harness import SEED, Comparison, race, timed
from hannan import bwk

HORIZON = 10_000


def means(kind, arms, resources, seed=SEED):
    """Rewards, consumption and budgets."""
    random = np.random.default_rng(seed)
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


def plain_lp(rewards, consumption, budgets, method, time_limit):
    rows = np.vstack([consumption.T, np.ones(len(rewards))])
    solution = linprog(-rewards, rows, np.append(budgets, HORIZON), method=method, options={"time_limit": time_limit})
    return -solution.fun if solution.success else None


def compare(comparison, kind, shape, budget, cap):
    instance = [inputs.shared(part) for part in means(kind, *shape)]
    ours, result = timed(lambda: bwk.solve(bwk.from_means(*instance, HORIZON)), budget)
    theirs, optimum = race(
        lambda *how: plain_lp(*instance, *how), ("highs-ipm", "highs-ds"), comparison.cap(ours, cap), budget
    )
    assert result.status == "converged", kind
    assert optimum is None or result.lower * (1 - 1e-6) <= optimum <= result.upper * (1 + 1e-6), kind
    comparison.add(f"{kind}, {inputs.size(shape)}", theirs, ours, capped=optimum is None)


def main(quick=False):
    budget = 0.05 if quick else 0.1
    baseline = "the LP in HiGHS"
    with Comparison("OPT_LP of 1,000 arms and 20 resources", baseline, target=3) as comparison:
        compare(comparison, "uniform", (1000, 20), 0.3, 1)
    with Comparison("OPT_LP of 100,000 arms and 50 resources", baseline, target=100) as comparison:
        compare(comparison, "uniform", (100_000, 50), 0.3, 3)
    with Comparison("OPT_LP of other instances", baseline, floor=0.9) as comparison:
        for shape in [(5, 1), (200, 200), (2000, 10), *([] if quick else [(20, 2000), (3000, 300)])]:
            for kind in ("uniform", "scarce", "reward follows use", "ads"):
                compare(comparison, kind, shape, budget, 0.5)


if __name__ == "__main__":
    main("--quick" in sys.argv)
