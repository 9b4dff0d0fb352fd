"""The threads that compute, so that the event loop never does."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Outcome = TypeVar("Outcome")


class Workers:
    """Every computation that the server runs passes through `run`."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, thread_name_prefix="hannan-worker")

    async def run(self, work: Callable[[threading.Event], Outcome]) -> Outcome:
        """Run `work(cancel)`. Cancelling this coroutine, as gRPC does to a call that has ended, sets `cancel`."""
        cancel = threading.Event()
        try:
            return await asyncio.get_running_loop().run_in_executor(self._pool, work, cancel)
        except asyncio.CancelledError:
            cancel.set()
            raise

    async def close(self) -> None:
        await asyncio.to_thread(self._pool.shutdown)
