"""The queue, the memory budget, and work that stops when it should."""

import asyncio
import contextlib
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import psutil
import pytest

from hannan import games
from hannan.client import AsyncClient, Client
from hannan.errors import Cancelled, DeadlineExceeded, HannanError, Overloaded, TooLarge
from hannan.runtime import processes
from hannan.runtime.machine import machine_memory
from hannan.runtime.memory import account, require_memory
from hannan.server import Settings, workers
from hannan.server.answers import has_long_steps
from hannan.server.memory_budget import Budget
from hannan.v1.solver_service_pb2 import ComputeRequest
from hannan.v1.solver_service_pb2_grpc import SolverServiceStub
from hannan.wire.calls import VERIFY
from tests.service.samples import CHICKEN, FOREVER, RANDOM
from tests.service.servers import eventually, logged_server, memory_cap

MB = 2**20
LARGE = games.from_costs(np.random.default_rng(0).random((2, 600, 600)))
BUSY, HELD = ("hannan_workers_busy", ("main",)), ("hannan_memory_held_bytes", ())


@pytest.fixture(scope="module")
def tight():
    settings = {"workers": 1, "quick_workers": 1, "max_queue": 0, "memory_budget": 128 * MB, "stall_seconds": 1}
    with logged_server(**settings) as server, Client(server.address, timeout=120, retry_seconds=0) as server.client:
        yield server
        eventually(lambda: server.metrics()[HELD] == 0)


@contextlib.contextmanager
def endless(server, game=RANDOM):
    """A solve that holds the only main worker."""
    started, cancel = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(server.client.solve, game, **FOREVER, progress=lambda _: started.set(), cancel=cancel)
        try:
            eventually(lambda: started.is_set() or call.done())
            yield call
        finally:
            cancel.set()
    eventually(lambda: server.metrics()[BUSY] == 0)


@contextlib.contextmanager
def stalled_upload(server, size):
    done = threading.Event()

    def requests():
        yield ComputeRequest(task={"solve_game": {}}, data_size=size)
        done.wait(60)

    with grpc.insecure_channel(server.address) as channel:
        call = SolverServiceStub(channel).Compute(requests())
        try:
            yield call
        finally:
            done.set()


def test_small_solves_pass_a_long_one_and_large_ones_are_told_when_to_return(tight):
    tight.client.solve(CHICKEN)
    with endless(tight):
        assert tight.client.solve(CHICKEN).status == "converged"
        with pytest.raises(Overloaded, match="queue") as caught:
            tight.client.solve(LARGE)
        assert 0.25 <= caught.value.retry_after <= 0.75


def test_both_clients_come_back_until_there_is_room(tight):
    refusals = ("hannan_calls_total", ("RESOURCE_EXHAUSTED", "hannan.v1.SolverService/Compute", "OVERLOADED"))

    async def awaited():
        async with AsyncClient(tight.address) as client:
            return await client.solve(LARGE, tolerance=0.1)

    with ThreadPoolExecutor(2) as pool, Client(tight.address) as client:
        with endless(tight):
            before = tight.metrics().get(refusals, 0)
            calls = [pool.submit(client.solve, LARGE, tolerance=0.1), pool.submit(asyncio.run, awaited())]
            with pytest.raises((Overloaded, DeadlineExceeded)):
                client.solve(LARGE, timeout=0.3)
            eventually(lambda: tight.metrics().get(refusals, 0) >= before + 4)
        assert [call.result().status for call in calls] == ["converged"] * 2


def test_a_declared_size_is_judged_at_once_and_a_stalled_upload_loses_its_memory(tight):
    with stalled_upload(tight, 100 * MB) as call:
        assert (call.code(), "the server allows 134.2 MB" in call.details()) == (
            grpc.StatusCode.RESOURCE_EXHAUSTED,
            True,
        )
        assert dict(call.trailing_metadata())["grpc-retry-pushback-ms"] == "-1"
    with stalled_upload(tight, 55 * MB) as call:
        eventually(lambda: tight.metrics()[HELD] > 110 * MB)
        with pytest.raises(Overloaded, match="other calls hold"):
            tight.client.solve(LARGE)
        assert (call.code(), "stalled" in call.details()) == (grpc.StatusCode.DEADLINE_EXCEEDED, True)
    eventually(lambda: tight.metrics()[HELD] == 0)


def test_a_tiny_request_for_much_memory_meets_the_budget(tight):
    with pytest.raises(
        TooLarge, match=r"15,625,000 profiles, but there is memory for .*, as the server's budget leaves"
    ):
        tight.client.solve(games.auction("first-price", [1, 0.9, 0.8], np.linspace(0, 1, 250)), select="best")


def test_long_steps_run_in_a_process_whose_death_fails_only_its_call(tight):
    crowd = games.congestion({"a": [0, 1e-4], "b": [1]}, [{"count": 11_000, "routes": [["a"], ["b"]]}])
    children = psutil.Process(tight.pid).children
    with endless(tight, crowd) as call:
        (worker,) = children()
    assert (type(call.exception()), worker.is_running()) == (Cancelled, False)
    with endless(tight, crowd) as call:
        children()[0].kill()
        assert type(call.exception(60)) is HannanError
    assert tight.client.solve(CHICKEN).status == "converged"


def test_the_soak_s_cap_kills_a_process_that_passes_it():
    greedy = [sys.executable, "-c", f"import time; kept = b'x' * {64 * MB}; time.sleep(60)"]
    with subprocess.Popen(greedy) as process:
        with pytest.raises(AssertionError, match="past the cap"), memory_cap(process.pid, 48 * MB):
            process.wait()
        assert process.returncode != 0


def test_only_a_long_verify_goes_apart():
    game = games.auction("first-price", np.ones(100), np.linspace(0, 1, 50))
    for rows, expected in ((1, False), (1000, True)):
        joint = games.Mixture(np.ones(rows), ())
        assert has_long_steps(VERIFY, {"game": game, "joint": joint}) is expected


def test_work_that_outlasts_its_trial_waits_its_turn_and_no_call_runs_for_ever(monkeypatch):
    monkeypatch.setattr(workers, "TRIAL_SECONDS", 0.01)
    pool, events = workers.Workers(Settings(workers=1, quick_workers=1, max_call_seconds=0.3)), []

    def work(name, cancel):
        events.append(f"{name} starts")
        if events.count("small starts") == 2:
            return "done"
        cancel.wait()
        events.append(f"{name} stops")
        raise Cancelled

    async def main():
        with pool.budget.hold(MB) as hold:
            calls = [
                pool.run(lambda cancel, n=name: work(n, cancel), hold, name == "small") for name in ("large", "small")
            ]
            return await asyncio.gather(*calls, return_exceptions=True)

    large, small = asyncio.run(main())
    assert (type(large), small) == (DeadlineExceeded, "done")
    assert events[-2:] == ["large stops", "small starts"]
    assert set(pool.lanes.running.values()) == {0}


def test_a_worker_process_claims_from_its_caller_s_budget():
    budget, claim = Budget(100 * MB), "hannan.runtime.memory:require_memory"
    with budget.hold(MB) as hold:
        token = account.set(hold)
        try:
            processes.call(claim, 30 * MB, "", "it", seconds=60)
            require_memory(20 * MB, "", "it")
            assert budget.held == 31 * MB
            with pytest.raises(TooLarge, match="budget leaves"):
                processes.call(claim, 200 * MB, "", "it", seconds=60)
            with budget.hold(50 * MB), pytest.raises(Overloaded):
                require_memory(60 * MB, "", "it")
        finally:
            account.reset(token)
    assert budget.held == 0


@pytest.mark.parametrize(("total", "most", "expected"), [(10**10, 2, 2), (10**10, 9, 4), (500 * MB, 9, 1)])
def test_worker_processes_keep_to_the_workers_and_the_budget(monkeypatch, total, most, expected):
    monkeypatch.setattr(processes, "_pools", processes._new_pools())
    monkeypatch.setattr(processes._Worker, "measure", lambda _: None)
    budget = Budget(total, most)

    def pid(_):
        with budget.hold(MB) as hold:
            account.set(hold)
            return processes.call("builtins:eval", "__import__('time').sleep(0.1) or __import__('os').getpid()")

    try:
        with ThreadPoolExecutor(4) as pool:
            assert len(set(pool.map(pid, range(4)))) == expected
        assert processes.resident_bytes() == expected * processes.USUAL_BYTES
        with budget.hold(total - MB):  # idle processes make way for a call
            assert processes.resident_bytes() == 0
    finally:
        processes._close()


@pytest.mark.parametrize(
    ("line", "folder", "names"),
    [
        ("0::/pod/app", "pod", ("memory.max", "memory.current", "inactive_file")),
        ("4:memory:/hidden", "memory", ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file")),
    ],
)
def test_a_container_s_limit_counts(tmp_path, line, folder, names):
    group = f"sys/fs/cgroup/{folder}"
    cache = f"{names[2]} 300\n{names[2].replace('inactive', 'active')} 20\n"
    texts = {f"{group}/{names[0]}": "9000", f"{group}/{names[1]}": "5000", f"{group}/memory.stat": cache}
    for name, text in {"proc/self/cgroup": line, f"{group}/app/{names[0]}": "max", **texts}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine_memory(tmp_path) == (9000, 4320)


def test_with_no_container_the_machine_s_memory_counts(tmp_path):
    ours, theirs = machine_memory(tmp_path), psutil.virtual_memory()
    assert ours.total == theirs.total
    assert ours.free == pytest.approx(theirs.available, rel=0.2)
