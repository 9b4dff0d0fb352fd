"""Random games. The same seed gives the same game."""

import math
from collections.abc import Sequence

import numpy as np

from hannan.errors import InvalidInput
from hannan.families.compact import MAX_PLAYERS
from hannan.families.congestion.game import MAX_DEGREE, CongestionGame, congestion
from hannan.families.polymatrix.game import PolymatrixGame, polymatrix
from hannan.formats.documents import entries
from hannan.model import validate
from hannan.model.arrays import MAX_DEPTH, frozen
from hannan.model.games.game import DenseGame, from_costs, from_payoffs
from hannan.runtime.memory import count_text, require_memory


def random_game(*, shape: Sequence[int] = (10, 10), seed: int = 0) -> DenseGame:
    """Every cost is drawn uniformly from 0 to 1.

    Args:
        shape: each player's number of actions.
        seed: fixes what is drawn.
    """
    sizes = _shape(shape, range(1, MAX_DEPTH), f"1 to {MAX_DEPTH - 1}")
    return from_costs(frozen(_random(seed).random((len(sizes), *sizes))), title=f"Random game, seed {seed}")


def random_zero_sum(*, shape: Sequence[int] = (10, 10), seed: int = 0) -> DenseGame:
    """The first player's payoffs are drawn uniformly from -1 to 1, and the second pays them.

    Args:
        shape: the two players' numbers of actions.
        seed: fixes what is drawn.
    """
    payoffs = _random(seed).uniform(-1, 1, _shape(shape, range(2, 3), "2"))
    return from_payoffs(frozen(np.stack([payoffs, -payoffs])), title=f"Random zero-sum game, seed {seed}")


def random_congestion(
    *,
    players: int = 100,
    resources: int = 20,
    routes: int = 5,
    length: int = 3,
    degree: int = 4,
    weighted: bool = False,
    seed: int = 0,
) -> CongestionGame:
    """Drivers with random routes, on roads that take a free time from 1 to 2 and slow down as they fill.

    A road's latency is its free time times 1 + 0.15 (load / capacity)^degree, and capacities are near the mean load.

    Args:
        players: the number of drivers.
        resources: the number of roads.
        routes: how many each driver has to choose from.
        length: the number of roads on a route.
        degree: the degree of the latency polynomials.
        weighted: give each driver a weight from 0.5 to 1.5, rather than 1.
        seed: fixes what is drawn.
    """
    players = validate.count(players, "players", least=1, most=MAX_PLAYERS)
    resources = validate.count(resources, "resources", least=1, most=10**6)
    routes = validate.count(routes, "routes", least=1)
    length = validate.count(length, "length", least=1, most=resources)
    degree = validate.count(degree, "degree", least=1, most=MAX_DEGREE)
    require_memory(200 * players * routes * (length + 1), "routes", "the game")
    random = _random(seed)
    free = random.uniform(1, 2, resources).round(2)
    capacity = random.uniform(0.5, 1.5, resources) * max(1, players * length / resources)
    latencies = np.zeros((resources, degree + 1))
    latencies[:, 0], latencies[:, -1] = free, 0.15 * free / capacity**degree
    roads = [f"road {r + 1}" for r in range(resources)]
    drivers = [
        {
            "routes": [
                [roads[r] for r in sorted(random.choice(resources, length, replace=False))] for _ in range(routes)
            ],
            "weight": round(random.uniform(0.5, 1.5), 2) if weighted else 1,
        }
        for _ in range(players)
    ]
    return congestion(dict(zip(roads, latencies, strict=True)), drivers, title=f"Random congestion game, seed {seed}")


def random_polymatrix(*, players: int = 20, actions: int = 3, neighbours: int = 2, seed: int = 0) -> PolymatrixGame:
    """Players in a ring, each in two-player games with the nearest. Every cost is drawn uniformly from 0 to 1.

    Args:
        players: how many there are.
        actions: how many each has.
        neighbours: how many players on each side one plays with; half of `players` joins every pair.
        seed: fixes what is drawn.
    """
    players = validate.count(players, "players", least=2, most=MAX_PLAYERS)
    actions = validate.count(actions, "actions", least=1)
    reach = min(validate.count(neighbours, "neighbours", least=1), players // 2)
    require_memory(players * reach * (1000 + 16 * actions**2), "players", "the game")
    pairs = {tuple(sorted((i, (i + step) % players))) for i in range(players) for step in range(1, reach + 1)}
    random = _random(seed)
    edges = [{"between": pair, "costs": random.random((2, actions, actions))} for pair in sorted(pairs)]
    return polymatrix(edges, title=f"Random polymatrix game, seed {seed}")


def _shape(shape: Sequence[int], players: range, allowed: str) -> list[int]:
    sizes = [validate.count(n, path, least=1) for path, n in entries(shape, "shape")]
    if len(sizes) not in players:
        raise InvalidInput("shape", f"must give the number of actions of {allowed} players, not of {len(sizes)}")
    require_table(sizes, "shape")
    return sizes


def _random(seed: int) -> "np.random.Generator":
    return np.random.default_rng(validate.count(seed, "seed"))


def require_table(shape: Sequence[int], path: str) -> None:
    """Refuse a game that would not fit, with the arrays of its size that building it takes."""
    profiles = math.prod(shape)
    require_memory(32 * len(shape) * profiles, path, f"a game of {count_text(profiles)} profiles")
