"""Load on one learner, whose callers keep their own books, to hold the server's against."""

import contextlib
import csv
import random
import tempfile
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

from hannan import bwk
from tests.service.servers import eventually

SHOP = {"arms": 5, "budgets": [10**6, 1], "horizon": 10**9, "max_consumption": [1, 0.01], "policy": "primal-dual"}


class Shoppers:
    """The second budget is always about to run out: it grows only by top-ups, which come when it has."""

    def __init__(self, shop):
        self.shop, self.stop, self.callers = shop, threading.Event(), []
        self.acknowledged, self.rounds, self.refusals, self.top_ups = {}, [], [], []
        self.turns = Counter()

    def sell(self, shop, through, size):
        draws = random.Random(size)
        while not self.stop.is_set():
            made = shop.decide_batch(size) if size > 1 else [shop.decide()]
            self.rounds.extend(it.round for it in made)
            outcomes = [(it, draws.randrange(100) / 100, [draws.randrange(100) / 100, 0.01]) for it in made if it.id]
            receipts = shop.observe_batch(outcomes) if size > 1 else [shop.observe(*it) for it in outcomes]
            assert receipts == [bwk.Receipt(counted=True)] * len(outcomes)  # a retry gets the first reply
            late = [(it, 0.5) for it, _, _ in outcomes[:2]]
            assert all(receipt.counted for receipt in shop.add_reward_batch(late))
            for index, (it, reward, used) in enumerate(outcomes):
                assert it.id not in self.acknowledged
                self.acknowledged[it.id] = it.arm, [reward, *[0.5] * (index < 2)], *used
            self.turns[through] += 1
            if any(it.reason in (bwk.Reason.BUDGET_SPENT, bwk.Reason.RESERVED) for it in made):
                self.refusals.append(size)
                state = shop.state()
                assert state.spent[1] + state.reserved[1] <= state.budgets[1]
                if size == 3:
                    self.top_ups.append(shop.top_up([0, 2]))

    def go_on(self, outcomes=50, through=None):
        """Wait until that many more have been acknowledged, and until the client of that index has had answers."""
        goal, turns = len(self.acknowledged) + outcomes, self.turns[through] + 3 * (through is not None)
        eventually(
            lambda: (
                (len(self.acknowledged) >= goal and self.turns[through] >= turns)
                or any(caller.done() for caller in self.callers)
            )
        )

    def check(self):
        state = self.shop.state()
        assert sorted(self.rounds) == list(range(1, state.rounds + 1))
        assert (state.pulls.sum(), state.pending) == (len(self.acknowledged), 0)
        _, rewards, *uses = zip(*self.acknowledged.values(), strict=True)
        columns = [part for parts in rewards for part in parts], *uses
        assert [state.reward, *state.spent] == [float(sum(Decimal(str(x)) for x in column)) for column in columns]
        assert self.refusals
        assert state.spent[1] <= state.budgets[1] == 1 + 2 * len(self.top_ups)
        with tempfile.TemporaryDirectory() as folder:
            self.shop.export(log := Path(folder, "log.csv"))
            rows = csv.DictReader(log.read_text().splitlines())
            logged = {int(row["id"]): [float(row[it]) for it in ("arm", "reward", "used_1", "used_2")] for row in rows}
        assert logged == {number: [arm, sum(parts), *used] for number, (arm, parts, *used) in self.acknowledged.items()}


@contextlib.contextmanager
def shopping(*clients):
    """Six callers, shared among the clients, for as long as the block lasts. The books are then compared."""
    shoppers = Shoppers(clients[0].create_learner("shop", **SHOP))
    with ThreadPoolExecutor(6) as pool:
        try:
            for index, size in enumerate((1, 1, 1, 3, 10, 50)):
                through = index % len(clients)
                shoppers.callers.append(pool.submit(shoppers.sell, clients[through].learner("shop"), through, size))
            yield shoppers
        finally:
            shoppers.stop.set()
    for caller in shoppers.callers:
        caller.result()
    shoppers.check()
