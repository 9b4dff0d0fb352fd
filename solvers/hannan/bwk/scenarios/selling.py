"""Selling a limited stock: at a posted price, at one for each of several products, or by auction."""

import itertools
import math
from collections.abc import Sequence
from numbers import Real

import numpy as np

from hannan.bwk.scenarios.draws import PRICE_CELLS, Draws, default_grid, labels, require_size, stacked, with_grid
from hannan.bwk.scenarios.sources import Named, Reading, Samples, Source, numbers, one_each, resolve
from hannan.errors import InvalidInput, TooLarge
from hannan.model import validate
from hannan.model.arrays import Floats, frozen
from hannan.model.bwk.instance import Instance, from_outcomes
from hannan.model.words import counted

MAX_PRODUCTS = 10


def pricing(
    *,
    values: Source = "lognorm(0.5, scale=30)",
    prices: Sequence[float] | None = None,
    levels: int = 20,
    stock: float | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Post a price to each customer, who buys one item if it is worth that much to them.

    Args:
        values: what the item is worth to a customer.
        prices: the prices to choose among; by default they span the values.
        levels: how many prices there are by default.
        stock: the items for sale; by default one for every five customers.
        horizon: the number of customers.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    draws, grid = with_grid(values, "values", prices, "prices", levels, Reading(sheet, decimal))
    willing = np.append(np.cumsum(draws.chances[::-1])[::-1], 0)[draws.position(grid, inclusive=False)]
    return from_outcomes(
        willing, grid, np.ones(len(grid)), _stock(stock, horizon, 1), horizon,
        title="Dynamic pricing", arms=labels(grid), resources=["stock"],
    )  # fmt: skip


def product_pricing(
    *,
    values: Sequence[Source] = ("lognorm(0.5, scale=30)", "lognorm(0.3, scale=12)"),
    prices: Sequence[Source] | None = None,
    levels: int = 5,
    stock: Sequence[float] | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Post a price for each product; a customer buys one of every product that is worth its price to them.

    Args:
        values: for each product, what it is worth to a customer. Columns of one file give one customer in each row.
        prices: one list of prices for all products, or a list for each; by default they span the values.
        levels: how many prices each product has by default.
        stock: the items of each product, or one number for all; by default one for every five customers.
        horizon: the number of customers.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    sources = {f"values[{i}]": source for i, source in enumerate(_listed(values, "values"))}
    products, paths = len(sources), list(sources)
    if products > MAX_PRODUCTS:
        raise TooLarge("values", f"has {products} entries, one for each product; the limit is {MAX_PRODUCTS}")
    groups = resolve(sources, Reading(sheet, decimal))
    if prices is None:
        grids = {path: default_grid(Draws.of(it), k, levels) for it in groups for k, path in enumerate(it.paths)}
    else:
        grids = dict(zip(paths, _price_lists(prices, products), strict=True))
    require_size(
        math.prod(2 * len(grid) for grid in grids.values()), products, "levels" if prices is None else "prices"
    )

    # Two axes a product, its price and whether it sells. Groups are independent, so their chances multiply.
    chances = np.ones(())
    for group in groups:
        chances = np.multiply.outer(chances, _baskets(group, [grids[path] for path in group.paths]))
    axes = 2 * np.argsort([paths.index(path) for group in groups for path in group.paths])
    chances = chances.transpose(*axes, *(axes + 1)).reshape(-1, 2**products)[:, :-1]
    baskets = np.array(list(itertools.product((1.0, 0.0), repeat=products)))[:-1]
    menus = np.array(list(itertools.product(*(grids[path] for path in paths))))
    return from_outcomes(
        frozen(chances.ravel()), frozen((menus @ baskets.T).ravel()), frozen(np.tile(baskets, (len(menus), 1))),
        _stock(stock, horizon, products), horizon, starts=len(baskets) * np.arange(len(menus) + 1),
        title="Pricing several products", arms=[" / ".join(labels(menu)) for menu in menus],
        resources=[f"product {i + 1}" for i in range(products)],
    )  # fmt: skip


def reserve_auction(
    *,
    values: Source = "lognorm(0.5, scale=30)",
    bidders: int = 3,
    reserves: Sequence[float] | None = None,
    levels: int = 20,
    stock: float | None = None,
    horizon: int = 10_000,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Instance:
    """Set the reserve of a second-price auction; a winner pays the greater of it and the second bid.

    Args:
        values: what the item is worth to a bidder, who bids exactly that.
        bidders: how many come to each auction, independently.
        reserves: the reserve prices to choose among; by default they span the values.
        levels: how many reserves there are by default.
        stock: the items for sale; by default one for every five auctions.
        horizon: the number of auctions.
        sheet: the sheet to read, where a workbook has several.
        decimal: a table's decimal mark, where its numbers leave that unclear.
    """
    n = validate.count(bidders, "bidders", least=1, most=10**6)
    draws, grid = with_grid(values, "values", reserves, "reserves", levels, Reading(sheet, decimal))
    require_size(len(grid) * (PRICE_CELLS + 1), 1, "levels" if reserves is None else "reserves")
    below = np.append(0, np.cumsum(draws.chances)).clip(0, 1)
    alone = n * (1 - below) * below ** (n - 1)  # exactly one bid is in this row or a later one
    second = Draws(np.diff(below**n + alone).clip(0), draws.values)
    sales = []
    for reserve, first in zip(grid, draws.position(grid, inclusive=False), strict=True):
        contested = second.part(slice(first, None)).merged(PRICE_CELLS)
        sales.append(Draws(np.append(contested.chances, alone[first]), np.vstack([contested.values, [reserve]])))
    sold, starts = stacked(sales)
    return from_outcomes(
        sold.chances, sold.values[:, 0], np.ones(len(sold.chances)), _stock(stock, horizon, 1), horizon, starts=starts,
        title="Repeated auction", arms=labels(grid), resources=["stock"],
    )  # fmt: skip


def _stock(stock: object, horizon: object, products: int) -> Floats:
    default = math.ceil(validate.count(horizon, "horizon", least=1) / 5)
    return one_each(default if stock is None else stock, products, "stock", "product")


def _listed(value: object, path: str) -> list[object]:
    if not isinstance(value, list | tuple | range | np.ndarray) or not len(value):
        raise InvalidInput(path, "must be a list with an entry for each product")
    return list(value)


def _price_lists(prices: object, products: int) -> list[Floats]:
    lists = _listed(prices, "prices")
    if all(isinstance(entry, Real) for entry in lists):
        return [numbers(lists, "prices")] * products
    if len(lists) not in (1, products):
        raise InvalidInput(
            "prices", f"has {len(lists)} lists for {counted(products, 'product')}; give one for each, or one for all"
        )
    return [numbers(lists[i % len(lists)], f"prices[{i}]") for i in range(products)]


def _baskets(group: Samples | Named, grids: list[Floats]) -> Floats:
    """For products whose values go together, the chance of each pattern of sale (0) and no sale (1) at any prices."""
    draws = Draws.of(group, grids[0])
    reached = [np.searchsorted(np.sort(grid), draws.values[:, k], "right") for k, grid in enumerate(grids)]
    chances = np.zeros([len(grid) + 1 for grid in grids])  # by how many of each product's prices a customer would pay
    np.add.at(chances, tuple(reached), draws.chances)
    for grid in grids:
        rank = np.searchsorted(np.sort(grid), grid)
        no_sale, sale = np.cumsum(chances, axis=0)[rank], np.cumsum(chances[::-1], axis=0)[::-1][rank + 1]
        chances = np.moveaxis(np.stack([sale, no_sale], axis=-1), 0, -2)
    return chances
