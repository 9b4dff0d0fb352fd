"""A real scheduler, and worker processes, on loopback alone."""

import pickletools
import socket
import threading
from pathlib import Path

import distributed
import psutil
import pytest
from click.testing import CliRunner

from hannan import batch, bwk, ranking
from hannan.cli.app import app
from hannan.client import Client
from hannan.errors import Cancelled, Unavailable
from hannan.runtime import cluster as dask_mapping
from tests.scaling.parts import wait_until
from tests.service import samples
from tests.service.samples import assert_same
from tests.service.servers import server_process


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster


@pytest.fixture
def address(cluster):
    return cluster.scheduler_address


def workers(cluster):
    return [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]


def busy_threads(address):
    with distributed.Client(address, set_as_default=False) as client:
        return sum(client.run(lambda dask_worker: len(dask_worker.active_threads)).values())


def test_the_cluster_listens_on_loopback_alone(cluster):
    sockets = [each for process in (psutil.Process(), *workers(cluster)) for each in process.net_connections()]
    assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_results_are_those_of_this_machine(cluster, address):
    before = cluster.scheduler.n_tasks
    problems = [samples.PENNIES, samples.CHICKEN, samples.PRICES, "junk"] * 3
    assert_same(batch.solve(problems, "nash", scheduler=address), batch.solve(problems, "nash"))
    assert cluster.scheduler.n_tasks - before >= 9
    options = {"resamples": 100, "seed": 4}
    assert_same(ranking.rank(samples.MATCHES, **options, scheduler=address), ranking.rank(samples.MATCHES, **options))
    assert cluster.scheduler.n_tasks - before >= 16


def test_the_command_line_and_a_server_use_the_cluster(cluster, address):
    line = ["solve", *[str(Path(__file__).parents[2] / "examples/crossing.json")] * 4, "--no-check"]
    expected = CliRunner().invoke(app, line).output
    with server_process(scheduler=address) as server, Client(server.address, timeout=60) as client:
        for where in (["--scheduler", address], ["--server", server.address]):
            before = cluster.scheduler.n_tasks
            assert CliRunner().invoke(app, [*line, *where]).output == expected
            assert cluster.scheduler.n_tasks - before >= 4
        before = cluster.scheduler.n_tasks
        assert client.jobs.collect(client.jobs.submit("rank", samples.MATCHES, resamples=64)).resamples == 64
        assert cluster.scheduler.n_tasks - before >= 4


def test_cancelling_frees_the_workers(address):
    cancel = threading.Event()

    def cancel_once_busy(_):
        if busy_threads(address) == 2:
            cancel.set()

    with pytest.raises(Cancelled):
        batch.solve(
            [samples.RANDOM] * 4, **samples.FOREVER, scheduler=address, progress=cancel_once_busy, cancel=cancel
        )
    wait_until(lambda: busy_threads(address) == 0)


def test_killing_a_worker_midway_changes_nothing(cluster, address):
    instance, killed = bwk.scenarios.pricing(horizon=20_000, stock=4000), []
    expected = bwk.simulate(instance, runs=40, seed=5)

    def kill_one(progress):
        if 0 < progress.done < progress.total and not killed:
            killed.append(workers(cluster)[0])
            killed[0].kill()

    assert_same(bwk.simulate(instance, runs=40, seed=5, scheduler=address, progress=kill_one), expected)
    assert len(killed) == 1


def test_the_scheduler_needs_no_hannan(cluster, address, monkeypatch):
    """It runs in this process, where whatever it unpickles can be seen."""
    seen, loads = [], distributed.protocol.pickle.loads
    monkeypatch.setattr(
        distributed.protocol.pickle, "loads", lambda x, **more: seen.append(bytes(x)) or loads(x, **more)
    )
    batch.solve([samples.CHICKEN], scheduler=address)
    names = {name for data in seen for _, name, _ in pickletools.genops(data) if isinstance(name, str)}
    assert "call" in names
    assert not [name for name in names if name.startswith("hannan.")]


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(dask_mapping, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match=r"cannot reach a Dask scheduler at 127\.0\.0\.1"):
            batch.solve([samples.CHICKEN], scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
