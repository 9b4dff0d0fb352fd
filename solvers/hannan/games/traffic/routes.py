"""The routes in use between each pair of nodes, with their flows. Each round adds a pair's shortest, if it is new."""

from typing import NamedTuple

import numpy as np

from hannan.games.traffic.trees import Graph, Indices, Labels, Trees, grow
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.memory import require_memory

NONE = -1


class Routes(NamedTuple):
    """A pair's routes are a list that starts at `firsts[pair]` and goes on by `following`.

    Route r is `steps[starts[r]:starts[r + 1]]`, from its destination back. Dropped routes stay until room runs out.
    """

    firsts: Ints
    shortest: Ints  # each pair's, at the last search, or NONE if it is not yet listed
    following: Ints
    keys: Ints
    flows: Floats
    starts: Ints
    steps: Indices
    stored: Ints  # one number: how many routes


def with_room(firsts: Ints, shortest: Ints, routes: int, steps: int) -> Routes:
    require_memory(32 * routes + 4 * steps, "network", "its routes")
    by_route = np.empty(routes, np.int64), np.empty(routes, np.int64), np.empty(routes), np.empty(routes + 1, np.int64)
    empty = Routes(firsts, shortest, *by_route, np.empty(steps, np.uint32), np.zeros(1, np.int64))
    empty.starts[0] = 0
    return empty


def no_routes(graph: Graph, trees: Trees) -> Routes:
    pairs, nodes = len(trees.trips), len(graph.passable)
    usual_length = int(nodes**0.5) // 2 + 1
    return with_room(np.full(pairs, NONE), np.full(pairs, NONE), 4 * pairs, 4 * pairs * usual_length + nodes)


def extended(routes: Routes, graph: Graph, trees: Trees, link_flows: Floats) -> Routes:
    """With every pair's shortest route. A pair's first route takes all its trips, which go into `link_flows`."""
    done = 0
    while (done := _add_shortest(graph, trees, routes, link_flows, done)) < len(trees.trips):
        count, steps = _in_use(routes)
        roomier = with_room(routes.firsts, routes.shortest, 2 * count + 64, 2 * steps + 2 * len(graph.passable))
        _copy(routes, roomier)
        routes = roomier
    return routes


@kernel
def search(
    graph: Graph, costs: Floats, trees: Trees, routes: Routes, labels: Labels, totals: Floats, first: int, stop: int
) -> None:
    """For these origins, find each pair's shortest route among its own, and what their trips would cost by those."""
    for row in range(first, stop):
        grow(graph, costs, trees, row, labels)
        total = 0.0
        for pair in range(trees.starts[row], trees.starts[row + 1]):
            total += trees.trips[pair] * labels.distances[trees.destinations[pair]]
            routes.shortest[pair] = _find(routes, pair, labels.keys[trees.destinations[pair]])
        totals[row] = total


@subroutine
def _find(routes: Routes, pair: int, key: int) -> int:
    route: int = routes.firsts[pair]
    while route != NONE and routes.keys[route] != key:
        route = routes.following[route]
    return route


@kernel
def _add_shortest(graph: Graph, trees: Trees, routes: Routes, link_flows: Floats, done: int) -> int:
    """Go on from pair `done`, and return the pair at which room ran out, or the number of pairs."""
    for row in range(len(trees.origins)):
        parents, origin = trees.parents[row], trees.origins[row]
        for pair in range(max(done, trees.starts[row]), trees.starts[row + 1]):
            if routes.shortest[pair] != NONE:
                continue
            route = routes.stored[0]
            if route == len(routes.keys) or routes.starts[route] + len(parents) > len(routes.steps):
                return pair
            node, key, end = trees.destinations[pair], 0, routes.starts[route]
            flow = trees.trips[pair] if routes.firsts[pair] == NONE else 0.0
            while node != origin:
                link = routes.steps[end] = parents[node]
                link_flows[link] += flow
                node, key, end = graph.tails[link], key + graph.keys[link], end + 1
            routes.shortest[pair] = _find(routes, pair, key)  # after a tie in the last digit, a label's key may be old
            if routes.shortest[pair] == NONE:
                routes.keys[route], routes.flows[route], routes.starts[route + 1] = key, flow, end
                routes.following[route] = routes.firsts[pair]
                routes.firsts[pair] = routes.shortest[pair] = route
                routes.stored[0] += 1
    return len(trees.trips)


@kernel
def _in_use(routes: Routes) -> tuple[int, int]:
    count = steps = 0
    for route in routes.firsts:
        while route != NONE:
            count, steps = count + 1, steps + routes.starts[route + 1] - routes.starts[route]
            route = routes.following[route]
    return count, steps


@kernel
def _copy(old: Routes, new: Routes) -> None:
    """The two share their arrays by pair."""
    count = 0
    for pair in range(len(old.firsts)):
        route, shortest = old.firsts[pair], old.shortest[pair]
        new.firsts[pair] = NONE if route == NONE else count
        while route != NONE:
            steps, start = old.steps[old.starts[route] : old.starts[route + 1]], new.starts[count]
            for k in range(len(steps)):
                new.steps[start + k] = steps[k]
            new.keys[count], new.flows[count] = old.keys[route], old.flows[route]
            new.starts[count + 1] = start + len(steps)
            if route == shortest:
                new.shortest[pair] = count
            route = old.following[route]
            new.following[count] = NONE if route == NONE else count + 1
            count += 1
    new.stored[0] = count
