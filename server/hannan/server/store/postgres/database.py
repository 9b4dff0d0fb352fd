"""A PostgreSQL database as a store's.

Servers take turns by one advisory lock, which lasts for a transaction. So work runs one at a time, as on SQLite, and
PostgreSQL alone decides what has happened: a server that loses its connection loses its lock and its changes together.
"""

import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psycopg
from psycopg import errors

from hannan.errors import Cancelled, HannanError, InvalidInput, Unavailable
from hannan.server.store import Database, Row, damage, failure, servers, tables
from hannan.server.store.postgres import schema
from hannan.server.store.postgres.link import Link, parameters_of
from hannan.server.store.sqlite.database import SqliteDatabase

FROZEN_SECONDS = 3  # after which PostgreSQL ends a transaction whose server says nothing
LOCK_SECONDS = 30
RETRY_SECONDS = 0.2

_LOCK = 0x48414E4E  # "HANN"
# Nothing outlasts a transaction, so that a pooler may stand in between. Tables grow faster than their statistics, and
# every statement has an index.
_SETTINGS = "SET LOCAL search_path = hannan; SET LOCAL enable_seqscan = off; SET LOCAL jit = off;"
_BEGIN = f"""
BEGIN ISOLATION LEVEL READ COMMITTED; {_SETTINGS}
SET LOCAL lock_timeout = '2s'; SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
SELECT pg_advisory_xact_lock({_LOCK});
"""
# That timeout misses a server that froze while a statement or its rows were on their way.
_EVICT = f"""
ROLLBACK;
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND objid = {_LOCK} AND granted AND datname = current_database() AND usename = current_user
AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '{2 * FROZEN_SECONDS}s'
"""
_IDENTITY = "SELECT format, tableoid FROM store"  # the table is another once the store has been replaced
_DAMAGE = errors.DataCorrupted, errors.IndexCorrupted, errors.UndefinedTable, errors.UndefinedColumn


class PostgresDatabase(Database):
    """It connects when a transaction begins, and again after any failure."""

    is_shared = True

    def __init__(self, address: str, scratch: Path | None = None) -> None:
        self.scratch = scratch
        self._address, self._parameters = address, parameters_of(address)
        self._link: Link | None = None
        self._identity: list[Row] | None = None
        self._changes = 0

    @classmethod
    def opened(cls, address: str, scratch: Path | None) -> "PostgresDatabase":
        """With its tables made or upgraded if need be."""
        self = cls(address, scratch)
        with self.explained():
            self.lock()
            self.upgrade()
            self.commit()
        return self

    @property
    def link(self) -> Link:
        self._link = self._link or Link(self._parameters)
        return self._link

    @property
    def changes(self) -> int:
        return self._changes

    def execute(self, statement: str, parameters: Sequence[Any] = (), /) -> list[Row]:
        rows, changed = self.link.execute(statement, parameters)
        self._changes += changed
        return rows

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        self.link.load(table, columns, rows)

    def begin(self) -> bool:
        was_connected = self._link is not None
        try:
            identity = self.lock(_IDENTITY)
        except psycopg.OperationalError as error:
            if not was_connected or isinstance(error, errors.LockNotAvailable):
                raise
            self.close()  # it broke while it was idle, as when the database restarts
            identity = self.lock(_IDENTITY)
        is_same, self._identity = identity == self._identity, identity
        _require_current(identity)
        return is_same

    def lock(self, query: str = "") -> list[Row]:
        """Begin a transaction that no other server's overlaps, with this query."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                return self.link.script(_BEGIN + query)
            except errors.LockNotAvailable:
                if time.monotonic() > deadline:
                    raise
                self.link.script(_EVICT)

    def commit(self) -> None:
        self.link.commit()

    def rollback(self) -> None:
        try:
            if self._link is not None:
                self._link.script("ROLLBACK")
        except psycopg.Error:
            self.close()

    def explain(self, error: Exception, was_committing: bool) -> HannanError | None:
        if not isinstance(error, psycopg.Error):
            return error if isinstance(error, Unavailable) else None  # its format is not this release's
        self.close()  # after a failover, another host may be the one that takes writes
        state, cause = error.sqlstate or "", _cause(error)
        if isinstance(error, _DAMAGE):
            return damage(cause)
        if state in ("53100", "42501"):  # the disk is full, or a right is lacking
            return failure(cause, was_committing)
        is_passing = isinstance(error, psycopg.OperationalError | psycopg.InternalError | psycopg.InterfaceError)
        return failure(cause, was_committing, RETRY_SECONDS) if is_passing or was_committing else None

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        """For work that is no caller's. After a failure, the connection is closed."""
        with contextlib.ExitStack() as held:
            held.callback(self.close)
            try:
                yield
            except _DAMAGE as error:
                raise damage(_cause(error)) from None
            except psycopg.Error as error:
                raise Unavailable(f"cannot use the PostgreSQL store: {_cause(error)}") from None
            held.pop_all()

    def back_up(self, target: Path, abandoned: threading.Event) -> None:
        def poll() -> None:
            if abandoned.is_set():
                raise Cancelled("the backup was abandoned")

        with reading(self._address, alone=False) as source, SqliteDatabase.filling(target) as backup:
            tables.copy(source, backup, poll)

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
        self._link = self._identity = None

    def has(self, table: str) -> bool:
        return self.execute("SELECT to_regclass(?) IS NOT NULL", (f"hannan.{table}",)) == [(True,)]

    def has_store(self) -> bool:
        return self.has("store") or self.has("learner_settings")  # with the second alone, it is damaged

    def upgrade(self) -> None:
        if (encoding := self.execute("SELECT current_setting('server_encoding')")[0][0]) not in ("UTF8", "SQL_ASCII"):
            raise Unavailable(f"the PostgreSQL database has the encoding {encoding}, and needs UTF8")
        if self.execute("SELECT to_regnamespace('hannan') IS NULL") == [(True,)]:  # making it takes a further right
            self.link.script("CREATE SCHEMA hannan")
        found = _format(self.link.script(_IDENTITY)) if self.has_store() else schema.FIRST_FORMAT - 1
        if steps := "".join(schema.STEPS[found - schema.FIRST_FORMAT + 1 :]):
            self.link.script(f"{steps} DELETE FROM store; INSERT INTO store VALUES ({schema.FORMAT})")

    def require_unserved(self) -> None:
        """A server that has died leaves its row, so only one that changes counts."""
        if before := self._beats():
            time.sleep(5 * servers.BEAT_SECONDS)
            if self._beats().items() - before.items():
                raise Unavailable("servers are using the PostgreSQL store; stop them first")

    def _beats(self) -> dict[str, tuple[int, str]]:
        self.link.script(f"BEGIN; {_SETTINGS}")
        try:
            return servers.beats(self)
        except _DAMAGE:  # which must not keep a backup out
            return {}
        finally:
            self.rollback()


@contextlib.contextmanager
def reading(address: str, alone: bool) -> Iterator[Database]:
    """The store as of one commit. If it must be `alone`, one that servers are using is refused."""
    with contextlib.closing(database := PostgresDatabase(address)), database.explained():
        if not database.has_store():
            raise InvalidInput("", "the PostgreSQL database has no store of Hannan's")
        if alone:
            database.require_unserved()
        _require_current(
            database.link.script(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_SETTINGS} {_IDENTITY}")
        )
        yield database


@contextlib.contextmanager
def replacing(address: str, may_replace: bool, set_aside: list[str]) -> Iterator[Database]:
    """An empty store, which becomes the database's in one transaction. Where the old one went is added to the list."""
    with contextlib.closing(database := PostgresDatabase(address)), database.explained():
        database.require_unserved()
        database.lock()
        present = [table for table in tables.TABLES if database.has(table.name)]
        was_written = "SELECT 1 WHERE pg_relation_size(?) > 0"  # no page is read, since it may be damaged
        if any(database.execute(was_written, (table.name,)) for table in present if table is not tables.COUNTERS):
            if not may_replace:
                raise InvalidInput(
                    "", "the PostgreSQL database has a store already", "`may_replace=True` sets that aside"
                )
            aside = f"hannan_replaced_{time.strftime('%Y%m%d_%H%M%S')}_{time.time_ns() % 10**6}"
            database.link.script(f"ALTER SCHEMA hannan RENAME TO {aside}")
            set_aside.append(f"the schema {aside}")
        elif present:
            names = ", ".join(table.name for table in (*present, tables.REVISIONS, tables.SERVERS))
            database.link.script(f"DROP TABLE IF EXISTS store, {names}")
        database.upgrade()
        yield database
        try:
            database.commit()
        except psycopg.Error as error:
            raise Unavailable(f"the store may or may not have been written: {_cause(error)}") from None


def _format(identity: list[Row]) -> int:
    if len(identity) != 1 or identity[0][0] < schema.FIRST_FORMAT:
        raise damage("the table hannan.store does not give its format")
    if (found := int(identity[0][0])) > schema.FORMAT:
        later = f"has format {found}, from a later release of Hannan; this one reads up to {schema.FORMAT}"
        raise Unavailable(f"the PostgreSQL store {later}. It was left untouched", RETRY_SECONDS)  # on a newer replica
    return found


def _require_current(identity: list[Row]) -> None:
    if (found := _format(identity)) < schema.FORMAT:
        raise Unavailable(f"the PostgreSQL store has the earlier format {found}; a server upgrades it as it starts")


def _cause(error: psycopg.Error) -> str:
    return error.diag.message_primary or str(error).strip().partition("\n")[0]
