"""Exit codes, and the library's errors as messages that speak of flags."""

import re
from enum import IntEnum

import click

from hannan.errors import HannanError, InvalidInput
from hannan.model.words import printable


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
    """Spell `time_limit` as --time-limit, `kind="tasks"` as --kind tasks, and `sense="costs"` as --costs."""
    if not isinstance(error, InvalidInput):
        return str(error)
    options = {param.name: param.opts[0] for param in ctx.command.params if isinstance(param, click.Option)}
    if "server" in options:
        options["address"] = options["server"]  # as the client calls it

    def spell(match: re.Match[str]) -> str:
        name, value = match["name"], (match["value"] or "").strip("\"'")
        if name == "sense" and value in options:
            return options[value]
        if name not in options or not ("_" in name or match["value"]):
            return match[0]
        return options[name] if value in ("", "True") else f"{options[name]} {value}"

    reason = re.sub(r"""(?<![\w'"-])(?P<name>[a-z_]+)(=(?P<value>"[^"]*"|'[^']*'|\w+))?""", spell, error.reason)
    root = re.match(r"(\w+)([\[.]\S*)?$", error.path)
    given = [*ctx.params.values(), *ctx.params.get("files", ())]
    is_option = root and root[1] in options and error.path not in given  # a file may be called "seed"
    return str(InvalidInput(options[root[1]] + (root[2] or "") if root and is_option else error.path, reason))
