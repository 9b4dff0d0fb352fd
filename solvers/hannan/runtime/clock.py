"""The clocks for time limits. A call's stands still while it compiles, so that a first run gets as far as any other."""

import contextlib
import threading
import time
from collections.abc import Iterator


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
