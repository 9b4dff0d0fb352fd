"""The memory that calls and worker processes may hold between them."""

import random
import threading
from typing import Self

from hannan.errors import Overloaded, TooLarge
from hannan.runtime import processes
from hannan.runtime.memory import NEGLIGIBLE, bytes_text


def estimate(message_bytes: int, data_bytes: int = 0) -> int:
    """What a request holds from the start: its message, parsed and decoded, and its arrays with room to work on them.

    A solver that needs more claims it, through `require_memory`.
    """
    return NEGLIGIBLE + 8 * message_bytes + 2 * data_bytes


def overloaded(cause: str) -> Overloaded:
    """The hints vary, so that callers who were refused together don't return together."""
    return Overloaded(f"the server is busy: {cause}", round(random.uniform(0.25, 0.75), 3))


class Budget:
    """Worker processes may have half of it. One may always run, and then counts for no more than that half."""

    def __init__(self, total: int, most_processes: int = 1) -> None:
        self.total = total
        self._most_processes = most_processes  # of one purpose
        self.held = 0
        self._lock = threading.Lock()

    def hold(self, size: int) -> "Hold":
        """Set `size` bytes aside until the end of a `with` block. Raises TooLarge or Overloaded."""
        self.require_fit(size)
        self.take(size, size)
        return Hold(self, size)

    def require_fit(self, size: int) -> None:
        """Raise TooLarge for what would not fit even alone."""
        if size > self.total:
            raise TooLarge(
                "",
                f"the request would take {bytes_text(size)} of memory, and the server allows {bytes_text(self.total)}",
            )

    def take(self, size: int, whole: int) -> None:
        """Take `size` bytes for a call that will then hold `whole`."""
        with self._lock:
            # Large calls leave a tenth for small ones, unless they could never run that way.
            is_large = 4 * NEGLIGIBLE < whole <= 0.9 * self.total
            room = (0.9 if is_large else 1) * self.total - self.held - size
            while room < (kept := min(processes.resident_bytes(), self.total // 2)):
                if room >= 0 and processes.end_idle():
                    continue
                if room >= 0 and self.held + size == whole:  # it is alone, and would wait for itself
                    break
                held = bytes_text(self.held + kept)
                raise overloaded(f"other calls hold {held} of its {bytes_text(self.total)} of memory")
            self.held += size

    def allows_process(self, siblings: int, own: int) -> bool:
        """For a call that holds `own` bytes. If it is alone, it always gets one."""
        kept = processes.resident_bytes()
        wanted = kept + processes.USUAL_BYTES if kept else min(processes.USUAL_BYTES, self.total // 2)
        others = self.held if kept else self.held - own
        return siblings < self._most_processes and wanted <= min(self.total // 2, self.total - others)

    def give_back(self, size: int) -> None:
        with self._lock:
            self.held -= size


class Hold:
    """One call's account: what it was admitted with, and the largest claim that it has made since."""

    def __init__(self, budget: Budget, size: int) -> None:
        self._budget = budget
        self._size = size
        self._claimed = 0
        self._is_open = True  # a helper thread may outlive its call by a moment
        self._lock = threading.Lock()

    def room(self) -> int:
        return self._budget.total - self._size

    def claim(self, size: int) -> None:
        with self._lock:
            if self._is_open and size > self._claimed:
                self._budget.take(size - self._claimed, self._size + size)
                self._claimed = size

    def allows_process(self, siblings: int) -> bool:
        return self._budget.allows_process(siblings, self._size + self._claimed)

    def release(self, *_: object) -> None:
        with self._lock:
            self._is_open = False
            self._budget.give_back(self._size + self._claimed)

    def __enter__(self) -> Self:
        return self

    __exit__ = release
