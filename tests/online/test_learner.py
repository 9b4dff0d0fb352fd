import numpy as np
import pytest

from hannan import bwk, online
from hannan.errors import InvalidInput

FULL_INFORMATION = ("mw", "hedge", "optimistic-hedge", "rm", "rm+", "predictive-rm+")


@pytest.mark.parametrize("horizon", [None, 100, 1000])
@pytest.mark.parametrize("algorithm", FULL_INFORMATION)
def test_charging_the_likelier_action_costs_half_yet_regret_vanishes(algorithm, horizon):
    learner, paid, totals = online.Learner(2, algorithm, horizon=horizon), 0, np.zeros(2)
    for t in range(1, 1001):
        costs = np.eye(2)[learner.strategy.argmax()]
        paid, totals = paid + learner.strategy @ costs, totals + costs
        learner.update(costs)
        state = learner.state()
        assert state.regret == pytest.approx((paid - totals.min()) / t)
        assert state.regret <= state.bound
    assert state.cost >= 0.5  # while the best sequence pays nothing
    assert state.bound < 0.1


def test_the_bound_of_mw_at_its_horizon_is_the_textbook_one():
    learner = online.Learner(5, "mw", horizon=400, cost_range=(-10, 30))
    for costs in np.random.default_rng(0).uniform(-10, 30, (400, 5)):
        learner.update(costs)
    assert learner.state().bound == pytest.approx(40 * 2 * np.sqrt(np.log(5) / 400))


@pytest.mark.parametrize("algorithm", FULL_INFORMATION)
def test_the_costs_that_defeat_following_the_leader_do_not_defeat_these(algorithm):
    learner, totals, leader_paid = online.Learner(4, algorithm), np.zeros(4), 0
    for _ in range(2000):
        costs = np.eye(4)[totals.argmin()]
        leader_paid, totals = leader_paid + costs[totals.argmin()], totals + costs
        learner.update(costs)
    assert (leader_paid - totals.min()) / 2000 >= 1 - 1 / 4
    assert learner.state().regret <= learner.state().bound < 0.1


@pytest.mark.parametrize(("actions", "rounds"), [(2, 100), (2, 900), (32, 100)])
def test_fair_coins_force_regret_of_the_bounds_order(actions, rounds):
    regrets = []
    for coins in np.random.default_rng(0).integers(2, size=(25, rounds, actions)):
        learner = online.Learner(actions, "mw", horizon=rounds)
        for costs in coins:
            learner.update([costs[0], 1 - costs[0]] if actions == 2 else costs)
        regrets.append(learner.state().regret)
    assert 0.3 < np.mean(regrets) / np.sqrt(np.log(actions) / rounds) < 1


def test_a_bandit_finds_the_cheap_action_and_repeats_with_its_seed():
    def run(seed):
        learner, coins = online.Learner(3, "exp3", seed=seed), np.random.default_rng(0)
        for _ in range(3000):
            decision = learner.decide()
            learner.observe(decision, cost=float(coins.random() < [0.6, 0.2, 0.7][decision.action]))
        return learner.state()

    state = run(1)
    assert (state.best_action, state.cost) == (1, run(1).cost)
    assert state.cost != run(2).cost
    assert state.cost - 0.2 <= state.bound < 0.12


def test_the_bound_allows_for_late_outcomes():
    learner = online.Learner(2, "rm+")
    for decision in reversed([learner.decide() for _ in range(500)]):
        learner.observe(decision, [1, 0])
    assert learner.state().regret == pytest.approx(0.5)
    assert learner.state().regret <= learner.state().bound


def test_bad_outcomes_change_nothing():
    learner = online.Learner(2)
    decision = learner.decide()
    for outcome, message in (
        ({"costs": [0, np.nan]}, r"costs\[1\]: must be a finite"),
        ({"costs": [0, 2]}, r"costs\[1\]: must be in the learner's cost range, 0 to 1, not 2"),
        ({"costs": [0]}, "has 1 entry for 2 actions"),
        ({"cost": 0.5}, "every action's cost"),
    ):
        with pytest.raises(InvalidInput, match=message):
            learner.observe(decision, **outcome)
    assert (learner.state().rounds, learner.state().pending) == (0, 1)
    learner.observe(decision, [0, 1])
    assert not learner.observe(decision, [1, 0]).counted
    with pytest.raises(InvalidInput, match="7 is unknown"):
        learner.observe(7, [0, 1])
    assert learner.state().rounds == 1


@pytest.mark.parametrize("algorithm", online.Algorithm)
def test_a_restored_learner_goes_on_exactly_as_the_saved_one(algorithm):
    def play(learner, waiting, seed):
        for costs in np.random.default_rng(seed).uniform(5, 9, (40, 3)):
            waiting = [*waiting[1:], learner.decide()]
            learner.observe_batch([(waiting[0], costs[waiting[0].action] if algorithm == "exp3" else costs)])
        return waiting

    learner = online.Learner(3, algorithm, cost_range=(5, 9), seed=4, clock=lambda: 0)
    waiting = play(learner, learner.decide_batch(5), 0)
    restored = online.Learner.restore(learner.snapshot(), clock=lambda: 0)
    assert play(restored, waiting, 1) == play(learner, waiting, 1)
    assert restored.state().rounds == 80
    assert (restored.saved_accounts(), restored.saved_memory()) == (learner.saved_accounts(), learner.saved_memory())
    with pytest.raises(InvalidInput, match="another kind"):
        bwk.Learner.restore(learner.snapshot())
