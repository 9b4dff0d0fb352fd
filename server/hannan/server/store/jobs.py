"""The jobs' rows and parts. Everything here is work for the store's thread."""

import time
from collections import Counter
from collections.abc import Collection, Container
from enum import StrEnum
from typing import Any, NamedTuple

from hannan.errors import Cancelled, HannanError, NotFound, TooLarge, Unavailable
from hannan.server.store import Database, Row, damage, tables
from hannan.server.store.replies import require_same
from hannan.server.store.tables import JOB_PARTS, JOBS
from hannan.v1.common_pb2 import Error
from hannan.wire.errors import error_fields, from_message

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
    """`owner` is the name of the token that submitted it, and `runner` the server that receives or runs it."""

    number: int
    name: str
    request_id: str | None = None
    digest: bytes | None = None
    title: str = ""
    kind: str = ""
    has_tolerance: int = 0
    state: str = State.ARRIVING
    created: float = 0.0
    started: float | None = None
    ended: float | None = None
    crashes: int = 0
    error: bytes | None = None
    size: int = 0
    untidy: int = 0
    owner: str | None = None
    runner: str | None = None

    @property
    def failure(self) -> HannanError | None:
        return None if self.error is None else from_message(Error.FromString(self.error))

    @property
    def must_run_alone(self) -> bool:
        """On its last try, so that a job which only ran beside the one at fault is not blamed."""
        return self.crashes >= MAX_CRASHES - 1

    @property
    def turn(self) -> tuple[object, ...]:
        """One server's one spell of work on it. A server that has lost its turn can write no more."""
        return self.number, self.state, self.runner, self.started


_VISIBLE = "state NOT IN ('arriving', 'deleted')"
_UNDER_WAY = "state IN ('arriving', 'running')"


def find(database: Database, name: str, owner: str | None = None) -> Record:
    """The job of this name, with or without its prefix. Given an `owner`, here and below, others' are out of sight."""
    for record in _select(database, f"name = ? AND {_VISIBLE}", PREFIX + name.strip().removeprefix(PREFIX)):
        if owner in (None, record.owner):
            return record
    raise NotFound("name", f"there is no job {name[:60]!r}; it may have expired or been deleted")


def with_request_id(database: Database, request_id: str) -> Record | None:
    return next(iter(_select(database, "request_id = ?", request_id)), None)


def page(database: Database, before: int, count: int, done: bool | None, owner: str | None) -> list[Record]:
    """The newest first."""
    ended = {None: "TRUE", True: "ended IS NOT NULL", False: "ended IS NULL"}[done]
    owned, owners = ("TRUE", []) if owner is None else ("owner = ?", [owner])
    condition = f"number < ? AND {_VISIBLE} AND {ended} AND {owned} ORDER BY number DESC LIMIT ?"
    return _select(database, condition, before, *owners, count)


def census(database: Database) -> dict[str, int]:
    counts = dict[str, int](database.execute("SELECT state, count(*) FROM jobs GROUP BY state"))
    return {state.value: counts.get(state, 0) for state in State if state not in (State.ARRIVING, State.DELETED)}


def begin(database: Database, record: Record, most_jobs: int, most_bytes: int) -> Record:
    """Make room for a job, which gets a number, and which nobody sees until `enqueue`."""
    if database.execute("SELECT count(*) FROM jobs WHERE state != 'deleted'")[0][0] >= most_jobs:
        raise TooLarge("", f"this server keeps at most {most_jobs:,} jobs; delete some, or wait until they expire")
    _require_room(database, "the job", record.size, most_bytes)
    return _save(database, record, number=tables.next_number(database, "jobs"), created=time.time())


def enqueue(database: Database, record: Record, request_id: str, digest: bytes, owner: str | None) -> Record:
    """Queue a job that has arrived whole, unless another with its id has come first."""
    if earlier := with_request_id(database, request_id):
        return as_repeat(earlier, request_id, digest, owner)
    return _save(database, _held(database, record), state=State.QUEUED, request_id=request_id or None, digest=digest)


def as_repeat(earlier: Record, request_id: str, digest: bytes, owner: str | None) -> Record:
    require_same(request_id, earlier.digest if owner in (None, earlier.owner) else None, digest)
    return earlier


def claim(database: Database, runner: str, most: int) -> list[Record]:
    """Start the jobs that a server has room for. Gives all that it should now be running."""
    running = _select(database, "state = 'running' AND runner = ?", runner)
    for record in _select(database, "state = 'queued' ORDER BY number LIMIT ?", max(most - len(running), 0)):
        if record.state != State.QUEUED:  # it was damaged
            continue
        if running and any(it.must_run_alone for it in (record, *running)):
            break
        running.append(_save(database, record, state=State.RUNNING, started=time.time(), runner=runner))
    return [record for record in running if record.state == State.RUNNING]


def reserve_answer(database: Database, record: Record, size: int, most_bytes: int) -> None:
    """From here on the answer counts in place of the task, which is about to go."""
    record, size = _held(database, record), size + sizes(database, record.name)[Role.NOTE]
    _require_room(database, "the answer", size, most_bytes, beside=record.number)
    database.execute("DELETE FROM job_parts WHERE job = ? AND role LIKE 'answer%'", (record.number,))  # of a cut run
    _save(database, record, size=size)


def finish(database: Database, record: Record, error: HannanError | None) -> None:
    """End a run, unless it has lost its turn."""
    for current in _select(database, "number = ?", record.number):
        if current.turn == record.turn:
            end(database, current, error)


def end(database: Database, record: Record, error: HannanError | None) -> Record:
    """It does nothing to a job that has already ended."""
    if record.ended is not None:
        return record
    state = State.SUCCEEDED if error is None else State.CANCELLED if isinstance(error, Cancelled) else State.FAILED
    stored, size = (None, record.size) if error is None else (Error(**error_fields(error)).SerializeToString(), 0)
    return _save(database, record, state=state, error=stored, ended=time.time(), size=size, untidy=1)


def delete(database: Database, record: Record) -> None:
    """`tidy` frees its space later."""
    _save(database, Record(record.number, record.name), state=State.DELETED, untidy=1)


def expire(database: Database, ended_before: float) -> None:
    for record in _select(database, "state IN ('succeeded', 'failed', 'cancelled') AND ended < ?", ended_before):
        delete(database, record)


def drop_strays(database: Database, runner: str, arriving: Container[str]) -> None:
    """Delete the jobs that a server began to receive, but for those of the names that are still `arriving`."""
    for record in _select(database, "state = 'arriving' AND runner = ?", runner):
        if record.name not in arriving:
            delete(database, record)


def take_back(database: Database, living: Collection[str]) -> None:
    """Deal with whatever was under way on servers that have died."""
    for record in _select(database, _UNDER_WAY):
        if record.runner not in living:
            _requeue(database, record._replace(crashes=record.crashes + 1))


def give_back(database: Database, runner: str) -> None:
    """Likewise for a server that stops in good order, which counts against no job."""
    for record in _select(database, f"{_UNDER_WAY} AND runner = ?", runner):
        _requeue(database, record)


def tidy(database: Database) -> bool:
    """Erase a few parts that are no longer needed. False if there were none left."""
    for record in _select(database, "untidy = 1 LIMIT 1"):
        spent = "role IN ('task', 'task_data')" if record.state == State.SUCCEEDED else "TRUE"
        some = f"SELECT job, role, position FROM job_parts WHERE job = ? AND {spent} LIMIT {_PARTS_ERASED}"
        changes = database.changes
        database.execute(f"DELETE FROM job_parts WHERE (job, role, position) IN ({some})", (record.number,))
        if database.changes - changes < _PARTS_ERASED:
            if record.state == State.DELETED:
                database.execute("DELETE FROM jobs WHERE number = ?", (record.number,))
            else:
                _save(database, record, untidy=0)
        return True
    return False


def write_part(database: Database, record: Record, role: Role, position: int, content: bytes) -> None:
    JOB_PARTS.put(database, [(_held(database, record).number, role, position, content)])


def read_part(database: Database, name: str, role: Role, position: int) -> bytes:
    """Empty after the last."""
    rows = JOB_PARTS.select(
        database, "job = ? AND role = ? AND position = ?", find(database, name).number, role, position
    )
    return bytes(rows[0][3]) if rows else b""


def sizes(database: Database, name: str) -> Counter[str]:
    """The bytes of a job's parts, by role. It raises at parts that are gone, which no checksum shows."""
    record = find(database, name)
    query = "SELECT role, sum(length(content)) FROM job_parts WHERE job = ? GROUP BY role"
    found = Counter(dict[str, int](database.execute(query, (record.number,))))
    kept = found[Role.ANSWER] + found[Role.ANSWER_DATA] + found[Role.NOTE]
    if (record.state == State.SUCCEEDED and kept != record.size) or (record.ended is None and not found[Role.TASK]):
        raise damage(f"the job {record.name!r} has lost some of its rows of job_parts with job {record.number}")
    return found


def _requeue(database: Database, record: Record) -> None:
    if record.state == State.ARRIVING:
        delete(database, record)
    elif record.crashes >= MAX_CRASHES and record.ended is None:
        cause = f"the server died {record.crashes} times while running this job, so it will not run again"
        end(database, record, HannanError(cause))
    elif record.state == State.RUNNING:
        _save(database, record, state=State.QUEUED)


def _held(database: Database, record: Record) -> Record:
    """The job as it stands, if the turn that `record` shows still lasts."""
    for current in _select(database, "number = ?", record.number):
        if current.turn == record.turn:
            return current
    if record.state == State.ARRIVING:
        raise Unavailable("the server lost touch with its store while the job arrived", retry_after=0)
    raise Cancelled("the job was cancelled")


def _require_room(database: Database, what: str, size: int, most: int, beside: int = 0) -> None:
    free = most - int(database.execute("SELECT coalesce(sum(size), 0) FROM jobs WHERE number != ?", (beside,))[0][0])
    if size > free:
        room = f"this server has {max(free, 0):,} left of its {most:,} bytes for jobs"
        raise TooLarge("", f"{what} takes {size:,} bytes, and {room}{'; delete some' if size <= most else ''}")


def _save(database: Database, record: Record, **changes: Any) -> Record:
    JOBS.put(database, [record := record._replace(**changes)])
    return record


def _select(database: Database, condition: str, *values: object) -> list[Record]:
    """A job whose row is damaged fails, so that it holds up no other, and can be deleted."""

    def fail(row: Row) -> Row:
        record = Record(row[0], str(row[1]), created=time.time(), owner=str(Record(*row).owner))
        return end(database, record, damage(f"the row of the job {record.name!r:.60} does not match its checksum"))

    return [Record(*row) for row in JOBS.select(database, condition, *values, mend=fail)]
