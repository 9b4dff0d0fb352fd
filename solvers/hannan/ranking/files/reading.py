"""Reading results from a file or a data frame, and telling which kind they are."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any, Protocol, Unpack

from hannan.errors import InvalidInput
from hannan.formats.files import FilePath, Source, load
from hannan.formats.tables import Sheet, open_sheet
from hannan.formats.tables.frames import frame_sheet, is_frame
from hannan.model import validate
from hannan.model.ranking.inputs import Kind, Results
from hannan.model.ranking.options import Axis, Layout
from hannan.ranking.files.logs import Columns, read_log
from hannan.ranking.files.pivots import long_columns, pivoted
from hannan.ranking.files.tables import read_wide, table_of


class DataFrame(Protocol):
    """One of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


Rankable = Results | FilePath | Source | DataFrame


def read(path: FilePath | Source | DataFrame, **layout: Unpack[Layout]) -> Results:
    """Read a table of results or a match log. `Layout` lists the options, which most files don't need."""
    if unknown := layout.keys() - Layout.__annotations__.keys():
        raise TypeError(f"read() got an unexpected keyword argument {min(unknown)!r}")
    if is_frame(path):
        return _results(dataclasses.replace(frame_sheet(path), decimal=layout.get("decimal")), layout)
    with load(path).located() as file:  # type: ignore[arg-type]
        return _results(open_sheet(file, layout.get("sheet"), layout.get("decimal")), layout)


def as_results(source: Rankable, layout: Layout) -> Results:
    """Results as they are, or read from a file or a data frame."""
    if isinstance(source, Results):
        for name, value in layout.items():
            if value or name not in Layout.__annotations__:
                raise InvalidInput(
                    name, "applies only to reading a file or a data frame, and these results are already read"
                )
        return source
    if isinstance(source, str | os.PathLike | Source) or is_frame(source):
        return read(source, **layout)
    makers = "from_win_rates, from_scores, from_tasks or from_matches"
    raise InvalidInput("results", f"must be a path, a data frame or what {makers} returns, not {type(source).__name__}")


def _results(sheet: Sheet, layout: Layout) -> Results:
    kind = validate.choice(layout["kind"], Kind, "kind") if layout.get("kind") else None
    axis = validate.choice(layout["agents_in"], Axis, "agents_in") if layout.get("agents_in") else None
    lower_is_better = bool(layout.get("lower_is_better"))
    tasks, pivot = _headings(layout.get("tasks"), "tasks"), _headings(layout.get("pivot"), "pivot")
    given = {name: validate.text(text, name) for name in Columns._fields if (text := layout.get(name)) is not None}
    if given and (kind not in (None, Kind.MATCHES) or tasks or pivot):
        raise InvalidInput(
            "",
            "cannot be read as both a match log and a table",
            f"leave out `{min(given)}=…`, which is for a match log",
        )
    is_log = kind is Kind.MATCHES or bool(given)

    if not (is_log or tasks) and (columns := long_columns(sheet, pivot)):
        return table_of(pivoted(sheet, columns, kind), kind, axis, lower_is_better)
    named = Columns(*map(given.get, Columns._fields))
    log = read_log(sheet, named, is_log) if is_log or not (kind or tasks) else None
    if log is None:
        return read_wide(sheet, Kind.TASKS if tasks else kind, axis, lower_is_better, tasks)
    if lower_is_better or axis:
        option = "`agents_in=…`" if axis else "`lower_is_better=True`"
        raise InvalidInput("", "is a match log", f"leave out {option}, which is for tables")
    return log


def _headings(value: str | Sequence[str] | None, option: str) -> Sequence[str] | None:
    if value is None or isinstance(value, str):
        return value.split(",") if value else None
    if not isinstance(value, Sequence):
        raise InvalidInput(option, f"must be a list of headings, not a {type(value).__name__}")
    return validate.names(value, len(value), option, "column")
