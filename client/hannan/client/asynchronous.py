"""The asyncio client."""

from __future__ import annotations

import asyncio
import functools
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import grpc

from hannan import bwk, games
from hannan.client import methods
from hannan.client.connection import POLL_SECONDS, Connection
from hannan.client.exchange import Exchange
from hannan.wire.address import DEFAULT_ADDRESS

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
Pending = Coroutine[Any, Any, Outcome]


def _method(
    prepare: Callable[Arguments, Exchange[Outcome]],
) -> Callable[Concatenate[AsyncClient, Arguments], Pending[Outcome]]:
    @functools.wraps(prepare, assigned=("__name__", "__doc__"))
    async def method(self: AsyncClient, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        return await self._run(prepare(*arguments, **options))

    return method


class AsyncClient:
    """Like Client, with methods to await. Make it inside its event loop. Cancelling a task cancels its call."""

    def __init__(self, address: str = DEFAULT_ADDRESS, *, timeout: float | None = None) -> None:
        self._connection = Connection(grpc.aio, address, timeout)

    solve = cast("methods.Solve[Pending[games.Result], Pending[bwk.Result]]", _method(methods.solve))
    solve_batch = _method(methods.solve_batch)
    verify = _method(methods.verify)
    bounds = _method(methods.bounds)
    simulate = _method(methods.simulate)
    rank = _method(methods.rank)

    async def close(self) -> None:
        """Close the connection, cancelling any calls in progress."""
        await self._connection.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, exchange: Exchange[Outcome]) -> Outcome:
        connection = self._connection
        timeout = exchange.timeout or connection.timeout
        exchange.stop_if_cancelled()
        try:
            if (request := exchange.unary_request()) is not None:
                return exchange.unary_outcome(await connection.unary[exchange.call.method](request, timeout=timeout))
            return await _follow(connection.stream(exchange.requests(), timeout=timeout), exchange)
        except grpc.RpcError as failure:
            raise connection.error(failure) from None


async def _follow(stream: Any, exchange: Exchange[Outcome]) -> Outcome:
    watcher = None if exchange.cancel is None else asyncio.create_task(_watch(stream, exchange.cancel))
    try:
        async for response in stream:
            exchange.receive(response)
        return exchange.outcome()
    except asyncio.CancelledError:  # gRPC raises this for a cancelled call, whether or not the task was cancelled
        if (task := asyncio.current_task()) and not task.cancelling():
            exchange.stop_if_cancelled()
        raise
    finally:
        stream.cancel()
        if watcher is not None:
            watcher.cancel()


async def _watch(stream: Any, cancel: threading.Event) -> None:
    while not cancel.is_set():
        await asyncio.sleep(POLL_SECONDS)
    stream.cancel()
