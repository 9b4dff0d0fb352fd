"""Exit codes, and the library's errors as messages that speak of flags."""

import ast
import re
import shlex
from enum import IntEnum

import click

from hannan.errors import MARK, FileName, HannanError, InvalidInput
from hannan.model.words import printable

_PART_OF_KEYWORD = re.compile(r"(\w+)([\[.]\S*|)")
# Keywords that an option of another name sets.
_SET_BY = {
    "address": "server",
    "amount": "reward",
    "arm_names": "arms",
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
    if not isinstance(path, FileName) and (part := _PART_OF_KEYWORD.fullmatch(path)) and part[1] in flags:
        path = flags[part[1]] + part[2]
    return f"{path}: " * bool(path) + error.cause + f"; {advice}" * bool(advice)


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
