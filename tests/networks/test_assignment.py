"""Traffic assignment, against closed forms, published figures and an independent shortest-path search."""

import dataclasses
import threading

import numpy as np
import pytest

from hannan import games
from hannan.errors import Cancelled, InvalidInput
from hannan.games.checks import networks
from hannan.games.traffic import routes, trees
from hannan.runtime.driver import Driver

PIGOU = games.network(
    [("s", "t", 1), {"from": "s", "to": "t", "time": 0.5, "capacity": 1, "b": 1, "power": 1}], {("s", "t"): 1}
)


def awkward(seed):
    """A ring with chords: parallel links, loops, free and constant links, odd powers, terminals and repeated demand."""
    random = np.random.default_rng(seed)
    count = random.integers(4, 12)
    ring, chords = np.arange(count), random.integers(count + 2, size=(2, 3 * count))
    tails = np.concatenate([ring, chords[0], [count, count + 1, 0, 1]])
    heads = np.concatenate([(ring + 1) % count, chords[1], [2, 3, count, count + 1]])
    links = {"from": tails, "to": heads, "time": random.choice([0, 1, 1, 2, 3.7], len(tails))}
    links |= {"capacity": 10 ** random.uniform(0, 1.5, len(tails)), "b": random.choice([0, 4e-71, 0.15, 2], len(tails))}
    links |= {
        "power": random.choice([0, 0.5, 1, 2, 4, 4.7, 16.83], len(tails)),
        "toll": random.integers(2, size=len(tails)),
    }
    demand = np.column_stack([random.integers(count + 2, size=(20, 2)), random.exponential(3, 20)])
    nodes = [{"node": k, "through": k < count} for k in range(count + 2)]
    return games.network(links, demand, nodes, toll_factor=0.3 * (seed % 2))


def floyd_gap(roads, flows, marginal=False):
    links, demand, count = roads.links, roads.demand, len(roads.nodes.names)
    delays = links.free_flow_times * links.b * (flows / links.capacities) ** links.powers
    costs = links.free_flow_times + delays * (1 + marginal * links.powers) + links.toll_factor * links.tolls
    distances = np.where(np.eye(count), 0, np.inf)
    np.minimum.at(distances, (links.tails, links.heads), costs)
    for node in set(range(count)) - set(roads.nodes.terminals):
        distances = np.minimum(distances, distances[:, [node]] + distances[[node]])
    arrivals = np.bincount(demand.destinations, demand.trips, count) - np.bincount(demand.origins, demand.trips, count)
    assert np.bincount(links.heads, flows, count) - np.bincount(links.tails, flows, count) == pytest.approx(
        arrivals, abs=1e-9
    )
    return 1 - demand.trips @ distances[demand.origins, demand.destinations] / (flows @ costs)


def test_two_links_have_the_textbook_answer():
    found = games.bounds(PIGOU)
    assert found.equilibrium.flows == pytest.approx([0, 1])
    assert (found.highest, found.optimum, found.price_of_anarchy) == pytest.approx((1, 7 / 8, 8 / 7))
    assert found.tolls == pytest.approx([0, 0.25])
    assert found.equilibrium.objective.value == pytest.approx(0.75)


@pytest.mark.parametrize("seed", [*range(37), 73, 538, 1784])  # in the last three, the flows creep along a valley
def test_awkward_networks_converge_and_their_tolls_close_the_gap(seed):
    roads = awkward(seed)
    found = games.bounds(roads)
    assert (found.status, found.equilibrium.rounds < 50) == ("converged", True)
    assert -1e-12 < floyd_gap(roads, found.equilibrium.flows) < 1.01e-10
    assert -1e-12 < floyd_gap(roads, found.at_optimum.flows, marginal=True) < 1.01e-10
    tolled = games.solve(roads.with_tolls(found.tolls))
    assert tolled.total - tolled.flows @ found.tolls == pytest.approx(found.optimum, rel=1e-4)


def test_a_limit_leaves_the_true_gap():
    roads = awkward(3)
    for limit, status in (({"rounds": 1}, "round_limit"), ({"time_limit": 1e-9}, "time_limit")):
        result = games.solve(roads, **limit)
        assert (result.status, result.gap) == (status, pytest.approx(floyd_gap(roads, result.flows)))
        assert result.objective.bound < games.solve(roads).objective.value < result.objective.value
    assert games.solve(roads, tolerance=0).gap < 1e-14
    (cancel := threading.Event()).set()
    with pytest.raises(Cancelled):
        games.solve(roads, cancel=cancel)


def test_a_solver_that_misses_routes_or_strays_is_not_converged(monkeypatch):
    roads, search = awkward(3), routes.search
    with monkeypatch.context() as patch:
        patch.setattr(routes, "search", lambda graph, costs, *rest: search(graph, costs * 0 + 1e9, *rest))
        result = games.solve(roads, rounds=5)
    assert (result.status, result.gap) == ("round_limit", pytest.approx(floyd_gap(roads, result.flows)))
    lay_out = trees.lay_out

    def through_terminals(network):
        graph, found = lay_out(network)
        return graph._replace(passable=graph.passable | True), found

    monkeypatch.setattr(trees, "lay_out", through_terminals)
    shortcut = games.network([(1, 2, 1), (2, 3, 1), (1, 3, 5)], {(1, 3): 1}, [1, {"node": 2, "through": False}, 3])
    assert games.solve(shortcut, rounds=3).gap == np.inf


def test_a_solver_that_loses_trips_is_not_converged(monkeypatch):
    lay_out = trees.lay_out

    def halved(network):
        graph, found = lay_out(network)
        return graph, found._replace(trips=found.trips / 2)

    monkeypatch.setattr(trees, "lay_out", halved)
    for roads in (PIGOU, games.network([(1, 2, 0)], {(1, 2): 1})):
        assert games.solve(roads, rounds=3).gap == np.inf


def test_threads_change_nothing(monkeypatch):
    alone = games.solve(awkward(1))
    monkeypatch.setattr(trees, "_THREADED", 0)
    assert np.array_equal(games.solve(awkward(1)).flows, alone.flows)


@pytest.mark.needs_cvxpy
def test_cvxpy_agrees_with_right_answers_only():
    roads = games.read("examples/town_links.csv")
    found = games.bounds(roads, check=True)
    assert [check.verdict for check in found.checks] == ["agreed", "agreed"]
    rough = games.solve(roads, rounds=1)
    boast = dataclasses.replace(rough, objective=dataclasses.replace(rough.objective, bound=rough.objective.value))
    assert [networks.check(roads, each, Driver()).verdict for each in (rough, boast)] == ["agreed", "disagreed"]


@pytest.mark.parametrize(
    ("name", "beckmann", "total", "optimum", "anarchy"),
    [
        ("Braess", 386, 552, 498, 1.108434),
        ("SiouxFalls", 4231335.287107, 7480225.345, 7194256.053, 1.039750),
        ("Anaheim", 1286032.171096, 1419913.851, 1395015.087, 1.017848),
        ("Winnipeg", 827911.494630, 925828.074, 890048.481, 1.040200),
        ("ChicagoSketch", 17313018.738748, 18935450.262, 18518575.806, 1.022511),
    ],
)
def test_published_networks_give_the_published_figures(public_data, name, beckmann, total, optimum, anarchy):
    factors = {"toll_factor": 0.02, "distance_factor": 0.04} if name == "ChicagoSketch" else {}
    found = games.bounds(games.read_network(public_data / "tntp" / f"{name}_net.tntp", **factors))
    assert found.status == "converged"
    assert found.at_optimum.rounds < 25
    figures = found.equilibrium.objective.value, found.highest, found.optimum
    assert figures == pytest.approx((beckmann, total, optimum), rel=1e-8)
    assert found.price_of_anarchy == pytest.approx(anarchy, abs=5e-7)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: games.solve(PIGOU, algorithm="mw"), "algorithm: does not apply"),
        (lambda: games.solve(PIGOU, select="gini"), "select: gini does not apply"),
        (lambda: games.bounds(PIGOU, 0), "quantity: .* only the quantity 'total'"),
        (lambda: games.bounds(PIGOU, epsilon=1), "epsilon: does not apply"),
        (lambda: games.logit(PIGOU), "only solve and bounds"),
        (lambda: PIGOU.with_tolls([1]), "1 number for 2 links"),
    ],
)
def test_what_does_not_apply_is_refused(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()
