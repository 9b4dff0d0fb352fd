"""Reading results from a file, and telling which kind they are."""

import os
from typing import Unpack

from hannan.errors import InvalidInput
from hannan.formats.files import TABLE_FORMATS, FilePath, Source, load
from hannan.formats.tables import read_sheet
from hannan.model import validate
from hannan.model.ranking.inputs import Kind, Results
from hannan.model.ranking.options import Axis, Layout
from hannan.ranking.files.logs import read_log
from hannan.ranking.files.tables import read_table


def read(path: FilePath | Source, **layout: Unpack[Layout]) -> Results:
    """Read a table of results or a match log. `Layout` lists the options, which most files don't need."""
    if unknown := layout.keys() - Layout.__annotations__.keys():
        raise TypeError(f"read() got an unexpected keyword argument {min(unknown)!r}")
    kind = validate.choice(layout["kind"], Kind, "kind") if layout.get("kind") else None
    axis = validate.choice(layout["agents_in"], Axis, "agents_in") if layout.get("agents_in") else None
    lower_is_better = bool(layout.get("lower_is_better"))
    given = {"first": layout.get("first"), "second": layout.get("second"), "winner": layout.get("winner")}
    headings = {option: validate.text(name, option) for option, name in given.items() if name is not None}
    if headings and kind not in (None, Kind.MATCHES):
        raise InvalidInput(min(headings), f"names a column of a match log, but the kind is {kind}")
    with load(path).located() as source:
        if source.format not in TABLE_FORMATS:
            raise InvalidInput("", f"is {source.format}, but results are read from CSV, text or .xlsx tables")
        sheet = read_sheet(source, layout.get("sheet"), layout.get("decimal"))
        log = read_log(sheet, headings, bool(kind or headings)) if kind in (None, Kind.MATCHES) else None
        if log is None:
            return read_table(sheet, kind, axis, lower_is_better)
        if lower_is_better or axis:
            raise InvalidInput("agents_in" if axis else "lower_is_better", "is for tables, and this is a match log")
        return log


def as_results(source: Results | FilePath | Source, layout: Layout) -> Results:
    """Results as they are, or read from a file."""
    if isinstance(source, str | os.PathLike | Source):
        return read(source, **layout)
    if not isinstance(source, Results):
        makers = "from_win_rates, from_scores, from_tasks or from_matches"
        raise InvalidInput("results", f"must be a path or come from {makers}, not be a {type(source).__name__}")
    for name, value in layout.items():
        if value or name not in Layout.__annotations__:
            raise InvalidInput(name, "is not an option for results that are already read")
    return source
