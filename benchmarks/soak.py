"""A soak test: many clients make every kind of call at once, against a server with little memory and a short queue.

Every answer is checked against the game that was sent. The calls come in waves, and the memory is read between
waves, with the server idle. A watchdog stands in for a container's memory limit. A *vast request* is one that the
server must refuse as too large.
"""

import statistics
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait

import grpc
import numpy as np
import psutil
from grpc_health.v1 import health_pb2, health_pb2_grpc

from benchmarks.harness import duration, row, table, target
from benchmarks.inputs import opposed
from hannan import games
from hannan.client import Client
from hannan.errors import Cancelled, DeadlineExceeded, InvalidInput, TooLarge
from hannan.server.tuning import TRIM_SECONDS
from hannan.v1.solver_service_pb2 import ComputeRequest
from hannan.v1.solver_service_pb2_grpc import SolverServiceStub
from tests.service.servers import eventually, logged_server, memory_cap, server_process

CLIENTS = 64
CAP = 2**29  # the server gets the budget that it would choose in a container of this size
FLAT = 0.1  # the most that resting memory may grow after the first wave, as a share
ENDLESS = {"algorithm": "hedge", "tolerance": 0, "rounds": 2**62}

SMALL = [games.from_costs(opposed(shape, seed)) for seed in range(20) for shape in ((10, 10), (4, 4, 4))]
LARGE = [games.from_costs(opposed(shape)) for shape in ((700, 700), (1000, 1000), (80, 80, 80))]
VAST = games.auction("first-price", [1] * 4, np.linspace(0, 1, 100))


class Caller:
    """One client, with a learner of its own. Each method makes a call and checks how it ends."""

    def __init__(self, address, number):
        self.random = np.random.default_rng(number)
        self.client = Client(address, timeout=120)
        self.channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])
        self.learner = self.client.create_learner(
            f"learner-{number}", arms=5, budgets=[10**5], horizon=10**6, max_reward=1, max_consumption=[1]
        )
        self.spent = 0

    def small_solve(self):
        game = self.pick(SMALL)
        assert largest_gain(game, self.client.solve(game, tolerance=1e-6)) <= 1.001e-6

    def large_solve(self):
        game = self.pick(LARGE)
        assert largest_gain(game, self.client.solve(game, tolerance=1e-3)) <= 1.001e-3

    def decide_and_observe(self):
        if (decision := self.learner.decide()).arm is not None:
            sold = int(self.random.random() < 0.3)
            self.learner.observe(decision, reward=sold, consumption=[sold])
            self.spent += sold

    def health_check(self):
        reply = health_pb2_grpc.HealthStub(self.channel).Check(health_pb2.HealthCheckRequest(), timeout=120)
        assert reply.status == reply.SERVING

    def cancelled_solve(self):
        cancel = threading.Event()
        game = self.pick(LARGE + SMALL[:3])
        fails(Cancelled, self.client.solve, game, **ENDLESS, cancel=cancel, progress=lambda _: cancel.set())

    def expired_solve(self):
        fails((DeadlineExceeded, ConnectionError), self.client.solve, self.pick(SMALL), **ENDLESS, timeout=0.1)

    def bad_request(self):
        fails(InvalidInput, self.client.solve, SMALL[1], "nash", "gini")

    def vast_request(self):
        fails(TooLarge, self.client.solve, VAST, select="best")

    def broken_upload(self):
        requests = [ComputeRequest(task={"solve_game": {}}, data_size=2**24), ComputeRequest(chunk=bytes(2**20))]
        code = SolverServiceStub(self.channel).Compute(iter(requests), timeout=120).code()
        assert code in (grpc.StatusCode.INVALID_ARGUMENT, grpc.StatusCode.RESOURCE_EXHAUSTED)

    def pick(self, items):
        return items[self.random.integers(len(items))]

    def close(self):
        assert list(self.learner.state().spent) == [self.spent]
        self.client.close()
        self.channel.close()


MIX = [
    *[Caller.small_solve, Caller.decide_and_observe] * 4,
    *(Caller.health_check, Caller.large_solve, Caller.cancelled_solve, Caller.expired_solve),
    *(Caller.bad_request, Caller.vast_request, Caller.broken_upload),
]


def main(quick: bool = False):
    with server_process(memory_budget=CAP // 2) as compiler:  # as a warm-up does, in another process
        load_kernels(first := Caller(compiler.address, 0))
        first.close()
    with (
        logged_server(memory_budget=CAP // 2, max_queue=4) as server,
        memory_cap(server.pid, CAP) as readings,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        callers = [Caller(server.address, number) for number in range(CLIENTS)]
        load_kernels(callers[0])
        process, times = psutil.Process(server.pid), defaultdict(list)
        idle, resting = process.memory_info().rss, []
        for _ in range(3 if quick else 5):
            wave = [pool.submit(make_calls, caller, times) for caller in callers]
            while wait(wave, timeout=0.2).not_done:
                if server.poll() is not None:  # or the learners would wait for it to come back
                    for caller in callers:
                        caller.client.close()
                    raise AssertionError("the server died")
            for calls in wave:
                calls.result()
            eventually(lambda: server.metrics()["hannan_memory_held_bytes", ()] == 0)
            time.sleep(1.1 * TRIM_SECONDS)
            resting.append(process.memory_info().rss)
        for caller in callers:
            caller.close()
        time.sleep(1.1 * TRIM_SECONDS)
        closed = process.memory_info().rss
        refusals = sum('"OVERLOADED"' in line for line in server.lines)
        assert server.poll() is None
        assert not [line for line in server.lines if '"level": "error"' in line]
    report(times, refusals, idle, max(readings), resting, closed)


def load_kernels(caller):
    for call in MIX * 3:
        call(caller)


def make_calls(caller, times):
    for index in caller.random.permutation(len(MIX)):
        start = time.perf_counter()
        MIX[index](caller)
        times[MIX[index].__name__].append(time.perf_counter() - start)


def report(times, refusals, idle, peak, resting, closed):
    note = f"Clients and server share the cores. Times include waiting and {refusals:,} refusals with a retry hint."
    table(f"{CLIENTS} clients at once", "Call", "Count", "Median", "Slowest", note=note)
    for name, seconds in sorted(times.items()):
        figures = duration(statistics.median(seconds)), duration(max(seconds))
        row(name.replace("_", " ").capitalize(), f"{len(seconds):,}", *figures)
    note = (
        f"A watchdog kills the server if it and its worker processes pass {CAP / 1e6:.0f} MB, which fails the soak, as "
        f"does a wrong answer or a logged fault. Its budget for calls is {CAP / 2e6:.0f} MB, the default for a "
        "container of that size; the interpreter, the kernels and gRPC's buffers are outside the budget."
    )
    table("The server's resident memory", "When", "MB", note=note)
    row("Before", f"{idle / 1e6:.0f}")
    row("At the peak", f"{peak / 1e6:.0f}")
    row("The peak, less the figure before", f"{(peak - idle) / 1e6:.0f}")
    row("After each wave", ", ".join(f"{size / 1e6:.0f}" for size in resting))
    row("Once the clients have disconnected", f"{closed / 1e6:.0f}")
    growth = max(resting[1:]) / resting[0] - 1
    target(
        "The server's peak memory in the soak test",
        f"under a cap of {CAP / 1e6:.0f} MB",
        f"{peak / 1e6:.0f} MB",
        peak < CAP,
    )
    target(
        "Growth of the idle server's memory after the soak test's first wave",
        f"at most {FLAT:.0%}",
        f"{growth:.1%}",
        growth <= FLAT,
    )


def largest_gain(game, result):
    assert result.status == "converged"
    joint, gains = result.joint(), []
    for player, costs in enumerate(game.array):
        deviations = np.tensordot(np.moveaxis(costs, player, 0), joint.sum(axis=player), joint.ndim - 1)
        gains.append(np.vdot(costs, joint) - deviations.min())
    return max(gains)


def fails(expected, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except expected:
        return
    raise AssertionError(f"the call should have raised {expected}")


if __name__ == "__main__":
    main("--quick" in sys.argv)
