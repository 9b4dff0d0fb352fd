"""Jobs: computations that the server keeps, to be watched and collected later by anyone who has their name."""

import asyncio
import builtins
import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args

import grpc
from google.longrunning import operations_proto_pb2 as operations_pb2
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message

from hannan.client import methods
from hannan.client.connection import Connection, is_lost
from hannan.client.job import Job as Job
from hannan.client.job import JobState as JobState
from hannan.client.waiting import Lost, Wait
from hannan.errors import HannanError, InvalidInput
from hannan.model import validate
from hannan.model.batch import as_problems
from hannan.runtime.driver import OnProgress
from hannan.v1 import job_service_pb2 as job_pb2
from hannan.v1.solver_service_pb2 import Answer
from hannan.wire.calls import BATCH_SOLVE, CALLS
from hannan.wire.encoding import encode
from hannan.wire.jobs import JOB_SERVICE, OPERATIONS
from hannan.wire.results import decode_result
from hannan.wire.tensors import Packer, Unpacker

MethodName = Literal["solve", "solve_batch", "bounds", "verify", "simulate", "rank"]

_METHODS = get_args(MethodName)
_WATCH_SECONDS = 0.2  # between two looks at a job's progress and the caller's `cancel`
_WAIT_SECONDS = 2.0


class Collected(NamedTuple):
    result: Any
    note: bytes


class Jobs:
    """A client's `jobs`. A `job` is a Job or its name."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._has_answered = False

    def submit(
        self,
        method: MethodName,
        /,
        *arguments: Any,
        title: str = "",
        request_id: str = "",
        note: bytes = b"",
        **options: Any,
    ) -> Job:
        """Have the server do later what the client's method of this name does, and return once the job is on its disk.

        While a job with this `request_id` is kept, the same submission returns it and starts no other. `note` is kept
        for whoever calls `collect_with_note`.
        """
        if method not in _METHODS:
            raise InvalidInput("method", f"must be one of {', '.join(_METHODS)}, not {repr(method)[:60]}")
        for name in options.keys() & {"progress", "cancel"}:
            raise InvalidInput(name, "is for wait and collect, since submit returns at once")
        if method == "solve_batch" and arguments:
            arguments = (_all_valid(arguments[0]), *arguments[1:])
        exchange = getattr(methods, method)(*arguments, **options)
        fields = exchange.tasks[0]
        if exchange.call is BATCH_SOLVE:
            fields = {**fields, "problems": [each for bundle in exchange.tasks for each in bundle["problems"]]}
        labels = {"title": validate.text(title, "title"), "request_id": validate.text(request_id, "request_id")}
        packer = Packer(packed=True)
        head = encode({"task": {exchange.call.field: fields}, "note": note, **labels}, job_pb2.SubmitJobRequest, packer)
        head.data_size = packer.data_size

        def requests() -> Iterator[bytes]:
            yield head.SerializeToString()
            yield from (job_pb2.SubmitJobRequest(chunk=chunk).SerializeToString() for chunk in packer.chunks())

        send = self._connection.channel.stream_unary(_path(JOB_SERVICE, "SubmitJob"))
        while True:
            try:
                reply = send(requests(), timeout=exchange.timeout or self._connection.timeout)
                self._has_answered = True
                return _job(job_pb2.Job.FromString(reply))
            except grpc.RpcError as failure:
                pause = self._connection.pause(failure, exchange)
            time.sleep(pause)

    def get(self, job: Job | str) -> Job:
        reply = self._operations("GetOperation", _named(operations_pb2.GetOperationRequest, job))
        return _job_of(operations_pb2.Operation.FromString(reply))

    def list(self, done: bool | None = None) -> builtins.list[Job]:
        """The newest first: all of them, or only those that have or have not ended."""
        request = operations_pb2.ListOperationsRequest(page_size=500, filter="" if done is None else f"done={done}")
        jobs: builtins.list[Job] = []
        while True:
            page = operations_pb2.ListOperationsResponse.FromString(self._operations("ListOperations", request))
            jobs += map(_job_of, page.operations)
            if not page.next_page_token:
                return jobs
            request.page_token = page.next_page_token

    def wait(
        self,
        job: Job | str,
        *,
        progress: OnProgress | None = None,
        cancel: threading.Event | None = None,
        timeout: float | None = None,
    ) -> Job:
        """The job once it has ended, however it did. `cancel` and `timeout` end only the wait, and not the job.

        If the server goes away, the wait gives it the client's `retry_seconds` to come back.
        """
        wait = Wait(self._connection.retry_seconds, progress, cancel, timeout)
        request, seconds = _named(operations_pb2.WaitOperationRequest, job), 0.0
        while True:
            request.timeout.FromMicroseconds(int(seconds * 1e6))
            try:
                found = _job_of(
                    operations_pb2.Operation.FromString(self._operations("WaitOperation", request, seconds))
                )
            except Lost as error:
                wait.bear(error)
                time.sleep(_WATCH_SECONDS)
            else:
                if wait.is_over(found):
                    return found
                seconds = max(0, min(_WATCH_SECONDS if progress or cancel else _WAIT_SECONDS, wait.remaining))

    def collect(self, job: Job | str, **waiting: Any) -> Any:
        """Wait as `wait` does, and then return or raise what the job's method would have. The job stays."""
        return self.collect_with_note(job, **waiting).result

    def collect_with_note(self, job: Job | str, **waiting: Any) -> Collected:
        found = self.wait(job, **waiting)
        if found.error is not None:
            raise found.error
        fetch = self._connection.channel.unary_stream(_path(JOB_SERVICE, "CollectJob"))
        answer, note = bytearray(), bytearray()
        with self._errors():
            stream = fetch(_named(job_pb2.CollectJobRequest, job).SerializeToString(), self._connection.timeout)
            responses = map(job_pb2.CollectJobResponse.FromString, stream)
            unpacker = Unpacker(next(responses).data_size)
            for response in responses:
                answer += response.answer
                unpacker.add(response.chunk)
                note += response.note
        message = getattr(Answer.FromString(bytes(answer)), found.kind)
        return Collected(CALLS[found.kind].result(message, unpacker), bytes(note))

    def cancel(self, job: Job | str) -> Job:
        """Stop the job, and say where it stands. One that has already ended is left as it is."""
        self._operations("CancelOperation", _named(operations_pb2.CancelOperationRequest, job))
        return self.get(job)

    def delete(self, job: Job | str) -> None:
        """Stop the job if need be, and forget it and its answer."""
        self._operations("DeleteOperation", _named(operations_pb2.DeleteOperationRequest, job))

    def _operations(self, method: str, request: Message, waits: float = 0) -> bytes:
        timeout = self._connection.timeout
        with self._errors():
            call = self._connection.channel.unary_unary(_path(OPERATIONS, method))
            return bytes(call(request.SerializeToString(), timeout=timeout and timeout + waits))

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except grpc.RpcError as failure:
            error = self._connection.error(failure)
            # Before a server has ever answered, the address is more likely wrong.
            raise (Lost(str(error)) if self._has_answered and is_lost(failure) else error) from None
        self._has_answered = True


class AsyncJobs:
    """Jobs' methods, to await. Cancelling a wait leaves the job running."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._jobs = Jobs(connection)

    async def submit(self, method: MethodName, /, *arguments: Any, **options: Any) -> Job:
        return await asyncio.to_thread(self._jobs.submit, method, *arguments, **options)

    async def get(self, job: Job | str) -> Job:
        return await asyncio.to_thread(self._jobs.get, job)

    async def list(self, done: bool | None = None) -> builtins.list[Job]:
        return await asyncio.to_thread(self._jobs.list, done)

    async def wait(self, job: Job | str, *, progress: OnProgress | None = None, timeout: float | None = None) -> Job:
        """It looks at intervals, since a few calls that waited would take all of the loop's threads."""
        wait, pause = Wait(self._connection.retry_seconds, progress, None, timeout), _WATCH_SECONDS / 32
        while True:
            try:
                if wait.is_over(found := await self.get(job)):
                    return found
            except Lost as error:
                wait.bear(error)
            await asyncio.sleep(pause := min(2 * pause, _WATCH_SECONDS))

    async def collect(self, job: Job | str, **waiting: Any) -> Any:
        return await asyncio.to_thread(self._jobs.collect, await self.wait(job, **waiting))

    async def cancel(self, job: Job | str) -> Job:
        return await asyncio.to_thread(self._jobs.cancel, job)

    async def delete(self, job: Job | str) -> None:
        await asyncio.to_thread(self._jobs.delete, job)


def _all_valid(problems: object) -> list[object]:
    """A job has no place to keep an item that is no problem, so that is refused at once."""
    items: list[Any] = as_problems(problems)
    for item in items:
        if isinstance(item, HannanError):
            raise item
    if not items:
        raise InvalidInput("problems", "is empty")
    return items


def _path(service: ServiceDescriptor, method: str) -> str:
    return f"/{service.full_name}/{method}"


def _named(kind: Any, job: Job | str) -> Any:
    return encode({"name": job.name if isinstance(job, Job) else validate.text(job, "name")}, kind, Packer(False))


def _job_of(operation: operations_pb2.Operation) -> Job:
    return _job(job_pb2.Job.FromString(operation.metadata.value))


def _job(message: job_pb2.Job) -> Job:
    return decode_result(message, Job, Unpacker())  # type: ignore[no-any-return]
