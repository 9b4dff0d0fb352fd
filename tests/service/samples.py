"""A problem of every kind, and a strict comparison of what comes back."""

import dataclasses

import numpy as np

from hannan import bwk, games, ranking

CHICKEN = games.from_payoffs(
    [[[6, 2], [7, 0]], [[6, 7], [2, 0]]], title="Chicken", players=["Zoë", ""], actions=[["swerve", "dare"]] * 2
)
PENNIES = games.from_costs([[[1, -1], [-1, 2]], [[-1, 1], [1, -2]]])
RANDOM = games.from_costs(np.random.default_rng(0).random((3, 4, 3, 2)))
AUCTION = games.auction("second-price", [1, 0.8], [0, 0.5, 1], title="Vase", players=["a", "b"])
ROADS = games.congestion(
    {"ring": [1], "bridge": [0, 0.3]},
    [
        {"count": 3, "weight": 1.5, "name": "van", "routes": [["bridge"], ["ring", "bridge"], []]},
        {"routes": [["ring"]]},
    ],
    title="Town",
)
NETWORK = games.polymatrix(
    [
        {"between": [1, 0], "payoffs": np.arange(12).reshape(2, 2, 3)},
        {"between": [1, 2], "payoffs": np.ones((2, 2, 1))},
    ],
    players=["x", "y", "z"],
)
SYMMETRIC = games.symmetric(6, 2, payoff=lambda action, counts: action - counts[action] / 3)
STREETS = games.network(
    [("a", "b", 1, 2), {"from": "a", "to": "b", "time": 2, "toll": 1, "name": "ring"}, ("b", "c", 0)],
    {("a", "c"): 5, ("a", "b"): 1},
    {"a": {"x": 0, "y": 0, "through": False}, "b": (1, 0), "c": None},
    toll_factor=0.5,
    title="Streets",
)
TWO_ARMS = bwk.from_means([1, 1], [[1, 0], [0, 1]], [50, 50], 100, title="Two", arms=["a", "b"], resources=["x", "y"])
NO_BUDGETS = bwk.from_means([0.2, 0.5], np.empty((2, 0)), [], 10)
PRICES = bwk.from_outcomes(
    [0.5, 0.25, 0.1], [1, 2, 3], [[1], [1], [2]], [20], 100, starts=[0, 2, 3], max_reward=[4, 3], arms=["low", "high"]
)
TABLE = bwk.from_rows([[1, 0], [0, 2], [1, 1]], [[1, 2]] * 3, [4], {"kind": list("aba"), "size": [1, None, 2]})
RATES = ranking.from_win_rates([[0.5, 0.7, 0.2], [0.3, 0.5, np.nan], [0.8, np.nan, 0.5]], agents=["r", "p", "s"])
SCORES = ranking.from_scores([[0, 3], [1, 0]], lower_is_better=True)
TASKS = ranking.from_tasks([[1, 20], [2, 10], [0, 0]], tasks=["maze", "chess"])
MATCHES = ranking.from_matches([("a", "b", "a"), ("b", "c", "tie"), ("c", "a", "c"), ("a", "b", "b")])

FOREVER = {"algorithm": "hedge", "rounds": 10**10}  # longer than any test, but not refused as endless


def assert_same(actual, expected, path="", but=("seconds",)):
    """Equal to the last bit, and of the same types."""
    if isinstance(expected, np.generic):
        expected = expected.item()
    if isinstance(actual, np.generic):
        actual = actual.item()
    assert type(actual) is type(expected), path
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            if field.name not in but:
                assert_same(getattr(actual, field.name), getattr(expected, field.name), f"{path}.{field.name}", but)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(actual, expected, path, strict=True)
    elif isinstance(expected, dict):
        assert_same(list(actual.items()), list(expected.items()), path, but)
    elif isinstance(expected, tuple | list):
        assert len(actual) == len(expected), path
        for i, pair in enumerate(zip(actual, expected, strict=True)):
            assert_same(*pair, f"{path}[{i}]", but)
    elif isinstance(expected, Exception):
        assert actual.args == expected.args, path
    else:
        assert actual == expected, path
