"""Players who are alike: the LP over count vectors, against the full table."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput, TooLarge
from hannan.games.crowds import selection
from hannan.games.crowds.table import CountTable
from hannan.games.files.answers import distribution_document
from hannan.games.units import compact_units
from hannan.model.games.counts import count_vectors, ranks_after
from tests import reference

COMMUTE = Path(__file__).parents[2] / "examples" / "commute.json"


def random_symmetric(players, actions, seed, sense="cost"):
    random = np.random.default_rng(seed)
    return games.symmetric(players, actions, **{sense: lambda action, counts: random.normal()})


def random_roads(seed):
    random = np.random.default_rng(seed)
    resources = {name: random.normal(1, 1, 3) for name in "abcd"}
    vans = {"name": "van", "count": 2, "weight": 2.5, "routes": [["a", "c"], ["b"]]}
    return games.congestion(resources, [{"name": "car", "count": 4, "routes": [["a", "b"], ["c"], ["d", "a"]]}, vans])


SMALL = {
    "symmetric costs": lambda: random_symmetric(5, 3, 0),
    "symmetric payoffs": lambda: random_symmetric(7, 2, 1, "payoff"),
    "roads": lambda: random_roads(0),
    "other roads": lambda: random_roads(5),
    "listed singly": lambda: games.congestion({"a": [0, 1], "b": [3.5]}, [{"routes": [["a"], ["b"]]}] * 7),
    "first-price": lambda: games.auction("first-price", [1, 0.7, 1, 1, 1], [0.6, 0, 0.3, 0.9]),
    "second-price": lambda: games.auction("second-price", [1, 1, 1, 1], [0.1, 0.5, 0.8, 1.2]),
    "all-pay": lambda: games.auction("all-pay", [0.8, 1, 1, 1, 1], [0, 0.2, 0.5, 0.9]),
}
each_small = pytest.mark.parametrize("name", SMALL)
each_concept = pytest.mark.parametrize("concept", ["cce", "ce"])


def costs_of(game):
    return game.sense.sign * game.dense().array


def test_count_vectors_come_in_descending_order_with_their_ranks():
    for players, actions in ((0, 3), (4, 1), (3, 4)):
        listed = [c for c in itertools.product(range(players, -1, -1), repeat=actions) if sum(c) == players]
        assert count_vectors(players, actions).T.tolist() == list(map(list, listed))
        larger = count_vectors(players + 1, actions)
        for action, ranks in enumerate(ranks_after(count_vectors(players, actions), 1)):
            assert (larger[:, ranks].T - listed == np.eye(actions)[action]).all()
            assert ranks_after(larger[:, ranks], -1)[action].tolist() == list(range(len(listed)))


def test_a_symmetric_games_table_follows_its_rule():
    game = games.symmetric(3, ["a", "b", "c"], payoff=lambda action, counts: 1000 * action + counts @ [100, 10, 1])
    assert game.dense().array[:, 2, 0, 2].tolist() == [2101, 2, 2101]
    assert game.outline.action_name(2, 1) == "b"


@each_small
@each_concept
def test_the_range_of_the_total_is_the_full_tables(name, concept):
    game = SMALL[name]()
    found, costs, total = games.bounds(game, concept=concept), costs_of(game), game.dense().array.sum(axis=0)
    assert found.status == "converged"
    assert (found.lowest, found.highest) == pytest.approx(reference.extremes(costs, total, concept), abs=1e-6)
    assert found.optimum == pytest.approx(game.sense.sign * costs.sum(axis=0).min())
    for end in (found.at_lowest, found.at_highest):
        assert isinstance(end.distribution, games.Counts)
        assert reference.gains(costs, end.joint(), concept).max() < 1e-8
        assert (end.joint() * total).sum() == pytest.approx(end.objective.value, abs=1e-9)
    worst = games.solve(game, concept, "worst")
    assert worst.objective.value == pytest.approx(found.highest if game.sense == "costs" else found.lowest)


@pytest.mark.parametrize(
    ("name", "quantity", "players"),
    [("symmetric payoffs", 3, [3]), ("roads", "Van", [4, 5]), ("roads", "van 2", [5]), ("all-pay", "revenue", None)],
)
@each_concept
@pytest.mark.parametrize("epsilon", [0, 0.05])
def test_other_quantities_and_approximate_equilibria_match_the_table(name, quantity, players, concept, epsilon):
    game = SMALL[name]()
    if name == "roads":  # with more cars, so that counting pays even when a van is told apart
        arguments = {"resources": dict(zip("abcd", game.latencies, strict=True))}
        groups = [
            {"count": 4, "routes": [["a"], ["b"], ["c", "d"]]},
            {"name": "van", "count": 2, "routes": [["a"], ["d"]]},
        ]
        game = games.congestion(players=groups, **arguments)
    table = game.quantity(quantity) if players is None else game.dense().array[players].sum(axis=0)
    found, full = (games.bounds(*each, concept, epsilon=epsilon) for each in ((game, quantity), (game.dense(), table)))
    assert (found.status, found.at_lowest.algorithm) == ("converged", "count-vectors")
    assert (found.lowest, found.highest) == pytest.approx((full.lowest, full.highest), abs=1e-5)
    assert reference.gains(costs_of(game), found.at_highest.joint(), concept).max() < epsilon + 1e-8


@each_small
@each_concept
def test_the_certificate_of_any_counts_is_the_full_games(name, concept):
    game, random = SMALL[name](), np.random.default_rng(1)
    sizes = np.bincount(game.alike)
    widths = [game.shape[list(game.alike).index(group)] for group in range(len(sizes))]
    counts = np.hstack([random.multinomial(size, np.ones(n) / n, 4) for size, n in zip(sizes, widths, strict=True)])
    answer = games.Counts(game.shape, game.alike, counts, random.dirichlet(np.ones(4)))
    joint = answer.joint()
    for form in (game, game.dense()):
        certificate = games.verify(form, answer, concept)
        assert certificate.gains == pytest.approx(reference.gains(costs_of(game), joint, concept), abs=1e-12)
        assert certificate.values == pytest.approx([(own * joint).sum() for own in game.dense().array])
    assert np.concatenate(answer.marginals()) == pytest.approx(np.concatenate(games.Table(joint).marginals()))
    assert answer.mixture().joint() == pytest.approx(joint)


def test_counts_that_group_unlike_players_are_judged_player_by_player():
    game = games.auction("first-price", [1, 0.2, 0.6], [0, 0.5])
    answer = games.Counts(game.shape, [0, 0, 0], [[2, 1]], [1])
    joint = np.array([[[0, 1], [1, 0]], [[1, 0], [0, 0]]]) / 3
    assert games.verify(game, answer).gains == pytest.approx(reference.gains(costs_of(game), joint))


def test_a_wrong_table_in_the_solver_does_not_pass_the_certificate(monkeypatch):
    fill = CountTable._fill

    def wrongly(table, first, stop):
        fill(table, first, stop)
        table.values[2, first:stop] -= 5

    monkeypatch.setattr(CountTable, "_fill", wrongly)
    result = games.solve(games.read(COMMUTE), select="worst")
    assert (result.status, result.gap > 1) == ("numerical_failure", True)


def test_samples_are_real_profiles_dealt_out_evenly():
    result = games.solve(SMALL["first-price"](), "cce", "best")
    sample = result.sample(20_000, seed=0)
    seen = np.bincount(np.ravel_multi_index(sample.T, (4,) * 5), minlength=4**5) / len(sample)
    assert seen == pytest.approx(result.joint().ravel(), abs=0.012)
    assert not seen[result.joint().ravel() == 0].any()
    table = games.solve(SMALL["first-price"]().dense(), "cce", "best")
    revenue = (SMALL["first-price"]().quantity("revenue") * result.joint()).sum()
    assert result.statistics["revenue"]["expected"] == pytest.approx(revenue)
    assert sum(result.statistics["chance to win"].values()) == pytest.approx(1)
    assert result.objective.value == pytest.approx(table.objective.value)


def test_the_commute_has_bounds_by_group_that_survive_a_file(tmp_path):
    game = games.read(COMMUTE)
    found = games.bounds(game)
    assert (found.status, found.lowest, found.highest) == ("converged", pytest.approx(8106.2039), pytest.approx(8360))
    best = found.at_lowest
    assert [(group.name, len(group.players)) for group in best.groups] == [("car", 200), ("lorry", 20)]
    assert 200 * best.groups[0].value + 20 * best.groups[1].value == pytest.approx(found.lowest)
    assert game.values_at(best.sample(400, seed=0).T).sum(axis=0).mean() == pytest.approx(found.lowest, rel=0.05)
    (tmp_path / "answer.json").write_text(json.dumps(distribution_document(best.distribution)))
    assert games.verify(game, games.read_distribution(tmp_path / "answer.json", game)).is_equilibrium
    with pytest.raises(TooLarge, match="use the method marginals"):
        best.mixture()


@pytest.mark.parametrize("seed", range(6))
def test_large_affine_games_respect_the_bound_of_five_halves(seed):
    random = np.random.default_rng(seed)
    resources = {str(r): random.random(2) * [40 * random.random(), 1] for r in range(6)}
    routes = [[random.choice(6, random.integers(1, 4), replace=False) for _ in range(n)] for n in (3, 2)]
    found = games.bounds(games.congestion(resources, [{"count": 45, "routes": own} for own in routes]))
    assert found.status == "converged"
    assert 1 <= found.price_of_stability <= found.price_of_anarchy <= 2.5


def test_pigous_example_nears_four_thirds():
    game = games.congestion({"bridge": [0, 1e-3], "ring": [1]}, [{"count": 1000, "routes": [["bridge"], ["ring"]]}])
    assert games.bounds(game).price_of_anarchy == pytest.approx(4 / 3)


@pytest.mark.parametrize("penalty", [1e6, 1e9])
def test_a_penalty_that_play_avoids_loosens_nothing(penalty):
    def cost(action, counts):
        return (1 + action) * (1 + counts[action]) + penalty * (counts[action] >= 4)

    game = games.symmetric(7, 3, cost=cost)
    found = games.bounds(game, concept="ce")
    assert found.status == "converged"
    assert reference.gains(costs_of(game), found.at_lowest.joint(), "ce").max() < 1e-5
    assert found.lowest == pytest.approx(games.bounds(game.dense(), concept="ce").lowest, abs=1e-4)


@pytest.mark.parametrize(("seed", "concept", "epsilon"), [(84, "cce", 0), (212, "ce", 0), (212, "ce", 1)])
def test_latencies_of_degree_sixteen_have_bounds(seed, concept, epsilon):
    random = np.random.default_rng(seed)
    resources = {
        str(r): [10 * random.random(), *[0] * random.choice([3, 7, 15]), (150 * random.uniform(0.5, 1.5)) ** -8]
        for r in range(5)
    }
    cars = {"count": 300, "routes": [random.choice(5, 2, replace=False) for _ in range(2)]}
    game = games.congestion(resources, [cars, {"count": 3, "weight": 2.5, "routes": [["0"], ["1"]]}])
    found = games.bounds(game, concept=concept, epsilon=epsilon)
    assert found.status == "converged"
    nash = games.solve(game, "nash").values.sum()
    assert found.lowest * (1 - 1e-6) <= nash <= found.highest * (1 + 1e-6)


@each_small
@pytest.mark.parametrize(("concept", "epsilon"), [("cce", 0), ("ce", 0.05)])
def test_the_interior_point_method_stands_in_for_highs(name, concept, epsilon, monkeypatch):
    usual = games.bounds(game := SMALL[name](), concept=concept, epsilon=epsilon)
    monkeypatch.setattr(selection, "solve_lp", lambda *_: None)
    found = games.bounds(game, concept=concept, epsilon=epsilon)
    assert (found.status, found.at_lowest.algorithm) == ("converged", "count-vectors")
    assert (found.lowest, found.highest) == pytest.approx((usual.lowest, usual.highest), abs=1e-4)


def test_players_who_are_alike_are_measured_once():
    game = games.read(COMMUTE)
    assert len(set(zip(game.alike, *compact_units(game), strict=True))) == 2


def test_a_rule_gets_exact_counts_of_its_own():
    def cost(action, counts):
        counts[action] += 1
        return (counts**10).sum()

    assert games.symmetric(100, 2, cost=cost).table[0].tolist() == [1e20, float(99**10 + 1)]
    assert games.symmetric(3, 2, cost=lambda a, counts: np.sqrt(counts)[a]).table[0].tolist() == [2**0.5, 0]


@each_concept
def test_a_forbidding_route_does_not_weaken_a_crowds_bound(concept):
    game = games.congestion({"open": [1, 2], "shut": [1e9]}, [{"count": 300, "routes": [["shut"], ["open"]]}])
    found = games.bounds(game, concept=concept)
    assert (found.status, found.highest) == ("converged", pytest.approx(300 * 601))


@pytest.mark.parametrize(("players", "actions"), [(1, 2), (2, 3), (5, 3), (6, 2), (3, 1)])
def test_the_symmetric_oracle_matches_the_expansion(players, actions):
    game, random = random_symmetric(players, actions, 2), np.random.default_rng(0)
    pure = tuple(np.eye(actions)[random.integers(actions, size=1)] for _ in range(players))
    mixed = tuple(random.dirichlet(np.ones(actions), 1) for _ in range(players))
    for strategies in (pure, mixed, pure[:1] + mixed[1:]):
        answer = games.Mixture(np.ones(1), strategies)
        assert games.verify(game, answer).gains == pytest.approx(reference.gains(costs_of(game), answer.joint()))


def test_twenty_players_with_five_actions_have_every_kind_of_answer(tmp_path):
    game = games.symmetric(players=20, actions=5, cost=lambda a, counts: (a + 1) * (counts[a] + 1) + counts[a - 1] / 3)
    for concept in ("cce", "ce", "nash"):
        assert games.solve(game, concept).status == "converged"
    games.write(game, tmp_path / "game.json")
    assert np.array_equal(games.read(tmp_path / "game.json").table, game.table)
    assert games.bounds(game).price_of_anarchy > 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: games.bounds(games.read(COMMUTE), "lorries"), "such as 'total', 'car', 'lorry', 'car 1'"),
        (lambda: games.symmetric(3, 2), "either cost or payoff"),
        (lambda: games.symmetric(3, "ab", cost=max), "actions: must be a list of names"),
        (lambda: games.symmetric(3, 2, cost=lambda a, c: np.inf if c[1] else 0), r"cost\(0, \[1, 1\]\): must be a fin"),
        (lambda: games.symmetric(3, 2, payoff=lambda a, c: None), r"payoff\(0, \[2, 0\]\): must be a number"),
        (lambda: games.symmetric(3, 2, cost=np.ones((2, 2))), "each of the others' 3 count vectors"),
        (lambda: games.symmetric(10**5, 10**5, cost=max), "the limit is 20,000,000"),
        (
            lambda: games.bounds(games.auction("all-pay", [1] * 40, range(12))),
            "40 players have 47,626,016,970 count vectors .* the limit is 41,666,666",
        ),
        (lambda: games.verify(SMALL["listed singly"](), games.Counts((2,) * 7, [0] * 7, [[3, 3]], [1])), "places 6"),
    ],
)
def test_bad_input_names_its_place(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
