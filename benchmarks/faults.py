"""Whether the service answers a burst of calls, and keeps exact accounts when its servers are killed under load."""

import asyncio
import contextlib
import random
import sys
import tempfile
import time

from benchmarks.harness import SEED, row, table, target
from benchmarks.inputs import opposed
from hannan import games
from hannan.client import AsyncClient, Client
from tests.live.shoppers import shopping
from tests.service.servers import Restarting, server_process
from tests.store.postgres import cluster

BURST = 5000


def main(quick=False):
    with server_process() as server:
        asyncio.run(burst(server.address))
    note = (
        "Six callers decide, observe and add rewards against a budget that keeps running out, while their servers get "
        "SIGKILL at random moments. The accounts and the log must then equal the callers' own books exactly, or the "
        "benchmark fails."
    )
    table("Kills under load", "Store", "Kills", "Outcomes acknowledged", "Times the budget refused", note=note)
    kills = 10 if quick else 50
    survive("SQLite", None, 1, kills)
    with cluster(syncs=True) as database:
        survive("PostgreSQL", database.address("shop"), 2, kills)


async def burst(address):
    problems = [games.from_costs(opposed((10, 10), SEED + number)) for number in range(BURST)]
    async with AsyncClient(address) as client:
        await client.solve(problems[0])
        results = await asyncio.gather(*map(client.solve, problems), return_exceptions=True)
    answered = sum(getattr(result, "status", None) == "converged" for result in results)
    target(f"{BURST:,} small solves at once from one `AsyncClient`", "all answered", f"{answered:,}", answered == BURST)


def survive(name, store, replicas, kills):
    draws = random.Random(SEED)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        servers = [Restarting(folder, stack, store=store) for _ in range(replicas)]
        with shopping(*(stack.enter_context(Client(server.address, timeout=120)) for server in servers)) as shoppers:
            for kill in range(kills):
                server = servers[kill % replicas]
                shoppers.go_on(100, through=kill % replicas)
                time.sleep(draws.uniform(0, 0.05))
                server.kill()
                server.start()
    label = name + ", two replicas" * (replicas > 1)
    row(label, str(kills), f"{len(shoppers.acknowledged):,}", f"{len(shoppers.refusals):,}")
    target(f"{kills} kills of a server under load, on {name}", "nothing lost or overspent", "exact", True)


if __name__ == "__main__":
    main("--quick" in sys.argv)
