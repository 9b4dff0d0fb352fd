"""The pairs of payoffs that two players' equilibria reach: a convex polygon, traced by calls of `bounds`."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hannan.errors import TooLarge
from hannan.model.arrays import Floats
from hannan.model.games.game import Game
from hannan.model.games.options import Concept
from hannan.runtime.driver import Status

MAX_PROFILES = {False: 250_000, True: 2_500}  # by whether the concept has swaps
SECONDS = 3.0
FIRST_SECONDS = 30.0  # for the first direction, which may have to compile the solver
MAX_DIRECTIONS = 40
_PRECISION = 2e-3  # of the polygon's size, which is about a pixel

# Given a direction, the points that lie furthest against it and along it; or None once time is up.
_Extremes = Callable[[Floats], tuple[Floats, Floats] | None]


@dataclass(frozen=True, eq=False)
class Polygon:
    """`corners` run anticlockwise, and all are reached. Unless it is `complete`, the true set may be larger."""

    corners: Floats
    complete: bool


def equilibrium_payoffs(game: Game, concept: Concept, epsilon: float, solver: Any) -> Polygon | None:
    """None if time ran out before the first corners. `solver` is a Client, or anything else with its `bounds`."""
    if game.outline.profiles > MAX_PROFILES[concept.has_swaps]:
        raise TooLarge("", f"it is drawn for games of up to {MAX_PROFILES[concept.has_swaps]:,} profiles")
    dense, deadline = game.dense(), math.inf
    centred = dense.array - np.median(dense.flat, axis=1)[:, None, None]  # a large offset would swamp a direction
    resolution = np.zeros(2)

    def extremes(direction: Floats) -> tuple[Floats, Floats] | None:
        nonlocal deadline
        limit = min(deadline - time.monotonic(), FIRST_SECONDS)
        if limit <= 0:
            return None
        quantity = np.tensordot(direction, centred, 1)
        found = solver.bounds(dense, quantity, concept, epsilon=epsilon, time_limit=limit)
        deadline = min(deadline, time.monotonic() + SECONDS)
        resolution[:] = found.at_lowest.certificate.tolerances - epsilon
        return (found.at_lowest.values, found.at_highest.values) if found.status is Status.CONVERGED else None

    return _trace(extremes, lambda: resolution / _PRECISION)


def all_payoffs(game: Game) -> Polygon | None:
    """What any play reaches, equilibrium or not."""
    points = game.dense().flat

    def extremes(direction: Floats) -> tuple[Floats, Floats]:
        reach = direction @ points
        return points[:, reach.argmin()], points[:, reach.argmax()]

    return _trace(extremes, lambda: np.zeros(2))


def _trace(extremes: _Extremes, least_size: Callable[[], Floats]) -> Polygon | None:
    """Look along the axes, and then always across the edge that could hide the most."""
    furthest: dict[float, Floats] = {}  # by the direction's angle, with both axes scaled to the polygon's size
    size = np.ones(2)

    def look(angle: float) -> bool:
        direction = np.array([math.cos(angle), math.sin(angle)]).round(15) / size
        if (ends := extremes(direction / np.abs(direction).max())) is not None:
            furthest[(angle + math.pi) % math.tau], furthest[angle % math.tau] = ends
        return ends is not None

    def corners() -> Floats:
        return np.array([furthest[angle] for angle in sorted(furthest)])

    if not (look(0) and look(math.pi / 2)):
        return None
    size = np.maximum(np.ptp(corners(), axis=0), least_size())
    size[size == 0] = 1
    for _ in range(MAX_DIRECTIONS - 2):
        doubt, angle = _most_doubtful(np.array(sorted(furthest)), corners() / size)
        if doubt <= _PRECISION or not look(angle):
            break
    return Polygon(corners(), _most_doubtful(np.array(sorted(furthest)), corners() / size)[0] <= _PRECISION)


def _most_doubtful(angles: Floats, corners: Floats) -> tuple[float, float]:
    """How far the set could reach past an edge, and that edge's outward direction.

    The set lies within the triangle that the edge makes with the tangents at its two ends.
    """
    edges, turns = np.roll(corners, -1, axis=0) - corners, np.diff(angles, append=angles[0] + math.tau)
    normals = np.arctan2(-edges[:, 0], edges[:, 1])
    before = np.clip((normals - angles + math.pi) % math.tau - math.pi, 0, turns)
    heights = np.hypot(*edges.T) * np.sin(before) * np.sin(turns - before) / np.maximum(np.sin(turns), 1e-12)
    edge = heights.argmax()
    return float(heights[edge]), float(normals[edge])
