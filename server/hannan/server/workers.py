"""The threads that compute, so that the event loop never does, and whose turn it is.

A request's size doesn't tell how long it will take. So while every worker is busy, a small request may try the quick
lane; if it outlasts its trial there, it is stopped and waits for a worker.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import StrEnum
from typing import Any, TypeVar

from hannan.errors import Cancelled, DeadlineExceeded, Overloaded
from hannan.runtime.driver import Relay
from hannan.runtime.memory import account
from hannan.server.handlers import forget_locals
from hannan.server.memory_budget import Budget, Hold, overloaded
from hannan.server.settings import Settings

Outcome = TypeVar("Outcome")
Work = Callable[[threading.Event], Outcome]

TRIAL_SECONDS = 0.5


class Lane(StrEnum):
    MAIN = "main"
    QUICK = "quick"


class Lanes:
    """First come, first served. For one event loop."""

    def __init__(self, workers: int, quick_workers: int, max_queue: int) -> None:
        self._widths = {Lane.MAIN: workers, Lane.QUICK: quick_workers}
        self._max_queue = max_queue
        self.running = dict.fromkeys(Lane, 0)
        self.waiting: dict[asyncio.Future[Lane], tuple[Lane, ...]] = {}

    def require_room(self, lanes: tuple[Lane, ...]) -> None:
        if len(self.waiting) >= self._max_queue and self._free(lanes) is None:
            raise overloaded(f"every worker is in use, and its queue of {self._max_queue:,} is full")

    async def enter(self, lanes: tuple[Lane, ...]) -> Lane:
        """Wait for a place in the first of `lanes` to have one. The caller must `leave` it."""
        if (lane := self._free(lanes)) is not None:
            self.running[lane] += 1
            return lane
        turn: asyncio.Future[Lane] = asyncio.get_running_loop().create_future()
        self.waiting[turn] = lanes
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled():  # the place came just too late
                self.leave(turn.result())
            raise
        finally:
            self.waiting.pop(turn, None)

    def leave(self, lane: Lane) -> None:
        for turn, lanes in self.waiting.items():
            if lane in lanes and not turn.cancelled():
                del self.waiting[turn]
                turn.set_result(lane)
                return
        self.running[lane] -= 1

    def _free(self, lanes: tuple[Lane, ...]) -> Lane | None:
        return next((lane for lane in lanes if self.running[lane] < self._widths[lane]), None)


class Workers:
    """Every computation that the server runs passes through here, as a function `work(cancel)`.

    Cancelling a coroutine, as gRPC does to a call that has ended, sets `cancel`. The coroutine then ends with its
    thread, so that a place or memory is never counted as free while it is in use. Only a caller with a deadline
    counts as watching, so the library refuses endless work from the others, and from jobs.
    """

    def __init__(self, settings: Settings) -> None:
        self.budget = Budget(settings.memory_budget, settings.workers)
        self.lanes = Lanes(settings.workers, settings.quick_workers, settings.max_queue)
        self._max_seconds = settings.max_call_seconds
        self._pool = ThreadPoolExecutor(settings.workers + settings.quick_workers, thread_name_prefix="hannan-worker")

    async def run(self, work: Work[Outcome], hold: Hold, is_small: bool = False, has_deadline: bool = False) -> Outcome:
        """Run a call's work, or raise Overloaded if the queue is full. Small work may be started twice."""
        lanes = (Lane.MAIN, Lane.QUICK) if is_small else (Lane.MAIN,)
        self.lanes.require_room(lanes)
        while True:
            lane = await self.lanes.enter(lanes)
            try:
                seconds = self._max_seconds if lane is Lane.MAIN else TRIAL_SECONDS
                return await self._compute(work, hold, lane, seconds, has_deadline)
            except Cancelled:
                if lane is Lane.MAIN:
                    raise DeadlineExceeded(
                        f"the server stops a call after {self._max_seconds:g} s",
                        advice=("set `time_limit=…`, or submit a job", "submit a job"),
                    ) from None
                lanes = (Lane.MAIN,)

    async def run_patiently(self, work: Work[Outcome], size: int) -> Outcome:
        """Run a job's work, however long it takes. While memory is short, it waits and starts again."""
        while True:
            try:
                with self.budget.hold(size) as hold:
                    return await self._compute(work, hold, await self.lanes.enter((Lane.MAIN,)), None, False)
            except Overloaded as refusal:
                pause = refusal.retry_after
            await asyncio.sleep(pause)

    async def close(self) -> None:
        await asyncio.to_thread(self._pool.shutdown)

    async def _compute(
        self, work: Work[Outcome], hold: Hold, lane: Lane, seconds: float | None, watched: bool
    ) -> Outcome:
        """Run `work` in a lane that has been entered, setting its `cancel` after `seconds`."""
        cancel, context = threading.Event(), contextvars.copy_context()
        context.run(account.set, hold)
        timer = None if seconds is None else asyncio.get_running_loop().call_later(seconds, cancel.set)
        running = self._pool.submit(context.run, _attempt, work, Relay(cancel, watched))
        try:
            return await asyncio.wrap_future(running)
        finally:
            cancel.set()
            await outlast(running)
            if timer is not None:
                timer.cancel()
            self.lanes.leave(lane)


def _attempt(work: Work[Outcome], cancel: threading.Event) -> Outcome:
    try:
        return work(cancel)
    except Exception as error:
        forget_locals(error)
        raise


async def outlast(running: "Future[Any] | asyncio.Task[Any]") -> None:
    """Wait for work that has been told to stop, however often this coroutine is cancelled meanwhile."""
    while not running.done():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.sleep(0.005)
    if not running.cancelled():
        running.exception()  # or asyncio would log that nobody had looked
