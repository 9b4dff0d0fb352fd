"""Writing a game or a BwK instance to a file."""

import click

from hannan import bwk, games
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import one_of
from hannan.errors import InvalidInput
from hannan.formats.files import FORMATS, format_of
from hannan.model.games.game import Game

file_format = click.option("--format", type=one_of(FORMATS), help="By default the name's ending says, and - is JSON.")


def write_problem(problem: "Game | bwk.Instance", path: str, format: str | None) -> None:
    with tidy_interrupt():
        if isinstance(problem, Game):
            games.write(problem, path, format)
        elif (format or format_of(path) or "json") == "json":
            bwk.write(problem, path)
        else:
            raise InvalidInput("format" if format else path, "a BwK instance can be written only as JSON")
