"""hannan job"""

import contextlib
import dataclasses
import functools
import importlib
import json
from collections.abc import Callable
from typing import Any

import click

from hannan.cli import answers
from hannan.cli.backend import Remote, connecting
from hannan.cli.failures import Command, with_flags
from hannan.cli.options import Output, together
from hannan.cli.printing import progress_bar
from hannan.cli.run import SUBMISSION, Run, exporting, reporting
from hannan.errors import HannanError, InvalidInput
from hannan.views.blocks import Sentence
from hannan.views.jobs import job_document, job_view, jobs_view
from hannan.wire.address import DEFAULT_ADDRESS

_SERVER_HELP = f"The server that keeps the jobs. The default is {DEFAULT_ADDRESS}."
# The command that submits each kind of job.
_COMMANDS = {
    "solve_game": "solve",
    "solve_bwk": "solve",
    "solve_network": "solve",
    "batch_solve": "solve",
    "find_network_bounds": "bounds",
    "find_bounds": "bounds",
    "find_equilibria": "equilibria",
    "find_logit": "logit",
    "find_undominated": "undominated",
    "simulate": "simulate",
    "evaluate": "evaluate",
    "rank": "rank",
}
_ANSWERS = {
    "find_bounds": answers.bounds,
    "find_network_bounds": answers.bounds,
    "find_equilibria": answers.equilibria,
    "find_undominated": answers.dominance,
    "simulate": answers.simulation,
    "evaluate": answers.evaluation,
    "rank": answers.ranking,
}

_name = click.argument("name")
_timeout = click.option("--timeout", type=float, metavar="S", help="Stop waiting after S seconds. The job goes on.")


@click.group("job")
def command() -> None:
    """Leave long work with a server, and collect the answer later.

    \b
      job=$(hannan job submit simulate examples/pricing.json --runs 1000)
      hannan job status $job
      hannan job collect $job
    """


def _original(name: str) -> click.Command:
    return importlib.import_module(f"hannan.cli.commands.{name}").command  # type: ignore[no-any-return]


class _Submit(click.Group):
    """The commands that compute, with their own options, but for those that say how to show the answer."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys(_COMMANDS.values()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS.values():
            return None
        original = _original(cmd_name)
        unset = {param.name: None for param in original.params if param.name in ("out", "report", "flows", "scheduler")}

        def submit(title: str | None, request_id: str, server: str, **options: Any) -> None:
            files = options.get("files") or [options["file"]]
            named = f"{cmd_name} {files[0][-150:]}" + f" and {len(files) - 1:,} more" * (len(files) > 1)
            named = named.encode(errors="replace").decode()
            ctx.meta[SUBMISSION] = named if title is None else title, request_id
            assert original.callback
            original.callback(server=server, **unset, **options)

        params = [
            *(param for param in original.params if param.name not in (*unset, "server", "as_json")),
            click.Option(["--server"], metavar="HOST:PORT", default=DEFAULT_ADDRESS, help=_SERVER_HELP),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the job as one JSON object."),
            click.Option(
                ["--title"], help="The job's title in `hannan job list`. By default, the command and its file."
            ),
            click.Option(["--request-id"], default="", help="Submitting again with this id gives the same job."),
        ]
        return Command(cmd_name, params=params, callback=submit, help=f"Submit `hannan {cmd_name}` as a job.")


command.add_command(_Submit("submit", help="Submit a command as a job, and print the job's name."))


def _with_jobs(function: Callable[..., None]) -> Callable[..., None]:
    """Give a command its Run and the server's jobs, as its first arguments."""

    @together(
        connecting(_SERVER_HELP, DEFAULT_ADDRESS),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON object."),
    )
    @functools.wraps(function)
    def with_jobs(remote: Remote, as_json: bool, **options: Any) -> None:
        run = Run.checked(remote, as_json, *(options.pop(name, None) for name in ("out", "report", "flows")))
        with remote.client() as client:
            function(run, client.jobs, **options)

    return with_jobs


@command.command("list", cls=Command)
@click.option("--pending", is_flag=True, help="Only those that are queued or running.")
@_with_jobs
def list_jobs(run: Run, jobs: Any, pending: bool) -> None:
    """List the jobs, newest first."""
    found = [_reworded(job) for job in jobs.list(done=False if pending else None)]
    run.finish(jobs_view(found), lambda: {"jobs": [job_document(job) for job in found]})


@command.command(cls=Command)
@_name
@_with_jobs
def status(run: Run, jobs: Any, name: str) -> None:
    """Say where a job stands."""
    _show(run, jobs.get(name))


@command.command(cls=Command)
@_name
@_timeout
@_with_jobs
def watch(run: Run, jobs: Any, name: str, timeout: float | None) -> None:
    """Show a job's progress until it ends."""
    with progress_bar() as progress:
        job = jobs.wait(name, progress=progress, timeout=timeout)
    _show(run, job)


@command.command(cls=Command)
@_name
@_timeout
@click.option("--out", "-o", type=Output(), metavar="FILE.json", help="Save the answer in a file too.")
@exporting
@reporting
@_with_jobs
def collect(run: Run, jobs: Any, name: str, timeout: float | None) -> None:
    """Wait for a job, and show its answer.

    The output and the exit code are those of the command that was submitted. The job stays until it expires.
    """
    with progress_bar() as progress:
        job = jobs.wait(name, progress=progress, timeout=timeout)
    if job.kind not in _COMMANDS:
        raise InvalidInput("", f"a {job.kind} job can be collected only from Python or gRPC")
    explain = functools.partial(_explained, job)
    if isinstance(job.error, InvalidInput):
        raise InvalidInput("", explain(job.error))
    result, note = jobs.collect_with_note(job)
    run.require_links(result)
    if job.kind == "batch_solve":
        run.finish(*answers.batch(_files(note, len(result)), result, job.has_tolerance, explain), subject=result)
    show = _ANSWERS.get(job.kind)
    run.finish(*(show(result) if show else answers.solution(result, job.has_tolerance)), subject=result)


@command.command(cls=Command)
@_name
@_with_jobs
def cancel(run: Run, jobs: Any, name: str) -> None:
    """Stop a job, unless it has already ended."""
    _show(run, jobs.cancel(name))


@command.command(cls=Command)
@_name
@_with_jobs
def delete(run: Run, jobs: Any, name: str) -> None:
    """Stop a job if need be, and forget it and its answer."""
    jobs.delete(name)
    run.finish([Sentence(f"Deleted {name}.")], lambda: {"deleted": name})


def _explained(job: Any, error: HannanError) -> str:
    """With the flags of the command that submits such a job."""
    name = _COMMANDS.get(job.kind)
    return with_flags(error, click.Context(_original(name))) if name else str(error)


def _reworded(job: Any) -> Any:
    return dataclasses.replace(job, error=job.error and HannanError(_explained(job, job.error)))


def _show(run: Run, job: Any) -> None:
    job = _reworded(job)
    run.finish(job_view(job), lambda: job_document(job))


def _files(note: bytes, count: int) -> list[str]:
    """The names of a batch's problems. A job from elsewhere has another note, or none."""
    with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
        if len(files := json.loads(note)["files"]) == count:
            return [str(file) for file in files]
    return [f"problems[{i}]" for i in range(count)]
