"""One thread owns the database. It runs the work that is waiting, commits it together, and only then answers."""

import asyncio
import contextlib
import logging
import queue
import sqlite3
import threading
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hannan.errors import HannanError, Unavailable
from hannan.server.store import Database, Outcome, Store
from hannan.server.store.sqlite.folder import backup_chunks, open_database

GROUP_SECONDS = 0.02  # a group takes no more work after this long, so that its first callers are not kept waiting
# A commit costs as much CPU as several calls. So the larger a group, the longer the next is left to gather.
SPACING_SECONDS = 0.0004  # for each call after the first
MOST_SPACING_SECONDS = 0.006

log = logging.getLogger("hannan.server")


@dataclass(slots=True)
class _Request:
    work: Callable[[Database], Any]
    future: asyncio.Future[Any]
    outcome: Any = None
    error: Exception | None = None


class SqliteStore(Store):
    """The database in `folder`, for this server alone."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._backing_up = folder, asyncio.Lock()
        with contextlib.ExitStack() as held:
            self._database = open_database(folder, held)
            self._held = held.pop_all()
        self._loop = asyncio.get_running_loop()
        self.caches = []
        self._waiting: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._is_closing = False
        self._thread = threading.Thread(target=self._serve, name="hannan-store", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[Database], Outcome]) -> asyncio.Future[Outcome]:
        if self._is_closing:
            raise Unavailable("the server is stopping")
        future = self._loop.create_future()
        self._waiting.put(_Request(work, future))
        return future

    def backup(self) -> AsyncGenerator[bytes]:
        return backup_chunks(self._folder, self._backing_up)

    async def aclose(self) -> None:
        self._is_closing = True
        self._waiting.put(None)
        await asyncio.to_thread(self._thread.join)

    def _serve(self) -> None:
        with self._held:
            while (first := self._waiting.get()) is not None:
                group, began = [first], time.monotonic()
                if not self._commit(group, gather=True) and len(group) > 1:
                    for request in group:  # alone, each fails only for its own reasons
                        self._commit([request], gather=False)
                self._loop.call_soon_threadsafe(_answer, group)
                spacing = min((len(group) - 1) * SPACING_SECONDS, MOST_SPACING_SECONDS)
                if (rest := began + spacing - time.monotonic()) > 0:
                    time.sleep(rest)

    def _commit(self, group: list[_Request], gather: bool) -> bool:
        """Run a group as one transaction, adding to it the work that is waiting if `gather`. False if it failed."""
        database, closes = self._database, time.monotonic() + GROUP_SECONDS
        try:
            database.execute("BEGIN")
            for request in group:
                self._perform(request)
                if gather and not self._waiting.empty() and time.monotonic() < closes:
                    if (following := self._waiting.get()) is None:
                        self._waiting.put(None)
                    else:
                        group.append(following)
            for cache in self.caches:
                cache.flush(database)
            database.execute("COMMIT")
        except Exception as error:
            for cache in self.caches:
                cache.discard()
            # Should even this fail, the next BEGIN fails too, and so nothing of this group is ever committed.
            with contextlib.suppress(sqlite3.Error):
                database.rollback()
            if len(group) == 1:
                group[0].error = _reported(error)
            return False
        return True

    def _perform(self, request: _Request) -> None:
        changes, request.error = self._database.total_changes, None
        try:
            if not request.future.cancelled():
                request.outcome = request.work(self._database)
        except HannanError as error:
            if self._database.total_changes != changes:
                raise
            request.error = error


def _reported(error: Exception) -> Exception:
    if isinstance(error, sqlite3.OperationalError):
        log.error("the store failed: %s", error)
        return Unavailable(f"the server's store failed, and the call had no effect: {error}")
    return error


def _answer(group: list[_Request]) -> None:
    for request in group:
        if request.future.cancelled():
            continue
        if request.error is None:
            request.future.set_result(request.outcome)
        else:
            request.future.set_exception(request.error)
