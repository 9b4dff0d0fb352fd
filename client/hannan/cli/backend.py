"""Where the work is done: in this process, or on the server that the options name."""

import contextlib
import functools
import logging
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from hannan import bwk, games, ranking
from hannan.cli.failures import with_flags
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import given, refuse, together
from hannan.errors import HannanError, InvalidInput
from hannan.model.games.game import Game
from hannan.model.games.network import Network

if TYPE_CHECKING:
    from hannan.client import Client

# The variables differ from those of `hannan serve`, whose certificate is not its clients'.
_ACCESS: dict[str, dict[str, Any]] = {
    "tls": {"is_flag": True, "help": "Use TLS, trusting the public certificate authorities."},
    "tls_ca": {"metavar": "FILE", "help": "Use TLS, trusting this certificate authority."},
    "tls_cert": {"metavar": "FILE", "help": "The client certificate, for a server that requires one."},
    "tls_key": {"metavar": "FILE", "help": "The client certificate's private key."},
    "token_file": {"metavar": "FILE", "help": "Send the bearer token in this file, rather than HANNAN_TOKEN."},
}


@dataclass(frozen=True)
class Remote:
    address: str
    access: dict[str, Any]

    def client(self) -> "Client":
        from hannan.client import Client
        from hannan.wire.credentials import TOKEN_VARIABLE

        token = None if "token_file" in self.access else os.environ.get(TOKEN_VARIABLE) or None
        return Client(self.address, token=token, **self.access)

    @contextlib.contextmanager
    def changing(self, request_id: str | None) -> Iterator[tuple["Client", str]]:
        """A client and a request id, for a command that changes something. A failure says how to repeat it safely."""
        from hannan.client.connection import new_request_id
        from hannan.wire.errors import NO_EFFECT

        request_id = request_id or new_request_id()
        again = f"run the command again with --request-id {shlex.quote(request_id)}, and it counts only once"
        with tidy_interrupt(), self.client() as client:
            try:
                yield client, request_id
            except KeyboardInterrupt:
                if client._connection.has_begun_change:
                    click.echo(f"The change may have been made; {again}", err=True)
                raise
            except (HannanError, OSError) as error:
                # The change may have been answered, and only the look at its result, or its output, have failed.
                may_have_changed = getattr(error, "in_doubt", False) or client._connection.has_changed
                if isinstance(error, BrokenPipeError) or not may_have_changed:
                    raise
                cause = (
                    with_flags(error, click.get_current_context())
                    if isinstance(error, InvalidInput)
                    else error.args[-1]
                )
                raise HannanError(f"{cause.replace(NO_EFFECT, '')}. The change may have been made; {again}") from None


def connecting(help: str, default: str | None = None) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command --server and the access options, as its argument `remote`. That is None if there is no server."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @together(
            click.option("--server", metavar="HOST:PORT", default=default, help=help),
            *(
                click.option(f"--{name.replace('_', '-')}", envvar=f"HANNAN_CLIENT_{name.upper()}", **details)
                for name, details in _ACCESS.items()
            ),
        )
        @functools.wraps(command)
        def with_remote(*arguments: Any, server: str | None, **options: Any) -> None:
            access = given({name: options.pop(name) for name in _ACCESS})
            if server is None:
                source = click.get_current_context().get_parameter_source
                typed = {name: True for name in access if source(name) is ParameterSource.COMMANDLINE}
                refuse(typed, "is only for use with --server")
            command(*arguments, remote=None if server is None else Remote(server, access), **options)

        return with_remote

    return decorate


class Embedded:
    """The library behind the client's methods. Each solver loads only when it is called."""

    def solve(self, problem: "Game | Network | bwk.Instance", **options: Any) -> Any:
        if isinstance(problem, Network):
            return _compute(games.solve, problem, **options)
        if isinstance(problem, Game):
            if options.get("check"):
                from hannan.games.checks.running import prepare

                prepare(problem)  # before numba is imported, so that the two imports overlap
            return _compute(games.solve, problem, **options)
        if options.get("check"):
            from hannan.bwk import checks

            checks.prepare(problem)
        return _compute(bwk.solve, problem, **options)

    def solve_batch(self, problems: list[Any], **options: Any) -> Any:
        from hannan import batch

        return _compute(batch.solve, problems, **options)

    def __getattr__(self, method: str) -> Any:
        package = {"rank": ranking, "simulate": bwk, "evaluate": bwk}.get(method, games)
        return functools.partial(_compute, getattr(package, method))


def _compute(function: Callable[..., Any], *arguments: object, **options: object) -> Any:
    """Call the library, with a second core's help if kernels must be compiled."""
    from hannan.runtime.ahead import compiling_for

    unaided = {name: value for name, value in options.items() if name not in ("check", "scheduler", "progress")}
    with compiling_for(functools.partial(function, *arguments, **unaided)):
        result = function(*arguments, **options)
    if _CompilingNotice.said:  # or else numba may not be needed, and is slow to import
        _warn_if_unsaved()
    return result


def _warn_if_unsaved() -> None:
    from hannan.runtime import jit

    if jit.unsaved:
        print(f"Every run will compile again, because Hannan {jit.unsaved}.", file=sys.stderr)
        jit.unsaved = ""


class _CompilingNotice(logging.Handler):
    said = False  # once a process, however many computations a command makes

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            _CompilingNotice.said = True
            print("Compiling for this machine. It takes some seconds, and later runs reuse it.", file=sys.stderr)


@contextlib.contextmanager
def backend(remote: Remote | None) -> Iterator[Any]:
    """A Client, or the library with the same methods."""
    if remote is not None:
        with remote.client() as client:
            yield client
        return
    log, notice = logging.getLogger("hannan.compile"), _CompilingNotice()
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        yield Embedded()
    finally:
        log.removeHandler(notice)
