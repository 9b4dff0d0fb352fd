"""The oracle of an auction, exact for any number of bidders.

Break ties by a uniform lot. With lot t, a bid beats bidder j with chance belowⱼ + t·tiedⱼ, so its chance to win is the
integral over t of the product of those. Gauss–Legendre nodes give that integral to rounding.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.families.auction.game import AuctionGame, Rule
from hannan.model.arrays import Floats, Ints
from hannan.model.games.counts import Counts
from hannan.model.games.distributions import Distribution, Mixture
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.memory import require_memory

_MAX_PARTS = 8
_NEGLIGIBLE = 1e-100  # chances below this count as 0, since subnormal numbers are slow


class Layout(NamedTuple):
    """Tables have a row for each bid, from the lowest, and a column for each bidder."""

    values: Floats
    bids: Floats
    order: Ints  # the action that each row stands for
    second_price: bool
    all_pay: bool
    lots: Floats  # the nodes, after a first of 0 with no weight
    lot_weights: Floats
    below: Floats
    tied: Floats
    wins: Floats
    outright: Floats  # the chance that all others bid less
    products: Floats  # scratch for each part


def lay_out(game: AuctionGame, starts: Ints, offsets: Floats) -> tuple[Layout, int, int]:
    bidders, bids = len(game.values), len(game.bids)
    # N/2 nodes are exact. So, to rounding, are m = √(20 N), since tᴺ is that close to a polynomial of degree 2m.
    nodes, weights = np.polynomial.legendre.leggauss(min(bidders // 2 + 1, math.ceil(math.sqrt(20 * bidders))))
    parts = min(bids, _MAX_PARTS)
    require_memory(
        8 * (bidders + 1) * (4 * bids + parts * len(nodes)),
        "values",
        f"an auction of {bidders:,} bidders and {bids:,} bids",
    )
    order = np.argsort(game.bids)
    below, tied, wins, outright = np.empty((4, bids, bidders))
    layout = Layout(
        game.values.copy(), game.bids[order], order, game.rule is Rule.SECOND_PRICE, game.rule is Rule.ALL_PAY,
        np.append(0, (nodes + 1) / 2), np.append(0, weights / 2), below, tied, wins, outright,
        np.empty((parts, bidders + 1, len(nodes) + 1)),
    )  # fmt: skip
    return layout, parts, 4 * bidders * bids * (len(nodes) + 8)


def extremes(game: AuctionGame) -> tuple[Floats, Floats]:
    cheapest, dearest = game.bids.min(), game.bids.max()
    if game.rule is Rule.ALL_PAY:
        return np.minimum(game.values, 0) - dearest, np.maximum(game.values, 0) - cheapest
    if game.rule is Rule.SECOND_PRICE:  # a lone bidder pays nothing
        cheapest, dearest = min(cheapest, 0), max(dearest, 0)
    return np.minimum(game.values - dearest, 0), np.maximum(game.values - cheapest, 0)


def statistics(game: AuctionGame, answer: Distribution) -> dict[str, dict[str, float]]:
    wins, revenue = _of_counts(game, answer) if isinstance(answer, Counts) else _of_mixture(game, answer.mixture())
    names = [game.outline.player_name(i) for i in range(len(wins))]
    if len(set(names)) < len(names):
        names = [f"{name} ({i + 1})" for i, name in enumerate(names)]
    return {
        "revenue": {"expected": revenue},
        "chance to win": dict(zip(names, wins.tolist(), strict=True)),
    }


def _of_mixture(game: AuctionGame, mixture: Mixture) -> tuple[Floats, float]:
    """Each bidder's chance to win, and the expected revenue."""
    layout, parts, _ = lay_out(game, np.empty(0, dtype=np.int64), np.empty(0))
    wins = np.zeros(len(game.values))
    utility = _outcome(
        layout, parts, mixture.weights.copy(), np.hstack(mixture.strategies), np.empty(sum(game.shape)), wins
    )
    return wins, float(game.values @ wins - utility)


def _of_counts(game: AuctionGame, answer: Counts) -> tuple[Floats, float]:
    wins, payments = game.outcomes_by_counts(answer.counts.T.astype(np.float64))
    expected = (answer.counts.T * answer.probabilities).reshape(-1, *wins.shape)
    shares = (expected * wins).sum(axis=(1, 2)) / np.bincount(answer.groups)
    return shares[answer.groups], float((expected * payments).sum())


@subroutine
def prepare(game: Layout, strategies: Floats) -> None:
    bids, bidders = game.below.shape
    for bidder in range(bidders):
        total = 0.0
        for bid in range(bids):
            chance = strategies[bidder * bids + game.order[bid]]
            game.below[bid, bidder], game.tied[bid, bidder] = total, chance
            total += chance


@subroutine
def fill(game: Layout, strategies: Floats, part: int) -> None:
    bids, bidders = game.below.shape
    lots, earlier = game.lots, game.products[part]
    later = earlier[bidders]
    for bid in range(part, bids, len(game.products)):
        below, tied = game.below[bid], game.tied[bid]
        for lot in range(len(lots)):
            earlier[0, lot] = 1
        for bidder in range(bidders):
            for lot in range(len(lots)):
                earlier[bidder + 1, lot] = _flushed(earlier[bidder, lot] * (below[bidder] + lots[lot] * tied[bidder]))
        for lot in range(len(lots)):
            later[lot] = 1
        for bidder in range(bidders - 1, -1, -1):
            game.outright[bid, bidder] = earlier[bidder, 0] * later[0]
            wins, lower, level = 0.0, below[bidder], tied[bidder]
            for lot in range(len(lots)):
                wins += game.lot_weights[lot] * earlier[bidder, lot] * later[lot]
                later[lot] = _flushed(later[lot] * (lower + lots[lot] * level))
            game.wins[bid, bidder] = wins


@subroutine
def gather(game: Layout, strategies: Floats, values: Floats) -> None:
    bids, bidders = game.below.shape
    for bidder in range(bidders):
        runner_up = 0.0  # the mean of the others' highest bid, over the cases in which this bid beats it outright
        for bid in range(bids):
            wins, outright = game.wins[bid, bidder], game.outright[bid, bidder]
            if game.second_price:
                if bid > 0:
                    runner_up += game.bids[bid - 1] * (outright - game.outright[bid - 1, bidder])
                payment = runner_up + game.bids[bid] * (wins - outright)
            else:
                payment = game.bids[bid] * (1 if game.all_pay else wins)
            values[bidder * bids + game.order[bid]] = game.values[bidder] * wins - payment


@subroutine
def _flushed(chance: float) -> float:
    return chance if chance > _NEGLIGIBLE else 0.0


@kernel
def _outcome(game: Layout, parts: int, weights: Floats, products: Floats, values: Floats, wins: Floats) -> float:
    """Add each bidder's chance to win under a mixture to `wins`, and return the bidders' total payoff."""
    utility = 0.0
    for k in range(len(weights)):
        prepare(game, products[k])
        for part in range(parts):
            fill(game, products[k], part)
        gather(game, products[k], values)
        for action in range(len(values)):
            utility += weights[k] * products[k, action] * values[action]
        for bid in range(len(game.bids)):
            for bidder in range(len(wins)):
                wins[bidder] += weights[k] * game.tied[bid, bidder] * game.wins[bid, bidder]
    return utility
