"""The best and worst equilibrium, and `bounds`, against brute force."""

import threading
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks import inputs
from hannan import games
from hannan.errors import Cancelled, InvalidInput, TooLarge
from hannan.games.presolve import presolve
from hannan.games.selection import linear
from hannan.games.task import Task
from hannan.model.games.options import SolveOptions
from hannan.runtime.driver import Driver
from tests import reference
from tests.games import faults
from tests.sample_games import EXPECTED, JSON_CASES, KINDS, case_payoffs, random_costs

concepts = pytest.mark.parametrize("concept", ["cce", "ce"])
kinds = pytest.mark.parametrize("kind", KINDS)


def assert_range(found, expected, costs, quantity, within=1e-6):
    """Both ends are right, and equilibria attain them."""
    assert found.status == "converged"
    for value, wanted, end in zip(
        (found.lowest, found.highest), expected, (found.at_lowest, found.at_highest), strict=True
    ):
        assert (value, end.objective.bound) == pytest.approx((wanted, wanted), rel=1e-6, abs=within)
        assert (end.joint() * quantity).sum() == pytest.approx(wanted, rel=1e-6, abs=within)
        allowed = found.epsilon + 1e-6 * reference.ordinary_differences(costs)
        assert (reference.gains(costs, end.joint(), found.concept) <= allowed).all()


def widened_extremes(costs, quantity, concept, epsilon):
    """With a variable for the best gain from each recommendation, which sum to at most epsilon for each player."""
    size = quantity.size
    groups = [
        (i, rows)
        for i in range(len(costs))
        for rows in reference.deviation_rows(costs, i, concept).reshape(-1, costs.shape[1 + i], size)
    ]
    rows = [np.append(row, -np.eye(len(groups))[g]) for g, (_, group) in enumerate(groups) for row in group]
    budgets = [np.append(np.zeros(size), [owner == i for owner, _ in groups]) for i in range(len(costs))]
    limits, padding = [0] * len(rows) + [epsilon] * len(costs), np.zeros(len(groups))
    total, objective = [np.append(np.ones(size), padding)], np.append(quantity, padding)
    return [sign * linprog(sign * objective, rows + budgets, limits, total, [1]).fun for sign in (1, -1)]


def rational_least(costs, quantity, concept):
    """The optimum with no rounding at all: the dual simplex method on a full tableau of fractions, by Bland's rule."""
    exact = np.vectorize(Fraction, [object])
    costs, objective, size = exact(costs), exact(quantity.ravel()), quantity.size
    rows = np.vstack(
        [*(reference.deviation_rows(costs, i, concept).reshape(-1, size) for i in range(len(costs))), [-1] * size]
    )
    table = exact(np.hstack([rows, np.eye(len(rows), dtype=int), [[0]] * (len(rows) - 1) + [[-1]]]).tolist())
    shift = 1 - objective.min()  # with positive costs, the probabilities sum to no more than they must
    reduced, basis = np.append(objective + shift, [0] * (len(rows) + 1)), list(range(size, size + len(rows)))
    while negative := [(basis[r], r) for r in range(len(rows)) if table[r, -1] < 0]:
        r = min(negative)[1]
        j = basis[r] = min((reduced[j] / -table[r, j], j) for j in range(len(reduced) - 1) if table[r, j] < 0)[1]
        line = table[r] / table[r, j]
        for other in np.flatnonzero(table[:, j]):
            table[other] -= table[other, j] * line
        table[r], reduced = line, reduced - reduced[j] * line
    return float(-reduced[-1] - shift)


@concepts
@pytest.mark.parametrize("name", JSON_CASES)
def test_awkward_cases_give_their_ranges(name, concept):
    payoffs, expected = case_payoffs(name), EXPECTED[name][f"{concept}_total"]
    game, within = games.from_payoffs(payoffs), 1e-6 * min(1, np.ptp(payoffs))
    assert_range(games.bounds(game, concept=concept), expected, -payoffs, payoffs.sum(axis=0), within)
    for select, total in zip(("worst", "best"), expected, strict=True):
        result = games.solve(game, concept, select)
        assert (result.status, result.values.sum()) == ("converged", pytest.approx(total, abs=within))


@concepts
@kinds
def test_random_games_in_any_units_agree_with_the_full_lp(kind, concept):
    for seed in range(4):
        costs, random = random_costs(kind, seed), np.random.default_rng(seed)
        total, custom = costs.sum(axis=0), random.random(costs.shape[1:])
        totals = np.array(reference.extremes(costs, total, concept))
        for scale in (1e-9, 1, 1e9):
            found = games.bounds(games.from_costs(scale * costs), concept=concept)
            assert_range(found, scale * totals, costs, scale * total, 1e-6 * scale)
        scales = 10.0 ** random.choice([-9, 0, 9], (len(costs), *[1] * len(costs)))
        customs = reference.extremes(costs, custom, concept)
        for game in (games.from_costs(costs * scales), games.from_payoffs(1e6 - costs)):
            assert_range(games.bounds(game, custom, concept), customs, costs, custom)
        own = reference.extremes(costs, costs[1], concept)
        assert_range(games.bounds(games.from_costs(costs), 1, concept), own, costs, costs[1])


@concepts
@kinds
def test_forbidden_entries_leave_the_exact_optimum(kind, concept):
    for seed in range(4):
        costs, random = random_costs(kind, seed), np.random.default_rng(seed)
        costs = costs[(slice(None), *[slice(3 if len(costs) == 2 else 2)] * len(costs))].copy()
        costs.reshape(len(costs), -1)[slice(None) if seed % 2 else 0, random.integers(costs[0].size)] = 1e9
        total = costs.sum(axis=0)
        expected = rational_least(costs, total, concept), -rational_least(costs, -total, concept)
        found = games.bounds(games.from_costs(costs), concept=concept)
        assert (found.status, (found.lowest, found.highest)) == (
            "converged",
            pytest.approx(expected, rel=1e-6, abs=1e-6),
        )


@concepts
@kinds
def test_epsilon_widens_the_set_by_the_gap_s_own_definition(kind, concept):
    costs = random_costs(kind, 5)
    custom = np.random.default_rng(0).random(costs.shape[1:])
    for epsilon in (1e-3, 0.05, 10):
        expected = widened_extremes(costs, custom, concept, epsilon)
        game = games.from_payoffs(-1000 * costs)
        found = games.bounds(game, custom, concept, epsilon=1000 * epsilon)
        assert_range(found, expected, 1000 * costs, custom)


@pytest.mark.parametrize(
    ("costs", "concept", "epsilon"),
    [
        (inputs.opposed((40, 40)), "cce", 0),
        (inputs.opposed((40, 40)), "cce", 0.02),
        (inputs.auction((12, 12, 12)), "cce", 0),
        (inputs.cournot((50, 30)), "cce", 0),
        (inputs.blotto(7), "cce", 0),
        (inputs.opposed((2,) * 11), "ce", 0),
        (inputs.cournot((9, 9, 9)), "ce", 0),
    ],
)
def test_games_too_large_for_one_round(costs, concept, epsilon):
    expected = widened_extremes(costs, costs[0], concept, epsilon)
    assert_range(games.bounds(games.from_costs(costs), 0, concept, epsilon=epsilon), expected, costs, costs[0])


@concepts
@pytest.mark.parametrize("finish", ["interior-point", "precise"])
@pytest.mark.parametrize(("shape", "epsilon"), [((14, 14), 0), ((6, 6, 6), 0), ((14, 14), 0.01)])
def test_the_interior_point_method_takes_over_from_a_stuck_simplex(monkeypatch, shape, epsilon, finish, concept):
    faults.stall_simplex(monkeypatch)
    if finish == "precise":
        faults.break_float64(monkeypatch)
    costs = inputs.opposed(shape)
    quantity = costs[0] - costs[1] / 2
    found = games.bounds(games.from_costs(costs), quantity, concept, epsilon=epsilon)
    assert_range(found, widened_extremes(costs, quantity, concept, epsilon), costs, quantity)
    assert found.at_lowest.finish == found.at_highest.finish == finish


def test_the_interior_point_method_brings_profiles_into_its_working_set(monkeypatch):
    faults.stall_simplex(monkeypatch)
    costs = inputs.opposed((20, 20, 20))
    result = games.solve(games.from_costs(costs), select="best")
    least = reference.extremes(costs, costs.sum(axis=0))[0]
    assert (result.status, result.values.sum()) == ("converged", pytest.approx(least))


def test_failure_is_never_convergence(monkeypatch):
    faults.stall_simplex(monkeypatch)
    faults.break_interior_point(monkeypatch)
    costs = inputs.opposed((35, 35))
    result = games.solve(games.from_costs(costs), select="best")
    assert result.status == "numerical_failure"
    assert result.objective.bound <= reference.extremes(costs, costs.sum(axis=0))[0] <= result.objective.value


def test_three_players_reach_a_price_of_anarchy_of_five_halves():
    resources = {f"{kind}{i}": [0, 1] for kind in "gh" for i in range(3)}
    routes = [[[f"h{i}", f"g{i}"], [f"g{(i + 1) % 3}", f"h{(i - 1) % 3}", f"h{(i + 1) % 3}"]] for i in range(3)]
    found = games.bounds(games.congestion(resources, [{"routes": each} for each in routes]))
    assert (found.optimum, found.price_of_anarchy, found.price_of_stability) == pytest.approx((6, 2.5, 1))


@pytest.mark.parametrize(("concept", "revenue"), [("cce", 0.26433), ("ce", 0.95)])
def test_the_least_revenue_of_a_first_price_auction(concept, revenue):
    found = games.bounds(games.auction("first-price", [1, 1], np.linspace(0, 1, 41)), "Revenue", concept)
    assert (found.status, found.quantity, found.lowest) == ("converged", "revenue", pytest.approx(revenue, abs=5e-6))
    assert found.price_of_anarchy is None


def test_prices_of_anarchy_follow_the_sense_and_need_positive_totals():
    dilemma = np.array([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
    assert games.bounds(games.from_payoffs(dilemma)).price_of_anarchy == pytest.approx(3)
    assert games.bounds(games.from_costs(6 - dilemma)).price_of_stability == pytest.approx(10 / 6)
    for payoffs in (dilemma - 1, dilemma - 10, inputs.zero_sum((3, 3))):
        assert games.bounds(games.from_payoffs(payoffs)).price_of_anarchy is None


def test_a_player_goes_by_name_or_number():
    game = games.from_costs([[[1]], [[2]]], players=["North", "East"])
    assert {games.bounds(game, name).lowest for name in (1, "East", " east ", "2", "Player 2")} == {2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"quantity": "revenue"}, "quantity: must be a name such as 'total', 'twin'"),
        ({"quantity": "twin"}, "quantity: several players"),
        ({"quantity": 2}, "quantity: players are indexed from 0 to 1"),
        ({"quantity": [1, 2]}, r"quantity: has shape \(2,\)"),
        ({"quantity": [[0, 1], [np.nan, 1]]}, r"quantity\[1\]\[0\]: must be a finite"),
        ({"epsilon": -1}, "epsilon: must be at least 0"),
        ({"concept": "nash", "epsilon": 0.1}, "epsilon: does not apply to Nash equilibria"),
    ],
)
def test_bad_requests_name_their_cause(options, message):
    with pytest.raises(InvalidInput, match=message):
        games.bounds(games.from_costs(inputs.uniform((2, 2)), players=["twin", "twin"]), **options)


def test_the_nash_equilibria_of_a_constant_sum_game_need_no_listing():
    game = games.from_costs(inputs.zero_sum((80, 90)))
    result, found = games.solve(game, "nash", "worst"), games.bounds(game, 0, "nash")
    assert (result.status, found.status) == ("converged", "converged")
    assert [found.lowest, found.highest] == pytest.approx([result.values[0]] * 2)


@pytest.mark.parametrize(
    ("limit", "status"),
    [({"rounds": 1}, "round_limit"), ({"time_limit": 1e-6}, "time_limit")],
)
def test_a_limit_returns_an_answer_with_its_true_gap_and_a_true_bound(limit, status):
    costs = inputs.opposed((60, 60))
    game = games.from_costs(costs)
    result = games.solve(game, select="worst", **limit)
    assert result.status == status
    assert result.gap == pytest.approx(reference.gains(costs, result.joint()).max(), abs=1e-12)
    assert result.objective.bound >= games.solve(game, select="worst").objective.value - 1e-12


def test_cancelling_raises_and_a_vast_request_is_refused():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(Cancelled):
        games.bounds(games.from_costs(inputs.uniform((3, 3))), cancel=cancel)
    guesses = (np.linspace(0, 1, 200_000)[:, None] - [0, 1]) ** 2  # none dominates another
    with pytest.raises(TooLarge, match="deviations"):
        games.solve(games.from_costs([guesses, -2 * guesses**2]), "ce", "best")


@concepts
@kinds
def test_any_equilibrium_gets_there_from_a_useless_hint(kind, concept):
    costs = random_costs(kind, 7)
    hint = games.Profiles(costs.shape[1:], np.zeros((1, len(costs)), np.int64), np.ones(1))
    task = Task.of(games.from_costs(costs), SolveOptions.checked(concept), Driver())
    answer = linear.any_equilibrium(presolve(task, concept == "ce"), hint)
    assert reference.gains(costs, answer.joint(), concept).max() < 1e-10


def test_threaded_pricing_agrees(monkeypatch):
    game = games.from_costs(inputs.opposed((3, 40, 40)))
    alone = [games.solve(game, concept, "best").objective for concept in ("cce", "ce")]
    monkeypatch.setattr("hannan.games.pricing._THREADED", 0)
    assert [games.solve(game, concept, "best").objective for concept in ("cce", "ce")] == alone
