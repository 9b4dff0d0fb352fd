"""Seeded games of the kinds that break solvers, and a seeded call on each. Arrays hold costs."""

from typing import NamedTuple

import numpy as np

from hannan import games


class Call(NamedTuple):
    """`ordinary` is the game before any penalty was put in, for judging a gap. `select` may also be "bounds"."""

    kind: str
    costs: np.ndarray
    ordinary: np.ndarray
    concept: str
    select: str
    check: bool

    def __str__(self):
        return f"{self.kind} {'×'.join(map(str, self.costs.shape[1:]))}, {self.concept}, {self.select}"

    def run(self, **options):
        game = games.from_costs(self.costs)
        if self.select == "bounds":
            return games.bounds(game, concept=self.concept, **options)
        return games.solve(game, self.concept, self.select, **options)


def _noise(random, shape):
    """Independent, opposed or whole costs."""
    costs = random.standard_normal((len(shape), *shape))
    return (random.random(costs.shape), costs - 0.9 * costs.mean(axis=0), np.round(4 * costs))[random.integers(3)]


def _levels(shape):
    """Each player's action, as a number from 0 to 1 on a common grid."""
    return np.indices(shape) / max(max(shape) - 1, 1)


def _each(random, low, high, shape):
    """A number for each player, the same for all in half of the games."""
    return np.resize(random.uniform(low, high, random.choice([1, len(shape)])), (len(shape), *[1] * len(shape)))


def _shares(highest):
    return highest / highest.sum(axis=0)


def integer_ties(random, shape):
    return random.integers(0, random.choice([2, 3, 5]), (len(shape), *shape)).astype(float)


def sparse(random, shape):
    return random.choice([-1.0, 1.0]) * (random.random((len(shape), *shape)) < random.choice([0.02, 0.1, 0.3]))


def copies(random, shape):
    costs = _noise(random, shape)
    for axis, actions in enumerate(shape, 1):
        costs = costs.take(random.integers(0, actions // 2 + 1, actions), axis)
    return costs


def noisy_copies(random, shape):
    costs = copies(random, shape)
    return costs + 1e-16 * random.standard_normal(costs.shape)


def float32_sums(random, shape):
    """Tenths that were added up in single precision; for half of the pairs of players, to a constant sum."""
    costs = (np.float32(0.1) * random.integers(0, 4, (3, len(shape), *shape)).astype(np.float32)).sum(axis=0)
    if len(shape) == 2 and random.integers(2):
        costs[1] = np.float32(1) - costs[0]
    return costs.astype(float)


def nearly_zero_sum(random, shape):
    costs = _noise(random, shape)
    costs[-1] = -costs[:-1].sum(axis=0)
    return costs + 10.0 ** -random.integers(2, 14) * random.standard_normal(costs.shape)


def penalties(random, shape):
    """`draw` puts the penalties in."""
    return _noise(random, shape)


def travellers_dilemma(random, shape):
    claims = np.indices(shape)
    lowest = claims == claims.min(axis=0)
    return -(claims.min(axis=0) + random.choice([1, 2, 5]) * np.where(lowest.all(axis=0), 0, 2.0 * lowest - 1))


def bertrand(random, shape):
    prices = _levels(shape)
    return (_each(random, 0, 0.3, shape) - prices) * (1 - prices) * _shares(prices == prices.min(axis=0))


def war_of_attrition(random, shape):
    times = _levels(shape)
    return np.minimum(times, np.sort(times, axis=0)[-2]) - _each(random, 0.3, 1.5, shape) * _shares(
        times == times.max(axis=0)
    )


def tullock(random, shape):
    efforts = _levels(shape)
    strengths = efforts ** random.choice([0.5, 1, 2, 5])
    return efforts - _each(random, 0.5, 2, shape) * _shares(strengths + (strengths.sum(axis=0) == 0))


def logit_demand(random, shape):
    prices = _levels(shape)
    appeal = np.exp((_each(random, 0.3, 0.8, shape) - prices) * random.choice([3, 10, 30]))
    return (_each(random, 0, 0.3, shape) - prices) * appeal / (1 + appeal.sum(axis=0))


def log_normal(random, shape):
    return random.choice([-1, 1]) * random.lognormal(0, random.choice([1, 2, 4]), (len(shape), *shape))


def low_rank(random, shape):
    costs = np.zeros((len(shape), *shape))
    for _ in range(random.integers(1, 4)):
        term = random.standard_normal((len(shape), *[1] * len(shape)))
        for axis, actions in enumerate(shape, 1):
            term = term * np.moveaxis(random.standard_normal((len(shape), actions, *[1] * (len(shape) - 1))), 1, axis)
        costs += term
    return costs


def lopsided(random, shape):
    return _noise(random, random.permutation([random.integers(1, 5), np.prod(shape) // 4 + 1, *[2] * (len(shape) - 2)]))


def many_players(random, shape):
    return _noise(random, (2,) * min(12, int(np.log2(np.prod(shape))) + 2))


KINDS = (
    integer_ties, sparse, copies, noisy_copies, float32_sums, nearly_zero_sum, penalties, travellers_dilemma, bertrand,
    war_of_attrition, tullock, logit_demand, log_normal, low_rank, lopsided, many_players,
    nearly_zero_sum, penalties, penalties,  # these have many variants
)  # fmt: skip
SELECTS = ("any", "best", "worst", "gini", "entropy", "bounds")


def draw(seed, largest=(60, 12)):
    """A call on a game of two or three players, with up to `largest` actions each, evenly spread on a log scale."""
    random = np.random.default_rng(seed)
    kind, players = KINDS[seed % len(KINDS)], 2 + (random.random() < 1 / 3)
    most = round(np.exp(random.uniform(np.log(2), np.log(largest[players - 2]))))
    shape = (most,) * players if random.integers(2) else tuple(random.integers(max(2, most // 2), most + 1, players))
    concept, select = random.choice(["cce", "ce", "nash"], p=[0.45, 0.45, 0.1]), random.choice(SELECTS)
    name, ordinary = kind.__name__.replace("_", " "), kind(random, shape)
    costs = ordinary.copy()
    if kind is penalties:
        share, size = random.choice([0.02, 0.1, 0.3, 0.5, 0.7, 0.85, 0.95]), random.choice([1e6, 1e9])
        who, where = (("one", 1), ("each", len(costs)), ("all", 1))[random.integers(3)]
        struck = costs[:1] if who == "one" else costs
        struck[np.broadcast_to(random.random((where, *shape)) < share, struck.shape)] = size
        name = f"{share:.0%} at {size:.0e} for {who}"
    if concept == "nash" and (len(costs) > 2 or select == "bounds"):
        concept = "cce"
    elif concept == "nash":
        costs[1], ordinary[1] = -costs[0], -ordinary[0]
    return Call(name, costs, ordinary, str(concept), str(select), random.random() < 0.1)
