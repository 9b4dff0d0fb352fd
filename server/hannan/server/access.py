"""Who may call: TLS, client certificates and bearer tokens."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from typing import Any

import grpc

from hannan.errors import InvalidInput, Unauthenticated, Unavailable
from hannan.server.handlers import Calls, Context
from hannan.server.settings import Settings
from hannan.wire.address import Address
from hannan.wire.credentials import Tls, read_tokens

MIN_TOKEN_LENGTH = 16
OPEN_METHOD = "/grpc.health.v1.Health/Check"  # a load balancer's probe carries no token, and learns only a status


class Access:
    """The operator's files, read once at the start."""

    def __init__(self, settings: Settings) -> None:
        tokens = [] if settings.token is None else [settings.token]
        if settings.token_file is not None:
            tokens += read_tokens(settings.token_file, "token_file")
        if settings.exposed and any(len(token) < MIN_TOKEN_LENGTH for token in tokens):
            raise InvalidInput("", f"a token that guards a network address needs {MIN_TOKEN_LENGTH} characters or more")
        self._digests = [_digest(token) for token in tokens]
        self.tls = Tls(settings.tls_cert, settings.tls_key, settings.tls_client_ca, "tls_client_ca")

    def admits(self, authorization: object) -> bool:
        """Whether a request with this header may pass. Digests have one length, so timing tells nothing of a token."""
        if not self._digests:
            return True
        scheme, _, token = str(authorization).partition(" ")
        offered = _digest(token.strip())
        return sum(hmac.compare_digest(offered, known) for known in self._digests) > 0 and scheme.lower() == "bearer"

    def interceptors(self, calls: Calls) -> list[grpc.aio.ServerInterceptor]:
        return [_TokenCheck(self, calls)] if self._digests else []

    def bind(self, server: grpc.aio.Server, address: Address) -> Address:
        tls = self.tls
        try:
            if tls.key is None or tls.cert is None:
                return address._replace(port=server.add_insecure_port(str(address)))
            credentials = grpc.ssl_server_credentials([(tls.key, tls.cert)], tls.ca, tls.ca is not None)
            return address._replace(port=server.add_secure_port(str(address), credentials))
        except RuntimeError:
            raise cannot_listen(address) from None


def cannot_listen(address: Address) -> Unavailable:
    return Unavailable(f"cannot listen on {address}: the port is in use, or is not open to this user")


class _TokenCheck(grpc.aio.ServerInterceptor):
    """It stands before every service, so that one added later is closed from the start."""

    def __init__(self, access: Access, calls: Calls) -> None:
        self._access = access
        self._calls = calls

    async def intercept_service(self, continuation: Callable[[Any], Awaitable[Any]], handler_call_details: Any) -> Any:
        method, headers = handler_call_details.method, dict(handler_call_details.invocation_metadata)
        handler = await continuation(handler_call_details)
        if handler is None or method == OPEN_METHOD or self._access.admits(headers.get("authorization")):
            return handler
        # As a stream, whatever the method's kind, so that no message is read first.
        return grpc.stream_stream_rpc_method_handler(self._calls.guarded(method[1:], _refuse))


async def _refuse(requests: object, context: Context) -> None:
    raise Unauthenticated("the server needs a bearer token, and this call has none that it knows")


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
