"""What only a client has: deadlines, interrupts, a server that is not there, and a light import."""

import asyncio
import inspect
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from hannan import games
from hannan.client import AsyncClient, Client
from hannan.errors import DeadlineExceeded, InvalidInput, TooLarge, Unavailable
from hannan.model.batch import BUNDLE_PROBLEMS
from tests.service.samples import CHICKEN, FOREVER, PENNIES, RANDOM

STREAMED = [{}, {"progress": lambda _: None}]


@pytest.mark.parametrize("streamed", STREAMED)
def test_a_deadline_stops_the_server(remote, streamed):
    with pytest.raises(DeadlineExceeded):
        remote.solve(RANDOM, **FOREVER, **streamed, timeout=0.05)
    assert remote.solve(CHICKEN, timeout=1e30).status == "converged"


@pytest.mark.parametrize("streamed", STREAMED)
def test_ctrl_c_stops_the_server(client, streamed):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C
    threading.Timer(0.1, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        client.solve(RANDOM, **FOREVER, **streamed)
    assert client.solve(CHICKEN).status == "converged"


@pytest.mark.parametrize("streamed", STREAMED)
def test_cancelling_a_task_stops_the_server(server, streamed):
    async def main():
        async with AsyncClient(server.address, timeout=120) as client:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(client.solve(RANDOM, **FOREVER, **streamed), 0.05)
            return await client.solve(CHICKEN)

    assert asyncio.run(main()).status == "converged"


def test_a_deadline_stops_the_bundles_that_run_in_other_processes(remote):
    settled_at_once = [games.from_costs([[0]])] * BUNDLE_PROBLEMS
    endless = {"algorithm": "hedge", "tolerance": 1e-300, "rounds": 10**15}
    with pytest.raises(DeadlineExceeded):
        remote.solve_batch([*settled_at_once, PENNIES], **endless, timeout=0.5)
    assert remote.solve(CHICKEN).status == "converged"


def test_a_refusal_in_the_middle_of_an_upload_is_reported(remote):
    game = games.from_costs(np.zeros((2, 2000, 2000)))
    for _ in range(10):  # the refusal races with the next chunk
        with pytest.raises(TooLarge, match="this server's limit is 16,777,216"):
            remote.solve(game)


def test_threads_share_a_client(client):
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda k: client.solve(games.from_costs([[k]]), **STREAMED[k % 2]), range(20))
        assert [result.values[0] for result in results] == list(range(20))


@pytest.mark.parametrize("streamed", STREAMED)
def test_no_server_is_unavailable(streamed):
    async def main(address):
        async with AsyncClient(address) as client:
            await client.solve(CHICKEN, **streamed)

    with socket.socket() as held:  # bound, so that nothing else takes the port, but not listening
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}"
        with Client(address) as client, pytest.raises(Unavailable, match=address):
            client.solve(CHICKEN, **streamed)
        with pytest.raises(Unavailable, match=address):
            asyncio.run(main(address))


@pytest.mark.parametrize("address", ["localhost", "50051", ":1", "http://localhost:1", "localhost:65536", "::1:5", 7])
def test_a_bad_address_is_named(address):
    with pytest.raises(InvalidInput, match=r"^address: must be"):
        Client(address)


def test_the_client_loads_no_solver(server):
    script = f"""
import sys
from hannan.client import Client
from tests.service.samples import *
with Client({server.address!r}) as client:
    client.verify(CHICKEN, client.solve(CHICKEN))
    client.bounds(AUCTION), client.solve_batch([ROADS, PRICES]), client.simulate(PRICES, runs=1), client.rank(RATES)
print(*{{"numba", "scipy", "highspy", "cvxpy", "nashpy"}} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout == "\n"


def test_the_asyncio_client_s_methods_are_coroutine_functions():
    async def main():
        await mock.create_autospec(AsyncClient, instance=True).create_learner("a")
        async with AsyncClient("127.0.0.1:1") as client:
            assert all(map(inspect.iscoroutinefunction, (client.solve, client.learners, client.jobs.wait)))

    asyncio.run(main())
    assert not inspect.iscoroutinefunction(Client.learners)
