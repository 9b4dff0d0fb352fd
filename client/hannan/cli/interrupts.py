"""Ctrl-C. Python would act on it only between bytecodes, which is seconds late inside the compiler.

So it ends the process outright. Workers end when their pipe closes, and a server's call when its socket does.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator


def interrupt_abruptly() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@contextlib.contextmanager
def tidy_interrupt() -> Iterator[None]:
    """Have Ctrl-C raise as it usually does, so that a draft is removed, or a change in doubt is named."""
    abrupt = threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is signal.SIG_DFL
    if abrupt:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        if abrupt:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
