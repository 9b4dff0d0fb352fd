"""One SQLite file as a store's database."""

import contextlib
import re
import shutil
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from hannan.errors import HannanError, InvalidInput, Unavailable
from hannan.server.store import SPARE_BYTES, Database, Row, damage, failure
from hannan.server.store.sqlite import schema
from hannan.server.store.tables import TABLES, checksum

_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB
# A commit that fails so has not written its last frame. After any other failure, such as that of the sync, the frames
# may be whole in the log, where a restart would find them.
_UNWRITTEN = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE


class SqliteDatabase(Database):
    def __init__(self, path: Path, mode: str = "mode=rw") -> None:
        self.path, self.connection = path, connect(path, mode)

    @classmethod
    @contextlib.contextmanager
    def filling(cls, path: Path) -> Iterator["SqliteDatabase"]:
        """A new store, to fill in one transaction. It is its owner's alone, and so are SQLite's files beside it."""
        path.unlink(missing_ok=True)
        path.with_name(f"{path.name}-journal").unlink(missing_ok=True)
        path.touch(0o600)
        with explained(path), contextlib.closing(cls(path)) as self:
            self.upgrade()
            self.begin()
            yield self
            self.commit()

    @property
    def changes(self) -> int:
        return self.connection.total_changes

    @property
    def format(self) -> int:
        return int(self.execute("PRAGMA user_version")[0][0])

    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Row]:
        return self.connection.execute(statement, parameters).fetchall()

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        marks = ",".join("?" * len(columns))
        self.connection.executemany(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)

    def begin(self) -> bool:
        self.connection.execute("BEGIN")
        return True

    def commit(self) -> None:
        self.connection.execute("COMMIT")

    def rollback(self) -> None:
        with contextlib.suppress(sqlite3.Error):  # the next BEGIN then fails too
            self.connection.rollback()

    def explain(self, error: Exception, was_committing: bool) -> HannanError | None:
        if (damaged := _as_damage(error, self.path.name)) or not isinstance(error, sqlite3.OperationalError):
            return damaged
        return failure(error, in_doubt=was_committing and error.sqlite_errorcode not in _UNWRITTEN)

    def back_up(self, target: Path, abandoned: threading.Event) -> None:
        with explained(self.path), contextlib.closing(connect(self.path, "mode=ro")) as connection:
            pages = "pragma_page_count, pragma_freelist_count, pragma_page_size"
            (size,) = connection.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pages}").fetchone()
            if shutil.disk_usage(target.parent).free < size + SPARE_BYTES:
                raise Unavailable(f"a backup needs {(size + SPARE_BYTES) / 1e6:,.0f} MB free on the server's disk")
            connection.set_progress_handler(abandoned.is_set, 100_000)
            connection.execute("VACUUM INTO ?", (str(target.resolve()),))

    def close(self) -> None:
        self.connection.close()

    def check(self, table: str = "") -> None:
        """Check the pages and the indexes, of one table or of all, which the rows' checksums do not cover."""
        if (verdict := self.execute(f"PRAGMA integrity_check({table or 1})")[0][0]) != "ok":
            raise damage(f"{self.path.name} fails SQLite's own check ({verdict.splitlines()[-1]})")

    def upgrade(self) -> None:
        """To the current format, whole or not at all."""
        found = self.format
        steps = list(schema.STEPS[found:])
        if found == 1:  # it had no checksums
            self.connection.create_function("sealed", -1, lambda *row: checksum(row))
            self.connection.create_function("names_a_learner", 1, schema.names_a_learner)
            steps.append("UPDATE replies SET reply = x'' WHERE names_a_learner(reply);")
            steps += [f"UPDATE {it.name} SET checksum = sealed({', '.join(it.columns[:-1])});" for it in TABLES]
        if steps:
            marks = f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {len(schema.STEPS)};"
            self.connection.executescript(f"BEGIN; {''.join(steps)} {marks} COMMIT;")


def connect(path: Path, mode: str, timeout: float = 5) -> sqlite3.Connection:
    """A connection that begins no transaction by itself."""
    address = f"{path.resolve().as_uri()}?{mode}"
    return sqlite3.connect(address, timeout=timeout, uri=True, isolation_level=None, check_same_thread=False)


@contextlib.contextmanager
def explained(place: Path) -> Iterator[None]:
    """For work that is no caller's."""
    try:
        yield
    except HannanError:  # some are OSErrors too
        raise
    except (FileExistsError, NotADirectoryError):
        raise InvalidInput("data", f"must be a folder, and {place} is not one") from None
    except OSError as error:
        raise Unavailable(f"cannot use {place}: {error.strerror}") from None
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise _as_damage(error, place) or Unavailable(f"cannot use {place}: {error}") from None


def _as_damage(error: Exception, place: object) -> HannanError | None:
    """Damaged text fails as it is decoded, and a damaged schema as a statement is."""
    is_garbled = isinstance(error, sqlite3.Error) and re.match("Could not decode|no such |table .* has no", str(error))
    if is_garbled or isinstance(error, UnicodeDecodeError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
        return damage(f"{place} cannot be read ({str(error).partition(' with text')[0]})")
    return None
