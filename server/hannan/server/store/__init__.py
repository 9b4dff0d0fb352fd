"""What a server keeps across restarts. `Store` is the one interface to it, and no SQL stands outside this package.

`learners`, `jobs` and `replies` have the statements, which keep close to standard SQL and expect text to sort by its
bytes. A kind of store is a folder like `sqlite`, with its subclass of `Store` and its schema.
"""

import asyncio
import itertools
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from typing import Any, Protocol, TypeVar

Outcome = TypeVar("Outcome")

_STATEMENT_ROWS = 128  # older releases of SQLite take 999 parameters


class Database(Protocol):
    """The open transaction. Outside this package it is only passed on."""

    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> Any:
        """A DB-API cursor. Each parameter's place is a question mark."""


class Cache(Protocol):
    """Memory that work changes in place of the database. Both methods run on the store's thread."""

    def flush(self, database: Database) -> None:
        """Write what has changed, just before a commit."""

    def discard(self) -> None:
        """Forget everything, after a rollback, and read the database again when next asked."""


class Store(ABC):
    """Make one inside its event loop, and add to its `caches`."""

    caches: list[Cache]

    @abstractmethod
    def run(self, work: Callable[[Database], Outcome]) -> asyncio.Future[Outcome]:
        """What `work(database)` returns or raises, once its changes and all that it has read are synced to disk.

        Work runs in order, one at a time, so it must be brief. If it raises, none of its changes last. If another in
        its group fails it runs again, so it may change only the database and the caches, and must raise any
        HannanError before it changes a cache. Cancelling the future stops only work that has not begun.
        """

    @abstractmethod
    def backup(self) -> AsyncGenerator[bytes]:
        """A copy of everything as of one commit, in pieces."""

    @abstractmethod
    async def aclose(self) -> None:
        """Finish the work that is waiting, and let go of the database."""


def execute_rows(database: Database, statement: str, rows: Sequence[Sequence[object]]) -> None:
    """Run a statement for many rows, where its `{}` stands for a list of them, as in `VALUES {}`.

    `executemany` gives up the GIL at every row, and in a busy server waits each time to get it back.
    """
    for start in range(0, len(rows), _STATEMENT_ROWS):
        some = rows[start : start + _STATEMENT_ROWS]
        marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        database.execute(statement.format(marks), list(itertools.chain.from_iterable(some)))
