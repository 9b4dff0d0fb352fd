"""The cross-checks of games: they accept right answers in any units, and catch each kind of wrong one."""

import threading
from dataclasses import replace

import numpy as np
import pytest

from hannan import games
from hannan import peers as peer
from hannan.errors import Cancelled
from hannan.games.checks import running
from hannan.runtime.driver import Driver
from tests.sample_games import JSON_CASES, KINDS, case_payoffs, random_costs

pytestmark = pytest.mark.needs_cvxpy

CHICKEN = np.array([[[6.0, 2], [7, 0]], [[6, 7], [2, 0]]])
PENNIES = np.array([[[3.0, -1], [-2, 1]], [[-3, 1], [2, -1]]])
SELECTIONS = ("best", "worst", "gini", "entropy")
UNITS = {
    "plain": lambda array: array,
    "tiny": lambda array: array * 1e-9,
    "huge": lambda array: array * 1e9,
    "unequal": lambda array: np.stack([own * 1e9 ** (-1) ** i for i, own in enumerate(array)]),
    "offset": lambda array: array + 1e6,
}


def verdicts(answer):
    return {check.subject: check.verdict for check in answer.checks}


def recheck(game, result, certify=None, **changes):
    certify = certify or (lambda distribution: games.verify(game, distribution, result.concept))
    return verdicts(running.check_result(game, replace(result, **changes), certify, Driver()))


def with_forbidden_actions(payoffs):
    """The same game, in which each player also has an action that costs it 1e9."""
    padded = np.pad(payoffs, [(0, 0), (0, 1), (0, 1)], mode="edge")
    padded[0, -1, :] = padded[1, :, -1] = -1e9
    return padded


@pytest.fixture(params=[*UNITS, "forbidden"])
def chicken(request):
    return games.from_payoffs(UNITS.get(request.param, with_forbidden_actions)(CHICKEN))


@pytest.mark.parametrize("name", JSON_CASES)
def test_awkward_games_are_never_condemned(name):
    game = games.from_payoffs(case_payoffs(name))
    for answer in (games.solve(game, check=True), games.bounds(game, concept="ce", check=True)):
        assert {check.verdict for check in answer.checks if check.method == "cvxpy"} == {"agreed"}, answer.checks
        assert "disagreed" not in verdicts(answer).values(), answer.checks


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_degenerate_games_are_agreed_in_any_units(seed):
    game = games.from_costs(list(UNITS.values())[seed % len(UNITS)](random_costs(KINDS[seed], seed)))
    for i, select in enumerate(("any", *SELECTIONS)):
        result = games.solve(game, ("cce", "ce")[(seed + i) % 2], select, check=True)
        assert {check.verdict for check in result.checks if check.method == "cvxpy"} == {"agreed"}, result.checks
        assert "disagreed" not in verdicts(result).values(), result.checks


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_an_answer_cut_short_is_checked_at_its_own_gap(concept):
    result = games.solve(games.from_payoffs(PENNIES), concept, algorithm="rm", rounds=3, check=True)
    assert result.gap > 0.01
    assert verdicts(result) == {"gap": "agreed", "total": "agreed", "value": "agreed"}


def test_nashpys_equilibria_are_listed(chicken):
    result = games.solve(chicken, check=True)
    assert set(verdicts(result).values()) == {"agreed"}
    assert sorted(row[0] for row, _ in result.nash_equilibria) == pytest.approx([0, 2 / 3, 1])


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_corrupted_distribution_is_caught(chicken, concept):
    result = games.solve(chicken, concept, "best")
    joint = result.joint() * (1 - 1e-4)
    joint[0, 0] += 1e-4
    assert recheck(chicken, result, distribution=games.Table(joint))["gap"] == "disagreed"
    assert recheck(chicken, result, distribution=games.Table(result.joint() * 1.001))["gap"] == "disagreed"


def test_a_corrupted_certificate_is_caught(chicken):
    result = games.solve(chicken, select="best")
    claim = result.certificate
    for player in range(2):
        error = 100 * claim.tolerances * (np.arange(2) == player)
        assert recheck(chicken, result, certificate=replace(claim, gains=claim.gains + error))["gap"] == "disagreed"
        assert recheck(chicken, result, certificate=replace(claim, values=claim.values + error))["gap"] == "disagreed"
    too_good = replace(claim, values=claim.values + 1000 * claim.tolerances)
    assert recheck(chicken, result, certificate=too_good)["total"] == "disagreed"


def test_a_wrong_best_deviation_is_caught():
    game = games.from_payoffs(PENNIES)
    result = games.solve(game, algorithm="mw", rounds=1)
    wrong = replace(result.certificate, deviations=1 - result.deviations)
    assert recheck(game, result, certificate=wrong)["gap"] == "disagreed"


@pytest.mark.parametrize("select", SELECTIONS)
def test_an_equilibrium_that_is_not_the_selected_one_is_caught(chicken, select):
    result = games.solve(chicken, select=select)
    assert recheck(chicken, result)["objective"] == "agreed"
    joint = 0.99 * result.joint()
    joint[0, 1] += 0.01 * (select != "best")
    joint[:2, :2] += 0.01 * (select == "best") * np.outer([2, 1], [2, 1]) / 9
    if select == "worst" and chicken.array[0, 0, 0] > chicken.array[1, 0, 0]:
        joint = np.zeros_like(joint)
        joint[1, 0] = 1
    certificate = games.verify(chicken, joint)
    assert certificate.is_equilibrium
    used = joint[joint > 0]
    value = {"gini": 1 - used @ used, "entropy": -used @ np.log(used)}.get(select, certificate.values.sum())
    changes = {"distribution": games.Table(joint), "certificate": certificate}
    assert recheck(chicken, result, **changes)["objective"] == "disagreed"  # it misstates its value
    found = recheck(chicken, result, **changes, objective=replace(result.objective, value=value, bound=value))
    assert (found["gap"], found["objective"]) == ("agreed", "disagreed")


def test_nashpy_catches_a_certificate_that_rejects_equilibria(chicken):
    opposite = games.from_costs(chicken.array)
    assert recheck(chicken, games.solve(chicken), lambda d: games.verify(opposite, d))["equilibria"] == "disagreed"


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("build", [games.from_payoffs, games.from_costs])
def test_a_wrong_value_is_caught(units, build):
    game = build(UNITS[units](PENNIES))
    result = games.solve(game, "cce" if units == "unequal" else "nash")
    assert recheck(game, result)["value"] == "agreed"
    error = 1000 * result.certificate.tolerances[0]
    for shift in (error, -error):
        wrong = replace(result.certificate, values=result.values + shift)
        assert recheck(game, result, certificate=wrong)["value"] == "disagreed"
        assert recheck(game, result, value_bounds=(result.values[0] + shift,) * 2)["value"] == "disagreed"


@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_bounds_that_are_too_narrow_are_caught(concept, epsilon):
    game = games.from_payoffs(CHICKEN)
    bounds = games.bounds(game, 0, concept, epsilon=epsilon, check=True)
    assert set(verdicts(bounds).values()) == {"agreed"}
    narrow = replace(bounds, at_highest=bounds.at_lowest, highest=bounds.lowest)
    found = verdicts(running.check_bounds(game, narrow, lambda: CHICKEN[0], lambda d: games.verify(game, d), Driver()))
    assert (found["lowest"], found["highest"], found["equilibria"]) == ("agreed", "disagreed", "disagreed")


def test_compact_games_are_checked_by_expansion_where_small():
    small = games.auction("first-price", [1, 0.8, 0.6], np.linspace(0, 1, 5))
    assert set(verdicts(games.solve(small, check=True)).values()) == {"agreed"}
    assert set(verdicts(games.bounds(small, "revenue", check=True)).values()) == {"agreed"}
    (check,) = games.solve(games.auction("first-price", np.ones(40), [0, 0.5]), check=True).checks
    assert (check.verdict, "40 players and 1,099,511,627,776 profiles" in check.detail) == ("skipped", True)


def test_slow_checks_are_skipped_with_the_size():
    game = games.from_costs(np.random.default_rng(0).random((2, 70, 70)))
    gap, total, equilibria = games.solve(game, tolerance=1e-2, check=True).checks
    assert (gap.verdict, total.verdict, equilibria.verdict) == ("agreed", "skipped", "skipped")
    assert "4,900 profiles" in total.detail
    assert "70 × 70" in equilibria.detail


def test_a_failing_peer_is_skipped_with_the_reason(monkeypatch):
    monkeypatch.setattr(running, "NASHPY", peer.Peer("nashpy", "absent_module"))
    *others, check = games.solve(games.from_payoffs(CHICKEN), check=True).checks
    assert (check.verdict, "ModuleNotFoundError" in check.detail) == ("skipped", True)
    assert {other.verdict for other in others} == {"agreed"}


def test_cancelling_stops_the_checks():
    game, cancel = games.from_payoffs(CHICKEN), threading.Event()
    result = games.solve(game)
    cancel.set()
    with pytest.raises(Cancelled):
        running.check_result(game, result, None, Driver(cancel=cancel))
