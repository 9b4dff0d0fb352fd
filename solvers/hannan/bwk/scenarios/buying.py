"""Buying as much as possible with limited money: at a posted offer, or by bidding."""

from collections.abc import Sequence

import numpy as np

from hannan.bwk.scenarios.draws import PRICE_CELLS, Draws, labels, require_size, rounded, stacked, with_grid
from hannan.bwk.scenarios.sources import Reading, Source
from hannan.model import validate
from hannan.model.bwk.instance import Instance, from_outcomes


def procurement(
    *,
    costs: Source = "gamma(4, scale=0.5)",
    offers: Sequence[float] | None = None,
    levels: int = 20,
    budget: float | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Offer each worker a fee for one task; they take it if it covers their cost. The reward counts the tasks done.

    Args:
        costs: the least that a worker would accept.
        offers: the fees to choose among; by default they span the costs.
        levels: how many offers there are by default.
        budget: the money to spend; by default a fifth of all workers' costs.
        horizon: the number of workers.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    draws, grid = with_grid(costs, "costs", offers, "offers", levels, Reading(sheet, decimal))
    willing = np.append(0, np.cumsum(draws.chances))[draws.position(grid, inclusive=True)]
    return from_outcomes(
        willing, np.ones(len(grid)), grid, [_budget(budget, horizon, draws)], horizon,
        title="Dynamic procurement", arms=labels(grid), resources=["money"],
    )  # fmt: skip


def bidding(
    *,
    prices: Source = "lognorm(0.6, scale=2)",
    bids: Sequence[float] | None = None,
    levels: int = 20,
    budget: float | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Bid in second-price auctions; a bid that reaches the price wins and pays that price. The reward counts the wins.

    Args:
        prices: the clearing price, which is the highest rival bid.
        bids: the bids to choose among; by default they span the prices.
        levels: how many bids there are by default.
        budget: the money to spend; by default a fifth of what winning every auction would cost.
        horizon: the number of auctions.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    draws, grid = with_grid(prices, "prices", bids, "bids", levels, Reading(sheet, decimal))
    require_size(len(grid) * PRICE_CELLS, 1, "levels" if bids is None else "bids")
    won, starts = stacked([draws.part(slice(end)).merged(PRICE_CELLS) for end in draws.position(grid, inclusive=True)])
    # A bidder knows that it pays at most its bid, and no more about the price than that.
    return from_outcomes(
        won.chances, np.ones(len(won.chances)), won.values, [_budget(budget, horizon, draws)], horizon, starts=starts,
        max_reward=1, max_consumption=grid[:, None], all_or_nothing=False,
        title="Bidding on a budget", arms=labels(grid), resources=["money"],
    )  # fmt: skip


def _budget(budget: object, horizon: object, draws: Draws) -> float:
    if budget is None:
        return rounded(validate.count(horizon, "horizon", least=1) * float(draws.means[0]) / 5)
    return validate.number(budget, "budget", least=0)
