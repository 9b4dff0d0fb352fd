"""Games that break solvers: the known ones, a slice of the seeded sweep, and whole kinds of them."""

import json

import numpy as np
import pytest

from benchmarks import inputs, sweep
from benchmarks.awkward import draw
from benchmarks.referee import Referee
from hannan import games
from hannan.errors import TooLarge
from hannan.games import finishing
from hannan.games.checks import scales
from tests import reference
from tests.games import faults

HARD = json.loads((sweep.CASES / "expected.json").read_text())


def costs_of(game):
    return game.sense.sign * game.dense().array


@pytest.mark.parametrize("name", HARD)
def test_the_known_hard_games(name):
    case, game = HARD[name], games.read(sweep.CASES / name)
    result = games.solve(game, **case["options"], time_limit=60, check=True)
    assert result.status == "converged"
    assert reference.gains(costs_of(game), result.joint(), result.concept).max() <= case["gap_at_most"]
    assert "disagreed" not in [check.verdict for check in result.checks]
    if "objective" in case:
        assert result.objective.value == pytest.approx(case["objective"], abs=case["within"])


@pytest.mark.parametrize("first", range(0, 600, 100))
def test_a_slice_of_the_sweep(first):
    outcomes = [sweep.judge(seed, largest=(12, 5)) for seed in range(first, first + 100)]
    assert [(each.seed, each.fault) for each in outcomes if each.fault] == []
    assert sum(each.confirmed for each in outcomes) > 50


@pytest.mark.parametrize("seed", [909, 1973, 2644, 4862, 13306, 15497, 23848, 24687, 29847, 32810, 39259, 49114, 51165])
def test_the_sweep_s_hardest_small_calls(seed):
    assert sweep.judge(seed).fault is None


@pytest.mark.parametrize("seed", [224364443, 224364543, 224366690, 224369084, 949198184, 949198640])
def test_calls_whose_units_are_hard_to_find(seed):
    assert sweep.judge(seed).fault is None


@pytest.mark.parametrize("seed", [224369961, 224360040])
def test_a_spread_equilibrium_of_a_game_with_no_interior_is_proved(seed):
    assert draw(seed).run().status == "converged"


@pytest.mark.parametrize("seed", [1044389, 1052758, 1058981])
def test_a_selection_whose_value_is_huge_beside_the_differences_is_proved(seed):
    assert draw(seed).run().status == "converged"


@pytest.mark.parametrize("seed", [1001487, 1069364, 1074069])
def test_a_spread_equilibrium_past_the_normal_equations_is_proved(seed):
    assert sweep.judge(seed).fault is None


@pytest.mark.parametrize("seed", [73, 102, 252, 331, 553, 709, 846, 1182, 1556, 4476])
def test_whole_numbers_with_faint_noise_have_a_most_spread_equilibrium(seed):
    random = np.random.default_rng(seed)
    shape, noise = (2, *random.integers(2, 9, 2)), 10.0 ** -random.integers(7, 15)
    costs = random.integers(0, random.choice([2, 3, 5]), shape) + noise * random.standard_normal(shape)
    concept, select = [("nash", "gini"), ("nash", "entropy"), ("ce", "entropy")][seed % 6]
    costs[1] = -costs[0] if concept == "nash" else costs[1]
    result = games.solve(games.from_costs(costs), concept, select)
    assert result.status == "converged"
    assert reference.gains(costs, result.joint(), result.concept).max() < 1e-5


def opposed_graph(players, actions, reach, share, seed):
    random, edges = np.random.default_rng(seed), []
    for first, step in np.ndindex(players, reach):
        matrix = random.standard_normal((actions, actions))
        costs = [matrix, -matrix] + 0.01 * random.standard_normal((2, actions, actions))
        costs[random.random(costs.shape) < share] = 1e9
        edges.append({"between": [first, (first + step + 1) % players], "costs": costs})
    return edges


@pytest.mark.parametrize(("concept", "share", "sense"), [("nash", 0.1, "costs"), ("ce", 0.02, "payoffs")])
def test_pivots_solve_a_nearly_zero_sum_polymatrix_game_with_penalties(concept, share, sense):
    edges, sign = opposed_graph(40, 5, 2, share, seed=0), 1 if sense == "costs" else -1
    game = games.polymatrix([{"between": edge["between"], sense: sign * edge["costs"]} for edge in edges])
    result = games.solve(game, concept, time_limit=60)
    assert result.status == "converged"
    assert "lemke" in (result.algorithm, result.finish)
    strategies, costs = result.marginals(), np.zeros((40, 5))
    for edge in edges:
        (first, second), (own, other) = edge["between"], edge["costs"]
        costs[first] += own @ strategies[second]
        costs[second] += strategies[first] @ other
    assert ((costs * strategies).sum(axis=1) - costs.min(axis=1) < 1e-5 + 1e-14 * costs.min(axis=1)).all()


@pytest.mark.parametrize(("values", "concept"), [([1] * 11, "ce"), ([0.7, 1, 0.3] * 4, "nash")])
def test_tied_bidders_in_an_all_pay_auction_play_alike(values, concept):
    result = games.solve(games.auction("all-pay", values, np.linspace(0, 1, 180)), concept, time_limit=30)
    assert result.status == "converged"
    assert np.array_equal(result.marginals()[1], result.marginals()[4])
    assert result.statistics["revenue"]["expected"] == pytest.approx(1, abs=0.05)  # ties dissipate the whole rent


@pytest.mark.parametrize("concept", ["cce", "ce", "nash"])
def test_small_polymatrix_games_with_penalties_of_both_signs(concept):
    for seed in range(40):
        random = np.random.default_rng(seed)
        shape, edges = random.integers(1, 5, 12), []
        for pair in [(i, (i + step) % 11) for i in range(11) for step in (1, 4)]:
            costs = random.standard_normal((2, *shape[list(pair)]))
            costs[random.random(costs.shape) < 0.15] = random.choice([1e9, -1e9])
            edges.append({"between": pair, "costs": costs - 0.9 * costs.mean(axis=0) * (np.abs(costs) < 9).all(axis=0)})
        game = games.polymatrix(edges, actions=[list("abcd")[:n] for n in shape])  # the last player is in no edge
        assert games.solve(game, concept).status == "converged", seed


@pytest.mark.parametrize("rounds", [100, 3000, 20_000])
def test_the_methods_of_a_nash_search_share_its_rounds(rounds):
    result = games.solve(games.polymatrix(opposed_graph(40, 8, 3, 0.1, seed=0)), "nash", rounds=rounds)
    assert (result.status, result.rounds) == ("round_limit", rounds)


@pytest.mark.parametrize("scale", [2.0**-24, 2.0**-30, 2.0**-36])
def test_small_whole_multiples_of_a_power_of_two_are_not_taken_for_rounding(scale):
    costs = np.array([[[1e9, 5, 4], [2, 2, 0], [0, 0, 1]], [[1e9, 5, 8], [4, 5, 8], [6, 5, 4]]])
    result = games.solve(games.from_costs(scale * costs))
    assert reference.gains(costs, result.joint(), "cce").max() < 1e-5


@pytest.mark.parametrize(("seed", "select", "share"), [(777239, "worst", 0), (777321, "gini", 0.15)])
def test_a_ce_is_selected_where_the_total_is_noise_or_noise_meets_penalties(seed, select, share):
    random = np.random.default_rng(seed)
    shape = (2, *random.integers(1, 8, 2))
    costs = random.integers(0, 3, shape) + 10.0 ** -random.integers(8, 14) * random.standard_normal(shape)
    costs[random.random(shape) < share] = random.choice([1e9, -1e9])
    assert games.solve(games.from_costs(costs), "ce", select).status == "converged"


def test_epochs_that_make_no_headway_end(monkeypatch):
    monkeypatch.setattr(finishing, "_LONG", 0)
    result = games.solve(games.polymatrix(opposed_graph(40, 8, 3, 0.1, seed=0)), "ce")
    assert (result.status, result.rounds) == ("round_limit", 128)
    assert result.gap > 1e-3


def test_a_zero_sum_game_whose_value_is_huge_beside_the_differences_solves():
    for seed in range(300):
        random = np.random.default_rng(seed)
        shape = random.integers(2, 7, 2)
        costs = random.integers(-3, 4, shape) + 1e-11 * random.normal(size=shape)
        result = games.solve(games.from_costs([costs, -costs]), "nash")
        x, y = result.distribution.marginals()
        assert result.status == "converged", seed
        assert (x @ costs).max() - (costs @ y).min() < 1e-6


def test_an_ordinary_optimum_among_penalties_keeps_an_ordinary_tolerance():
    for seed in range(20):
        random = np.random.default_rng(seed)
        costs = np.where(random.random((6, 6, 6)) < 0.95, 1e9, random.random((3, 6, 6, 6)))
        objective = games.solve(games.from_costs(costs), select="best").objective
        assert objective.value > 10 or objective.tolerance < 1e-4


def test_the_referee_finds_a_false_gap_and_a_false_optimum():
    costs = -np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]], float)
    call = draw(0)._replace(costs=costs, concept="cce", select="best")
    referee = Referee(call._replace(ordinary=call.costs))
    rivals = referee.rival("simplex", 60)
    assert referee.fault(call.run(), rivals) is None
    assert "is better" in referee.fault(call._replace(select="worst").run(), rivals)
    assert "at a gap" in referee.fault(call._replace(select="any").run(tolerance=9, algorithm="rm"), rivals)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.75, 0.9, 0.99])
@pytest.mark.parametrize("shape", [(40, 40), (12, 12, 12)])
@pytest.mark.parametrize("sign", [1, -1])
def test_no_share_of_huge_entries_loosens_the_tolerance(shape, share, sign):
    random = np.random.default_rng(1)
    costs = np.where(random.random(shape) < share, 1e9, random.random((len(shape), *shape)))
    result = games.solve(games.from_costs(costs) if sign > 0 else games.from_payoffs(-costs))
    assert result.status == "converged"
    assert reference.gains(costs, result.joint()).max() < 1e-4


def test_nor_does_a_compact_game_that_random_play_overloads():
    steep = {f"road {r}": [1 + r / 10, *[0] * 11, 1e-6] for r in range(3)}
    lanes = {f"lane {k}": [2 + k / 7, 0.3] for k in range(24)}
    drivers = [{"routes": [[f"lane {k}"], *[[f"road {r}"] for r in range(3)] * 5]} for k in range(24)]
    game = games.congestion(steep | lanes, drivers)
    result = games.solve(game)
    assert (result.status, result.gap) == ("converged", 0)
    assert games.verify(game, result).tolerances.max() < 1e-4


@pytest.mark.parametrize(("least", "width", "penalty"), [(0, 100, 1e6), (0, 1, 1e3), (0, 1e6, 1e9), (1e5, 1, 1e9)])
def test_nor_do_milder_penalties_or_ordinary_costs_far_from_the_least(least, width, penalty):
    random = np.random.default_rng(9)
    costs = np.where(random.random((20, 20)) < 0.92, penalty, least + width * random.random((2, 20, 20)))
    costs[:, 0, 0] = 0
    assert games.solve(games.from_costs(costs)).certificate.tolerances.max() < 1e-6 * width
    assert scales.typical(costs[0], costs[0] - costs[0, :1], costs[0]) < width


@pytest.mark.parametrize("shape", [(200, 200), (50, 50, 50)])
def test_a_smooth_game_has_no_cluster_to_tighten_its_tolerance(shape):
    assert games.solve(games.from_costs(inputs.cournot(shape))).certificate.tolerances.min() > 1e-8


def ring_with_penalties(players, share, seed):
    random = np.random.default_rng(seed)
    tables = [np.where(random.random((4, 4)) < share, 1e9, random.random((2, 4, 4))) for _ in range(players)]
    return games.polymatrix([{"between": [i, (i + 1) % players], "costs": each} for i, each in enumerate(tables)])


def test_nor_do_penalties_that_add_up():
    random = np.random.default_rng(0)
    tables = np.where(random.random((36, 2, 6, 6)) < 0.85, 1e9, random.random((36, 2, 6, 6)))
    game = games.polymatrix([{"between": [k % 12, (k + 1 + k // 12) % 12], "costs": t} for k, t in enumerate(tables)])
    result = games.solve(game, algorithm="rm+", rounds=100)
    assert result.certificate.tolerances.max() < 1e-3


def test_penalties_cost_a_polymatrix_game_s_values_no_digits():
    for seed in range(10):
        game = ring_with_penalties(3, 0.6, seed)
        result = games.solve(game)
        assert result.values == pytest.approx((costs_of(game) * result.joint()).sum(axis=(1, 2, 3)), rel=1e-13)


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("players", [10, 30])
def test_a_ring_with_penalties_is_solved_without_its_table(players, concept):
    for seed in range(6):
        game = ring_with_penalties(players, 0.3, seed)
        result = games.solve(game, concept, time_limit=60)
        assert (result.status, result.gap < 1e-4) == ("converged", True)


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("seed", range(12))
def test_a_compact_game_with_a_tiny_table_never_plays_for_long(seed, concept):
    random, edges = np.random.default_rng(seed), []
    for player in range(4):
        costs = inputs.opposed((3, 3), (seed, player))
        edges.append(
            {"between": [player, (player + 1) % 4], "costs": np.where(random.random(costs.shape) < 0.15, 1e9, costs)}
        )
    game = games.polymatrix(edges)
    result = games.solve(game, concept)
    assert (result.status, result.rounds <= 32) == ("converged", True)
    assert (reference.gains(costs_of(game), result.joint(), concept) <= 1.01 * result.certificate.tolerances).all()


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("values", [[1, 0.8], [1, 0.8, 0.6]])
def test_an_all_pay_auction_with_many_bids_ends_at_a_nash_equilibrium(values, concept):
    game = games.auction("all-pay", values, np.linspace(0, 1, 81))
    result = games.solve(game, concept)
    assert (result.status, result.finish, result.rounds <= 2048) == ("converged", "newton", True)
    assert games.verify(game.dense(), result.joint(), "nash").is_equilibrium


def test_any_ce_takes_a_fraction_of_the_passes_of_the_max_gini_one(monkeypatch):
    monkeypatch.setattr("hannan.runtime.driver.REPORT_SECONDS", 0)
    monkeypatch.setattr("hannan.games.nash.newton._MOST_STEPS", 0)
    monkeypatch.setattr("hannan.games.nash.lemke_howson.nash_equilibria", lambda task, paths: [])
    costs = np.random.default_rng(1).standard_normal((2, 80, 80))
    game, stages = games.from_costs(costs - 0.7 * costs.mean(axis=0)), []
    result = games.solve(game, "ce", progress=lambda progress: stages.append(progress.stage))
    assert (result.status, result.finish) == ("converged", "dual-ascent")
    assert 0 < stages.count("dual ascent") < games.solve(game, "ce", "gini").rounds / 4


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_vast_offset_does_not_loosen_the_optimum(concept, monkeypatch):
    costs = np.round(64 * inputs.opposed((8, 8)))
    faults.stall_simplex(monkeypatch)
    result = games.solve(games.from_costs(costs + 1e9), concept, "best")
    least = reference.extremes(costs, costs.sum(axis=0), concept)[0]
    assert (result.status, (result.joint() * costs).sum()) == ("converged", pytest.approx(least, abs=1e-4))


@pytest.mark.parametrize("tolerance", [1e-9, 1e-15])
@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_tolerance_that_rounding_may_defeat_ends_in_a_status(concept, tolerance):
    for seed in range(20):
        costs = 1e9 * np.random.default_rng(seed).integers(0, 3, (3, 3, 3, 3)) + inputs.uniform((3, 3, 3), seed)
        result = games.solve(games.from_costs(costs), concept, tolerance=tolerance)
        assert result.status == ("converged" if result.gap <= tolerance else "numerical_failure")


@pytest.mark.parametrize("options", [{}, {"algorithm": "exp3"}, {"concept": "nash"}, {"tolerance": 0}])
def test_rounds_without_end_are_refused_unless_there_is_a_time_limit(options):
    game = games.from_costs(inputs.zero_sum((3, 3)))
    with pytest.raises(TooLarge, match=r"rounds: 1.0e18 rounds would take over .* years"):
        games.solve(game, rounds=10**18, **options)
    assert games.solve(game, rounds=10**18, time_limit=0.01, **options).rounds < 10**18


@pytest.mark.parametrize("epsilon", [0, 0.01])
@pytest.mark.parametrize("quantity", [None, 1])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_worst_cce_of_two_players_from_their_minimax_values(sign, quantity, epsilon):
    costs = inputs.opposed((50, 60)) * [[[1]], [[3]]]
    game = games.from_costs(costs) if sign > 0 else games.from_payoffs(-costs)
    found = games.bounds(game, quantity, epsilon=epsilon)
    worst, measured = (
        found.at_highest if sign > 0 else found.at_lowest,
        costs.sum(axis=0) if quantity is None else costs[1],
    )
    expected = reference.extremes(costs, measured)[1] + epsilon * (2 if quantity is None else 1)
    assert (found.status, worst.finish) == ("converged", "minimax")
    assert (worst.joint() * measured).sum() == pytest.approx(expected)
    assert reference.gains(costs, worst.joint()).max() <= epsilon + 1e-9


@pytest.mark.slow
def test_an_optimum_that_needs_vast_multipliers_is_reached_after_the_steps_jam():
    game = games.from_costs(draw(224365849).costs)
    assert games.solve(game, "ce", "worst", rounds=100).status == "converged"
