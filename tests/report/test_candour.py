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
        ["=1", "ann"],
        ["=1", "bob"],
    ]
    cells, scale = plots["table"].axes
    assert cells.texts[0].get_text() == f"{0.5 + rated.table[0, 1]:.0%}\n(4)"
    assert scale.get_xlabel() == "The row's win rate"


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


def test_a_pending_decision_is_drawn_as_pending_and_an_unknown_reward_as_unknown():
    learner = bwk.Learner(1, [100], 100, 1, 1)
    for decision in [learner.decide() for _ in range(10)][:6]:
        learner.observe(decision, reward=None, consumption=[0.5])
    plots = report.plots(learner.state())
    assert first_bars(plots["mix"])["(outcome pending)"] == pytest.approx(0.4)
    assert [text.get_text() for text in plots["rewards"].axes[0].texts] == ["not known"]
