"""Pacing by the clock, and what time does to a learner's accounts."""

import copy
import pickle
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from hannan import bwk, online
from hannan.bwk import Reason
from hannan.errors import InvalidInput
from hannan.live import pending, rewards
from tests.service.samples import assert_same

HOUR, DAY = 3600, 86_400
PARIS = ZoneInfo("Europe/Paris")


class Clock:
    def __init__(self, now=0.0):
        self.now = now

    def __call__(self):
        return self.now


def eager(budget, clock, **options):
    return bwk.Learner(1, [budget], max_consumption=1, policy="primal-dual", clock=clock, **options)


def spend(learner, clock, times):
    """Each pull earns 1 and costs 1. Returns the times of those that were granted."""
    granted = []
    for clock.now in times:
        if (decision := learner.decide()).arm is not None:
            learner.observe(decision, 1, [1])
            granted.append(clock.now)
    return np.array(granted)


def test_a_cost_belongs_to_the_period_of_its_decision():
    learner = eager(4, clock := Clock(50), period=100, expires_after=120)
    observed, expired, cancelled = learner.decide_batch(3)
    learner.top_up([2])
    clock.now = 150
    learner.observe(observed, 1, [0.5])
    learner.cancel(cancelled)
    assert [it.reason for it in learner.decide_batch(5)] == [None] * 4 + [Reason.RESERVED]
    clock.now = 170
    state = learner.state()
    assert (state.budgets[0], state.spent[0], state.reserved[0], state.total_spent[0]) == (4, 0, 4, 1.5)
    learner = bwk.Learner.restore(learner.snapshot(), clock=clock)
    assert learner.observe(expired, 0, [0.25]).late
    learner.set_budgets([9])
    clock.now = 250
    state = learner.state()
    assert (state.budgets[0], state.spent[0], state.total_spent[0], state.period_start) == (9, 0, 0.75, 250)


@pytest.mark.parametrize(
    ("period", "created", "start", "end", "hours"),
    [
        ("day", "2031-03-30T01:00", "2031-03-30", "2031-03-31", 23),
        ("day", "2031-10-26T23:59", "2031-10-26", "2031-10-27", 25),
        ("hour", "2031-03-30T01:30", "2031-03-30T01:00", "2031-03-30T03:00", 1),
        ("week", "2031-03-30T12:00", "2031-03-24", "2031-03-31", 167),
        ("month", "2031-12-31T12:00", "2031-12-01", "2032-01-01", 744),
        ("month", "2032-02-01T00:00", "2032-02-01", "2032-03-01", 696),
    ],
)
def test_calendar_periods_follow_the_time_zone(period, created, start, end, hours):
    created, start, end = (datetime.fromisoformat(it).replace(tzinfo=PARIS).timestamp() for it in (created, start, end))
    learner = eager(1, clock := Clock(created), period=period, timezone="Europe/Paris")
    assert (learner.state().period_start, learner.state().period_end, end - start) == (start, end, hours * HOUR)
    assert spend(learner, clock, [created, end - 0.001, end]).tolist() == [created, end]


def test_a_clock_that_jumps_back_renews_nothing_and_an_outage_renews_once():
    learner = eager(2, clock := Clock(), period=100)
    times = [0, 1, 2, 100, 99, 98, 101, -500, 102, 10**6, 10**6, 10**6]
    assert spend(learner, clock, times).tolist() == [0, 1, 100, 99, 10**6, 10**6]
    # It was that last reading which was wrong, as a whole period of the right time shows.
    assert spend(learner, clock, [210, 300, 310, 311, 312, 400]).tolist() == [310, 311, 400]


def test_a_restart_does_not_change_when_decisions_expire_after_a_jump_back():
    learner = eager(9, clock := Clock(100), horizon=9, expires_after=10)
    first = learner.decide()
    clock.now = 0
    second = learner.decide()
    clock.now = 20
    learner.cancel(first)
    assert copy.deepcopy(learner).expire() == learner.expire() == [second.id]


def test_nothing_is_granted_after_the_end():
    learner = eager(1, clock := Clock(), period=100, ends_at=250)
    assert spend(learner, clock, [0, 100, 200, 249, 250, 300, 10**6]).tolist() == [0, 100, 200]
    assert (learner.decide().reason, learner.state().spent[0]) == (Reason.HORIZON_REACHED, 1)
    dated = eager(1, clock, ends_at="2031-06-01T00:00", timezone=PARIS)
    assert dated.state().period_end == datetime(2031, 6, 1, tzinfo=PARIS).timestamp()


def test_the_daily_shape_of_traffic_is_learned_and_outlasts_an_outage():
    day = np.concatenate([np.linspace(6, 12, 300, endpoint=False), np.linspace(12, 18, 1500, endpoint=False)]) * HOUR
    learner = bwk.Learner(1, [360], period="day", max_consumption=1, clock=(clock := Clock()))
    spend(learner, clock, np.concatenate([day, day + DAY]))
    hours = spend(learner, clock, day + 30 * DAY) % DAY / HOUR
    assert len(hours) >= 355
    assert np.histogram(hours, [6, 12, 15, 18])[0] == pytest.approx([60, 150, 150], rel=0.15)  # a fifth of each


def test_requests_that_come_in_bursts_are_paced_too():
    learner = bwk.Learner(1, [480], period=DAY, max_consumption=1, clock=(clock := Clock()))
    granted = spend(learner, clock, np.repeat(np.arange(0.5, 48) * HOUR, 100))
    assert np.histogram(granted / DAY, [1, 1.5, 2])[0] == pytest.approx([240, 240], rel=0.1)


@pytest.mark.parametrize(("period", "seconds"), [(DAY, 0), (DAY, 600), (HOUR, 60)])
def test_a_job_that_runs_once_a_period_gets_the_whole_budget(period, seconds):
    learner = bwk.Learner(1, [200], period=period, max_consumption=1, clock=(clock := Clock()))
    for start in (np.arange(4) + 0.1) * period:
        learner = bwk.Learner.restore(learner.snapshot(), clock=clock)
        halves = [len(spend(learner, clock, half)) for half in np.linspace(start, start + seconds, 800).reshape(2, -1)]
    assert halves == pytest.approx([100, 100], abs=10)


@pytest.mark.parametrize("limit", [{"horizon": 4000}, {"ends_at": 4000}, {"period": 4000}])
def test_spending_follows_a_plan(limit):
    learner = bwk.Learner(1, [400], max_consumption=1, plan=[1, 0, 3, 0], clock=(clock := Clock()), **limit)
    granted = spend(learner, clock, range(4000))
    counts = np.histogram(granted, np.arange(0, 4001, 500))[0]
    assert counts == pytest.approx([50, 50, 0, 0, 150, 150, 0, 0], abs=15)  # the first requests show no rate yet
    assert counts.reshape(4, 2).sum(axis=1).tolist() == [100, 0, 300, 0]
    assert learner.state().pace[0] == pytest.approx(1, abs=0.02)


def test_changes_within_a_part_of_the_plan_do_not_renew_its_share():
    learner, granted = bwk.Learner(1, [200], 2000, max_consumption=1, plan=[1, 3], clock=(clock := Clock())), 0
    for _ in range(10):
        learner.top_up([0])
        granted += len(spend(learner, clock, range(100)))
    assert granted == pytest.approx(50, abs=8)


@pytest.mark.parametrize("policy", bwk.Policy)
def test_every_policy_keeps_each_periods_budget_and_goes_on_the_same_from_a_copy(policy):
    learner = bwk.Learner(2, [30], period=200, max_consumption=1, policy=policy, clock=(clock := Clock()))
    assert 0 < np.bincount(spend(learner, clock, range(500)) // 200).max() <= 30
    for twin in (copy.deepcopy(learner), copy.copy(learner), pickle.loads(pickle.dumps(learner))):
        assert twin.snapshot() == learner.snapshot()
    twin = copy.deepcopy(learner)
    assert spend(twin, clock, range(500, 900)).tolist() == spend(learner, clock, range(500, 900)).tolist()
    assert_same(twin.state(), learner.state())


@pytest.mark.parametrize(
    ("make", "outcome"), [(lambda: bwk.Learner(1, []), 1), (lambda: online.Learner(2), [0, 1])], ids=["bwk", "online"]
)
def test_a_copy_takes_the_decisions_that_it_shares_and_no_others(make, outcome):
    learner = make()
    shared = learner.decide()
    restored = pickle.loads(pickle.dumps(learner))
    lost, own = learner.decide(), restored.decide()
    assert lost.id == own.id
    with pytest.raises(InvalidInput, match="another copy"):
        restored.observe(lost, outcome)
    assert restored.observe(own, outcome).counted
    assert restored.observe(shared, outcome).counted
    if isinstance(restored, bwk.Learner):
        with pytest.raises(InvalidInput, match="another copy"):
            restored.add_reward(lost, 1)


def test_rewards_are_taken_from_the_latest_decisions_until_they_expire(monkeypatch):
    assert min(rewards.KEPT, pending.REMEMBERED) >= 1_000_000
    monkeypatch.setattr(rewards, "KEPT", 500)
    learner = bwk.Learner(1, [], expires_after=60, clock=(clock := Clock()))
    empty = len(learner.snapshot())
    for _ in range(3000):
        learner.observe(learner.decide(), 0)
    assert len(learner.snapshot()) < empty + 50 * 500
    clock.now = 59
    assert learner.add_reward(2501, 1).counted
    for number, clock.now in ((1, 59), (3000, 60)):
        with pytest.raises(InvalidInput, match="too old"):
            learner.add_reward(number, 1)
    assert learner.state().reward == 1
