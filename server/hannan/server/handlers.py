"""What every method of Hannan's own services has in common: how it is registered, parsed and failed."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import DecodeError, Message

from hannan.errors import HannanError, InvalidInput, TooLarge
from hannan.wire.errors import to_status

M = TypeVar("M", bound=Message)
Context = grpc.aio.ServicerContext[bytes, bytes]
Method = Callable[[Any, Context], Awaitable[bytes | None]]

_HANDLERS: dict[tuple[bool, bool], Callable[[Method], Any]] = {  # by whether the requests and the replies stream
    (False, False): grpc.unary_unary_rpc_method_handler,
    (False, True): grpc.unary_stream_rpc_method_handler,
    (True, True): grpc.stream_stream_rpc_method_handler,
}

log = logging.getLogger("hannan.server")


def register(server: grpc.aio.Server, service: ServiceDescriptor, methods: Mapping[str, Method]) -> None:
    """Serve each method of `service`. They take and give bytes, so that they can parse on a worker's thread."""
    handlers: dict[str, Any] = {}
    for method in service.methods:
        kind = _HANDLERS[method.client_streaming, method.server_streaming]
        handlers[method.name] = kind(_guarded(method.full_name, methods[method.name]))
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])


def parse(kind: type[M], data: bytes) -> M:
    try:
        return kind.FromString(data)
    except DecodeError:
        raise InvalidInput("", f"the message is not a valid {kind.DESCRIPTOR.name}") from None


def _guarded(name: str, method: Method) -> Method:
    async def handle(request: Any, context: Context) -> bytes | None:
        try:
            return await method(request, context)
        except HannanError as error:
            status = to_status(error)
        except MemoryError:
            status = to_status(TooLarge("", "the server ran out of memory"))
        except Exception:
            if context.done():  # the caller has gone, and the write that failed was to it
                return None
            log.exception("%s failed", name)
            status = to_status(HannanError("the server failed; its log has the cause"))
        return await context.abort(*status)

    return handle
