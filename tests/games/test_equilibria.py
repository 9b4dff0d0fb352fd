"""Lists of Nash equilibria, against brute force in fractions."""

import itertools
import json
import threading
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from benchmarks import awkward, inputs
from hannan import games
from hannan.errors import Cancelled, InvalidInput, TooLarge
from hannan.games.checks.running import check_equilibria
from hannan.games.nash import enumeration, vertices
from hannan.runtime.driver import Driver
from tests import reference


def solved(rows):
    """The one solution of an augmented square system, by Gauss–Jordan elimination; None if it has none."""
    for k in range(len(rows)):
        pivot = next((r for r in range(k, len(rows)) if rows[r][k]), None)
        if pivot is None:
            return None
        rows[k], rows[pivot] = rows[pivot], rows[k]
        rows[k] = [entry / rows[k][k] for entry in rows[k]]
        rows = [
            row if r == k else [a - row[k] * b for a, b in zip(row, rows[k], strict=True)] for r, row in enumerate(rows)
        ]
    return [row[-1] for row in rows]


def corners(faced):
    """Each strategy that a square system of ties fixes, with the other player's best replies to it."""
    (height, width), found, one = faced.shape, {}, Fraction(1)
    for size in range(1, min(height, width) + 1):
        for own, tied in itertools.product(*(itertools.combinations(range(n), size) for n in (width, height))):
            weights = solved([[*faced[r, list(own)], -one, 0 * one] for r in tied] + [[one] * size + [0 * one, one]])
            if weights and min(weights[:-1]) >= 0:
                x = np.zeros(width, dtype=object)
                x[list(own)] = weights[:-1]
                if max(values := faced @ x) == weights[-1]:
                    found[tuple(x)] = {r for r in range(height) if values[r] == weights[-1]}
    return found


def brute_force(payoffs):
    first, second = np.vectorize(Fraction, otypes=[object])(payoffs)
    pairs = itertools.product(corners(second.T).items(), corners(first).items())
    return {(x, y) for (x, s), (y, t) in pairs if set(np.flatnonzero(x)) <= t and set(np.flatnonzero(y)) <= s}


def assert_lists(found, expected):
    assert (found.status, len(found)) == ("converged", len(expected))
    listed = np.array([np.concatenate(each.marginals()) for each in found])
    for x, y in expected:
        assert np.abs(listed - np.array([*x, *y], dtype=float)).max(axis=1).min() < 1e-9


@pytest.mark.parametrize("seed", range(40))
def test_tied_games_give_every_extreme_equilibrium_in_fractions(seed):
    random = np.random.default_rng(seed)
    whole = random.integers(0, random.choice([2, 3, 4]), (2, *random.integers(1, 6, 2)))
    whole = whole * random.choice([1, 10**5 + 3], whole.shape) if seed % 4 == 0 else whole  # too large for floats
    payoffs = whole.astype(object) * Fraction(1, int(random.choice([1, 3, 10]))) - 2
    found = games.equilibria(games.from_payoffs(payoffs) if seed % 2 else games.from_costs(-payoffs))
    assert_lists(found, expected := brute_force(payoffs))
    assert {found.fractions(k) for k in range(len(found))} == expected
    x, y = map(np.array, found.fractions(0))
    assert Fraction(found.exact[0][found.profiles[0, 0]].reply_value) == (1 if seed % 2 else -1) * x @ payoffs[1] @ y


@pytest.mark.parametrize("seed", range(40))
def test_near_ties_are_settled_exactly(seed):
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(3, 6, 2))
    ties = np.pi * awkward.integer_ties(random, shape)
    payoffs = (
        ties + 10.0 ** -random.integers(9, 17) * random.standard_normal(ties.shape),
        awkward.noisy_copies(random, shape) * np.e,
        awkward.low_rank(random, shape),
        np.where(random.random(ties.shape) < 0.3, -1e9, random.random(ties.shape)),
    )[seed % 4]
    assert_lists(games.equilibria(games.from_payoffs(payoffs)), brute_force(payoffs))


@pytest.mark.parametrize("kind", sorted(set(awkward.KINDS[:14]), key=awkward.KINDS.index))
def test_floats_decide_as_exact_arithmetic_does(kind, monkeypatch):
    game = games.from_costs(np.e * kind(np.random.default_rng(1), (7, 8)))
    found = games.equilibria(game)
    search = vertices._search  # with no finite estimate of the error, every basis is in doubt
    monkeypatch.setattr(vertices, "_search", lambda stack, *rest: stack.norms.fill(np.inf) or search(stack, *rest))
    assert_lists(found, [each.marginals() for each in games.equilibria(game)])


@pytest.mark.parametrize("seed", range(4))
def test_whole_pivots_decide_as_exact_arithmetic_does(seed):
    whole = np.random.default_rng(seed).integers(0, 3, (2, 10, 10))
    expected = games.equilibria(games.from_payoffs(np.pi * whole))  # the same ties, but not in fractions
    assert not expected.exact
    assert_lists(games.equilibria(games.from_payoffs(whole)), [each.marginals() for each in expected])


def test_the_sets_are_the_maximal_products_of_equilibria():
    for seed in range(20):
        found = games.equilibria(games.from_payoffs(np.random.default_rng(seed).integers(0, 2, (2, 3, 4))))
        edges, (xs, ys) = {*map(tuple, found.profiles.tolist())}, (range(len(own)) for own in found.strategies)
        sides = (side for size in xs for side in itertools.combinations(xs, size + 1))
        products = [{*itertools.product(s, [y for y in ys if all((x, y) in edges for x in s)])} for s in sides]
        expected = {frozenset(each) for each in products if each and not any(each < other for other in products)}
        assert {frozenset(map(tuple, found.profiles[list(each)].tolist())) for each in found.sets} == expected


def test_public_games_agree_with_gambits_exact_mode(public_data):
    assert len(games.equilibria(games.read(public_data / "gambit" / "6x6_game_with_75_eq.nfg"))) == 75
    gambit = pytest.importorskip("pygambit")
    for name in json.loads((public_data / "gambit" / "expected.json").read_text()):
        if len((game := games.read(path := public_data / "gambit" / name)).shape) == 2:
            theirs, found = gambit.read_nfg(str(path)), games.equilibria(game)
            expected = {
                tuple(tuple(Fraction(chance) for _, chance in profile[player]) for player in theirs.players)
                for profile in gambit.nash.enummixed_solve(theirs, rational=True).equilibria
            }
            assert {found.fractions(k) for k in range(len(found))} == expected, name


def test_a_coordination_game_has_an_equilibrium_for_each_support():
    assert len(games.equilibria(games.from_payoffs([np.eye(10)] * 2))) == 2**10 - 1


@pytest.mark.parametrize("shape", [(2, 300), (150, 3)])
def test_lopsided_games_whose_actions_are_all_best_replies(shape):
    angles = [np.linspace(0, 3, n) for n in shape]
    payoffs = np.stack([np.cos(angles[0][:, None] - angles[1] * 1.01)] * 2) * [[[1]], [[np.e]]]
    found = games.equilibria(games.from_payoffs(payoffs))
    assert (found.status, len(found) % 2) == ("converged", 1)
    assert len(found) >= 3
    assert max(reference.gains(-payoffs, each.joint()).max() for each in found) < 1e-9


def test_more_players_get_their_pure_equilibria():
    costs = np.random.default_rng(0).integers(0, 2, (3, 3, 2, 4)).astype(float)
    points = np.eye(24).reshape(24, 3, 2, 4)
    expected = [point.tolist() for point in points if not reference.gains(costs, point).max()]
    assert [each.joint().tolist() for each in games.equilibria(games.from_costs(costs))] == expected != []
    pennies = np.indices((2, 2, 2)).sum(axis=0) % 2
    assert len(games.equilibria(games.from_costs([pennies, -pennies, pennies]))) == 0


def test_banned_actions_keep_their_places():
    found = games.equilibria(games.from_costs([[[np.inf] * 2, [1, 0], [0, 2]], [[0, 0], [0, 1], [1, 0]]]))
    assert found.fractions(0) == ((0, Fraction(1, 2), Fraction(1, 2)), (Fraction(2, 3), Fraction(1, 3)))
    assert found[0].marginals()[0].tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize("seed", range(8))
def test_best_worst_and_bounds_range_over_the_list(seed):
    payoffs = np.random.default_rng(seed).integers(0, 5, (2, 4, 4))
    values = np.array([np.array(x, float) @ payoffs @ np.array(y, float) for x, y in brute_force(payoffs)])
    game, totals = games.from_payoffs(payoffs), values.sum(axis=1)
    best, worst = (games.solve(game, "nash", select) for select in ("best", "worst"))
    total, first = games.bounds(game, concept="nash"), games.bounds(game, 0, "nash")
    assert {each.status for each in (best, worst, total, first)} == {"converged"}
    assert [worst.values.sum(), best.values.sum()] == pytest.approx([totals.min(), totals.max()])
    assert [total.lowest, total.highest] == pytest.approx([totals.min(), totals.max()])
    assert [first.lowest, first.highest] == pytest.approx([values[:, 0].min(), values[:, 0].max()])


def test_what_is_too_large_is_refused_or_cut_short(monkeypatch):
    with pytest.raises(TooLarge, match="at most 64"):
        games.equilibria(games.from_costs(inputs.opposed((200, 200))))
    with pytest.raises(InvalidInput, match=r"select: .* two players, not 3"):
        games.solve(games.from_costs(inputs.opposed((2, 2, 2))), "nash", "best")
    game, cancel = games.from_costs(inputs.opposed((28, 28))), threading.Event()
    assert games.equilibria(game, time_limit=0.05).status == "time_limit"
    with pytest.raises(Cancelled):
        games.equilibria(game, progress=lambda _: cancel.set(), cancel=cancel)
    monkeypatch.setattr(enumeration, "_WORK", 10**7)
    found, best = games.equilibria(game), games.solve(game, "nash", "best")
    assert (found.status, found[0].status) == ("round_limit", "converged")
    assert (best.status, best.certificate.is_equilibrium) == ("round_limit", True)


def test_nashpy_notices_a_missing_set():
    game = games.from_payoffs([[[3, 3], [2, 5], [0, 6]], [[3, 3], [2, 6], [3, 1]]])
    found = games.equilibria(game, check=True)
    assert [check.verdict for check in found.checks] == ["agreed"]
    assert check_equilibria(game, replace(found, sets=found.sets[:1]), Driver()).checks[0].verdict == "disagreed"


def test_nashpy_is_not_believed_where_only_rounding_breaks_a_tie():
    for seed in (1438, 2008, 2122):  # payoffs of low rank
        found = games.equilibria(games.from_costs(awkward.draw(seed, (9, 5)).costs), check=True)
        assert found.checks[0].verdict == "skipped"


@pytest.mark.needs_cvxpy
def test_selections_and_more_players_are_cross_checked():
    game, three = games.read("examples/price-war.json"), games.from_costs(inputs.opposed((3, 3, 3)))
    results = games.solve(game, "nash", "worst", check=True), games.bounds(game, concept="nash", check=True)
    for result in (*results, games.solve(three, "nash", check=True)):
        assert {check.verdict for check in result.checks} == {"agreed"}


@pytest.mark.parametrize("rule", ["first-price", "second-price", "all-pay"])
@pytest.mark.parametrize(
    ("values", "bids"),
    [
        ([10, 10], [4, 7]),
        ([10, 8], range(0, 11, 2)),
        ([10, 8, 6], range(0, 11, 2)),
        ([10**6 + 7] * 2, [10**6 + 1, 10**6 + 4]),
    ],
)
def test_an_auction_in_tenths_has_the_equilibria_of_one_in_whole_numbers(rule, values, bids):
    whole, tenths = (games.auction(rule, np.array(values) / unit, np.array(bids) / unit) for unit in (1, 10))
    assert np.hstack(games.equilibria(tenths).strategies[:1]) == pytest.approx(games.equilibria(whole).strategies[0])
    assert len(games.equilibria(tenths)) == len(games.equilibria(whole))
    assert games.undominated(tenths, weak=True).actions == games.undominated(whole, weak=True).actions
    if len(values) == 2:
        highest = games.bounds(whole, concept="nash").highest / 10
        assert games.bounds(tenths, concept="nash").highest == pytest.approx(highest)
        assert games.solve(tenths, "nash", "best").values.sum() == pytest.approx(highest)
