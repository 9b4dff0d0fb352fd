"""Competing for a market, for battlefields, or for an item at auction."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from hannan.errors import InvalidInput
from hannan.families.auction.game import AuctionGame, Rule, auction
from hannan.games.classics.seeded import require_table
from hannan.model import validate
from hannan.model.arrays import MAX_DEPTH, Floats, Ints, as_floats, frozen
from hannan.model.games.game import DenseGame, from_payoffs

MAX_STEPS = 10**6


def cournot(*, players: int = 2, quantities: int = 11, demand: float = 100, cost: float = 10) -> DenseGame:
    """Firms choose how much to make, and the price falls with their total.

    Args:
        players: the number of firms.
        quantities: how many each may choose from, evenly spaced from 0 to `demand`.
        demand: the price is this less the total made, and never below 0.
        cost: the cost of making one unit.
    """
    firms = validate.count(players, "players", least=1, most=MAX_DEPTH - 1)
    most = validate.number(demand, "demand", positive=True)
    grid = _grid(most, quantities, "quantities")
    require_table([len(grid)] * firms, "players")
    made = np.stack(np.meshgrid(*[grid] * firms, indexing="ij"))
    profits = made * (np.maximum(most - made.sum(axis=0), 0) - validate.number(cost, "cost"))
    names = [f"firm {i + 1}" for i in range(firms)]
    return from_payoffs(
        frozen(profits + 0), title="Cournot", players=names, actions=[[f"{q:.10g}" for q in grid]] * firms
    )


def blotto(*, soldiers: int = 6, enemy_soldiers: int | None = None, fields: int = 3) -> DenseGame:
    """Zero-sum: two sides split their soldiers over the fields, and whoever takes more fields wins 1.

    Args:
        soldiers: how many Colonel Blotto has.
        enemy_soldiers: how many the enemy has; by default as many.
        fields: the number of battlefields. The side with more soldiers on one takes it.
    """
    count = validate.count(fields, "fields", least=1, most=100)
    armies = [
        validate.count(soldiers, "soldiers", most=MAX_STEPS),
        validate.count(soldiers if enemy_soldiers is None else enemy_soldiers, "enemy_soldiers", most=MAX_STEPS),
    ]
    shape = [math.comb(army + count - 1, count - 1) for army in armies]
    require_table([max(size, count) for size in shape], "soldiers")
    own, enemy = (_splits(army, count) for army in armies)
    wins = np.sign(sum(np.sign(own[:, None, field] - enemy[None, :, field]) for field in range(count)))
    actions = [["+".join(map(str, split)) for split in splits.tolist()] for splits in (own, enemy)]
    return from_payoffs([wins, -wins], title="Colonel Blotto", players=["Blotto", "enemy"], actions=actions)


def _splits(soldiers: int, fields: int) -> Ints:
    """Every way to split the soldiers: the gaps between dividers placed among them."""
    places = soldiers + fields - 1
    dividers = np.array([(-1, *inner, places) for inner in itertools.combinations(range(places), fields - 1)])
    return np.diff(dividers) - 1


def _auction(rule: Rule, payment: str) -> Callable[..., AuctionGame]:
    def build(*, values: Sequence[float] = (1, 0.8), bids: int = 11) -> AuctionGame:
        """An auction in which the highest bidder wins and {}.

        Args:
            values: what the item is worth to each bidder.
            bids: how many there are to choose from, evenly spaced from 0 to the greatest value.
        """
        worth = as_floats(values, "values", ndim=1)
        if not (worth > 0).any():
            raise InvalidInput("values", "needs a value above 0")
        grid, names = _grid(worth.max(), bids, "bids"), [f"bidder {i + 1}" for i in range(len(worth))]
        return auction(rule, worth, grid, title=f"{rule.capitalize()} auction", players=names)

    build.__doc__ = str(build.__doc__).format(payment)
    return build


first_price = _auction(Rule.FIRST_PRICE, "pays its bid")
second_price = _auction(Rule.SECOND_PRICE, "pays the next highest bid")
all_pay = _auction(Rule.ALL_PAY, "everyone pays their bid")


def _grid(most: float, points: int, path: str) -> Floats:
    """Rounded, so that a bid of 0.3 is 0.3 and ties with a value of 0.3."""
    even = np.linspace(0, most, validate.count(points, path, least=2, most=MAX_STEPS))
    return np.array([float(f"{point:.14g}") for point in even])
