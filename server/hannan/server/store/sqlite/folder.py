"""The data folder: claiming it for one server, telling a whole store from a damaged one, and replacing it."""

import contextlib
import os
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from hannan.errors import FileName, InvalidInput, Unavailable
from hannan.server.store import Database, damage, tables
from hannan.server.store.sqlite import schema
from hannan.server.store.sqlite.database import SqliteDatabase, connect, explained

DATABASE = "hannan.db"
LOCK = "hannan.lock"
COMMITS = "hannan.commits"  # their count, so that a database that has lost its latest is known
SCRATCH = "hannan.scratch"  # backups on their way out
DRAFT = "hannan.draft"  # a database is whole before it gets its name

_FILES = DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm", COMMITS
_SIGNATURE = b"SQLite format 3\0"
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS, fsync alone leaves data in the drive's cache
    f"journal_size_limit = {2**26}",
    f"cache_size = -{2**15}",  # in KiB
)


class Folder(SqliteDatabase):
    """A folder's database, made or upgraded if need be, and for this server alone until it is closed."""

    def __init__(self, folder: Path) -> None:
        self.scratch = folder / SCRATCH
        with explained(folder), contextlib.ExitStack() as held:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            held.enter_context(_locked(folder))
            if not _has_store(folder):
                with SqliteDatabase.filling(folder / DRAFT):
                    pass
                _install(folder)
            _inspected(folder / DATABASE, _counted(folder)).close()
            for name in (*_FILES, LOCK):
                with contextlib.suppress(FileNotFoundError, PermissionError):  # the latter if it is not their owner
                    (folder / name).chmod(0o600)
            super().__init__(folder / DATABASE)
            held.callback(super().close)
            for pragma in _PRAGMAS:
                self.execute(f"PRAGMA {pragma}")
            self.upgrade()
            for table in (tables.LEARNERS, tables.JOBS, tables.USED_IDS):  # a bad index would hide their rows
                self.check(table.name)
            shutil.rmtree(self.scratch, ignore_errors=True)
            (folder / COMMITS).touch(0o600)
            self._counter = held.enter_context((folder / COMMITS).open("r+b", buffering=0))
            self._commits, self._committed_changes = _commits_in(self), self.changes
            self._held = held.pop_all()

    def commit(self) -> None:
        """The file's count is not synced, so it may be behind the database's, but never ahead."""
        if self.changes == self._committed_changes:
            return super().commit()
        tables.COUNTERS.put(self, [("commits", self._commits + 1)])
        super().commit()
        self._commits, self._committed_changes = self._commits + 1, self.changes
        with contextlib.suppress(OSError):
            self._counter.seek(0)
            self._counter.write(b"%20d\n" % self._commits)
        return None

    def rollback(self) -> None:
        super().rollback()
        self._committed_changes = self.changes

    def close(self) -> None:
        self._held.close()


@contextlib.contextmanager
def reading(place: Path, alone: bool) -> Iterator[Database]:
    """A data folder or a backup, unchanged, as of one commit and at the current format. `alone` keeps servers out."""
    with explained(place), contextlib.ExitStack() as held:
        is_folder = place.is_dir()
        if not (_has_store(place) if is_folder else place.exists()):
            raise InvalidInput(FileName(place), f"has no {DATABASE}" if is_folder else "does not exist")
        if is_folder and alone:
            held.enter_context(_locked(place))
        database = _inspected(place / DATABASE, _counted(place)) if is_folder else _inspected(place, 0)
        held.callback(database.close)
        database.check()
        if database.format < len(schema.STEPS):
            upgraded = Path(held.enter_context(tempfile.TemporaryDirectory()), DATABASE)
            database.execute("VACUUM INTO ?", (str(upgraded),))
            database = held.enter_context(contextlib.closing(SqliteDatabase(upgraded)))
            database.upgrade()
        database.begin()
        yield database


@contextlib.contextmanager
def replacing(folder: Path, may_replace: bool, set_aside: list[str]) -> Iterator[Database]:
    """An empty store, which becomes the folder's if the block ends well. Where the old one went joins the list."""
    with explained(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with _locked(folder):
            if _has_store(folder) and not may_replace:
                raise InvalidInput(FileName(folder), "has a store already", "`may_replace=True` sets that aside")
            try:
                with SqliteDatabase.filling(folder / DRAFT) as draft:
                    yield draft
                if _has_store(folder):
                    aside = Path(tempfile.mkdtemp(prefix=time.strftime("replaced-%Y%m%d-%H%M%S-"), dir=folder))
                    # Until the new store is in place, this file keeps a server from starting an empty one.
                    (folder / COMMITS).touch(0o600)
                    shutil.copy(folder / COMMITS, aside)
                    for name in _FILES[:-1]:
                        with contextlib.suppress(FileNotFoundError):
                            (folder / name).rename(aside / name)
                    (folder / COMMITS).write_bytes(b"")
                    set_aside.append(str(aside))
                _install(folder)
            finally:
                (folder / DRAFT).unlink(missing_ok=True)


def _has_store(folder: Path) -> bool:
    return any((folder / name).exists() for name in _FILES)


def _install(folder: Path) -> None:
    _sync(folder)
    (folder / DRAFT).rename(folder / DATABASE)
    _sync(folder)


def _sync(folder: Path) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _counted(folder: Path) -> int:
    try:
        return int((folder / COMMITS).read_bytes())
    except (FileNotFoundError, ValueError):
        return 0


def _commits_in(database: SqliteDatabase) -> int:
    rows = tables.COUNTERS.select(database, "name = 'commits'") if database.format > 1 else []
    return sum(count for _, count in rows)


def _inspected(path: Path, commits: int) -> SqliteDatabase:
    """The database, to read. One that is not ours, or not whole, is refused before anything is written to it."""
    log = path.with_name(f"{path.name}-wal")
    has_log = log.exists() and log.stat().st_size > 0
    if not path.exists():
        raise damage(f"{path} is missing, but the folder has held a store; to start afresh, use an empty folder")
    with path.open("rb") as file:
        header = file.read(100)
    if not header.startswith(_SIGNATURE) or len(header) < 100:
        raise damage(f"{path} is {'not a database' if header else 'empty'}")
    if has_log and header[18] != 2:  # SQLite would lay the other database's pages over this one's
        raise damage(f"{path} is a backup, and {log.name} beside it belongs to the database that it replaced")
    # Even a read-only connection would leave a write-ahead log behind, where there is none yet.
    with contextlib.ExitStack() as held:
        database = held.enter_context(
            contextlib.closing(SqliteDatabase(path, "mode=ro" if log.exists() else "immutable=1"))
        )
        if not database.execute("SELECT 1 FROM sqlite_master LIMIT 1"):
            raise damage(f"{path} has no tables")
        if database.execute("PRAGMA application_id") != [(schema.APPLICATION_ID,)]:
            raise Unavailable(f"{path} is another program's database")
        if database.format > len(schema.STEPS):
            raise Unavailable(
                f"{path} has format {database.format}, from a later release of Hannan; this one reads up to "
                f"{len(schema.STEPS)}. It was left untouched"
            )
        if (lost := commits - _commits_in(database)) > 0:
            raise damage(f"{path} lacks its latest {lost:,} commits; {log.name} is lost or cut, or it is an old copy")
        held.pop_all()
    return database


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """SQLite's own file lock works on every platform, and ends with the process, however that ends."""
    if not (folder / LOCK).exists():  # closing the file would end a lock that this process holds
        (folder / LOCK).touch(0o600)
    with contextlib.closing(connect(folder / LOCK, "mode=rw", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            raise Unavailable(f"another server is using the data folder {folder}; stop it, or name another") from None
        yield
