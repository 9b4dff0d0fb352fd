import asyncio
import threading

import grpc
import numpy as np
import pytest
from google.longrunning import operations_pb2, operations_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from hannan import batch, bwk, games, ranking
from hannan.client import AsyncClient, Client
from hannan.errors import Cancelled, DeadlineExceeded, InvalidInput, NotFound, TooLarge
from hannan.v1.job_service_pb2 import CollectJobRequest, Job, JobOutcome, SubmitJobRequest
from hannan.v1.job_service_pb2_grpc import JobServiceStub
from tests.service.samples import CHICKEN, FOREVER, MATCHES, PENNIES, PRICES, RANDOM, assert_same
from tests.service.servers import server_process

TASK = {"solve_game": {"game": {"costs": {"shape": [1, 2], "values": [3, 2]}}}}


@pytest.fixture(scope="module")
def server():
    with server_process(job_workers=1, max_job_bytes=2**25, insecure=True) as process:
        yield process


@pytest.fixture
def jobs(server):
    with Client(server.address, timeout=120) as client:
        yield client.jobs
        for job in client.jobs.list():
            client.jobs.delete(job)


@pytest.fixture
def channel(server, jobs):
    with grpc.insecure_channel(server.address) as channel:
        yield channel


def large_instance(arms=300_000):
    random = np.random.default_rng(0)
    return bwk.from_means(random.random(arms), random.random((arms, 1)), [250], 1000)


@pytest.mark.parametrize(
    ("method", "function", "arguments", "options"),
    [
        ("solve", games.solve, [CHICKEN, "ce", "best"], {}),
        ("solve", bwk.solve, [large_instance()], {}),
        ("solve_batch", batch.solve, [[CHICKEN, PENNIES, PRICES] * 100, "nash"], {}),
        ("bounds", games.bounds, [CHICKEN], {}),
        ("verify", games.verify, [CHICKEN, np.eye(2) / 2], {}),
        ("simulate", bwk.simulate, [PRICES], {"runs": 3, "seed": 2}),
        ("rank", ranking.rank, [MATCHES], {"resamples": 20}),
    ],
)
def test_a_job_gives_what_the_library_gives(jobs, method, function, arguments, options):
    expected, job = function(*arguments, **options), jobs.submit(method, *arguments, **options)
    for _ in range(2):
        assert_same(jobs.collect(job.name), expected)


def test_a_failed_job_raises_the_librarys_error(jobs):
    job = jobs.wait(jobs.submit("solve", CHICKEN, "nash", "gini", title="Zoë's"))
    with pytest.raises(InvalidInput) as expected:
        games.solve(CHICKEN, "nash", "gini")
    with pytest.raises(InvalidInput) as raised:
        jobs.collect(job)
    assert (job.state, job.title, job.error.args) == ("failed", "Zoë's", expected.value.args)
    assert raised.value.args == expected.value.args
    assert (job.expire_time - job.end_time).total_seconds() == pytest.approx(7 * 86400)


def test_watching_and_cancelling(jobs):
    endless, behind, last = (jobs.submit("solve", RANDOM, **options) for options in (FOREVER, FOREVER, {}))
    stop = threading.Event()
    with pytest.raises(Cancelled):
        jobs.wait(endless, progress=lambda progress: progress.done and stop.set(), cancel=stop)
    with pytest.raises(DeadlineExceeded, match="still queued"):
        jobs.collect(last, timeout=0.05)
    assert [job.state for job in jobs.list(done=False)] == ["queued", "queued", "running"]
    assert [jobs.cancel(job).state for job in (behind, endless)] == ["cancelled"] * 2
    assert jobs.collect(last).status == "converged"
    assert jobs.cancel(last).state == "succeeded"
    with pytest.raises(Cancelled):
        jobs.collect(endless)
    jobs.delete(last)
    with pytest.raises(NotFound, match="no job"):
        jobs.get(last)


def test_a_request_id_makes_one_job(server, jobs):
    instance = large_instance()

    async def together():
        async with AsyncClient(server.address) as client:
            submitted = await asyncio.gather(*(client.jobs.submit("solve", instance, request_id="a") for _ in range(3)))
            return {job.name for job in submitted}, await client.jobs.collect(submitted[0])

    names, result = asyncio.run(together())
    assert result.status == "converged"
    assert names == {jobs.submit("solve", instance, request_id="a").name} == {job.name for job in jobs.list()}
    with pytest.raises(InvalidInput, match=r"request_id: 'a' was used before"):
        jobs.submit("solve", instance, seed=1, request_id="a")


def test_jobs_take_bounded_room(jobs):
    jobs.submit("solve", RANDOM, **FOREVER)
    instance = large_instance(1_200_000)
    waiting = jobs.submit("solve", instance)
    with pytest.raises(TooLarge, match="delete some"):
        jobs.submit("solve", instance)
    jobs.delete(waiting)
    jobs.submit("solve", instance)


def test_the_standard_service_sees_jobs(channel):
    operations, own = operations_pb2_grpc.OperationsStub(channel), JobServiceStub(channel)
    names = [own.SubmitJob(iter([SubmitJobRequest(task=task)])).name for task in (TASK, TASK, {"rank": {}})]
    done, _, failed = (operations.WaitOperation(operations_pb2.WaitOperationRequest(name=name)) for name in names)
    job, outcome = Job(), JobOutcome()
    assert (done.done, done.metadata.Unpack(job), done.response.Unpack(outcome)) == (True, True, True)
    assert (job.kind, outcome.answer.solve_game.certificate.values) == ("solve_game", [2])
    assert (failed.done, failed.error.code, failed.error.message) == (True, 3, "results: is missing")

    first = operations.ListOperations(operations_pb2.ListOperationsRequest(page_size=2))
    second = operations.ListOperations(operations_pb2.ListOperationsRequest(page_token=first.next_page_token))
    assert [[each.name for each in page.operations] for page in (first, second)] == [names[:0:-1], names[:1]]
    assert second.next_page_token == ""
    for bad in ({"page_size": -1}, {"page_token": "x"}, {"filter": "state=done"}):
        with pytest.raises(grpc.RpcError, match=f"{next(iter(bad))}: "):
            operations.ListOperations(operations_pb2.ListOperationsRequest(**bad))
    with pytest.raises(grpc.RpcError, match="results: is missing"):
        list(own.CollectJob(CollectJobRequest(name=names[2])))
    assert ProtoReflectionDescriptorDatabase(channel).FindFileContainingSymbol("google.longrunning.Operations")


@pytest.mark.parametrize(
    ("messages", "text"),
    [
        ([], "task: is missing"),
        ([{"task": TASK, "title": "x" * 201}], "title: must have at most"),
        ([{"task": TASK, "data_size": 2**60}], "data_size: is"),
        ([{"task": TASK, "data_size": 2**24}, {"chunk": b"x" * 2**21}], "chunk: is missing"),
        ([{"task": TASK, "data_size": 1}, {"chunk": b"xy"}], "chunk: runs past"),
    ],
)
def test_a_broken_submission_leaves_nothing(channel, jobs, messages, text):
    for _ in range(3):  # more than there is room for, if they stayed
        with pytest.raises(grpc.RpcError, match=text):
            JobServiceStub(channel).SubmitJob(SubmitJobRequest(**message) for message in messages)
    assert jobs.list() == []


@pytest.mark.parametrize(
    ("problems", "message"),
    [([CHICKEN, "no game", PRICES], r"problems\[1\]: must be a game"), ([], "problems: is empty")],
)
def test_a_batch_job_drops_no_item_however_its_problems_are_passed(jobs, problems, message):
    with pytest.raises(InvalidInput, match=message):
        jobs.submit("solve_batch", problems)
    with pytest.raises(InvalidInput, match=message):
        jobs.submit("solve_batch", problems=problems)
