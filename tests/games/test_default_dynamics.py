import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.games.nash import lemke_howson
from tests import reference
from tests.sample_games import EXPECTED, JSON_CASES, KINDS, case_payoffs, random_costs


@pytest.fixture(params=["early pivots", "late pivots"])
def either_order(request, monkeypatch):
    """Small games of two players stand in for large ones too."""
    if request.param == "late pivots":
        monkeypatch.setattr(lemke_howson, "SMALL_PROFILES", 0)


def assert_solves(costs, concept, ordinary=None, offset=0):
    """The default converges, and brute force agrees that each player's gain is a millionth of its differences."""
    ordinary = reference.ordinary_differences(costs) if ordinary is None else ordinary
    result = games.solve(games.from_costs(costs + offset), concept)
    assert result.status == "converged"
    assert result.joint().sum() == pytest.approx(1, abs=1e-12)
    assert (reference.gains(costs, result.joint(), concept) <= 2e-6 * ordinary).all()
    assert result.trace.gaps[-1] == result.gap
    return result


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("name", JSON_CASES)
def test_awkward_cases_solve(name, concept, either_order):
    payoffs = case_payoffs(name)
    least, most = EXPECTED[name][f"{concept}_total"]
    slack = 1e-4 * np.median(np.abs(payoffs)) + 1e-15
    assert least - slack <= -assert_solves(-payoffs, concept).values.sum() <= most + slack


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_kind_of_game_solves_in_any_units(kind, concept, either_order):
    for seed in range(12):
        costs = random_costs(kind, seed)
        costs[0] *= (1, 1e-9, 1e9)[seed % 3]
        offset = np.zeros_like(costs)
        offset[1] = 1e6 * (seed % 2)
        assert_solves(costs, concept, offset=offset)


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("kind", ["opposed", "zero-sum", "ties"])
def test_forbidden_profiles_do_not_loosen_the_tolerance(kind, concept, either_order):
    for seed in range(12):
        costs = random_costs(kind, seed)
        ordinary = reference.ordinary_differences(costs)
        costs.reshape(-1)[np.random.default_rng(seed).choice(costs.size, 2, replace=False)] = 1e9
        assert_solves(costs, concept, ordinary=3 * ordinary)


@pytest.mark.parametrize(
    ("shape", "concept", "finish"),
    [
        ((40, 40), "cce", "newton"),
        ((33, 33), "cce", "lemke-howson"),
        ((6, 6, 6), "ce", "lp"),
        ((12, 12, 12), "ce", "dual-ascent"),
    ],
)
def test_a_step_finishes_dynamics_that_stall_and_says_so(shape, concept, finish):
    costs = np.random.default_rng(0).normal(size=(len(shape), *shape))
    costs -= 0.9999 * costs.mean(axis=0)
    assert assert_solves(costs, concept).finish == finish


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (4, 1), (2, 2), (10, 10), (3, 40), (25, 20)])
def test_a_small_game_of_two_players_ends_within_a_few_rounds(shape):
    for seed in range(10):
        result = assert_solves(np.random.default_rng(seed).normal(size=(2, *shape)), "cce")
        assert result.rounds <= 8
        if result.finish == "lemke-howson":
            assert result.joint() == pytest.approx(np.outer(*result.marginals()), abs=1e-6)


def test_a_game_of_mostly_ties_has_a_scale():
    costs = np.zeros((2, 200, 200))
    costs[:, 7, 9] = -1e-9
    assert games.solve(games.from_costs(costs)).certificate.tolerances == pytest.approx([1e-15, 1e-15], abs=1e-20)


def test_a_seed_repeats_and_inputs_of_any_layout_agree():
    costs = np.random.default_rng(0).normal(size=(3, 9, 8, 7)).astype(np.float32)
    forms = (costs, np.asfortranarray(costs), costs.astype(float), costs.tolist())
    joints = [games.solve(games.from_costs(form), seed=4).joint() for form in forms]
    assert all(np.array_equal(joint, joints[0]) for joint in joints)


def test_a_tolerance_below_rounding_is_a_numerical_failure():
    costs = np.random.default_rng(1).normal(size=(9, 9))
    result = games.solve(games.from_costs([costs, -costs]), tolerance=1e-300)
    assert result.status == ("converged" if result.gap == 0 else "numerical_failure")
    assert result.gap < 1e-12


def nested(depth):
    value = 1
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("costs", "names", "message"),
    [
        ([[[1, 2], [3, np.nan]]] * 2, {}, r"costs\[0\]\[1\]\[1\]: must be a finite number"),
        ([[[1, 2], [3]]] * 2, {}, r"costs\[0\]\[1\]: has 1 entry"),
        ([[1, "2"]], {}, r"costs\[0\]\[1\]: must be a number, not '2'"),
        ([[1, 1e300]], {}, r"costs\[0\]\[1\]: must be within"),
        ([[]], {}, "is empty"),
        ([[1, 2], [3, 4]], {}, r"such as \[A, B\]"),
        (nested(500), {}, "nested more than 32 deep"),
        ([[1, 2]], {"actions": [["only"]]}, r"actions\[0\]: has 1 name for 2 actions"),
        ([[1, 2]], {"players": "me"}, "players: must be a list of names"),
    ],
)
def test_bad_games_name_their_place(costs, names, message):
    with pytest.raises(InvalidInput, match=message):
        games.from_costs(costs, **names)


def test_verifying_nash_needs_independent_play():
    pennies = games.from_payoffs([[[1, 0], [0, 1]], [[0, 1], [1, 0]]])
    assert games.verify(pennies, np.full((2, 2), 0.25), "nash").is_equilibrium
    with pytest.raises(InvalidInput, match="is correlated"):
        games.verify(pennies, np.eye(2) / 2, "nash")
