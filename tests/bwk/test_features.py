"""A learner that reads each request's features."""

import math
import pickle
from collections import deque

import numpy as np
import pytest

from hannan import bwk
from hannan.errors import InvalidInput
from hannan.live import requests
from hannan.model.bwk.features import MAX_FEATURES, MAX_LEVELS

ROUNDS = 3000
ROUTER = {"arms": ["small", "large"], "budgets": [ROUNDS / 2], "horizon": ROUNDS, "max_consumption": [[0], [1]]}


def route(learner, describe, rounds=ROUNDS, late=0, meanwhile=None, is_hard=lambda x, now: x > 0):
    """The share that is answered. Only `large` answers a hard request, and the budget covers about those.

    So knowing which are hard earns about 1, and otherwise the best is 0.75.
    """
    waiting, earned = deque(), 0
    for now, x in enumerate(np.random.default_rng(0).uniform(-1, 1, rounds).tolist()):
        if (decision := learner.decide(features=describe(x))).arm is not None:
            earned += (reward := int(decision.arm > 0 or not is_hard(x, now)))
            learner.observe(decision, meanwhile if late else reward, [min(decision.arm, 1)])
            waiting += [(decision, reward)] * bool(late and (reward or meanwhile is None))
        if len(waiting) > late:
            learner.add_reward(*waiting.popleft())
    return earned / rounds


@pytest.mark.parametrize(
    ("features", "describe"),
    [
        (1, lambda x: [x]),
        (1, lambda x: np.float32([1e-20 * x])),
        (1, lambda x: (1.9e9 + 100 * x,)),
        (5, lambda x: [7, x, x, -3e40 * x, 0]),
        (1, lambda x: [1e90 if 0.5 < x < 0.502 else x]),
        (2, lambda x: {"hard": x > 0, "unknown": None}),
        (["topic", "user"], lambda x: {"user": f"user {x}", "topic": f"topic {math.floor(6 * x)}"}),
        (["cat_code"], lambda x: [math.floor(3 * x) * 5 % 6]),
    ],
    ids=["plain", "tiny", "offset", "copies", "outliers", "mapping", "categories", "codes"],
)
def test_raw_features_are_learned_however_they_come(features, describe):
    learner = bwk.Learner(**ROUTER, features=features)
    assert route(learner, describe) > 0.92
    assert learner.state().uses_features
    assert learner.state().spent[0] <= ROUNDS / 2


def test_useless_features_do_no_harm():
    noise, learner = np.random.default_rng(1), bwk.Learner(**ROUTER, features=256)
    assert route(learner, lambda x: noise.normal(size=256)) > route(bwk.Learner(**ROUTER), lambda x: None) - 0.005
    assert not learner.state().uses_features


@pytest.mark.parametrize("meanwhile", [None, 0])
def test_a_late_reward_is_credited_to_its_own_request(meanwhile):
    assert route(bwk.Learner(**ROUTER, features=1), lambda x: [x], late=50, meanwhile=meanwhile) > 0.9


def test_it_follows_a_reversal():
    learner = bwk.Learner(**ROUTER | {"budgets": [4000], "horizon": 8000}, features=1)
    assert route(learner, lambda x: [x], 8000, is_hard=lambda x, now: (x > 0) == (now < 4000)) > 0.9


def test_periods_and_changing_arms_work_with_features():
    ticks = iter(range(10**6))
    options = ROUTER | {"horizon": None, "budgets": [500], "period": 2000}
    learner = bwk.Learner(**options, features=1, clock=lambda: next(ticks))  # two readings a request
    assert route(learner, lambda x: [x]) > 0.88
    learner.add_arm("newer", max_consumption=[1])
    learner.retire_arm("large")
    before = learner.state().pulls
    assert route(learner, lambda x: [x]) > 0.92
    assert learner.state().pulls[1] == before[1]
    assert learner.decide(features=[1], allowed=["small"]).arm in (0, None)


def test_past_outcomes_teach_the_features():
    learner, arms, hard = bwk.Learner(**ROUTER, features=1), np.arange(400) % 2, np.arange(400) % 4 > 1
    past = [{"kind": "hard" if it else "easy"} for it in hard]
    learner.learn_from(arms, 1.0 * (arms | ~hard), arms[:, None], past)
    assert (learner.state().spent[0], learner.state().rounds, learner.state().uses_features) == (0, 0, True)
    assert route(learner, lambda x: {"kind": "hard" if x > 0 else "easy"}, 100) > 0.95


def test_each_probability_is_the_chance_that_the_arm_had():
    """Given their chances, arms' inverse probabilities average 1 a round, whatever the policy does."""
    learner, random = bwk.Learner(3, [], features=1, explore=0.15), np.random.default_rng(0)
    weights, chances = np.zeros((20_000, 3)), set()
    for row, (x, noise) in zip(weights, random.normal(size=(len(weights), 2)).tolist(), strict=True):
        decision = learner.decide(features=[x])
        learner.observe(decision, x + 0.05 * x * decision.arm + noise)
        row[decision.arm] = 1 / decision.probability
        chances.add(decision.probability)
    assert len(chances) > 10_000
    assert (abs(weights.mean(axis=0) - 1) < 3.5 * weights.std(axis=0) / len(weights) ** 0.5).all()


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([1.0], "has 1 entry, but this learner takes 2"),
        ([1.0, math.nan], r"features\['b'\].*not nan"),
        (np.array([math.inf, 0]), r"features\['a'\].*finite"),
        ({"a": "new"}, "lacks 'b'"),
        ({"a": "new", "b": 1, "c": 2}, "has 'c', which is not among"),
        ({"a": "new", "b": [1]}, "must be a number, a category's text or None"),
        (np.zeros((2, 2)), "must be a number"),
        ("ab", "must be a list of numbers"),
    ],
)
def test_bad_features_are_refused_and_change_nothing(features, message):
    learner = bwk.Learner(**ROUTER, features=["a", "b"], clock=lambda: 0)
    before = learner.snapshot()
    for call in (
        lambda: learner.decide(features=features),
        lambda: learner.decide_batch(2, features=[[0, "fine"], features]),
        lambda: learner.learn_from([0, 0], [1, 1], [[0], [0]], [[0, "fine"], features]),
    ):
        with pytest.raises(InvalidInput, match=message.replace("features", "")):
            call()
    assert learner.snapshot() == before


def test_the_limits_are_stated():
    with pytest.raises(InvalidInput, match=str(MAX_FEATURES)):
        bwk.Learner(**ROUTER, features=MAX_FEATURES + 1)
    with pytest.raises(InvalidInput, match="only the policy paced-lagrange"):
        bwk.Learner(**ROUTER, features=1, policy="ucb")
    with pytest.raises(InvalidInput, match="made with none"):
        bwk.Learner(**ROUTER).decide(features=[1])
    learner = bwk.Learner(**ROUTER, features=["user"])
    learner.decide_batch(200, features=[[f"user {k}"] for k in range(200)])
    assert len(learner.options.features.categories) == MAX_LEVELS


def test_a_copy_goes_on_exactly_with_the_features_of_its_open_decisions():
    learner = bwk.Learner(**ROUTER, features=2)
    route(learner, describe := lambda x: {"x": x, "topic": str(round(9 * x))}, 500)
    waiting = [it for it in learner.decide_batch(99, features=map(describe, np.linspace(-2, 2, 99))) if it.id]
    copy = pickle.loads(pickle.dumps(learner))
    for each in (learner, copy):
        each.observe_batch([(it, it.id % 2, [it.arm]) for it in waiting])
    assert route(copy, describe, 500) == route(learner, describe, 500)
    assert copy.saved_memory() == learner.saved_memory()


def test_a_reward_still_counts_once_its_features_have_been_dropped(monkeypatch):
    monkeypatch.setattr(requests, "KEPT_BYTES", 2048)
    learner = bwk.Learner(1, [], features=1)
    made = learner.decide_batch(1000, features=np.ones((1000, 1)))
    assert learner.requests.size <= 2048
    learner.observe(made[0], None)
    learner.add_reward(made[0], 3)
    assert bwk.Learner.restore(learner.snapshot()).state().mean_rewards.tolist() == [3]
