"""Games for tests: the awkward cases on file, and seeded random games of every degenerate kind."""

import json
from pathlib import Path

import numpy as np

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
JSON_CASES = sorted(name for name in EXPECTED if name.endswith(".json"))
KINDS = ("uniform", "opposed", "ties", "copied", "dominated", "one-action", "constant", "zero-sum", "auction")


def case_payoffs(name):
    return np.array(json.loads((CASES / name).read_text())["payoffs"], dtype=float)


def random_costs(kind, seed):
    """A small game of two or three players."""
    random = np.random.default_rng(seed)
    players = 2 if kind == "zero-sum" else int(random.integers(2, 4))
    shape = random.integers(2, 7 if players == 2 else 5, players)
    if kind == "one-action":
        shape[random.integers(players)] = 1
    costs = random.random((players, *shape))
    if kind == "opposed":
        costs -= 0.9 * costs.mean(axis=0)
    elif kind == "ties":
        costs = np.floor(3 * costs)
    elif kind == "copied":
        costs[:, -1] = costs[:, 0]
    elif kind == "dominated":
        costs[0, -1] = costs[0, 0] + 0.1
    elif kind == "constant":
        costs[0] = 0.5
    elif kind == "zero-sum":
        costs[1] = -costs[0]
    elif kind == "auction":
        bids = np.indices(shape) / shape.max()
        wins = bids == bids.max(axis=0)
        costs = (bids - random.uniform(0.5, 1, (players, *[1] * players))) * wins / wins.sum(axis=0)
    return costs
