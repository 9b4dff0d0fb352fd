"""What every method has in common: how it is registered, parsed, failed, logged and counted."""

import asyncio
import logging
import random
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol, TypeVar

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode

from hannan.errors import Cancelled, DeadlineExceeded, HannanError, InvalidInput, TooLarge
from hannan.server.callers import NOBODY, Caller, caller
from hannan.server.logs import log, note, request_id
from hannan.wire.calls import arity
from hannan.wire.errors import error_fields, to_status

M = TypeVar("M", bound=Message)
Context = grpc.aio.ServicerContext[bytes, bytes]
Method = Callable[[Any, Context], Awaitable[bytes | None]]

REQUEST_ID_KEY = "x-request-id"

_REQUEST_ID = re.compile(r"[!-~]{1,128}")
_LEVELS = {
    StatusCode.INTERNAL: logging.ERROR,
    StatusCode.UNAVAILABLE: logging.ERROR,
    StatusCode.DATA_LOSS: logging.ERROR,
    StatusCode.PERMISSION_DENIED: logging.WARNING,
    StatusCode.RESOURCE_EXHAUSTED: logging.WARNING,
    StatusCode.UNAUTHENTICATED: logging.WARNING,
}


class Guard(Protocol):
    def identify(self, authorization: object) -> Caller | None: ...

    def authorize(self, caller: Caller | None, method: str) -> None: ...


class Calls:
    """The calls of one server. `observe`, if set, is told each one's method, code, reason and seconds."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self.in_progress = 0
        self.observe: Callable[[str, str, str, float], None] | None = None

    def register(self, server: grpc.aio.Server, service: ServiceDescriptor, methods: Mapping[str, Method]) -> None:
        """Serve each method of `service`. They take and give bytes, so that they can parse on a worker's thread."""
        handlers: dict[str, Any] = {}
        for method in service.methods:
            kind = getattr(grpc, f"{arity(method)}_rpc_method_handler")
            handlers[method.name] = kind(self.guarded(f"{service.full_name}/{method.name}", methods[method.name]))
        # Each registered method has a queue of its own. Generic ones share one, where learners would wait for solves.
        server.add_registered_method_handlers(service.full_name, handlers)

    def guarded(self, name: str, method: Method) -> Method:
        async def handle(request: Any, context: Context) -> bytes | None:
            start, headers = time.perf_counter(), dict(context.invocation_metadata() or ())
            own = ((REQUEST_ID_KEY, _identify(headers.get(REQUEST_ID_KEY))),)
            who = self._guard.identify(headers.get("authorization"))
            caller.set(who or NOBODY)
            self.in_progress += 1
            try:
                self._guard.authorize(who, name)
                reply = await method(request, context)
            except asyncio.CancelledError as error:
                self._record(name, context, start, _gone(context))
                forget_locals(error)
                raise
            except Exception as error:
                status = self._record(name, context, start, _shown(error, context))
                forget_locals(error)
                error.__context__ = error.__traceback__ = None  # both can lead back to it
            else:
                self._record(name, context, start, None)
                context.set_trailing_metadata(own)
                return reply
            finally:
                self.in_progress -= 1
            del request
            code, text, trailers = status
            try:
                if not context.done():
                    await context.abort(code, text, (*trailers, *own))
            except grpc.aio.InternalError:  # the caller left while the status waited to be sent
                pass
            finally:
                del context  # it keeps the error that `abort` raises, whose traceback keeps this frame
            return None

        return handle

    def _record(self, name: str, context: Context, start: float, error: HannanError | None) -> Any:
        """Log and count a call that has ended, and give its status. Headers, where tokens are, are never logged."""
        seconds = time.perf_counter() - start
        status = (StatusCode.OK, "", ()) if error is None else to_status(error)
        code, why = status[0], {} if error is None else {"reason": error_fields(error)["reason"], "error": status[1]}
        level = _LEVELS.get(code, logging.INFO)
        who = {"token": token} if (token := caller.get().name) else {}
        note(level, "call", method=name, code=code.name, **why, seconds=round(seconds, 6), peer=context.peer(), **who)
        if self.observe is not None:
            self.observe(name, code.name, why.get("reason", ""), seconds)
        return status


def parse(kind: type[M], data: bytes) -> M:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput("", f"the message is not a valid {kind.DESCRIPTOR.name}") from None


def forget_locals(error: BaseException | None) -> None:
    """gRPC keeps a failed call's error in a reference cycle, where its frames would keep the call's arrays."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__


def _identify(given: object) -> str:
    """Give the call its id: the caller's own, if it sent a usable one."""
    chosen = given if isinstance(given, str) and _REQUEST_ID.fullmatch(given) else f"{random.getrandbits(64):016x}"
    request_id.set(chosen)
    return chosen


def _shown(error: Exception, context: Context) -> HannanError:
    """What the caller is told."""
    if isinstance(error, HannanError):
        return error
    if isinstance(error, MemoryError):
        return TooLarge("", "the server ran out of memory")
    if context.done() or isinstance(error, grpc.aio.BaseError):  # the write that failed was to a caller who has gone
        return _gone(context)
    log.error("fault", exc_info=error)
    return HannanError(f"the server failed; its log has the cause, under request id {request_id.get()}")


def _gone(context: Context) -> HannanError:
    remaining = context.time_remaining()
    if remaining is not None and remaining < 0.05:  # the caller's clock may run out a moment before this one
        return DeadlineExceeded("the caller's deadline passed")
    return Cancelled("the call was cancelled")
