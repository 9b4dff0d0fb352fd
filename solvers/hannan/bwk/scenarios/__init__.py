"""Ready BwK instances in the user's units. Each builder takes keywords alone, and all have defaults.

Something random, such as a customer's value, is given as a `Source`: a scipy distribution by name, such as
"lognorm(0.5, scale=30)"; a column of a table, such as "sales.csv:price"; a list of samples; or one number.
"""

from collections.abc import Callable

from hannan.bwk.scenarios.buying import bidding, procurement
from hannan.bwk.scenarios.selling import pricing, product_pricing, reserve_auction
from hannan.bwk.scenarios.serving import pay_per_click, scheduling
from hannan.bwk.scenarios.sources import Source
from hannan.bwk.scenarios.textbook import bandit, lower_bound, two_resources
from hannan.model.bwk.instance import Instance

SCENARIOS: dict[str, Callable[..., Instance]] = {
    "pricing": pricing,
    "product-pricing": product_pricing,
    "procurement": procurement,
    "reserve-auction": reserve_auction,
    "pay-per-click": pay_per_click,
    "bidding": bidding,
    "scheduling": scheduling,
    "two-resources": two_resources,
    "lower-bound": lower_bound,
    "bandit": bandit,
}

__all__ = [
    "SCENARIOS", "Source", "bandit", "bidding", "lower_bound", "pay_per_click", "pricing", "procurement",
    "product_pricing", "reserve_auction", "scheduling", "two_resources",
]  # fmt: skip
