"""How long a wait for a job goes on."""

import math
import threading
import time

from hannan.client.exchange import checked_timeout
from hannan.client.job import Job
from hannan.errors import DeadlineExceeded, Unavailable
from hannan.runtime.driver import Driver, OnProgress, Progress


class Lost(Unavailable):
    """A server that has answered before does not now. It may be restarting, which its jobs survive."""


class Wait:
    """It ends with the job, at the caller's `cancel` or `timeout`, or after `patience` seconds with no server."""

    def __init__(
        self, patience: float, progress: OnProgress | None, cancel: threading.Event | None, timeout: float | None
    ) -> None:
        self._patience = patience
        self._progress = progress
        self._driver = Driver(checked_timeout(timeout), cancel=cancel)
        self._lost_at = math.inf

    @property
    def remaining(self) -> float:
        return self._driver.remaining

    def is_over(self, job: Job) -> bool:
        """Whether the job has ended. If not it reports, and raises if the caller wants to stop."""
        self._lost_at = math.inf
        if job.end_time is not None:
            return True
        if self._progress is not None:
            age = time.time() - job.create_time.timestamp()
            self._progress(job.progress or Progress(job.state.value, 0, None, None, age))
        if not self._driver.proceed("waiting"):
            raise DeadlineExceeded(f"the wait timed out, and the job is still {job.state}")
        return False

    def bear(self, error: Lost) -> None:
        """Return if it is worth asking again."""
        self._lost_at = min(self._lost_at, time.monotonic())
        if time.monotonic() - self._lost_at >= self._patience or not self._driver.proceed("waiting"):
            raise Unavailable(f"{error}; the job is kept, and can be waited for again") from None
