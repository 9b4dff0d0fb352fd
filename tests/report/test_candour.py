"""A report claims no more than its data show, and says what it leaves out."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hannan import bwk, games, ranking, report
from hannan.report.pictures.labels import labels, width
from hannan.views.blocks import Table
from hannan.views.budgets import simulation_view
from hannan.views.games import bounds_view
from hannan.views.networks import network_bounds_view
from hannan.views.rankings import ranking_view
from hannan.views.text import printable_cell

CLOSE = [("ann", "bob")] * 3 + [("bob", "ann")] + [("ann", "cy"), ("bob", "cy")] * 30
LLAMAS = [f"meta-llama/Meta-Llama-3.1-long-context-{size}-Instruct-Turbo-quantized-2024-07" for size in ("8B", "70B")]


def main_table(view):
    table = next(block for block in view if isinstance(block, Table))
    return dict(zip(table.headings, zip(*table.rows, strict=True), strict=True))


def first_bars(plot):
    axes = plot.axes[0]
    return {tick.get_text(): bar.get_width() for tick, bar in zip(axes.get_yticklabels(), axes.patches, strict=False)}


def test_a_ranking_opens_with_its_doubts_and_tied_agents_share_a_number():
    rated = ranking.rank(ranking.from_matches(CLOSE), resamples=40)
    opening = report.html(rated).partition("<table")[0]
    assert "Too close to call" in opening
    assert "met fewer than 5 times" in opening
    assert "converged" not in opening
    plots = report.plots(rated)
    assert [tick.get_text().split() for tick in plots["ratings"].axes[0].get_yticklabels()][:2] == [
        ["1–2", "ann"],
        ["1–2", "bob"],
    ]
    cells, scale = plots["table"].axes
    assert cells.texts[0].get_text() == f"{0.5 + rated.table[0, 1]:.0%}\n(4)"
    assert scale.get_xlabel() == "The row's win rate"


def test_a_rank_that_is_shared_or_better_than_its_row_prints_as_a_range():
    rated = ranking.rank(ranking.from_scores(np.tri(6).T - np.tri(6)))
    ranks = [replace(agent, rank=rank) for agent, rank in zip(rated.ranking, (1, 1, 1, 3, 4, 6), strict=True)]
    printed = main_table(ranking_view(replace(rated, ranking=tuple(ranks))))["Rank"]
    assert printed == ("1–3", "1–3", "1–3", "3–4", "4–5", "6")


def test_long_names_do_not_bury_a_rankings_answer():
    names = [f"{name}-{k}" for name in LLAMAS for k in range(4)]
    rated = ranking.rank(ranking.from_scores(np.zeros((8, 8)), agents=names))
    assert next(ranking_view(rated)).text.startswith(f"{names[0]} and 7 more share the lead")


def test_a_small_rating_is_not_printed_as_0():
    rated = ranking.rank(ranking.from_scores([[0, 0.02, 900], [-0.02, 0, 900], [-900, -900, 0]]))
    assert [*map(float, main_table(ranking_view(rated))["Rating"])] == [0, -0.02, -900]


@pytest.fixture(scope="module")
def simulation():
    instance = bwk.from_means([0.3, 0.6], [[0.2], [0.9]], [30], 200, arms=["cheap", "costly"])
    return bwk.simulate(instance, ["ucb", "paced-lagrange"], runs=8)


@pytest.mark.parametrize("lead", [0, 0.5, 0.9, 1.1, 3])
def test_a_policy_earns_most_only_if_a_paired_test_says_so(simulation, lead):
    """The lead is in margins of the paired difference."""
    base, noise = simulation.policies[0], np.random.default_rng(0).normal(size=8)
    rewards = base.rewards + noise - noise.mean() + lead * stats.t.ppf(0.975, 7) * stats.sem(noise)
    interval = stats.t.interval(0.95, 7, rewards.mean(), stats.sem(rewards))
    rival = replace(base, policy="rival", rewards=rewards, interval=interval)
    answer = next(simulation_view(replace(simulation, policies=(base, rival)))).text
    is_clear = stats.ttest_rel(rewards, base.rewards).pvalue < 0.05
    assert ("rival earns most" in answer, "too close to call" in answer) == (is_clear, not is_clear)


def test_a_lone_policys_mean_comes_with_its_interval(simulation):
    low, high = (policy := simulation.policies[0]).interval
    opening = report.html(replace(simulation, policies=(policy,))).partition("<table")[0]
    stated = re.search(r"95% interval[^<]*</dt><dd[^>]*>(\S+) to ([^<]+)", opening)
    assert [*map(float, stated.groups())] == pytest.approx([low, high], rel=1e-4)


def test_one_run_names_no_winner():
    single = bwk.simulate(bwk.from_means([0.3, 0.6], [[0.2], [0.9]], [30], 200), ["ucb", "paced-lagrange"], runs=1)
    assert next(simulation_view(single)).text.startswith("One run cannot separate")


def test_a_simulations_table_is_sorted_and_agrees_with_its_plot(simulation):
    means = [*map(float, main_table(simulation_view(simulation))["Mean reward"])]
    assert means == sorted(means, reverse=True)
    drawn = first_bars(report.plots(simulation)["mix"])
    assert drawn["cheap"] + drawn["costly"] < 0.9  # or a share of pulls would be a share of rounds
    assert sum(drawn.values()) == pytest.approx(1)
    row = re.findall(r">ucb</td>.*", simulation._repr_html_())[-1]
    assert f"cheap ({drawn['cheap']:.1%})" in row


def test_names_that_differ_in_the_middle_show_their_difference():
    rated = ranking.rank(ranking.from_scores([[0, 1], [-1, 0]], agents=LLAMAS))
    axes = report.plots(rated)["table"].axes[0]
    for small, large in (axes.get_xticklabels(), axes.get_yticklabels()):
        assert "8B" in small.get_text()
        assert "70B" in large.get_text()


def test_long_names_give_up_their_common_ending_before_their_difference():
    names = [
        f"acme/Frontier-{v}-long-context-{size}-Instruct-quantized-2026-07-23" for v, size in enumerate(("8B", "70B"))
    ]
    small, large = labels(names, 260)
    assert "8B" in small
    assert "70B" in large


def test_names_that_differ_only_in_blank_space_look_different():
    names = ["a b", "a  b", "a b ", " a b", "a\u200b b", "a\xa0b"]
    for shown in (labels(names, 100), map(printable_cell, names)):
        assert len({" ".join(text.replace("\u200b", "").split()) for text in shown}) == len(names)


@pytest.fixture(scope="module")
def parallel_roads():
    links = [{"from": "A", "to": "B", "time": time, "capacity": 10} for time in (1, 2, 3)]
    nodes = [{"node": "A", "x": 0, "y": 0}, {"node": "B", "x": 1, "y": 0}]
    return games.bounds(games.network(links, {("A", "B"): 60}, nodes))


def test_parallel_links_have_their_own_names_and_lines(parallel_roads):
    plots = report.plots(parallel_roads)
    assert list(first_bars(plots["congestion"])) == ["A → B #1", "A → B #2", "A → B #3"]
    assert len({line[0, 1] for line in plots["map"].axes[0].collections[0].get_segments()}) == 3


def test_the_table_of_tolls_says_that_it_has_the_largest(parallel_roads):
    titles = [block.title for block in network_bounds_view(parallel_roads) if isinstance(block, Table)]
    assert "The largest marginal-cost tolls, in units of time" in titles


def test_the_ends_of_an_unfinished_search_are_not_called_equilibria():
    found = games.bounds(games.from_costs(np.random.default_rng(0).random((2, 60, 60))), time_limit=1e-9)
    gap = max(found.at_lowest.gap, found.at_highest.gap)
    assert f"no player can gain more than {gap:.3g}" in list(bounds_view(found))[1].text
    assert "Equilibria" not in report.plots(found)["range"].axes[0].get_legend_handles_labels()[1]


def test_an_objective_has_its_full_name():
    page = games.solve(games.from_costs(np.eye(2)[None].repeat(2, 0)), select="gini")._repr_html_()
    assert "Proved bound on the Gini impurity" in page


def test_a_learner_says_nothing_of_a_horizon_or_budgets_that_it_lacks():
    page = bwk.Learner(3, []).state()._repr_html_()
    assert "elapsed" not in page
    assert "kept" not in page


@given(st.sets(st.lists(st.sampled_from(["a-", "W" * 40, "東", "b" * 150]), max_size=6).map("".join), max_size=9))
def test_shortened_names_fit_and_stay_distinct(names):
    assert len({*map(printable_cell, names)}) == len(names)
    for room in (60, 150, 300):
        fitted = labels(sorted(names), room)
        assert len(set(fitted)) == len(names)
        assert all(width(text) <= room + 1e-3 for text in fitted)


def test_bars_that_cover_part_of_the_probability_say_so():
    plot = report.plots(games.solve(games.from_costs(np.zeros((3, 2, 3, 4))), select="entropy"))["joint"]
    assert "the 12 likeliest hold 50.0% of the probability" in plot.caption
    assert first_bars(plot)["(all others)"] == pytest.approx(0.5)


def test_the_likeliest_of_many_winners_come_with_their_share():
    result = games.solve(games.auction("first-price", [1] * 40, [0, 1]), rounds=2)
    assert "They make up 50.0% of the total" in report.plots(result)["chance to win"].caption


def test_bidders_who_never_win_do_not_pad_the_list_of_winners():
    result = games.solve(games.auction("first-price", [1] * 38 + [9, 9], [0, 5]))
    assert list(first_bars(report.plots(result)["chance to win"])) == ["player 39", "player 40"]


def test_a_pending_decision_is_drawn_as_pending_and_an_unknown_reward_as_unknown():
    learner = bwk.Learner(1, [100], 100, 1, 1)
    for decision in [learner.decide() for _ in range(10)][:6]:
        learner.observe(decision, reward=None, consumption=[0.5])
    plots = report.plots(learner.state())
    assert first_bars(plots["mix"])["(outcome pending)"] == pytest.approx(0.4)
    assert [text.get_text() for text in plots["rewards"].axes[0].texts] == ["not known"]
