"""A result of every kind, from the examples and from awkward input. Each comes with its game, or None."""

from pathlib import Path

import numpy as np
import pandas as pd

from hannan import batch, bwk, games, online, ranking

EXAMPLES = Path(__file__).parents[2] / "examples"
AWKWARD = [
    *(f"meta-llama/Meta-Llama-3.1-long-context-{size}-Instruct-Turbo-quantized-2024-07-23" for size in ("8B", "70B")),
    "東京都千代田区丸の内一丁目の非常に長い名前を持つ言語モデルの第二版",
    "<script>alert(1)</script><img src=x.png>",
    "W" * 300,
    r"_$\frac{ and $",
]


def random(*shape):
    return np.random.default_rng(shape).random(shape)


def example(name):
    return games.read(EXAMPLES / name)


def of(call, game, *arguments, **options):
    return call(game, *arguments, **options), game


def awkward_game(*shape):
    names = {"players": AWKWARD[: len(shape)], "actions": [AWKWARD[:n] for n in shape], "title": AWKWARD[3]}
    payoffs = random(len(shape), *shape)
    return games.from_payoffs(1e7 * (payoffs - 0.8 * payoffs.mean(axis=0)), **names)


def awkward_instance():
    names = {"arms": AWKWARD, "resources": AWKWARD[:3], "title": AWKWARD[2]}
    return bwk.from_means(random(6), random(6, 3), [300] * 3, 1000, **names)


def awkward_network():
    links = [
        {"from": a, "to": b, "time": 1 + (i + j) % 3, "capacity": 1e5, "name": a}
        for i, a in enumerate(AWKWARD)
        for j, b in enumerate(AWKWARD)
        if 0 < abs(i - j) < 3
    ]
    nodes = [{"node": name, "x": k**3, "y": k % 2 * k**2} for k, name in enumerate(AWKWARD)]
    return games.network(links, {(AWKWARD[0], AWKWARD[-1]): 5e5}, nodes)


def awkward_table():
    rewards = {f"reward_{name}": random(200, 6)[:, k] for k, name in enumerate(AWKWARD)}
    return bwk.read_rows(pd.DataFrame(rewards | {f"cost_{name}": 1 + k // 3 for k, name in enumerate(AWKWARD)}), 300)


def arena(names, matches):
    draws = np.random.default_rng(0)
    pairs = draws.integers(len(names), size=(matches, 2))
    wins = draws.random(matches) < 1 / (1 + np.exp(3 * (pairs[:, 0] - pairs[:, 1]) / len(names)))
    return ranking.from_matches([(names[a], names[b], 1.0 * won) for (a, b), won in zip(pairs, wins, strict=True)])


def learner(arms, resources):
    playing = bwk.Learner(arms, [60] * len(resources), 200, 1, 1, resources=resources)
    for k in range(50):
        if (decision := playing.decide()).arm is not None and k < 45:
            playing.observe(decision, reward=k % 3 / 2, consumption=[0.3] * len(resources))
    return playing.state()


def online_learner():
    playing = online.Learner(30)
    for costs in random(20, 30):
        playing.observe(playing.decide(), costs=costs)
    return playing.state()


def log(arms):
    pulled = np.random.default_rng(0).integers(len(arms), size=900)
    columns = {"arm": pulled, "arm_name": np.array(arms)[pulled], "probability": 1 / len(arms), "explore": 1.0}
    return bwk.read_log(pd.DataFrame(columns | {"reward": random(900), f"used_{arms[0]}": 1000.0 * pulled}))


def uniform(game):
    return games.verify(game, [np.full(n, 1 / n) for n in game.shape]), game


def models(count):
    return [f"model-{k}" for k in range(count)]


SAMPLES = {
    "cce": lambda: of(games.solve, example("price-war.json"), check=True),
    "ce": lambda: of(games.solve, example("price-war.json"), "ce", "best"),
    "ce-awkward": lambda: of(games.solve, awkward_game(6, 6), "ce", "gini"),
    "nash": lambda: of(games.solve, games.read(EXAMPLES / "penalty-kick.csv", layout="zero-sum"), "nash"),
    "three-players-awkward": lambda: of(games.solve, awkward_game(3, 4, 5), select="entropy"),
    "large-table": lambda: of(games.solve, games.from_costs(random(2, 200, 200)), algorithm="rm", rounds=3),
    "history": lambda: of(games.solve, example("crossing.json"), algorithm="mw", rounds=200, history=True),
    "history-awkward": lambda: of(games.solve, awkward_game(3, 3), algorithm="mw", rounds=200, history=True),
    "congestion": lambda: of(games.solve, example("commute.json")),
    "auction": lambda: of(games.solve, example("auction.json")),
    "players-hundreds": lambda: of(games.solve, games.auction("all-pay", 1 + random(300), range(3)), rounds=9),
    "polymatrix": lambda: of(games.solve, example("neighbours.json")),
    "symmetric": lambda: of(games.solve, example("volunteers.csv"), select="best"),
    "counts": lambda: of(games.bounds, example("commute.json")),
    "bounds": lambda: of(games.bounds, example("price-war.json")),
    "bounds-awkward": lambda: of(games.bounds, awkward_game(3, 3, 3)),
    "equilibria": lambda: of(games.equilibria, example("crossing.json")),
    "equilibria-awkward": lambda: of(games.equilibria, awkward_game(6, 6)),
    "logit": lambda: of(games.logit, example("price-war.json")),
    "undominated": lambda: of(games.undominated, example("price-war.json")),
    "verify": lambda: uniform(example("commute.json")),
    "verify-awkward": lambda: uniform(awkward_game(*[2] * 6)),
    "network": lambda: of(games.solve, games.read_network(EXAMPLES / "town_links.csv")),
    "network-bounds": lambda: of(games.bounds, games.read_network(EXAMPLES / "town_links.csv")),
    "network-awkward": lambda: of(games.bounds, awkward_network()),
    "matches": lambda: (ranking.rank(ranking.read(EXAMPLES / "matches.csv")), None),
    "matches-awkward": lambda: (ranking.rank(arena(AWKWARD, 30_000), resamples=20), None),
    "matches-hundreds": lambda: (ranking.rank(arena(models(200), 30_000), resamples=20), None),
    "tasks": lambda: (ranking.rank(ranking.read(EXAMPLES / "task-scores.csv")), None),
    "tasks-awkward": lambda: (ranking.rank(ranking.from_tasks(random(6, 6), agents=AWKWARD, tasks=AWKWARD)), None),
    "win-rates": lambda: (ranking.rank(ranking.read(EXAMPLES / "win-rates.csv")), None),
    "opt-lp": lambda: (bwk.solve(bwk.read(EXAMPLES / "pricing.json")), None),
    "opt-lp-awkward": lambda: (bwk.solve(awkward_instance()), None),
    "simulation": lambda: (bwk.simulate(bwk.read(EXAMPLES / "pricing.json"), ["ucb", "paced-lagrange"], 5), None),
    "simulation-awkward": lambda: (bwk.simulate(awkward_instance(), ["ucb", "lagrange", "thompson"], 3), None),
    "sweep": lambda: (bwk.simulate(bwk.read_rows(EXAMPLES / "requests.csv", 3000), runs=2, sweep=True), None),
    "sweep-awkward": lambda: (bwk.simulate(awkward_table(), runs=2, sweep=True), None),
    "learner": lambda: (learner(["small", "medium", "large"], ["money"]), None),
    "learner-awkward": lambda: (learner(AWKWARD, AWKWARD), None),
    "online-learner": lambda: (online_learner(), None),
    "log": lambda: (log(AWKWARD), None),
    "evaluation": lambda: (bwk.evaluate(log(AWKWARD), 1), None),
    "batch": lambda: (batch.solve([example("crossing.json"), awkward_instance(), awkward_game(2, 2), "no game"]), None),
}
