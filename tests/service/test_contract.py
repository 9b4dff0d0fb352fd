"""One suite for the library and both clients: the same options give the same results and the same errors."""

import threading

import numpy as np
import pytest

from hannan import bwk, games
from hannan.errors import Cancelled, InvalidInput, TooLarge
from hannan.model.batch import BUNDLE_PROBLEMS
from tests.service.samples import (
    AUCTION,
    CHICKEN,
    FOREVER,
    MATCHES,
    NETWORK,
    NO_BUDGETS,
    PENNIES,
    PRICES,
    RANDOM,
    RATES,
    ROADS,
    STREETS,
    SYMMETRIC,
    TABLE,
    TASKS,
    TWO_ARMS,
    assert_same,
)

CROWD = games.auction("all-pay", np.ones(30), np.arange(10))
BANNED = games.from_costs([[[np.inf, np.inf], [1, 2], [2, 1]], [[np.nan, -np.inf], [2, 1], [1, 2]]])
SLIVERS = games.from_costs([[[1, 3, 1], [0, 2, 1e9], [4, 4, 4]], [[1, 0, 4], [3, 2, 4], [1, 1e9, 4]]])


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("solve", [CHICKEN], {}),
        ("solve", [CHICKEN, " CE ", "best"], {"time_limit": 60}),
        ("solve", [RANDOM], {"select": "gini"}),
        ("solve", [PENNIES, "nash"], {"tolerance": 1e-3}),
        ("solve", [RANDOM], {"algorithm": ["exp3", "mw", "rm+"], "rounds": 1e2, "seed": 2**62}),
        ("solve", [RANDOM], {"algorithm": "rm", "rounds": 50, "tolerance": 0}),
        ("solve", [BANNED, "ce"], {}),
        ("solve", [games.polymatrix([{"between": [1, 0], "costs": BANNED.array}])], {}),
        ("solve", [SLIVERS], {"select": "best"}),
        ("verify", [BANNED, [[0, 0], [1, 0], [0, 0]]], {}),
        ("bounds", [BANNED, BANNED.array[1]], {}),
        ("solve", [AUCTION], {}),
        ("solve", [ROADS], {}),
        ("solve", [NETWORK], {}),
        ("solve", [SYMMETRIC, "ce", "worst"], {}),
        ("bounds", [SYMMETRIC], {}),
        ("verify", [SYMMETRIC, games.Counts((2,) * 6, [0] * 6, [[2, 4]], [1])], {}),
        ("solve", [STREETS], {}),
        ("solve", [STREETS, "nash"], {"rounds": 1, "tolerance": 1e-3}),
        ("bounds", [STREETS], {}),
        ("solve_batch", [[STREETS, CHICKEN]], {}),
        ("solve", [RANDOM, "nash"], {}),
        ("solve", [CHICKEN, "nash", "worst"], {}),
        (
            "solve",
            [CHICKEN],
            {"algorithm": "mw", "rounds": 9, "start": [[0.3, 0.7], [1, 0]], "step": 0.1, "history": True},
        ),
        ("equilibria", [CHICKEN], {}),
        ("equilibria", [BANNED], {}),
        ("equilibria", [RANDOM], {"time_limit": 60}),
        ("logit", [RANDOM], {}),
        ("logit", [BANNED, 2], {"tolerance": 1e-9}),
        ("undominated", [SLIVERS, True], {}),
        ("verify", [BANNED, [[0, 0.3, 0.7], [0.5, 0.5]], "nash"], {}),
        ("bounds", [CHICKEN, None, "nash"], {}),
        ("solve", [PRICES], {}),
        ("solve", [NO_BUDGETS], {}),
        ("solve", [TWO_ARMS], {"algorithm": "hedge", "rounds": 20}),
        ("verify", [CHICKEN, [[0.5, 0.25], [0.25, 0]], "ce"], {"tolerance": 0}),
        ("verify", [CHICKEN, games.Mixture([1], ([[0.3, 0.7]], [[1, 0]]))], {}),
        ("verify", [CHICKEN, games.Profiles((2, 2), [[0, 1], [0, 0]], [0.1, 0.9])], {}),
        ("bounds", [CHICKEN], {}),
        ("bounds", [CHICKEN, 0, "ce"], {"epsilon": 0.1}),
        ("bounds", [CHICKEN, [[1, 0], [0, 0]]], {}),
        ("bounds", [AUCTION, "revenue"], {}),
        ("simulate", [PRICES], {"runs": 1}),
        ("simulate", [TABLE], {"runs": 2, "shuffle": True, "sweep": True}),
        ("solve", [TABLE], {}),
        (
            "simulate",
            [TWO_ARMS, None, 2],
            {"delay": 3, "reward_delay": 5, "rated": 0.5, "drift_to": TWO_ARMS, "drift_end": 1},
        ),
        ("simulate", [TWO_ARMS, ["lagrange", "ucb"], 3, 7], {"epsilon": 0.1}),
        ("rank", [RATES], {}),
        ("rank", [TASKS], {"task_scale": "none"}),
        ("rank", [TASKS], {"prior": "none"}),
        ("rank", ["tests/cases/ranking/weight-column.csv"], {"resamples": 5}),
        ("rank", [MATCHES], {"resamples": 5, "confidence": 0.8, "seed": 1}),
        ("solve_batch", [[CHICKEN, None, PRICES, PENNIES, InvalidInput("a.json", "is empty")], "nash"], {}),
        ("solve_batch", [[TWO_ARMS, RANDOM]], {"algorithm": "mw", "rounds": 10}),
        ("solve_batch", [[]], {}),
    ],
)
def test_results_are_the_librarys(remote, library, method, arguments, options):
    assert_same(getattr(remote, method)(*arguments, **options), getattr(library, method)(*arguments, **options))


@pytest.mark.parametrize(
    ("method", "arguments", "options", "kind", "path"),
    [
        ("solve", [[[1, 2]]], {}, InvalidInput, "game"),
        ("solve", [CHICKEN, "pure"], {}, InvalidInput, "concept"),
        ("solve", [CHICKEN, "nash", "gini"], {}, InvalidInput, "select"),
        ("solve", [CHICKEN], {"algorithm": "mw", "start": [[1, 0], [1]]}, InvalidInput, "start[1]"),
        ("logit", [CHICKEN, -1], {}, InvalidInput, "precision"),
        ("equilibria", [CROWD], {}, TooLarge, "game"),
        ("solve", [CHICKEN], {"tolerance": "tight"}, InvalidInput, "tolerance"),
        ("solve", [CHICKEN], {"rounds": 2**63}, InvalidInput, "rounds"),
        ("solve", [CHICKEN], {"algorithm": ["mw"] * 3}, InvalidInput, "algorithm"),
        ("solve", [CROWD], {"select": "best"}, TooLarge, "game"),
        ("solve", [TWO_ARMS], {"time_limit": 0}, InvalidInput, "time_limit"),
        ("verify", [CHICKEN, [[0.5, 0.5], [0.5]]], {}, InvalidInput, "joint[1]"),
        ("verify", [CHICKEN, np.eye(2)], {}, InvalidInput, "joint"),
        ("bounds", [CHICKEN, "revenue"], {}, InvalidInput, "quantity"),
        ("solve", [STREETS], {"history": True}, InvalidInput, "history"),
        ("bounds", [STREETS, "revenue"], {}, InvalidInput, "quantity"),
        ("bounds", [TWO_ARMS], {}, InvalidInput, "game"),
        ("simulate", [TWO_ARMS, "greedy"], {}, InvalidInput, "policy"),
        ("rank", [RATES], {"confidence": 95}, InvalidInput, "confidence"),
        ("solve_batch", [CHICKEN], {}, InvalidInput, "problems"),
        ("solve_batch", [[CHICKEN]], {"seed": -1}, InvalidInput, "seed"),
    ],
)
def test_errors_name_the_place(api, method, arguments, options, kind, path):
    with pytest.raises(InvalidInput) as caught:
        getattr(api, method)(*arguments, **options)
    assert (type(caught.value), caught.value.path) == (kind, path)


def test_an_unknown_option_is_not_swallowed(api):
    with pytest.raises(TypeError, match="tolerence"):
        api.solve(CHICKEN, tolerence=1)
    with pytest.raises(TypeError, match="rounds"):
        api.verify(CHICKEN, np.eye(2) / 2, rounds=1)
    with pytest.raises(TypeError, match="concept"):
        api.solve(TWO_ARMS, concept="ce")


def test_a_time_limit_returns_the_best_answer_with_its_true_gap(api):
    reports = []
    result = api.solve(RANDOM, **FOREVER, time_limit=0.02, progress=reports.append)
    assert result.status == "time_limit"
    assert result.gap == pytest.approx(api.verify(RANDOM, result).gap, abs=1e-12)
    assert reports[0].total == FOREVER["rounds"]
    assert 0 < reports[0].done <= result.rounds


def test_cancelling_stops_the_work(api):
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        api.solve(RANDOM, **FOREVER, cancel=cancel, progress=lambda _: cancel.set())
    with pytest.raises(Cancelled):
        api.solve_batch([RANDOM], cancel=cancel)
    assert api.solve(CHICKEN).status == "converged"


def test_an_error_in_the_progress_callback_stops_the_work(api):
    with pytest.raises(ZeroDivisionError):
        api.solve(RANDOM, **FOREVER, progress=lambda _: 1 / 0)
    assert api.solve(CHICKEN).status == "converged"


@pytest.mark.needs_cvxpy
def test_cross_checks_come_back(api):
    checks = api.solve(TWO_ARMS, check=True).checks
    assert {(check.method, check.verdict) for check in checks} == {("cvxpy", "agreed")}


def test_a_batch_of_several_bundles_keeps_its_order(api):
    reports, count = [], BUNDLE_PROBLEMS + 10
    results = api.solve_batch((games.from_costs([[k, k + 1]]) for k in range(count)), progress=reports.append)
    assert [result.values[0] for result in results] == pytest.approx(range(count), abs=1e-5)
    assert {report.total for report in reports} == {count}
    assert [report.done for report in reports] == sorted(report.done for report in reports)


def test_large_arrays_go_both_ways(remote, library):
    random = np.random.default_rng(0)
    instance = bwk.from_means(random.random(600_000), random.random((600_000, 1)), [250], 1000)
    assert_same(remote.solve(instance), library.solve(instance))
    game, joint = games.from_costs(random.random((2, 600, 500))), random.dirichlet(np.ones(300_000)).reshape(600, 500)
    assert_same(remote.verify(game, joint), library.verify(game, joint))
