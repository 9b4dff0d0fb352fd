"""The `hannan` command."""

import gc
import io
import sys

from hannan.cli.interrupts import interrupt_abruptly


def main() -> None:
    """Set up the process, which tests that call `app` directly go without, and run the command."""
    interrupt_abruptly()
    sys.stdin = sys.stdin or io.TextIOWrapper(io.BytesIO())  # None if it was closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    gc.set_threshold(200_000)  # imports make many objects and no garbage

    from hannan.cli.app import app

    try:
        app(prog_name="hannan")
    finally:
        gc.freeze()  # spares the exit a last search through all of them
