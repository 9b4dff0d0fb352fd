"""The throughput of a learner on a server, where each reply waits for a commit to disk, and the cost of late outcomes.

A gRPC health check does no work, so its rate is the most that the client and server can reach.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import deque

import grpc
import numpy as np
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import multiple, row, table, target
from benchmarks.instances import standard
from hannan import bwk
from hannan.client import AsyncClient
from tests.service.servers import server_process

CALLERS = 64
BATCH = 100
PRICES = (np.arange(1, 21) / 21).tolist()
HORIZON = 10_000


def main(quick=False):
    with tempfile.TemporaryFile() as log, server_process(log, log_level="info") as server:
        asyncio.run(rates(server.address, 0.3 if quick else 0.8))
    pending(2 if quick else 8)


async def rate(step, seconds):
    """What `step` counts, a second, when all the callers repeat it."""
    start = time.perf_counter()

    async def repeat():
        count = 0
        while time.perf_counter() < start + seconds:
            count += await step()
        return count

    return sum(await asyncio.gather(*(repeat() for _ in range(CALLERS)))) / (time.perf_counter() - start)


async def rates(address, seconds):
    async with AsyncClient(address) as client, grpc.aio.insecure_channel(address) as channel:
        learner = await client.create_learner("shop", 20, [10**8], 5 * 10**8, PRICES, [1], all_or_nothing=True)
        check, request = health_pb2_grpc.HealthStub(channel).Check, health_pb2.HealthCheckRequest()
        values, sales = iter(np.random.default_rng(0).random(10**6).tolist()), []

        def outcome(decision):
            sales.append(sold := int(next(values) >= PRICES[decision.arm]))
            return decision, sold * PRICES[decision.arm], [sold]

        async def health():
            await check(request)
            return 1

        async def single():
            if (decision := await learner.decide()).arm is None:
                return 1
            assert (await learner.observe(*outcome(decision))).counted
            return 2

        async def batch():
            outcomes = [outcome(decision) for decision in await learner.decide_batch(BATCH) if decision.arm is not None]
            assert all(receipt.counted for receipt in await learner.observe_batch(outcomes))
            return len(outcomes)

        turns = [[await rate(step, seconds) for step in (health, single, batch)] for _ in range(4)]
        checks, calls, decisions = map(statistics.median, zip(*turns[1:], strict=True))
        state = await learner.state()
        assert (state.pulls.sum(), state.spent[0], state.pending) == (len(sales), sum(sales), 0)

    note = (
        f"{CALLERS} callers share a learner of 20 arms, with default settings. The rate of batches includes "
        f"observing them."
    )
    table("Durable decide and observe", "Load", "Each second", "Relative to health checks", note=note)
    row("Health checks", f"{checks:,.0f} calls", "")
    row("Decide and Observe", f"{calls:,.0f} calls", multiple(calls / checks))
    row(f"Batches of {BATCH}", f"{decisions:,.0f} decisions", multiple(decisions / checks))
    for job, ratio, least in (("calls", calls / checks, 0.5), ("decisions in batches", decisions / checks, 5)):
        target(
            f"Rate of a served learner's {job}",
            f"at least {multiple(least)} the rate of health checks",
            multiple(ratio),
            ratio >= least,
        )


def pending(runs):
    note = f"The default policy's reward is a percentage of OPT_LP, over {runs} runs of {HORIZON:,} rounds."
    table("Outcomes that come late", "Instance", "Outcomes at once", f"{CALLERS} decisions pending", note=note)
    instances = standard(HORIZON)
    for name in ("price5", "price50", "ads", "four-prices"):
        best = bwk.solve(instances[name]).upper
        shares = [
            np.mean([earned(instances[name], delay, run) for run in range(runs)]) / best for delay in (1, CALLERS)
        ]
        row(name, *(f"{100 * share:.1f}" for share in shares))


def earned(instance, delay, seed):
    """Each outcome comes `delay` − 1 rounds late. Every arm here has one outcome, or else nothing."""
    outcomes, arms = instance.outcomes, len(instance.rewards)
    chances, rewards, uses = outcomes.probability.tolist(), outcomes.reward.tolist(), outcomes.consumption.tolist()
    assert len(chances) == arms
    learner = bwk.Learner(arms, instance.budgets, instance.horizon, seed=seed, **vars(instance.declared))
    waiting, nothing = deque(), [0] * len(instance.budgets)
    for draw in np.random.default_rng(seed).random(instance.horizon).tolist():
        decision = learner.decide()
        if (arm := decision.arm) is None:
            waiting.append(None)
        else:
            waiting.append((decision, rewards[arm], uses[arm]) if draw < chances[arm] else (decision, 0, nothing))
        if len(waiting) == delay and (outcome := waiting.popleft()):
            learner.observe(*outcome)
    learner.observe_batch(filter(None, waiting))
    state = learner.state()
    assert (state.spent <= state.budgets).all()
    return state.reward


if __name__ == "__main__":
    main("--quick" in sys.argv)
