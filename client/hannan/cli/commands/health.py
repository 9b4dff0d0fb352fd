"""hannan health"""

import contextlib
from typing import Any

import click
from grpc_health.v1 import health_pb2

from hannan.cli.backend import Remote, connecting
from hannan.cli.failures import Command, Exit
from hannan.client.connection import Blocking
from hannan.errors import NotFound
from hannan.wire.address import DEFAULT_ADDRESS

_CHECK: Any = health_pb2.DESCRIPTOR.services_by_name["Health"].methods_by_name["Check"]


@click.command("health", cls=Command)
@click.option("--service", default="", metavar="NAME", help="Ask about one service, such as hannan.v1.LearnerService.")
@click.option("--timeout", type=float, default=5, metavar="S", help="Give up after S seconds. The default is 5.")
@connecting(f"The server to ask. The default is {DEFAULT_ADDRESS}.", DEFAULT_ADDRESS)
def command(remote: Remote, service: str, timeout: float) -> None:
    """Print a server's health, and exit with 0 if it is SERVING and 1 if not."""
    request = health_pb2.HealthCheckRequest(service=service).SerializeToString()
    with contextlib.closing(Blocking(remote.address, timeout, **remote.access)) as connection:
        try:
            reply = connection.run(connection.call(_CHECK, request, None))
        except NotFound:  # which gRPC sends with no text
            raise NotFound("service", f"the server has no service {service!r}") from None
    click.echo(reply.ServingStatus.Name(reply.status))
    click.get_current_context().exit(Exit.DONE if reply.status == reply.SERVING else Exit.COULD_NOT_RUN)
