"""One Nash equilibrium of any game, and the logit branch."""

import functools
import threading

import numpy as np
import pytest
from scipy.special import softmax

from benchmarks import awkward, inputs
from benchmarks.referee import Referee
from hannan import games
from hannan.errors import Cancelled, InvalidInput, TooLarge
from hannan.games.nash import lemke_howson
from hannan.games.task import Task
from hannan.model.games.options import SolveOptions
from hannan.runtime.driver import Driver
from tests import reference
from tests.sample_games import JSON_CASES, case_payoffs


def gap(costs, strategies):
    return reference.gains(costs, functools.reduce(np.multiply.outer, strategies)).max()


def logit_replies(costs, strategies, precision):
    replies = []
    for i, table in enumerate(costs):
        for j in reversed(range(len(costs))):
            table = table if j == i else np.tensordot(table, strategies[j], (j, 0))
        replies.append(softmax(-precision * table))
    return replies


@pytest.mark.parametrize("seed", range(190))
def test_awkward_games_solve(seed):
    call = awkward.draw(seed, (30, 6))._replace(concept="nash", select="any")
    result = call.run()
    assert result.status == "converged"
    assert Referee(call)._gap(functools.reduce(np.multiply.outer, result.marginals()).ravel()) <= 1e-5


@pytest.mark.parametrize("seed", range(40))
def test_symmetric_and_tied_games_have_a_logit_limit(seed):
    random = np.random.default_rng(seed)
    table = random.integers(0, 3, (6, 6)).astype(float) if seed % 2 else random.standard_normal((6, 6))
    costs = np.stack([table, table.T])
    result = games.logit(games.from_costs(costs))
    assert (result.status, gap(costs, result.marginals()) < 1e-5) == ("converged", True)
    if not result.branch.is_tilted:
        assert result.marginals()[0] == pytest.approx(result.marginals()[1], abs=1e-4)


@pytest.mark.parametrize("seed", [1056, 1222, 1310, 1386, 1678, 2126, 2317])
def test_the_branch_is_followed_among_huge_and_tiny_entries(seed):
    game = games.from_costs(awkward.draw(seed).costs)
    assert [games.logit(game, precision).status for precision in (1e-3, None)] == ["converged"] * 2


def test_branches_that_nearly_cross_are_not_taken_for_a_bifurcation():
    assert not len(games.logit(games.from_costs(inputs.uniform((10, 10, 10), 364))).branch.bifurcations)


@pytest.mark.parametrize("name", JSON_CASES)
def test_the_known_awkward_games_in_any_units(name):
    for scale in (1, 1e100):
        game = games.from_payoffs(scale * case_payoffs(name))
        found = [games.solve(game, "nash"), games.logit(game), games.undominated(game, weak=True)]
        found += [games.equilibria(game)] if sum(game.shape) <= 20 else []
        assert [each.status for each in found] == ["converged"] * len(found)


def test_entries_of_every_magnitude_end_in_a_true_status():
    random = np.random.default_rng(0)
    for _ in range(10):
        game = games.from_costs(random.standard_normal((2, 4, 4)) * 10.0 ** random.integers(-300, 140, (2, 4, 4)))
        for result in (games.logit(game, time_limit=0.05), games.solve(game, "nash", time_limit=0.05)):
            assert result.status != "converged" or games.verify(game, result, "nash").is_equilibrium


def test_a_bifurcation_is_reported_and_passed_straight():
    result = games.logit(games.from_payoffs([np.eye(2)] * 2))
    assert np.concatenate(result.marginals()) == pytest.approx(0.5)
    assert result.branch.bifurcations == pytest.approx([2], rel=0.01)  # where the logit reply's slope, λ/2, passes 1


@pytest.mark.parametrize("seed", range(6))
def test_the_branch_is_the_one_that_small_steps_follow(seed):
    """In a zero-sum game the logit equilibrium is unique, so damped replies find it."""
    costs = inputs.zero_sum((4, 5), seed) * [[[1]], [[3]]]
    strategies = [np.full(n, 1 / n) for n in (4, 5)]
    for _ in range(800):
        strategies = [0.95 * s + 0.05 * r for s, r in zip(strategies, logit_replies(costs, strategies, 3), strict=True)]
    assert np.concatenate(games.logit(games.from_costs(costs), 3).marginals()) == pytest.approx(
        np.concatenate(strategies)
    )


@pytest.mark.parametrize("precision", [0, 1e-9, 2, 300, 1e5])
@pytest.mark.parametrize("shape", [(4,), (5, 3), (4, 1, 3, 2)])
def test_the_logit_equations_hold(shape, precision):
    costs = inputs.opposed(shape)
    result = games.logit(games.from_payoffs(-costs), precision)
    assert (result.status, result.branch.precision) == ("converged", precision)
    replies = logit_replies(costs, result.marginals(), precision)
    assert np.concatenate(result.marginals()) == pytest.approx(np.concatenate(replies), abs=1e-8)
    assert result.gap == pytest.approx(gap(costs, result.marginals()), abs=1e-12)


def test_limits_agree_with_gambit():
    gambit = pytest.importorskip("pygambit")
    for seed in range(12):
        payoffs = -inputs.opposed([(8, 8), (5, 5, 5), (3, 3, 3, 3)][seed % 3], seed)
        game = gambit.StrategicGame.from_arrays(*payoffs)
        profile = gambit.nash.logit_solve(game).equilibrium
        expected = [chance for player in game.players for _, chance in profile[player]]
        assert np.concatenate(games.logit(games.from_payoffs(payoffs)).marginals()) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    "game",
    [
        inputs.network(30, actions=3),
        inputs.road_network(50),
        inputs.bidders(40),
        games.auction("all-pay", [1, 0.9, 0.8, 0.7, 0.6, 0.5], np.linspace(0, 1, 21)),
    ],
    ids=["polymatrix", "congestion", "first-price", "all-pay"],
)
def test_compact_games_need_no_table(game, monkeypatch):
    monkeypatch.setattr(type(game), "dense", None)
    result = games.solve(game, "nash")
    assert result.status == "converged"
    assert games.verify(game, result.marginals(), "nash").is_equilibrium


def test_a_compact_games_branch_is_its_tables():
    for game in (inputs.network(5, actions=3), games.auction("all-pay", [1, 0.7], np.linspace(0, 1, 6))):
        compact, dense = (np.concatenate(games.logit(each, 20).marginals()) for each in (game, game.dense()))
        assert compact == pytest.approx(dense, abs=1e-8)


def test_another_method_takes_over(monkeypatch):
    monkeypatch.setattr(lemke_howson, "path_ends", lambda *_: [])
    costs = inputs.opposed((12, 12))
    result = games.solve(games.from_costs(costs), "nash")
    assert (result.status, gap(costs, result.marginals()) < 1e-6) == ("converged", True)
    assert result.algorithm != "lemke-howson"


def test_exact_pivots_end_at_an_equilibrium_of_a_degenerate_game():
    for seed in range(20):
        costs = np.random.default_rng(seed).integers(0, 2, (2, 5, 7)).astype(float)
        ends = lemke_howson.exact_path_ends(Task.of(games.from_costs(costs), SolveOptions(), Driver()))
        assert all(gap(costs, next(ends)[0].marginals()) < 1e-15 for _ in range(3))


@pytest.mark.parametrize("shape", [(200, 200), (25, 25, 25)])
def test_a_limit_gives_the_best_so_far_with_its_true_gap(shape):
    game, cancel = games.from_costs(costs := inputs.opposed(shape)), threading.Event()
    for status, limit in (("time_limit", {"time_limit": 1e-6}), ("round_limit", {"rounds": 5})):
        result = games.solve(game, "nash", **limit)
        assert result.gap == pytest.approx(games.verify(game, result.joint(), "nash").gap)
        assert (result.status == "converged") == result.certificate.is_equilibrium
        assert result.status in (status, "converged")
    assert (result.status, result.ran_as_asked) == ("round_limit", False)
    cancel.set()
    with pytest.raises(Cancelled):
        games.solve(games.from_costs(costs), "nash", cancel=cancel)


def test_banned_actions_are_never_played():
    costs = inputs.opposed((3, 3, 3))
    costs[1, :, 0] = np.inf
    result, expected = games.logit(games.from_costs(costs), 5), games.logit(games.from_costs(costs[:, :, 1:]), 5)
    assert result.marginals()[1] == pytest.approx([0, *expected.marginals()[1]])
    assert result.branch.strategies[1][0].tolist() == [0, 0.5, 0.5]


def test_verify_takes_one_strategy_a_player():
    pennies, wide = games.from_costs([np.eye(2), 1 - np.eye(2)]), games.from_costs(costs := inputs.opposed((2, 3)))
    assert games.verify(pennies, [[0.5, 0.5], [0.5, 0.5]], "nash").is_equilibrium
    assert games.verify(pennies, [[1, 0], [0.5, 0.5]], "nash").gap == 0.5
    strategies = [np.array([0.3, 0.7]), np.array([0.2, 0.2, 0.6])]
    assert games.verify(wide, strategies, "nash").gap == pytest.approx(gap(costs, strategies))
    with pytest.raises(InvalidInput, match=r"joint\[1\]: has 2 probabilities for 3 actions"):
        games.verify(wide, [[1, 0], [1, 0]], "nash")


def test_logit_refuses_what_it_cannot_do():
    with pytest.raises(InvalidInput, match="precision: must be at least 0"):
        games.logit(games.from_costs([[1, 2]]), -1)
    with pytest.raises(TooLarge, match="at most 2,000"):
        games.logit(inputs.bidders(100))


def test_a_precision_that_is_itself_a_bifurcation():
    result = games.logit(games.from_payoffs([[[0, 3], [1, 2]], [[0, 1], [3, 2]]]), precision=2.0)
    assert result.status == "converged"
    assert np.array(result.marginals()) == pytest.approx(0.5, abs=1e-5)


def test_a_time_limit_leaves_later_methods_their_turn():
    p = -1e9
    payoffs = np.array([
        [3, p, 0, p, 1, 3, 2, 4, p, 0, 4, 1, 4, 4, 1, p, 2, p, 4, 3, 3, 1, p, 2, p, p, 3],
        [p, 2, 0, 1, 2, p, 0, 1, 3, 2, p, 3, 0, 1, 0, p, p, 3, p, 4, p, p, 0, 0, 0, 3, 0],
        [0, 3, p, 0, p, p, p, 0, 1, 3, 0, 0, 4, 1, p, p, 3, p, 0, 2, p, 1, 0, 0, 4, p, 1],
    ])  # fmt: skip
    assert games.solve(games.from_payoffs(payoffs.reshape(3, 3, 3, 3)), "nash", time_limit=60).status == "converged"
