import inspect
import itertools
import math
import re

import numpy as np
import pytest
from scipy import stats

from hannan import bwk
from hannan.bwk import scenarios
from hannan.errors import InvalidInput


def per_round(instance):
    result = bwk.solve(instance)
    assert result.status == "converged"
    return result.lower / instance.horizon


def outcomes_of(instance, arm):
    """{(reward, *consumption): chance}, for outcomes that can happen."""
    table, found = instance.outcomes, {}
    for row in range(table.starts[arm], table.starts[arm + 1]):
        key = (table.reward[row], *table.consumption[row])
        found[key] = found.get(key, 0) + table.probability[row]
    return {key: chance for key, chance in found.items() if chance > 1e-15}


@pytest.mark.parametrize("name", scenarios.SCENARIOS)
def test_defaults_give_an_instance_worth_solving(name):
    builder = scenarios.SCENARIOS[name]
    result = bwk.solve(builder())
    assert result.status == "converged"
    assert result.lower > 0
    assert any(result.binding) or name == "bandit"
    assert all(f"  {parameter}: " in builder.__doc__ for parameter in inspect.signature(builder).parameters)


@pytest.mark.parametrize(("stock", "optimum"), [(2000, 0.159637), (200, 0.019048)])
def test_pricing_to_uniform_values(stock, optimum):
    prices = np.arange(1, 21) / 21
    instance = scenarios.pricing(values="uniform", prices=prices, stock=stock)
    assert instance.consumption[:, 0] == pytest.approx(1 - prices, abs=1e-12)
    assert instance.declared.all_or_nothing.all()
    assert instance.declared.max_reward == pytest.approx(prices)
    assert per_round(instance) == pytest.approx(optimum, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("lognorm(0.5, scale=30)", stats.lognorm(0.5, scale=30)),
        (" scipy.stats.Norm( loc=-2, scale=2e1 ) ", stats.norm(-2, 20)),
        ("pareto(1.1, scale=5)", stats.pareto(1.1, scale=5)),
        ("poisson(25)", stats.poisson(25)),
        ("poisson(1e5, loc=-99990)", stats.poisson(1e5, loc=-99990)),
        ("skellam(30, 9)", stats.skellam(30, 9)),
    ],
)
def test_chances_are_those_of_the_named_distribution(text, law):
    levels = np.array([40, 3, 25, 25.5])
    assert scenarios.pricing(values=text, prices=levels).consumption[:, 0] == pytest.approx(law.sf(levels - 1e-9))
    assert scenarios.procurement(costs=text, offers=levels).rewards == pytest.approx(law.cdf(levels), abs=1e-10)


def test_a_tie_is_a_deal():
    samples = [1, 2, 2, 5]
    assert outcomes_of(scenarios.pricing(values=samples, prices=[2]), 0) == {(2, 1): 0.75}
    assert outcomes_of(scenarios.procurement(costs=samples, offers=[2]), 0) == {(1, 2): 0.75}
    assert outcomes_of(scenarios.bidding(prices="1, 2, 2, 5", bids=[2]), 0) == {(1, 1): 0.25, (1, 2): 0.5}


def test_a_bidder_pays_the_price_and_knows_only_its_bid():
    bids = np.array([0, 0.5, 2, 30])
    instance = scenarios.bidding(prices="expon", bids=bids)
    assert instance.rewards == pytest.approx(1 - np.exp(-bids))
    assert instance.consumption[:, 0] == pytest.approx(1 - np.exp(-bids) * (1 + bids))
    assert (instance.declared.max_consumption[:, 0] == bids).all()
    assert not instance.declared.all_or_nothing.any()


def test_many_samples_are_pooled_without_changing_a_mean():
    prices = np.random.default_rng(0).lognormal(size=20_000).round(3)
    instance = scenarios.bidding(prices=prices, bids=[0.5, 1, 99])
    assert instance.consumption[:, 0] == pytest.approx([prices @ (prices <= b) / len(prices) for b in (0.5, 1, 99)])
    assert len(instance.outcomes.probability) <= 3 * 32


@pytest.mark.parametrize("bidders", [1, 2, 3])
def test_auction_outcomes_match_an_enumeration(bidders):
    values, reserves = [1, 2, 2, 5], [0, 2, 3, 6]
    instance = scenarios.reserve_auction(values=values, bidders=bidders, reserves=reserves)
    for arm, reserve in enumerate(reserves):
        bids = [sorted((0, *bids)) for bids in itertools.product(values, repeat=bidders)]
        paid = [max(reserve, each[-2]) for each in bids if each[-1] >= reserve]
        assert outcomes_of(instance, arm) == pytest.approx({(p, 1): paid.count(p) / len(bids) for p in paid})


def test_two_uniform_bidders_pay_the_known_revenues():
    instance = scenarios.reserve_auction(values="uniform", bidders=2, reserves=[0, 0.5])
    assert instance.rewards == pytest.approx([1 / 3, 5 / 12], rel=1e-5)


def test_products_keep_each_customers_values_together(tmp_path):
    (tmp_path / "survey.csv").write_text("tea;cake\n1,5;10\n3;20\n3;30\n")
    tea, cake = (f"{tmp_path / 'survey.csv'}:{name}" for name in ("Tea", "cake"))
    instance = scenarios.product_pricing(values=[tea, "uniform(0, 8)", cake], prices=[[3, 1], "2", [20]])
    assert instance.arms == ("3 / 2 / 20", "1 / 2 / 20")
    together = {(25, 1, 1, 1): 1 / 2, (23, 1, 0, 1): 1 / 6, (2, 0, 1, 0): 1 / 4}
    assert outcomes_of(instance, 0) == pytest.approx(together)
    assert instance.consumption[1] == pytest.approx([1, 3 / 4, 2 / 3])


def test_pay_per_click_and_scheduling_reach_their_known_optima():
    random = np.random.default_rng(0)
    values, rates, budgets = random.uniform(0.1, 1, 50), random.uniform(0.02, 0.3, 50), random.uniform(50, 300, 10)
    ads = scenarios.pay_per_click(values=values, click_rates=rates, advertisers=10, budgets=budgets)
    assert ads.declared.all_or_nothing.all()
    assert per_round(ads) == pytest.approx(0.178378, abs=1e-6)

    random = np.random.default_rng(0)
    multiples, capacity = random.uniform(0.5, 1, (5, 3)), random.uniform(300, 800, 15)
    cpu, memory, bandwidth = np.array([(0.8, 0.2, 0.1), (0.2, 0.8, 0.2), (0.1, 0.2, 0.9), (0.3, 0.3, 0.3)]).T
    jobs = scenarios.scheduling(cpu=cpu, memory=memory, bandwidth=bandwidth, multiples=multiples, capacity=capacity)
    assert len(outcomes_of(jobs, 0)) == 4
    assert per_round(jobs) == pytest.approx(0.689027, abs=1e-6)


def test_ads_from_a_table(tmp_path):
    (tmp_path / "ads.csv").write_text("client,cpc,ctr\nNorth,$0.50,10%\nSouth,$2,5%\nNorth,$1,20%\n")
    client, cpc, ctr = (f"{tmp_path / 'ads.csv'}:{name}" for name in ("client", "cpc", "ctr"))
    instance = scenarios.pay_per_click(values=cpc, click_rates=ctr, advertisers=client, budgets=[100, 50])
    assert instance.resources == ("North", "South")
    assert instance.consumption == pytest.approx(np.array([[0.05, 0], [0, 0.1], [0.2, 0]]))


def test_job_sizes_keep_their_means():
    instance = scenarios.scheduling(cpu="lognorm(1)", memory=3, bandwidth="binom(40, 0.5)", machines=2)
    means = np.array([math.exp(0.5), 3, 20])
    assert instance.consumption == pytest.approx(np.kron(np.diag([1, 2]), means), rel=1e-6)


def test_textbook_instances():
    assert per_round(scenarios.two_resources(budget=50)) == pytest.approx(1)
    assert per_round(scenarios.lower_bound(arms=10, budget=1000)) == pytest.approx(0.5 / 0.9)
    assert per_round(scenarios.bandit(chances=[0.5, 0.2], rewards=[1, 4])) == pytest.approx(0.8)
    assert len(scenarios.bandit(chances="beta(2, 5)", arms=7).rewards) == 7


@pytest.mark.parametrize("unit", [1e-9, 1, 100, 1e9])
def test_default_prices_follow_the_units(unit):
    plain = per_round(scenarios.pricing(values="lognorm(0.5, scale=30)"))
    assert per_round(scenarios.pricing(values=f"lognorm(0.5, scale={30 * unit})")) == pytest.approx(unit * plain)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("pricing", {"values": "lognormal(1)"}, "values: scipy.stats has no distribution 'lognormal'; did you mean"),
        ("pricing", {"values": "describe(1)"}, "has no distribution 'describe'"),
        ("pricing", {"values": "lognorm"}, "must have the form lognorm(s, loc=0, scale=1)"),
        ("pricing", {"values": "norm(abs(1))"}, "with plain numbers"),
        ("pricing", {"values": "norm(1).rvs()"}, "with plain numbers"),
        ("pricing", {"values": "norm([1, 2])"}, "with plain numbers"),
        ("pricing", {"values": "norm(1, 0)"}, "outside the range"),
        ("pricing", {"values": "absent.csv:price"}, "neither a distribution nor a file"),
        ("pricing", {"values": "geom(1e-9)"}, "use a continuous distribution"),
        ("pricing", {"values": []}, "values: must be a number or a list"),
        ("pricing", {"prices": [1, -2]}, "prices[1]: must be at least 0"),
        ("pricing", {"stock": -1}, "stock: must be at least 0"),
        ("bidding", {"horizon": 0}, "horizon: must be at least 1"),
        ("product-pricing", {"values": "uniform"}, "values: must be a list"),
        ("product-pricing", {"values": ["uniform"] * 9}, "levels: the outcomes would take"),
        ("pay-per-click", {"click_rates": [0.5, 2]}, "click_rates[1]: must be a probability"),
        ("pay-per-click", {"values": [1, 2], "click_rates": [0.1] * 3}, "values: has 2 numbers for 3 ads"),
        ("scheduling", {"capacity": [1, 2]}, "capacity: has 2 numbers"),
        ("lower-bound", {"arms": 10, "budget": 5}, "budget: must be at least 10"),
    ],
)
def test_bad_input_names_the_place_and_the_cause(name, arguments, message):
    with pytest.raises(InvalidInput, match=re.escape(message)):
        scenarios.SCENARIOS[name](**arguments)


def test_an_unclear_decimal_mark_is_asked_for(tmp_path):
    path = tmp_path / "past: prices.csv"
    path.write_text("day;price\nMon;1.250\nTue;900\n")
    with pytest.raises(InvalidInput, match=r"row 2, column 2: .* give decimal="):
        scenarios.bidding(prices=f"{path}:price")
    assert scenarios.bidding(prices=path, bids=[2000], decimal=",").consumption[0] == pytest.approx([1075])


def test_scheduling_declares_the_largest_job_and_not_a_pooled_one():
    jobs = np.random.default_rng(0).lognormal(size=(3, 500))
    told = scenarios.scheduling(cpu=jobs[0], memory=jobs[1], bandwidth=jobs[2], multiples=[1, 2]).declared
    assert told.max_consumption.tolist() == np.kron(np.diag([1, 2]), jobs.max(axis=1)).tolist()
    told = scenarios.scheduling(cpu="uniform(0, 8)", bandwidth="expon(scale=10)", machines=1).declared
    assert told.max_consumption[0, [0, 2]] == pytest.approx([8, 10 * np.log(1e5)], rel=0.01)
