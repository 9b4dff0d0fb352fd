"""Reading a task and its chunks, and writing to a caller, so that one who stalls soon loses the memory it holds."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator
from typing import TypeVar, cast

from hannan.errors import DeadlineExceeded, InvalidInput, TooLarge
from hannan.server.handlers import Context, parse
from hannan.server.settings import Settings
from hannan.v1.job_service_pb2 import SubmitJobRequest
from hannan.v1.solver_service_pb2 import ComputeRequest
from hannan.wire.arguments import refuse_unknown_fields
from hannan.wire.calls import CALLS
from hannan.wire.tensors import Unpacker

Request = TypeVar("Request", ComputeRequest, SubmitJobRequest)


def reading(requests: AsyncIterator[bytes]) -> contextlib.aclosing[AsyncGenerator[bytes]]:
    """A call's messages. Left unfinished, gRPC's generator would keep the last of them in a reference cycle."""
    return contextlib.aclosing(cast("AsyncGenerator[bytes]", aiter(requests)))


def read_head(data: bytes, settings: Settings, kind: type[Request]) -> Request:
    """A message with a task, and a `data_size` that is within the limit."""
    head = parse(kind, data)
    refuse_unknown_fields(head)
    refuse_unknown_fields(head.task)
    if head.task.WhichOneof("request") is None:
        raise InvalidInput("task", f"is missing; before any chunk, send one of {', '.join(CALLS)}")
    size, limit = head.data_size, settings.max_data_bytes
    if size < 0:
        raise InvalidInput("data_size", f"must be at least 0, not {size}")
    if size > limit:
        raise TooLarge("data_size", f"is {size:,} bytes, and this server's limit is {limit:,}")
    return head


async def read_chunks(size: int, requests: AsyncIterator[bytes], settings: Settings) -> Unpacker:
    unpacker = Unpacker(size)
    async for chunk in each_chunk(size, requests, settings, ComputeRequest):
        unpacker.add(chunk)
    return unpacker


async def each_chunk(
    size: int, requests: AsyncIterator[bytes], settings: Settings, kind: type[Request]
) -> AsyncIterator[bytes]:
    """The data that follows a task. Each chunk buys time at `min_upload_rate`, up to `stall_seconds` ahead."""
    missing, patience, now = size, settings.stall_seconds, asyncio.get_running_loop().time
    while missing:
        start = now()
        try:
            async with asyncio.timeout(patience):
                chunk = parse(kind, await anext(requests, b"")).chunk
        except TimeoutError:
            raise DeadlineExceeded(f"the upload stalled with {missing:,} of {size:,} bytes to come") from None
        if not chunk:
            raise InvalidInput("chunk", f"is missing; {missing:,} of {size:,} bytes are still to come")
        if len(chunk) > missing:
            raise InvalidInput("chunk", f"runs past the data_size of {size:,} bytes")
        missing -= len(chunk)
        patience = min(patience - (now() - start) + len(chunk) / settings.min_upload_rate, settings.stall_seconds)
        yield chunk


async def write_in_time(context: Context, settings: Settings, message: bytes) -> None:
    try:
        async with asyncio.timeout(settings.stall_seconds):
            await context.write(message)
    except TimeoutError:
        raise DeadlineExceeded(f"the caller read nothing for {settings.stall_seconds:g} s") from None
