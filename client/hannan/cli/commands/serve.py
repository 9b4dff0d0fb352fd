"""hannan serve"""

import dataclasses
import os
import re
from collections.abc import Callable
from typing import Any

import click

from hannan.cli import options
from hannan.cli.failures import Command
from hannan.server import Settings, serve
from hannan.server.settings import Kind, variable
from hannan.wire.credentials import TOKEN_VARIABLE

_PREFIXES = "KMGT"


class _Size(click.ParamType):  # type: ignore[type-arg]
    """Bytes, as a number or with a unit: 500MB, 1.5 GB, 4GiB or, as Kubernetes writes them, 4G and 4Gi."""

    name = "SIZE"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = re.fullmatch(rf"(\d{{1,20}}(?:\.\d+)?(?:E\d\d?)?) *(?:([{_PREFIXES}])(I?))?B?", value.strip().upper())
        if not match:
            self.fail(f"{value!r} is not a size, such as 500MB or 4GiB.", param, ctx)
        power = _PREFIXES.index(match[2]) + 1 if match[2] else 0
        return round(float(match[1]) * float(1024 if match[3] else 1000) ** power)


def _option(field: "dataclasses.Field[Any]") -> Callable[[Any], Any]:
    kind, flag = field.metadata["kind"], field.name.replace("_", "-")
    shared = {"envvar": variable(field), "default": None, "help": field.metadata["help"]}
    if kind is Kind.SWITCH:
        return click.option(f"--{flag}/--no-{flag}" if field.default else f"--{flag}", is_flag=True, **shared)
    if field.default is not None:
        shared["help"] += f"  [default: {_size_text(field.default) if kind is Kind.BYTES else field.default}]"
    types = {Kind.COUNT: options.Count(), Kind.BYTES: _Size(), Kind.SECONDS: float}
    return click.option(f"--{flag}", type=types.get(kind, str), metavar=kind.value, **shared)


def _size_text(size: Any) -> str:
    power = min((size.bit_length() - 1) // 10, len(_PREFIXES))
    return f"{size / 1024**power:.4g}{_PREFIXES[power - 1]}iB" if power > 0 else str(size)


@click.command("serve", cls=Command)
@options.together(*(_option(f) for f in dataclasses.fields(Settings) if f.metadata["kind"] is not Kind.TOKEN))
def command(**settings: Any) -> None:
    """Run the gRPC service until Ctrl-C or SIGTERM.

    Once it accepts calls, it prints "listening on HOST:PORT" on standard output.

    Each option has an environment variable: --max-queue is HANNAN_MAX_QUEUE. HANNAN_TOKEN may hold a bearer token.
    """
    given = {name: value for name, value in settings.items() if value is not None}
    serve(Settings(**given, token=os.environ.get(TOKEN_VARIABLE)))
