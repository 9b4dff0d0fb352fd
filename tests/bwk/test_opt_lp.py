import threading
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from hannan import bwk
from hannan.errors import Cancelled, InvalidInput
from hannan.model.online.options import Algorithm


def lp_optimum(rewards, consumption, budgets, horizon):
    rows = np.vstack([np.transpose(consumption), np.ones(len(rewards))])
    return -linprog(-np.asarray(rewards), rows, np.append(budgets, horizon)).fun


def assert_certified(instance, result):
    """The bounds follow from the answer by weak duality."""
    pulls = float(instance.horizon) * result.distribution
    assert min(pulls.min(), result.prices.min(initial=0)) >= 0
    assert result.distribution.sum() <= 1 + 1e-14
    assert (pulls @ instance.consumption <= instance.budgets * (1 + 1e-14)).all()
    assert result.use == pytest.approx(pulls @ instance.consumption, rel=1e-12, abs=0)
    assert result.lower == pytest.approx(pulls @ instance.rewards, rel=1e-12, abs=0)
    profit = max(0, (instance.rewards - instance.consumption @ result.prices).max())
    assert result.upper == pytest.approx(result.prices @ instance.budgets + instance.horizon * profit, rel=1e-9, abs=0)


def solved(*arguments):
    instance = bwk.from_means(*arguments)
    result = bwk.solve(instance)
    assert_certified(instance, result)
    assert result.status == "converged"
    assert result.gap <= 1e-6 * result.lower
    return result


def random_means(kind, seed):
    random = np.random.default_rng(seed)
    arms, resources = {"many arms": (3000, 8), "many resources": (12, 400)}.get(kind, random.integers(1, (60, 9)))
    rewards, consumption = random.random(arms), random.random((arms, resources))
    budgets = 1000 * random.uniform(0.01, 0.7, resources)
    if kind == "ties":
        rewards, consumption, budgets = rewards.round(), consumption.round(), np.full(resources, 250.0)
    elif kind == "sparse":
        consumption *= random.random(consumption.shape) < 0.3
        budgets *= random.random(resources) < 0.7
    elif kind == "losses":
        rewards -= 0.7
    elif kind == "scarce":
        budgets *= 10 ** random.uniform(-4, 0, resources)
    elif kind == "proportional":
        rewards = consumption.sum(axis=1)
    return rewards, consumption, budgets, 1000


KINDS = ["uniform", "ties", "sparse", "losses", "scarce", "proportional", "many arms", "many resources"]


@pytest.mark.parametrize("kind", KINDS)
def test_bounds_hold_the_lp_optimum_in_any_units(kind):
    for seed in range(8):
        rewards, consumption, budgets, horizon = means = random_means(kind, seed)
        money, *units = 10 ** np.random.default_rng(seed).uniform(-12, 12, 1 + len(budgets))
        optimum = lp_optimum(*means)
        assert solved(*means).lower == pytest.approx(optimum, rel=1e-6, abs=1e-12)
        rescaled = solved(money * rewards, consumption * units, budgets * units, horizon)
        assert rescaled.lower / money == pytest.approx(optimum, rel=1e-6, abs=1e-12)


def test_prices_are_the_worth_of_one_more_unit():
    rewards, consumption, budgets, horizon = random_means("uniform", 0)
    result = solved(rewards, consumption, budgets, horizon)
    more = [lp_optimum(rewards, consumption, budgets + step, horizon) for step in 1e-3 * np.eye(len(budgets))]
    assert result.prices == pytest.approx((np.array(more) - result.lower) / 1e-3, abs=1e-6)
    assert result.binding == tuple(result.prices > 0)
    assert set(result.binding) == {True, False}


def test_mixing_earns_twice_any_fixed_arm():
    result = solved([1, 1], np.eye(2), [500, 500], 1000)
    assert result.lower == pytest.approx(1000)
    assert result.distribution == pytest.approx([0.5, 0.5])
    assert result.binding == (True, True)


@pytest.mark.parametrize(
    ("rewards", "consumption", "budgets", "optimum", "distribution", "binding"),
    [
        ([5, 1], [[1, 0], [0, 1]], [0, 30], 30, [0, 0.3], (True, True)),  # a zero budget
        ([5, 1], [[1], [1]], [0], 0, [0, 0], (True,)),  # that every arm needs
        ([2, 1], [[1, 0, 0], [0, 0, 0]], [10, 7, 0], 110, [0.1, 0.9], (True, False, False)),  # unused resources
        ([2, 3, 1], [], [], 300, [0, 1, 0], ()),  # no resources
        ([0, 0], [[1], [0]], [10], 0, [0, 0], (False,)),
        ([-1, -2], [[1], [0]], [10], 0, [0, 0], (False,)),
    ],
)
def test_edge_cases(rewards, consumption, budgets, optimum, distribution, binding):
    result = solved(rewards, consumption, budgets, 100)
    assert (result.lower, result.upper) == pytest.approx((optimum, optimum), rel=1e-12, abs=0)
    assert result.distribution == pytest.approx(distribution, abs=1e-12)
    assert result.binding == binding


@pytest.mark.parametrize("horizon", [10**9, 10**15, 2**63 - 1])
def test_a_huge_horizon_leaves_only_the_budgets(horizon):
    for seed in range(10):
        rewards, consumption, budgets, _ = random_means("uniform", seed)
        optimum = lp_optimum(rewards, consumption, budgets, 1e9)
        assert solved(rewards, consumption, budgets, horizon).lower == pytest.approx(optimum, rel=1e-6)


def test_a_slow_lucrative_arm_mixes_with_a_free_one():
    result = solved([1e12, 1], [[1], [0]], [1], 10**12)
    assert result.lower == pytest.approx(2e12, rel=1e-6)


@pytest.mark.parametrize("algorithm", Algorithm)
def test_named_algorithms_close_in_on_the_optimum(algorithm):
    means = [0.9, 0.5, 0.2], [[1, 0.2], [0.3, 0.5], [0, 0.1]], [300, 300], 1000
    instance = bwk.from_means(*means)
    short, long = (bwk.solve(instance, algorithm=algorithm, rounds=rounds) for rounds in (20, 20_000))
    for result in (short, long):
        assert_certified(instance, result)
        assert result.lower - 1e-9 <= lp_optimum(*means) <= result.upper + 1e-9
    assert (short.status, short.algorithm, short.rounds, short.finish) == ("round_limit", algorithm, 20, None)
    assert long.gap < short.gap / 3


def test_a_named_algorithm_stops_at_the_tolerance():
    result = bwk.solve(bwk.from_means(*random_means("uniform", 0)), algorithm="rm+", tolerance=10)
    assert (result.status, result.finish) == ("converged", None)
    assert 1e-3 < result.gap <= 10


def test_limits_return_true_bounds():
    means = random_means("many arms", 0)
    instance, optimum = bwk.from_means(*means), lp_optimum(*means)
    for status, limit in [("round_limit", {"rounds": 3}), ("time_limit", {"time_limit": 1e-9})]:
        result = bwk.solve(instance, **limit)
        assert_certified(instance, result)
        assert result.status == status
        assert result.lower < optimum < result.upper
    assert bwk.solve(instance, rounds=20_000).status == "converged"


@pytest.mark.parametrize("algorithm", [None, "hedge"])
def test_progress_and_cancellation(algorithm):
    instance, cancel = bwk.from_means(*random_means("many arms", 0)), threading.Event()
    with pytest.raises(Cancelled):
        bwk.solve(instance, algorithm=algorithm, rounds=10**9, progress=lambda _: cancel.set(), cancel=cancel)


def test_bad_requests_name_the_option():
    with pytest.raises(InvalidInput, match="instance: must be a BwK instance"):
        bwk.solve([1, 2])
    with pytest.raises(InvalidInput, match="algorithm: must be one of"):
        bwk.solve(bwk.from_means([1], [[1]], [1], 1), algorithm="ucb")


def test_hundreds_of_advertisers():
    random = np.random.default_rng(0)
    rewards, budgets = random.random(600), random.uniform(0, 3, 300).round(1)
    means = rewards, rewards[:, None] * np.tile(np.eye(300), (2, 1)), budgets, 700
    result = solved(*means)
    assert result.finish == "lp"
    assert result.lower == pytest.approx(lp_optimum(*means))


@pytest.mark.needs_cvxpy
def test_the_example_mixes_three_prices_and_passes_its_cross_check():
    result = bwk.solve(bwk.read(Path(__file__).parents[2] / "examples" / "pricing.json"), check=True)
    assert result.lower == pytest.approx(224_500)
    assert np.count_nonzero(result.distribution) == 3
    assert dict(zip(result.resources, result.prices, strict=True)) == pytest.approx({"coats": 55, "courier slots": 13})
    assert {check.verdict for check in result.checks} == {"agreed"}
