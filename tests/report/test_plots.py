"""What the plots draw, against independent references."""

import math

import numpy as np
import pytest

from hannan import bwk, games, report
from hannan.errors import Unavailable
from hannan.model.games.options import Concept
from hannan.report import region
from tests import reference
from tests.bwk.test_features import ROUTER, route

CHICKEN = games.from_payoffs([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])


def line(plot, label):
    return next(drawn for drawn in plot.axes[0].lines if drawn.get_label() == label).get_xydata()


def opposed(seed, size=8):
    normal = np.random.default_rng(seed).normal(size=(2, size, size))
    return normal - 0.5 * normal.mean(axis=0)


def test_the_region_of_chicken_has_its_textbook_corners():
    polygon = region.equilibrium_payoffs(CHICKEN, Concept.CE, 0, games)
    assert polygon.complete
    assert {tuple(corner) for corner in polygon.corners.round(6)} == {(2, 7), (7, 2), (3.6, 3.6), (5.25, 5.25)}
    plot = report.plots(games.solve(CHICKEN), game=CHICKEN)["region"]
    assert line(plot, "Nash equilibria").tolist() == [[2, 7], [7, 2]]


@pytest.mark.parametrize(("seed", "concept"), [(0, "cce"), (1, "cce"), (2, "ce")])
def test_the_region_reaches_as_far_as_the_plain_lp_whatever_the_units(seed, concept):
    costs, scales = opposed(seed), np.array([1e-6, 1e6])
    game = games.from_costs((costs + 100) * scales[:, None, None])
    corners = region.equilibrium_payoffs(game, Concept(concept), 0, games).corners / scales - 100
    assert len(np.unique(corners.round(4), axis=0)) > 4
    for angle in np.linspace(0.1, 3, 5):
        direction = np.array([math.cos(angle), math.sin(angle)])
        reach = corners @ direction
        expected = reference.extremes(costs, np.tensordot(direction, costs, 1), concept)
        assert (reach.min(), reach.max()) == pytest.approx(expected, abs=3e-3 * np.ptp(corners, axis=0).max() + 1e-6)


def test_a_region_that_is_cut_short_or_left_out_says_so(monkeypatch):
    game = games.from_costs(opposed(0))
    result = games.solve(game)

    class Gone:
        def __getattr__(self, method):
            raise Unavailable("the server has gone")

    assert report.html(result, game=game, client=Gone()).count("is left out: the server has gone") == 2
    monkeypatch.setattr(region, "MAX_DIRECTIONS", 2)
    assert "the true region may be larger" in report.plots(result, game=game)["region"].caption
    monkeypatch.setitem(region.MAX_PROFILES, False, 24)
    assert "games of up to 24 profiles" in report.html(result, game=game)


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_the_deviations_add_up_to_the_certificate(concept):
    payoffs = np.random.default_rng(3).random((3, 4, 3, 5))
    game = games.from_payoffs(payoffs)
    result = games.solve(game, concept, algorithm="rm", rounds=3)
    panels = report.plots(result, game=game)["deviations"].axes
    if concept == "ce":
        drawn = [axes.images[0].get_array().max(axis=1).sum() for axes in panels[:3]]  # the rest are scales
    else:
        drawn = [max(bar.get_width() for bar in axes.patches) for axes in panels]
    assert min(drawn) > 0
    assert drawn == pytest.approx(reference.gains(-payoffs, result.joint(), concept))


def test_the_gap_runs_under_the_proved_bound_to_the_certificate():
    costs = opposed(0)
    result = games.solve(games.from_costs(costs), algorithm="mw", rounds=400)
    plots = report.plots(result)
    gap, bound = line(plots["gap"], "mw"), line(plots["gap"], "Proved bound")
    assert (gap[:, 1] <= bound[:, 1]).all()
    assert gap[-1].tolist() == [400, result.gap]
    step, span = math.sqrt(math.log(8) / 400), np.ptp(costs, axis=(1, 2)).max()
    assert bound[:, 1] == pytest.approx(span * (math.log(8) / (step * bound[:, 0]) + step))
    assert plots["joint"].axes[0].images[0].get_array().data == pytest.approx(result.joint())


def test_a_default_answer_stands_beside_a_run_that_has_a_bound():
    game = games.from_costs(opposed(0))
    plot = report.plots(games.solve(game), game=game)["gap"]
    run = games.solve(game, algorithm="predictive-rm+", rounds=1000)
    assert line(plot, "Proved bound")[-1].tolist() == [1000, run.regret_bounds.max()]
    assert "For comparison, predictive-rm+ was run" in plot.caption


def test_regret_and_its_band_follow_the_runs():
    # The one arm pays 1 a round until its budget has gone, so playing it always leaves nothing to chance.
    sure = bwk.simulate(bwk.from_means([1], [[1]], [50], 200), runs=3)
    rounds, regret = line(report.plots(sure)["regret"], "LP policy (knows the means)").T
    assert regret[1:] == pytest.approx(rounds[1:] / 4 - sure.lp_policy.earned)
    assert sure.best_fixed_arm.earned == pytest.approx(np.minimum(sure.checkpoints, 50))
    assert sure.best_fixed_arm.earned_margins == pytest.approx(0, abs=1e-5)
    assert (sure.lp_distribution, sure.prices) == (pytest.approx([0.25]), pytest.approx([1]))

    for policy in bwk.simulate(bwk.from_means([0.3, 0.6], [[0.2], [0.9]], [80], 200), runs=20).performances:
        mean, margin = policy.earned[-1], policy.earned_margins[-1]
        assert (mean, margin) == pytest.approx((policy.mean, 2.093 * policy.rewards.std(ddof=1) / 20**0.5), rel=1e-4)


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_banned_action_changes_no_region_and_is_no_deviation(concept):
    payoffs = np.insert(CHICKEN.array, 0, [[-np.inf], [np.nan]], axis=1)
    game = games.from_payoffs(payoffs, actions=[["fly", "stop", "go"], ["stop", "go"]])
    plots = report.plots(games.solve(game, concept, "best", check=True), game=game)
    assert line(plots["region"], "Nash equilibria") == pytest.approx(np.array([[2, 7], [14 / 3, 14 / 3], [7, 2]]))
    names = {name: {tick.get_text() for tick in plot.axes[0].get_yticklabels()} for name, plot in plots.items()}
    assert (names["deviations"], names["joint"]) == ({"stop", "go"}, {"fly (banned)", "stop", "go"})


def test_no_best_mix_is_drawn_from_means_that_features_have_skewed():
    learner = bwk.Learner(**ROUTER, features=1)
    route(learner, lambda x: [x], rounds=600)
    assert list(report.plots(learner.state())) == ["budgets", "rewards", "prices"]
    assert "do not say which arm is better" in report.html(learner.state())
