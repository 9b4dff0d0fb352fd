"""The blocking client."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Self, TypeVar, Unpack, cast

import grpc

from hannan import bwk, games
from hannan.client import methods
from hannan.client.connection import Connection
from hannan.client.exchange import Exchange
from hannan.client.learners import LearnerMethods
from hannan.wire.address import DEFAULT_ADDRESS

if TYPE_CHECKING:
    from hannan.client.jobs import Jobs
    from hannan.client.keywords import ConnectionKeywords

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


def _method(prepare: Callable[Arguments, Exchange[Outcome]]) -> Callable[Concatenate[Client, Arguments], Outcome]:
    @functools.wraps(prepare, assigned=("__name__", "__doc__"))
    def method(self: Client, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        return self._run(prepare(*arguments, **options))

    return method


class Client(LearnerMethods):
    """The library's computations on the server at `address`. Threads may share one.

    `timeout` is the default for each call, in seconds. ConnectionKeywords describes the other options.
    """

    def __init__(
        self, address: str = DEFAULT_ADDRESS, *, timeout: float | None = None, **options: Unpack[ConnectionKeywords]
    ) -> None:
        self._connection = Connection(grpc, address, timeout, **options)

    solve = cast("methods.Solve[games.Result, bwk.Result]", _method(methods.solve))
    solve_batch = _method(methods.solve_batch)
    verify = _method(methods.verify)
    bounds = _method(methods.bounds)
    simulate = _method(methods.simulate)
    rank = _method(methods.rank)

    @property
    def jobs(self) -> Jobs:
        """Computations that the server keeps, to be collected later."""
        from hannan.client.jobs import Jobs

        return Jobs(self._connection)

    def close(self) -> None:
        """Close the connection, cancelling any calls in progress."""
        self._connection.channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, exchange: Exchange[Outcome]) -> Outcome:
        while True:
            try:
                return self._attempt(exchange)
            except grpc.RpcError as failure:
                pause = self._connection.pause(failure, exchange)
            (exchange.cancel or threading.Event()).wait(pause)

    def _attempt(self, exchange: Exchange[Outcome]) -> Outcome:
        if (request := exchange.unary_request()) is not None:
            return exchange.unary_outcome(self._connection.unary(exchange, request))
        with self._connection.stream(exchange) as responses:
            for response in responses:
                exchange.receive(response)
        return exchange.outcome()
