"""Waiting for a library call that cannot be cut into slices, while still minding the driver and Ctrl-C."""

from collections.abc import Callable
from concurrent import futures
from typing import TypeVar

from hannan.runtime.driver import REPORT_SECONDS, Driver
from hannan.runtime.threads import delegated

Outcome = TypeVar("Outcome")


def wait_for(work: Callable[[], Outcome], driver: Driver, stage: str) -> Outcome | None:
    """Run `work`, which must release the GIL, on another thread. None if time runs out; it then ends unobserved."""
    runner = futures.ThreadPoolExecutor(1, thread_name_prefix="hannan-wait")
    future = runner.submit(delegated(work))
    runner.shutdown(wait=False)
    while not futures.wait([future], REPORT_SECONDS).done:
        if not driver.proceed(stage):
            return None
    return future.result()
