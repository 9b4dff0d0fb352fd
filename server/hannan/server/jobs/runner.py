"""Running the stored jobs in their turn, and erasing those that have expired."""

import asyncio
import contextlib
import itertools
import logging
import secrets
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

from hannan.errors import Cancelled, HannanError, TooLarge, Unavailable
from hannan.runtime.driver import Progress
from hannan.server.answers import answer
from hannan.server.jobs.replicas import Replicas
from hannan.server.logs import log, note, request_id
from hannan.server.memory_budget import estimate
from hannan.server.settings import Settings
from hannan.server.store import Database, servers
from hannan.server.store import jobs as table
from hannan.server.store.commits import Store
from hannan.server.store.jobs import PART_BYTES, Record, Role, State
from hannan.server.workers import Workers
from hannan.v1.solver_service_pb2 import ComputeResponse, Task
from hannan.wire.tensors import Packer, Unpacker

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_SWEEP_SECONDS = 60.0
_RETRY_SECONDS = 1.0  # after the store has failed


class Jobs:
    """The jobs of one store. This server runs its share of them for as long as a `running` block lasts."""

    def __init__(self, settings: Settings, store: Store, workers: Workers) -> None:
        self.settings = settings
        self.budget = workers.budget
        self._store, self._workers = store, workers
        self._replicas = Replicas(settings.takeover_seconds)
        self._progress: dict[int, Progress] = {}
        self._running: dict[object, asyncio.Task[None]] = {}  # by turn
        self._arriving: set[str] = set()
        self._change = asyncio.Event()
        self._look_seconds = servers.BEAT_SECONDS if store.is_shared else _SWEEP_SECONDS  # at what others have done

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        chores = []
        if self._store.is_shared:
            await self._beat()
            chores.append(asyncio.create_task(self._keep_beating()))
        await self._expire()
        await self._dispatch()
        for chore, seconds in (
            (self._dispatch, self._look_seconds),
            (self._sweep, min(_SWEEP_SECONDS, self.settings.keep_job_seconds)),
        ):
            chores.append(asyncio.create_task(self._repeat(chore, seconds)))
        try:
            yield
        finally:
            tasks = [*chores, *self._running.values()]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with contextlib.suppress(HannanError):
                await self.stored(self._leave)

    @contextlib.asynccontextmanager
    async def receiving(self, **fields: Any) -> AsyncIterator[Record]:
        """A new job with these fields, which is dropped unless the block queues it."""
        record = Record(0, table.PREFIX + secrets.token_hex(6), runner=self._replicas.name, **fields)

        def begin(database: Database) -> Record:
            table.drop_strays(database, self._replicas.name, self._arriving)
            return table.begin(database, record, self.settings.max_jobs, self.settings.max_job_bytes)

        self._arriving.add(record.name)
        try:
            yield await self.stored(begin)
        finally:
            self._arriving.discard(record.name)
            self._wake()

    def progress(self, record: Record) -> Progress | None:
        known = self._progress if record.runner == self._replicas.name else self._replicas.progress
        return known.get(record.number) if record.state == State.RUNNING else None

    def stored(
        self,
        work: Callable[Concatenate[Database, Arguments], Outcome],
        *args: Arguments.args,
        **named: Arguments.kwargs,
    ) -> asyncio.Future[Outcome]:
        return self._store.run(lambda database: work(database, *args, **named))

    async def change(self, work: Callable[[Database], Outcome]) -> Outcome:
        """Run work that may queue, end or delete jobs, and act on it even if the caller has gone by then."""
        future = self._store.run(work)
        future.add_done_callback(self._wake)
        return await asyncio.shield(future)

    async def wait(self, name: str, owner: str | None, seconds: float) -> Record:
        """The job, once it has ended or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        while True:
            change, record = self._change, await self.stored(table.find, name, owner)
            if record.ended is not None or time.monotonic() >= deadline:
                return record
            await _pause(change, min(deadline - time.monotonic(), self._look_seconds))

    async def census(self) -> dict[str, int]:
        """How many jobs are in each state."""
        return await self.stored(table.census)

    async def write(self, record: Record, role: Role, parts: Iterable[bytes], start: int = 0) -> None:
        for position, part in enumerate(parts, start):
            await self.stored(table.write_part, record, role, position, part)

    async def read(self, name: str, role: Role) -> AsyncIterator[bytes]:
        for position in itertools.count():
            if not (part := await self.stored(table.read_part, name, role, position)):
                return
            yield part

    def _wake(self, *_: object) -> None:
        self._change.set()
        self._change = asyncio.Event()

    async def _repeat(self, chore: Callable[[], Awaitable[None]], seconds: float) -> None:
        while True:
            change = self._change
            try:
                await chore()
            except HannanError:
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                await _pause(change, seconds)

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(servers.BEAT_SECONDS)
            with contextlib.suppress(HannanError):
                await self._beat()

    async def _beat(self) -> None:
        await self.stored(self._replicas.beat, dict(self._progress))

    def _leave(self, database: Database) -> None:
        table.give_back(database, self._replicas.name)
        if database.is_shared:
            servers.leave(database, self._replicas.name)

    async def _dispatch(self) -> None:
        """Run just the jobs that the store gives this server, whatever became of earlier commits."""

        def claim(database: Database) -> list[Record]:
            table.drop_strays(database, self._replicas.name, self._arriving)
            table.take_back(database, self._replicas.living(database))
            return table.claim(database, self._replicas.name, self.settings.job_workers)

        wanted = {record.turn: record for record in await self.stored(claim)}
        for turn in self._running.keys() - wanted.keys():
            self._running.pop(turn).cancel()
        for turn, record in wanted.items():
            if turn not in self._running:
                self._running[turn] = asyncio.create_task(self._run(record))

    async def _sweep(self) -> None:
        await self._expire()
        while await self.stored(table.tidy):
            pass

    async def _expire(self) -> None:
        await self.stored(table.expire, time.time() - self.settings.keep_job_seconds)

    async def _run(self, record: Record) -> None:
        error, start = None, time.perf_counter()
        request_id.set(record.name)
        note(logging.INFO, "job started", kind=record.kind, crashes=record.crashes)
        try:
            await self._compute(record)
        except asyncio.CancelledError:
            note(logging.INFO, "job stopped")
            raise
        except HannanError as failure:
            error = failure.with_traceback(None)
        except MemoryError:
            error = TooLarge("", "the server ran out of memory")
        except Exception:
            log.exception("fault")
            error = HannanError(f"the server failed; its log has the cause, under request id {record.name}")
        finally:
            self._progress.pop(record.number, None)
        note(logging.INFO, "job ended", error=error and str(error), seconds=round(time.perf_counter() - start, 6))
        while True:
            with contextlib.suppress(HannanError):
                return await self.change(lambda database: table.finish(database, record, error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _compute(self, record: Record) -> None:
        loop, number = asyncio.get_running_loop(), record.number
        sizes = await _patiently(lambda: self.stored(table.sizes, record.name))
        task_size, data_size = sizes[Role.TASK], sizes[Role.TASK_DATA]

        async def load() -> tuple[bytes, Unpacker]:
            unpacker = Unpacker(data_size)  # only now, when the job has its share of the memory
            async for part in self.read(record.name, Role.TASK_DATA):
                unpacker.add(part)
            return b"".join([part async for part in self.read(record.name, Role.TASK)]), unpacker

        def work(cancel: threading.Event) -> tuple[bytes, Packer]:
            def report(progress: Progress) -> None:
                if not cancel.is_set():
                    self._progress[number] = progress

            task, unpacker = asyncio.run_coroutine_threadsafe(_patiently(load, cancel), loop).result()
            if not task or unpacker.missing:  # erased meanwhile
                raise Cancelled("the job was cancelled")
            head, packer = answer(Task.FromString(task), unpacker, report, cancel, self.settings.scheduler)
            return ComputeResponse.FromString(head).answer.SerializeToString(), packer

        async def save() -> None:
            await self.stored(table.reserve_answer, record, len(head) + packer.data_size, self.settings.max_job_bytes)
            await self.write(record, Role.ANSWER, in_parts(head))
            await self.write(record, Role.ANSWER_DATA, packer.chunks())

        head, packer = await self._workers.run_patiently(work, estimate(task_size, data_size))
        await _patiently(save)


async def _patiently(step: Callable[[], Awaitable[Outcome]], cancel: threading.Event | None = None) -> Outcome:
    """Take a step again while the store is out of reach, which is no fault of the job's."""
    while cancel is None or not cancel.is_set():
        try:
            return await step()
        except Unavailable as error:
            if error.retry_after is None:
                raise
        await asyncio.sleep(_RETRY_SECONDS)
    raise Cancelled("the job was cancelled")


def in_parts(data: bytes) -> Iterator[bytes]:
    return (data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))


async def _pause(change: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await change.wait()
