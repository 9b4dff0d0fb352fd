"""Options made from a function's signature and docstring, so that a builder's parameters are written once."""

import inspect
import re
import types
import typing
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any

import click

from hannan.cli.options import Count, one_of
from hannan.errors import InvalidInput
from hannan.formats.tables.numerals import require_ungrouped


class Commas(click.ParamType):  # type: ignore[type-arg]
    """Several values in one word: 1,2.5,4."""

    def __init__(self, item: Any) -> None:
        self._item = item
        self.name = f"{_METAVARS.get(item.name, 'NAME')},…"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        try:
            if self._item.name in _METAVARS:
                require_ungrouped(value, "")
        except InvalidInput as error:
            self.fail(error.reason, param, ctx)
        return [self._item.convert(part.strip(), param, ctx) for part in value.strip("[] ").split(",")]


_METAVARS = {"N": "N", "float": "X"}


def description(builder: Callable[..., object]) -> str:
    return (inspect.getdoc(builder) or "").partition("\nArgs:")[0].strip()


def options_of(builder: Callable[..., object]) -> list[click.Option]:
    """An option for each parameter. None has a default of its own, so that the builder's apply."""
    arguments = (inspect.getdoc(builder) or "").partition("\nArgs:")[2]
    helps = {
        name: " ".join(text.split())
        for names, text in re.findall(r"^    (\w+(?:, \w+)*): (.*(?:\n {8}.*)*)", arguments, re.MULTILINE)
        for name in names.split(", ")
    }
    hints = typing.get_type_hints(builder)
    options = []
    for name, parameter in inspect.signature(builder).parameters.items():
        kind, repeated = _option_type(hints[name])
        text = helps.get(name, "")
        flag = "--" + name.replace("_", "-")
        unset: dict[str, Any] = {"default": None} if kind is click.BOOL else {}
        options.append(
            click.Option(
                [f"{flag}/--no-{flag[2:]}" if kind is click.BOOL else flag],
                type=kind,
                multiple=repeated,
                required=parameter.default is parameter.empty,
                metavar=_METAVARS.get(kind.name),
                help=text[:1].upper() + text[1:] + " Repeat it for each." * repeated + _default(parameter, repeated),
                **unset,
            )
        )
    return options


def _option_type(hint: Any) -> tuple[Any, bool]:
    """The click type for a hint, and whether the option repeats. Where text will do, the builder parses it."""
    kinds = _alternatives(hint)
    if str in kinds:
        return click.STRING, False
    for kind in kinds:
        if typing.get_origin(kind) in (Sequence, list, tuple):
            item, _ = _option_type(typing.get_args(kind)[0])
            holds_commas = isinstance(item, Commas) or len(_alternatives(typing.get_args(kind)[0])) > 1
            return (item, True) if holds_commas else (Commas(item), False)
    if isinstance(kinds[0], type) and issubclass(kinds[0], StrEnum):
        return one_of(kinds[0]), False
    return {int: Count(), float: click.FLOAT, bool: click.BOOL}[kinds[0]], False


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return typing.get_args(hint) if typing.get_origin(hint) in (types.UnionType, typing.Union) else (hint,)


def _default(parameter: inspect.Parameter, repeated: bool) -> str:
    if parameter.default in (None, parameter.empty):
        return ""
    values = parameter.default if isinstance(parameter.default, tuple) else (parameter.default,)
    return f"  [default: {(' and ' if repeated else ',').join(map(str, values))}]"
