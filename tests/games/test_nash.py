import threading

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.inputs import blotto
from hannan import games
from hannan.errors import Cancelled, InvalidInput
from hannan.games.minimax import dynamics, search, simplex
from tests import reference
from tests.sample_games import EXPECTED, case_payoffs


def zero_sum(costs):
    return games.from_costs([costs, -costs])


def lp_value(costs):
    m, n = costs.shape
    bounds = [(0, None)] * m + [(None, None)]
    return linprog(np.eye(m + 1)[m], np.c_[costs.T, -np.ones(n)], np.zeros(n), [[1] * m + [0]], [1], bounds).fun


def duality_gap(costs, result):
    x, y = result.marginals()
    assert min(x.min(), y.min()) >= 0
    assert (x.sum(), y.sum()) == pytest.approx((1, 1), abs=1e-12)
    return (x @ costs).max() - (costs @ y).min()


def matrix(kind, seed, most=90):
    random = np.random.default_rng(seed)
    m, n = random.integers(1, most, 2)
    s, t = np.linspace(0, 1, m)[:, None], np.linspace(0, 1, n)
    match kind:
        case "uniform":
            return random.random((m, n))
        case "ties":
            return random.integers(0, 2, (m, n)).astype(float)
        case "copies":
            return random.random((9, 9))[random.integers(0, 9, m)][:, random.integers(0, 9, n)]
        case "low-rank":
            return random.standard_normal((m, 3)) @ random.standard_normal((3, n))
        case "smooth":
            return np.exp(-30 * (s - t) ** 2)
        case "duel":
            return t - s + np.sign(s - t) * s * t
        case "blotto":
            return blotto(3 + seed)[0]
        case "wide":
            return random.standard_normal((2 + seed, 2000))
        case "tall":
            return random.standard_normal((2000, 2 + seed))


@pytest.mark.parametrize("kind", ["uniform", "ties", "copies", "low-rank", "smooth", "duel", "blotto", "wide", "tall"])
def test_value_agrees_with_the_lp_at_any_scale(kind):
    for seed, scale in enumerate([1, 1e-9, 1e9, 1, 1, 1]):
        costs = matrix(kind, seed)
        result = games.solve(zero_sum(scale * costs), "nash")
        lower, upper = np.array(result.value_bounds) / scale
        assert result.status == "converged"
        assert result.finish != "lp"
        assert duality_gap(costs, result) <= 1e-6 * np.ptp(costs) + 1e-15
        assert lower - 1e-7 <= lp_value(costs) <= upper + 1e-7
        assert upper - lower == pytest.approx(duality_gap(costs, result), abs=1e-12)


@pytest.mark.parametrize("name", [name for name, case in EXPECTED.items() if "value" in case])
def test_awkward_cases(name):
    result = games.solve(games.from_payoffs(case_payoffs(name)), "nash")
    assert result.status == "converged"
    assert result.value_bounds == pytest.approx([EXPECTED[name]["value"]] * 2, abs=result.certificate.tolerances[0])


def test_a_few_huge_entries_loosen_nothing():
    for seed in range(40):
        random = np.random.default_rng(seed)
        costs = random.random(random.integers(8, 60, 2))
        costs.flat[random.integers(0, costs.size, 4)] = random.choice([-1e9, 1e9], 4)
        result = games.solve(zero_sum(costs), "nash")
        assert result.status == "converged"
        assert duality_gap(costs, result) < 1e-6


@pytest.mark.parametrize(("factor", "offset"), [(1e9, 0), (1e-9, 0), (1, 1e6), (3, -7)])
@pytest.mark.parametrize("player", [0, 1])
def test_each_player_keeps_its_own_units(player, factor, offset):
    plain = np.random.default_rng(0).random((12, 15))
    costs = np.stack([plain, -plain])
    costs[player] = factor * costs[player] + offset
    result = games.solve(games.from_costs(costs), "nash")
    assert result.status == "converged"
    assert reference.gains(np.stack([plain, -plain]), result.joint()).max() < 1e-6


def test_value_bounds_are_in_the_users_sense():
    payoffs = np.array([[3.0, 0], [1, 2]])
    result = games.solve(games.from_payoffs([payoffs, 10 - payoffs]), "nash")
    assert result.value_bounds == pytest.approx((1.5, 1.5))
    assert result.values == pytest.approx([1.5, 8.5])
    assert np.concatenate(result.marginals()) == pytest.approx([0.25, 0.75, 0.5, 0.5])


def test_single_precision_win_rates_count_as_constant_sum():
    rates = np.random.default_rng(0).random((40, 40), dtype=np.float32) ** 2
    game = games.from_payoffs([rates, 1 - rates])
    assert games.solve(game, "nash").status == "converged"


def spoiled(by, huge=0.5):
    costs = np.random.default_rng(0).random((30, 30))
    costs[0, 0] = huge
    costs = np.stack([costs, -costs])
    costs[1, 17, 3] += by
    return costs


@pytest.mark.parametrize(
    "costs",
    [spoiled(1e-4), spoiled(1e-4, 1e9), spoiled(1e-4) + 1e6, [np.eye(2)] * 2, [np.eye(2), np.ones((2, 2))], [[1, 2]],
     np.zeros((3, 2, 2, 2))],
)  # fmt: skip
def test_other_games_have_no_value_and_no_most_spread_out_equilibrium(costs):
    game = games.from_costs(costs)
    result = games.solve(game, "nash")
    assert (result.status, result.value_bounds) == ("converged", None)
    with pytest.raises(InvalidInput, match='use concept="cce" or concept="ce"'):
        games.solve(game, "nash", "entropy")


def test_rounds_alone_run_dynamics_alone():
    game = zero_sum(matrix("uniform", 0))
    short, long = (games.solve(game, "nash", rounds=rounds) for rounds in (10, 20_000))
    assert (short.status, short.rounds, short.finish) == ("round_limit", 10, None)
    assert (long.status, long.rounds, long.finish) == ("converged", 20_000, None)
    assert (long.trace.rounds[0], long.trace.rounds[-1], long.trace.gaps[-1]) == (1, 20_000, long.gap)
    assert games.solve(game, "nash", rounds=10, tolerance=1e-9).status == "round_limit"


def test_a_finishing_step_is_named_only_when_needed():
    game = zero_sum(matrix("uniform", 0))
    assert games.solve(game, "nash", tolerance=0.1).finish is None
    assert games.solve(game, "nash").finish == "simplex"


def test_highs_takes_over_when_pivots_fail(monkeypatch):
    monkeypatch.setattr(search, "pivot", lambda matrix, guess, *_: np.full_like(guess, np.nan))
    for kind in ("uniform", "wide"):
        costs = matrix(kind, 3)
        result = games.solve(zero_sum(costs), "nash")
        assert (result.status, result.finish) == ("converged", "lp")
        assert duality_gap(costs, result) < 1e-7


def test_an_impossible_tolerance_is_a_numerical_failure():
    result = games.solve(zero_sum(matrix("uniform", 0)), "nash", tolerance=1e-300)
    assert result.status == "numerical_failure"
    assert result.gap < 1e-12


def test_time_limit_and_cancellation():
    costs = np.random.default_rng(0).random((300, 300))
    result = games.solve(zero_sum(costs), "nash", time_limit=1e-6)
    assert result.status == "time_limit"
    assert 0 < result.gap <= duality_gap(costs, result)
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        games.solve(zero_sum(costs), "nash", tolerance=0, progress=lambda _: cancel.set(), cancel=cancel)


def test_a_large_game_gives_the_same_answer_on_any_number_of_cores(monkeypatch):
    costs = np.random.default_rng(0).random((820, 800))
    shared = games.solve(zero_sum(costs), "nash")
    for module in (dynamics, simplex):
        monkeypatch.setattr(module, "CORES", 1)
    assert duality_gap(costs, shared) < 1e-7
    assert (games.solve(zero_sum(costs), "nash").joint() == shared.joint()).all()


@pytest.mark.parametrize("signs", [[1], [-1], [1, -1]])
def test_very_sparse_games_go_to_highs(signs):
    random = np.random.default_rng(0)
    costs = np.diag(random.uniform(1, 10, 220))
    costs = random.choice(signs, costs.shape) * (costs + random.permutation(costs))
    result = games.solve(zero_sum(costs), "nash")
    assert (result.status, result.finish, result.rounds) == ("converged", "lp", 0)
    assert result.value_bounds == pytest.approx([lp_value(costs)] * 2, abs=1e-7)
