import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput, TooLarge
from tests import reference


def road_network(players, resources, routes, seed, degree=4):
    random = np.random.default_rng(seed)
    length = min(5, resources // 2)
    capacity = players * length / resources
    latencies = {f"r{r}": random.random(degree + 1) / capacity ** np.arange(degree + 1) for r in range(resources)}
    drivers = [
        {
            "weight": random.uniform(0.5, 2),
            "routes": [random.choice(list(latencies), length, replace=False) for _ in range(routes)],
        }
        for _ in range(players)
    ]
    return games.congestion(latencies, drivers)


def ring(players, actions, seed, zero_sum=False):
    tables = np.random.default_rng(seed).normal(size=(players, 2, actions, actions))
    tables -= zero_sum * tables.mean(axis=1, keepdims=True)
    return games.polymatrix([{"between": [i, (i + 1) % players], "payoffs": tables[i]} for i in range(players)])


SMALL = {
    "congestion": lambda: road_network(4, 11, 3, 0),
    "alike": lambda: games.congestion(
        {"a": [0, 1], "b": [2], "idle": [1]}, [{"count": 4, "routes": [["a"], ["b"], ["a", "b"], []]}]
    ),
    "polymatrix": lambda: ring(4, 3, 1),
    "first-price": lambda: games.auction("first-price", [1, 0.8, 0.8], [0.5, 0, 0.25, 0.75]),
    "second-price": lambda: games.auction("second-price", [1, 0.6, 0.3, 0.6], [0.1, 0.3, 0.6, 1]),
    "all-pay": lambda: games.auction("all-pay", [1, 0.9, 0.7], np.linspace(0, 1, 6)),
    "lone bidder": lambda: games.auction("second-price", [1], [0.2, 0.4]),
}


def costs_of(game):
    return game.sense.sign * game.dense().array


def test_tables_follow_the_definitions():
    roads = games.congestion(
        {"a": [1, 0, 2], "b": [5]}, [{"weight": 2, "routes": [["a"], ["b"]]}, {"routes": [["a", "b"]]}]
    )
    assert roads.dense().array.tolist() == [[[19], [5]], [[24], [8]]]
    payoffs = {
        rule: games.auction(rule, [10, 6], [2, 4]).dense().array[0].tolist()
        for rule in ("first-price", "second-price", "all-pay")
    }
    assert payoffs == {"first-price": [[4, 0], [6, 3]], "second-price": [[4, 0], [8, 3]], "all-pay": [[3, -2], [6, 1]]}


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("name", SMALL)
def test_the_certificate_matches_the_expansion(name, concept):
    game, random = SMALL[name](), np.random.default_rng(0)
    for k in (1, 3):
        answer = games.Mixture(random.dirichlet(np.ones(k)), tuple(random.dirichlet(np.ones(n), k) for n in game.shape))
        certificate = games.verify(game, answer, concept)
        assert certificate.gains == pytest.approx(reference.gains(costs_of(game), answer.joint(), concept), abs=1e-12)
        assert certificate.values == pytest.approx([(own * answer.joint()).sum() for own in game.dense().array])


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("name", SMALL)
def test_the_default_converges(name, concept):
    game = SMALL[name]()
    result, costs = games.solve(game, concept), costs_of(game)
    assert result.status == "converged"
    assert (reference.gains(costs, result.joint(), concept) <= 2e-6 * reference.ordinary_differences(costs)).all()


@pytest.mark.parametrize("name", ["congestion", "alike", "polymatrix", "all-pay"])
def test_a_long_run_keeps_few_products_with_the_same_gains_and_values(name):
    game = SMALL[name]()
    short, full = (games.solve(form, algorithm="rm", rounds=12) for form in (game, game.dense()))
    assert short.gains == pytest.approx(full.gains, abs=1e-9)
    result = games.solve(game, algorithm="hedge", rounds=2048)
    longer = games.solve(game, algorithm="hedge", rounds=2049)
    assert len(result.mixture()[0]) <= sum(game.shape) + len(game.shape) + 1
    assert result.gap == pytest.approx(longer.trace.gaps[longer.trace.rounds == 2048][0], rel=1e-3)
    assert (result.gains <= result.regret_bounds).all()


def test_many_tied_bidders_split_the_item_exactly():
    game = games.auction("first-price", np.ones(600), [0, 0.5])
    answer = games.Mixture(np.ones(1), (np.array([[0.9, 0.1]]),) * 600)
    assert games.verify(game, answer).values == pytest.approx(np.full(600, 0.5 / 600), rel=1e-11)


def test_statistics_match_the_expansion():
    game = SMALL["all-pay"]()
    result = games.solve(game)
    joint, bids = result.joint(), game.bids[np.indices(game.shape)]
    highest = bids == bids.max(axis=0)
    assert result.statistics["revenue"]["expected"] == pytest.approx((joint * bids.sum(axis=0)).sum())
    assert list(result.statistics["chance to win"].values()) == pytest.approx(
        [(joint * own / highest.sum(axis=0)).sum() for own in highest]
    )
    pigou = games.congestion({"bridge": [0, 0.01], "ring": [0.605]}, [{"count": 100, "routes": [["bridge"], ["ring"]]}])
    assert games.solve(pigou).statistics["load"] == pytest.approx({"bridge": 60, "ring": 40}, abs=0.6)


def test_a_thousand_drivers_solve_but_do_not_expand():
    game = road_network(1000, 100, 5, 1)
    result = games.solve(game, tolerance=1e-4)
    assert result.status == "converged"
    assert games.verify(game, result).gap <= 1e-4
    assert result.sample(3).shape == (3, 1000)
    for expand in (game.dense, result.joint):
        with pytest.raises(TooLarge, match=r"9\.3e698 profiles"):
            expand()


@pytest.mark.parametrize(
    "game", [ring(12, 4, 0, zero_sum=True), games.auction("all-pay", np.linspace(0.5, 1, 12), np.linspace(0, 1, 11))]
)
def test_games_with_no_pure_equilibrium_converge(game):
    assert games.solve(game).status == "converged"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: games.congestion({"a": [1]}, [{"routes": [["b"]]}]), r"players\[0\].routes\[0\]\[0\]: 'b' is not one"),
        (lambda: games.congestion({"a": [1]}, [{"routes": [["a"]], "weight": 0}]), r"players\[0\].weight"),
        (lambda: games.congestion({"a": [1]}, [{"routes": [["a"]], "count": 10**12}]), "the limit is 100,000"),
        (lambda: games.congestion({"a": []}, [{"routes": [["a"]]}]), "resources.a: is empty"),
        (lambda: games.auction("dutch", [1], [0]), "rule: must be one of"),
        (lambda: games.auction("all-pay", [1], [0, 1, 0]), r"bids\[2\]: must differ"),
        (lambda: games.polymatrix([{"between": [0, 0], "costs": np.ones((2, 1, 1))}]), "two different players"),
        (lambda: games.polymatrix([{"between": [0, 1], "costs": np.ones((3, 1, 1))}]), r"edges\[0\].costs: has shape"),
    ],
)
def test_bad_input_names_its_place(build, message):
    with pytest.raises(InvalidInput, match=message):
        build()
