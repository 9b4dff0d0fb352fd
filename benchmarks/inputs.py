"""Games for the benchmarks. The dense ones are plain arrays of costs, which peers can take too."""

import numpy as np

from benchmarks.harness import SEED
from hannan import games


def shared(array):
    """An array that Hannan will not copy, since nobody can change it."""
    array = np.require(array, float, ["C", "O"])
    array.flags.writeable = False
    return array


def opposed(shape, seed=SEED):
    """Normal costs less 0.9 of their mean over players, scaled to [0, 1]: close to zero-sum, and hard for dynamics."""
    costs = np.random.default_rng(seed).standard_normal((len(shape), *shape))
    costs -= 0.9 * costs.mean(axis=0)
    costs -= costs.min()
    costs /= costs.max()
    return costs


def uniform(shape, seed=SEED):
    return np.random.default_rng(seed).random((len(shape), *shape))


def zero_sum(shape, seed=SEED):
    costs = np.random.default_rng(seed).random(shape)
    return np.stack([costs, -costs])


def auction(shape):
    """First price, values 1, 0.8 and 0.6, evenly spaced bids from 0 to 1, ties split evenly."""
    bids = np.stack(np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij"))
    wins = bids == bids.max(axis=0)
    values = np.array([1, 0.8, 0.6][: len(shape)]).reshape(-1, *[1] * len(shape))
    return (bids - values) * wins / wins.sum(axis=0)


def cournot(shape):
    """Quantities from 0 to 1, a price of 1 less their sum (never below 0), and a unit cost of 0.1."""
    quantities = np.stack(np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij"))
    return quantities * (0.1 - np.maximum(1 - quantities.sum(axis=0), 0))


def blotto(soldiers, fields=3):
    """Each side splits its soldiers over the fields, and wins by taking more fields than it loses."""
    splits = np.array([s for s in np.ndindex(*[soldiers + 1] * fields) if sum(s) == soldiers])
    margin = np.sign(np.sign(splits[:, None] - splits[None]).sum(axis=2)).astype(float)
    return np.stack([-margin, margin])


def road_network(drivers, seed=SEED, roads=100):
    """Weighted drivers, each with five routes of five roads, whose latencies have degree 4."""
    random = np.random.default_rng(seed)
    capacity = 5 * drivers / roads
    latencies = {
        f"road {r}": [random.uniform(1, 2), 0, 0, 0, random.uniform(0.1, 1) / capacity**4] for r in range(roads)
    }
    players = [
        {
            "weight": random.uniform(0.5, 1.5),
            "routes": [random.choice(list(latencies), 5, replace=False) for _ in range(5)],
        }
        for _ in range(drivers)
    ]
    return games.congestion(latencies, players)


def size(shape):
    return "×".join(f"{n:,}" for n in shape) if len(shape) <= 3 else f"{len(shape)} players × {shape[0]}"


def network(players, seed=SEED, actions=5):
    """A polymatrix game in which each player meets four others in opposed games."""
    pairs = [(i, (i + step) % players) for i in range(players) for step in (1, 2)]
    return games.polymatrix([{"between": pair, "costs": opposed((actions, actions), (seed, *pair))} for pair in pairs])


def bidders(count, seed=SEED):
    values = np.random.default_rng(seed).uniform(0.2, 1, count)
    return games.auction("first-price", values, np.linspace(0, 1, 51))


def streets(side, zones, seed=SEED):
    """The links of a square grid of two-way streets, and random demand between some of their crossings."""
    random, crossings = np.random.default_rng(seed), np.arange(side**2).reshape(side, side)
    first, second = np.append(crossings[:, :-1], crossings[:-1]), np.append(crossings[:, 1:], crossings[1:])
    count, ends = 2 * len(first), random.choice(side**2, zones, replace=False)
    links = {"from": np.append(first, second), "to": np.append(second, first)}
    links |= {"time": random.uniform(1, 3, count), "capacity": random.uniform(500, 2000, count)}
    trips = random.exponential(2000 * side / zones**2, zones**2)
    return links, {"from": ends.repeat(zones), "to": np.tile(ends, zones), "trips": trips}


def requests(count, seed=SEED, features=10):
    """Each request's features, and the rewards and costs of four arms, of which the better ones cost more."""
    random = np.random.default_rng(seed)
    slopes, values = random.normal(0, 0.3 / features**0.5, (features, 4)), random.uniform(-1, 1, (count, features))
    rewards = random.random((count, 4)) < np.linspace(0.4, 0.7, 4) + values @ slopes
    return values, 1.0 * rewards, (random.random((count, 4)) * [0.1, 0.2, 0.5, 1]).round(4)
