"""The options that say which server to call, and how to be let in."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from hannan.cli.options import given, refuse, together

if TYPE_CHECKING:
    from hannan.client import Client

# The variables differ from those of `hannan serve`, whose certificate is not its clients'.
_ACCESS: dict[str, dict[str, Any]] = {
    "tls": {"is_flag": True, "help": "Encrypt the call, trusting the public authorities."},
    "tls_ca": {"metavar": "FILE", "help": "Encrypt the call, trusting this authority."},
    "tls_cert": {"metavar": "FILE", "help": "The client certificate, for a server that requires one."},
    "tls_key": {"metavar": "FILE", "help": "Its key."},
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
