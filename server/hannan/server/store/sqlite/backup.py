"""A copy of a running store, as of one commit, in pieces to send to a client."""

import asyncio
import contextlib
import shutil
import sqlite3
import tempfile
import threading
from collections.abc import AsyncGenerator
from pathlib import Path

from hannan.errors import Unavailable
from hannan.server.store.sqlite.folder import DATABASE, SCRATCH, connect

CHUNK_BYTES = 2**20
SPARE_BYTES = 2**26  # of the disk, so that a backup never makes a commit fail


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
