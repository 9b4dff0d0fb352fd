"""Road networks beside AequilibraE, and the bounds of a crowd beside the LP over its count vectors in HiGHS.

The networks are those of github.com/bstabler/TransportationNetworks, which may not be passed on. Put their _net and
_trips files in one folder, and name it in TNTP_FOLDER.
"""

import itertools
import logging
import math
import os
import statistics
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas
import scipy.sparse
from scipy.sparse.csgraph import dijkstra

from benchmarks.harness import SEED, Comparison, at_most, duration, multiple, race, row, table, timed
from benchmarks.plain import METHODS, by_highs
from hannan import games

os.environ["AEQ_SHOW_PROGRESS"] = "FALSE"

from aequilibrae.matrix import from_dict
from aequilibrae.routing import Network
from aequilibrae.traffic import TrafficAssignment, TrafficClass
from aequilibrae.traffic.vdf import bpr

NETWORKS = {
    "SiouxFalls": {},
    "Anaheim": {},
    "Winnipeg": {},
    "ChicagoSketch": {"toll_factor": 0.02, "distance_factor": 0.04},
}
LOOSE, TIGHT = 1e-6, 1e-10


def grid(side, zones):
    """Two-way streets, with random demand between some of their crossings."""
    random, crossings = np.random.default_rng(SEED), np.arange(side**2).reshape(side, side)
    first, second = np.append(crossings[:, :-1], crossings[:-1]), np.append(crossings[:, 1:], crossings[1:])
    count, ends = 2 * len(first), random.choice(side**2, zones, replace=False)
    links = {"from": np.append(first, second), "to": np.append(second, first)}
    links |= {"time": random.uniform(1, 3, count), "capacity": random.uniform(500, 2000, count)}
    trips = random.exponential(2000 * side / zones**2, zones**2)
    return games.network(links, {"from": ends.repeat(zones), "to": np.tile(ends, zones), "trips": trips})


def relative_gap(roads, flows):
    """By SciPy's shortest paths. A terminal's links leave from a copy of it, which nothing enters."""
    links, demand, count = roads.links, roads.demand, len(roads.nodes.names)
    costs = links.free_flow_times * (1 + links.b * (flows / links.capacities) ** links.powers) + links.charges
    exits = np.arange(count) + count * ~roads.nodes.passable
    lengths = np.full((2 * count, 2 * count), np.inf)
    np.minimum.at(lengths, (exits[links.tails], links.heads), costs)
    origins, rows = np.unique(demand.origins, return_inverse=True)
    distances = dijkstra(scipy.sparse.csgraph.csgraph_from_dense(lengths, np.inf), indices=exits[origins])
    trips = demand.trips * (demand.origins != demand.destinations)
    return 1 - trips[trips > 0] @ distances[rows, demand.destinations][trips > 0] / (flows @ costs)


def by_aequilibrae(roads, budget):
    """The seconds of its bi-conjugate Frank–Wolfe at its best, and its flows. It takes no power or time of 0."""
    links, demand = roads.links, roads.demand
    zones = np.union1d(np.union1d(demand.origins, demand.destinations), roads.nodes.terminals)
    trips = np.zeros((len(zones), len(zones)))
    np.add.at(
        trips, (np.searchsorted(zones, demand.origins), np.searchsorted(zones, demand.destinations)), demand.trips
    )
    np.fill_diagonal(trips, 0)
    columns = {"link_id": np.arange(len(links)) + 1, "a_node": links.tails + 1, "b_node": links.heads + 1}
    columns |= {"direction": 1, "modes": "c", "time": np.maximum(links.free_flow_times, 1e-9), "charge": links.charges}
    columns |= {"capacity": links.capacities, "b": links.b, "power": np.maximum(links.powers, 1)}
    network = Network(pandas.DataFrame(columns), modes="c", centroids=zones + 1)
    cars = TrafficClass(
        mode="c",
        cost="time",
        demand=from_dict({"trips": trips}, zones + 1),
        fixed_cost_field="charge" if links.charges.any() else None,
        graph_options={"block_centroid_flows": bool(len(roads.nodes.terminals))},
    )

    def assign(cores, conjugacy):
        curve = {"vdf": bpr, "name_mapping": {"alpha": "b", "beta": "power"}}
        assignment = TrafficAssignment(
            network=network, classes=[cars], time_field="time", capacity_field="capacity", algorithm="bfw", **curve
        )
        return assignment.execute(max_iterations=10**5, rgap=LOOSE, cores=cores, bfw_conjugacy=conjugacy)

    # A second core always pays on the larger networks.
    ways = itertools.product((1, 2) if len(links) < 2000 else (2,), ("approximate", "exact"))
    seconds, results = min((timed(lambda: assign(*way), budget) for way in ways), key=lambda run: run[0])
    return seconds, results["PCE_tot"].reindex(columns["link_id"]).to_numpy()


def ours(roads, tolerance, budget):
    seconds, result = timed(lambda: games.solve(roads, tolerance=tolerance), budget)
    assert result.status == "converged"
    assert -1e-13 < relative_gap(roads, result.flows) < tolerance + 1e-13
    return seconds, result.rounds


def assignment(networks, budget):
    runs = {name: [ours(roads, gap, budget) for gap in (LOOSE, TIGHT)] for name, roads in networks.items()}
    with Comparison("Traffic to a relative gap of 1e-6", "AequilibraE's `bfw`", target=50, floor=15) as comparison:
        for name, roads in networks.items():
            theirs, flows = by_aequilibrae(roads, budget)
            assert abs(relative_gap(roads, flows)) < 10 * LOOSE  # it measures its gap a step behind
            comparison.add(name, theirs, runs[name][0][0])
    runs["A 40×40 grid with 100 zones (not in the target)"] = [
        ours(grid(40, 100), gap, budget) for gap in (LOOSE, TIGHT)
    ]
    table("Traffic to a relative gap of 1e-10", "Input", "To 1e-6", "To 1e-10", "Ratio")
    for name, (loose, tight) in runs.items():
        cells = (f"{duration(seconds)}, {rounds} rounds" for seconds, rounds in (loose, tight))
        row(name, *cells, multiple(tight[0] / loose[0]))
    ratios = [runs[name][1][0] / runs[name][0][0] for name in networks]
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    at_most("Traffic to a relative gap of 1e-10", mean, 1.5, "the time to 1e-6")


def count_lp(game, concept):
    """The total and each deviation's gain at every count vector, from the definition of a congestion game."""
    splits = [
        np.array([[*own, group.count - sum(own)] for own in options if sum(own) <= group.count])
        for group in game.groups
        for options in [itertools.product(range(group.count + 1), repeat=len(group.routes) - 1)]
    ]
    counts = [own[at.ravel()] for own, at in zip(splits, np.indices([len(own) for own in splits]), strict=True)]
    uses = [
        np.array([np.isin(range(len(game.resources)), route) for route in group.routes]) * 1.0 for group in game.groups
    ]
    loads = sum(group.weight * own @ use for group, own, use in zip(game.groups, counts, uses, strict=True))
    total, rows = 0, []
    for group, own, use in zip(game.groups, counts, uses, strict=True):
        routes = range(len(use))
        moved = [[loads + group.weight * (use[b] - use[a]) for b in routes] for a in routes]
        costs = np.array([[np.polyval(game.latencies.T[::-1], moved[a][b]) @ use[b] for b in routes] for a in routes])
        total += sum(own[:, a] * costs[a, a] for a in routes)
        gains = np.array([own[:, a] / group.count * (costs[a, a] - costs[a]) for a in routes])
        rows += list(gains.sum(axis=0) if concept == "cce" else gains[~np.eye(len(use), dtype=bool)])
    return total, np.array(rows)


def crowd(budget):
    """Writing the LP's matrix is not counted."""
    path = Path(__file__).parents[1] / "examples" / "commute.json"
    game, baseline = games.read(path), "the LP over its 426,321 count vectors in HiGHS"
    with Comparison("`bounds` of 220 drivers", baseline, target=10) as comparison:
        for concept in ("cce", "ce"):
            seconds, found = timed(lambda: games.bounds(game, concept=concept), budget)
            assert found.status == "converged"
            total, rows = count_lp(game, concept)
            matrix, theirs, capped = scipy.sparse.csc_array([*rows, np.ones(len(total))]), 0, False
            for sign, value in ((1, found.lowest), (-1, found.highest)):
                spent, joint = race(lambda *how: by_highs(matrix, sign * total, *how), METHODS[::-1], 15, 0)
                assert joint is None or abs(total @ joint - value) < 1e-6 * value
                theirs, capped = theirs + spent, capped or joint is None
            comparison.add(f"`examples/commute.json`, {concept.upper()}", theirs, seconds, capped)


def main(quick=False):
    logging.getLogger("aequilibrae").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="aequilibrae")
    if folder := os.environ.get("TNTP_FOLDER"):
        names = list(NETWORKS)[: 2 if quick else None]
        assignment(
            {name: games.read_network(Path(folder, f"{name}_net.tntp"), **NETWORKS[name]) for name in names}, 0.5
        )
    else:
        print("The road networks were left out, since TNTP_FOLDER names no folder of them.")
    crowd(0.5)


if __name__ == "__main__":
    main("--quick" in sys.argv)
