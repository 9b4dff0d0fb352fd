"""Printing a view, and progress. All is text: nothing is read as markup, and nothing reaches a terminal raw."""

import contextlib
import itertools
import logging
import sys
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from hannan.model.words import printable
from hannan.runtime.driver import OnProgress, Progress
from hannan.views.blocks import Block, Sentence, Table
from hannan.views.text import printable_cell, small


def show(view: Iterable[Block]) -> None:
    """A terminal gets colours and wrapping. A pipe or a file gets whole lines, without importing most of rich."""
    if sys.stdout and sys.stdout.isatty():
        from hannan.cli.styled import lines
    else:
        lines = _plain_lines
    paragraphs = ("\n".join(line.rstrip() for part in _parts(block) for line in lines(part)) for block in view)
    print("\n\n".join(paragraphs), flush=True)


def _parts(block: Block) -> Iterator[Block]:
    """The block made safe to print, with a table's title and its note as sentences around it."""
    if isinstance(block, Sentence):
        yield block._replace(text=printable(block.text))
        return
    if block.title:
        yield Sentence(printable(block.title))
    rows = [
        [c._replace(text=printable_cell(c.text)) if isinstance(c, Sentence) else printable_cell(c) for c in row]
        for row in block.rows
    ]
    yield Table("", [*map(printable_cell, block.headings)], block.aligns, rows)
    if block.omitted:
        yield Sentence(f"  … and {block.omitted:,} more; --json has them all")


def _plain_lines(block: Block) -> list[str]:
    if isinstance(block, Sentence):
        return [block.text]
    rows = [block.headings] * any(block.headings)
    rows += [[cell.text if isinstance(cell, Sentence) else cell for cell in row] for row in block.rows]
    lines = [""] * len(rows)
    for column, align in zip(zip(*rows, strict=True), block.aligns, strict=False):
        width = max(map(cell_len, column))
        for i, cell in enumerate(column):
            lines[i] += f"  {cell:{align}{width + len(cell) - cell_len(cell)}}"
    return lines


@contextlib.contextmanager
def progress_bar(first_stage: str = "starting") -> Iterator[OnProgress | None]:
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
        task = bar.add_task("", total=None, stage=first_stage, figures="")

        def show(progress: Progress) -> None:
            parts = [f"{progress.done:,}" + (f" of {progress.total:,}" if progress.total else "")] * bool(progress.done)
            parts += [] if progress.gap is None else [f"gap {small(progress.gap)}"]
            # rich's update() cannot clear a total, and stops the clock for good once one is reached.
            bar.tasks[0].total = progress.total and progress.total + 1
            bar.update(task, completed=progress.done, stage=printable(progress.stage), figures=", ".join(parts))

        def count(record: logging.LogRecord) -> bool:
            show(Progress(f"compiling kernel {next(kernels)}", 0, None, None, 0))
            return True

        kernels, compiler = itertools.count(1), logging.getLogger("hannan.compile")
        compiler.addFilter(count)
        try:
            yield show
        finally:
            compiler.removeFilter(count)
