"""Games given by a rule and not by a table. In a *crowd*, the players of each group are alike."""

import math
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.grid.features import Calls, Feature, as_json, calling
from benchmarks.grid.measuring import main
from hannan import games

COUNTS, FEWER = (20, 30_000, 300_000), (20, 5_000, 50_000)


def features():
    for name, build, usual in (
        ("congestion game", inputs.road_network, 100),
        ("auction", inputs.bidders, 20),
        ("polymatrix game", inputs.network, 10),
    ):
        for concept, label in (("cce", "CCE"), ("nash", "Nash")):
            yield Feature(
                f"{label}, {name}", "players", (3, usual, 10 * usual), calling("solve", build, concept=concept)
            )
    drivers = calling("solve", inputs.road_network)
    yield Feature("CCE, congestion game, `--json`", "players", (3, 100, 1_000), partial(as_json, drivers))
    yield Feature("Building a symmetric game from a function", "count vectors", FEWER, _build)
    for concept, label in (("cce", "CCE"), ("nash", "Nash")):
        yield Feature(f"{label}, symmetric game", "count vectors", FEWER, calling("solve", _symmetric, concept=concept))
    yield Feature("Bounds, symmetric game", "count vectors", COUNTS, calling("bounds", _symmetric))
    for concept in ("cce", "ce"):
        calls = calling("bounds", commuters, concept=concept)
        yield Feature(f"Bounds over {concept.upper()}, crowd of drivers", "count vectors", COUNTS, calls)
    yield Feature(
        "Bounds on revenue, crowd of bidders", "count vectors", COUNTS, calling("bounds", _bidders, quantity="revenue")
    )
    nearly = calling("bounds", commuters, epsilon=0.01)
    yield Feature("Bounds over approximate CCE, crowd of drivers", "count vectors", COUNTS, nearly)
    yield Feature(
        "CE, congestion game", "players", (3, 100, 1_000), calling("solve", inputs.road_network, concept="ce")
    )
    yield Feature("CCE, a subclass of `CompactGame`", "profiles", (27, 100_000, 1_000_000), _own_game)


class _Guessing(games.CompactGame):
    def values_at(self, profiles):
        return np.abs(profiles - 2 / 3 * profiles.mean(axis=0))


def _own_game(case):
    outline = games.Outline(shape=(round(case.size ** (1 / 3)),) * 3, sense=games.Sense.COSTS)
    return Calls(lambda: games.solve(_Guessing(outline)), lambda: case.client.solve(_Guessing(outline)))


def _group(vectors, actions):
    """The number of alike players that has nearest to this many count vectors."""
    return min(range(2, 2000), key=lambda players: abs(math.comb(players + actions - 1, players) - vectors))


def _queues(players, seed):
    """Each player joins one of four queues, and waits longer the more others do."""
    base, slope = np.random.default_rng(seed).uniform(1, 2, (2, 4)).tolist()
    return games.symmetric(players, 4, cost=lambda queue, others: base[queue] + slope[queue] * others[queue] ** 2)


def _symmetric(vectors, seed):
    return _queues(_group(vectors, 4), seed)


def _build(case):
    return Calls(partial(_queues, _group(case.size, 4), case.seed))


def commuters(vectors, seed):
    """Cars and lorries, with three routes each."""
    random, count = np.random.default_rng(seed), _group(vectors**0.5, 3)
    roads = {road: [random.uniform(5, 10), 0, random.uniform(5, 10) / count**2] for road in "abcd"}
    routes = [["a", "b"], ["c", "d"], ["a", "d"]]
    return games.congestion(roads, [{"count": count, "weight": weight, "routes": routes} for weight in (1, 2.5)])


def _bidders(vectors, seed):
    """Equal bidders, with eleven bids each."""
    values = [np.random.default_rng(seed).uniform(0.8, 1)] * _group(vectors, 11)
    return games.auction("first-price", values, np.linspace(0, 1, 11))


if __name__ == "__main__":
    main(features())
