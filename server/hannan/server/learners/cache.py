"""All of a store's learners by name, with those used lately in memory. Everything here runs on the store's thread."""

from __future__ import annotations

import json
import math
from collections import OrderedDict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from hannan.errors import AlreadyExists, HannanError, InvalidInput, StoreDamaged, TooLarge
from hannan.live.ledger import balances
from hannan.server.learners import kinds
from hannan.server.learners.memory import StoredMemory
from hannan.server.learners.stored import StoredLearner
from hannan.server.store import Database, damage, tables
from hannan.server.store import learners as rows
from hannan.server.store.commits import Store
from hannan.v1.learner_service_pb2 import ListLearnersResponse
from hannan.v1.learners_pb2 import LearnerSummary
from hannan.wire.learners import timestamp

if TYPE_CHECKING:
    from hannan.live.learner import Clock

MAX_LEARNERS = 100_000
MAX_NAME_LENGTH = 128
MEMORY_BYTES = 2**29  # past this, the learners used longest ago are left on disk until they are next wanted
PAGE_BYTES = 2**20


class Reading(NamedTuple):
    """A learner that is damaged has no summary."""

    name: str
    summary: LearnerSummary | None
    accounts: dict[str, Any]


class LearnerCache:
    def __init__(self, store: Store, keep_decisions: int, clock: Clock) -> None:
        self._keep_decisions = keep_decisions
        self._clock = clock
        self._loaded: OrderedDict[str, StoredLearner] = OrderedDict()  # the most recently used last
        self._sizes: dict[str, int] = {}
        self._size = 0
        self._used: dict[str, StoredLearner] = {}  # since the last flush, and so known to be up to date
        store.caches.append(self)

    def find(self, database: Database, name: str) -> StoredLearner:
        if name not in self._used and (database.is_shared or name not in self._loaded):
            try:
                head, stored = rows.head_of(database, name), self._loaded.get(name)
                if stored is None or not stored.catch_up(database, head):
                    self._unload(name)
                    self._loaded[name] = StoredLearner.load(database, head, self._clock)
            except HannanError as error:
                self._unload(name)
                if isinstance(error, StoreDamaged):
                    raise StoreDamaged(f"the stored learner {name!r} cannot be opened: {error}") from None
                raise
        self._loaded.move_to_end(name)
        stored = self._used[name] = self._loaded[name]
        return stored

    def create(self, database: Database, name: str, learner: Any) -> None:
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
            raise InvalidInput("name", f"must be 1 to {MAX_NAME_LENGTH} printable characters, with no space at an end")
        if rows.key_of(database, name):
            raise AlreadyExists("name", f"there is already a learner called {name!r}")
        if tables.LEARNERS.count(database) >= MAX_LEARNERS:
            raise TooLarge("", f"the server has its limit of {MAX_LEARNERS:,} learners; delete some")
        due, accounts = learner.due if learner.due < math.inf else None, json.dumps(learner.saved_accounts())
        head = rows.Head(0, name, learner.KIND, kinds.rule_of(learner), self._clock(), due, accounts, 0)
        resources = json.dumps(getattr(learner.options, "resources", None))
        StoredMemory(rows.insert(database, head, resources, learner.saved_settings())).write(database, learner.memory)

    def delete(self, database: Database, name: str) -> None:
        if (stored := self._used.get(name)) is not None:
            stored.flush(database, self._keep_decisions)
        rows.delete(database, name, self._clock())
        self._used.pop(name, None)
        self._unload(name)

    def readings(self, database: Database, size: int, after: str, prefixes: Sequence[str]) -> list[Reading]:
        """By name, from the accounts alone: only a learner that time has changed is loaded."""
        self.flush(database)
        readings, now = [], self._clock()
        for found in rows.heads(database, after, size, prefixes):
            if isinstance(found, str):
                readings.append(Reading(found, None, {}))
                continue
            head, resources = found
            if head.due is not None and head.due <= now:
                try:
                    self.find(database, head.name).learner.expire()
                except StoreDamaged:
                    readings.append(Reading(head.name, None, {}))
                    continue
                self.flush(database)
                head = rows.head_of(database, head.name)
            readings.append(
                Reading(head.name, _summary(head, accounts := json.loads(head.accounts), resources), accounts)
            )
        return readings

    def page(self, database: Database, size: int, after: str, prefixes: Sequence[str]) -> ListLearnersResponse:
        response, room = ListLearnersResponse(), PAGE_BYTES
        for name, summary, _ in self.readings(database, size + 1, after, prefixes):
            if len(response.learners) == size or room < 0:
                response.next_page_token = response.learners[-1].name
                break
            if summary is None:
                raise damage(
                    f"the rows of the learner {name!r} do not match their checksums; delete it to list the others"
                )
            response.learners.append(summary)
            room -= summary.ByteSize()
        return response

    def flush(self, database: Database) -> None:
        for name, stored in self._used.items():
            stored.flush(database, self._keep_decisions)
            self._size += stored.size - self._sizes.get(name, 0)
            self._sizes[name] = stored.size
        self._used = {}
        while self._size > MEMORY_BYTES and len(self._loaded) > 1:
            self._unload(next(iter(self._loaded)))

    def discard(self) -> None:
        self._loaded, self._sizes, self._size, self._used = OrderedDict(), {}, 0, {}

    def _unload(self, name: str) -> None:
        self._loaded.pop(name, None)
        self._size -= self._sizes.pop(name, 0)


def _summary(head: rows.Head, accounts: dict[str, Any], resources: str) -> LearnerSummary:
    fields = {"rounds": accounts["rounds"], "pending": accounts["pending"], "resources": json.loads(resources)}
    if head.kind == "bwk":
        fields |= zip(("budgets", "spent", "reserved"), (it.tolist() for it in balances(accounts)), strict=True)
    fields["create_time"] = timestamp(head.created)
    return LearnerSummary(name=head.name, kind=head.kind, rule=head.rule, **fields)
