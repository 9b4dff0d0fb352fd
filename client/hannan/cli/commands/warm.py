"""hannan warm"""

import time

import click

from hannan.cli.failures import Command
from hannan.cli.printing import progress_bar
from hannan.server.warming import compile_bytecode, compile_kernels


@click.command("warm", cls=Command)
def command() -> None:
    """Compile Python's bytecode and every kernel now, so that no later run waits for it.

    It takes a minute or two after an install or an upgrade, and seconds otherwise.
    """
    start = time.perf_counter()
    with progress_bar() as progress:
        compile_bytecode()
        compile_kernels(progress)
    click.echo(f"Everything is compiled for this machine, after {time.perf_counter() - start:.0f} s.")
