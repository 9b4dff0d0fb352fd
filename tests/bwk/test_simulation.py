import math
import pickle
import threading

import numpy as np
import pytest
from scipy import optimize, stats

from hannan import bwk
from hannan.bwk import scenarios
from hannan.bwk.policies.relaxation import maximise, scratch_size
from hannan.bwk.policies.thompson import beta
from hannan.bwk.runs import Environment, play_block
from hannan.errors import Cancelled, InvalidInput
from hannan.model.bwk.options import SimulateOptions
from hannan.runtime import parallel_map
from hannan.runtime.jit import kernel

POLICIES = list(bwk.Policy)
PRICES = np.arange(1, 21) / 21


def pricing(stock=400, horizon=2000, unit=1, **declared):
    return bwk.from_outcomes(1 - PRICES, unit * PRICES, np.ones(20), [stock], horizon, **declared)


def test_mixing_earns_twice_any_fixed_arm():
    result = bwk.simulate(scenarios.two_resources(budget=1000), runs=5)
    assert result.opt_lp == pytest.approx(2000)
    assert result.rewards.tolist() == [2000] * 5
    fixed = result.best_fixed_arm
    assert fixed.rewards.tolist() == fixed.stopped_at.tolist() == [1000] * 5
    assert fixed.stops == {"horizon": 0, "budget": 5}
    assert fixed.exhausted[result.best_arm] == fixed.exhausted.sum() == 1
    assert fixed.spent[:, result.best_arm].tolist() == np.minimum(result.checkpoints, 1000).tolist()
    assert result["paced-lagrange"].pulls.tolist() == [1000, 1000]


def test_lagrange_regret_grows_like_the_square_root_of_the_horizon():
    horizons = np.array([1000, 4000, 16_000, 64_000])
    results = [bwk.simulate(scenarios.two_resources(budget=T // 2), "lagrange", 10).policies[0] for T in horizons]
    regrets = np.array([result.regret for result in results])
    assert np.polyfit(np.log(horizons), np.log(regrets), 1)[0] == pytest.approx(0.5, abs=0.1)
    assert (regrets <= 2 * np.sqrt(2 * horizons * np.log(2 * horizons / 0.05))).all()
    first, last = results[0].average_play, results[-1].average_play
    assert last.value == pytest.approx(1)
    assert last.arms == pytest.approx([0.5, 0.5], abs=0.02)
    assert last.arm_gap + last.resource_gap < (first.arm_gap + first.resource_gap) / 3


def test_regret_on_the_lower_bound_family_has_the_order_that_it_must():
    for budget in (400, 1600, 6400):
        result = bwk.simulate(scenarios.lower_bound(arms=10, budget=budget), runs=30)
        assert 0.2 < result.policies[0].regret / (result.opt_lp * math.sqrt(10 / budget)) < 1


@pytest.mark.parametrize(("declared", "least"), [({}, 0.99), ({"max_reward": 1, "all_or_nothing": False}, 0.9)])
def test_the_default_sells_scarce_stock_well_and_better_when_prices_are_declared(declared, least):
    assert bwk.simulate(pricing(200, 10_000, **declared), runs=10).policies[0].share > least


def test_every_policy_learns():
    instance = bwk.from_means([0.9, 0.5, 0.1], [[0.9, 0.1], [0.1, 0.4], [0.8, 0.8]], [20_000, 15_000], 50_000)
    result = bwk.simulate(instance, POLICIES, runs=2)
    assert [performance.policy for performance in result.policies] == POLICIES
    for performance in result.policies:
        assert performance.share > 0.88 > result.best_fixed_arm.share, performance.policy


def test_epsilon_holds_budget_back():
    instance = bwk.from_means([1], [1], [10_000], 40_000)
    spent = [bwk.simulate(instance, "ucb", 4, epsilon=epsilon).policies[0].spent[-1, 0] for epsilon in (0, 0.5)]
    assert spent[0] == 10_000
    assert 5000 < spent[1] < 6000


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_scenarios_are_learned_within_their_budgets(name):
    instance = scenarios.SCENARIOS[name]()
    result = bwk.simulate(instance, POLICIES, runs=1)
    assert result.policies[0].share > 0.85
    for performance in result.performances:
        assert (performance.spent <= instance.budgets * (1 + 1e-9)).all()
        assert (np.diff(performance.spent, axis=0) >= 0).all()
        assert performance.pulls.sum() <= performance.stopped_at[0] <= instance.horizon


def test_draws_keep_each_outcome_whole_and_are_shared_between_policies():
    instance = bwk.from_outcomes([0.2, 0.3], [2, 6], [1, 3], [1e6], 1000, starts=[0, 2])
    result = bwk.simulate(instance, ["paced-lagrange", "primal-dual"], runs=200)
    default = result.policies[0]
    assert default.mean == pytest.approx(2 * default.spent[-1, 0])
    assert default.rewards.tolist() == result["primal-dual"].rewards.tolist() == result.lp_policy.rewards.tolist()
    assert default.interval == pytest.approx(stats.ttest_1samp(default.rewards, 0).confidence_interval())
    assert default.mean == pytest.approx(2200, rel=0.01)
    assert default.fifth_percentile < default.interval[0]


def test_a_seed_gives_the_same_result_on_any_number_of_workers(monkeypatch):
    results = []
    for workers in (1, 3):
        monkeypatch.setattr(parallel_map, "CORES", workers)
        results.append(bwk.simulate(pricing(), ["paced-lagrange", "thompson"], runs=40, seed=7))
    for one, other in zip(*(result.performances for result in results), strict=True):
        assert one.rewards.tolist() == other.rewards.tolist()
        assert one.spent.tolist() == other.spent.tolist()
    assert bwk.simulate(pricing(), runs=40, seed=8).rewards.tolist() != results[0].rewards.tolist()

    job = (
        Environment.of(pricing(), options := SimulateOptions.checked(seed=7)),
        options,
        (bwk.Policy.THOMPSON, range(5, 9)),
    )
    assert play_block(*pickle.loads(pickle.dumps(job))).rewards.tolist() == results[0]["thompson"].rewards[5:9].tolist()


def test_dollars_and_cents_play_alike():
    results = [
        bwk.simulate(bwk.from_outcomes(PRICES, np.ones(20), unit * PRICES, [unit * 100.01], 2000), POLICIES, runs=20)
        for unit in (1, 100)
    ]
    for dollars, cents in zip(*(result.policies for result in results), strict=True):
        assert dollars.mean == pytest.approx(cents.mean, rel=0.03)
    vast = bwk.simulate(pricing(unit=1e140), runs=10).policies[0]
    assert vast.share == pytest.approx(bwk.simulate(pricing(), runs=10).policies[0].share, rel=0.02)


def test_a_budget_of_cents_is_spent_to_the_last():
    assert bwk.simulate(bwk.from_outcomes([1], [1], [0.01], [10], 1000), runs=1).rewards.tolist() == [1000]


def test_a_tiny_budget_is_kept_for_the_best_price():
    result = bwk.simulate(pricing(stock=3, horizon=100_000), POLICIES, runs=2)
    assert result.policies[0].share > 0.9
    assert all(performance.spent[-1, 0] <= 3 for performance in result.performances)


def test_many_resources_at_once_do_not_unsettle_the_prices():
    means = np.random.default_rng(1).random((20, 41))
    assert bwk.simulate(bwk.from_means(means[:, 0], means[:, 1:], [2500] * 40, 10_000), runs=2).policies[0].share > 0.9


def test_a_zero_budget_bars_only_the_arms_that_use_it():
    result = bwk.simulate(bwk.from_means([1, 0.5], [[0.5, 0], [0, 0.5]], [0, 500], 2000), POLICIES, runs=4)
    for performance in result.performances:
        assert performance.pulls[0] == 0
        assert performance.share > 0.7
    for performance in bwk.simulate(pricing(stock=0), POLICIES, runs=2).performances:
        assert (performance.mean, performance.share, performance.stops["budget"]) == (0, None, 2)


def test_rare_rewards_never_lock_the_default_out(public_data):
    chances, values = np.loadtxt(public_data / "lincon" / "edx_arms.csv", delimiter=",", skiprows=1).T
    result = bwk.simulate(bwk.from_outcomes(chances, values, np.ones(len(values)), [1000], 10_000), runs=20)
    assert result.policies[0].share > 0.7
    assert result.rewards.min() > 0.3 * result.opt_lp


def test_rare_clicks_hardly_ever_make_the_default_drop_the_best_arm():
    chances = np.ravel([(rate, 1 - rate) for rate in (0.001, 0.004, 0.01, 0.02)])
    instance = bwk.from_outcomes(chances, [1, 0] * 4, np.ones(8), [25_000], 50_000, starts=[0, 2, 4, 6, 8])
    result = bwk.simulate(instance, runs=150)
    assert np.mean(result.rewards < 0.75 * result.opt_lp) < 0.02


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("delays", [(1, 0), (20, 0), (0, 50), (7, 30)])
def test_delays_are_simulated_as_a_live_learner_meets_them(policy, delays):
    """Outcomes are certain here, and so are the choices of primal-dual."""
    earned, used, (delay, later) = [0.25, 0.75, 1], [0.125, 0.5, 1], delays
    instance = bwk.from_outcomes([1, 1, 1], earned, used, [100], 400, max_consumption=2, all_or_nothing=False)
    simulated = bwk.simulate(instance, policy, 1, delay=delay, reward_delay=later).policies[0]
    assert 0 < simulated.spent[-1, 0] == simulated.pulls @ used <= 100
    if policy is bwk.Policy.PRIMAL_DUAL:
        learner, made = bwk.Learner(3, [100], 400, earned, 2, policy=policy), []
        for now in range(400):
            made.append(learner.decide())
            if now >= delay and (due := made[now - delay]).id:
                learner.observe(due, None if later else earned[due.arm], [used[due.arm]])
            if later and now >= delay + later and (due := made[now - delay - later]).id:
                learner.add_reward(due, earned[due.arm])
        assert np.bincount([it.arm for it in made if it.id]).tolist() == simulated.pulls.tolist()


def test_rewards_that_are_never_reported_are_earned_but_teach_nothing():
    instance = bwk.from_means([0.1, 0.9], np.empty((2, 0)), [], 4000)
    blind, sparse = (bwk.simulate(instance, runs=4, rated=share).policies[0] for share in (0, 0.1))
    assert blind.mean == pytest.approx(2000, rel=0.1)
    assert sparse.share > 0.95


@pytest.mark.parametrize("span", [{}, {"drift_start": 0.2, "drift_end": 0.8}])
def test_drift_is_followed_and_judged_by_an_lp_that_knows_each_phase(span):
    prices = np.arange(1, 11) / 10
    chances = 1 - prices, (1 - 2 * prices).clip(0)
    first, last = (bwk.from_outcomes(sold, prices, np.ones(10), [4000], 20_000) for sold in chances)
    result = bwk.simulate(first, ["paced-lagrange", "thompson"], 4, drift_to=last, **span)
    shares, rounds = ([0, *np.arange(0.05, 1, 0.1), 1], [4000, *[1200] * 10, 4000]) if span else ([0, 1], [10_000] * 2)
    sold = np.concatenate([(1 - share) * chances[0] + share * chances[1] for share in shares])
    rows = np.vstack([sold, np.kron(np.eye(len(shares)), np.ones(10))])
    best = -optimize.linprog(-sold * np.tile(prices, len(shares)), rows, [4000, *rounds]).fun
    assert result.opt_lp == pytest.approx(best, rel=1e-5)
    assert result.lp_policy.share > 0.97
    assert result.policies[0].share > max(0.88, result["thompson"].share)


def test_progress_is_reported_and_a_cancel_stops_every_thread():
    cancel, reports = threading.Event(), []

    def watch(progress):
        if progress.done:
            reports.append(progress)
            cancel.set()

    with pytest.raises(Cancelled):
        bwk.simulate(pricing(10**11, 10**12), runs=4, progress=watch, cancel=cancel)
    assert 0 < reports[0].done < reports[0].total


@pytest.mark.parametrize(
    ("instance", "options", "place"),
    [
        (bwk.from_means([39.9], [1], [5], 10), {}, "rewards[0]"),
        (pricing(), {"policy": ["ucb", "greedy"]}, "policy[1]"),
        (pricing(), {"epsilon": 0.1}, "epsilon"),
        (pricing(), {"runs": 0}, "runs"),
        (pricing(), {"rated": 1.5}, "rated"),
        (pricing(), {"drift_end": 1}, "drift_end"),
        (pricing(), {"drift_to": pricing(), "drift_start": 0.6, "drift_end": 0.5}, "drift_end"),
        (pricing(), {"drift_to": scenarios.two_resources()}, "drift_to"),
    ],
)
def test_bad_requests_are_refused(instance, options, place):
    with pytest.raises(InvalidInput) as error:
        bwk.simulate(instance, **options)
    assert error.value.path == place


def test_the_compiled_simplex_agrees_with_highs():
    solve, g = kernel(maximise.py_func), np.random.default_rng(0)
    for trial in range(60):
        arms, d = g.integers(1, 30), g.integers(1, 8)
        table, rates = g.random((d + 1, arms)), g.random(d) / 2
        if trial % 2:  # ties and degenerate corners
            table, rates = table.round(), rates.round(1)
        basis, weights, duals = np.zeros((3, d + 1))
        solve(table, rates, np.zeros(arms), basis, weights, duals, np.zeros(scratch_size(arms, d)))
        best = -optimize.linprog(-table[0], np.vstack([table[1:], np.ones(arms)]), [*rates, 1]).fun
        used = table[:, basis[basis >= 0].astype(int)] @ weights[basis >= 0]
        assert used[0] == pytest.approx(best, abs=1e-9)
        assert (used[1:] <= rates + 1e-9).all()


@pytest.mark.parametrize("shape", [(1.0, 1.0), (1.5, 40.0), (300.0, 7.0)])
def test_posterior_draws_follow_the_beta_distribution(shape):
    draw, stream = kernel(beta.py_func), np.zeros(1, dtype=np.int64)
    assert stats.kstest([draw(*shape, stream) for _ in range(5000)], stats.beta(*shape).cdf).pvalue > 0.001
