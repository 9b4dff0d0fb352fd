"""SolverService: decode a request, call the library on a worker, and encode what it returns."""

import asyncio
import functools
import threading
from collections.abc import AsyncIterator
from typing import Any

from google.protobuf.message import Message

from hannan.core.driver import OnProgress, Progress
from hannan.errors import InvalidInput, TooLarge
from hannan.server.handlers import Context, Method, parse
from hannan.server.settings import Settings
from hannan.server.workers import Workers
from hannan.v1.solver_service_pb2 import ComputeRequest, ComputeResponse, Task
from hannan.wire.arguments import decode_arguments, refuse_unknown_fields
from hannan.wire.calls import CALLS, STREAMING_METHOD, Call
from hannan.wire.encoding import encode
from hannan.wire.tensors import Packer, Unpacker

MAX_REPLY_BYTES = 4 * 2**20  # what gRPC clients accept by default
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
        return await self._workers.run(functools.partial(_unary_reply, call, request))

    async def _stream(self, requests: AsyncIterator[bytes], context: Context) -> None:
        requests = aiter(requests)
        async for data in requests:
            task, unpacker = await self._receive(parse(ComputeRequest, data), requests)
            answer, packer = await self._run_reporting(task, unpacker, context)
            await context.write(answer)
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

    async def _run_reporting(self, task: Task, unpacker: Unpacker, context: Context) -> tuple[bytes, Packer]:
        """Run a task, and pass on its progress meanwhile."""
        loop = asyncio.get_running_loop()
        reports: asyncio.Queue[Progress | None] = asyncio.Queue()

        def report(progress: Progress) -> None:
            if reports.qsize() < MAX_WAITING_REPORTS:  # a caller that doesn't read misses some
                loop.call_soon_threadsafe(reports.put_nowait, progress)

        running = loop.create_task(self._workers.run(functools.partial(_answer, task, unpacker, report)))
        running.add_done_callback(lambda _: reports.put_nowait(None))
        try:
            while (progress := await reports.get()) is not None:
                await context.write(encode({"progress": progress}, ComputeResponse, Packer(False)).SerializeToString())
            return await running
        finally:
            running.cancel()


def _unary_reply(call: Call, data: bytes, cancel: threading.Event) -> bytes:
    result = _compute(call, parse(call.request_type, data), Unpacker(), None, cancel)
    packer = Packer(packed=False, inline_bytes=MAX_REPLY_BYTES)
    reply = encode(result, call.response_type, packer).SerializeToString()
    if packer.data_size or len(reply) > MAX_REPLY_BYTES:
        raise TooLarge(
            "",
            f"the reply would take {(len(reply) + packer.data_size) / 2**20:.1f} MB, and a unary reply holds 4; "
            f"send the same request to the streaming method {STREAMING_METHOD}, as task.{call.field}",
        )
    return reply


def _answer(task: Task, unpacker: Unpacker, progress: OnProgress, cancel: threading.Event) -> tuple[bytes, Packer]:
    ((field, request),) = task.ListFields()
    result = _compute(CALLS[field.name], request, unpacker, progress, cancel)
    packer = Packer(packed=False)
    response = encode({"answer": {field.name: result}}, ComputeResponse, packer)
    response.data_size = packer.data_size
    return response.SerializeToString(), packer


def _compute(
    call: Call, request: Message, unpacker: Unpacker, progress: OnProgress | None, cancel: threading.Event
) -> Any:
    arguments = decode_arguments(request, call.required, unpacker)
    if call.is_observable:
        arguments.update(progress=progress, cancel=cancel)
    return call.function(**arguments)
