"""The progress bar, which only a terminal gets."""

import contextlib
import sys
from collections.abc import Iterator

from hannan.runtime.driver import OnProgress, Progress
from hannan.views.text import printable, small


@contextlib.contextmanager
def progress_bar() -> Iterator[OnProgress | None]:
    """A callback that draws on standard error, or None where that is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    stage, figures = (bars.TextColumn(f"{{task.fields[{name}]}}", markup=False) for name in ("stage", "figures"))
    columns = stage, bars.BarColumn(), figures, bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        console.show_cursor()  # Ctrl-C ends the process outright, and would leave it hidden
        task = bar.add_task("", total=None, stage="starting", figures="")

        def show(progress: Progress) -> None:
            parts = [f"{progress.done:,}" + (f" of {progress.total:,}" if progress.total else "")] * bool(progress.done)
            parts += [] if progress.gap is None else [f"gap {small(progress.gap)}"]
            # rich's update() cannot clear a total, and stops the clock for good once one is reached.
            bar.tasks[0].total = progress.total and progress.total + 1
            bar.update(task, completed=progress.done, stage=printable(progress.stage), figures=", ".join(parts))

        yield show
