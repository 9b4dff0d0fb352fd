"""hannan serve"""

from typing import Any

import click

from hannan.cli import options
from hannan.cli.failures import Command


@click.command("serve", cls=Command)
@click.option("--listen", metavar="HOST:PORT", help="The default is 127.0.0.1:50051. Port 0 takes any free one.")
@click.option("--data", metavar="DIR", help="Where learners and jobs are kept. By default, the user-data folder.")
def command(**settings: Any) -> None:
    """Run the gRPC service until Ctrl-C or SIGTERM.

    Once it is ready, it prints "listening on HOST:PORT" on standard output.
    """
    from hannan.server import Settings, serve

    serve(Settings(**options.given(settings)))
