"""What every command that computes does: send the work somewhere, then print, save and exit."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from hannan.cli.backend import backend
from hannan.cli.failures import Exit
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import Output, given, together
from hannan.cli.printing import show
from hannan.cli.progress import progress_bar
from hannan.core.checks import Check, Verdict
from hannan.core.documents import Document, format_json
from hannan.core.driver import Status
from hannan.core.files import format_of, save
from hannan.errors import InvalidInput
from hannan.views.blocks import Block
from hannan.views.text import printable_json


@dataclass(frozen=True)
class Run:
    server: str | None
    as_json: bool
    out: str | None

    def compute(self, method: str, *arguments: object, **options: object) -> Any:
        """Call a method of the client, or its like in this process, with the options that the user gave."""
        with backend(self.server) as worker, progress_bar() as progress:
            watch = {} if method == "verify" else {"progress": progress}
            return getattr(worker, method)(*arguments, **given(options | watch))

    def finish(self, view: Iterable[Block], document: Callable[[], Document], code: Exit = Exit.DONE) -> NoReturn:
        """Show the answer as asked, and exit. Only the forms that are wanted get built."""
        data = printable_json(format_json(document())) if self.as_json or self.out else b""
        try:
            if self.out and self.out != "-":
                with tidy_interrupt():
                    save(self.out, data)
        finally:  # a full disk must not cost the answer too
            if self.as_json or self.out == "-":
                click.echo(data, nl=False)
            else:
                show(view)
        click.get_current_context().exit(code)


def computing(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that make a Run, and that Run as its first argument."""

    @together(
        click.option("--server", metavar="HOST:PORT", help="Compute on this server, not in this process."),
        click.option("--json", "as_json", is_flag=True, help="Print the whole answer as one JSON object."),
        click.option("--out", "-o", type=Output(), metavar="FILE.json", help="Save that object in a file too."),
    )
    @functools.wraps(command)
    def with_run(server: str | None, as_json: bool, out: str | None, **options: Any) -> None:
        if out is not None:
            _check_out(out)
        command(Run(server, as_json, out), **options)

    return with_run


def exit_code(status: Status, checks: Iterable[Check] = (), ran_as_asked: bool = False) -> Exit:
    if any(check.verdict is Verdict.DISAGREED for check in checks):
        return Exit.DISAGREED
    return Exit.DONE if status is Status.CONVERGED or ran_as_asked else Exit.LIMIT_REACHED


def _check_out(out: str) -> None:
    if format_of(out) not in (None, "json"):
        raise InvalidInput("out", f"an answer is saved as JSON, so the name cannot end in .{format_of(out)}")
    context = click.get_current_context()
    for param in context.command.params:
        source = context.params.get(param.name or "")
        if isinstance(param.type, click.Path) and param.name != "out" and source and "-" not in (source, out):
            with contextlib.suppress(OSError):
                if Path(out).samefile(source):
                    raise InvalidInput("out", f"would overwrite the input, {source}")
