"""Reading and writing the files that a command is given, which may hold a game, a road network or a BwK instance."""

import contextlib
from typing import Any

import click

from hannan import bwk, games, ranking
from hannan.bwk import files
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import INPUT, given, one_of, refuse, together
from hannan.errors import FileName, InvalidInput
from hannan.formats.documents import parse_json
from hannan.formats.files import FORMATS, Source, format_of, load
from hannan.games.files.formats import from_document, holds_links
from hannan.games.files.options import Layout, ReadOptions
from hannan.model.bwk.instance import Instance
from hannan.model.games.game import Game, Sense
from hannan.model.games.network import Network

table = together(
    click.option("--sheet", metavar="NAME", help="The sheet to read, where a workbook has several."),
    click.option("--decimal", type=one_of(".,"), help="The decimal mark, where 1,250 could be read either way."),
)
_ROADS = "trips", "nodes", "toll_factor", "distance_factor"
READING = ("costs", "payoffs", "layout", "sheet", "decimal", *_ROADS)  # the names of the options below
roads = together(
    click.option(
        "--trips", type=INPUT, metavar="FILE", help="A road network's demand, if it is not found automatically."
    ),
    click.option("--nodes", type=INPUT, metavar="FILE", help="A road network's nodes, with their coordinates."),
    click.option("--toll-factor", type=float, metavar="X", help="The time that a unit of toll is worth."),
    click.option("--distance-factor", type=float, metavar="X", help="The time that a unit of length is worth."),
)
reading = together(
    click.option("--costs", is_flag=True, help="The numbers are costs, in a table or array that doesn't say."),
    click.option("--payoffs", is_flag=True, help="The numbers are payoffs, in a table or array that doesn't say."),
    click.option("--layout", type=one_of(Layout), help="How a table holds the game, where it could be read two ways."),
    table,
)


def read_problem(path: str | Source, options: dict[str, Any]) -> Game | Network | Instance:
    """The problem in a file. It takes the `reading` and `roads` options out of `options`."""
    senses = given({sense.value: options.pop(sense, None) for sense in Sense})
    shape = given({name: options.pop(name, None) for name in ("layout", "sheet", "decimal")})
    if len(senses) > 1:
        raise InvalidInput("costs", "cannot be given with --payoffs")
    source, sense = load(path), next(iter(senses), None)
    network = given({name: options.pop(name, None) for name in _ROADS})
    if source.format != "json" and ("trips" in network or holds_links(source)):
        decimal = shape.pop("decimal", None)
        refuse(senses | shape, "does not apply to a road network")
        return games.read_network(source, **network, decimal=decimal)
    refuse(network, "applies only to a road network whose links are in a TNTP file or a table")
    if source.format != "json":
        try:
            return games.read(source, sense, **shape)
        except InvalidInput as error:
            if not (hint := _other_command(source)):
                raise
            raise type(error)(error.path, error.cause, *(f"{it}; or, {hint}" for it in error.advice), hint) from None
    refuse(shape, "is for tables and arrays, and this file is JSON")
    with source.located():  # parsed here, and so only once, to tell the two kinds apart
        document = parse_json(source)
        problem = files.from_document(document) if files.is_instance(document) else from_document(document)
        if isinstance(problem, Game):
            ReadOptions.checked(sense).settle_sense(problem.sense)
            return problem
    refuse(
        senses, f"applies to games, and this is a {'BwK instance' if isinstance(problem, Instance) else 'road network'}"
    )
    return problem


def _other_command(source: Source) -> str:
    """Advice for a table that is no game, if another command can read it."""
    from hannan.model.ranking.inputs import MatchLog

    with contextlib.suppress(InvalidInput):
        if isinstance(ranking.read(source), MatchLog):
            return "if this is a match log, use `hannan rank`"
    with contextlib.suppress(InvalidInput):
        bwk.read_rows(source, 0)
        return "if this is a table of requests, use `hannan simulate`"
    return ""


def read_game_or_network(path: str | Source, options: dict[str, Any]) -> Game | Network:
    source = load(path)
    if isinstance(problem := read_problem(source, options), Instance):
        raise InvalidInput(source.name, "holds a BwK instance, and this command needs a game; try solve or simulate")
    return problem


def read_game(path: str, options: dict[str, Any]) -> Game:
    source = load(path)
    if isinstance(problem := read_game_or_network(source, options), Network):
        raise InvalidInput(source.name, "holds a road network, which only solve, bounds and convert take")
    return problem


def read_instance(path: str | Source) -> Instance:
    source = load(path)
    problem = read_problem(source, {}) if source.format == "json" else None
    if not isinstance(problem, Instance):
        raise InvalidInput(source.name, "is not a BwK instance in JSON; `hannan make --help` lists built-in ones")
    return problem


file_format = click.option(
    "--format", type=one_of(FORMATS), help="By default, the file's extension decides, and standard output gets JSON."
)


def write_problem(problem: "Game | Network | bwk.Instance", path: str, format: str | None) -> None:
    with tidy_interrupt():
        if isinstance(problem, Game | Network):
            games.write(problem, path, format)
        elif (format or format_of(path) or "json") == "json":
            bwk.write(problem, path)
        else:
            raise InvalidInput("format" if format else FileName(path), "a BwK instance can be written only as JSON")
