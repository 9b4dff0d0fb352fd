"""hannan convert"""

from typing import Any

import click

from hannan.cli import options, problems
from hannan.cli.failures import Command
from hannan.cli.problems import file_format, write_problem


@click.command("convert", cls=Command)
@click.argument("source", metavar="IN", type=options.INPUT)
@click.argument("target", metavar="OUT", type=options.Output())
@file_format
@problems.reading
@problems.roads
def command(source: str, target: str, format: str | None, **settings: Any) -> None:
    """Write the game in IN to OUT, in the format that its name ends in, without losing a digit.

    Either may be - for standard input or output.

    \b
      hannan convert examples/price-war.json price-war.nfg
    """
    write_problem(problems.read_problem(source, settings), target, format)
