"""The asyncio client."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, cast

import grpc

from hannan import bwk, games
from hannan.client import methods
from hannan.client.connection import Connection
from hannan.client.exchange import Exchange
from hannan.client.learners import AsyncLearnerMethods
from hannan.wire.address import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from hannan.client.jobs import AsyncJobs
    from hannan.client.keywords import ConnectionKeywords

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


class AsyncClient(AsyncLearnerMethods):
    """Like Client, with methods to await. Make it inside its event loop. Cancelling a task cancels its call."""

    def __init__(
        self, address: str = DEFAULT_ADDRESS, *, timeout: float | None = None, **options: Unpack[ConnectionKeywords]
    ) -> None:
        self._connection = Connection(grpc.aio, address, timeout, **options)
        # Streams take a blocking channel and a thread. When a call ends in mid-upload, grpc.aio often replaces the
        # server's status with "Internal error from Core" (https://github.com/grpc/grpc/issues/36066).
        self._streams = Connection(grpc, address, timeout, **options)

    solve = cast("methods.Solve[Pending[games.Result], Pending[bwk.Result]]", _method(methods.solve))
    solve_batch = _method(methods.solve_batch)
    verify = _method(methods.verify)
    bounds = _method(methods.bounds)
    simulate = _method(methods.simulate)
    rank = _method(methods.rank)

    @property
    def jobs(self) -> AsyncJobs:
        """Computations that the server keeps, to be collected later."""
        from hannan.client.jobs import AsyncJobs

        return AsyncJobs(self._streams)

    async def close(self) -> None:
        """Close the connection, cancelling any calls in progress."""
        self._streams.channel.close()
        await self._connection.channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run(self, exchange: Exchange[Outcome]) -> Outcome:
        while True:
            try:
                return await self._attempt(exchange)
            except grpc.RpcError as failure:
                pause = self._connection.pause(failure, exchange)
            await asyncio.sleep(pause)

    async def _attempt(self, exchange: Exchange[Outcome]) -> Outcome:
        if (request := exchange.unary_request()) is not None:
            return exchange.unary_outcome(await self._connection.unary(exchange, request))
        loop = asyncio.get_running_loop()
        with ThreadPoolExecutor(1) as reader, self._streams.stream(exchange) as responses:
            while (response := await loop.run_in_executor(reader, next, responses, None)) is not None:
                exchange.receive(response)
        return exchange.outcome()
