"""The record of replies, which makes a request safe to send again."""

import hashlib
from collections.abc import Callable

from google.protobuf.message import Message

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.server.store import Database, Store, execute_rows

MAX_ID_LENGTH = 128

_ROW_BYTES = 48  # what a record takes beside its id, which is indexed too, and its reply
_MOST_DROPPED = 2**22  # extra bytes a commit, so that lowering the limit holds up nobody


class Replies:
    """The latest `most_bytes` of replies, each committed together with the changes that it reports."""

    def __init__(self, store: Store, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._fresh: dict[str, tuple[bytes, bytes]] = {}
        self._greatest: str | None = None  # no stored id sorts after it
        store.caches.append(self)

    def once(self, database: Database, request_id: str, request: Message, perform: Callable[[], bytes]) -> bytes:
        """The first reply to this id, which `perform` makes if there is none yet. Call it from the store's work."""
        if not request_id:
            return perform()
        validate.text(request_id, "request_id", MAX_ID_LENGTH)
        content = request.DESCRIPTOR.full_name.encode() + b"\0" + request.SerializeToString(deterministic=True)
        digest = hashlib.blake2b(content, digest_size=16).digest()
        record = self._fresh.get(request_id) or self._stored(database, request_id)
        if record is None:
            record = self._fresh[request_id] = digest, perform()
        require_same(request_id, record[0], digest)
        return record[1]

    def flush(self, database: Database) -> None:
        if not self._fresh:
            return
        oldest, newest = database.execute(
            "SELECT (SELECT min(position) FROM replies), (SELECT max(position) FROM replies)"
        ).fetchone()
        position = start = newest or 0
        rows = []
        for request_id, (digest, reply) in self._fresh.items():
            position += _ROW_BYTES + 2 * len(request_id) + len(reply)
            rows.append((position, request_id, digest, reply))
        execute_rows(database, "INSERT INTO replies VALUES {}", rows)
        if oldest is not None and oldest < position - self._most_bytes:
            end = min(position - self._most_bytes, oldest + position - start + _MOST_DROPPED)
            database.execute("DELETE FROM replies WHERE position < ?", (end,))
        self._fresh, self._greatest = {}, max(self._greatest or "", *self._fresh)

    def discard(self) -> None:
        self._fresh, self._greatest = {}, None

    def _stored(self, database: Database, request_id: str) -> tuple[bytes, bytes] | None:
        """Ids that rise with time, as the Python client's do, seldom need a query, for which the GIL changes hands."""
        if self._greatest is None:
            self._greatest = database.execute("SELECT max(request_id) FROM replies").fetchone()[0] or ""
        if request_id > self._greatest:
            return None
        query = "SELECT digest, reply FROM replies WHERE request_id = ?"
        record: tuple[bytes, bytes] | None = database.execute(query, (request_id,)).fetchone()
        return record


def require_same(request_id: str, first_digest: bytes | None, digest: bytes) -> None:
    if digest != first_digest:
        raise InvalidInput("request_id", f"{request_id!r} was used before, for a request with other content")
