"""Shortest-path trees from every origin, each repaired from the last round's.

Costs change little between rounds. So the old tree is priced afresh, and one pass over the links finds its shortcuts.
Nodes then take turns in their old order, and those with a shortcut or a better label scan their links. One that
improves after its turn goes through a heap. With no old tree all do, which is Dijkstra's method.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, Ints
from hannan.model.games.network import Network
from hannan.runtime.driver import Driver
from hannan.runtime.jit import inlined, subroutine
from hannan.runtime.memory import require_memory
from hannan.runtime.threads import CORES, thread_map

Indices = NDArray[np.uint32]  # unsigned, so that indexing by them tests no sign

_THREADED = 100_000  # links to scan, from which a second thread pays
_PART = 2**21  # links to scan between two looks at `cancel`


class Graph(NamedTuple):
    """The links out of node u are `outward[firsts[u]:firsts[u + 1]]`."""

    firsts: Indices
    outward: Indices
    tails: Indices
    heads: Indices
    passable: NDArray[np.bool_]
    keys: Ints  # random, one a link. A route is known by the sum of its links' keys


class Trees(NamedTuple):
    """A row for each origin. The pairs of row k are `starts[k]:starts[k + 1]`, of `destinations` and `trips`."""

    origins: Ints
    starts: Ints
    destinations: Indices
    trips: Floats
    parents: Indices  # the link by which each node is reached
    orders: Indices  # the nodes that are reached, which number `sizes`
    sizes: Ints


class Labels(NamedTuple):
    """One thread's scratch: five arrays by node, the nodes in the order of their scans, and a heap."""

    distances: Floats
    priced: Floats  # the distance in the old tree, or infinity for a node with a shortcut out of it
    keys: Ints
    is_due: NDArray[np.bool_]
    last_scans: Ints
    scans: Indices
    heap_distances: Floats
    heap_nodes: Indices


def lay_out(network: Network) -> tuple[Graph, Trees]:
    links, demand, nodes = network.links, network.demand, len(network.nodes.names)
    outward = np.argsort(links.tails, kind="stable").astype(np.uint32)
    firsts = np.concatenate([[0], np.cumsum(np.bincount(links.tails, minlength=nodes))])
    firsts, tails, heads = (each.astype(np.uint32) for each in (firsts, links.tails, links.heads))
    graph = Graph(
        firsts, outward, tails, heads, network.nodes.passable, np.random.PCG64(0).random_raw(len(links)).view(np.int64)
    )
    pairs = np.flatnonzero(demand.origins != demand.destinations)
    pairs = pairs[np.argsort(demand.origins[pairs], kind="stable")]
    counts = np.bincount(demand.origins[pairs])
    origins = np.flatnonzero(counts)
    require_memory(8 * len(origins) * nodes, "network", f"shortest routes from its {len(origins):,} origins")
    return graph, Trees(
        origins,
        np.concatenate([[0], np.cumsum(counts[origins])]),
        demand.destinations[pairs].astype(np.uint32),
        demand.trips[pairs],
        np.zeros((len(origins), nodes), np.uint32),
        np.empty((len(origins), nodes), np.uint32),
        np.zeros(len(origins), np.int64),
    )


def labels_for(graph: Graph) -> Labels:
    nodes, most = len(graph.passable), 5 * len(graph.tails) + 2  # `grow` scans no more links than that
    by_node = np.empty(nodes), np.empty(nodes, np.int64), np.empty(nodes, np.bool_), np.empty(nodes, np.int64)
    return Labels(
        np.empty(nodes), *by_node, np.empty(most + nodes, np.uint32), np.empty(most), np.empty(most, np.uint32)
    )


def over_origins(work: Callable[[int, int], object], origins: int, links: int, driver: Driver) -> None:
    """Call `work(first, stop)` on runs of the origins, on every core if that pays."""

    def run(part: tuple[int, int]) -> None:
        driver.stop_if_cancelled()
        work(*part)

    parts = 1 if origins * links < _THREADED else min(origins, max(2 * CORES, origins * links // _PART))
    thread_map(run, list(itertools.pairwise(origins * k // parts for k in range(parts + 1))))


@subroutine
def grow(graph: Graph, costs: Floats, trees: Trees, row: int, labels: Labels) -> None:
    """Bring one tree up to date, and label each node with its distance and its route's key."""
    distances, priced, keys, is_due, last_scans, scans, heap_distances, heap_nodes = labels
    origin, parents, order = np.uint32(trees.origins[row]), trees.parents[row], trees.orders[row, : trees.sizes[row]]
    for k in range(len(distances)):
        distances[k], is_due[k] = math.inf, False
    distances[origin], keys[origin], heap_distances[0], heap_nodes[0] = 0.0, 0, 0.0, origin
    for node in order[1:]:
        distances[node] = priced[node] = distances[graph.tails[parents[node]]] + costs[parents[node]]
        is_due[node] = True
    for k in range(len(costs) if len(order) else 0):
        if distances[graph.tails[k]] + costs[k] < distances[graph.heads[k]]:
            priced[graph.tails[k]] = math.inf
    # Corrections come first until they have cost a whole pass, and then last, when each node needs at most one.
    waiting, turn, count, allowance = 1, 1, 0, 2 * len(costs)
    while waiting or turn < len(order):
        if waiting and (allowance > 0 or turn >= len(order)):
            distance, node = heap_distances[0], heap_nodes[0]
            waiting -= 1
            _sift_down(heap_distances, heap_nodes, waiting)
            if distance > distances[node]:
                continue
            priced[node] = math.inf
        else:
            node = order[turn]
            turn += 1
            distance, is_due[node] = distances[node], False
            if distance == math.inf:
                continue
        scans[count], last_scans[node] = node, count
        count += 1
        if node != origin:
            keys[node] = keys[graph.tails[parents[node]]] + graph.keys[parents[node]]
            if distance >= priced[node] or not graph.passable[node]:
                continue
        first, stop = graph.firsts[node], graph.firsts[node + 1]
        allowance -= int(np.int64(stop) - np.int64(first))
        for position in range(first, stop):
            link = graph.outward[position]
            end, further = graph.heads[link], distance + costs[link]
            known = distances[end]
            # Written without a branch on the comparison, which no processor could predict.
            parents[end] ^= (parents[end] ^ link) * np.uint32(further < known)
            distances[end] = min(further, known)
            if (further < known) > is_due[end]:
                _sift_up(heap_distances, heap_nodes, waiting, further, end)
                waiting += 1
    size = 0
    for k in range(count):
        if last_scans[scans[k]] == k:
            trees.orders[row, size] = scans[k]
            size += 1
    trees.sizes[row] = size


@inlined
def _sift_up(distances: Floats, nodes: Indices, place: int, distance: float, node: np.uint32) -> None:
    above = (place - 1) >> 1
    while place > 0 and distances[above] > distance:
        distances[place], nodes[place] = distances[above], nodes[above]
        place, above = above, (above - 1) >> 1
    distances[place], nodes[place] = distance, node


@inlined
def _sift_down(distances: Floats, nodes: Indices, size: int) -> None:
    """Fill the top of the heap, whose last entry is at `size`."""
    place, below = 0, 1
    while below < size:
        below += distances[below + 1] < distances[below]
        distances[place], nodes[place] = distances[below], nodes[below]
        place, below = below, 2 * below + 1
    if place < size:
        _sift_up(distances, nodes, place, distances[size], nodes[size])
