"""Simulated rounds and live decisions, against the one scipy LP a round that public BwK code solves."""

import sys
from collections import deque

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
    declared = (instance.declared.max_reward, instance.declared.max_consumption) if instance.declared else ()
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


def live_share(instance, delay, runs):
    """A live learner's share of OPT_LP when each outcome comes `delay` rounds late. Each arm has one outcome."""
    table, told, earned = instance.outcomes, instance.declared, 0.0
    for seed in range(runs):
        limits = len(instance.rewards), instance.budgets, instance.horizon
        learner = bwk.Learner(*limits, told.max_reward, told.max_consumption, seed, all_or_nothing=told.all_or_nothing)
        waiting = deque()
        for level in np.random.default_rng(seed).random(instance.horizon + delay - 1).tolist():
            waiting.append(learner.decide())
            if len(waiting) == delay and (arm := (decision := waiting.popleft()).arm) is not None:
                success = level < table.probability[arm]
                learner.observe(decision, success * table.reward.item(arm), success * table.consumption[arm])
        earned += learner.state().reward
    return earned / runs / bwk.solve(instance).upper


def main(quick=False):
    instances, runs = standard(HORIZON), 10 if quick else 100
    lps = {name: one_lp(instance) for name, instance in instances.items()}
    with Comparison("A simulated round of the default policy", "one scipy LP", target=2000) as comparison:
        for name, instance in instances.items():
            comparison.add(name, lps[name], one_round(instance, None, runs))
    table("A simulated round of the other policies", "Policy", "Speed-up over one scipy LP", "Least")
    for policy in list(bwk.Policy)[1:]:
        ratios = [lps[name] / one_round(instance, policy, 8) for name, instance in instances.items()]
        row(policy, multiple(np.exp(np.log(ratios).mean())), multiple(min(ratios)))
    with Comparison("A decide and an observe from Python", "one scipy LP", floor=20) as comparison:
        for name, instance in instances.items():
            comparison.add(name, lps[name], one_pair(instance))

    table("A live learner's percentage of OPT_LP", "Instance", "1 pending", "64 pending")
    for name in ("price5", "price50", "ads", "four-prices"):
        shares = (100 * live_share(instances[name], delay, 1 if quick else 10) for delay in (1, 64))
        row(name, *(f"{share:.1f}" for share in shares))


if __name__ == "__main__":
    main("--quick" in sys.argv)
