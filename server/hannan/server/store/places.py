"""Where a store is: in a data folder, or at a PostgreSQL address. Each kind has the same three ways in."""

import logging
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from hannan.errors import InvalidInput, NotInstalled
from hannan.server.logs import note
from hannan.server.settings import Settings, is_like_address, is_postgres
from hannan.server.store import Database
from hannan.server.store.sqlite import folder


def serving(settings: Settings) -> Database:
    if settings.store is None:
        return folder.Folder(settings.folder)
    if settings.data is not None and (settings.folder / folder.DATABASE).exists():
        note(logging.WARNING, "store unused", reason="PostgreSQL is in use, so the data folder is not served")
    scratch = None if settings.data is None else settings.folder / folder.SCRATCH
    database: Database = _postgres().PostgresDatabase.opened(settings.store, scratch)
    return database


def reading(place: str, alone: bool) -> AbstractContextManager[Database]:
    """The store or a backup as of one commit. If it must be `alone`, one that servers are using is refused."""
    return _postgres().reading(place, alone) if is_postgres(place) else folder.reading(_path(place), alone)


def replacing(place: str, may_replace: bool, set_aside: list[str]) -> AbstractContextManager[Database]:
    """An empty store to fill, which takes the place if the block ends well. Any that was there is `set_aside`."""
    kind, where = (_postgres(), place) if is_postgres(place) else (folder, _path(place))
    return kind.replacing(where, may_replace, set_aside)  # type: ignore[no-any-return]


def _path(place: str) -> Path:
    if not place or is_like_address(place):  # it is not shown, since it may hold a password
        raise InvalidInput("", "a store must be a data folder, or an address that starts with postgresql://")
    return Path(place).expanduser()


def _postgres() -> Any:
    try:
        from hannan.server.store.postgres import database
    except ImportError:
        raise NotInstalled('a PostgreSQL store needs psycopg; run `pip install ".[postgres]"` in a clone') from None
    return database
