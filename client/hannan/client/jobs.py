"""Jobs: computations that the server keeps, to be watched and collected later by anyone who has their name."""

import builtins
import threading
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Unpack, get_args

from google.longrunning import operations_proto_pb2 as operations_pb2
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass

from hannan.client import methods
from hannan.client.computation import in_chunks
from hannan.client.connection import (
    LONGEST_TIMEOUT,
    Connected,
    Kind,
    Script,
    Unary,
    checked_timeout,
    new_request_id,
    scripted,
)
from hannan.client.keywords import CallKeywords
from hannan.errors import DeadlineExceeded, HannanError, InvalidInput, NotFound, Unavailable
from hannan.model import validate
from hannan.model.batch import as_problems
from hannan.runtime.driver import Driver, OnProgress, Progress
from hannan.v1 import job_service_pb2 as job_pb2
from hannan.v1.solver_service_pb2 import Answer
from hannan.wire.calls import BATCH_SOLVE, CALLS, JOB_SERVICE, OPERATIONS
from hannan.wire.encoding import message
from hannan.wire.results import decode_result
from hannan.wire.tensors import Unpacker

MethodName = Literal[
    "solve", "solve_batch", "bounds", "equilibria", "logit", "undominated", "verify", "simulate", "evaluate", "rank"
]

_METHODS = get_args(MethodName)
_WATCH_SECONDS = 0.2  # between two looks at a job's progress and the caller's `cancel`
_WAIT_SECONDS = 2.0


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    """Where a job stood when the server was asked.

    Attributes:
        kind: the computation, such as "solve_game".
        has_tolerance: whether its task gave one. If not, a `round_limit` status means that it ran the rounds asked for.
        crashes: how many times the server has died while running it.
        error: why it has no answer, if it failed or was cancelled.
    """

    name: str
    title: str
    kind: str
    has_tolerance: bool
    state: JobState
    create_time: datetime
    start_time: datetime | None
    end_time: datetime | None
    expire_time: datetime | None
    crashes: int
    progress: Progress | None
    error: HannanError | None


class Collected(NamedTuple):
    result: Any
    note: bytes


class Jobs(Connected[Kind]):
    """A client's `jobs`. A `job` is a Job or its name. Cancelling a task that waits for a job leaves it running."""

    @scripted
    def submit(
        self,
        method: MethodName,
        /,
        *arguments: Any,
        title: str = "",
        request_id: str = "",
        note: bytes = b"",
        **options: Any,
    ) -> Script[Job]:
        """Have the server do later what the client's method of this name does, and return once the job is on its disk.

        While a job with this `request_id` is kept, the same submission returns it and starts no other. `note` is kept
        for whoever calls `collect_with_note`.
        """
        if method not in _METHODS:
            raise InvalidInput("method", f"must be one of {', '.join(_METHODS)}, not {repr(method)[:60]}")
        for name in options.keys() & {"progress", "cancel"}:
            raise InvalidInput(name, "is an option of wait() and collect(), since submit() returns at once")
        if method == "solve_batch" and arguments:
            arguments = (_all_valid(arguments[0]), *arguments[1:])
        if method == "solve_batch" and "problems" in options:
            options["problems"] = _all_valid(options["problems"])
        computation = getattr(methods, method)(*arguments, **options)
        fields = computation.tasks[0]
        if computation.call is BATCH_SOLVE:
            fields = {**fields, "problems": [each for bundle in computation.tasks for each in bundle["problems"]]}
        request_id = validate.text(request_id, "request_id") or new_request_id()
        labels = {"title": validate.text(title, "title"), "request_id": request_id}
        head, replies = {"task": {computation.call.field: fields}, "note": note, **labels}, builtins.list[Any]()

        def attempt(timeout: float | None) -> Script[None]:
            requests = in_chunks(head, job_pb2.SubmitJobRequest)
            return self._connection.stream(JOB_SERVICE.methods_by_name["SubmitJob"], requests, replies.append, timeout)

        yield from self._connection.retried(
            attempt, computation.timeout, self._connection.retry_seconds, change=request_id
        )
        return _job(replies[0])

    @scripted
    def get(self, job: Job | str) -> Script[Job]:
        return _job_of((yield from self._operation("GetOperation", name=_name(job))))

    @scripted
    def list(self, done: bool | None = None) -> Script[builtins.list[Job]]:
        """The newest first: all of them, or only those that have or have not ended."""
        jobs, token, wanted = builtins.list[Job](), None, "" if done is None else f"done={done}"
        while token != "":
            page = yield from self._operation("ListOperations", page_size=500, filter=wanted, page_token=token)
            jobs += map(_job_of, page.operations)
            token = page.next_page_token
        return jobs

    @scripted
    def wait(self, job: Job | str, **waiting: Unpack[CallKeywords]) -> Script[Job]:
        """The job once it has ended, however it did. `cancel` and `timeout` end only the wait, and not the job.

        If the server goes away, the wait gives it the client's `retry_seconds` to come back.
        """
        return self._wait(job, **waiting)

    @scripted
    def collect(self, job: Job | str, **waiting: Unpack[CallKeywords]) -> Script[Any]:
        """Wait as `wait` does, and then return or raise what the job's method would have. The job stays."""
        return (yield from self._collect(job, waiting)).result

    @scripted
    def collect_with_note(self, job: Job | str, **waiting: Unpack[CallKeywords]) -> Script[Collected]:
        return self._collect(job, waiting)

    @scripted
    def cancel(self, job: Job | str) -> Script[Job]:
        """Stop the job, and say where it stands. One that has already ended is left as it is."""
        yield from self._operation("CancelOperation", change="", name=_name(job))
        return _job_of((yield from self._operation("GetOperation", name=_name(job))))

    @scripted
    def delete(self, job: Job | str) -> Script[None]:
        """Stop the job if need be, and forget it and its answer."""
        try:
            yield from self._operation("DeleteOperation", change="", name=_name(job))
        except NotFound as error:
            if not error.in_doubt:  # or an attempt whose answer was lost has deleted it
                raise

    def _wait(
        self,
        job: Job | str,
        progress: OnProgress | None = None,
        cancel: threading.Event | None = None,
        timeout: float | None = None,
    ) -> Script[Job]:
        connection, driver, seconds = self._connection, Driver(checked_timeout(timeout), cancel=cancel), 0.0

        def attempt(left: float | None) -> Script[Job]:
            asked = _request(OPERATIONS, "WaitOperation", name=_name(job), timeout=timedelta(seconds=seconds))
            return _job_of(
                (yield Unary(*asked, min(left or LONGEST_TIMEOUT, (connection.timeout or LONGEST_TIMEOUT) + seconds)))
            )

        while True:
            patience = min(connection.retry_seconds, driver.remaining)
            try:
                found = yield from connection.retried(attempt, LONGEST_TIMEOUT, patience, cancel, is_brief=True)
            except Unavailable as error:
                raise Unavailable(f"{error}; the job is kept, and can be waited for again") from None
            if found.end_time is not None:
                return found
            if progress is not None:
                age = time.time() - found.create_time.timestamp()
                progress(found.progress or Progress(found.state.value, 0, None, None, age))
            if not driver.proceed("waiting"):
                raise DeadlineExceeded(f"the wait timed out, and the job is still {found.state}")
            seconds = max(0, min(_WATCH_SECONDS if progress or cancel else _WAIT_SECONDS, driver.remaining))

    def _collect(self, job: Job | str, waiting: CallKeywords) -> Script[Collected]:
        found = yield from self._wait(job, **waiting)
        if found.error is not None:
            raise found.error
        answer, note, unpacker = bytearray(), bytearray(), Unpacker()

        def receive(response: job_pb2.CollectJobResponse) -> None:
            nonlocal unpacker
            unpacker = Unpacker(response.data_size) if response.data_size else unpacker
            answer.extend(response.answer)
            unpacker.add(response.chunk)
            note.extend(response.note)

        def attempt(timeout: float | None) -> Script[None]:
            del answer[:], note[:]
            return self._connection.stream(*_request(JOB_SERVICE, "CollectJob", name=found.name), receive, timeout)

        yield from self._connection.retried(attempt, None, self._connection.retry_seconds)
        result = CALLS[found.kind].result(getattr(Answer.FromString(bytes(answer)), found.kind), unpacker)
        return Collected(result, bytes(note))

    def _operation(self, method: str, change: str | None = None, **fields: Any) -> Script[Any]:
        connection = self._connection
        return connection.call(*_request(OPERATIONS, method, **fields), None, connection.retry_seconds, change)


def _all_valid(problems: object) -> list[object]:
    """A job has no place to keep an item that is no problem, so that is refused at once."""
    items: list[Any] = as_problems(problems)
    for item in items:
        if isinstance(item, HannanError):
            raise item
    if not items:
        raise InvalidInput("problems", "is empty")
    return items


def _request(service: ServiceDescriptor, name: str, /, **fields: Any) -> tuple[MethodDescriptor, bytes]:
    method = service.methods_by_name[name]
    return method, message(GetMessageClass(method.input_type), fields).SerializeToString()


def _name(job: Job | str) -> str:
    return job.name if isinstance(job, Job) else validate.text(job, "name")


def _job_of(operation: operations_pb2.Operation) -> Job:
    return _job(job_pb2.Job.FromString(operation.metadata.value))


def _job(message: job_pb2.Job) -> Job:
    return decode_result(message, Job, Unpacker())  # type: ignore[no-any-return]
