"""Calls whose answers go missing are sent again, and an error never says more than is known."""

import asyncio
import contextlib
import functools
import re
import signal
import socket
import subprocess
import sys
import threading
from unittest.mock import Mock

import pytest

from hannan import games
from hannan.client import AsyncClient, Client, learners, retries
from hannan.errors import DeadlineExceeded, InvalidInput, NotFound, Unavailable
from tests.cli.conftest import Hannan
from tests.service.proxies import proxied
from tests.service.samples import CHICKEN
from tests.service.servers import server_process

SHOP = {"arms": 2, "budgets": [100], "horizon": 100, "max_consumption": [1]}


@pytest.fixture(scope="module")
def server():
    with server_process(insecure=True) as process:
        yield process


@pytest.fixture
def proxy(server):
    with proxied(server.address) as proxy, Client(proxy.address) as proxy.client:
        yield proxy


@contextlib.contextmanager
def nobody():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def test_calls_get_through_a_proxy_that_fails_and_count_once(proxy):
    client = proxy.client
    proxy.plan("CreateLearner", *["refuse"] * 3, "lose", "pass")
    shop = client.create_learner("through", **SHOP)
    proxy.plan("TopUp", "lose", "lose", "pass")
    shop.top_up([5])
    assert shop.state().budgets[0] == 105
    proxy.plan("SubmitJob", "lose", "pass")
    job = client.jobs.submit("solve", CHICKEN, note=b"kept")
    assert [each.name for each in client.jobs.list()] == [job.name]
    for method, fate in (("WaitOperation", "refuse"), ("CollectJob", "refuse"), ("CollectJob", "cut")):
        proxy.plan(method, fate, "pass")
        result, note = client.jobs.collect_with_note(job)
        assert (result.status, note) == ("converged", b"kept")
    proxy.plan("DeleteOperation", "lose", "pass")
    client.jobs.delete(job)
    pytest.raises(NotFound, client.jobs.delete, job)
    with nobody() as down, Client(f"{down},{proxy.address}") as client:
        client._connection.endpoint = client._connection.endpoints[0]  # an attempt that was never sent deletes nothing
        pytest.raises(NotFound, client.jobs.delete, job)


def test_an_error_says_when_a_change_may_have_been_made(proxy):
    shop = proxy.client.create_learner("doubted", **SHOP)
    proxy.plan("TopUp", "lose", "refuse")
    with pytest.raises(Unavailable, match="may have taken effect; repeat it with request_id=") as caught:
        shop.top_up([5], timeout=0.5)
    proxy.plan("GetLearner", "lose")
    assert not pytest.raises(Unavailable, shop.state, timeout=0.2).value.in_doubt
    proxy.plan("TopUp", "pass")
    shop.top_up([5], request_id=caught.value.request_id)
    assert shop.state().budgets[0] == 105
    with nobody() as address, Client(address, timeout=0.2) as client:
        error = pytest.raises(Unavailable, client.delete_learner, "doubted").value
    assert (error.in_doubt, "may have" in str(error)) == (False, False)


@pytest.mark.parametrize("failing", ["TopUp", "whatever follows it"])
def test_the_command_gives_the_id_under_which_to_run_it_again(proxy, monkeypatch, failing):
    shop, seen = proxy.client.create_learner(failing, **SHOP), []
    monkeypatch.setattr(learners, "PATIENCE", 0.1)

    def fate(method):
        seen.append(method)
        return "lose" if method == failing or "TopUp" in seen[:-1] else "pass"

    proxy.fate, line = fate, ["learner", "top-up", failing, "5", "--server", proxy.address]
    advice = re.search(r"may have been made; run the command again with (\S+) (\w+)", Hannan()(*line, code=1).stderr)
    proxy.plan("TopUp", "pass")
    Hannan()(*line, *advice.groups())
    assert shop.state().budgets[0] == 105


def test_the_command_gives_that_id_when_it_is_interrupted(proxy):
    shop, arrived, ended = proxy.client.create_learner("hung", **SHOP), threading.Event(), threading.Event()

    def fate(method):
        if method == "TopUp":
            arrived.set()
            ended.wait(60)
        return "pass"

    proxy.fate, line = fate, ["learner", "top-up", "hung", "5", "--server", proxy.address]
    main = "import signal, hannan.cli; signal.signal(signal.SIGINT, signal.default_int_handler); hannan.cli.main()"
    with subprocess.Popen([sys.executable, "-c", main, *line], stderr=subprocess.PIPE, text=True) as command:
        assert arrived.wait(60)
        command.send_signal(signal.SIGINT)
        said = command.communicate()[1]
    ended.set()
    assert command.returncode == 130
    Hannan()(*line, *re.search(r"run the command again with (\S+) (\w+)", said).groups())
    assert shop.state().budgets[0] == 105


@pytest.mark.parametrize(
    ("line", "step", "error"),
    [
        ("learner create unseen --actions 2", "show", OSError(28, "the disk is full")),
        ("learner create unsaved --actions 2 --out it.json", "save", InvalidInput("it.json", "the disk is full")),
        ("job submit solve game.json", "show", OSError(28, "the disk is full")),
    ],
)
def test_the_command_gives_that_id_when_it_cannot_print_or_save(server, monkeypatch, tmp_path, line, step, error):
    monkeypatch.chdir(tmp_path)
    games.write(CHICKEN, "game.json")
    monkeypatch.setattr(f"hannan.cli.run.{step}", Mock(side_effect=error))
    said = Hannan()(*line.split(), "--server", server.address, code=1).stderr
    assert "the disk is full. The change may have been made" in said


def test_a_client_leaves_a_replica_that_is_down_or_silent(server, monkeypatch):
    monkeypatch.setattr(retries, "SILENCE_SECONDS", 0.2)
    with nobody() as down, Client(f"{down}, {server.address}") as client:
        client._connection.endpoint = client._connection.endpoints[0]
        assert client.solve(CHICKEN).status == "converged"
    with server_process(insecure=True) as frozen, Client(f"{frozen.address},{server.address}") as client:
        client._connection.endpoint = client._connection.endpoints[0]
        assert client.learners() == []
        frozen.send_signal(signal.SIGSTOP)
        assert client.create_online_learner("moved", 2).decide().id

        monkeypatch.setattr(retries, "SILENCE_SECONDS", 60)  # so that the caller's own timeout comes first
        for call in (client.learners, functools.partial(client.solve, CHICKEN)):
            client._connection.endpoint = client._connection.endpoints[0]
            pytest.raises(DeadlineExceeded, call, timeout=0.1)
            assert call(timeout=20)


@pytest.mark.slow
def test_a_burst_of_calls_is_answered_whole(server):
    async def main():
        async with AsyncClient(server.address) as client:
            await client.solve(CHICKEN)
            server.send_signal(signal.SIGSTOP)  # so that they all wait in gRPC, however fast the server is
            calls = [asyncio.create_task(client.solve(CHICKEN)) for _ in range(1500)]
            await asyncio.sleep(0.5)
            server.send_signal(signal.SIGCONT)
            return {result.status for result in await asyncio.gather(*calls)}

    assert asyncio.run(main()) == {"converged"}
