"""JobService, and the standard google.longrunning.Operations service over the same jobs."""

import asyncio
import functools
import hashlib
import re
from collections.abc import AsyncIterator, Callable

from google.longrunning import operations_proto_pb2 as operations_pb2
from google.protobuf.descriptor import ServiceDescriptor

from hannan.errors import Cancelled, InvalidInput
from hannan.model import validate
from hannan.server.callers import caller
from hannan.server.handlers import Context, Method, parse
from hannan.server.jobs.runner import Jobs, in_parts
from hannan.server.memory_budget import estimate
from hannan.server.settings import Settings
from hannan.server.store import Database
from hannan.server.store import jobs as table
from hannan.server.store.jobs import PART_BYTES, Record, Role, State
from hannan.server.store.replies import MAX_ID_LENGTH
from hannan.server.transfers import each_chunk, read_head, reading, write_in_time
from hannan.v1.common_pb2 import Error
from hannan.v1.job_service_pb2 import CollectJobRequest, CollectJobResponse, Job, JobOutcome, JobState, SubmitJobRequest
from hannan.wire.calls import JOB_SERVICE, OPERATIONS
from hannan.wire.errors import DETAILS_KEY, to_status

MAX_TITLE_LENGTH = 200
PAGE_SIZE = 50
MAX_PAGE_SIZE = 500
MAX_WAIT_SECONDS = 60.0

_FOR_EVER = 1e11  # seconds; a Timestamp ends with the year 9999


def job_services(jobs: Jobs) -> dict[ServiceDescriptor, dict[str, Method]]:
    own = _Methods(jobs)
    return {
        JOB_SERVICE: {"SubmitJob": own.submit, "CollectJob": own.collect},
        OPERATIONS: {
            "GetOperation": own.get,
            "WaitOperation": own.wait,
            "ListOperations": own.list,
            "CancelOperation": own.cancel,
            "DeleteOperation": own.delete,
        },
    }


class _Methods:
    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    async def submit(self, requests: AsyncIterator[bytes], context: Context) -> bytes:
        async with reading(requests) as messages:
            return self._job(await _submit(self._jobs, messages)).SerializeToString()

    async def collect(self, request: bytes, context: Context) -> None:
        record = await self._find(parse(CollectJobRequest, request).name)
        if record.state != State.SUCCEEDED:
            raise record.failure or InvalidInput("name", f"the job is still {record.state}; wait for it first")
        sizes = await self._jobs.stored(table.sizes, record.name)
        write = functools.partial(write_in_time, context, self._jobs.settings)
        await write(CollectJobResponse(data_size=sizes[Role.ANSWER_DATA]).SerializeToString())
        for role, field in ((Role.ANSWER, "answer"), (Role.ANSWER_DATA, "chunk"), (Role.NOTE, "note")):
            async for part in self._jobs.read(record.name, role):
                await write(CollectJobResponse(**{field: part}).SerializeToString())  # type: ignore[arg-type]

    async def get(self, request: bytes, context: Context) -> bytes:
        name = parse(operations_pb2.GetOperationRequest, request).name
        return await self._with_answer(await self._find(name))

    async def wait(self, request: bytes, context: Context) -> bytes:
        asked = parse(operations_pb2.WaitOperationRequest, request)
        seconds = asked.timeout.seconds + asked.timeout.nanos / 1e9 if asked.HasField("timeout") else MAX_WAIT_SECONDS
        seconds = min(validate.number(seconds, "timeout", least=0), MAX_WAIT_SECONDS)
        return await self._with_answer(await self._jobs.wait(asked.name, caller.get().job_owner, seconds))

    async def list(self, request: bytes, context: Context) -> bytes:
        asked = parse(operations_pb2.ListOperationsRequest, request)
        size = min(validate.count(asked.page_size, "page_size") or PAGE_SIZE, MAX_PAGE_SIZE)
        if not re.fullmatch("[0-9]{0,18}", asked.page_token):
            raise InvalidInput("page_token", "is not one that this server gave")
        filters = {"": None, "done=true": True, "done=false": False}
        if (wanted := "".join(asked.filter.lower().split())) not in filters:
            raise InvalidInput("filter", f"must be done=true or done=false, not {asked.filter[:60]!r}")
        before = int(asked.page_token or validate.MAX_COUNT)
        records = await self._jobs.stored(table.page, before, size + 1, filters[wanted], caller.get().job_owner)
        token = str(records[size - 1].number) if len(records) > size else ""
        operations = [self._operation(record) for record in records[:size]]
        return bytes(
            operations_pb2.ListOperationsResponse(operations=operations, next_page_token=token).SerializeToString()
        )

    async def cancel(self, request: bytes, context: Context) -> bytes:
        name = parse(operations_pb2.CancelOperationRequest, request).name
        return await self._change(name, lambda db, record: table.end(db, record, Cancelled("the job was cancelled")))

    async def delete(self, request: bytes, context: Context) -> bytes:
        name = parse(operations_pb2.DeleteOperationRequest, request).name
        return await self._change(name, table.delete)

    async def _find(self, name: str) -> Record:
        return await self._jobs.stored(table.find, name, caller.get().job_owner)

    async def _change(self, name: str, work: Callable[[Database, Record], object]) -> bytes:
        owner = caller.get().job_owner
        await self._jobs.change(lambda database: work(database, table.find(database, name, owner)))
        return b""  # google.protobuf.Empty

    async def _with_answer(self, record: Record) -> bytes:
        is_small = record.state == State.SUCCEEDED and record.size <= table.PART_BYTES
        answer = await self._jobs.stored(table.read_part, record.name, Role.ANSWER, 0) if is_small else b""
        return bytes(self._operation(record, answer).SerializeToString())

    def _operation(self, record: Record, answer: bytes = b"") -> operations_pb2.Operation:
        operation = operations_pb2.Operation(name=record.name, done=record.ended is not None)
        operation.metadata.Pack(self._job(record))
        if failure := record.failure:
            _, _, trailers = to_status(failure)
            operation.error.ParseFromString(dict(trailers)[DETAILS_KEY])
        elif operation.done:
            outcome = JobOutcome(size=record.size)
            if answer:
                outcome.answer.ParseFromString(answer)
            operation.response.Pack(outcome)
        return operation

    def _job(self, record: Record) -> Job:
        progress = self._jobs.progress(record)
        job = Job(
            name=record.name,
            title=record.title,
            kind=record.kind,
            has_tolerance=bool(record.has_tolerance),
            state=JobState.Value(f"JOB_STATE_{record.state.upper()}"),
            crashes=record.crashes,
            progress=progress and vars(progress),  # type: ignore[arg-type]
            error=None if record.error is None else Error.FromString(record.error),
        )
        expires = record.ended and record.ended + min(self._jobs.settings.keep_job_seconds, _FOR_EVER)
        stamps = job.create_time, job.start_time, job.end_time, job.expire_time
        for stamp, seconds in zip(stamps, (record.created, record.started, record.ended, expires), strict=True):
            if seconds is not None:
                stamp.FromMicroseconds(int(seconds * 1e6))
        return job


async def _submit(jobs: Jobs, requests: AsyncIterator[bytes]) -> Record:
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

    owner = caller.get().job_owner
    if earlier := await jobs.stored(table.with_request_id, head.request_id):
        async for part in data:
            digest.update(part)
        return table.as_repeat(earlier, head.request_id, digest.digest(), owner)

    ((kind, request),) = head.task.ListFields()
    async with jobs.receiving(
        title=head.title,
        kind=kind.name,
        has_tolerance=int("tolerance" in request.DESCRIPTOR.fields_by_name and request.HasField("tolerance")),
        size=len(task) + head.data_size + len(head.note),
        owner=caller.get().name,
    ) as record:
        await jobs.write(record, Role.TASK, in_parts(task))
        await jobs.write(record, Role.NOTE, in_parts(head.note))
        position = 0
        async for part in data:
            digest.update(part)
            await jobs.write(record, Role.TASK_DATA, [part], position)
            position += 1
        return await jobs.stored(table.enqueue, record, head.request_id, digest.digest(), owner)


async def _in_full_parts(size: int, requests: AsyncIterator[bytes], settings: Settings) -> AsyncIterator[bytes]:
    pending = bytearray()
    async for chunk in each_chunk(size, requests, settings, SubmitJobRequest):
        pending += chunk
        while len(pending) >= PART_BYTES:
            yield bytes(pending[:PART_BYTES])
            del pending[:PART_BYTES]
    if pending:
        yield bytes(pending)
