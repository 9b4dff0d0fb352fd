"""Equalising the costs of the routes in use, by Newton steps that shift flow from one route of a pair to another.

Many pairs choose between the same two stretches of road, so all moves between routes that differ in the same links
form one *choice*, and shift together. Those are the paired alternative segments of Bar-Gera's TAPAS.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.games.traffic.routes import NONE, Routes
from hannan.games.traffic.trees import Indices
from hannan.model.arrays import Floats, Ints
from hannan.model.games.network import Links
from hannan.runtime.jit import inlined, kernel, subroutine
from hannan.runtime.memory import require_memory

_SMALL_STEP = 0.01  # of a link's flow. Up to it, the link's cost follows its tangent until the next full sweep
_LEAST_LOAD = 1e-100  # below a power of 1, an empty link's slope is infinite
_HALVINGS = 60


class Curves(NamedTuple):
    """A link costs base + scale·(flow·inverse_capacity)^power. The last three arrays are its present state."""

    bases: Floats
    scales: Floats
    inverse_capacities: Floats
    powers: Floats
    flows: Floats
    costs: Floats
    slopes: Floats


def curves_of(links: Links) -> Curves:
    """With no flow yet. A constant time is all in the base."""
    scales = links.free_flow_times * links.b
    rises = (scales > 0) & (links.powers > 0)
    shape = scales * rises, rises / np.where(rises, links.capacities, 1), np.where(rises, links.powers, 1)
    return Curves(links.free_flow_times + links.charges + scales * ~rises, *shape, *np.zeros((3, len(links))))


class Choices(NamedTuple):
    """Side s of choice c has the links `links[bounds[2c + s]:bounds[2c + s + 1]]`, which the other side lacks.

    Its moves are rows `starts[c]:starts[c + 1]` of `moves`, each with one pair's route by either side.
    """

    bounds: Ints
    links: Indices
    starts: Ints
    moves: Indices
    urgent: Ints  # scratch


def choices_among(routes: Routes, links: int) -> Choices:
    """Drop the routes that are idle, and pair each other one with its pair's shortest and its pair's busiest."""
    most = _drop_idle(routes)
    require_memory(100 * most, "network", "its routes")
    listed, slots = np.empty((most, 3), np.int64), np.full(1 << (2 * most).bit_length(), NONE, np.int32)
    starts, keys = np.zeros(most + 2, np.int64), np.empty(most, np.int64)
    moves, count, steps = _list_moves(routes, slots, keys, listed, starts)
    require_memory(4 * steps, "network", "its routes")
    arrays = np.empty(steps, np.uint32), starts[: count + 2], np.empty((moves, 2), np.uint32), np.empty(count, np.int64)
    choices = Choices(np.zeros(2 * count + 1, np.int64), *arrays)
    _fill_choices(routes, listed[:moves], np.full(links, NONE), choices)
    return choices


@kernel
def _drop_idle(routes: Routes) -> int:
    """Returns the most moves that the rest can have."""
    moves = 0
    for pair in range(len(routes.firsts)):
        kept, route = NONE, routes.firsts[pair]
        if routes.following[route] == NONE:
            continue
        while route != NONE:
            following = routes.following[route]
            if routes.flows[route] > 0 or route == routes.shortest[pair]:
                moves += 0 if kept == NONE else 2
                routes.following[route], kept = kept, route
            route = following
        routes.firsts[pair] = kept
    return moves


@kernel
def _list_moves(
    routes: Routes, slots: NDArray[np.int32], keys: Ints, listed: Ints, starts: Ints
) -> tuple[int, int, int]:
    """List each move as its two routes and its choice, which a hash table finds by the difference of their keys.

    Choice c's moves are counted in `starts[c + 2]`. Returns the moves, the choices and the most links that those have.
    """
    moves = count = steps = 0
    for pair in range(len(routes.firsts)):
        shortest = routes.shortest[pair]
        busiest = route = routes.firsts[pair]
        if routes.following[route] == NONE:
            continue
        while route != NONE:
            busiest = route if routes.flows[route] > routes.flows[busiest] else busiest
            route = routes.following[route]
        route = routes.firsts[pair]
        while route != NONE:
            for k in range(0 if route == shortest else 1 if busiest in (route, shortest) else 2):
                one, other = route, busiest if k else shortest
                key = routes.keys[one] - routes.keys[other]
                if key < 0:
                    one, other, key = other, one, -key
                slot = key & (len(slots) - 1)
                while slots[slot] != NONE and keys[slots[slot]] != key:
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] == NONE:
                    slots[slot], keys[count] = count, key
                    count += 1
                    steps += routes.starts[one + 1] - routes.starts[one]
                    steps += routes.starts[other + 1] - routes.starts[other]
                listed[moves, 0], listed[moves, 1], listed[moves, 2] = one, other, slots[slot]
                starts[slots[slot] + 2] += 1
                moves += 1
            route = routes.following[route]
    return moves, count, steps


@kernel
def _fill_choices(routes: Routes, listed: Ints, marks: Ints, choices: Choices) -> None:
    starts, end = choices.starts, 0
    for k in range(2, len(starts)):
        starts[k] += starts[k - 1]
    for k in range(len(listed)):
        place = starts[listed[k, 2] + 1]
        choices.moves[place, 0], choices.moves[place, 1] = listed[k, 0], listed[k, 1]
        starts[listed[k, 2] + 1] += 1
    for choice in range(len(choices.urgent)):
        for side in range(2):
            own, other = choices.moves[starts[choice], side], choices.moves[starts[choice], 1 - side]
            for link in routes.steps[routes.starts[other] : routes.starts[other + 1]]:
                marks[link] = other
            for link in routes.steps[routes.starts[own] : routes.starts[own + 1]]:
                choices.links[end] = link
                end += marks[link] != other
            choices.bounds[2 * choice + side + 1] = end


@kernel
def refresh(curves: Curves) -> None:
    for link in range(len(curves.flows)):
        _evaluate(curves, link)


@inlined
def _evaluate(curves: Curves, link: int) -> None:
    curves.flows[link] = flow = max(curves.flows[link], 0.0)
    load, power = flow * curves.inverse_capacities[link], curves.powers[link]
    lower = load * load * load if power == 4 else 1.0 if power == 1 else max(load, _LEAST_LOAD) ** (power - 1)
    curves.costs[link] = curves.bases[link] + curves.scales[link] * lower * load
    curves.slopes[link] = curves.scales[link] * lower * power * curves.inverse_capacities[link]


@kernel
def sweep(curves: Curves, choices: Choices, flows: Floats, threshold: float, repeats: int) -> float:
    """Shift once in every choice, and then repeatedly in those whose excess cost was above the threshold.

    Returns the excess cost that the first sweep met. That one shifts every pair in proportion, so that all keep flow on
    both sides, and later shifts have room either way.
    """
    refresh(curves)
    total, urgent = 0.0, 0
    for choice in range(len(choices.urgent)):
        excess = _shift(curves, choices, flows, choice, True)
        choices.urgent[urgent] = choice
        total, urgent = total + excess, urgent + (excess > threshold)
    for _ in range(repeats):
        for choice in choices.urgent[:urgent]:
            _shift(curves, choices, flows, choice, False)
    return total


@inlined
def _shift(curves: Curves, choices: Choices, flows: Floats, choice: int, evenly: bool) -> float:
    """Move flow to the cheaper side. Returns what the flow on the dearer one was paying extra."""
    start, middle, stop = choices.bounds[2 * choice], choices.bounds[2 * choice + 1], choices.bounds[2 * choice + 2]
    dearer, cheaper = choices.links[start:middle], choices.links[middle:stop]
    difference = slope = 0.0
    for link in dearer:
        difference, slope = difference + curves.costs[link], slope + curves.slopes[link]
    for link in cheaper:
        difference, slope = difference - curves.costs[link], slope + curves.slopes[link]
    side = 1 if difference < 0 else 0
    if side:
        dearer, cheaper, difference = cheaper, dearer, -difference
    moves = choices.moves[choices.starts[choice] : choices.starts[choice + 1]]
    step, available, count = difference / slope if slope > 0 else math.inf, 0.0, 0
    while count < len(moves) and (evenly or available < step):
        available += flows[moves[count, side]]
        count += 1
    if available == 0 or difference == 0:
        return 0.0
    step = min(step, available)
    if _load(curves, dearer, -step) | _load(curves, cheaper, step):
        step = _backtrack(curves, dearer, cheaper, step, difference)
    share = step / available
    for k in range(count):
        flow = flows[moves[k, side]]
        moved = flow if step == available else min(share * flow, flow)  # so that rounding leaves no trace, nor a debt
        flows[moves[k, side]] -= moved
        flows[moves[k, 1 - side]] += moved
    return difference * available


@inlined
def _load(curves: Curves, links: Indices, step: float) -> bool:
    """Add flow to these links, and say whether that was a large change for any."""
    is_large, least = False, abs(step) / _SMALL_STEP
    for link in links:
        curves.flows[link] += step
        if curves.flows[link] > least:
            curves.costs[link] += step * curves.slopes[link]
        else:
            _evaluate(curves, link)
            is_large = True
    return is_large


@subroutine
def _backtrack(curves: Curves, dearer: Indices, cheaper: Indices, step: float, difference: float) -> float:
    """Halve a step that has gone far past equal costs, as one onto an empty link does."""
    for _ in range(_HALVINGS):
        overshoot = 0.0
        for link in cheaper:
            overshoot += curves.costs[link]
        for link in dearer:
            overshoot -= curves.costs[link]
        if overshoot <= 0.9 * difference:
            break
        step /= 2
        _load(curves, dearer, step)
        _load(curves, cheaper, -step)
    return step
