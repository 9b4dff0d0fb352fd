"""Opening a channel, with its encryption and its token."""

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
    tls: bool = False,
    tls_ca: File | None = None,
    tls_cert: File | None = None,
    tls_key: File | None = None,
) -> Any:
    """A channel of `grpc` or `grpc.aio`, which connects on first use."""
    target, options = f"dns:///{address}", (*_OPTIONS, ("grpc.enable_http_proxy", int(not address.is_loopback)))
    if not (tls or any(file is not None for file in (tls_ca, tls_cert, tls_key))):
        return library.insecure_channel(target, options)
    files = Tls(tls_cert, tls_key, tls_ca, "tls_ca")
    return library.secure_channel(target, grpc.ssl_channel_credentials(files.ca, files.key, files.cert), options)


def take_token(address: Address, access: dict[str, Any]) -> tuple[tuple[str, str], ...]:
    """Turn a client's `token` or `token_file` into each call's headers. gRPC's call credentials would need TLS."""
    token, file = access.pop("token", None), access.pop("token_file", None)
    if file is not None and token is not None:
        raise InvalidInput("token_file", "cannot be given along with a token")
    if file is None and token is None:
        return ()
    token = checked_token(token, "token") if file is None else read_tokens(file, "token_file")[0]
    if not (address.is_loopback or any(access.values())):
        raise InvalidInput("", f"the token would travel in the clear to {address}; pass tls=True or tls_ca")
    return (("authorization", f"Bearer {token}"),)
