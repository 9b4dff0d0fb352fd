"""Where a job stands."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from hannan.errors import HannanError
from hannan.runtime.driver import Progress


class JobState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Job:
    """Where a job stood when the server was asked.

    Attributes:
        kind: the computation, such as "solve_game".
        has_tolerance: whether its task gave one. If not, a `round_limit` status means that it ran the rounds asked for.
        crashes: how many times the server has died while running it.
        error: why it has no answer, if it failed or was cancelled.
    """

    name: str
    title: str
    kind: str
    has_tolerance: bool
    state: JobState
    create_time: datetime
    start_time: datetime | None
    end_time: datetime | None
    expire_time: datetime | None
    crashes: int
    progress: Progress | None
    error: HannanError | None
