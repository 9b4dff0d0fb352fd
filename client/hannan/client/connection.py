"""What the two clients share about reaching a server."""

import contextlib
import threading
import time
from collections.abc import Iterator
from typing import Any

import grpc

from hannan.client.channels import open_channel
from hannan.client.exchange import LONGEST_TIMEOUT, Exchange, checked_timeout
from hannan.errors import DeadlineExceeded, HannanError, Overloaded, Unavailable
from hannan.model import validate
from hannan.wire.address import Address
from hannan.wire.calls import CALLS, SERVICE, STREAMING_METHOD
from hannan.wire.errors import from_status

POLL_SECONDS = 0.02  # how often a stream looks at its `cancel` event
RETRY_SECONDS = 60.0


class Connection:
    """A channel of `grpc` or `grpc.aio`, which connects on first use, with SolverService's methods on it."""

    def __init__(
        self, library: Any, address: str, timeout: float | None, retry_seconds: float = RETRY_SECONDS, **access: Any
    ) -> None:
        self._address = Address.checked(address, "address")
        self._timeout = checked_timeout(timeout)
        self.retry_seconds = validate.number(retry_seconds, "retry_seconds", least=0)
        self.channel = open_channel(library, self._address, **access)
        self._unary = {
            call.method: self.channel.unary_unary(f"/{SERVICE.full_name}/{call.method}") for call in CALLS.values()
        }
        self._stream = self.channel.stream_stream(f"/{SERVICE.full_name}/{STREAMING_METHOD}")

    @property
    def timeout(self) -> float | None:
        """The default for each call."""
        return self._timeout

    def unary(self, exchange: Exchange[Any], request: bytes) -> Any:
        """The response or, on a channel of `grpc.aio`, a call to await."""
        return self._unary[exchange.call.method](request, timeout=exchange.timeout or self._timeout)

    @contextlib.contextmanager
    def stream(self, exchange: Exchange[Any]) -> Iterator[Iterator[bytes]]:
        """The responses, on a blocking channel. Leaving the block early, as on Ctrl-C, stops the server's work."""
        exchange.stop_if_cancelled()
        # A server takes endless work only from a caller with a deadline, so one who can cancel gives a distant one.
        distant = None if exchange.cancel is None else LONGEST_TIMEOUT
        stream = self._stream(exchange.requests(), timeout=exchange.timeout or self._timeout or distant)
        try:
            if exchange.cancel is not None:
                threading.Thread(target=_watch, args=(stream, exchange.cancel), daemon=True).start()
            yield stream
        except grpc.RpcError:
            exchange.stop_if_cancelled()
            raise
        finally:
            stream.cancel()

    def pause(self, failure: Any, exchange: Exchange[Any]) -> float:
        """The seconds to wait before a failed call is made again. Raises its error unless the server asked for that."""
        error = self.error(failure)
        if not isinstance(error, Overloaded):
            raise error from None
        resumption = time.monotonic() + error.retry_after
        if exchange.rewind(resumption) > self.retry_seconds:
            raise error from None
        if (timeout := exchange.timeout or self._timeout) is not None:
            exchange.timeout, exchange.sent = timeout - (resumption - exchange.sent), resumption
            if exchange.timeout <= 0:
                raise error from None
        return error.retry_after

    def error(self, failure: Any) -> HannanError:
        """Hannan's error for one of gRPC's."""
        code, text = failure.code(), failure.details() or ""
        if code is grpc.StatusCode.UNAVAILABLE and not failure.trailing_metadata():
            return Unavailable(f"cannot reach a server at {self._address} ({text.rpartition(': ')[2]})")
        if code is grpc.StatusCode.DEADLINE_EXCEEDED and not failure.trailing_metadata():
            return DeadlineExceeded("the call timed out; a time_limit would return the best answer so far")
        return from_status(code, text, tuple(failure.trailing_metadata() or ()))


def is_lost(failure: Any) -> bool:
    """Whether a call got no answer from the server. One that is stopping may cancel a call that has just arrived."""
    code = failure.code()
    is_dropped = code is grpc.StatusCode.CANCELLED and "closed" not in (failure.details() or "")
    return (code is grpc.StatusCode.UNAVAILABLE or is_dropped) and not failure.trailing_metadata()


def _watch(stream: Any, cancel: threading.Event) -> None:
    while not stream.done():
        if cancel.wait(POLL_SECONDS):
            stream.cancel()
