"""The options of ranking, with their defaults and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict

from hannan.model.validate import Options, choice, count, number, option

DEFAULT_RESAMPLES = 200
MAX_RESAMPLES = 100_000


class Prior(StrEnum):
    """Whether evidence counts by its amount, or every record and score is taken at face value."""

    FITTED = "fitted"
    NONE = "none"


class TaskScale(StrEnum):
    """How tasks are made comparable: each from its worst agent (0) to its best (1), or left as they are."""

    RANGE = "range"
    NONE = "none"


class Axis(StrEnum):
    """Where a table lists its agents."""

    ROWS = "rows"
    COLUMNS = "columns"


class Layout(TypedDict, total=False):
    """How to read a file or a data frame, where its header doesn't say. These stay on the side that reads it.

    Attributes:
        kind: "win-rates", "scores", "tasks" or "matches".
        lower_is_better: the table holds losses, errors or times.
        agents_in: "rows" or "columns" of a table.
        first, second, winner: the headings of a match log's columns.
        codes: what a log's results mean, as in "0=first,1=second,2=tie,empty=unplayed"; or "names".
        counts: the heading of a log's column that says how many matches each row stands for, or "none".
        tasks: the headings of the columns that are tasks, in a list or with commas between them.
        pivot: for a table with one row a score, the headings of the agent, the task or opponent, and the score.
        sheet: the name of a workbook's sheet.
        decimal: "." or ",", where the numbers could be read either way.
    """

    kind: str | None
    lower_is_better: bool
    agents_in: str | None
    first: str | None
    second: str | None
    winner: str | None
    codes: str | None
    counts: str | None
    tasks: str | Sequence[str] | None
    pivot: str | Sequence[str] | None
    sheet: str | None
    decimal: str | None


@dataclass(frozen=True)
class RankOptions(Options):
    """See `ranking.rank`."""

    prior: Prior = option(choice, Prior.FITTED, kind=Prior)
    task_scale: TaskScale = option(choice, TaskScale.RANGE, kind=TaskScale)
    resamples: int = option(count, DEFAULT_RESAMPLES, most=MAX_RESAMPLES)
    confidence: float = option(number, 0.95, positive=True, below=1)
    seed: int = option(count, 0)
    tolerance: float | None = option(number, None, positive=True)
    time_limit: float | None = option(number, None, positive=True)
