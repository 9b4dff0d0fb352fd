"""SolverService: the unary methods, and the stream that carries tasks, chunks and progress."""

import asyncio
import functools
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable

from hannan.core.driver import OnProgress, Progress
from hannan.core.threads import CORES
from hannan.errors import InvalidInput, TooLarge
from hannan.server.answers import Answer, answer, answer_apart, unary_reply
from hannan.server.handlers import Context, Method, parse
from hannan.server.settings import Settings
from hannan.server.workers import Workers
from hannan.v1.solver_service_pb2 import ComputeRequest, ComputeResponse, Task
from hannan.wire.arguments import refuse_unknown_fields
from hannan.wire.calls import CALLS, STREAMING_METHOD, Call
from hannan.wire.encoding import encode
from hannan.wire.tensors import Packer, Unpacker

MAX_WAITING_REPORTS = 4


class SolverService:
    def __init__(self, settings: Settings, workers: Workers) -> None:
        self._settings = settings
        self._workers = workers

    @property
    def methods(self) -> dict[str, Method]:
        unary: dict[str, Method] = {call.method: functools.partial(self._unary, call) for call in CALLS.values()}
        return {**unary, STREAMING_METHOD: self._stream}

    async def _unary(self, call: Call, request: bytes, context: Context) -> bytes:
        return await self._workers.run(functools.partial(unary_reply, call, request))

    async def _stream(self, requests: AsyncIterator[bytes], context: Context) -> None:
        """Tasks run one at a time, except that the bundles of a batch take every core."""
        requests = aiter(requests)
        unanswered: deque[asyncio.Task[None]] = deque()
        try:
            async with asyncio.TaskGroup() as group:
                async for data in requests:
                    task, unpacker = await self._receive(parse(ComputeRequest, data), requests)
                    is_bundle = task.HasField("batch_solve") and not task.batch_solve.check
                    earlier = unanswered[-1] if unanswered else None
                    # The first bundle stays here, so that a short batch never waits for a process to start.
                    work = functools.partial(answer_apart if is_bundle and earlier else answer, task, unpacker)
                    unanswered.append(group.create_task(self._run_and_send(work, earlier, context)))
                    while len(unanswered) > (CORES if is_bundle else 0):
                        await unanswered.popleft()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _run_and_send(
        self,
        work: Callable[[OnProgress, threading.Event], Answer],
        earlier: asyncio.Task[None] | None,
        context: Context,
    ) -> None:
        """Start a task now and, once the `earlier` one has been sent, write its progress and then its answer."""
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[Progress | None] = asyncio.Queue()

        def report(progress: Progress) -> None:
            if reports.qsize() < MAX_WAITING_REPORTS:  # a caller that doesn't read misses some
                loop.call_soon_threadsafe(reports.put_nowait, progress)

        running = loop.create_task(self._workers.run(functools.partial(work, report)))
        running.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            if earlier is not None:
                await earlier
            while (progress := await reports.get()) is not None:
                await context.write(encode({"progress": progress}, ComputeResponse, Packer(False)).SerializeToString())
            head, packer = await running
        finally:
            running.cancel()
        await context.write(head)
        for chunk in packer.chunks():
            await context.write(ComputeResponse(chunk=chunk).SerializeToString())

    async def _receive(self, head: ComputeRequest, requests: AsyncIterator[bytes]) -> tuple[Task, Unpacker]:
        """A task and the data that follows it."""
        refuse_unknown_fields(head)
        refuse_unknown_fields(head.task)
        if head.task.WhichOneof("request") is None:
            raise InvalidInput("task", f"is missing; before any chunk, send one of {', '.join(CALLS)}")
        size, limit = head.data_size, self._settings.max_data_bytes
        if size < 0:
            raise InvalidInput("data_size", f"must be at least 0, not {size}")
        if size > limit:
            raise TooLarge("data_size", f"is {size:,} bytes, and this server's limit is {limit:,}")
        unpacker = Unpacker(size)
        while unpacker.missing:
            chunk = parse(ComputeRequest, await anext(requests, b"")).chunk
            if not chunk:
                raise InvalidInput("chunk", f"is missing; {unpacker.missing:,} of {size:,} bytes are still to come")
            unpacker.add(chunk)
        return head.task, unpacker
