"""The time of one simulated round, and of one live decision, on the [standard instances](#learning-quality).

Public code for bandits with knapsacks solves one LP with SciPy in every round, so that LP is the yardstick.
"""

import sys

import numpy as np
from scipy.optimize import linprog

from benchmarks.harness import Comparison, multiple, row, table, timed
from benchmarks.instances import standard
from hannan import bwk

HORIZON = 10_000


def one_lp(instance):
    """The seconds that scipy takes over the instance's relaxation, with nothing else that a round would need."""
    rows = np.vstack([instance.consumption.T, np.ones(len(instance.rewards))])
    limits = np.append(instance.budgets / instance.horizon, 1)
    seconds, answer = timed(lambda: linprog(-instance.rewards, rows, limits), 0.05)
    assert np.isclose(-answer.fun * instance.horizon, bwk.solve(instance).lower, rtol=1e-5)
    return seconds


def one_round(instance, policy, runs):
    """The seconds of a whole call, with its two yardsticks, over the rounds that the policy played."""
    seconds, result = timed(lambda: bwk.simulate(instance, policy, runs), 0.1)
    return seconds / result.policies[0].stopped_at.sum()


def one_pair(instance):
    """The seconds of a decide and an observe, where each arm yields its means."""
    rewards, consumption = instance.rewards.tolist(), instance.consumption.tolist()
    declared = (instance.declared.max_reward, instance.declared.max_consumption) if instance.declared else (1, 1)
    pairs = 0

    def play():
        nonlocal pairs
        learner, pairs = bwk.Learner(len(rewards), instance.budgets, instance.horizon, *declared), 0
        for _ in range(3000):
            decision = learner.decide()
            if decision.arm is not None:
                learner.observe(decision, rewards[decision.arm], consumption[decision.arm])
                pairs += 1

    return timed(play, 0.1)[0] / pairs


def main(quick=False):
    instances, runs = standard(HORIZON), 10 if quick else 100
    lps = {name: one_lp(instance) for name, instance in instances.items()}
    with Comparison("Simulating the default budget policy", "one SciPy LP a round", target=2000) as comparison:
        for name, instance in instances.items():
            comparison.add(name, lps[name], one_round(instance, None, runs))
    table("Simulating the other policies", "Policy", "Speed-up over one SciPy LP a round", "Worst")
    for policy in list(bwk.Policy)[1:]:
        ratios = [lps[name] / one_round(instance, policy, 8) for name, instance in instances.items()]
        row(policy, multiple(np.exp(np.log(ratios).mean())), multiple(min(ratios)))
    with Comparison("A `decide` and its `observe`, from Python", "one SciPy LP a round", floor=20) as comparison:
        for name, instance in instances.items():
            comparison.add(name, lps[name], one_pair(instance))


if __name__ == "__main__":
    main("--quick" in sys.argv)
