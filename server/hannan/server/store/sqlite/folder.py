"""The data folder: claiming it for one server, opening its database at the current format, and copying that."""

import asyncio
import contextlib
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import AsyncGenerator
from pathlib import Path

from hannan.errors import InvalidInput, Unavailable
from hannan.server.store.sqlite import schema
from hannan.wire.tensors import CHUNK_BYTES

DATABASE = "hannan.db"
LOCK = "hannan.lock"
SCRATCH = "hannan.scratch"  # backups on their way out
SPARE_BYTES = 2**26  # of the disk, so that a backup never makes a commit fail

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",
    "fullfsync = ON",  # on macOS, fsync alone leaves data in the drive's cache
    f"journal_size_limit = {2**26}",
    f"cache_size = -{2**15}",  # in KiB
)


def open_database(folder: Path, held: contextlib.ExitStack) -> sqlite3.Connection:
    """The folder's database, made or upgraded if need be. It stays open, and the folder locked, until `held` closes."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        _inspect(folder / DATABASE)
        _lock(folder, held)
        database = held.enter_context(contextlib.closing(connect(folder / DATABASE)))
        found = _format(database, folder / DATABASE)
        for pragma in _PRAGMAS:
            database.execute(f"PRAGMA {pragma}")
        if steps := "".join(schema.STEPS[found:]):
            marks = f"PRAGMA application_id = {schema.APPLICATION_ID}; PRAGMA user_version = {len(schema.STEPS)};"
            database.executescript(f"BEGIN; {steps} {marks} COMMIT;")
        shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    except Unavailable:  # an OSError too
        raise
    except (FileExistsError, NotADirectoryError):
        raise InvalidInput("data", f"must be a folder, and {folder} is not one") from None
    except (OSError, sqlite3.Error) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Unavailable(f"cannot use the data folder {folder}: {cause}; --data names another") from None
    return database


def connect(path: Path, mode: str = "mode=rwc", timeout: float = 5) -> sqlite3.Connection:
    """A connection that begins no transaction by itself."""
    address = f"{path.resolve().as_uri()}?{mode}"
    return sqlite3.connect(address, timeout=timeout, uri=True, isolation_level=None, check_same_thread=False)


def _inspect(path: Path) -> None:
    """Refuse a database that is not ours to open, before anything is written beside it or to it."""
    if path.exists():
        # Even a read-only connection would leave a write-ahead log behind, where there is none yet.
        mode = "mode=ro" if path.with_name(f"{path.name}-wal").exists() else "immutable=1"
        with contextlib.closing(connect(path, mode)) as database:
            _format(database, path)


def _format(database: sqlite3.Connection, path: Path) -> int:
    marks = "SELECT application_id, user_version, schema_version"
    owner, found, changes = database.execute(
        f"{marks} FROM pragma_application_id, pragma_user_version, pragma_schema_version"
    ).fetchone()
    if changes and owner != schema.APPLICATION_ID:
        raise Unavailable(f"{path} is another program's database; --data names another folder")
    if found > len(schema.STEPS):
        raise Unavailable(
            f"{path} has format {found}, from a later release of Hannan; this one reads up to {len(schema.STEPS)}. "
            "It was left untouched"
        )
    return int(found)


def _lock(folder: Path, held: contextlib.ExitStack) -> None:
    """SQLite's own file lock works on every platform, and ends with the process, however that ends."""
    lock = held.enter_context(contextlib.closing(connect(folder / LOCK, timeout=0)))
    try:
        lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise Unavailable(f"another server is using the data folder {folder}; --data names another") from None


async def backup_chunks(folder: Path, turn: asyncio.Lock) -> AsyncGenerator[bytes]:
    """One copy is made at a time, inside the data folder, and removed once it is sent."""
    async with turn:
        try:
            (folder / SCRATCH).mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder / SCRATCH, ignore_cleanup_errors=True) as scratch:
                copy, abandoned = Path(scratch) / DATABASE, threading.Event()
                try:
                    await asyncio.to_thread(_copy, folder, copy, abandoned)
                finally:
                    abandoned.set()
                with copy.open("rb") as file:
                    while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
                        yield chunk
        except Unavailable:  # an OSError too
            raise
        except (OSError, sqlite3.Error) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise Unavailable(f"the server could not copy its store: {cause}") from None


def _copy(folder: Path, target: Path, abandoned: threading.Event) -> None:
    """With a connection of its own, so that commits go on meanwhile."""
    with contextlib.closing(connect(folder / DATABASE, "mode=ro")) as database:
        (size,) = database.execute(
            "SELECT (page_count - freelist_count) * page_size "
            "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        if shutil.disk_usage(folder).free < size + SPARE_BYTES:
            raise Unavailable(f"a backup needs {(size + SPARE_BYTES) / 1e6:,.0f} MB free on the server's disk")
        database.set_progress_handler(abandoned.is_set, 100_000)
        database.execute("VACUUM INTO ?", (str(target.resolve()),))
