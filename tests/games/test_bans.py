"""A game with banned actions has the answers of the game without them; and huge stand-ins for bans are pointed out."""

import numpy as np
import pytest

from hannan import batch, games
from hannan.errors import InvalidInput, TooLarge
from hannan.games.task import Task
from tests import reference

INF = np.inf
CHICKEN = -np.array([[[6.0, 2], [7, 0]], [[6, 7], [2, 0]]])


def opposed(shape, seed=0):
    costs = np.random.default_rng(seed).random((len(shape), *shape))
    return costs - costs.mean(axis=0)


def with_bans(costs, filler=np.nan):
    """Each player gains a banned action, the first at 0, the second at 1 and so on. Also, where the rest now are."""
    kept = [np.delete(np.arange(n + 1), i) for i, n in enumerate(costs.shape[1:])]
    whole = np.full((len(costs), *(n + 1 for n in costs.shape[1:])), filler)
    for i, own in enumerate(whole):
        own[np.ix_(*kept)] = costs[i]
        np.moveaxis(own, i, 0)[i] = INF
    return whole, kept


def assert_same(result, expected, kept):
    assert result.status == "converged"
    joint = result.joint()
    assert joint.shape == result.outline.shape == tuple(len(own) + 1 for own in kept)
    assert joint[np.ix_(*kept)] == pytest.approx(expected.joint(), abs=1e-15)
    assert np.count_nonzero(joint) == np.count_nonzero(expected.joint())
    assert (result.values.tolist(), result.gains.tolist()) == (expected.values.tolist(), expected.gains.tolist())
    assert result.deviations.tolist() == [own[a] for own, a in zip(kept, expected.deviations, strict=True)]
    if (told := expected.certificate.recommendations) is not None:
        assert result.certificate.recommendations.tolist() == [own[a] for own, a in zip(kept, told, strict=True)]


@pytest.mark.parametrize("select", ["any", "best", "worst", "gini", "entropy"])
@pytest.mark.parametrize(("concept", "shape"), [("cce", (4, 3, 3)), ("ce", (4, 5)), ("nash", (4, 5))])
def test_the_answer_is_that_of_the_game_without_them(concept, shape, select):
    costs = opposed(shape)
    whole, kept = with_bans(costs)
    game = games.from_costs(whole)
    result = games.solve(game, concept, select)
    assert result.outline.banned == tuple((i, i) for i in range(len(shape)))
    assert_same(result, games.solve(games.from_costs(costs), concept, select), kept)
    for answer in (result, result.joint(), result.distribution.mixture()):
        certificate = games.verify(game, answer, concept)
        assert certificate.is_equilibrium
        assert all(a != i for i, a in enumerate(certificate.deviations))


@pytest.mark.parametrize("filler", [0.0, INF, -INF, np.nan, 1e300])
def test_other_entries_at_a_banned_action_do_not_matter(filler):
    whole, kept = with_bans(CHICKEN, filler)
    whole[0, 0, 1] = filler  # the first player's ban, against the second's
    expected = games.solve(games.from_payoffs(-CHICKEN), select="worst")
    assert_same(games.solve(games.from_payoffs(-whole), select="worst"), expected, kept)


def test_both_players_of_a_zero_sum_game_can_have_bans():
    matrix = np.array([[1, -1, -INF], [INF, INF, INF], [-1, 1, -INF]])
    result = games.solve(games.from_costs([matrix, -matrix]), "nash")
    assert np.concatenate(result.marginals()) == pytest.approx([0.5, 0, 0.5, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ((1, 0, 1), INF, r"costs\[1\]\[0\]\[1\]: must be a finite number, not inf; to ban an action, make all"),
        ((0, 1), -INF, r"costs\[0\]\[1\]\[0\]: must be a finite number, not -inf; to ban .* costs for it inf"),
        ((0, 1), np.nan, r"costs\[0\]\[1\]\[0\]: must be a finite number, not nan"),
        ((0, 1), [INF, np.nan], r"costs\[0\]\[1\]\[1\]: must be a finite number, not nan"),
        ((0, 1), 1e200, r"costs\[0\]\[1\]\[0\]: must be within"),
        ((1,), INF, r"costs\[1\]: is inf for every action of player 2"),
    ],
)
def test_any_other_infinity_is_refused(place, value, message):
    costs = CHICKEN.copy()
    costs[place] = value
    with pytest.raises(InvalidInput, match=message):
        games.from_costs(costs)


def test_verify_refuses_probability_on_a_banned_action():
    game = games.from_costs(with_bans(CHICKEN)[0], players=["A", "B"], actions=[["fly", "stop", "go"]] * 2)
    with pytest.raises(InvalidInput, match="gives probability 1e-09 to the action 'fly' of A, which is banned"):
        games.verify(game, [[1e-9, 0, 0], [0, 0, 1], [0, 0, 0]])
    assert games.verify(game, games.Profiles((3, 3), [[0, 0], [1, 2]], [0, 1])).is_equilibrium


@pytest.mark.needs_cvxpy
def test_bounds_and_their_checks():
    whole, kept = with_bans(CHICKEN)
    game = games.from_costs(whole)
    for quantity, table in ((None, CHICKEN.sum(axis=0)), (1, CHICKEN[1]), (whole[0], CHICKEN[0])):
        bounds = games.bounds(game, quantity, check=True)
        assert (bounds.lowest, bounds.highest) == pytest.approx(reference.extremes(CHICKEN, table))
        assert {check.verdict for check in bounds.checks} == {"agreed"}
        assert bounds.outline == bounds.at_highest.outline == game.outline
        assert bounds.at_highest.joint()[np.ix_(*kept)].sum() == pytest.approx(1)
        assert [(row[0], column[1]) for row, column in bounds.at_lowest.nash_equilibria] == [(0, 0)] * 3
    whole[0, 2, 2] = INF
    with pytest.raises(InvalidInput, match=r"quantity\[2\]\[2\]: must be a finite number"):
        games.bounds(game, whole[0])


def test_batches():
    whole, kept = with_bans(CHICKEN)
    result, expected = batch.solve([games.from_costs(whole), games.from_costs(CHICKEN)], "ce", "best")
    assert_same(result, expected, kept)


def test_an_edge_of_a_polymatrix_game_bans_an_action():
    first, second = opposed((3, 3), 1), opposed((4, 3), 2)
    padded = np.insert(first, 1, [[INF], [np.nan]], axis=1)
    game = games.polymatrix([{"between": [0, 1], "costs": padded}, {"between": [0, 2], "costs": second}])
    edges = [{"between": [0, 1], "costs": first}, {"between": [0, 2], "costs": np.delete(second, 1, axis=1)}]
    for select in ("any", "worst"):
        expected = np.insert(games.solve(games.polymatrix(edges), select=select).joint(), 1, 0, axis=0)
        assert games.solve(game, select=select).joint() == pytest.approx(expected)
    assert games.from_costs(game.dense().array).outline == game.outline
    second[0, [0, 2, 3]] = INF
    with pytest.raises(InvalidInput, match="together they ban every action of player 0"):
        games.polymatrix([{"between": [0, 1], "costs": padded}, {"between": [0, 2], "costs": second}])


@pytest.mark.parametrize("huge", [1e6, 1e9])
def test_slivers_are_reported_where_a_huge_cost_differs_from_a_ban(huge):
    moved = []
    for seed in range(30):
        costs = np.random.default_rng(seed).random((2, 4, 4))
        costs[0, 0] = INF
        banned = games.solve(games.from_costs(costs), select="worst")
        costs[0, 0] = huge
        result = games.solve(games.from_costs(costs), select="worst")
        assert banned.slivers == 0
        if result.objective.value > banned.objective.value + 1e-2:
            moved.append(seed)
            assert result.slivers == pytest.approx(result.joint()[0].sum())
            assert games.bounds(games.from_costs(costs)).at_highest.slivers > 0
        elif not result.joint()[0].any():
            assert result.slivers == 0
    assert moved


def test_a_sliver_that_only_deters_a_deviation_is_reported():
    # In a prisoner's dilemma, each is kept honest by the chance that the other plays a third action.
    own = np.array([[1, 3, 1], [0, 2, 1e9], [4, 4, 4]])
    bounds = games.bounds(games.from_costs([own, own.T]))
    assert bounds.lowest == pytest.approx(2)
    assert 0 < bounds.at_lowest.slivers < 1e-8


def test_a_small_probability_on_ordinary_entries_is_no_sliver():
    own = np.array([[1, 3], [0, 2]])
    result = games.bounds(games.from_costs([own, own.T]), [[1, 0], [0, 0]], epsilon=5e-5).at_highest
    assert result.objective.value == pytest.approx(5e-5)
    assert result.slivers == 0


@pytest.mark.parametrize("bidders", [20, 100_000])
def test_a_selection_on_a_vast_game_is_refused_before_any_work(bidders, monkeypatch):
    game = games.auction("first-price", np.ones(bidders), np.linspace(0, 1, 21))
    monkeypatch.delattr(Task, "of")
    for select in ("best", "worst", "gini", "entropy"):
        with pytest.raises(TooLarge, match=r"needs the full table|players have .* count vectors .* the limit is"):
            games.solve(game, select=select, check=True)
    with pytest.raises(TooLarge, match=r"needs the full table|players have .* count vectors .* the limit is"):
        games.bounds(game)
