"""A shop's pricing service, which sells out its stock through a live learner.

    hannan serve &
    python examples/pricing_service.py [HOST:PORT]

Run several at once, or kill and restart the server meanwhile: they share one ledger, and never oversell.
"""

import random
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

from hannan import bwk
from hannan.client import Client
from hannan.errors import AlreadyExists

PRICES = [29.9, 34.9, 39.9, 44.9]
STOCK = 250
VISITORS = 1000  # expected over the sale


class Shop:
    def __init__(self, client):
        try:
            self.learner = client.create_learner(
                "spring-sale",
                arms=PRICES,
                budgets=[STOCK],
                resources=["stock"],
                horizon=VISITORS,
                max_reward=PRICES,
                max_consumption=[1],
                all_or_nothing=True,  # a visitor pays the price for one item, or leaves
                expires_after=15 * 60,  # an offer with no answer by then counts as sold, until one comes
            )
        except AlreadyExists:
            self.learner = client.learner("spring-sale")

    def offer(self, visit):
        """An offer to show, which holds one item. Asking again for the same visit gives the same one."""
        return self.learner.decide(request_id=f"offer-{visit}")

    def close(self, offer, bought):
        self.learner.observe(offer, reward=PRICES[offer.arm] * bought, consumption=[bought])


def visit_until_sold_out(shop):
    """Stands in for the shop's web pages, and for visitors whose willingness to pay it does not know."""
    no_stock = bwk.Reason.BUDGET_SPENT, bwk.Reason.RESERVED  # sold out, or the last items are on offer to others
    while (offer := shop.offer(uuid.uuid4())).reason not in no_stock:
        if offer.arm is not None:
            shop.close(offer, bought=random.gauss(37, 6) >= PRICES[offer.arm])
        elif offer.reason is bwk.Reason.HORIZON_REACHED:
            shop.learner.extend(10)  # the sale goes on while stock lasts


def main(*address):
    with Client(*address) as client, ThreadPoolExecutor(4) as pages:
        shop = Shop(client)
        list(pages.map(visit_until_sold_out, [shop] * 4))
        state = shop.learner.state()
    print(f"Sold {state.spent[0]:.0f} of {STOCK} items to {state.pulls.sum()} visitors, for {state.reward:,.2f}.")
    for price, offers, earned in zip(PRICES, state.pulls, state.mean_rewards, strict=True):
        print(f"  at {price:.2f}: {offers:4} offers, {earned / price:.0%} taken")


if __name__ == "__main__":
    main(*sys.argv[1:])
