"""The one way to share out the parts of a long computation: over this machine's cores, or over a Dask cluster.

A part's outcome depends on the part alone, so where it runs changes nothing.
"""

import contextlib
import functools
import queue
import sys
import threading
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from hannan.errors import Cancelled, HannanError
from hannan.runtime import ahead, processes
from hannan.runtime.driver import REPORT_SECONDS, Driver, OnProgress, Progress
from hannan.runtime.threads import CORES, delegated

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")
Work = Callable[[Part, OnProgress | None, threading.Event | None], Outcome]

_BRIEF_SECONDS = 0.05  # work that is over by then starts no process
_STEP_SECONDS = 2e-4  # nor do steps quicker than this, which gain little once they have been sent and received
_START_SECONDS = 5.0  # a process that is starting as the work ends may go on for this long, to be ready next time


def map_parts(
    work: Work[Part, Outcome],
    parts: Sequence[Part],
    steps: Sequence[int],
    driver: Driver,
    stage: str,
    scheduler: str | None = None,
    holds_gil: bool = False,
) -> list[Outcome]:
    """`work(part, progress, cancel)` for each part, in order. If the driver's time runs out, only for the first few.

    Args:
        work: it, the parts and the outcomes must pickle.
        steps: what each part counts for in the progress, in the units that `work` reports.
        scheduler: the address of a Dask scheduler, or None for this machine.
        holds_gil: whether threads would only take turns, so that other cores need processes.
    """
    done, total = [0] * len(parts), min(sum(steps), sys.maxsize)
    if scheduler is None:
        arrivals = _Lanes(work, parts, done).arrivals(holds_gil)
    else:
        from hannan.runtime import cluster

        arrivals = cluster.arrivals(work, parts, scheduler)
    outcomes: dict[int, Outcome] = {}
    due = 0.0
    with contextlib.closing(arrivals):
        while len(outcomes) < len(parts):
            if driver.seconds >= due:
                due = driver.seconds + REPORT_SECONDS / 2
                if not driver.proceed(stage, min(sum(done), total), total):
                    break
            if (arrival := next(arrivals)) is not None:
                index, outcome = arrival
                outcomes[index], done[index] = outcome, steps[index]
    count = next((index for index in range(len(parts)) if index not in outcomes), len(parts))
    return [outcomes[index] for index in range(count)]


class _Lanes:
    """A thread for each core, which takes the next part whenever it is free, and computes it or has a process do so."""

    def __init__(self, work: Work[Any, Any], parts: Sequence[Any], done: list[int]) -> None:
        self._work, self._parts, self._done = work, parts, done
        self._waiting = iter(range(len(parts)))
        self._arrived: queue.SimpleQueue[tuple[int, Any] | BaseException] = queue.SimpleQueue()
        self._stop = threading.Event()

    def arrivals(self, holds_gil: bool) -> Generator[tuple[int, Any] | None]:
        """Each finished part's index and outcome, with a None at least every REPORT_SECONDS. Closing it stops them."""
        # A rehearsal may never get through its first part, and the second may need another kernel.
        is_alone = processes.is_worker and (holds_gil or not ahead.is_rehearsal)
        count = 1 if is_alone else min(CORES, len(self._parts))
        here = [self._start(self._work_here) for _ in range(1 if holds_gil else count)]
        for _ in range(count - len(here)):
            self._start(self._work_apart)
        try:
            while True:
                try:
                    arrival = self._arrived.get(timeout=REPORT_SECONDS)
                except queue.Empty:
                    arrival = None
                if isinstance(arrival, BaseException):
                    raise arrival
                yield arrival
        finally:
            self._stop.set()
            for thread in here:
                thread.join()

    def _start(self, lane: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            try:
                lane()
            except BaseException as error:
                self._arrived.put(error)

        thread = threading.Thread(target=delegated(run), name="hannan-lane", daemon=True)
        thread.start()
        return thread

    def _drain(self, compute: Callable[[int], Any]) -> None:
        while not self._stop.is_set() and (index := next(self._waiting, None)) is not None:
            self._arrived.put((index, compute(index)))

    def _work_here(self) -> None:
        def note(index: int, progress: Progress) -> None:
            self._done[index] = progress.done

        self._drain(lambda index: self._work(self._parts[index], functools.partial(note, index), self._stop))

    def _work_apart(self) -> None:
        """It takes no part until its process is ready, so that nothing ever waits for one to start."""
        start = time.monotonic()
        while not self._stop.wait(_BRIEF_SECONDS) and time.monotonic() - start < _STEP_SECONDS * sum(self._done):
            pass
        if self._stop.is_set():
            return
        try:
            self._call("builtins:callable", self._work, until=time.monotonic() + _START_SECONDS)
        except HannanError:
            return  # the other lanes do without it
        self._drain(lambda index: self._call("operator:call", self._work, self._parts[index], None, None))

    def _call(self, function: str, *arguments: object, until: float = 0.0) -> Any:
        def poll() -> None:
            if self._stop.is_set() and time.monotonic() > until:
                raise Cancelled("the computation was cancelled")

        return processes.call(function, *arguments, poll=poll, purpose=processes.Purpose.SOLVING)
