"""All of a store's learners by name, with those used lately in memory. Everything here runs on the store's thread."""

from __future__ import annotations

import json
import math
from collections import OrderedDict
from typing import TYPE_CHECKING, Any

from hannan.errors import AlreadyExists, InvalidInput, TooLarge
from hannan.live.ledger import balances
from hannan.server.learners import kinds
from hannan.server.learners.stored import StoredLearner
from hannan.server.store import Database, Store
from hannan.server.store import learners as rows
from hannan.v1.learner_service_pb2 import ListLearnersResponse
from hannan.wire.learners import timestamp

if TYPE_CHECKING:
    from hannan.live.learner import Clock

MAX_LEARNERS = 100_000
MAX_NAME_LENGTH = 128
MEMORY_BYTES = 2**29  # past this, the learners used longest ago are left on disk until they are next wanted
PAGE_BYTES = 2**20


class LearnerCache:
    def __init__(self, store: Store, keep_decisions: int, clock: Clock) -> None:
        self._keep_decisions = keep_decisions
        self._clock = clock
        self._loaded: OrderedDict[str, StoredLearner] = OrderedDict()  # the most recently used last
        self._sizes: dict[str, int] = {}
        self._size = 0
        self._used: dict[str, StoredLearner] = {}  # since the last flush
        store.caches.append(self)

    def find(self, database: Database, name: str) -> StoredLearner:
        if (stored := self._loaded.get(name)) is None:
            stored = self._loaded[name] = StoredLearner.load(database, name, self._clock)
        self._loaded.move_to_end(name)
        self._used[name] = stored
        return stored

    def create(self, database: Database, name: str, learner: Any) -> None:
        if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable() and name == name.strip()):
            raise InvalidInput("name", f"must be 1 to {MAX_NAME_LENGTH} printable characters, with no space at an end")
        if rows.key_of(database, name):
            raise AlreadyExists("name", f"there is already a learner called {name!r}")
        if rows.count(database) >= MAX_LEARNERS:
            raise TooLarge("", f"the server has its limit of {MAX_LEARNERS:,} learners; delete some")
        parts = learner.saved_settings(), json.dumps(learner.saved_accounts()), learner.saved_memory()
        resources = json.dumps(getattr(learner.options, "resources", None))
        saved = rows.Saved(0, learner.KIND, *parts)
        due = learner.due if learner.due < math.inf else None
        rows.insert(database, name, kinds.rule_of(learner), self._clock(), due, resources, saved)

    def delete(self, database: Database, name: str) -> None:
        if (stored := self._used.get(name)) is not None:
            stored.flush(database, self._keep_decisions)
        rows.delete(database, name, self._clock())
        self._used.pop(name, None)
        self._unload(name)

    def page(
        self, database: Database, size: int, after: str, prefixes: tuple[str, ...] = ("",)
    ) -> ListLearnersResponse:
        """Summaries, from the accounts alone: only a learner that time has changed is loaded."""
        self.flush(database)
        response, room, now = ListLearnersResponse(), PAGE_BYTES, self._clock()
        for name, kind, rule, created, due, text, resources in rows.summaries(database, after, size + 1, prefixes):
            if len(response.learners) == size or room < 0:
                response.next_page_token = response.learners[-1].name
                break
            accounts = json.loads(text)
            if due is not None and due <= now:
                (learner := self.find(database, name).learner).expire()
                accounts = learner.saved_accounts()
                self.flush(database)
            fields = {"rounds": accounts["rounds"], "pending": accounts["pending"], "resources": json.loads(resources)}
            if kind == "bwk":
                fields |= zip(("budgets", "spent", "reserved"), (it.tolist() for it in balances(accounts)), strict=True)
            summary = response.learners.add(name=name, kind=kind, rule=rule, create_time=timestamp(created), **fields)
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
