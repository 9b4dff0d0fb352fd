"""A connection to PostgreSQL that never hangs, and takes the statements that SQLite does."""

import contextlib
import functools
import itertools
import re
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus

from hannan.errors import InvalidInput
from hannan.server.store import Row

SILENCE_SECONDS = 10.0  # after which a database that has not answered a statement is taken to be out of reach
_LOOK_SECONDS = 0.4
_DEFAULTS = {"connect_timeout": "5", "application_name": "hannan", "target_session_attrs": "read-write"}


def parameters_of(address: str) -> dict[str, Any]:
    """libpq's own errors would quote the address, password and all."""
    with contextlib.suppress(psycopg.Error, ValueError):
        given = conninfo_to_dict(address)
        host, port, name = (str(given.get(part, "")) for part in ("host", "port", "dbname"))
        if "@" not in host + name and re.fullmatch("[0-9,]*", port):  # or part of the password has landed there
            return _DEFAULTS | given | {"client_encoding": "UTF8"}
    raise InvalidInput(
        "store", "must be like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with the password percent-encoded"
    )


class Link:
    """While a transaction is open it keeps talking, so that PostgreSQL can tell long work from a frozen server."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self._connection = psycopg.connect(
            **parameters, autocommit=True, prepare_threshold=None, cursor_factory=psycopg.RawCursor
        )
        self._socket = socket.socket(fileno=socket.dup(self._connection.fileno()))
        self._turn, self._closed = threading.Lock(), threading.Event()
        self._asked: float | None = None
        self._answered = time.monotonic()
        self._was_silent = False
        for chore in (self._keep_alive, self._break_silence):
            threading.Thread(target=self._repeat, args=(chore,), name="hannan-postgres", daemon=True).start()

    def execute(self, statement: str, parameters: Sequence[Any]) -> tuple[list[Row], int]:
        """The rows that it read, and how many it changed."""
        with self._speaking() as cursor:
            cursor.execute(_numbered(statement), _escaped(parameters), binary=True)
            return (
                (list(map(_unescaped, cursor.fetchall())), 0)
                if statement.startswith("SELECT")
                else ([], max(cursor.rowcount, 0))
            )

    def script(self, statements: str) -> list[Row]:
        """Run several in one round trip. Gives the rows of the last."""
        with self._speaking() as cursor:
            cursor.execute(statements)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def load(self, table: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
        with self._speaking() as cursor, cursor.copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
            for row in rows:
                copy.write_row(_escaped(row))

    def commit(self) -> None:
        with self._speaking() as cursor:
            if cursor.execute("COMMIT").statusmessage != "COMMIT":  # as it answers once a statement has failed
                raise psycopg.OperationalError("the transaction was rolled back")

    def close(self) -> None:
        self._closed.set()
        if self._turn.locked():  # it is being kept alive, and may get no answer
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
        with self._turn:
            self._connection.close()
            self._socket.close()

    @contextlib.contextmanager
    def _speaking(self) -> Iterator[Any]:
        with self._turn:
            self._asked = time.monotonic()
            try:
                yield self._connection.cursor()
            except psycopg.OperationalError:
                if self._was_silent:
                    raise psycopg.OperationalError(f"no answer in {SILENCE_SECONDS:g} s") from None
                raise
            finally:
                self._asked, self._answered = None, time.monotonic()

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            with contextlib.suppress(psycopg.Error, OSError):  # the next statement meets it too
                chore()

    def _keep_alive(self) -> None:
        if time.monotonic() - self._answered > _LOOK_SECONDS and not self._turn.locked():
            with self._speaking() as cursor:
                if self._connection.info.transaction_status is TransactionStatus.INTRANS:
                    cursor.execute("SELECT 1")

    def _break_silence(self) -> None:
        """TCP's own timeouts are long, and see nothing of a proxy or a database that has stalled."""
        if (asked := self._asked) is not None and time.monotonic() - asked > SILENCE_SECONDS:
            self._was_silent = True
            self._socket.shutdown(socket.SHUT_RDWR)


@functools.lru_cache(1024)
def _numbered(statement: str) -> str:
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


def _escaped(values: Sequence[Any]) -> list[Any]:
    """PostgreSQL's text cannot hold NUL, as an id or a title may. This escape keeps the order of texts."""
    return [it.replace("\1", "\1\2").replace("\0", "\1\1") if isinstance(it, str) else it for it in values]


def _unescaped(row: Row) -> Row:
    return tuple(
        [
            re.sub("\1(.)", lambda mark: chr(ord(mark[1]) - 1), it) if type(it) is str and "\1" in it else it
            for it in row
        ]
    )
