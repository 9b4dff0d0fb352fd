"""Exit codes, and the library's errors as messages that speak of flags."""

import ast
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import click

from hannan.errors import MARK, FileName, HannanError, InvalidInput
from hannan.model.words import printable

_SUBSCRIPT = re.compile(r"""\[(\d+|'[^']*'|"[^"]*")\]""")
_PART_OF_KEYWORD = re.compile(rf"(?P<keyword>\w+)(?P<subscripts>(?:{_SUBSCRIPT.pattern})*)(?:\.(?P<field>\S+))?")
# Keywords that an option of another name sets.
_SET_BY = {
    "address": "server",
    "amount": "reward",
    "arm_names": "arms",
    "choices": "arm",
    "feature_names": "features",
    "quantity": "quantity_file",
    "resources": "budgets",
    "sweep": "sweep_at",
}


class Exit(IntEnum):
    DONE = 0
    COULD_NOT_RUN = 1
    BAD_INPUT = 2
    LIMIT_REACHED = 3
    DISAGREED = 4


class Command(click.Command):
    """A command whose failures end in one line on standard error and an exit code."""

    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
            print(end="", flush=True)  # so that a closed pipe shows here, and not as Python exits
            return
        except HannanError as error:
            code, message = code_of(error), with_flags(error, ctx)
        except MemoryError:
            code, message = Exit.COULD_NOT_RUN, "out of memory"
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            code, message = Exit.COULD_NOT_RUN, error.strerror or str(error)
        except KeyboardInterrupt:
            ctx.exit(130)
        click.echo(f"Error: {printable(message)}", err=True)
        raise click.exceptions.Exit(code)


def code_of(error: Exception) -> Exit:
    return Exit.BAD_INPUT if isinstance(error, InvalidInput) else Exit.COULD_NOT_RUN


def with_flags(error: HannanError, ctx: click.Context) -> str:
    """The message, with flags for the keywords in its place, and in the first advice that this command can follow."""
    if not (error.advice or isinstance(error, InvalidInput)):
        return str(error)
    flags = _flags(ctx)
    possible = (each for each in error.advice if all(_spelled(mark, flags) for mark in MARK.finditer(each)))
    advice = MARK.sub(lambda mark: _spelled(mark, flags), next(possible, ""))
    path = error.path if isinstance(error, InvalidInput) else ""
    place = _place(path, _arguments(ctx) | flags)
    return f"{place}: " * bool(place) + error.cause + f"; {advice}" * bool(advice)


@contextmanager
def renaming(keyword: str, name: str) -> Iterator[None]:
    """Move an error about `keyword`, or a part of it, to the parameter `name`, where that differs for one call."""
    try:
        yield
    except InvalidInput as error:
        if not error.path.startswith(keyword):
            raise
        raise error.at(name + error.path.removeprefix(keyword)) from None


def _place(path: str, names: dict[str, str]) -> str:
    """`start[1][0]` as "--start, list 2, item 1". A field is a place in a file, and keeps that file's indices."""
    part = None if isinstance(path, FileName) else _PART_OF_KEYWORD.fullmatch(path)
    if part is None or part["keyword"] not in names:
        return path
    keys, place = _SUBSCRIPT.findall(part["subscripts"]), names[part["keyword"]]
    for depth, key in enumerate(keys, 1):
        place += f", {'item' if depth == len(keys) else 'list'} {int(key) + 1}" if key.isdigit() else f", {key}"
    return f"{place}: {part['field']}" if part["field"] else place


def _arguments(ctx: click.Context) -> dict[str, str]:
    """Each argument as the usage line calls it, by its keyword and by that name in lower case."""
    names = {it.name or "": it.human_readable_name for it in ctx.command.params if isinstance(it, click.Argument)}
    shown = {keyword: name.strip("[].") for keyword, name in names.items()}
    return {name.lower(): name for name in shown.values()} | shown


def _flags(ctx: click.Context) -> dict[str, str]:
    """The flag for each keyword that the command can set."""
    flags = {param.name or "": param.opts[0] for param in ctx.command.params if isinstance(param, click.Option)}
    for keyword, name in _SET_BY.items():
        if name in flags and (keyword not in flags or ctx.params.get(name)):
            flags[keyword] = flags[name]
    return flags


def _spelled(mark: re.Match[str], flags: dict[str, str]) -> str:
    """A marked option as one would type it, or "" if the command has no such option."""
    name, value = mark["name"], mark["value"] or "True"
    is_text = value[0] in "'\""
    value = ast.literal_eval(value) if is_text else value
    if name == "sense":  # each has a flag of its own
        return flags.get(value, "")
    if name not in flags:
        return ""
    return f"{flags[name]} {shlex.quote(value)}" if is_text else f"{flags[name]} {value}".removesuffix(" True")
