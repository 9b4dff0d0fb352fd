"""What every command that computes does: send the work somewhere, then print, save and exit."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import click

from hannan import games
from hannan.cli.backend import Remote, backend, connecting
from hannan.cli.failures import Exit, with_flags
from hannan.cli.interrupts import tidy_interrupt
from hannan.cli.options import Output, given, refuse, together
from hannan.cli.printing import progress_bar, show
from hannan.errors import HannanError, InvalidInput
from hannan.formats.documents import Document, format_json
from hannan.formats.files import format_of, require_page_name, save
from hannan.model.words import printable
from hannan.views.blocks import Block, Sentence
from hannan.views.text import printable_json

SUBMISSION = "hannan.submission"  # the key in click's context under which `job submit` leaves its options


@dataclass(frozen=True)
class Run:
    remote: Remote | None
    as_json: bool
    out: str | None
    report: str | None = None
    flows: str | None = None

    @classmethod
    def checked(
        cls, remote: Remote | None, as_json: bool, out: str | None, report: str | None, flows: str | None
    ) -> "Run":
        if out is not None:
            _check_out(out)
        if report is not None:
            _check_report(report, out)
        if flows is not None:
            _check_flows(flows)
        return cls(remote, as_json, out, report, flows)

    def require_links(self, subject: object) -> None:
        """Refuse --flows, unless this is a road network or the answer for one."""
        if self.flows and not isinstance(subject, games.Network | games.Assignment | games.NetworkBounds):
            raise InvalidInput("flows", "applies only to a single road network")

    def compute(self, method: str, *arguments: object, **options: object) -> Any:
        """Call a method of the client, or its like in this process, with the options that the user gave.

        Under `job submit` it submits the call, prints the job and exits.
        """
        if self.remote is not None:
            refuse({"scheduler": options.get("scheduler")}, "cannot be given with --server; give it to `hannan serve`")
            if SUBMISSION in click.get_current_context().meta:
                self._submit(self.remote, method, arguments, given(options))
        with backend(self.remote) as worker, progress_bar() as progress:
            watch = {} if method in ("verify", "evaluate") else {"progress": progress}
            return getattr(worker, method)(*arguments, **given(options | watch))

    def finish(
        self,
        view: Iterable[Block],
        document: Callable[[], Document],
        code: Exit = Exit.DONE,
        *,
        subject: Any = None,
        game: Any = None,
    ) -> NoReturn:
        """Show the answer as asked, and exit. Only the forms that are wanted get built.

        A report is about `subject`, and has more plots given the `game` that was solved.
        """
        view = list(view) if self.report else view
        data = printable_json(format_json(document())) if self.as_json or self.out else b""
        try:
            if self.out and self.out != "-":
                with tidy_interrupt():
                    save(self.out, data)
            if self.flows:
                with tidy_interrupt():
                    games.write_flows(subject, self.flows)
        finally:  # a full disk must not cost the answer too
            if self.as_json or self.out == "-":
                click.echo(data, nl=False)
            else:
                show(view)
        if self.report and not self._write_report(self.report, view, subject, game):
            code = code or Exit.COULD_NOT_RUN
        click.get_current_context().exit(code)

    def _submit(self, remote: Remote, method: Any, arguments: tuple[object, ...], options: dict[str, Any]) -> NoReturn:
        from hannan.views.jobs import job_document

        context = click.get_current_context()
        note = json.dumps({"files": context.params.get("files", [])})
        title, given_id = context.meta[SUBMISSION]
        with remote.changing(given_id) as (client, request_id):
            job = client.jobs.submit(
                method, *arguments, note=note.encode(), title=title, request_id=request_id, **options
            )
            self.finish([Sentence(job.name)], lambda: job_document(job))

    def _write_report(self, path: str, view: Iterable[Block], subject: Any, game: Any) -> bool:
        """This comes last, so that whatever happens to it the answer is already out."""
        try:
            with backend(self.remote) as worker, progress_bar("drawing the report"):
                from hannan.report.pages import page

                data = page(subject, view, game, worker).encode()
            with tidy_interrupt():
                save(path, data)
        except Exception as error:
            cause = with_flags(error, click.get_current_context()) if isinstance(error, HannanError) else repr(error)
            click.echo(f"Error: the answer stands, but the report was not written: {printable(cause)}", err=True)
            return False
        click.echo(f"Wrote {printable(path)}", err=True)
        return True


# For a command under `computing` that gives `Run.finish` a subject.
reporting = click.option("--report", type=Output(), metavar="FILE.html", help="Also write an HTML report with plots.")
exporting = click.option("--flows", type=Output(), metavar="FILE.csv", help="Write a road network's links as a table.")


_ELSEWHERE = connecting("Compute on this server, not in this process.")


def computing(command: Callable[..., None], server: Callable[[Any], Any] = _ELSEWHERE) -> Callable[..., None]:
    """Give a command the options that make a Run, and that Run as its first argument."""

    @together(
        server,
        click.option("--json", "as_json", is_flag=True, help="Print the whole answer as one JSON object."),
        click.option("--out", "-o", type=Output(), metavar="FILE.json", help="Also save that JSON object in a file."),
    )
    @functools.wraps(command)
    def with_run(remote: Remote | None, as_json: bool, out: str | None, **options: Any) -> None:
        command(Run.checked(remote, as_json, out, options.pop("report", None), options.pop("flows", None)), **options)

    return with_run


def _check_out(out: str) -> None:
    if format_of(out) not in (None, "json"):
        raise InvalidInput("out", f"an answer is saved as JSON, so the name cannot end in .{format_of(out)}")
    _spare_inputs("out", out)


def _check_report(report: str, out: str | None) -> None:
    if report == "-":
        raise InvalidInput("report", "needs the name of a file, since standard output has the answer")
    require_page_name(report, "report")
    if out is not None and Path(out).resolve() == Path(report).resolve():
        raise InvalidInput("report", "is the same file as --out")
    _spare_inputs("report", report)


def _check_flows(flows: str) -> None:
    from hannan.games.files.flows import flows_format
    from hannan.games.files.networks import nodes_beside, trips_beside

    if flows == "-":
        raise InvalidInput("flows", "needs the name of a file, since standard output has the answer")
    flows_format(flows, "flows")
    _spare_inputs("flows", flows, (trips_beside, nodes_beside))


def _spare_inputs(option: str, path: str, neighbours: Iterable[Callable[[str], Path | None]] = ()) -> None:
    """`neighbours` find the files that are read along with one that is named."""
    context = click.get_current_context()
    for param in context.command.params:
        value = context.params.get(param.name or "") if type(param.type) is click.Path else None
        named = list(filter(None, value if isinstance(value, tuple) else [value]))
        for source in [*named, *(find(name) for find in neighbours for name in named)]:
            with contextlib.suppress(OSError):
                if source and "-" not in (source, path) and Path(path).samefile(source):
                    raise InvalidInput(option, f"would overwrite the input, {source}")
