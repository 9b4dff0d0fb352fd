"""What a server keeps across restarts. `commits.Store` is the one way to it, and no SQL stands outside this package.

`learners`, `jobs` and `replies` have the statements, which both SQLite and PostgreSQL take, and expect text to sort by
its bytes. A kind of store is a folder like `sqlite`, with its schema and its subclass of `Database`.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hannan.errors import HannanError, StoreDamaged, Unavailable
from hannan.wire.errors import NO_EFFECT

SPARE_BYTES = 2**26  # of the disk, so that a backup never makes a commit fail

_DAMAGED, _REMEDY = "the store is damaged: ", ". `hannan store restore` puts a backup in its place"

Row = tuple[Any, ...]


class Database(ABC):
    """A connection, for one thread at a time. Outside this package it is only passed on."""

    is_shared = False  # whether other servers may write between two transactions
    scratch: Path | None = None  # where backups are made, if not in the system's temporary folder

    @property
    @abstractmethod
    def changes(self) -> int:
        """The rows that it has written or deleted so far."""

    @abstractmethod
    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Row]:
        """Each parameter's place is a question mark."""

    @abstractmethod
    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        """Insert many rows, in the quickest way."""

    @abstractmethod
    def begin(self) -> bool:
        """Start a transaction, once no other server has one. False if earlier ones may have been undone since."""

    @abstractmethod
    def commit(self) -> None:
        """It returns once the transaction is on disk."""

    @abstractmethod
    def rollback(self) -> None:
        """It never fails. If it cannot undo the transaction, that is still never committed."""

    @abstractmethod
    def explain(self, error: Exception, was_committing: bool) -> HannanError | None:
        """What to tell a caller of an error of the driver's. None for any other."""

    @abstractmethod
    def back_up(self, target: Path, abandoned: threading.Event) -> None:
        """On any thread, write everything as of one commit to a new SQLite file, while transactions go on."""

    @abstractmethod
    def close(self) -> None: ...


def failure(cause: object, in_doubt: bool, retry_after: float | None = None) -> Unavailable:
    error = Unavailable(f"the server's store failed{NO_EFFECT * (not in_doubt)}: {cause}", retry_after)
    error.in_doubt = in_doubt
    return error


def damage(part: object) -> StoreDamaged:
    return StoreDamaged(f"{_DAMAGED}{part}{_REMEDY}")


def in_backup(error: StoreDamaged) -> StoreDamaged:
    """The same damage, found in a backup, and so saying nothing of any store."""
    return StoreDamaged(f"the backup is damaged: {str(error).removeprefix(_DAMAGED).removesuffix(_REMEDY)}")
