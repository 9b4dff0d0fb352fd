"""Running the stored jobs in their turn, and erasing those that have expired."""

import asyncio
import contextlib
import itertools
import logging
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any, Concatenate, ParamSpec, TypeVar

from hannan.errors import Cancelled, HannanError, TooLarge, Unavailable
from hannan.runtime.driver import Progress
from hannan.server.answers import answer
from hannan.server.logs import log, note, request_id
from hannan.server.memory_budget import estimate
from hannan.server.settings import Settings
from hannan.server.store import Database, Store
from hannan.server.store import jobs as table
from hannan.server.store.jobs import PART_BYTES, Record, Role
from hannan.server.workers import Workers
from hannan.v1.solver_service_pb2 import ComputeResponse, Task
from hannan.wire.tensors import Packer, Unpacker

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_SWEEP_SECONDS = 60.0
_RETRY_SECONDS = 1.0  # after the store has failed


class Jobs:
    """The jobs of one server. They run for as long as a `running` block lasts."""

    def __init__(self, settings: Settings, store: Store, workers: Workers) -> None:
        self.settings = settings
        self.progress: dict[int, Progress] = {}
        self.budget = workers.budget
        self._store, self._workers = store, workers
        self._running: dict[int, tuple[Record, asyncio.Task[None]]] = {}
        self._change = asyncio.Event()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.stored(table.requeue, crashed=True)
        await self._expire()
        chores = [asyncio.create_task(self._repeat(chore)) for chore in (self._dispatch, self._sweep)]
        try:
            yield
        finally:
            tasks = [*chores, *(task for _, task in self._running.values())]
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with contextlib.suppress(Unavailable):
                await self.stored(table.requeue, crashed=False)

    def stored(
        self,
        work: Callable[Concatenate[Database, Arguments], Outcome],
        *args: Arguments.args,
        **named: Arguments.kwargs,
    ) -> asyncio.Future[Outcome]:
        return self._store.run(lambda database: work(database, *args, **named))

    async def change(self, work: Callable[[Database], Outcome]) -> Outcome:
        """Run work that may queue, end or delete jobs, and act on it even if the caller has gone by then."""

        def act(_: object) -> None:
            self._change.set()
            self._change = asyncio.Event()

        future = self._store.run(work)
        future.add_done_callback(act)
        return await asyncio.shield(future)

    async def wait(self, name: str, seconds: float) -> Record:
        """The job, once it has ended or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        while True:
            change, record = self._change, await self.stored(table.find, name)
            if record.ended is not None or time.monotonic() >= deadline:
                return record
            await _pause(change, deadline - time.monotonic())

    async def census(self) -> dict[str, int]:
        """How many jobs are in each state."""
        return await self.stored(table.census)

    async def write(self, number: int, role: Role, parts: Iterable[bytes], start: int = 0) -> None:
        for position, part in enumerate(parts, start):
            await self.stored(table.write_part, number, role, position, part)

    async def read(self, name: str, role: Role) -> AsyncIterator[bytes]:
        for position in itertools.count():
            if not (part := await self.stored(table.read_part, name, role, position)):
                return
            yield part

    async def _repeat(self, chore: Callable[[], Any]) -> None:
        while True:
            change, seconds = self._change, min(_SWEEP_SECONDS, self.settings.keep_job_seconds)
            try:
                await chore()
            except Unavailable:
                seconds = _RETRY_SECONDS
            await _pause(change, seconds)

    async def _dispatch(self) -> None:
        """Stop the jobs that are no longer wanted, and start those that there is room for."""
        if self._running:
            wanted = await self.stored(table.running_numbers)
            for number in self._running.keys() - wanted:
                self._running.pop(number)[1].cancel()
        while len(self._running) < self.settings.job_workers:
            if any(record.must_run_alone for record, _ in self._running.values()):
                return
            if (record := await self.stored(table.start_next, is_idle=not self._running)) is None:
                return
            self._running[record.number] = record, asyncio.create_task(self._run(record))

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
            self.progress.pop(record.number, None)
        note(logging.INFO, "job ended", error=error and str(error), seconds=round(time.perf_counter() - start, 6))
        while True:
            with contextlib.suppress(Unavailable):
                return await self.change(lambda database: table.end(database, record.number, error))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _compute(self, record: Record) -> None:
        loop, number = asyncio.get_running_loop(), record.number
        data_size = await self.stored(table.size_of, number, Role.TASK_DATA)

        async def load(unpacker: Unpacker) -> bytes:
            async for part in self.read(record.name, Role.TASK_DATA):
                unpacker.add(part)
            return b"".join([part async for part in self.read(record.name, Role.TASK)])

        def work(cancel: threading.Event) -> tuple[bytes, Packer]:
            def report(progress: Progress) -> None:
                if not cancel.is_set():
                    self.progress[number] = progress

            unpacker = Unpacker(data_size)  # only now, when the job has its share of the memory
            task = asyncio.run_coroutine_threadsafe(load(unpacker), loop).result()
            if not task or unpacker.missing:  # erased meanwhile
                raise Cancelled("the job was cancelled")
            head, packer = answer(Task.FromString(task), unpacker, report, cancel, self.settings.scheduler)
            return ComputeResponse.FromString(head).answer.SerializeToString(), packer

        size = estimate(await self.stored(table.size_of, number, Role.TASK), data_size)
        head, packer = await self._workers.run_patiently(work, size)
        await self.stored(table.reserve_answer, number, len(head) + packer.data_size, self.settings.max_job_bytes)
        await self.write(number, Role.ANSWER, in_parts(head))
        await self.write(number, Role.ANSWER_DATA, packer.chunks())


def in_parts(data: bytes) -> Iterator[bytes]:
    return (data[start : start + PART_BYTES] for start in range(0, len(data), PART_BYTES))


async def _pause(change: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await change.wait()
