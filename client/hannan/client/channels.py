"""One server as a client reaches it: the channels, their encryption, and the token."""

import functools
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from hannan.errors import InvalidInput
from hannan.wire import local_token
from hannan.wire.address import Address
from hannan.wire.calls import SERVICE, arity
from hannan.wire.credentials import File, Tls, checked_token, first_token

_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # arrays come in chunks, but names don't
    ("grpc.min_reconnect_backoff_ms", 3000),  # despite its name, the time allowed for connecting
    ("grpc.initial_reconnect_backoff_ms", 100),  # a server that restarts is soon back
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.use_local_subchannel_pool", 1),  # a new client doesn't wait out another's backoff
    ("grpc.keepalive_time_ms", 30_000),  # a call to a machine that has vanished fails, rather than hangs
    ("grpc.http2.max_pings_without_data", 0),
)


class Endpoint:
    """Its channels connect on first use. Streams take `channel`, and unary calls one of `library`."""

    def __init__(
        self,
        address: Address,
        library: Any,
        token: str | None = None,
        token_file: File | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
    ) -> None:
        self.address = address
        is_encrypted = tls or any(file is not None for file in (tls_ca, tls_cert, tls_key))
        self._token = _given_token(token, token_file)
        if self._token and not (address.is_loopback or is_encrypted):
            raise InvalidInput("", f"the token would be sent unencrypted to {address}", "give `tls=True` or `tls_ca=…`")
        self._finds_token = address.is_loopback and self._token is None
        self._target = _one_host(address)
        files = Tls(tls_cert, tls_key, tls_ca, "tls_ca") if is_encrypted else None
        self.channel = self._open(grpc, files)
        self.unary_channel = self.channel if library is grpc else self._open(library, files)
        self.unary_stub = functools.cache(functools.partial(stub, self.unary_channel))

    def headers(self, method: MethodDescriptor) -> tuple[tuple[str, str], ...]:
        """gRPC's call credentials would need TLS. Solving needs no token of a server's own making."""
        token = self._token or (method.containing_service is not SERVICE and self.local_token())
        return (("authorization", f"Bearer {token}"),) if token else ()

    def local_token(self) -> str | None:
        """Read for each call, since it may go only to a server that is listening now."""
        return local_token.read(self._places) if self._finds_token else None

    @functools.cached_property
    def _places(self) -> list[Any]:
        return local_token.places(self._target)

    def _open(self, library: Any, files: Tls | None) -> Any:
        target = f"dns:///{self._target}"
        options = (
            *_OPTIONS,
            ("grpc.enable_http_proxy", int(not self.address.is_loopback)),
            ("grpc.default_authority", str(self.address)),
        )
        if files is None:
            return library.insecure_channel(target, options)
        return library.secure_channel(target, grpc.ssl_channel_credentials(files.ca, files.key, files.cert), options)


def stub(channel: Any, method: MethodDescriptor) -> Any:
    path, reply = f"/{method.containing_service.full_name}/{method.name}", GetMessageClass(method.output_type)
    return getattr(channel, arity(method))(path, response_deserializer=reply.FromString)


def _given_token(token: str | None, file: File | None) -> str | None:
    if file is not None and token is not None:
        raise InvalidInput("token_file", "cannot be given along with a token")
    if file is not None:
        return first_token(file, "token_file")
    return None if token is None else checked_token(token, "token")


def _one_host(address: Address) -> Address:
    """localhost has two addresses, and another account could listen on the one that the server leaves free."""
    if address.host != "localhost":
        return address
    second = address._replace(host="[::1]")
    return second if local_token.read(local_token.places(second)) else address._replace(host="127.0.0.1")
