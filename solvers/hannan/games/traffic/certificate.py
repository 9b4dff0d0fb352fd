"""The relative gap over all routes, from the network as given. It shares no arithmetic with the solver.

The flows are added up afresh from routes, which must carry every trip from its origin to its destination. The cheapest
routes come from Bellman and Ford's method over every link. The solver's trees only give that a start: labels that no
link can lower are at most the true distances, wherever they began.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.games.traffic.routes import NONE, Routes
from hannan.games.traffic.trees import Indices, Trees, over_origins
from hannan.model.arrays import Floats
from hannan.model.games.network import Demand, Network
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel


class Certified(NamedTuple):
    """`paid` is what the trips cost on their routes, and `excess` how much of that the cheapest routes would save."""

    flows: Floats
    delays: Floats
    paid: float
    excess: float

    @property
    def gap(self) -> float:
        return self.excess / self.paid if self.paid else self.excess


def certify(network: Network, trees: Trees, routes: Routes, is_marginal: bool, driver: Driver) -> Certified:
    """If `is_marginal`, a trip also pays for the delay that it causes the others."""
    links, passable = network.links, network.nodes.passable
    tails, heads = links.tails.astype(np.uint32), links.heads.astype(np.uint32)
    flows, cheapest = np.zeros(len(links)), np.empty(len(trees.origins))
    is_feasible = _add_up(tails, heads, passable, trees, routes, flows) and _lists(network.demand, trees)
    delays = links.delays(flows)
    costs = links.free_flow_times + links.charges + delays * (1 + links.powers * is_marginal)

    def search(first: int, stop: int) -> None:
        _cheapest(tails, heads, passable, costs, trees, np.empty((2, len(passable))), cheapest, first, stop)

    over_origins(search, len(cheapest), len(links), driver)
    paid = float((flows * costs).sum())
    return Certified(flows, delays, paid, max(paid - float(cheapest.sum()), 0.0) if is_feasible else math.inf)


def _lists(demand: Demand, trees: Trees) -> bool:
    """Whether the solver's pairs are all the trips that leave their node, by origin."""
    rows = np.argsort(demand.origins, kind="stable")
    rows = rows[(demand.origins != demand.destinations)[rows]]
    listed: tuple[Any, ...] = trees.origins.repeat(np.diff(trees.starts)), trees.destinations, trees.trips
    wanted: tuple[Any, ...] = demand.origins, demand.destinations, demand.trips
    return all(np.array_equal(own, given[rows]) for own, given in zip(listed, wanted, strict=True))


@kernel
def _add_up(
    tails: Indices, heads: Indices, passable: NDArray[np.bool_], trees: Trees, routes: Routes, flows: Floats
) -> bool:
    """Share each pair's trips among its routes in proportion to their flows, and say whether those are true routes."""
    holds = True
    for row in range(len(trees.origins)):
        for pair in range(trees.starts[row], trees.starts[row + 1]):
            route, total = routes.firsts[pair], 0.0
            while route != NONE:
                holds &= routes.flows[route] >= 0
                route, total = routes.following[route], total + routes.flows[route]
            holds &= total > 0
            route = routes.firsts[pair]
            while route != NONE:
                node, flow = trees.destinations[pair], routes.flows[route] / total * trees.trips[pair]
                may_enter = True
                for link in routes.steps[routes.starts[route] : routes.starts[route + 1]]:
                    holds &= may_enter & (heads[link] == node)
                    flows[link] += flow
                    node = tails[link]
                    may_enter = passable[node]
                holds &= node == trees.origins[row]
                route = routes.following[route]
    return holds


@kernel
def _cheapest(
    tails: Indices, heads: Indices, passable: NDArray[np.bool_], costs: Floats, trees: Trees,
    labels: Floats, totals: Floats, first: int, stop: int,
) -> None:  # fmt: skip
    arriving, leaving = labels[0], labels[1]  # they differ at a node that may not be passed
    for row in range(first, stop):
        for k in range(len(passable)):
            arriving[k] = leaving[k] = math.inf
        arriving[trees.origins[row]] = leaving[trees.origins[row]] = 0
        for node in trees.orders[row, 1 : trees.sizes[row]]:
            link = trees.parents[row, node]
            arriving[node] = min(arriving[node], leaving[tails[link]] + costs[link])
            leaving[node] = arriving[node] if passable[node] else leaving[node]
        has_changed = True
        while has_changed:
            has_changed = False
            for k in range(len(costs)):
                distance, head = leaving[tails[k]] + costs[k], heads[k]
                if distance < arriving[head]:
                    arriving[head], has_changed = distance, True
                    leaving[head] = distance if passable[head] else leaving[head]
        total = 0.0
        for pair in range(trees.starts[row], trees.starts[row + 1]):
            total += trees.trips[pair] * arriving[trees.destinations[pair]]
        totals[row] = total
