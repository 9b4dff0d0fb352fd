"""What the two clients share about reaching a server."""

import contextlib
import threading
from collections.abc import Iterator
from typing import Any

import grpc

from hannan.client.exchange import Exchange, checked_timeout
from hannan.errors import DeadlineExceeded, HannanError, Unavailable
from hannan.wire.address import Address
from hannan.wire.calls import CALLS, SERVICE, STREAMING_METHOD
from hannan.wire.errors import from_status

POLL_SECONDS = 0.02  # how often a stream looks at its `cancel` event

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # arrays come in chunks, but names don't
    ("grpc.min_reconnect_backoff_ms", 3000),  # despite its name, the time allowed for connecting
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # a new client doesn't wait out another's backoff
    ("grpc.keepalive_time_ms", 30_000),  # a call to a machine that has vanished fails, rather than hangs
    ("grpc.http2.max_pings_without_data", 0),
)


class Connection:
    """A channel of `grpc` or `grpc.aio`, which connects on first use, with SolverService's methods on it."""

    def __init__(self, library: Any, address: str, timeout: float | None) -> None:
        self._address = Address.checked(address, "address")
        self._timeout = checked_timeout(timeout)
        options = (*_OPTIONS, ("grpc.enable_http_proxy", int(not self._address.is_loopback)))
        self.channel = library.insecure_channel(f"dns:///{self._address}", options)
        self._unary = {
            call.method: self.channel.unary_unary(f"/{SERVICE.full_name}/{call.method}") for call in CALLS.values()
        }
        self._stream = self.channel.stream_stream(f"/{SERVICE.full_name}/{STREAMING_METHOD}")

    def unary(self, exchange: Exchange[Any], request: bytes) -> Any:
        """The response or, on a channel of `grpc.aio`, a call to await."""
        return self._unary[exchange.call.method](request, timeout=exchange.timeout or self._timeout)

    @contextlib.contextmanager
    def stream(self, exchange: Exchange[Any]) -> Iterator[Iterator[bytes]]:
        """The responses, on a blocking channel. Leaving the block early, as on Ctrl-C, stops the server's work."""
        exchange.stop_if_cancelled()
        stream = self._stream(exchange.requests(), timeout=exchange.timeout or self._timeout)
        try:
            if exchange.cancel is not None:
                threading.Thread(target=_watch, args=(stream, exchange.cancel), daemon=True).start()
            yield stream
        except grpc.RpcError:
            exchange.stop_if_cancelled()
            raise
        finally:
            stream.cancel()

    def error(self, failure: Any) -> HannanError:
        """Hannan's error for one of gRPC's."""
        code, text = failure.code(), failure.details() or ""
        if code is grpc.StatusCode.UNAVAILABLE and not failure.trailing_metadata():
            return Unavailable(f"cannot reach a server at {self._address} ({text.rpartition(': ')[2]})")
        if code is grpc.StatusCode.DEADLINE_EXCEEDED:
            return DeadlineExceeded("the call timed out; a time_limit would return the best answer so far")
        return from_status(code, text, tuple(failure.trailing_metadata() or ()))


def _watch(stream: Any, cancel: threading.Event) -> None:
    while not stream.done():
        if cancel.wait(POLL_SECONDS):
            stream.cancel()
