import dataclasses
import math
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from hannan import bwk, online
from hannan.bwk import Reason, Receipt
from hannan.errors import InvalidInput
from hannan.live import pending, snapshots
from tests.service.samples import assert_same

PRICES = np.arange(1, 21) / 21


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def eager(budget=3, horizon=100, need=1, **options):
    """One arm, and a policy that pulls it whenever it fits."""
    return bwk.Learner(1, [budget], horizon, 1, [need], policy="primal-dual", **options)


def sell(learner, rounds, delay=1, seed=0):
    """Customers with uniform values, whose answers come `delay` rounds after the offer."""
    waiting, decisions = deque(), []
    for value in np.random.default_rng(seed).random(rounds):
        decisions.append(learner.decide())
        waiting.append((decisions[-1], value))
        if len(waiting) >= delay:
            decision, value = waiting.popleft()
            if decision.arm is not None:
                sold = int(value >= PRICES[decision.arm])
                learner.observe(decision, sold * PRICES[decision.arm], [sold])
    return decisions


@pytest.mark.parametrize("delay", [1, 64])
def test_it_learns_with_many_decisions_pending(delay):
    learner = bwk.Learner(arms=20, budgets=[2000], horizon=10_000, max_reward=1, max_consumption=[1], seed=0)
    sell(learner, 10_000, delay)
    state = learner.state()
    assert state.reward > 0.94 * 1596.37
    assert state.pace[0] == pytest.approx(1, abs=0.04)
    best = state.pulls.argmax()
    assert (state.mean_rewards[best], state.mean_consumption[best, 0]) == pytest.approx(
        (PRICES[best] * (1 - PRICES[best]), 1 - PRICES[best]), abs=0.03
    )


def test_prices_are_in_reward_per_unit_of_budget():
    learner = bwk.Learner(1, [5000], 10_000, max_reward=300, max_consumption=[2], all_or_nothing=True)
    for _ in range(5000):
        if (decision := learner.decide()).arm is None:
            assert decision.reason is Reason.SKIP
        else:
            learner.observe(decision, 300, 2)
    assert learner.state().prices[0] == pytest.approx(150, rel=0.05)


def test_each_reason_for_no_arm_is_told_apart():
    learner = eager(budget=1, horizon=3)
    first = learner.decide()
    assert learner.decide().reason is Reason.RESERVED
    learner.observe(first, 1, [1])
    assert learner.decide().reason is Reason.BUDGET_SPENT
    assert learner.decide().reason is Reason.HORIZON_REACHED
    learner.top_up([1])
    learner.extend(1)
    assert learner.decide().arm == 0
    assert (learner.state().rounds, learner.state().horizon) == (4, 4)


@pytest.mark.parametrize("policy", bwk.Policy)
def test_a_budget_topped_up_from_zero_is_used(policy):
    learner = bwk.Learner(20, [0], 1000, 1, 1, policy=policy)
    assert learner.decide().reason is Reason.BUDGET_SPENT
    learner.top_up(100)
    sell(learner, 999)
    assert 90 <= learner.state().spent[0] <= 100


def test_cents_add_up_exactly():
    learner = eager(budget=100, horizon=20_000, need=0.01)
    while (decision := learner.decide()).arm is not None:
        learner.observe(decision, 0.1, [0.01])
    state = learner.state()
    assert (state.pulls[0], state.spent[0], state.reward, decision.reason) == (10_000, 100, 1000, Reason.BUDGET_SPENT)


def test_an_outcome_counts_once():
    learner = eager()
    decision = learner.decide()
    assert learner.observe(decision, 1, [1]).counted
    before = learner.snapshot()
    assert not learner.observe(decision.id, 0.5, [1]).counted
    assert not learner.cancel(decision).counted
    assert learner.snapshot() == before


def test_errors_change_nothing():
    learner = eager()
    decision, cancelled = learner.decide(), learner.decide()
    learner.cancel(cancelled)
    before = learner.snapshot()
    for arguments in [
        (decision, math.nan, [1]),
        (decision, 1, [math.nan]),
        (decision, 1, [-1]),
        (decision, "1", [1]),
        (decision, 1, [1, 1]),
        (decision, 1),
        (cancelled, 1, [1]),
        (3, 1, [1]),
        (eager().decide(), 1, [1]),
        (dataclasses.replace(decision, arm=None, id=None), 1, [1]),
    ]:
        with pytest.raises(InvalidInput):
            learner.observe(*arguments)
    assert learner.snapshot() == before


@pytest.mark.parametrize("need", [1, 0])
def test_an_outcome_out_of_bounds_is_recorded_in_full_and_closes_its_budget(need):
    learner = eager(need=need)
    assert learner.observe(learner.decide(), 7, [5]) == Receipt(counted=True, out_of_bounds=True)
    state = learner.state()
    assert (state.reward, state.spent[0], state.out_of_bounds, state.overdrawn) == (7, 5, 1, (True,))
    assert learner.decide().reason is Reason.BUDGET_SPENT


def test_an_expired_decision_is_charged_in_full_and_corrected_once():
    learner = eager(expires_after=60, clock=(clock := Clock()))
    decision = learner.decide()
    clock.now = 59
    assert learner.expire() == []
    clock.now = 60
    assert learner.expire() == [decision.id]
    assert (learner.state().spent[0], learner.state().reserved[0], learner.state().expired) == (1, 0, 1)
    assert learner.observe(decision, 1, [0.25]) == Receipt(counted=True, late=True)
    assert not learner.observe(decision, 1, [0]).counted
    assert (learner.state().spent[0], learner.state().expired) == (0.25, 0)


def test_every_outcome_counts_after_an_outage_has_expired_them_all():
    learner = online.Learner(2, "exp3", expires_after=60, clock=(clock := Clock()))
    first, *_ = learner.decide_batch(100_001)
    clock.now = 60
    assert learner.observe(first, cost=0) == Receipt(counted=True, late=True)


def test_memory_does_not_grow_with_history(monkeypatch):
    monkeypatch.setattr(pending, "REMEMBERED", 10)
    learner = eager(budget=10**6, horizon=10**6, expires_after=1, clock=(clock := Clock()))
    sizes = []
    for _ in range(2):
        for _ in range(512):
            learner.observe(learner.decide(), 1, [1])
            learner.decide()
            clock.now += 1
        sizes.append(len(learner.snapshot()))
    assert sizes[1] < sizes[0] + 40
    with pytest.raises(InvalidInput, match="too old"):
        learner.observe(2, 1, [0])


@pytest.mark.parametrize("policy", bwk.Policy)
def test_the_ledger_agrees_with_a_plain_model(policy):
    g, clock, needs = np.random.default_rng(1), Clock(), np.array([[30, 0], [10, 20], [0, 70]])  # in cents
    learner = bwk.Learner(3, [2, 3], 10**4, 1, needs / 100, policy=policy, expires_after=40, clock=clock)
    budgets, charges, deadlines = np.array([200, 300]), {}, {}
    for clock.now in range(600):
        action = g.random()
        if action < 0.6 and (decision := learner.decide()).arm is not None:
            charges[decision.id], deadlines[decision.id] = needs[decision.arm], clock.now + 40
        elif action > 0.97:
            learner.top_up([1.1, 0.7])
            budgets += [110, 70]
        elif action > 0.7 and deadlines:
            number = int(g.choice(list(deadlines)))
            charges[number] = g.integers(charges[number] + 1) * (action > 0.75)
            receipt = learner.observe(number, 1, charges[number] / 100) if action > 0.75 else learner.cancel(number)
            assert receipt == Receipt(counted=True, late=clock.now >= deadlines.pop(number))
        reserved = sum((charges[n] for n in deadlines if clock.now < deadlines[n]), np.zeros(2, dtype=int))
        state = learner.state()
        assert state.spent.tolist() == [float(Fraction(int(cents), 100)) for cents in sum(charges.values()) - reserved]
        assert state.reserved == pytest.approx(reserved / 100, abs=1e-12)
        assert (sum(charges.values()) <= budgets).all()
        assert (state.spent + state.reserved <= state.budgets).all()
    assert len(charges) > 3


def test_threads_never_overspend():
    learner = eager(budget=1000, horizon=10**6)

    def work(_):
        decisions = [learner.decide() for _ in range(400)]
        return sum(learner.observe(d, 1, [1]).counted for d in decisions if d.arm is not None)

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(work, range(8))) == learner.state().spent[0] == 1000


@pytest.mark.parametrize("policy", bwk.Policy)
def test_a_loaded_learner_goes_on_exactly_as_the_saved_one(policy, tmp_path):
    learner = bwk.Learner([f"{p:.2f}" for p in PRICES], [200], 1000, PRICES, 1, policy=policy, seed=3, clock=Clock())
    last = [decision for decision in sell(learner, 300, delay=20) if decision.arm is not None][-1]
    learner.save(tmp_path / "learner")
    loaded = bwk.Learner.load(tmp_path / "learner", clock=Clock())
    assert loaded.observe(last, 0, [0]) == learner.observe(last, 0, [0])
    assert sell(loaded, 300, seed=1) == sell(learner, 300, seed=1)
    assert_same(loaded.state(), learner.state())
    assert loaded.saved_memory() == learner.saved_memory()


@pytest.mark.parametrize("policy", bwk.Policy)
def test_the_accounts_and_estimates_outlast_a_change_in_a_policys_arrays(policy):
    learner = bwk.Learner(20, [200], 1000, PRICES, 1, policy=policy, clock=Clock())
    last = [decision for decision in sell(learner, 300, delay=20) if decision.arm is not None][-1]
    header, (settings, memory, *entries) = snapshots.unpack(learner.snapshot())
    arrays = {name.replace("policy.", "former."): array for name, array in snapshots.unpack_arrays(memory)[1].items()}
    earlier = snapshots.pack(header, [settings, snapshots.pack_arrays({}, arrays), *entries])
    loaded = bwk.Learner.restore(earlier, clock=Clock())
    assert loaded.observe(last, 0.01, [1]) == learner.observe(last, 0.01, [1])
    assert_same(loaded.state(), learner.state(), but=("prices",))
    sell(loaded, 700, seed=1)
    assert loaded.state().spent[0] + loaded.state().reserved[0] <= 200


def test_a_damaged_or_newer_snapshot_is_refused():
    data = eager().snapshot()
    for bad, cause in [(b"junk", "not a saved"), (data[:-9], "damaged"), (data[:14] + b"\3" + data[15:], "format 3")]:
        with pytest.raises(InvalidInput, match=cause):
            bwk.Learner.restore(bad)


@pytest.mark.parametrize(
    "one", [True, np.True_, np.float32(1), Fraction(1), np.array(1), np.ones(1), (1,), [np.int8(1)]]
)
def test_an_amount_may_be_any_kind_of_number(one):
    learner = eager()
    learner.observe(learner.decide(), np.float32(0.5), one)
    assert (learner.state().reward, learner.state().spent[0]) == (0.5, 1)


def test_it_still_learns_when_rewards_were_declared_too_low():
    learner = bwk.Learner(20, [2000], 10_000, max_reward=0.025, max_consumption=1)
    sell(learner, 10_000)
    assert learner.state().reward > 0.9 * 1596.37
    assert learner.state().out_of_bounds == learner.state().spent[0]


def play(learner, rounds, outcome):
    """The arm of each round, after reporting `outcome(arm)`."""
    arms = []
    for _ in range(rounds):
        arms.append((decision := learner.decide()).arm)
        if decision.arm is not None:
            learner.observe(decision, *outcome(decision.arm))
    return arms


@pytest.mark.parametrize("explore", [0, 0.3])
@pytest.mark.parametrize("policy", sorted(set(bwk.Policy) - {bwk.Policy.THOMPSON}))
def test_the_probability_is_the_chance_that_the_arm_had(policy, explore):
    """Learners that know the same, and differ only in their seeds."""
    made = []
    for seed in range(300):
        learner = bwk.Learner(5, [30], 100, 1, 1, seed, policy=policy, explore=explore)
        learner.learn_from([0] * 30, [0.2] * 30, [1] * 30)
        made.append(learner.decide(allowed=[0, 1, 2, 4]))
    claimed = {it.arm: it.probability for it in made if it.id}
    assert len({(it.arm, it.probability) for it in made if it.id}) == len(claimed)
    for arm, chance in claimed.items():
        assert stats.binomtest(sum(it.arm == arm for it in made), 300, min(chance, 1)).pvalue > 1e-4
    assert not explore or (claimed.keys() == {0, 1, 2, 4} and min(claimed.values()) >= explore / 4 - 1e-12)


def test_thompson_cannot_know_the_probability():
    assert bwk.Learner(3, [], policy="thompson", explore=0.5).decide().probability is None


@pytest.mark.parametrize("policy", bwk.Policy)
def test_with_no_budgets_no_round_is_skipped(policy):
    assert None not in play(bwk.Learner(3, [], 1000, policy=policy), 1000, lambda arm: [-1 - arm])


@pytest.mark.parametrize("most", [None, 1, 50_000])
@pytest.mark.parametrize("scale", [1, -1, 1e-9, 1e12])
def test_the_scale_of_rewards_need_not_be_known(scale, most):
    means, noise = scale * np.array([20, 50, 30]), np.random.default_rng(0)
    arms = play(bwk.Learner(3, [], 1000, most), 1000, lambda arm: [means[arm] + scale * noise.normal(0, 5)])
    assert np.mean(np.equal(arms, means.argmax())) > 0.97


@pytest.mark.parametrize("feedback", ["late", "zero first", "a tenth"])
def test_late_or_rare_ratings_and_loose_bounds_cost_little(feedback):
    quality, costs, g = np.array([0.45, 0.68, 0.8, 0.86]), np.array([2, 20, 80, 500]), np.random.default_rng(0)
    learner, made = bwk.Learner(4, [240_000], 8000, max_consumption=200 * costs), []
    for now in range(8000):
        made.append(decision := learner.decide())
        if decision.id:
            learner.observe(decision, 0 if feedback == "zero first" else None, costs[decision.arm] * g.exponential())
        if now >= 200 and (due := made[now - 200]).id and (feedback != "a tenth" or g.random() < 0.1):
            learner.add_reward(due, g.random() < quality[due.arm])
    assert sum(quality[it.arm] for it in made if it.id) > 0.95 * 0.7 * 8000


def test_an_arm_that_seldom_pays_a_great_deal_is_found():
    g = np.random.default_rng(0)
    arms = play(bwk.Learner(2, [], 8000), 8000, lambda arm: [100 * (g.random() < 0.05) if arm else 1])
    assert np.mean(arms[-1000:]) > 0.9


def test_past_outcomes_in_any_order_spare_the_exploring():
    learner, g = bwk.Learner(3, [], 500), np.random.default_rng(0)
    learner.learn_from(np.repeat([0, 1, 2], 1000), np.repeat([1, 0] * 3, [500, 500, 600, 400, 400, 600]))
    assert play(learner, 500, lambda arm: [g.random() < [0.5, 0.6, 0.4][arm]]).count(1) > 490


def test_an_arm_that_fails_for_a_while_is_taken_up_again():
    for seed in range(3):
        learner, arms = bwk.Learner(3, [], 20_000, seed=seed), []
        for now, coin in enumerate(np.random.default_rng(seed).random(8000)):
            arms.append((decision := learner.decide()).arm)
            learner.observe(decision, coin < [0 if 3000 <= now < 3500 else 0.8, 0.6, 0.4][decision.arm])
        assert arms[3200:3500].count(0) < 30
        assert arms[-1000:].count(0) > 900


def test_rewards_that_come_mostly_in_a_later_part_steer_it():
    """A click pays at once, and an order long after. The arm with the best clicks earns 1.25, and the best arm 2."""
    clicks, orders, earned = [1, 0.8, 0.5, 0.2], [0.05, 0.1, 0.3, 0.15], []
    for seed in range(3):
        learner, made, g = bwk.Learner(4, [], 20_000, seed=seed), [], np.random.default_rng(seed)
        coins, sizes = g.random(20_000), g.uniform(0.5, 1.5, 20_000)
        for now in range(20_000):
            if now >= 3000 and coins[now - 3000] < orders[(due := made[now - 3000]).arm]:
                learner.add_reward(due, 5)
            made.append(decision := learner.decide())
            learner.observe(decision, clicks[decision.arm] * sizes[now])
        earned += [clicks[it.arm] + 5 * orders[it.arm] for it in made]
    assert np.mean(earned) > 1.5
