"""Worlds of real traffic for a live learner, each with the LP that knows its means."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import optimize, stats

HOUR, DAY = 3600, 86_400
CLICK_RATES = np.array([0.001, 0.004, 0.01, 0.02])
QUALITIES = np.array([0.45, 0.55, 0.58, 0.68, 0.72, 0.8, 0.83, 0.86])
COSTS = np.array([0.0002, 0.0005, 0.0012, 0.002, 0.004, 0.008, 0.02, 0.05])
TAIL_MEAN = stats.lognorm(1.2, scale=math.exp(-0.72)).expect(lambda x: min(x, 50))


@dataclass
class World:
    """`pulls(random)` gives a function from a round and an arm to its expected reward, its reward and its cost.

    A reward comes `delay` seconds late, or never if it is not among the share `rated`. Until then it is `meanwhile`.
    """

    options: dict  # the learner's
    times: np.ndarray
    best: float
    pulls: Callable
    rival: dict = field(default_factory=dict)
    delay: float = 0
    rated: float = 1
    meanwhile: float | None = None


def optimum(rewards, costs, rounds, budget):
    """With a row of means for each phase, which lasts that many of `rounds`."""
    rewards, costs = np.atleast_2d(rewards, costs)
    rows = np.vstack([costs.ravel(), np.kron(np.eye(len(rewards)), np.ones(rewards.shape[1]))])
    return -optimize.linprog(-rewards.ravel(), rows, [budget, *rounds]).fun


def heavy_tail(random, count):
    return np.minimum(random.lognormal(-0.72, 1.2, count), 50).tolist()


def rare(rates=CLICK_RATES, rounds=100_000, max_reward=1):
    def pulls(random):
        coins, means = random.random(rounds).tolist(), np.asarray(rates).tolist()
        return lambda now, arm: (means[arm], float(coins[now] < means[arm]), 1.0)

    options = {"arms": len(rates), "budgets": [rounds / 2], "horizon": rounds, "max_consumption": [1]}
    return World(options | {"max_reward": max_reward}, np.arange(rounds), max(rates) * rounds / 2, pulls)


def routing(loose=50, by_clock=False, qualities=QUALITIES, costs=COSTS, budget=90, **feedback):
    rounds = 30_000

    def pulls(random):
        coins, sizes, means, prices = (
            random.random(rounds).tolist(),
            heavy_tail(random, rounds),
            qualities.tolist(),
            costs.tolist(),
        )
        return lambda now, arm: (means[arm], float(coins[now] < means[arm]), prices[arm] * sizes[now])

    options = {"arms": len(costs), "budgets": [budget], "max_consumption": loose * costs[:, None]}
    options |= {"ends_at": 30 * DAY} if by_clock else {"horizon": rounds}
    best = optimum(qualities, costs * TAIL_MEAN, [rounds], budget)
    return World(options, np.arange(rounds) * 30 * DAY / rounds, best, pulls, **feedback)


def ads(rates=CLICK_RATES, converts=0.15, days=5):
    daily, hours = 24_000, (np.arange(24_000) + 0.5) / 1000
    traffic = np.cumsum(1 + 0.8 * np.sin(2 * np.pi * (hours - 9) / 24))
    arrivals = np.interp(hours / 24, traffic / traffic[-1], hours)
    medians = 0.02 * (1 + 0.5 * np.sin(2 * np.pi * (arrivals - 12) / 24))
    bids, chances = np.tile([0.01, 0.02, 0.05], len(rates)), np.repeat(rates, 3) * converts
    worth = 40 * TAIL_MEAN * chances

    def pulls(random):
        prices = (np.tile(medians, days) * random.lognormal(0, 0.6, days * daily)).tolist()
        coins, values = random.random(days * daily).tolist(), heavy_tail(random, days * daily)
        arms = list(zip(bids.tolist(), chances.tolist(), worth.tolist(), strict=True))

        def pull(now, arm):
            bid, chance, mean = arms[arm]
            if prices[now] > bid:
                return 0.0, 0.0, 0.0
            return mean, 40 * values[now] * (coins[now] < chance), prices[now]

        return pull

    z, hour = np.log(bids / medians[:, None]) / 0.6, arrivals.astype(int)
    won, paid = stats.norm.cdf(z), medians[:, None] * math.exp(0.18) * stats.norm.cdf(z - 0.6)
    hourly = [np.array([each[hour == h].mean(axis=0) for h in range(24)]) for each in (won * worth, paid)]
    options = {"arms": len(bids), "budgets": [60], "period": DAY, "max_consumption": bids[:, None]}
    times = np.concatenate([day * DAY + arrivals * HOUR for day in range(days)])
    best = days * optimum(*hourly, np.bincount(hour), 60)
    return World(options, times, best, pulls, {"prior": 1000, "alike": 3}, delay=6 * HOUR, meanwhile=0.0)


def unbounded(means, max_reward=None):
    def pulls(random):
        noise = random.normal(0, 5, 3000).tolist()
        return lambda now, arm: (means[arm], means[arm] + noise[now], 0.0)

    options = {"arms": len(means), "budgets": [], "horizon": 3000, "max_reward": max_reward}
    return World(options, np.arange(3000), 3000 * max(means), pulls, {"deviation": 5})


def markdown(tops, declared=True, stock=4000):
    """Values are uniform up to each of `tops` in turn."""
    prices, rounds = np.arange(1, 11) / 10, 20_000
    chances, length = (1 - prices / np.array(tops)[:, None]).clip(0), rounds // len(tops)

    def pulls(random):
        coins, sold, asked = random.random(rounds).tolist(), chances.tolist(), prices.tolist()

        def pull(now, arm):
            cost = float(coins[now] < sold[now // length][arm])
            return cost * asked[arm], cost * asked[arm], cost

        return pull

    options = {"arms": 10, "budgets": [stock], "horizon": rounds, "max_consumption": [1]}
    options |= {"max_reward": prices, "all_or_nothing": True} if declared else {}
    best = optimum(chances * prices, chances, [length] * len(tops), stock)
    return World(options, np.arange(rounds), best, pulls, {"prices": prices, "memory": 2000})
