"""Reaching a server. Each method of the clients is written once, as a *script*, which either kind of connection runs.

A script is a generator. It yields whatever would block, and is sent the result or thrown the error.
"""

import asyncio
import functools
import os
import random
import threading
import time
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, Self, TypeVar, cast, overload

import grpc
from google.protobuf.descriptor import MethodDescriptor

from hannan.client.channels import Endpoint, stub
from hannan.client.retries import Fate, Tries, judge
from hannan.errors import Cancelled
from hannan.model import validate
from hannan.wire.address import Address

LONGEST_TIMEOUT = 1e8  # gRPC's clock overflows on vast timeouts, and the call then expires at once
RETRY_SECONDS = 60.0
_POLL_SECONDS = 0.02  # how often a stream looks at its `cancel` event


class Unary(NamedTuple):
    method: MethodDescriptor
    request: bytes
    timeout: float | None


Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")
Result = TypeVar("Result", covariant=True)
Script = Generator[Unary | float | Callable[[], Any], Any, Outcome]  # a call, seconds to sleep, or anything else


class Connection:
    """One server or several replicas, and the rules for trying a call again. Calls stay with one until it fails."""

    _LIBRARY: Any = grpc

    def __init__(
        self, address: str, timeout: float | None, retry_seconds: float = RETRY_SECONDS, **access: Any
    ) -> None:
        addresses = [Address.checked(each, "address") for each in validate.text(address, "address").split(",")]
        self.timeout = checked_timeout(timeout)
        self.retry_seconds = validate.number(retry_seconds, "retry_seconds", least=0)
        self.endpoints = [Endpoint(each, self._LIBRARY, **access) for each in addresses]
        self.endpoint = random.SystemRandom().choice(self.endpoints)
        self.has_begun_change = False
        self.has_changed = False  # whether a change has ever been acknowledged
        self._has_connected = False

    def close(self) -> None:
        for endpoint in self.endpoints:
            endpoint.channel.close()

    def call(
        self,
        method: MethodDescriptor,
        request: bytes,
        timeout: float | None,
        patience: float = 0,
        change: str | None = None,
    ) -> Script[Any]:
        """A unary method's reply."""

        def attempt(left: float | None) -> Script[Any]:
            return (yield Unary(method, request, left))

        return self.retried(attempt, timeout, patience, change=change, is_brief=patience > 0)

    def stream(
        self,
        method: MethodDescriptor,
        requests: bytes | Iterator[bytes],
        receive: Callable[[Any], object],
        timeout: float | None,
        cancel: threading.Event | None = None,
    ) -> Script[None]:
        """One attempt at a streaming method. Leaving it early, as on Ctrl-C, stops the server's work."""
        endpoint = self.endpoint
        begin = stub(endpoint.channel, method)
        call = (begin if method.server_streaming else begin.future)(requests, timeout, endpoint.headers(method))
        replies = call if method.server_streaming else map(type(call).result, [call])
        try:
            if cancel is not None:
                threading.Thread(target=_watch, args=(call, cancel), daemon=True).start()
            while (reply := (yield functools.partial(next, replies, None))) is not None:
                receive(reply)
        finally:
            call.cancel()

    def retried(
        self,
        attempt: Callable[[float | None], Script[Outcome]],
        timeout: float | None,
        patience: float = 0,
        cancel: threading.Event | None = None,
        done: Callable[[], int] = lambda: 0,
        change: str | None = None,
        is_brief: bool = False,
    ) -> Script[Outcome]:
        """Call `attempt` with the time that is left, until it succeeds.

        A busy server gets `retry_seconds`, and one that is away gets `patience`; both start again whenever `done`
        rises. `change` is the request id of a call that changes something, or "" if it is safe to repeat with none.
        A call that `is_brief` is taken from a silent replica to the next.
        """
        timeout = checked_timeout(timeout) or self.timeout
        tries = Tries(timeout, patience, self.retry_seconds, len(self.endpoints), is_brief)
        self.has_begun_change |= change is not None
        while True:
            _stop_if(cancel)
            endpoint = self.endpoint
            try:
                outcome = yield from attempt(tries.seconds())
            except grpc.RpcError as failed:
                _stop_if(cancel)
                failure = judge(failed, endpoint.address)
            else:
                self._has_connected = True
                self.has_changed |= change is not None
                return outcome
            self._has_connected |= failure.fate is not Fate.UNSENT
            if self.endpoint is endpoint and failure.blames_server:  # for the next call, if this one gives up
                self.endpoint = self.endpoints[(self.endpoints.index(endpoint) + 1) % len(self.endpoints)]
            if (pause := tries.pause_after(failure, endpoint, done(), self._has_connected)) is None:
                raise tries.worded(failure, change) from None
            yield functools.partial(cancel.wait, pause) if cancel else pause

    def _unary(self, step: Unary) -> Any:
        endpoint = self.endpoint
        headers = endpoint.headers(step.method)
        return endpoint.unary_stub(step.method)(step.request, timeout=step.timeout, metadata=headers)


class Blocking(Connection):
    def run(self, script: Script[Outcome]) -> Outcome:
        step, is_over = _resume(script.send, None)
        while not is_over:
            try:
                if isinstance(step, Unary):
                    result = self._unary(step)
                else:
                    result = threading.Event().wait(step) if isinstance(step, float) else step()
            except BaseException as error:
                step, is_over = _resume(script.throw, error)
            else:
                step, is_over = _resume(script.send, result)
        return cast(Outcome, step)


class Awaited(Connection):
    """Streams take the blocking channel and a thread. When a call ends in mid-upload, grpc.aio often replaces the
    server's status with "Internal error from Core" (https://github.com/grpc/grpc/issues/36066)."""

    _LIBRARY = grpc.aio

    async def aclose(self) -> None:
        self.close()
        for endpoint in self.endpoints:
            await endpoint.unary_channel.close()

    async def run(self, script: Script[Outcome]) -> Outcome:
        step, is_over = _resume(script.send, None)
        thread = None  # its own, since a few long streams would take all of the loop's
        while not is_over:
            try:
                if isinstance(step, Unary):
                    result = await self._unary(step)
                elif isinstance(step, float):
                    result = await asyncio.sleep(step, False)
                else:
                    thread = thread or ThreadPoolExecutor(1)
                    result = await asyncio.wrap_future(thread.submit(step))
            except BaseException as error:
                step, is_over = _resume(script.throw, error)
            else:
                step, is_over = _resume(script.send, result)
        return cast(Outcome, step)


Kind = TypeVar("Kind", Blocking, Awaited)


class Connected(Generic[Kind]):
    """What has scripted methods. They block or must be awaited, as its connection says."""

    def __new__(cls, *arguments: Any, **_: Any) -> Self:
        is_awaited = arguments and isinstance(arguments[0], Awaited)
        return super().__new__(_awaited_subclass(cast(Any, cls)) if is_awaited else cls)

    def __init__(self, connection: Kind) -> None:
        self._connection: Kind = connection


class Scripted(Protocol[Arguments, Result]):
    @overload
    def __get__(self, owner: Connected[Blocking], _: object, /) -> Callable[Arguments, Result]: ...
    @overload
    def __get__(self, owner: Connected[Awaited], _: object, /) -> Callable[Arguments, Coroutine[Any, Any, Result]]: ...


def scripted(script: Callable[Concatenate[Any, Arguments], Script[Outcome]]) -> Scripted[Arguments, Outcome]:
    @functools.wraps(script)
    def method(self: Any, /, *arguments: Any, **options: Any) -> Any:
        return self._connection.run(script(self, *arguments, **options))

    vars(method)["is_scripted"] = True
    return cast("Scripted[Arguments, Outcome]", method)


def with_coroutines(kind: type[Outcome]) -> type[Outcome]:
    """Make a class's scripted methods coroutine functions, which mocks and decorators look for."""

    def awaiting(method: Callable[..., Any]) -> Any:
        async def coroutine(*arguments: Any, **options: Any) -> Any:
            return await method(*arguments, **options)

        return functools.wraps(method)(coroutine)

    for name in dir(kind):
        if hasattr(method := getattr(kind, name, None), "is_scripted"):
            setattr(kind, name, awaiting(cast(Any, method)))
    return kind


@functools.cache
def _awaited_subclass(kind: type) -> Any:
    return with_coroutines(type(kind.__name__, (kind,), {}))


def new_request_id() -> str:
    """Ids that rise with time keep together in the server's index."""
    return f"{time.time_ns():x}{os.urandom(8).hex()}"


def checked_timeout(timeout: object) -> float | None:
    return None if timeout is None else min(validate.number(timeout, "timeout", positive=True), LONGEST_TIMEOUT)


def _resume(how: Callable[[Any], Any], value: object) -> tuple[Any, bool]:
    """A script's next step or its outcome, and which of the two it is."""
    try:
        return how(value), False
    except StopIteration as end:
        return end.value, True


def _stop_if(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise Cancelled("the computation was cancelled") from None


def _watch(call: Any, cancel: threading.Event) -> None:
    while not call.done():
        if cancel.wait(_POLL_SECONDS):
            call.cancel()
