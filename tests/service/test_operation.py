"""Settings, logs, metrics, health, and the ways that a server ends."""

import asyncio
import dataclasses
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import grpc
import psutil
import pytest
from click.testing import CliRunner
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from hannan import games
from hannan.cli.app import app
from hannan.cli.commands import serve
from hannan.client import Client
from hannan.errors import Unavailable
from hannan.server import Settings, running, serving, warming
from hannan.server.settings import variable
from hannan.v1.games_pb2 import SolveGameRequest
from hannan.v1.solver_service_pb2_grpc import SolverServiceStub
from tests.service.samples import CHICKEN, FOREVER, RANDOM
from tests.service.servers import eventually, logged_server, server_process


def settings_of(monkeypatch, *flags, **environment):
    seen = []
    monkeypatch.setattr(serve, "serve", seen.append)
    result = CliRunner().invoke(app, ["serve", *flags], env=environment)
    return seen[0] if seen else result.stderr


def test_a_flag_beats_its_variable_which_beats_the_default(monkeypatch):
    assert settings_of(monkeypatch) == Settings()
    environment = {"HANNAN_MAX_QUEUE": "7", "HANNAN_WORKERS": "9", "HANNAN_WARM": "false", "HANNAN_TOKEN": "abc"}
    settings = settings_of(monkeypatch, "--workers", "3", "--memory-budget", "1.5 GiB", **environment)
    assert settings == Settings(max_queue=7, workers=3, warm=False, token="abc", memory_budget=3 * 2**29)
    assert settings_of(monkeypatch, HANNAN_MEMORY_BUDGET="500mb", HANNAN_INSECURE="0").memory_budget == 500_000_000
    assert "--workers: must be at least 1" in settings_of(monkeypatch, HANNAN_WORKERS="0")
    assert "is not a size" in settings_of(monkeypatch, "--memory-budget", "lots")


def test_the_manual_lists_every_setting():
    manual = Path("docs/reference/server.md").read_text()
    for field in dataclasses.fields(Settings):
        name = field.name.replace("_", "-")
        assert any(spelling in manual for spelling in (f"`--{name}`", f"`--no-{name}`", f"`{variable(field)}`")), name


def test_calls_are_logged_and_counted_under_their_ids():
    with logged_server() as server, Client(server.address) as client, grpc.insecure_channel(server.address) as channel:
        client.solve(CHICKEN)
        learner = client.create_learner('a "b"', arms=2, budgets=[5], horizon=5, max_reward=1, max_consumption=[1])
        learner.observe(learner.decide(), reward=1, consumption=[1])
        failed = SolverServiceStub(channel).SolveGame.future(SolveGameRequest(), metadata=[("x-request-id", "order-7")])
        assert dict(failed.trailing_metadata())["x-request-id"] == "order-7"
        line = server.logged(request_id="order-7")
        assert (line["code"], line["error"]) == ("INVALID_ARGUMENT", "game: is missing")
        assert len(server.logged(code="OK", method=line["method"])["request_id"]) == 16
        metrics = server.metrics(token=Path(server.logged(event="started")["token_file"]).read_text().strip())
        assert metrics["hannan_calls_total", ("OK", line["method"], "")] == 1
        assert metrics["hannan_call_seconds_count", (line["method"],)] == 2
        assert metrics["hannan_learner_spent", ('a "b"', "1")] == 1


def test_a_log_that_nobody_reads_holds_up_no_call():
    with (
        server_process(stderr=subprocess.PIPE, log_level="info") as server,
        grpc.insecure_channel(server.address) as channel,
    ):
        for _ in range(600):  # twice what a pipe holds
            assert (
                channel.unary_unary("/hannan.v1.SolverService/Verify").future(b"\xff", timeout=30).code().name
                == "INVALID_ARGUMENT"
            )
        server.terminate()
        assert server.wait(60) == 0


def test_solving_turns_healthy_only_when_warm_and_learners_at_once(monkeypatch, tmp_path):
    async def main():
        warm = asyncio.Event()
        monkeypatch.setattr(serving, "warm_up", warm.wait)
        async with running(Settings("127.0.0.1:0", tmp_path)) as address, grpc.aio.insecure_channel(address) as channel:
            health = HealthStub(channel)
            learners = await health.Check(HealthCheckRequest(service="hannan.v1.LearnerService"))
            watch = health.Watch(HealthCheckRequest())
            cold = await watch.read()
            warm.set()
            return [
                HealthCheckResponse.ServingStatus.Name(reply.status) for reply in (learners, cold, await watch.read())
            ]

    assert asyncio.run(main()) == ["SERVING", "NOT_SERVING", "SERVING"]


def test_the_warm_up_s_problems_are_valid():
    warming.exercise()


def test_sigterm_lets_a_call_finish_refuses_new_ones_and_a_second_ends_it():
    with logged_server() as server, Client(server.address, timeout=120) as client:
        client.solve(RANDOM, **FOREVER | {"rounds": 1})
        started, errors = threading.Event(), []

        def endless():
            try:
                client.solve(RANDOM, **FOREVER, progress=lambda _: started.set())
            except Unavailable as error:
                errors.append(error)

        (thread := threading.Thread(target=endless)).start()
        assert started.wait(60)
        signals = iter([signal.SIGTERM])
        result = client.solve(RANDOM, **FOREVER, time_limit=0.3, progress=lambda _: [*map(server.send_signal, signals)])
        assert (result.status, server.logged(event="draining")["calls"]) == ("time_limit", 2)
        with pytest.raises(Unavailable):
            client.solve(CHICKEN)
        assert not errors
        server.terminate()
        thread.join()
        assert (server.wait(60), len(errors)) == (0, 1)


def test_no_worker_outlives_sigkill():
    crowd = games.congestion({"a": [0, 1e-4], "b": [1]}, [{"count": 11_000, "routes": [["a"], ["b"]]}])
    with server_process() as server, Client(server.address, timeout=120) as client:
        workers = []

        def kill(_):
            if not workers:
                workers.extend(psutil.Process(server.pid).children())
                server.kill()

        with pytest.raises(Unavailable):
            client.solve(crowd, **FOREVER, progress=kill)
    assert workers
    eventually(lambda: not any(map(is_alive, workers)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_kernels_are_kept_with_the_data_when_nowhere_else_can_be_written(tmp_path):
    """A file stands where each of numba's folders would go, which stops root too."""
    (tmp_path / "__pycache__").touch()
    (tmp_path / "own.py").write_text("from hannan.runtime.jit import kernel\n@kernel\ndef one():\n    return 1\n")
    code = "from hannan.server.warming import keep_kernels_in; keep_kernels_in('kernels'); import own; own.one()"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_CACHE")}
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME"), str(tmp_path / "__pycache__"))
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment | blocked, check=True)
    assert list((tmp_path / "kernels").rglob("own.one*"))


def test_a_probe_needs_no_token_and_learns_only_the_health():
    with logged_server(health="127.0.0.1:0", token="s3cret") as server:
        probe = ["--server", server.logged(event="started")["health"]]
        assert CliRunner().invoke(app, ["health", *probe]).output == "SERVING\n"
        assert "no service 'Solver'" in CliRunner().invoke(app, ["health", *probe, "--service", "Solver"]).stderr
        assert "UNIMPLEMENTED" in CliRunner().invoke(app, ["learner", "list", *probe]).stderr
    assert CliRunner().invoke(app, ["health", *probe]).exit_code == 1


@pytest.mark.slow
def test_kernels_that_came_with_a_read_only_install_are_used(tmp_path):
    (tmp_path / "own.py").write_text("from hannan.runtime.jit import kernel\n@kernel\ndef one():\n    return 1\n")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_CACHE")}
    subprocess.run([sys.executable, "-c", "import own; own.one()"], cwd=tmp_path, env=environment, check=True)
    code = "import os, own; os.access = lambda *_: False; own.one()"  # root may write anywhere
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=environment | {"NUMBA_CACHE_DIR": "new"}, check=True)
    assert not list((tmp_path / "new").rglob("own.one*"))
