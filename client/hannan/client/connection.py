"""Reaching a server. Each method of the clients is written once, as a *script*, which either kind of connection runs.

A script is a generator. It yields whatever would block, and is sent the result or thrown the error.
"""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Coroutine, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, Self, TypeVar, cast, overload

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from hannan.client.channels import open_channel, take_token
from hannan.errors import Cancelled, DeadlineExceeded, HannanError, Overloaded, Unavailable
from hannan.model import validate
from hannan.wire.address import Address
from hannan.wire.calls import arity
from hannan.wire.errors import from_status

LONGEST_TIMEOUT = 1e8  # gRPC's clock overflows on vast timeouts, and the call then expires at once
RETRY_SECONDS = 60.0
FIRST_PATIENCE = 0.5  # before a server has ever answered, the address is more likely wrong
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
    """A channel, which connects on first use, and the rules for trying a call again."""

    def __init__(
        self, address: str, timeout: float | None, retry_seconds: float = RETRY_SECONDS, **access: Any
    ) -> None:
        self._address, self._access = Address.checked(address, "address"), access
        self.timeout = checked_timeout(timeout)
        self.retry_seconds = validate.number(retry_seconds, "retry_seconds", least=0)
        self._headers = take_token(self._address, access)
        self.channel = open_channel(grpc, self._address, **access)
        self._stubs = functools.cache(functools.partial(_stub, self.channel))
        self._has_answered = False

    def call(self, method: MethodDescriptor, request: bytes, timeout: float | None, patience: float = 0) -> Script[Any]:
        """A unary method's reply."""

        def attempt(left: float | None) -> Script[Any]:
            return (yield Unary(method, request, left))

        return self.retried(attempt, timeout, patience)

    def stream(
        self,
        method: MethodDescriptor,
        requests: bytes | Iterator[bytes],
        receive: Callable[[Any], object],
        timeout: float | None,
        cancel: threading.Event | None = None,
    ) -> Script[None]:
        """One attempt at a streaming method. Leaving it early, as on Ctrl-C, stops the server's work."""
        stub = _stub(self.channel, method)
        call = (stub if method.server_streaming else stub.future)(requests, timeout, self._headers)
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
    ) -> Script[Outcome]:
        """Call `attempt` with the time that is left, until it succeeds.

        A busy server gets `retry_seconds`, and one that doesn't answer gets `patience`; both start again whenever
        `done` rises.
        """
        timeout, began = checked_timeout(timeout) or self.timeout, time.monotonic()
        failing_since: dict[int, float] = {}
        while True:
            _stop_if(cancel)
            try:
                outcome = yield from attempt(timeout and began + timeout - time.monotonic())
                self._has_answered = True
                return outcome
            except grpc.RpcError as failure:
                _stop_if(cancel)
                error, now = self._error(failure), time.monotonic()
                waited = now - failing_since.setdefault(done(), now)
                pause, allowed = min(0.01 + waited / 8, 0.5), patience if _is_lost(failure) else 0
            if isinstance(error, Overloaded):
                pause, allowed = float(error.retry_after), self.retry_seconds
            elif not self._has_answered:
                allowed = min(allowed, FIRST_PATIENCE)
            if waited + pause > allowed or (timeout and now + 2 * pause > began + timeout):
                raise error from None
            yield functools.partial(cancel.wait, pause) if cancel else pause

    def _error(self, failure: Any) -> HannanError:
        code, text = failure.code(), failure.details() or ""
        if code is grpc.StatusCode.UNAVAILABLE and not failure.trailing_metadata():
            return Unavailable(f"cannot reach a server at {self._address} ({text.rpartition(': ')[2]})")
        if code is grpc.StatusCode.DEADLINE_EXCEEDED and not failure.trailing_metadata():
            return DeadlineExceeded("the call timed out; a time_limit would return the best answer so far")
        return from_status(code, text, tuple(failure.trailing_metadata() or ()))


class Blocking(Connection):
    def run(self, script: Script[Outcome]) -> Outcome:
        step, is_over = _resume(script.send, None)
        while not is_over:
            try:
                if isinstance(step, Unary):
                    result = self._stubs(step.method)(step.request, timeout=step.timeout, metadata=self._headers)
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

    def __init__(self, address: str, timeout: float | None, **options: Any) -> None:
        super().__init__(address, timeout, **options)
        self.unary_channel = open_channel(grpc.aio, self._address, **self._access)
        self._stubs = functools.cache(functools.partial(_stub, self.unary_channel))

    async def run(self, script: Script[Outcome]) -> Outcome:
        step, is_over = _resume(script.send, None)
        thread = None  # its own, since a few long streams would take all of the loop's
        while not is_over:
            try:
                if isinstance(step, Unary):
                    result = await self._stubs(step.method)(step.request, timeout=step.timeout, metadata=self._headers)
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


def checked_timeout(timeout: object) -> float | None:
    return None if timeout is None else min(validate.number(timeout, "timeout", positive=True), LONGEST_TIMEOUT)


def _resume(how: Callable[[Any], Any], value: object) -> tuple[Any, bool]:
    """A script's next step or its outcome, and which of the two it is."""
    try:
        return how(value), False
    except StopIteration as end:
        return end.value, True


def _stub(channel: Any, method: MethodDescriptor) -> Any:
    path, reply = f"/{method.containing_service.full_name}/{method.name}", GetMessageClass(method.output_type)
    return getattr(channel, arity(method))(path, response_deserializer=reply.FromString)


def _is_lost(failure: Any) -> bool:
    """Whether a call got no answer from the server. One that is stopping may cancel a call that has just arrived."""
    code = failure.code()
    is_dropped = code is grpc.StatusCode.CANCELLED and "closed" not in (failure.details() or "")
    return (code is grpc.StatusCode.UNAVAILABLE or is_dropped) and not failure.trailing_metadata()


def _stop_if(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise Cancelled("the computation was cancelled") from None


def _watch(call: Any, cancel: threading.Event) -> None:
    while not call.done():
        if cancel.wait(_POLL_SECONDS):
            call.cancel()
