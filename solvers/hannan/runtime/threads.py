"""One pool of threads for kernels, which release the GIL."""

import contextvars
import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from hannan.runtime.driver import REPORT_SECONDS, Driver, clock
from hannan.runtime.machine import machine_cores

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

CORES = machine_cores()


def pool() -> ThreadPoolExecutor:
    """Threads for every core but the caller's, which always works too."""
    return _pool_of(os.getpid())  # threads don't survive a fork


@functools.cache
def _pool_of(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, CORES - 1), thread_name_prefix="hannan")


def delegated(work: Callable[[], Outcome]) -> Callable[[], Outcome]:
    """`work` for another thread to do as part of this call, which pays for its memory and waits out its compiling."""
    context, watches = contextvars.copy_context(), clock.watches

    def run() -> Outcome:
        own = clock.watches
        clock.watches = own + watches
        try:
            return context.run(work)
        finally:
            clock.watches = own

    return run


def thread_map(work: Callable[[Item], Outcome], items: Sequence[Item], workers: int = CORES) -> list[Outcome]:
    """`work` on each item, in order. The caller takes whatever the pool doesn't, so a busy pool never blocks it."""
    outcomes: dict[int, Outcome] = {}
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            for index in waiting:
                outcomes[index] = work(items[index])
        finally:
            for _ in waiting:  # after an error, leave nothing for the others
                pass

    helpers = [pool().submit(delegated(drain)) for _ in range(min(workers, len(items)) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return [outcomes[index] for index in range(len(items))]


def wait_for(work: Callable[[], Outcome], driver: Driver, stage: str) -> Outcome | None:
    """Run a library call that releases the GIL, minding the driver. None if time runs out; it then ends unobserved."""
    runner = ThreadPoolExecutor(1, thread_name_prefix="hannan-wait")
    future = runner.submit(delegated(work))
    runner.shutdown(wait=False)
    while not wait([future], REPORT_SECONDS).done:
        if not driver.proceed(stage):
            return None
    return future.result()
