"""The options of ranking, with their defaults and their validation."""

from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict

from hannan.errors import InvalidInput
from hannan.model import validate

DEFAULT_RESAMPLES = 200
MAX_RESAMPLES = 100_000


class TaskScale(StrEnum):
    """How tasks are made comparable: each from its worst agent (0) to its best (1), or left as they are."""

    RANGE = "range"
    NONE = "none"


class Axis(StrEnum):
    """Where a table lists its agents."""

    ROWS = "rows"
    COLUMNS = "columns"


class Layout(TypedDict, total=False):
    """How to read a file, where its header doesn't say. These stay on the side that reads it.

    Attributes:
        kind: "win-rates", "scores", "tasks" or "matches".
        lower_is_better: the table holds losses, errors or times.
        agents_in: "rows" or "columns" of a table.
        first, second, winner: the headings of a match log's columns.
        sheet: the name of a workbook's sheet.
        decimal: "." or ",", where the numbers could be read either way.
    """

    kind: str | None
    lower_is_better: bool
    agents_in: str | None
    first: str | None
    second: str | None
    winner: str | None
    sheet: str | None
    decimal: str | None


@dataclass(frozen=True)
class RankOptions:
    """See `ranking.rank`."""

    task_scale: TaskScale
    resamples: int
    confidence: float
    seed: int
    tolerance: float | None
    time_limit: float | None

    @classmethod
    def checked(
        cls,
        task_scale: str = "range",
        resamples: int = DEFAULT_RESAMPLES,
        confidence: float = 0.95,
        seed: int = 0,
        tolerance: float | None = None,
        time_limit: float | None = None,
    ) -> "RankOptions":
        level = validate.number(confidence, "confidence", positive=True)
        if level >= 1:
            raise InvalidInput("confidence", f"must be below 1, such as 0.95, not {level:g}")
        return cls(
            validate.choice(task_scale, TaskScale, "task_scale"),
            validate.count(resamples, "resamples", most=MAX_RESAMPLES),
            level,
            validate.count(seed, "seed"),
            None if tolerance is None else validate.number(tolerance, "tolerance", positive=True),
            None if time_limit is None else validate.number(time_limit, "time_limit", positive=True),
        )
