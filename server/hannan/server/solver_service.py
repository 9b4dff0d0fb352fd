"""SolverService: the unary methods, and the stream that carries tasks, chunks and progress."""

import asyncio
import contextlib
import functools
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable

from hannan.errors import Overloaded
from hannan.runtime.driver import OnProgress, Progress
from hannan.runtime.threads import CORES
from hannan.server.answers import Answer, answer, answer_apart, unary_reply
from hannan.server.handlers import Context, Method
from hannan.server.memory_budget import Hold, estimate
from hannan.server.settings import Settings
from hannan.server.transfers import read_chunks, read_head, reading, write_in_time
from hannan.server.workers import Lane, Workers, outlast
from hannan.v1.solver_service_pb2 import ComputeRequest, ComputeResponse
from hannan.wire.calls import CALLS, STREAMING_METHOD, Call
from hannan.wire.encoding import encode
from hannan.wire.tensors import Packer

MAX_WAITING_REPORTS = 4
SMALL_BYTES = 2**18  # of a request that may try the quick lane


def _has_deadline(context: Context) -> bool:
    return context.time_remaining() is not None


class SolverService:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self._settings = settings
        self._workers = workers

    @property
    def methods(self) -> dict[str, Method]:
        unary: dict[str, Method] = {call.method: functools.partial(self._unary, call) for call in CALLS.values()}
        return {**unary, STREAMING_METHOD: self._stream}

    async def _unary(self, call: Call, request: bytes, context: Context) -> bytes:
        with self._workers.budget.hold(estimate(len(request))) as hold:
            work = functools.partial(unary_reply, call, request, scheduler=self._settings.scheduler)
            return await self._workers.run(work, hold, len(request) <= SMALL_BYTES, _has_deadline(context))

    async def _stream(self, messages: AsyncIterator[bytes], context: Context) -> None:
        """Tasks run one at a time, except that the bundles of a batch take every core."""
        unanswered: deque[asyncio.Task[None]] = deque()
        try:
            async with reading(messages) as requests, asyncio.TaskGroup() as group:
                async for data in requests:
                    head = read_head(data, self._settings, ComputeRequest)
                    hold = await self._admit(estimate(len(data), head.data_size), unanswered)
                    try:
                        unpacker = await read_chunks(head.data_size, requests, self._settings)
                    except BaseException:
                        hold.release()
                        raise
                    is_bundle = head.task.HasField("batch_solve") and not head.task.batch_solve.check
                    is_small = len(data) <= SMALL_BYTES and not (head.data_size or unanswered)
                    earlier = unanswered[-1] if unanswered else None
                    # The first bundle stays here, so that a short batch never waits for a process to start.
                    work = functools.partial(answer, head.task, unpacker, scheduler=self._settings.scheduler)
                    if is_bundle and earlier and not self._settings.scheduler:
                        work = functools.partial(answer_apart, head.task, unpacker)
                    unanswered.append(group.create_task(self._run_and_send(work, hold, is_small, earlier, context)))
                    unanswered[-1].add_done_callback(hold.release)
                    del work, unpacker  # an idle stream keeps no arrays
                    while len(unanswered) > (CORES if is_bundle else 0):
                        await unanswered.popleft()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _admit(self, size: int, unanswered: deque[asyncio.Task[None]]) -> Hold:
        """Hold a task's memory. If the stream's earlier tasks are in the way, it waits for them."""
        while unanswered:
            with contextlib.suppress(Overloaded):
                return self._workers.budget.hold(size)
            await unanswered.popleft()
        if size > estimate(SMALL_BYTES):
            self._workers.lanes.require_room((Lane.MAIN,))  # before the upload, rather than after it
        return self._workers.budget.hold(size)

    async def _run_and_send(
        self,
        work: Callable[[OnProgress, threading.Event], Answer],
        hold: Hold,
        is_small: bool,
        earlier: asyncio.Task[None] | None,
        context: Context,
    ) -> None:
        """Start a task now and, once the `earlier` one has been sent, write its progress and then its answer."""
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[Progress | None] = asyncio.Queue()
        write = functools.partial(write_in_time, context, self._settings)

        def report(progress: Progress) -> None:
            if reports.qsize() < MAX_WAITING_REPORTS:  # a caller that doesn't read misses some
                loop.call_soon_threadsafe(reports.put_nowait, progress)

        running = loop.create_task(
            self._workers.run(functools.partial(work, report), hold, is_small, _has_deadline(context))
        )
        running.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            if earlier is not None:
                await earlier
            while (progress := await reports.get()) is not None:
                await write(encode({"progress": progress}, ComputeResponse, Packer(False)).SerializeToString())
            head, packer = await running
        finally:
            running.cancel()
            await outlast(running)
        await write(head)
        for chunk in packer.chunks():
            await write(ComputeResponse(chunk=chunk).SerializeToString())
