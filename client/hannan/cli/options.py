"""Options that several commands share. One left out is not passed on, so defaults stay the library's."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from hannan.errors import InvalidInput
from hannan.model.games.options import Concept

Function = TypeVar("Function", bound=Callable[..., Any])

INPUT = click.Path(allow_dash=True, readable=False)  # the readers say what is wrong with a file


class Count(click.ParamType):  # type: ignore[type-arg]
    """A whole number, which may be written 1e6."""

    name = "N"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        from decimal import Decimal, InvalidOperation

        try:
            number = Decimal(value)
            if number.adjusted() < 30 and number == int(number):
                return int(number)
        except (InvalidOperation, ValueError, OverflowError):
            pass
        raise click.BadParameter(f"{value!r} is not a whole number, or is far too large.", ctx, param)


class Output(click.Path):
    """A file to write, or "-". It is tried at once, so that no work is lost to a slip in its name."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, allow_dash=True)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        try:
            if not value:
                self.fail("it needs a name.", param, ctx)
            if value != "-" and (Path(value).is_file() or not Path(value).exists()):  # not a pipe or a device
                import tempfile

                tempfile.TemporaryFile(dir=Path(value).resolve().parent).close()
        except OSError as error:
            self.fail(f"{value!r} cannot be written: {error.strerror}.", param, ctx)
        return path


def one_of(names: Iterable[str]) -> "click.Choice[str]":
    return click.Choice([str(name) for name in names], case_sensitive=False)


def together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user gave."""
    return {name: value for name, value in options.items() if value is not None and value is not False}


def refuse(options: dict[str, Any], reason: str) -> None:
    """An option that doesn't apply is an error, since ignoring it would answer another question."""
    for name in given(options):
        raise InvalidInput(name, reason)


concept = click.option(
    "--concept",
    type=one_of(Concept),
    help="Coarse correlated (the default), correlated, or Nash.",
)
tolerance = click.option(
    "--tolerance",
    type=float,
    metavar="X",
    help="The most that a player may gain by deviating, in the file's units. By default, a millionth of the typical "
    "change in its payoff when it switches action. For a road network it is the relative gap, by default 1e-10.",
)
time_limit = click.option("--time-limit", type=float, metavar="S", help="After S seconds, give the best answer so far.")
seed = click.option("--seed", type=Count(), help="Fixes every random choice. The default is 0.")
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Compute on the Dask cluster of this scheduler.")
check = click.option("--check/--no-check", default=True, help="Cross-check with cvxpy and nashpy. On by default.")
