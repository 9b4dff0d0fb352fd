"""What `bwk.Learner` earns with its defaults in simulated *worlds* that have the difficulties of real traffic.

Each figure is the expected reward as a percentage of the optimum, which is the LP that knows every arm's true means.
Hannan's mean has ± two standard errors. The peer is Thompson sampling with an LP. It is told how many rounds are to
come, the kind of reward and which bids are for the same ad, and it forgets only in worlds where demand changes.

| World | What happens in it |
|---|---|
| Rare clicks | Four ads have click rates of 0.1% to 2%, and the budget covers half of 100,000 rounds |
| Routing | 30,000 requests go to eight language models. Costs are heavy-tailed, so the declared bound on a cost is \
many times its mean |
| Ads | Four ads with three bids each run for five days on a daily budget. Traffic and prices vary by the hour |
| Rewards | Three arms have no budget, and normal rewards far outside 0 to 1 |
| Markdown pricing | 4,000 items are offered to 20,000 customers at ten prices, and demand changes on the way |
"""

import functools
import sys
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from benchmarks.harness import SEED, row, table, target
from benchmarks.worlds import HOUR, ads, markdown, rare, routing, unbounded
from hannan import bwk
from hannan.runtime.threads import CORES

LATE = 20 * HOUR
GAINS, LOSSES = [20, 50, 30], [-20, -50, -30]

# Each world, with the percentage of its LP to earn on average.
TARGETS = {
    "Rare clicks": (rare, 98),
    "Routing, cost bound 50× the mean": (routing, 99.5),
    "Routing, cost bound 1,000×": (lambda: routing(1000), 98.5),
    "Routing, cost bound 50×, rewards 20 hours late": (lambda: routing(delay=LATE), 99),
    "Routing, cost bound 200×, rewards 20 hours late": (lambda: routing(200, delay=LATE), 99),
    "Routing, cost bound 50×, a tenth of rewards reported": (lambda: routing(rated=0.1), 98.5),
    "Routing, cost bound 200×, a tenth of rewards reported": (lambda: routing(200, rated=0.1), 98.5),
    "Routing, cost bound 50×, an end time and no horizon": (lambda: routing(by_clock=True), 99),
    "Ads, a daily budget, conversions 6 hours late": (ads, 80),
    "Rewards of 20 to 50, no `max_reward`": (lambda: unbounded(GAINS), 99),
    "Rewards of 20 to 50, `max_reward` wrongly 1": (lambda: unbounded(GAINS, 1), 99),
    "Rewards of −50 to −20, no `max_reward`": (lambda: unbounded(LOSSES), 99),
    "Rewards of −50 to −20, `max_reward` wrongly 1": (lambda: unbounded(LOSSES, 1), 99),
    "Markdown pricing, demand falls": (lambda: markdown([1, 0.5]), 94),
    "Markdown pricing, demand rises": (lambda: markdown([0.5, 1]), 93),
}
WORST_RARE = 90


def variants():
    """Drawn afresh with each seed, so that nothing can have been tuned to them."""
    g = np.random.default_rng(SEED)
    rates, qualities = g.uniform(0.002, 0.04, 8), np.sort(g.uniform(0.3, 0.9, 6))
    costs, tops = np.sort(np.exp(g.uniform(-8.5, -3.5, 6))), g.uniform(0.4, 1.2, 4)
    models = {"qualities": qualities, "costs": costs, "budget": 30_000 * float(np.median(costs))}
    return {
        "Rare clicks: 8 random rates, no `max_reward`": lambda: rare(rates, 30_000, None),
        "Routing: 6 random models, cost bound 300×, an end time, a third of rewards reported, late": lambda: routing(
            300, True, **models, delay=LATE, rated=1 / 3
        ),
        "Routing: the same models, a reward of 0 until the true one comes": lambda: routing(
            **models, delay=LATE, meanwhile=0.0
        ),
        "Ads: 2 random ads that convert more, for 2 days": lambda: ads(rates[:2], 0.6, 2),
        "Markdown pricing: 4 random levels of demand, prices undeclared": lambda: markdown(tops, False),
        "Markdown pricing: demand slides to half": lambda: markdown(np.linspace(1, 0.5, 20)),
    }


class Pull(NamedTuple):
    arm: int | None


class Thompson:
    """Every 20 rounds it draws each arm's means, and solves the LP for what is left. It is told the rounds to come.

    Rewards are counted, over costly pulls, with a Beta(1, `prior`) prior, and so are worth alike or their `prices`; or
    they are normal with a known `deviation`. It forgets over `memory` rounds. Each run of `alike` arms is known to
    share its chance of a reward.
    """

    def __init__(self, world, random, prior=1, prices=None, deviation=None, memory=np.inf, alike=1):
        self.random, self.prior, self.prices, self.deviation, self.memory = random, prior, prices, deviation, memory
        arms, self.budget = world.options["arms"], sum(world.options["budgets"])
        self.needs = np.broadcast_to(np.ravel(world.options.get("max_consumption", 0)), arms).tolist()
        self.span = int((world.times < world.options.get("period", np.inf)).sum())
        self.pulls, self.costly, self.spent, self.rated, self.hits, self.earned = ([0.0] * arms for _ in range(6))
        self.now, self.left, self.planned, self.alike = 0, 0, [], alike

    def decide(self):
        if self.now % self.span == 0:
            self.left = self.budget
        if not self.planned:
            self.planned = self.plan(1 if self.now < 100 else 20)
        self.now, arm = self.now + 1, self.planned.pop()
        return Pull(arm if arm < len(self.needs) and self.needs[arm] <= self.left else None)

    def plan(self, rounds):
        tallies = self.pulls, self.costly, self.spent, self.rated, self.hits, self.earned
        pulls, costly, spent, rated, hits, earned = faded = np.array(tallies) * (1 - rounds / self.memory)
        self.pulls, self.costly, self.spent, self.rated, self.hits, self.earned = faded.tolist()
        if self.deviation:
            means = self.random.normal(earned / np.maximum(rated, 1), self.deviation / np.sqrt(rated + 1e-12))
            return [int(means.argmax())] * rounds
        costs = self.random.beta(1 + costly, 1 + pulls - costly)
        if self.prices is None:
            hits, rated = (each.reshape(-1, self.alike).sum(axis=1) for each in (hits, rated))
            rewards = costs * self.random.beta(1 + hits, self.prior + np.maximum(rated - hits, 0)).repeat(self.alike)
            costs *= spent / np.maximum(costly, 1)
        else:
            rewards = costs * self.prices
        rewards, costs = np.append(rewards * (np.array(self.needs) <= self.left), 0), np.append(costs, 0)
        # With one budget, some mix of two arms is optimal.
        pace = max(self.left, 0) / (self.span - self.now % self.span)
        shares = ((pace - costs) / np.maximum(costs[:, None] - costs, 1e-300)).clip(0, 1)
        values = np.where(costs <= pace, shares * rewards[:, None] + (1 - shares) * rewards, -1)
        dear, cheap = np.unravel_index(values.argmax(), values.shape)
        return np.where(self.random.random(rounds) < shares[dear, cheap], dear, cheap).tolist()

    def observe(self, pull, reward, consumption):
        cost = sum(consumption)
        self.left -= cost
        self.pulls[pull.arm] += 1
        self.costly[pull.arm] += cost > 0
        self.spent[pull.arm] += cost
        if reward is not None and (cost or not consumption):
            self.rated[pull.arm] += 1
            self.hits[pull.arm] += reward > 0
            self.earned[pull.arm] += reward

    def add_reward(self, pull, reward, is_first):
        self.rated[pull.arm] += is_first
        self.hits[pull.arm] += reward > 0


@functools.cache
def built(name):
    return (TARGETS[name][0] if name in TARGETS else variants()[name])()


def share(name, is_rival, run):
    """One run's expected reward, as a percentage of the LP's."""
    world, random, now = built(name), np.random.default_rng([SEED, run]), 0.0
    pull, rated = world.pulls(random), (random.random(len(world.times)) < world.rated).tolist()
    if is_rival:
        learner = Thompson(world, random, **world.rival)
        add_reward = functools.partial(learner.add_reward, is_first=world.meanwhile is None)
    else:
        learner = bwk.Learner(**world.options, seed=1000 * SEED + run, clock=lambda: now)
        add_reward = learner.add_reward
    waiting, total, spent, resources = deque(), 0.0, 0.0, len(world.options["budgets"])
    for played, now in enumerate(world.times.tolist()):
        while waiting and waiting[0][0] <= now:
            add_reward(*waiting.popleft()[1:])
        if (decision := learner.decide()).arm is None:
            continue
        mean, reward, cost = pull(played, decision.arm)
        total, spent, reward = total + mean, spent + cost, reward if rated[played] else None
        if world.delay and reward not in (None, world.meanwhile):
            waiting.append((now + world.delay, decision, reward))
        learner.observe(decision, world.meanwhile if world.delay else reward, [cost] * resources)
    periods = now // world.options.get("period", np.inf) + 1
    assert spent <= periods * sum(world.options["budgets"]) * (1 + 1e-9)
    return 100 + 100 * (total - world.best) / abs(world.best)


def compare(pool, name, runs):
    ours, theirs = (
        np.array(list(pool.map(functools.partial(share, name, is_rival), range(runs)))) for is_rival in (False, True)
    )
    margin = 2 * ours.std(ddof=1) / np.sqrt(runs)
    row(
        name,
        str(runs),
        f"{ours.mean():.2f} ± {margin:.2f}",
        *(f"{it:.1f}" for it in (ours.min(), theirs.mean(), theirs.min())),
    )
    return ours


def main(quick=False):
    columns = "World", "Runs", "Hannan", "Its worst run", "Thompson", "Its worst run"
    with ProcessPoolExecutor(CORES) as pool:
        table("Late rewards, loose bounds, the clock and drift", *columns)
        earned = {
            name: compare(pool, name, 2 if quick else 200 if build is rare else 30)
            for name, (build, _) in TARGETS.items()
        }
        table("Variants drawn from this run's seed", *columns)
        for name in variants():
            compare(pool, name, 2 if quick else 10)
    for name, (_, least) in TARGETS.items():
        mean = earned[name].mean()
        target(f"{name}: reward, as a share of the optimum", f"at least {least}%", f"{mean:.2f}%", mean >= least)
    worst = earned["Rare clicks"].min()
    target(
        "Rare clicks: the worst run's share of the optimum",
        f"at least {WORST_RARE}%",
        f"{worst:.1f}%",
        worst >= WORST_RARE,
    )


if __name__ == "__main__":
    main("--quick" in sys.argv)
