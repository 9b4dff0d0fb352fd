"""The one loop that runs compiled slices and, between them, minds limits, cancellation and progress.

A call's clock stands still while it compiles, so that a first run gets as far as any other.
"""

import contextlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from hannan.errors import Cancelled, TooLarge

SLICE_SECONDS = 0.005
REPORT_SECONDS = 0.05
DAY_SECONDS = 86_400


class Stopwatch:
    """Any thread may read or pause it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._reading: tuple[float, float | None] = (0.0, None)  # the seconds lost to pauses, and where it now stands

    def now(self) -> float:
        lost, stopped_at = self._reading
        return time.perf_counter() - lost if stopped_at is None else stopped_at

    def count_pause(self, change: int) -> None:
        with self._lock:
            now = self.now()
            self._pauses += change
            self._reading = time.perf_counter() - now, now if self._pauses else None


class _Clock(threading.local):
    """Each thread has its own, and so each call has."""

    def __init__(self) -> None:
        self.watches: tuple[Stopwatch, ...] = (Stopwatch(),)  # this thread's, then those of the threads it is helping

    def now(self) -> float:
        return self.watches[0].now()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        for watch in self.watches:
            watch.count_pause(1)
        try:
            yield
        finally:
            for watch in self.watches:
                watch.count_pause(-1)


clock = _Clock()


class Status(StrEnum):
    """Why a computation ended. Whatever the status, the answer comes with its true certificate."""

    CONVERGED = "converged"
    ROUND_LIMIT = "round_limit"
    TIME_LIMIT = "time_limit"
    NUMERICAL_FAILURE = "numerical_failure"


@dataclass(frozen=True)
class Progress:
    """How far a computation has come. `gap` is the solver's running estimate, not a certificate."""

    stage: str
    done: int
    total: int | None
    gap: float | None
    seconds: float


OnProgress = Callable[[Progress], object]


class Slice(NamedTuple):
    """What a slice reports: the steps done so far in all, the running gap, and whether to stop."""

    done: int
    gap: float | None
    finished: bool


class Relay(threading.Event):
    """A `cancel` that a server or a batch passes on. Unless someone is watching, it doesn't give the work an end."""

    def __init__(self, source: threading.Event | None, watched: bool) -> None:
        super().__init__()
        self._source, self.watched = source or threading.Event(), watched

    def is_set(self) -> bool:
        return self._source.is_set()

    def wait(self, timeout: float | None = None) -> bool:
        return self._source.wait(timeout)


def is_watched(cancel: threading.Event | None) -> bool:
    """Whether the caller stands ready to stop the work."""
    return cancel.watched if isinstance(cancel, Relay) else cancel is not None


class Driver:
    """The clock and the observers of one call.

    Slices are sized by the clock, so a result must not depend on where they end: kernels test the tolerance themselves.
    """

    def __init__(
        self,
        time_limit: float | None = None,
        progress: OnProgress | None = None,
        cancel: threading.Event | None = None,
    ) -> None:
        self._now = clock.watches[0].now  # the calling thread's, whichever thread asks
        self._start = self._now()
        self._time_limit = math.inf if time_limit is None else time_limit
        self._progress = progress
        self._cancel = cancel
        self._next_report = 0.0

    @property
    def seconds(self) -> float:
        return self._now() - self._start

    @property
    def remaining(self) -> float:
        return self._time_limit - self.seconds

    @property
    def cancelled(self) -> bool:
        return self._cancel is not None and self._cancel.is_set()

    def stop_if_cancelled(self) -> None:
        if self.cancelled:
            raise Cancelled("the computation was cancelled")

    def require_end(self, seconds: float, path: str, work: str) -> None:
        """Raise TooLarge if work of at least `seconds` would take over a day, and nothing could stop it sooner.

        `work` completes "… would take over 3 days". Estimate for a fast machine, so that nothing feasible is refused.
        """
        if seconds > DAY_SECONDS and self._time_limit == math.inf and not is_watched(self._cancel):
            days = seconds // DAY_SECONDS
            span = "a day" if days < 2 else f"{days:.0f} days" if days < 730 else f"{days // 365:,.0f} years"
            raise TooLarge(path, f"{work} would take over {span}", "ask for less, or give `time_limit=…`")

    def proceed(self, stage: str, done: int = 0, total: int | None = None, gap: float | None = None) -> bool:
        """Report progress and say whether time remains. Raises Cancelled if the caller has asked to stop."""
        self.stop_if_cancelled()
        seconds = self.seconds
        if self._progress is not None and seconds >= self._next_report:
            self._next_report = seconds + REPORT_SECONDS
            self._progress(Progress(stage, done, total, gap, seconds))
        return seconds < self._time_limit

    def run(self, stage: str, advance: Callable[[int], Slice], total: int | None = None, first: int = 1) -> bool:
        """Call `advance(steps)` until it has finished (True), or `total` steps or the time limit come first (False).

        At least one slice runs, so that there is always an answer. `first` guesses how many steps fill a slice.
        """
        steps = max(1, first)
        while True:
            before = time.perf_counter()
            done, gap, finished = advance(steps)
            spent = time.perf_counter() - before
            in_time = self.proceed(stage, done, total, gap)
            if finished or not in_time or (total is not None and done >= total):
                return finished
            steps = max(1, min(int(steps * SLICE_SECONDS / max(spent, SLICE_SECONDS / 8)), 2**30))

    def status(self, certified: bool, out_of_rounds: bool = False) -> Status:
        """The status of a finished call. Stopping short with no limit in sight is a numerical failure."""
        if certified:
            return Status.CONVERGED
        if out_of_rounds:
            return Status.ROUND_LIMIT
        return Status.TIME_LIMIT if self.remaining <= 0 else Status.NUMERICAL_FAILURE
