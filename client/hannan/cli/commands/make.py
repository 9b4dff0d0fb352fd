"""hannan make"""

from collections.abc import Callable
from typing import Any

import click

from hannan.bwk.scenarios import SCENARIOS, Source
from hannan.cli import builders, options
from hannan.cli.failures import Command
from hannan.cli.problems import file_format, write_problem
from hannan.games.classics import CLASSICS

_SOURCES = """A random quantity may be a scipy distribution, as in "lognorm(0.5, scale=30)"; a column of a table, as in
sales.csv:price; or numbers with commas between them."""


class _Builders(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, registry in (("Games", CLASSICS), ("BwK instances", SCENARIOS)):
            with formatter.section(title):
                formatter.write_dl([(name, builders.description(it).split("\n\n")[0]) for name, it in registry.items()])


@click.group("make", cls=_Builders, subcommand_metavar="NAME [PARAMETERS]")
def command() -> None:
    """Write a built-in game or BwK instance. `hannan make NAME --help` lists its parameters.

    \b
      hannan make chicken | hannan solve - --select best
      hannan make pricing --stock 500 --out pricing.json
    """


def _add(name: str, builder: Callable[..., Any]) -> None:
    parameters = builders.options_of(builder)
    is_random = Source in builder.__annotations__.values() or any(option.multiple for option in parameters)
    epilog = _SOURCES if is_random else None

    @command.command(name, cls=Command, params=[*parameters], help=builders.description(builder), epilog=epilog)
    @click.option("--out", "-o", type=options.Output(), default="-", help="By default, standard output.")
    @file_format
    def make(out: str, format: str | None, **arguments: Any) -> None:
        write_problem(builder(**{key: it for key, it in arguments.items() if it not in (None, ())}), out, format)


for _name, _builder in (CLASSICS | SCENARIOS).items():
    _add(_name, _builder)
