"""Where the work is done: in this process, or on a server."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any

from hannan import bwk, games, ranking
from hannan.cli.remote import Remote
from hannan.model.games.game import Game


class Embedded:
    """The library behind the client's methods. Each solver loads only when it is called."""

    def solve(self, problem: "Game | bwk.Instance", **options: Any) -> Any:
        if isinstance(problem, Game):
            if options.get("check"):
                from hannan.games.checks.running import prepare

                prepare(problem)  # before numba is imported, so that the two imports overlap
            return games.solve(problem, **options)
        if options.get("check"):
            from hannan.bwk import checks

            checks.prepare(problem)
        return bwk.solve(problem, **options)

    def solve_batch(self, problems: list[Any], **options: Any) -> Any:
        from hannan import batch

        return batch.solve(problems, **options)

    def __getattr__(self, method: str) -> Any:
        return getattr({"bounds": games, "verify": games, "rank": ranking, "simulate": bwk}[method], method)


class _CompilingNotice(logging.Handler):
    said = False  # once a process, however many computations a command makes

    def emit(self, record: logging.LogRecord) -> None:
        if not self.said:
            _CompilingNotice.said = True
            print("Compiling for this machine. It takes some seconds, and later runs reuse it.", file=sys.stderr)


@contextlib.contextmanager
def backend(remote: Remote | None) -> Iterator[Any]:
    """A Client, or the library with the same methods."""
    if remote is not None:
        with remote.client() as client:
            yield client
        return
    log, notice = logging.getLogger("hannan.compile"), _CompilingNotice()
    log.setLevel(logging.INFO)
    log.addHandler(notice)
    try:
        yield Embedded()
    finally:
        log.removeHandler(notice)
