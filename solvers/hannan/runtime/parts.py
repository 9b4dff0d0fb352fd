"""The parts of a long computation, and how their outcomes come back from another process."""

import threading
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from hannan.errors import HannanError
from hannan.runtime.driver import OnProgress

Part = TypeVar("Part")
Outcome = TypeVar("Outcome")
Work = Callable[[Part, OnProgress | None, threading.Event | None], Outcome]
# Each finished part's index and outcome, with a None at least every REPORT_SECONDS. Closing it stops the work.
Arrivals = Generator[tuple[int, Outcome] | None, None, None]


def outcome_or_error(work: Work[Part, Outcome], part: Part, cancel: threading.Event | None = None) -> Any:
    """What another process sends back for a part."""
    try:
        return False, work(part, None, cancel)
    except HannanError as error:
        return True, error


def delivered(reply: Any) -> Any:
    """The outcome in a reply of `outcome_or_error`."""
    failed, value = reply
    if failed:
        raise value
    return value
