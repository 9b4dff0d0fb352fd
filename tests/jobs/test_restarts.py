import asyncio
import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hannan import games
from hannan.client import AsyncClient, Client
from hannan.errors import DeadlineExceeded, HannanError, TooLarge, Unavailable
from hannan.server.store.jobs import MAX_CRASHES
from tests.scaling.parts import wait_until
from tests.service.samples import CHICKEN, FOREVER, RANDOM, assert_same
from tests.service.servers import server_process
from tests.store.postgres import query


@contextlib.contextmanager
def served(folder, **settings):
    """The server and its jobs. It is killed at the end, unless it has been stopped."""
    with (
        server_process(data=str(folder), takeover_seconds=2, **settings) as server,
        Client(server.address, timeout=60) as client,
    ):
        yield server, client.jobs


def running(jobs):
    return {job.name for job in jobs.list() if job.state == "running"}


@pytest.mark.slow
def test_a_job_that_outlives_too_many_servers_fails_and_its_neighbour_does_not(tmp_path):
    with served(tmp_path) as (server, jobs):
        finished = jobs.wait(jobs.submit("solve", CHICKEN, request_id="first")).name
        culprit, neighbour = (jobs.submit("solve", RANDOM, **FOREVER).name for _ in range(2))
        waiting = jobs.submit("solve", RANDOM).name
        wait_until(lambda: running(jobs) == {culprit, neighbour})
        server.terminate()  # an orderly stop counts against nobody
        assert server.wait() == 0
    for crashes in range(MAX_CRASHES):
        with served(tmp_path) as (_, jobs):
            expected = {culprit} if crashes == MAX_CRASHES - 1 else {culprit, neighbour}
            wait_until(lambda: jobs.get(culprit).crashes == crashes and running(jobs) == expected)  # noqa: B023
    with served(tmp_path) as (_, jobs):
        with pytest.raises(HannanError, match=f"died {MAX_CRASHES} times"):
            jobs.collect(culprit)
        wait_until(lambda: running(jobs) == {neighbour})
        jobs.cancel(neighbour)
        assert_same(jobs.collect(waiting), games.solve(RANDOM))
        assert_same(jobs.collect(finished), games.solve(CHICKEN))
        assert jobs.submit("solve", CHICKEN, request_id="first").name == finished


def test_a_stop_that_signals_every_process_fails_no_job(tmp_path):
    """systemd's does, and the server may outlast its workers by the whole of its grace."""
    crowd = games.congestion({"a": [0, 1e-4], "b": [1]}, [{"count": 11_000, "routes": [["a"], ["b"]]}])
    with served(tmp_path) as (server, jobs):
        job = jobs.submit("solve", crowd, **FOREVER)
        wait_until(lambda: jobs.get(job).progress)
        (worker,) = psutil.Process(server.pid).children()
        for number in (signal.SIGTERM, signal.SIGINT):
            worker.send_signal(number)
        pytest.raises(DeadlineExceeded, jobs.wait, job, timeout=0.5)
        server.terminate()
        assert (server.wait(), worker.is_running()) == (0, False)
    assert query(tmp_path, "SELECT state, crashes FROM jobs") == [("queued", 0)]


def test_a_wait_outlasts_a_restart_but_not_a_server_that_stays_away(tmp_path):
    began = [threading.Event() for _ in range(3)]

    def wait(event, **options):
        with Client(server.address, **options) as client:
            return client.jobs.wait(job, progress=lambda _: event.set(), timeout=60)

    async def wait_async(event):
        async with AsyncClient(server.address) as client:
            return await client.jobs.wait(job, progress=lambda _: event.set(), timeout=60)

    with ThreadPoolExecutor(3) as pool:
        with served(tmp_path) as (server, jobs):
            job = jobs.submit("solve", RANDOM, **FOREVER)
            patient = pool.submit(wait, began[0]), pool.submit(asyncio.run, wait_async(began[1]))
            hasty = pool.submit(wait, began[2], retry_seconds=0.3)
            wait_until(lambda: all(event.is_set() for event in began))
        with pytest.raises(Unavailable, match="the job is kept"):
            hasty.result()
        with served(tmp_path, listen=server.address) as (_, jobs):
            jobs.cancel(job)
            assert [each.result().state for each in patient] == ["cancelled"] * 2


def test_ended_jobs_expire_and_free_their_place_and_their_disk(tmp_path):
    with served(tmp_path, max_jobs=2, keep_job_seconds=1) as (_, jobs):
        endless, other = (jobs.submit("solve", RANDOM, **FOREVER) for _ in range(2))
        with pytest.raises(TooLarge, match="at most 2 jobs"):
            jobs.submit("solve", CHICKEN)
        jobs.cancel(other)
        wait_until(lambda: [job.name for job in jobs.list()] == [endless.name])
        jobs.delete(jobs.submit("solve", CHICKEN))
        jobs.delete(endless)
        wait_until(lambda: not query(tmp_path, "SELECT number FROM jobs UNION ALL SELECT job FROM job_parts"))
