"""Traffic equilibria of road networks, beside AequilibraE's bi-conjugate Frank–Wolfe method, `bfw`.

The *relative gap* is the share of the total travel cost that drivers would save on their cheapest routes. Both
solvers are timed to a gap of 1e-6. The networks are from github.com/bstabler/TransportationNetworks, and may not be
passed on. To measure them, put their `_net` and `_trips` files in one folder, and name it in `TNTP_FOLDER`.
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

from benchmarks.harness import Comparison, at_most, duration, multiple, row, table, timed
from benchmarks.inputs import streets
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
    with Comparison(
        "Traffic equilibrium of four public networks", "AequilibraE's `bfw`", target=50, floor=15
    ) as comparison:
        for name, roads in networks.items():
            theirs, flows = by_aequilibrae(roads, budget)
            assert abs(relative_gap(roads, flows)) < 10 * LOOSE  # it measures its gap a step behind
            comparison.add(name, theirs, runs[name][0][0])
    runs["A 40×40 grid with 100 zones (not in the target)"] = [
        ours(games.network(*streets(40, 100)), gap, budget) for gap in (LOOSE, TIGHT)
    ]
    table("Traffic equilibrium to a relative gap of 1e-10", "Input", "To 1e-6", "To 1e-10", "Ratio")
    for name, (loose, tight) in runs.items():
        cells = (f"{duration(seconds)}, {rounds} rounds" for seconds, rounds in (loose, tight))
        row(name, *cells, multiple(tight[0] / loose[0]))
    ratios = [runs[name][1][0] / runs[name][0][0] for name in networks]
    mean = math.exp(statistics.fmean(map(math.log, ratios)))
    at_most("Traffic equilibrium to a relative gap of 1e-10", mean, 1.5, "the time to 1e-6")


def main(quick=False):
    logging.getLogger("aequilibrae").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module="aequilibrae")
    folder, names = Path(os.environ["TNTP_FOLDER"]), list(NETWORKS)[: 2 if quick else None]
    assignment({name: games.read_network(folder / f"{name}_net.tntp", **NETWORKS[name]) for name in names}, 0.5)


if __name__ == "__main__":
    main("--quick" in sys.argv)
