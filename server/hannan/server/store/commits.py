"""One thread owns the database. It runs the work that is waiting, commits it together, and only then answers."""

import asyncio
import contextlib
import copy
import logging
import queue
import shutil
import tempfile
import threading
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from hannan.errors import HannanError, StoreDamaged, Unavailable
from hannan.server.logs import note
from hannan.server.store import SPARE_BYTES, Database, failure
from hannan.wire.tensors import CHUNK_BYTES

Outcome = TypeVar("Outcome")

GROUP_SECONDS = 0.02  # a group takes no more work after this long, so that its first callers are not kept waiting
# A commit costs as much CPU as several calls. So the larger a group, the longer the next is left to gather.
SPACING_SECONDS = 0.0004  # for each call after the first
MOST_SPACING_SECONDS = 0.006


class Cache(Protocol):
    """Memory that work changes in place of the database. Both methods run on the store's thread."""

    def flush(self, database: Database) -> None:
        """Write what has changed, just before a commit. In a shared store, others may then change it further."""

    def discard(self) -> None:
        """Forget everything, after a rollback, and read the database again when next asked."""


@dataclass(slots=True)
class _Request:
    work: Callable[[Database], Any]
    future: asyncio.Future[Any]
    outcome: Any = None
    error: Exception | None = None


class Store:
    """Make one inside its event loop, and add to its `caches`."""

    def __init__(self, database: Database) -> None:
        self.caches: list[Cache] = []
        self.is_shared = database.is_shared
        self.is_reachable = True
        self._database, self._backing_up = database, asyncio.Lock()
        self._loop = asyncio.get_running_loop()
        self._waiting: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
        self._is_closing = False
        self._thread = threading.Thread(target=self._serve, name="hannan-store", daemon=True)
        self._thread.start()

    def run(self, work: Callable[[Database], Outcome]) -> asyncio.Future[Outcome]:
        """What `work(database)` returns or raises, once its changes and all that it has read are synced to disk.

        Work runs one at a time, in all the servers that share the store, so it must be brief. If it raises, none of
        its changes last, unless the error is `in_doubt`. If another in its group fails it runs again, so it may
        change only the database and the caches, and must raise any HannanError before it changes a cache.
        Cancelling the future stops only work that has not begun.
        """
        if self._is_closing:
            raise Unavailable("the server is stopping", retry_after=0)
        future = self._loop.create_future()
        self._waiting.put(_Request(work, future))
        return future

    async def backup(self) -> AsyncGenerator[bytes]:
        """A copy of everything as of one commit, in pieces. One is made at a time, and removed once it is sent."""
        async with self._backing_up:
            try:
                if (folder := self._database.scratch) is not None:
                    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as scratch:
                    path, abandoned = Path(scratch, "backup.db"), threading.Event()
                    copying = asyncio.create_task(asyncio.to_thread(self._database.back_up, path, abandoned))
                    try:
                        while not copying.done():
                            if shutil.disk_usage(scratch).free < SPARE_BYTES:
                                raise Unavailable("the server's disk has no room for a copy of its store")
                            await asyncio.wait([copying], timeout=0.02)
                        copying.result()
                    finally:
                        abandoned.set()
                        copying.cancel()
                    with path.open("rb") as file:
                        while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                            yield chunk
            except HannanError:  # some are OSErrors too
                raise
            except OSError as error:
                raise Unavailable(f"the server could not copy its store: {error.strerror}") from None

    async def aclose(self) -> None:
        """Finish the work that is waiting, and let go of the database."""
        self._is_closing = True
        self._waiting.put(None)
        await asyncio.to_thread(self._thread.join)

    def _serve(self) -> None:
        with contextlib.closing(self._database):
            while (first := self._waiting.get()) is not None:
                group, began = [first], time.monotonic()
                if (error := self._commit(group, gather=True)) is not None:
                    self._recover(group, error)
                self._loop.call_soon_threadsafe(_answer, group)
                spacing = min((len(group) - 1) * SPACING_SECONDS, MOST_SPACING_SECONDS)
                if (rest := began + spacing - time.monotonic()) > 0:
                    time.sleep(rest)

    def _recover(self, group: list[_Request], error: Exception) -> None:
        """Alone, each request fails only for its own reasons. None runs twice if its commit may have happened."""
        if getattr(error, "in_doubt", False) or (len(group) == 1 and self.is_reachable):
            for request in group:
                request.error = error if request is group[0] else copy.copy(error)
            return
        while not self.is_reachable and self._gather(group):  # each would take as long to find it out
            pass
        for request in group:
            if not self.is_reachable:
                request.error = copy.copy(error)
            elif (own := self._commit([request], gather=False)) is not None:
                request.error, error = own, failure("it is out of reach", False, getattr(own, "retry_after", None))

    def _commit(self, group: list[_Request], gather: bool) -> Exception | None:
        """Run a group as one transaction, adding to it the work that is waiting if `gather`. Gives why it failed."""
        database, is_committing = self._database, False
        try:
            if not database.begin():
                self._discard()
            closes, changes = time.monotonic() + GROUP_SECONDS, database.changes
            for request in group:
                self._perform(request)
                if gather and time.monotonic() < closes:
                    self._gather(group)
            for cache in self.caches:
                cache.flush(database)
            is_committing = database.changes != changes
            database.commit()
        except Exception as error:
            self._discard()
            explained = database.explain(error, is_committing)
            database.rollback()
            if explained is not None and self.is_reachable:
                note(
                    logging.ERROR,
                    "store damaged" if isinstance(explained, StoreDamaged) else "store failed",
                    error=str(error),
                )
            self.is_reachable = getattr(explained, "retry_after", None) is None
            return explained or error
        if is_committing and not self.is_reachable:  # one that has turned read-only still answers reads
            note(logging.WARNING, "store is back")
            self.is_reachable = True
        return None

    def _gather(self, group: list[_Request]) -> bool:
        if self._waiting.empty():
            return False
        if (following := self._waiting.get()) is None:
            self._waiting.put(None)
            return False
        group.append(following)
        return True

    def _perform(self, request: _Request) -> None:
        changes, request.error = self._database.changes, None
        try:
            if not request.future.cancelled():
                request.outcome = request.work(self._database)
        except HannanError as error:
            if self._database.changes != changes:
                raise
            request.error = error

    def _discard(self) -> None:
        for cache in self.caches:
            cache.discard()


def _answer(group: list[_Request]) -> None:
    for request in group:
        if request.future.cancelled():
            continue
        if request.error is None:
            request.future.set_result(request.outcome)
        else:
            request.future.set_exception(request.error)
