"""Two replicas on PostgreSQL beside one server on SQLite, and what callers see while the replicas restart in turn."""

import asyncio
import contextlib
import statistics
import sys
import tempfile
import time

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import SEED, duration, multiple, row, table, target
from benchmarks.learners import CALLERS, PRICES
from hannan.client import AsyncClient
from hannan.errors import HannanError
from tests.service.servers import eventually, server_process
from tests.store.postgres import cluster, reserved_port


class Shop:
    """Callers who share one learner, and are dealt out evenly to the clients."""

    def __init__(self, name, clients):
        self.name, self.clients, self.values = name, clients, np.random.default_rng(SEED)
        self.sales, self.times, self.failures = [], [], 0

    async def open(self):
        await self.clients[0].create_learner(self.name, 20, [10**8], 5 * 10**8, PRICES, [1], all_or_nothing=True)
        self.learners = [await client.learner(self.name) for client in self.clients]
        return self

    async def timed(self, call):
        start = time.perf_counter()
        try:
            return await call
        finally:
            self.times.append(time.perf_counter() - start)

    async def sell(self, learner, until):
        while not until.done():
            try:
                if (decision := await self.timed(learner.decide())).arm is not None:
                    sold = int(self.values.random() >= PRICES[decision.arm])
                    assert (await self.timed(learner.observe(decision, sold * PRICES[decision.arm], [sold]))).counted
                    self.sales.append(sold)
            except HannanError:
                self.failures += 1

    async def rate(self, meanwhile):
        """Calls a second."""
        start, calls, until = time.perf_counter(), len(self.times), asyncio.ensure_future(meanwhile)
        await asyncio.gather(until, *(self.sell(self.learners[n % len(self.learners)], until) for n in range(CALLERS)))
        return (len(self.times) - calls) / (time.perf_counter() - start)

    async def check(self):
        for learner in self.learners * (not self.failures):
            state = await learner.state()
            assert (state.pulls.sum(), state.spent[0], state.pending) == (len(self.sales), sum(self.sales), 0)


def main(quick=False):
    with contextlib.ExitStack() as stack:
        store, log = (
            stack.enter_context(cluster(syncs=True)).address("shop"),
            stack.enter_context(tempfile.TemporaryFile()),
        )

        def start(**settings):
            """With the default settings, and ready."""
            server = stack.enter_context(server_process(log, log_level="info", warm=True, **settings))
            with grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)]) as channel:
                replies = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), timeout=500)
                eventually(lambda: next(replies).status == health_pb2.HealthCheckResponse.SERVING, 500)
            return server

        alone = start()
        pair = [start(listen=f"127.0.0.1:{stack.enter_context(reserved_port())}", store=store) for _ in range(2)]

        def restart_each():
            for server in pair:
                time.sleep(1)
                server.terminate()
                assert server.wait() == 0
                start(listen=server.address, store=store)
            time.sleep(1)

        asyncio.run(rates(alone.address, [server.address for server in pair], 0.5 if quick else 1.5))
        asyncio.run(rolling(",".join(server.address for server in pair), restart_each))


async def rates(alone, pair, seconds):
    async with AsyncClient(alone) as only, AsyncClient(pair[0]) as first, AsyncClient(pair[1]) as second:
        shops = {
            "One server on SQLite": await Shop("a", [only]).open(),
            "One server on PostgreSQL": await Shop("b", [first]).open(),
            "Two replicas on PostgreSQL, with half the callers each": await Shop("c", [first, second]).open(),
        }
        turns = [[await shop.rate(asyncio.sleep(seconds)) for shop in shops.values()] for _ in range(4)]
        for shop in shops.values():
            assert not shop.failures
            await shop.check()
    medians = [statistics.median(column) for column in zip(*turns[1:], strict=True)]
    note = f"{CALLERS} callers share a learner of 20 arms. They, the servers and PostgreSQL share the cores."
    table("Decide and observe, by store", "Servers", "Calls a second", "Relative to SQLite", note=note)
    for name, rate in zip(shops, medians, strict=True):
        row(name, f"{rate:,.0f}", multiple(rate / medians[0]))
    ratio = medians[-1] / medians[0]
    target(
        "Call rate of two replicas on PostgreSQL",
        "at least 0.5× that of one server on SQLite",
        multiple(ratio),
        ratio >= 0.5,
    )


async def rolling(addresses, restart_each):
    async with contextlib.AsyncExitStack() as stack:
        shop = await Shop("d", [await stack.enter_async_context(AsyncClient(addresses)) for _ in range(8)]).open()
        await shop.rate(asyncio.to_thread(restart_each))
        await shop.check()
    note = "The load is the same, and clients have both addresses. A replica gets SIGTERM once the other is ready."
    table("Restarting each replica in turn", "Calls", "Failed", "Median", "Slowest", note=note)
    slowest = max(shop.times)
    row(f"{len(shop.times):,}", str(shop.failures), duration(statistics.median(shop.times)), duration(slowest))
    measured = f"{shop.failures} failed, slowest {duration(slowest)}"
    target(
        "Restarting two replicas in turn under load",
        "no failed call, none over 1 s",
        measured,
        not shop.failures and slowest <= 1,
    )


if __name__ == "__main__":
    main("--quick" in sys.argv)
