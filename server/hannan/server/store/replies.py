"""The record of replies, which makes a request safe to send again."""

import asyncio
import hashlib
from collections.abc import Callable

from google.protobuf.message import Message

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.server.store import Database, damage
from hannan.server.store.commits import Store
from hannan.server.store.tables import REPLIES

MAX_ID_LENGTH = 128

_ROW_BYTES = 48  # what a record takes beside its id, which is indexed too, and its reply
_MOST_DROPPED = 2**22  # extra bytes a commit, so that lowering the limit holds up nobody
_MOST_SOUGHT = 500

Record = tuple[bytes | None, bytes]  # the request's digest, or None if the row is damaged, and the reply


class Replies:
    """The latest `most_bytes` of replies, each committed together with the changes that it reports."""

    def __init__(self, store: Store, most_bytes: int) -> None:
        self._store, self._most_bytes = store, most_bytes
        self._coming: dict[str, None] = {}  # the ids of the work that waits, which one query looks up together
        self._known: dict[str, Record | None] = {}  # in this transaction
        self._fresh: list[tuple[str, bytes, bytes]] = []
        store.caches.append(self)

    def once(self, request_id: str, request: Message, perform: Callable[[Database], bytes]) -> asyncio.Future[bytes]:
        """The first reply to this id, which `perform` makes as the store's work if there is none yet."""
        if not request_id:
            return self._store.run(perform)
        validate.text(request_id, "request_id", MAX_ID_LENGTH)
        content = request.DESCRIPTOR.full_name.encode() + b"\0" + request.SerializeToString(deterministic=True)
        digest = hashlib.blake2b(content, digest_size=16).digest()

        def work(database: Database) -> bytes:
            if (record := self._recorded(database, request_id)) is None:
                record = self._known[request_id] = digest, perform(database)
                self._fresh.append((request_id, digest, record[1]))
            if record[0] is None:
                raise damage(f"the reply to the request id {request_id!r} does not match its checksum")
            require_same(request_id, record[0], digest)
            return record[1]

        self._coming[request_id] = None
        future = self._store.run(work)
        future.add_done_callback(lambda _: self._coming.pop(request_id, None))
        return future

    def flush(self, database: Database) -> None:
        if self._fresh:
            ends = "SELECT (SELECT min(position) FROM replies), (SELECT max(position) FROM replies)"
            ((oldest, newest),) = database.execute(ends)
            position = start = newest or 0
            rows = []
            for request_id, digest, reply in self._fresh:
                position += _ROW_BYTES + 2 * len(request_id) + len(reply)
                rows.append((position, request_id, digest, reply))
            REPLIES.put(database, rows)
            if oldest is not None and oldest < position - self._most_bytes:
                end = min(position - self._most_bytes, oldest + position - start + _MOST_DROPPED)
                database.execute("DELETE FROM replies WHERE position >= ? AND position < ?", (oldest, end))
        self.discard()

    def discard(self) -> None:
        self._known, self._fresh = {}, []

    def _recorded(self, database: Database, request_id: str) -> Record | None:
        if request_id not in self._known:
            sought = [request_id, *(it for it in list(self._coming)[:_MOST_SOUGHT] if it not in self._known)]
            rows = REPLIES.select_among(database, "request_id IN", sought, mend=lambda row: (*row[:2], None, b""))
            self._known |= dict.fromkeys(sought) | {it: (digest, reply) for _, it, digest, reply in rows}
        return self._known[request_id]


def require_same(request_id: str, first_digest: bytes | None, digest: bytes) -> None:
    if digest != first_digest:
        raise InvalidInput("request_id", f"{request_id!r} was used before, for a request with other content")
