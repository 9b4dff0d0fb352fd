"""Whose turn it is to compute.

A request's size doesn't tell how long it will take. So while every worker is busy, a small request may try the quick
lane; if it outlasts its trial there, it is stopped and waits for a worker.
"""

import asyncio
from enum import StrEnum

from hannan.server.memory_budget import overloaded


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
