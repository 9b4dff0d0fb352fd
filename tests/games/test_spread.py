import threading
import tracemalloc

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import entr

from benchmarks import inputs
from hannan import games
from hannan.errors import Cancelled, InvalidInput, TooLarge
from hannan.games.cce import constraints as coarse
from hannan.optimize import cholesky
from tests import reference
from tests.games import faults
from tests.sample_games import JSON_CASES, KINDS, case_payoffs, random_costs

every_selection = pytest.mark.parametrize("select", ["gini", "entropy"])
every_concept = pytest.mark.parametrize("concept", ["cce", "ce"])
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def spread(joint, select):
    return 1 - (joint**2).sum() if select == "gini" else entr(joint).sum()


def most_spread(rows, select):
    """The distribution of greatest spread with rows·p ≤ 0, by cvxpy."""
    cp = pytest.importorskip("cvxpy")
    p = cp.Variable(rows.shape[1], nonneg=True)
    goal = -cp.sum_squares(p) if select == "gini" else cp.sum(cp.entr(p))
    cp.Problem(cp.Maximize(goal), [rows[rows.any(axis=1)] @ p <= 0, cp.sum(p) == 1]).solve(cp.CLARABEL)
    return np.maximum(p.value, 0)


def all_rows(costs, concept):
    rows = [reference.deviation_rows(costs, i, concept).reshape(-1, costs[0].size) for i in range(len(costs))]
    return np.vstack([*rows, -np.ones(costs[0].size)])


def solved(costs, concept, select):
    """A converged result, whose gap and objective have been recomputed independently."""
    result = games.solve(games.from_costs(costs), concept, select)
    assert result.status == "converged"
    gains = reference.gains(costs, result.joint(), "ce" if concept == "ce" else "cce")
    assert (gains <= 1.01 * result.certificate.tolerances).all()
    assert result.objective.value == pytest.approx(spread(result.joint(), select), abs=1e-9)
    return result


@pytest.fixture(params=["default", "interior-point", "precise"])
def method(request, monkeypatch):
    """Ascent settles most small games, so cut it short to test the other methods on them too."""
    if request.param != "default":
        faults.cut_ascent_short(monkeypatch)
    if request.param == "precise":
        faults.break_float64(monkeypatch)


@every_selection
@every_concept
@pytest.mark.parametrize("kind", KINDS)
def test_agrees_with_cvxpy(kind, concept, select, method):
    for seed in range(2):
        costs = random_costs(kind, seed)
        result, expected = solved(costs, concept, select), most_spread(all_rows(costs, concept), select)
        assert result.objective.value == pytest.approx(spread(expected, select), abs=1e-5)
        assert result.objective.bound >= spread(expected, select) - 1e-5
        assert result.joint().ravel() == pytest.approx(expected, abs=5e-4)


@every_selection
@every_concept
@pytest.mark.parametrize("kind", KINDS)
def test_units_change_nothing(kind, concept, select):
    costs = random_costs(kind, 2)
    expected = solved(costs, concept, select).joint()
    scales = np.array([1e-9, 1e9, 1])[: len(costs)].reshape(-1, *[1] * len(costs))
    for changed in (costs * scales, costs + 1e6):
        assert solved(changed, concept, select).joint() == pytest.approx(expected, abs=1e-4)
    assert games.solve(games.from_payoffs(-costs), concept, select).joint() == pytest.approx(expected, abs=1e-4)


@every_selection
@every_concept
@pytest.mark.parametrize("kind", KINDS)
def test_forbidden_entries(kind, concept, select):
    for seed in range(4):
        costs = random_costs(kind, seed)
        costs.flat[np.random.default_rng(seed).integers(costs.size, size=2)] = 1e9
        solved(costs, concept, select)


@every_selection
@every_concept
def test_a_penalty_that_no_choice_avoids_changes_nothing(concept, select, method):
    costs = np.round(8 * inputs.opposed((5, 4, 3)))
    expected = solved(costs, concept, select).joint()
    costs[0, :, 1, 2] += 1e9
    assert solved(costs, concept, select).joint() == pytest.approx(expected, abs=1e-4)


@every_selection
@every_concept
@pytest.mark.parametrize("name", JSON_CASES)
def test_awkward_cases(name, concept, select):
    solved(-case_payoffs(name), concept, select)


@every_selection
@every_concept
def test_degenerate_families(concept, select):
    for costs in (inputs.opposed((14, 14)), inputs.zero_sum((14, 12)), inputs.blotto(5), inputs.cournot((20, 20))):
        solved(costs, concept, select)
    solved(inputs.auction((9, 8, 7)), concept, select)


@every_selection
def test_threads_and_panels_change_nothing(select, method, monkeypatch):
    costs = inputs.opposed((3, 20, 17))
    expected = solved(costs, "cce", select)
    monkeypatch.setattr(coarse, "_THREADED", 1)
    monkeypatch.setattr(cholesky, "_PANEL", 7)
    result = solved(costs, "cce", select)
    assert result.joint() == pytest.approx(expected.joint(), abs=1e-7)
    assert result.rounds <= expected.rounds + 2


@every_selection
def test_one_profile(select):
    assert solved(np.ones((2, 1, 1)), "ce", select).objective.value == 0


@every_selection
@pytest.mark.parametrize("seed", range(6))
def test_nash_gives_each_player_its_most_spread_optimal_strategy(seed, select):
    matrix = np.random.default_rng(seed).integers(0, 3, (7, 5)).astype(float)
    matrix = matrix[[0, 0, 1, 2, 3, 4, 5, 6]][:, [0, 1, 1, 2, 3, 4]]
    value = linprog([0] * 8 + [1], np.c_[matrix.T, -np.ones(6)], np.zeros(6), [[1] * 8 + [0]], [1]).fun
    result = solved(np.stack([matrix, 5 - matrix]), "nash", select)
    for strategy, rows in zip(result.marginals(), (matrix.T - value, value - matrix), strict=True):
        assert strategy == pytest.approx(most_spread(rows, select), abs=3e-4)
    assert result.value_bounds == pytest.approx((value, value), abs=1e-6)


def test_nash_needs_a_constant_sum():
    with pytest.raises(InvalidInput, match='use concept="cce" or concept="ce"'):
        games.solve(games.from_costs(inputs.uniform((3, 3))), "nash", "entropy")


@pytest.mark.parametrize(("limit", "status"), [({"rounds": 80}, "round_limit"), ({"time_limit": 1e-4}, "time_limit")])
def test_a_limit_returns_the_best_so_far_with_its_true_gap(limit, status):
    costs = inputs.opposed((25, 25))
    result = games.solve(games.from_costs(costs), "ce", "gini", **limit)
    assert result.status == status
    assert result.rounds <= 80
    assert result.gap == pytest.approx(reference.gains(costs, result.joint(), "ce").max())


def test_cancelling():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        games.solve(
            games.from_costs(inputs.opposed((9, 9))), "ce", "gini", progress=lambda _: cancel.set(), cancel=cancel
        )


def test_too_large_is_refused():
    costs = inputs.uniform((10**6, 1))
    costs[0] = 0  # so that no action is dominated
    with pytest.raises(TooLarge, match="memory"):
        games.solve(games.from_costs(costs), "ce", "entropy")


@pytest.mark.parametrize(
    ("kind", "seed", "entry", "concept", "select"),
    [("copied", 6, 1e9, "ce", "entropy"), ("zero-sum", 4, -1e9, "ce", "gini"), ("uniform", 14, -1e9, "cce", "entropy")],
)
def test_huge_entries_that_strain_float64(kind, seed, entry, concept, select):
    costs = random_costs(kind, 31 * seed + len(kind))
    costs.flat[np.random.default_rng(seed).choice(costs.size, 2)] = entry
    assert solved(costs, concept, select).finish in ("interior-point", "precise")


@every_selection
@pytest.mark.parametrize("concept", ["cce", "ce", "nash"])
def test_the_precise_method_agrees_with_the_others(concept, select, monkeypatch):
    matrix = np.random.default_rng(3).integers(0, 3, (4, 3)).astype(float)[[0, 0, 1, 2, 3]]
    costs = np.stack([matrix, -matrix]) if concept == "nash" else inputs.opposed((5, 4))
    expected = solved(costs, concept, select)
    faults.cut_ascent_short(monkeypatch)
    faults.break_float64(monkeypatch)
    result = solved(costs, concept, select)
    assert result.finish == "precise"
    assert result.joint() == pytest.approx(expected.joint(), abs=1e-4)
    assert result.objective.bound == pytest.approx(expected.objective.value, abs=1e-5)


@pytest.mark.parametrize("concept", ["nash", "cce", "ce"])
def test_rounds_are_never_overshot(concept):
    game = games.from_costs(inputs.blotto(4)[:, 1:])
    for rounds in range(1, 12):
        assert games.solve(game, concept, "entropy", rounds=rounds).rounds <= rounds


@every_selection
@pytest.mark.parametrize("family", ["auction", "cournot", "zero_sum"])
def test_large_degenerate_games_finish_in_little_memory(family, select):
    game = games.from_costs(getattr(inputs, family)((300, 300)))
    assert games.solve(game, "cce", select).status == "converged"  # which loads the kernels
    tracemalloc.start()
    games.solve(game, "cce", select)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2.2 * game.array.nbytes


@every_selection
@pytest.mark.parametrize("shape", [(40, 30), (17, 22, 19)])
def test_newtons_method_agrees_with_the_others(shape, select, monkeypatch):
    costs = inputs.auction(shape)
    expected = solved(costs, "cce", select)
    monkeypatch.setattr("hannan.games.cce.constraints.LARGE", 1)
    monkeypatch.setattr("hannan.games.cce.spread.LARGE", 1)
    monkeypatch.setattr("hannan.games.cce.constraints._LARGE_PATIENCE", 0)
    result = solved(costs, "cce", select)
    assert result.finish == "newton"
    assert result.joint() == pytest.approx(expected.joint(), abs=1e-5)


@every_selection
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (0.1, 0.5), (0.1, 100), (0.1, 1e6)])
@pytest.mark.parametrize("seed", [4, 7, 13, 59, 76, 259])
def test_rounding_does_not_make_one_of_many_strategies_seem_unique(select, unit, offset, seed):
    random = np.random.default_rng(seed)
    size, most = random.integers(3, 9), random.choice([1, 2, 4])
    upper = np.triu(random.integers(-most, most + 1, (size, size)), 1)
    payoffs = upper - upper.T
    typed = (np.array([payoffs, -payoffs]) * unit + offset).round(1)
    result = games.solve(games.from_payoffs(typed), "nash", select)
    assert result.status == "converged"
    assert result.marginals()[0] == pytest.approx(most_spread(payoffs, select), abs=2e-3)
