"""Taking in a job, straight into the store."""

import asyncio
import contextlib
import hashlib
from collections.abc import AsyncIterator

from hannan.errors import InvalidInput, Unavailable
from hannan.model import validate
from hannan.server.jobs.runner import Jobs, in_parts
from hannan.server.memory_budget import estimate
from hannan.server.settings import Settings
from hannan.server.store import jobs as table
from hannan.server.store.jobs import PART_BYTES, Record, Role
from hannan.server.store.replies import MAX_ID_LENGTH
from hannan.server.transfers import each_chunk, read_head
from hannan.v1.job_service_pb2 import SubmitJobRequest

MAX_TITLE_LENGTH = 200


async def submit(jobs: Jobs, requests: AsyncIterator[bytes]) -> Record:
    """The job that these messages make or, if they repeat a request id, the one that they made before."""
    data = await anext(requests, b"")
    with jobs.budget.hold(estimate(len(data))):
        head = read_head(data, jobs.settings, SubmitJobRequest)
        jobs.budget.require_fit(estimate(head.task.ByteSize(), head.data_size))
        return await _store(jobs, head, _in_full_parts(head.data_size, requests, jobs.settings))


async def _store(jobs: Jobs, head: SubmitJobRequest, data: AsyncIterator[bytes]) -> Record:
    validate.text(head.request_id, "request_id", MAX_ID_LENGTH)
    validate.text(head.title, "title", MAX_TITLE_LENGTH)
    if head.chunk:
        raise InvalidInput("chunk", "must come in a message of its own, after the task")
    task = await asyncio.to_thread(head.task.SerializeToString, deterministic=True)
    digest = await asyncio.to_thread(hashlib.blake2b, task, digest_size=16)

    if earlier := await jobs.stored(table.with_request_id, head.request_id):
        async for part in data:
            digest.update(part)
        return table.as_repeat(earlier, head.request_id, digest.digest())

    size = len(task) + head.data_size + len(head.note)
    begun = jobs.stored(table.begin, head.title, head.task, size, jobs.settings.max_jobs, jobs.settings.max_job_bytes)
    try:
        number, position = await asyncio.shield(begun), 0
        await jobs.write(number, Role.TASK, in_parts(task))
        await jobs.write(number, Role.NOTE, in_parts(head.note))
        async for part in data:
            digest.update(part)
            await jobs.write(number, Role.TASK_DATA, [part], position)
            position += 1
        return await jobs.change(lambda database: table.enqueue(database, number, head.request_id, digest.digest()))
    finally:
        await asyncio.shield(_drop_unless_queued(jobs, begun))


async def _drop_unless_queued(jobs: Jobs, begun: asyncio.Future[int]) -> None:
    with contextlib.suppress(InvalidInput, Unavailable):  # it never began, or the next start will drop it
        number = await begun
        await jobs.change(lambda database: table.delete(database, number, only_if_arriving=True))


async def _in_full_parts(size: int, requests: AsyncIterator[bytes], settings: Settings) -> AsyncIterator[bytes]:
    pending = bytearray()
    async for chunk in each_chunk(size, requests, settings, SubmitJobRequest):
        pending += chunk
        while len(pending) >= PART_BYTES:
            yield bytes(pending[:PART_BYTES])
            del pending[:PART_BYTES]
    if pending:
        yield bytes(pending)
