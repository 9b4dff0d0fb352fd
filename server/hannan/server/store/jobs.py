"""The jobs' rows and parts. Everything here is work for the store's thread."""

import secrets
import time
from enum import StrEnum
from typing import NamedTuple

from hannan.errors import Cancelled, HannanError, NotFound, TooLarge
from hannan.server.store import Database
from hannan.server.store.replies import require_same
from hannan.v1.common_pb2 import Error
from hannan.v1.solver_service_pb2 import Task
from hannan.wire.errors import error_fields, from_fields

PREFIX = "operations/"
PART_BYTES = 2**20
MAX_CRASHES = 3

_PARTS_ERASED = 4  # at a time, since learners wait behind it


class State(StrEnum):
    ARRIVING = "arriving"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    DELETED = "deleted"


class Role(StrEnum):
    TASK = "task"
    TASK_DATA = "task_data"
    NOTE = "note"
    ANSWER = "answer"
    ANSWER_DATA = "answer_data"


class Record(NamedTuple):
    number: int
    name: str
    digest: bytes | None
    title: str
    kind: str
    has_tolerance: int
    state: str
    created: float
    started: float | None
    ended: float | None
    crashes: int
    error: bytes | None
    size: int

    @property
    def failure(self) -> HannanError | None:
        if self.error is None:
            return None
        error = Error.FromString(self.error)
        return from_fields(error.reason, error.path, error.message)

    @property
    def must_run_alone(self) -> bool:
        """On its last try, so that a job which only ran beside the one at fault is not blamed."""
        return self.crashes >= MAX_CRASHES - 1


_VISIBLE = "state NOT IN ('arriving', 'deleted')"


def find(database: Database, name: str) -> Record:
    """The job of this name, with or without its prefix."""
    for record in _select(database, f"name = ? AND {_VISIBLE}", PREFIX + name.strip().removeprefix(PREFIX)):
        return record
    raise NotFound("name", f"there is no job {name[:60]!r}; it may have expired or been deleted")


def with_request_id(database: Database, request_id: str) -> Record | None:
    return next(iter(_select(database, "request_id = ?", request_id)), None)


def page(database: Database, before: int, count: int, done: bool | None) -> list[Record]:
    """The newest first."""
    ended = {None: "TRUE", True: "ended IS NOT NULL", False: "ended IS NULL"}[done]
    return _select(database, f"number < ? AND {_VISIBLE} AND {ended} ORDER BY number DESC LIMIT ?", before, count)


def census(database: Database) -> dict[str, int]:
    counts = dict(database.execute("SELECT state, count(*) FROM jobs GROUP BY state").fetchall())
    return {state.value: counts.get(state, 0) for state in State if state not in (State.ARRIVING, State.DELETED)}


def begin(database: Database, title: str, task: Task, size: int, most_jobs: int, most_bytes: int) -> int:
    """Make room for a job, which nobody sees until `enqueue`. Returns its number."""
    if database.execute("SELECT count(*) FROM jobs WHERE state != 'deleted'").fetchone()[0] >= most_jobs:
        raise TooLarge("", f"this server keeps at most {most_jobs:,} jobs; delete some, or wait until they expire")
    _require_room(database, "the job", size, most_bytes)
    ((kind, request),) = task.ListFields()
    has_tolerance = "tolerance" in request.DESCRIPTOR.fields_by_name and request.HasField("tolerance")
    row = PREFIX + secrets.token_hex(6), title, kind.name, has_tolerance, State.ARRIVING, time.time(), size
    insert = "INSERT INTO jobs (name, title, kind, has_tolerance, state, created, size) VALUES (?, ?, ?, ?, ?, ?, ?)"
    database.execute(insert, row)
    return _select(database, "name = ?", row[0])[0].number


def enqueue(database: Database, number: int, request_id: str, digest: bytes) -> Record:
    """Queue a job that has arrived whole, unless another with its id has come first."""
    if earlier := with_request_id(database, request_id):
        return as_repeat(earlier, request_id, digest)
    update = "UPDATE jobs SET state = 'queued', request_id = ?, digest = ? WHERE number = ?"
    database.execute(update, (request_id or None, digest, number))
    return _select(database, "number = ?", number)[0]


def as_repeat(earlier: Record, request_id: str, digest: bytes) -> Record:
    require_same(request_id, earlier.digest, digest)
    return earlier


def start_next(database: Database, is_idle: bool) -> Record | None:
    for record in _select(database, "state = 'queued' ORDER BY number LIMIT 1"):
        if is_idle or not record.must_run_alone:
            update = "UPDATE jobs SET state = 'running', started = ? WHERE number = ?"
            database.execute(update, (time.time(), record.number))
            return record
    return None


def running_numbers(database: Database) -> set[int]:
    return {record.number for record in _select(database, "state = 'running'")}


def reserve_answer(database: Database, number: int, size: int, most_bytes: int) -> None:
    """From here on the answer counts in place of the task, which is about to go."""
    database.execute("DELETE FROM job_parts WHERE job = ? AND role LIKE 'answer%'", (number,))  # of a broken-off run
    size += size_of(database, number, Role.NOTE)
    _require_room(database, "the answer", size, most_bytes, beside=number)
    database.execute("UPDATE jobs SET size = ? WHERE number = ? AND state = 'running'", (size, number))


def end(database: Database, number: int, error: HannanError | None) -> None:
    """It does nothing to a job that has already ended."""
    state = State.SUCCEEDED if error is None else State.CANCELLED if isinstance(error, Cancelled) else State.FAILED
    stored = None if error is None else Error(**error_fields(error)).SerializeToString()
    database.execute(
        "UPDATE jobs SET state = ?, error = ?, ended = ?, size = size * ?, untidy = TRUE "
        "WHERE number = ? AND state IN ('queued', 'running')",
        (state, stored, time.time(), int(error is None), number),
    )


def delete(database: Database, number: int, only_if_arriving: bool = False) -> None:
    _hide(database, "number = ?" + " AND state = 'arriving'" * only_if_arriving, number)


def expire(database: Database, ended_before: float) -> None:
    _hide(database, "ended < ?", ended_before)


def _hide(database: Database, condition: str, *values: object) -> None:
    """`tidy` frees the jobs' space later."""
    hide = "state = 'deleted', request_id = NULL, size = 0, untidy = TRUE"
    database.execute(f"UPDATE jobs SET {hide} WHERE {condition}", values)


def requeue(database: Database, crashed: bool) -> None:
    """Deal with whatever was under way when the server stopped."""
    _hide(database, "state = 'arriving'")
    database.execute("UPDATE jobs SET state = 'queued', crashes = crashes + ? WHERE state = 'running'", (crashed,))
    for record in _select(database, "state = 'queued' AND crashes >= ?", MAX_CRASHES):
        cause = f"the server died {record.crashes} times while running this job, so it will not run again"
        end(database, record.number, HannanError(cause))


def tidy(database: Database) -> bool:
    """Erase a few parts that are no longer needed. False if there were none left."""
    for record in _select(database, "untidy LIMIT 1"):
        spent = "role IN ('task', 'task_data')" if record.state == State.SUCCEEDED else "TRUE"
        some = f"SELECT job, role, position FROM job_parts WHERE job = ? AND {spent} LIMIT {_PARTS_ERASED}"
        erased = database.execute(f"DELETE FROM job_parts WHERE (job, role, position) IN ({some})", (record.number,))
        if erased.rowcount < _PARTS_ERASED:
            finish = "DELETE FROM jobs" if record.state == State.DELETED else "UPDATE jobs SET untidy = FALSE"
            database.execute(f"{finish} WHERE number = ?", (record.number,))
        return True
    return False


def write_part(database: Database, number: int, role: Role, position: int, content: bytes) -> None:
    if not _select(database, "number = ? AND state IN ('arriving', 'running')", number):
        raise Cancelled("the job was cancelled")
    database.execute("INSERT INTO job_parts VALUES (?, ?, ?, ?)", (number, role, position, content))


def read_part(database: Database, name: str, role: Role, position: int) -> bytes:
    """Empty after the last."""
    query = "SELECT content FROM job_parts WHERE job = ? AND role = ? AND position = ?"
    row = database.execute(query, (find(database, name).number, role, position)).fetchone()
    return bytes(row[0]) if row else b""


def size_of(database: Database, number: int, role: Role) -> int:
    query = "SELECT coalesce(sum(length(content)), 0) FROM job_parts WHERE job = ? AND role = ?"
    return int(database.execute(query, (number, role)).fetchone()[0])


def _require_room(database: Database, what: str, size: int, most: int, beside: int = 0) -> None:
    query = "SELECT coalesce(sum(size), 0) FROM jobs WHERE number != ?"
    free = most - int(database.execute(query, (beside,)).fetchone()[0])
    if size > free:
        room = f"this server has {max(free, 0):,} left of its {most:,} for jobs"
        raise TooLarge("", f"{what} takes {size:,} bytes, and {room}{'; delete some' if size <= most else ''}")


def _select(database: Database, condition: str, *values: object) -> list[Record]:
    rows = database.execute(f"SELECT {', '.join(Record._fields)} FROM jobs WHERE {condition}", values)
    return [Record(*row) for row in rows]
