"""Who may call: TLS, client certificates and bearer tokens."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterator
from pathlib import Path
from typing import Any

import grpc

from hannan.errors import Unauthenticated, Unavailable
from hannan.server.callers import ANYBODY, NOBODY, Caller, Scope
from hannan.server.handlers import Calls, Context
from hannan.server.logs import note
from hannan.server.settings import Settings
from hannan.server.tokens import Tokens
from hannan.wire import local_token
from hannan.wire.address import Address
from hannan.wire.credentials import Tls

OPEN_METHOD = "/grpc.health.v1.Health/Check"  # a load balancer's probe carries no token, and learns only a status

_SOLVER = "hannan.v1.SolverService"
_SCOPES = {  # of a method, or else of its service. Any other needs ADMIN.
    _SOLVER: Scope.SOLVE,
    "hannan.v1.JobService": Scope.SOLVE,
    "google.longrunning.Operations": Scope.SOLVE,
    "hannan.v1.LearnerService": Scope.LEARNERS,
    "hannan.v1.LearnerService/Backup": Scope.ADMIN,
}
_UNKNOWN = "the server needs a bearer token, and this call has none that it knows"


class Access:
    """Given tokens, a server wants one for every call. Given no guard at all, it makes a token for what it stores."""

    def __init__(self, settings: Settings) -> None:
        self.tokens = Tokens(settings)
        self.tls = Tls(settings.tls_cert, settings.tls_key, settings.tls_client_ca, "tls_client_ca")
        self.token_path: Path | None = None  # of the token that it has made
        self._has_tokens = bool(settings.token or settings.token_file)
        self._makes_token = not (self._has_tokens or settings.tls_client_ca or settings.insecure)

    def identify(self, authorization: object) -> Caller | None:
        """Whoever sent this header, or None if they may do nothing at all."""
        if self._has_tokens:
            return self.tokens.find(authorization)
        return (self.tokens.find(authorization) or NOBODY) if self._makes_token else ANYBODY

    def authorize(self, caller: Caller | None, method: str) -> None:
        service = method.partition("/")[0]
        if caller is None:
            raise Unauthenticated(_UNKNOWN)
        if caller is not NOBODY:
            caller.require(_SCOPES.get(method) or _SCOPES.get(service, Scope.ADMIN))
        elif service != _SOLVER:
            where = (
                f"is in {self.token_path}"
                if self.token_path
                else "could not be saved; start the server with a token file"
            )
            raise Unauthenticated(f"learners, jobs and backups need the bearer token of this server, which {where}")

    @contextlib.contextmanager
    def own_token(self, address: Address, is_lasting: bool) -> Iterator[None]:
        """Make a token, if there is no other guard, for as long as the server listens at `address`."""
        with contextlib.ExitStack() as stack:
            for path in local_token.places(address) if self._makes_token else ():
                with contextlib.suppress(OSError):
                    self.tokens.add(stack.enter_context(local_token.published(path, is_lasting)), Caller("local"))
                    self.token_path = path
                    break
            if self._makes_token and self.token_path is None:
                note(
                    logging.ERROR,
                    "no token",
                    error="no token could be saved; to use learners and jobs, give a token file",
                )
            yield

    def interceptors(self, calls: Calls) -> list[grpc.aio.ServerInterceptor]:
        return [_TokenCheck(self, calls)] if self._has_tokens else []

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
        if handler is None or method == OPEN_METHOD or self._access.identify(headers.get("authorization")):
            return handler
        # As a stream, whatever the method's kind, so that no message is read first.
        return grpc.stream_stream_rpc_method_handler(self._calls.guarded(method[1:], _refuse))


async def _refuse(requests: object, context: Context) -> None:
    raise Unauthenticated(_UNKNOWN)
