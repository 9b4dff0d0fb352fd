"""The clock for time limits. It stands still while kernels compile, so that a first run gets as far as any other."""

import contextlib
import threading
import time
from collections.abc import Iterator


class _Clock:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pauses = 0
        self._reading: tuple[float, float | None] = (0.0, None)  # the seconds lost to pauses, and where it now stands

    def now(self) -> float:
        lost, stopped_at = self._reading
        return time.perf_counter() - lost if stopped_at is None else stopped_at

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self._count_pause(1)
        try:
            yield
        finally:
            self._count_pause(-1)

    def _count_pause(self, change: int) -> None:
        with self._lock:
            now = self.now()
            self._pauses += change
            self._reading = time.perf_counter() - now, now if self._pauses else None


clock = _Clock()
