"""Reading and writing the files that a command is given, which may hold a game or a BwK instance."""

from typing import Any

import click

from hannan import bwk, games
from hannan.bwk import files
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import given, one_of, refuse, together
from hannan.errors import InvalidInput
from hannan.formats.documents import parse_json
from hannan.formats.files import FORMATS, Source, format_of, load
from hannan.games.files.formats import from_document
from hannan.games.files.options import Layout, ReadOptions
from hannan.model.bwk.instance import Instance
from hannan.model.games.game import Game, Sense

table = together(
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--decimal", type=one_of(".,"), help="The decimal mark, where 1,250 could be read either way."),
)
READING = ("costs", "payoffs", "layout", "sheet", "decimal")  # the names of the options below
reading = together(
    click.option("--costs", is_flag=True, help="The numbers are costs, in a table or array that doesn't say."),
    click.option("--payoffs", is_flag=True, help="They are payoffs."),
    click.option("--layout", type=one_of(Layout), help="How a table holds the game, where it could be read two ways."),
    table,
)


def read_problem(path: str | Source, options: dict[str, Any]) -> Game | Instance:
    """The game or instance in a file. It takes the `reading` options out of `options`."""
    senses = given({sense.value: options.pop(sense, None) for sense in Sense})
    shape = given({name: options.pop(name, None) for name in ("layout", "sheet", "decimal")})
    if len(senses) > 1:
        raise InvalidInput("costs", "cannot be given with --payoffs")
    source, sense = load(path), next(iter(senses), None)
    if source.format != "json":
        return games.read(source, sense, **shape)
    refuse(shape, "is for tables and arrays, and this file is JSON")
    with source.located():  # parsed here, and so only once, to tell the two kinds apart
        document = parse_json(source)
        problem = files.from_document(document) if files.is_instance(document) else from_document(document)
        if isinstance(problem, Game):
            ReadOptions.checked(sense).settle_sense(problem.sense)
            return problem
    refuse(senses, "applies to games, and this is a BwK instance")
    return problem


def read_game(path: str, options: dict[str, Any]) -> Game:
    source = load(path)
    problem = read_problem(source, options)
    if not isinstance(problem, Game):
        raise InvalidInput(source.name, "holds a BwK instance, and this command needs a game; try solve or simulate")
    return problem


def read_instance(path: str) -> Instance:
    source = load(path)
    problem = read_problem(source, {}) if source.format == "json" else None
    if not isinstance(problem, Instance):
        raise InvalidInput(source.name, "is not a BwK instance in JSON; `hannan make --help` lists ready ones")
    return problem


file_format = click.option("--format", type=one_of(FORMATS), help="By default the name's ending says, and - is JSON.")


def write_problem(problem: "Game | bwk.Instance", path: str, format: str | None) -> None:
    with tidy_interrupt():
        if isinstance(problem, Game):
            games.write(problem, path, format)
        elif (format or format_of(path) or "json") == "json":
            bwk.write(problem, path)
        else:
            raise InvalidInput("format" if format else path, "a BwK instance can be written only as JSON")
