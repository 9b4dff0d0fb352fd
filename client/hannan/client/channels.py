"""Opening a channel, with its encryption and its token."""

import functools
from typing import Any

import grpc

from hannan.errors import InvalidInput
from hannan.wire.address import Address
from hannan.wire.credentials import File, Tls, checked_token, read_tokens

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # arrays come in chunks, but names don't
    ("grpc.min_reconnect_backoff_ms", 3000),  # despite its name, the time allowed for connecting
    ("grpc.initial_reconnect_backoff_ms", 100),  # a server that restarts is soon back
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # a new client doesn't wait out another's backoff
    ("grpc.keepalive_time_ms", 30_000),  # a call to a machine that has vanished fails, rather than hangs
    ("grpc.http2.max_pings_without_data", 0),
)


def open_channel(
    library: Any,
    address: Address,
    *,
    token: str | None = None,
    token_file: File | None = None,
    tls: bool = False,
    tls_ca: File | None = None,
    tls_cert: File | None = None,
    tls_key: File | None = None,
) -> Any:
    """A channel of `grpc` or `grpc.aio`, which connects on first use."""
    is_encrypted = tls or any(file is not None for file in (tls_ca, tls_cert, tls_key))
    if token_file is not None:
        if token is not None:
            raise InvalidInput("token_file", "cannot be given along with a token")
        token = read_tokens(token_file, "token_file")[0]
    if token is not None:
        token = checked_token(token, "token")
        if not (is_encrypted or address.is_loopback):
            raise InvalidInput("", f"the token would travel in the clear to {address}; pass tls=True or tls_ca")
    target, options = f"dns:///{address}", (*_OPTIONS, ("grpc.enable_http_proxy", int(not address.is_loopback)))
    if is_encrypted:
        files = Tls(tls_cert, tls_key, tls_ca, "tls_ca")
        channel = library.secure_channel(target, grpc.ssl_channel_credentials(files.ca, files.key, files.cert), options)
    else:
        channel = library.insecure_channel(target, options)
    return channel if token is None else _Bearing(channel, token)


class _Bearing:
    """A channel whose every call carries a token. gRPC's call credentials need TLS, and a thread for each call."""

    def __init__(self, channel: Any, token: str) -> None:
        self._channel = channel
        self._header = (("authorization", f"Bearer {token}"),)

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._channel, name)
        is_method_maker = name in ("unary_unary", "unary_stream", "stream_unary", "stream_stream")
        return functools.partial(self._method, member) if is_method_maker else member

    def _method(self, make: Any, *arguments: Any, **options: Any) -> Any:
        return functools.partial(make(*arguments, **options), metadata=self._header)
