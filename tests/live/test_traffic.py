"""Late rewards, changing arms and periods behave the same in this process and through both clients."""

import csv
import math
import time

import numpy as np
import pytest

from hannan import bwk
from hannan.bwk import Reason, Receipt
from hannan.client.retries import mark_in_doubt
from hannan.errors import InvalidInput, Unavailable
from tests.service.samples import assert_same

MODELS = {"arms": ["small", "large"], "budgets": [90], "horizon": 100, "max_consumption": [[0.01], [0.4]]}


def test_a_cost_frees_the_reservation_and_rewards_follow_in_parts(new):
    learner = new(bwk.Learner, **MODELS)
    late, never, early = learner.decide_batch(3, allowed=["large"])
    assert learner.add_reward(early, 0.25).counted  # before its cost
    assert learner.observe_batch([(late, None, [0.1]), (never, None, [0.2])]) == [Receipt(True)] * 2
    state = learner.state()
    assert (state.reserved[0], state.spent[0], state.pulls[1], state.rated[1]) == (0.4, 0.3, 2, 0)
    with pytest.raises(InvalidInput, match="acted on"):
        learner.cancel(early)
    learner.observe(early, 0.5, [0])
    for _ in range(2):
        learner.add_reward(late.id, 20, request_id=f"order-{late.issuer}")
    first, again, other, stranger = learner.add_reward_batch([(late, 1, "a"), (late, 1, "a"), (late, 2, "a"), (9, 1)])
    assert (first, again, other.path, stranger.path) == (Receipt(True), Receipt(False), "request_id", "decision")
    state = learner.state()
    assert (state.reward, state.rated[1], state.mean_rewards[1], state.out_of_bounds) == (21.75, 2, 21.75 / 2, 0)
    copy = bwk.Learner.restore(learner.snapshot())
    assert not copy.add_reward(late, 20, request_id=f"order-{late.issuer}").counted


def test_a_rewards_request_id_belongs_to_its_decision_alone(new):
    for learner in (new(bwk.Learner, **MODELS), new(bwk.Learner, **MODELS)):
        for decision in learner.decide_batch(2):
            assert learner.add_reward(decision, 1, "click").counted
            assert not learner.add_reward(decision, 1, "click").counted
            assert not learner.add_reward(decision.id, 1, "click").counted
        assert learner.state().reward == 2


def test_a_reward_in_doubt_is_repeated_under_the_id_in_its_error(client, name, monkeypatch):
    def unanswered(*arguments):
        yield from call(*arguments)
        mark_in_doubt(error := Unavailable("no answer"), arguments[-1])
        raise error

    learner, call = client.create_learner(name, **MODELS), client._connection.call
    decision = learner.decide()
    for request_id in (None, "click"):
        with monkeypatch.context() as patch:
            patch.setattr(client._connection, "call", unanswered)
            with pytest.raises(Unavailable) as raised:
                learner.add_reward(decision, 1, request_id)
        assert not learner.add_reward(decision, 1, raised.value.request_id).counted
    assert learner.state().reward == 2


def test_an_outcome_above_its_bound_raises_the_reservation_from_then_on(new):
    learner = new(bwk.Learner, 1, [21], 100, max_consumption=1, policy="primal-dual")
    first, second = learner.decide_batch(2)
    assert learner.observe(first, 1, [5]).out_of_bounds
    granted = [it for it in learner.decide_batch(10) if it.id]
    assert (len(granted), learner.state().reserved[0], learner.state().max_consumption[0, 0]) == (3, 16, 5)
    learner.observe(granted[0], 1, [6])
    learner = bwk.Learner.restore(learner.snapshot())
    for decision, reserved in ((second, 10), (granted[1], 5), (granted[2], 0)):  # each frees what it reserved
        learner.cancel(decision)
        assert learner.state().reserved[0] == reserved


@pytest.mark.parametrize("policy", bwk.Policy)
def test_arms_come_and_go(new, policy):
    learner = new(bwk.Learner, **MODELS | {"horizon": 200, "policy": policy})
    learner.learn_from(["small", 1, 1], [0.1, None, 0.5], [0.01, 0.2, 0.4])
    state = learner.state()
    assert (state.pulls.tolist(), state.mean_rewards.tolist()) == ([1, 2], [0.1, 0.5])
    assert (state.rounds, state.reward, state.spent[0]) == (0, 0, 0)
    pending = next(it for it in learner.decide_batch(20, allowed=[0]) if it.id)
    assert learner.add_arm("medium", max_consumption=[0.05]) == 2
    learner.retire_arm("small")
    assert learner.observe(pending, 1, [0.01]).counted
    assert {it.arm for it in learner.decide_batch(30, allowed=["medium", 0])} - {None} == {2}
    assert {it.arm for it in learner.decide_batch(30, allowed=np.array([1]))} - {None} == {1}
    assert {learner.decide(allowed=allowed).reason for allowed in ([], ["small"])} == {Reason.NONE_ALLOWED}
    copy = bwk.Learner.restore(learner.snapshot())
    assert_same(copy.state(), learner.state())
    made = learner.decide_batch(30)
    assert made == copy.decide_batch(30)
    assert 0 not in {it.arm for it in made}
    assert (copy.state().arms, copy.state().retired) == (("small", "large", "medium"), (0,))


def test_the_horizon_and_the_budgets_can_shrink(new):
    learner = new(bwk.Learner, 1, [5], 100, max_consumption=1, policy="primal-dual")
    learner.observe(learner.decide(), 1, [1])
    learner.set_budgets([1.5])
    learner.set_horizon(2)
    assert [it.reason for it in learner.decide_batch(2)] == [Reason.BUDGET_SPENT, Reason.HORIZON_REACHED]
    assert (learner.state().budgets[0], learner.state().horizon) == (1.5, 2)


def test_a_period_renews_by_the_real_clock(new):
    learner = new(bwk.Learner, 1, [1], period=0.2, max_consumption=1, policy="primal-dual", timezone="Asia/Tokyo")
    decision = learner.decide()
    time.sleep(0.2)
    learner.observe(decision, 1, [1])
    state = learner.state()
    assert (state.horizon, state.spent[0], state.total_spent[0]) == (None, 0, 1)
    assert state.period_end - state.period_start == pytest.approx(0.2, abs=1e-5)
    assert learner.decide().arm == 0


def test_bad_input_changes_nothing(new):
    learner = new(bwk.Learner, **MODELS)
    decision, cancelled = learner.decide_batch(2)
    learner.cancel(cancelled)
    before = learner.snapshot()
    for call, message in [
        (lambda: learner.decide(allowed=[2]), r"allowed\[0\]: must be at most 1"),
        (lambda: learner.decide(allowed=[0, -1]), r"allowed\[1\]: must be at least 0"),
        (lambda: learner.decide(allowed=[True, False]), "whole number"),
        (lambda: learner.decide(allowed="small"), "must be a list of arms"),
        (lambda: learner.decide_batch(3, allowed=["huge"]), "no arm has that name"),
        (lambda: learner.add_reward(decision, math.nan), "reward: must be"),
        (lambda: learner.add_reward(decision, None), "reward: "),
        (lambda: learner.add_reward(decision, 1, request_id="x" * 129), "request_id"),
        (lambda: learner.add_reward(cancelled, 1), "was cancelled"),
        (lambda: learner.add_reward(new(bwk.Learner, **MODELS).decide(), 1), "another"),
        (lambda: learner.observe(decision, math.nan, [0]), "reward: must be"),
        (lambda: learner.add_arm("small", 1, [1]), "already an arm"),
        (lambda: learner.add_arm("new"), "max_consumption: is missing"),
        (lambda: learner.add_arm("new", 1, [1, 2]), "max_consumption: has 2 numbers"),
        (lambda: learner.add_arm("new", -1, [1]), "max_reward: must be at least 0"),
        (lambda: learner.retire_arm(7), "arm: must be at most 1"),
        (lambda: learner.set_horizon(1), "horizon: must be at least 2"),
        (lambda: learner.set_budgets([-1]), r"budgets\[0\]"),
        (lambda: learner.learn_from([0, 5], [1, 1], [0, 0]), r"arms\[1\]"),
        (lambda: learner.learn_from([0, 1], [1, math.nan], [0, 0]), r"rewards\[1\]"),
        (lambda: learner.learn_from([0, 1], [1], [0, 0]), "rewards: has 1 entry"),
        (lambda: learner.learn_from([0, 1], [1, 1]), "consumption: has shape"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            call()
    assert learner.snapshot() == before


def test_bad_options_are_named(new):
    daily = {"arms": 2, "budgets": [5], "period": "day", "max_consumption": 1}
    for change, message in [
        ({"max_consumption": None}, "max_consumption: is missing"),
        ({"period": None}, "horizon: is missing"),
        ({"horizon": 9}, "horizon: does not apply to a learner that is paced"),
        ({"period": "daily"}, "period: must be seconds, or one of"),
        ({"period": 0}, "period: must be at least"),
        ({"timezone": "Mars/Olympus"}, "timezone: must be"),
        ({"timezone": "../x"}, "timezone: must be"),
        ({"ends_at": 3600}, "ends_at: must be in the future"),
        ({"ends_at": "soon"}, "ends_at: must be a time such as"),
        ({"plan": [0, 0]}, "plan: must have"),
        ({"explore": 1.5}, "explore: must be a fraction"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            new(bwk.Learner, **daily | change)
    for change in (lambda it: it.extend(1), lambda it: it.set_horizon(5)):
        with pytest.raises(InvalidInput, match="this learner"):
            change(new(bwk.Learner, **daily))


def test_the_log_has_late_rewards_and_each_request(client, name, tmp_path):
    learner = client.create_learner(name, **MODELS)
    unrated, parts = learner.decide_batch(2, allowed=["large", "small"], request_id=name)
    learner.observe_batch([(unrated, None, [0.01]), (parts, 1, [0.01])])
    for amount in (2, 0.5):
        learner.add_reward(parts, amount)
    learner.add_reward(learner.decide(request_id=f"{name}!"), 7)
    learner.export(tmp_path / "log.csv")
    with (tmp_path / "log.csv").open() as file:
        assert [(row["status"], row["reward"], row["allowed"], row["request_id"]) for row in csv.DictReader(file)] == [
            ("observed", "", "0 1", name),
            ("observed", "3.5", "0 1", name),
            ("pending", "7.0", "", f"{name}!"),
        ]


def test_a_long_history_goes_in_several_calls_and_counts_once(client, name, monkeypatch):
    monkeypatch.setattr("hannan.wire.learners.past_limit", lambda *_: 4)
    learner = client.create_learner(name, 2, [])
    for _ in range(2):
        learner.learn_from(np.arange(10) % 2, np.arange(10), request_id=name)
    assert (learner.state().pulls.tolist(), learner.state().mean_rewards.tolist()) == ([5, 5], [4, 5])
