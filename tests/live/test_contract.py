"""A learner behaves the same in this process, through Client and through AsyncClient."""

import dataclasses
import math
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hannan import bwk, online
from hannan.bwk import Reason, Receipt
from hannan.errors import InvalidInput
from tests.service.samples import assert_same

PRICES = [29.9, 34.9, 39.9, 44.9]


@pytest.fixture
def eager(new):
    """One arm, and a policy that pulls it whenever it fits."""
    return lambda budget=3, horizon=100, need=1, **options: new(
        bwk.Learner, 1, [budget], horizon, 1, [need], policy="primal-dual", **options
    )


@pytest.fixture(params=["bwk", "hedge", "exp3"])
def either(request, new, eager):
    """Makes a learner of each kind, with an outcome for it and one that it must refuse."""
    if request.param == "bwk":
        return eager, (1, [0.5]), (1, [1, 1])
    good, bad = ((0.5,), (2,)) if request.param == "exp3" else (([0, 1],), ([0, 1, 1],))
    return lambda **options: new(online.Learner, 2, request.param, **options), good, bad


def test_selling_goes_exactly_as_in_the_library(new):
    options = {"arms": list("abçd"), "budgets": [20, 9.5], "horizon": 100, "resources": ["stock", "=fee"], "seed": 5}
    options |= {"max_reward": PRICES, "max_consumption": [[1, 0.1], [1, 0.2], [1, 0], [1, 1]], "all_or_nothing": True}
    learner, model = new(bwk.Learner, **options), bwk.Learner(**options)
    for value in np.random.default_rng(0).uniform(25, 47, 30):
        decisions = [learner.decide(), *learner.decide_batch(3)]
        assert decisions == model.decide_batch(4)
        outcomes = [
            (it.id, sold * PRICES[it.arm], sold * np.array(options["max_consumption"][it.arm]))
            for it in decisions
            if it.arm is not None and (sold := value >= PRICES[it.arm]) is not None
        ]
        assert learner.observe_batch(outcomes) == model.observe_batch(outcomes)
    assert model.state().spent[0] > 15
    assert_same(learner.state(), model.state())
    assert_same(bwk.Learner.restore(learner.snapshot()).state(), model.state())


@pytest.mark.parametrize("algorithm", ["predictive-rm+", "exp3"])
def test_a_single_player_goes_exactly_as_in_the_library(new, algorithm, tmp_path):
    options = {"horizon": 50, "cost_range": (-1, 3), "seed": 2, "expires_after": None}
    learner, model = new(online.Learner, 3, algorithm, **options), online.Learner(3, algorithm, **options)
    for costs in np.random.default_rng(0).uniform(-1, 3, (10, 3)):
        decision, *_ = decisions = [learner.decide(), *learner.decide_batch(1)]
        assert decisions == model.decide_batch(2)
        outcome = {"cost": costs[decision.action]} if algorithm == "exp3" else {"costs": costs}
        assert learner.observe(decision, **outcome) == model.observe(decision.id, **outcome)
        if algorithm != "exp3":
            assert learner.update(costs[::-1]) is model.update(costs[::-1])
    assert_same(learner.strategy, model.strategy)
    assert_same(learner.state(), model.state())
    learner.save(tmp_path / "saved")
    assert online.Learner.load(tmp_path / "saved").decide_batch(9) == model.decide_batch(9)


def test_an_ordinary_bandit_has_no_budgets(new):
    learner = new(bwk.Learner, 2, [], 10)
    assert learner.observe(learner.decide(), 0.5).counted
    assert (learner.state().reward, learner.state().mean_consumption.shape) == (0.5, (2, 0))


def test_each_reason_for_no_arm_is_told_apart(eager):
    learner = eager(budget=1, horizon=3)
    first = learner.decide()
    assert learner.decide().reason is Reason.RESERVED
    learner.observe(first, 1, 1)
    assert learner.decide().reason is Reason.BUDGET_SPENT
    assert learner.decide().reason is Reason.HORIZON_REACHED
    learner.top_up([1])
    learner.extend(1)
    assert learner.decide().arm == 0
    assert (learner.state().rounds, learner.state().horizon, learner.state().budgets[0]) == (4, 4, 2)


def test_an_outcome_counts_once_and_never_after_a_cancellation(either):
    make, good, _ = either
    learner = make()
    observed, cancelled = learner.decide_batch(2)
    assert learner.cancel(cancelled) == Receipt(counted=True)
    first, again, refused = learner.observe_batch([(observed, *good), (observed.id, *good), (cancelled, *good)])
    assert (first, again, refused.reason) == (
        Receipt(True),
        Receipt(False),
        "2 was cancelled, so it can have no outcome",
    )
    assert learner.cancel(observed) == learner.cancel(cancelled) == Receipt(counted=False)
    assert learner.state().pending == 0


def test_a_decision_expires_and_one_late_report_counts(either):
    make, good, _ = either
    learner = make(expires_after=0.001)
    observed, cancelled = learner.decide(), learner.decide()
    time.sleep(0.002)
    assert learner.expire()[-1] == cancelled.id
    assert (learner.state().pending, learner.state().expired) == (0, 2)
    assert learner.observe_batch([(observed, *good)] * 2) == [Receipt(True, late=True), Receipt(False)]
    assert learner.cancel(cancelled) == Receipt(True, late=True)
    assert learner.state().expired == 0


def test_a_bad_item_in_a_batch_loses_nothing_else(either):
    make, good, bad = either
    learner = make()
    one, two = learner.decide_batch(2)
    stranger = make().decide()
    items = [(one, *good), (two, *bad), (two, math.nan), (9, *good), (stranger, *good), two, ("2", *good), (two, *good)]
    first, *errors, last = learner.observe_batch(items)
    assert first == last == Receipt(counted=True)
    assert [type(error) for error in errors] == [InvalidInput] * 6
    assert [error.path for error in errors[2:]] == ["decision", "decision", "outcome", "decision"]
    assert learner.observe_batch([]) == learner.decide_batch(0) == []


def test_errors_name_their_cause_and_change_nothing(eager):
    learner = eager()
    decision = learner.decide()
    before = learner.snapshot()
    for call, message in [
        (lambda: learner.observe(decision, math.inf, [1]), "reward: must be"),
        (lambda: learner.observe(decision, 1, [-1]), r"consumption\[0\]: "),
        (lambda: learner.observe(decision, 1), "consumption: must have an amount for each budget, 1 in all, not 0"),
        (lambda: learner.observe(2, 1, [1]), "2 is unknown; the ids so far go up to 1"),
        (lambda: learner.cancel(dataclasses.replace(decision, arm=None, id=None)), "has no arm"),
        (lambda: learner.cancel(eager().decide()), "another learner made it"),
        (lambda: learner.top_up([1, 2]), "amounts: must have an amount for each budget, 1 in all, not 2"),
        (lambda: learner.extend(-1), "rounds: must be at least 0"),
        (lambda: learner.extend(2**53), "rounds: must be at most"),
        (lambda: learner.decide_batch(1.5), "count: must be a whole number"),
        (lambda: eager(budget=-1), r"budgets\[0\]"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            call()
    assert learner.snapshot() == before


def test_an_outcome_out_of_bounds_is_recorded_in_full(eager):
    learner = eager()
    assert learner.observe(learner.decide(), 1, [5]) == Receipt(counted=True, out_of_bounds=True)
    assert (learner.state().overdrawn, learner.decide().reason) == ((True,), Reason.BUDGET_SPENT)


def test_concurrent_callers_spend_cents_exactly_and_never_more(eager):
    learner = eager(budget=30, horizon=10**6, need=0.01)

    def work(_):
        for _ in range(5):
            granted = [it for it in learner.decide_batch(100) if it.arm is not None]
            state = learner.state()
            assert state.spent[0] + state.reserved[0] <= 30
            learner.observe_batch([(it, 0.1, [0.01]) for it in granted])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    state = learner.state()
    assert (state.pulls[0], state.spent[0], state.reward) == (3000, 30, 300)
