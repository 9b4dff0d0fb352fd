"""The cross-checks of OPT_LP."""

from dataclasses import replace

import numpy as np
import pytest

from hannan import bwk
from hannan.bwk import checks
from hannan.runtime.driver import Driver

pytestmark = pytest.mark.needs_cvxpy


def instance(reward_unit=1.0, budget_units=(1, 1, 1), budgets=(250, 200, 900), arms=30):
    means = np.random.default_rng(1).random((arms, 4))
    return bwk.from_means(
        means[:, 0] * reward_unit, means[:, 1:] * budget_units, np.multiply(budgets, budget_units), 1000
    )


def verdicts(result):
    return [check.verdict for check in result.checks]


AWKWARD = {
    "plain": instance(),
    "tiny": instance(1e-9, (1e9, 1e-9, 1)),
    "huge": instance(1e9, (1e-9, 1, 1e9)),
    "scarce": instance(budgets=(1e-6, 200, 900)),
    "zero budget": bwk.from_means([1, 0.5], [[1, 0], [0, 1]], [0, 10], 100),
    "no resources": bwk.from_means([1, 0.5], [], [], 100),
    "no rewards": bwk.from_means([0, -1], [[1], [0.5]], [10], 100),
    "forbidden arm": bwk.from_means([1, -1e9, 2], [[1], [0], [1e9]], [10], 100),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_right_answers_are_agreed(name):
    assert verdicts(bwk.solve(AWKWARD[name], check=True)) == ["agreed", "agreed"]
    assert verdicts(bwk.solve(AWKWARD[name], algorithm="hedge", rounds=3, check=True)) == ["agreed", "agreed"]


@pytest.mark.parametrize("name", ["plain", "tiny", "huge", "scarce"])
def test_corrupted_answers_are_caught(name):
    result = bwk.solve(AWKWARD[name])

    def recheck(**changes):
        return verdicts(checks.check_result(AWKWARD[name], replace(result, **changes), Driver()))

    assert recheck(lower=result.lower * 1.0001) == ["disagreed", "disagreed"]
    assert recheck(upper=result.upper * 0.9999) == ["disagreed", "disagreed"]
    assert recheck(distribution=result.distribution * 1.0001) == ["agreed", "disagreed"]
    assert recheck(distribution=result.distribution * 0.9999) == ["agreed", "disagreed"]
    assert recheck(prices=result.prices * 0.9) == ["agreed", "disagreed"]


def test_a_large_lp_is_skipped_with_its_size():
    optimum, bounds = bwk.solve(instance(arms=60_000), check=True).checks
    assert (optimum.verdict, bounds.verdict) == ("skipped", "agreed")
    assert "60,000 arms and 3 resources" in optimum.detail
