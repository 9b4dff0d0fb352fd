"""One stored learner while it is in memory: what is done to it, and writing the rows that this changes."""

from __future__ import annotations

import json
import math
from collections import Counter
from typing import Any

from hannan.errors import InvalidInput, TooLarge
from hannan.live.learner import Books, Clock, undamaged
from hannan.live.pending import Reference, reference
from hannan.model import validate
from hannan.model.online.results import Receipt
from hannan.server.learners import kinds, log
from hannan.server.learners.memory import StoredMemory
from hannan.server.store import Database, damage
from hannan.server.store import learners as rows
from hannan.server.store.learners import Head
from hannan.v1.learner_service_pb2 import BatchDecideRequest, DecideRequest
from hannan.v1.learners_pb2 import Outcome, Reward
from hannan.wire.arguments import refuse_unknown_fields
from hannan.wire.forms import Fields
from hannan.wire.learners import (
    MAX_CALL_FEATURES,
    batch_limit,
    decision_fields,
    decode_arms,
    decode_features,
    decode_requests,
)

MAX_PENDING = 1_000_000
MAX_PENDING_BYTES = 2**28
MAX_ALLOWED = 1_000_000

_ENTRY_OVERHEAD = 170  # bytes of memory, beside the entry's own
_LEARNER_OVERHEAD = 2**15


def tally_of(accounts: dict[str, Any]) -> Counter[str]:
    """What the metrics count beside the accounts: "pulls", "late" reports, and refusals by their reason's number."""
    return Counter(accounts.get("tally", {"pulls": accounts["granted"]}))


class StoredLearner:
    """Nothing is ever replayed: the rows hold the learner's whole state as of the last commit.

    Whoever changes `learner` directly sets `is_changed`.
    """

    def __init__(self, head: Head, learner: Any, clock: Clock, memory: StoredMemory, settings_bytes: int) -> None:
        self.key, self.kind, self.rule = head.key, head.kind, head.rule
        self.learner = learner
        self.is_changed = False
        self._clock = clock
        self._memory, self._settings_bytes = memory, settings_bytes
        self._decisions: list[tuple[object, ...]] = []
        self._outcomes: list[tuple[object, ...]] = []
        self._rewards: dict[int, float] = {}
        self._tally = tally_of(json.loads(head.accounts))
        self._note_written(head)

    @classmethod
    def load(cls, database: Database, head: Head, clock: Clock) -> StoredLearner:
        settings, memory = rows.settings(database, head.key), StoredMemory(head.key)
        books = Books(
            *rows.entries(database, head.key), rows.reward_blocks(database, head.key), rows.requests(database, head.key)
        )
        try:
            with undamaged():
                arrays = memory.read(database)
            learner = kinds.learner_class(head.kind).from_saved(
                settings, json.loads(head.accounts), arrays, books, clock
            )
        except TooLarge:
            raise
        except InvalidInput as error:  # the caller is not at fault
            raise damage(f"the rows of the learner {head.name!r} do not fit together ({error})") from None
        learner.decisions.skip_to(rows.used_ids(database, head.name))
        return cls(head, learner, clock, memory, len(settings))

    def catch_up(self, database: Database, head: Head) -> bool:
        """Take in what other replicas have done, in a time that follows its amount. False if it must be loaded anew."""
        if head == self._head:
            return True
        if head.key != self.key or (touched := rows.touched_since(database, head, self._head.revision)) is None:
            return False
        decisions, blocks, pages = touched
        latest = self.learner.requests.latest
        runs = rows.requests(database, self.key, latest) if self.learner.requests.unknown else []
        books = Books(
            *rows.entries(database, self.key, decisions), rows.reward_blocks(database, self.key, blocks), runs
        )
        try:
            accounts = json.loads(head.accounts)
            with undamaged():
                arrays = self._memory.read(database, pages)
            self.learner.catch_up(accounts, arrays, decisions, blocks, books)
        except InvalidInput:
            return False
        self._tally = tally_of(accounts)
        self._note_written(head)
        return True

    @property
    def size(self) -> int:
        """Roughly the bytes of memory that it takes."""
        decisions = self.learner.decisions
        entries = (len(decisions.pending) + len(decisions.lapsed)) * (decisions.entry_bytes + _ENTRY_OVERHEAD)
        windows = self.learner.rewards.size + self.learner.requests.size
        return int(_LEARNER_OVERHEAD + 2 * (self._settings_bytes + self._memory.size) + entries + windows)

    def require_batch(self, count: int, path: str) -> int:
        options = self.learner.options
        shape = options.declared.max_consumption.shape if self.kind == "bwk" else (options.actions, 0)
        if count > (most := batch_limit(*shape)):
            raise TooLarge(path, f"makes a batch of {count:,}, and the limit is {most:,} for this learner")
        return validate.count(count, path)

    def require(self, method: str) -> Any:
        """A method that only one kind of learner has."""
        if not hasattr(self.learner, method):
            raise InvalidInput(
                "name", f"is a learner with {'no ' * (self.kind != 'bwk')}budgets, which has no {method}"
            )
        return getattr(self.learner, method)

    def decide(self, count: int, request: DecideRequest | BatchDecideRequest) -> list[Fields]:
        learner, decisions, options, allowed = self.learner, self.learner.decisions, {}, None
        if request.HasField("allowed"):
            if self.kind != "bwk":
                raise InvalidInput("allowed", "is for a learner with budgets")
            options["allowed"] = sorted(
                set(learner.options.lookup.indices(decode_arms(request.allowed, "allowed"), "allowed"))
            )
            if count * len(options["allowed"]) > MAX_ALLOWED:
                raise TooLarge(
                    "allowed",
                    f"arms × decisions must be at most {MAX_ALLOWED:,}; ask for fewer decisions",
                )
            allowed = json.dumps(options["allowed"], separators=(",", ":"))
        requests = self._requests(count, request)
        learner.expire()
        if len(decisions.pending) + count > (most := min(MAX_PENDING, MAX_PENDING_BYTES // decisions.entry_bytes)):
            raise TooLarge(
                "",
                f"{len(decisions.pending):,} decisions are pending, and the limit is {most:,}; observe or cancel some",
            )
        self.is_changed, key, now = True, self.key, self._clock()
        made, shared = [], (now, allowed, request.request_id or None)
        for features in requests:
            made.append(it := decision_fields(learner.decide(**options, **features)))
            if it["id"]:
                draw = log.draw_text(learner.latest_draw()) if self.kind == "bwk" else None
                self._decisions.append((key, it["id"], it["round"], it["arm"], it["probability"], *shared, draw))
        self._tally.update("pulls" if it["id"] else str(it["reason"]) for it in made)
        return made

    def observe(self, outcome: Outcome) -> Receipt:
        refuse_unknown_fields(outcome)
        named = Reference(outcome.decision, outcome.issuer)
        receipt, value, consumption = (self._earn if self.kind == "bwk" else self._pay)(named, outcome)
        if receipt.counted:
            self._outcomes.append((self.key, named.id, self._clock(), value, consumption))
            self._tally["late"] += receipt.late
        return receipt

    def add_reward(self, reward: Reward, request_id: str = "") -> Receipt:
        refuse_unknown_fields(reward)
        if not reward.HasField("amount"):
            raise InvalidInput("amount", "is missing")
        named = Reference(reward.decision, reward.issuer)
        receipt: Receipt = self.require("add_reward")(named, reward.amount, reward.request_id or request_id)
        if receipt.counted:
            self._rewards[named.id] = self._rewards.get(named.id, 0.0) + reward.amount
        return receipt

    def cancel(self, named: Reference) -> Receipt:
        receipt: Receipt = self.learner.cancel(named)
        if receipt.counted:
            self._outcomes.append((self.key, named.id, self._clock(), None, None))
            self._tally["late"] += receipt.late
        return receipt

    def flush(self, database: Database, keep_decisions: int) -> None:
        learner, decisions, window, key = self.learner, self.learner.decisions, self.learner.rewards, self.key
        if not (self.is_changed or decisions.changed or window.changed or learner.due != self._written_due):
            return
        due = learner.due if learner.due < math.inf else None
        accounts = json.dumps(learner.saved_accounts() | {"tally": self._tally})
        head = self._head._replace(due=due, accounts=accounts, revision=self._head.revision + 1)
        rows.update(database, head)
        pages = self._memory.write(database, learner.memory)
        if runs := learner.requests.saved(self._written_request):
            rows.append_requests(database, key, runs, learner.requests.first)
        if learner.options is not self._written_options:  # other replicas then load it anew
            rows.update_settings(database, key, settings := learner.saved_settings())
            self._settings_bytes = len(settings)
        elif database.is_shared:
            rows.note_revision(database, head, decisions.changed, window.changed, pages)
        blocks = [(key, number, bytes(window.blocks[number])) for number in window.changed if number in window.blocks]
        rows.update_reward_blocks(database, key, blocks, [it for it in window.changed if it not in window.blocks])
        present, gone = [], []
        for number in sorted(decisions.changed):
            if (entry := decisions.pending.get(number)) is not None:
                present.append((key, number, 0, entry))
            elif (entry := decisions.lapsed.get(number)) is not None:
                present.append((key, number, 1, entry))
            else:
                gone.append(number)
        rows.update_entries(database, key, present, gone)
        oldest = decisions.before_latest(keep_decisions)
        rows.append_log(database, key, self._decisions, self._outcomes, self._rewards, oldest)
        self.is_changed, self._decisions, self._outcomes, self._rewards = False, [], [], {}
        self._note_written(head)

    def _note_written(self, head: Head) -> None:
        self._head, self._written_options, self._written_due = head, self.learner.options, self.learner.due
        self.learner.decisions.changed, self.learner.rewards.changed = set(), set()
        self._written_request = self.learner.requests.latest

    def _requests(self, count: int, request: DecideRequest | BatchDecideRequest) -> list[Fields]:
        """Each decision's features as a keyword, if it has any. All are checked before any round is played."""
        if not (request.HasField("features") if isinstance(request, DecideRequest) else request.features):
            return [{}] * count
        if self.kind != "bwk":
            raise InvalidInput("features", "are for a learner with budgets")
        if isinstance(request, DecideRequest):
            return [{"features": decode_features(request.features, "features")}]
        if count * self.learner.options.features.count > MAX_CALL_FEATURES:
            raise TooLarge(
                "features",
                f"features × decisions must be at most {MAX_CALL_FEATURES:,}; ask for fewer decisions",
            )
        given = decode_requests(request.features, "features")
        return [{"features": it} for it in self.learner.checked_requests(given, count)]

    def _earn(self, named: Reference, outcome: Outcome) -> tuple[Receipt, float | None, str | None]:
        if outcome.HasField("cost") or outcome.costs:
            raise InvalidInput("cost", "is for a learner with no budget", "give `reward=…` and `consumption=…`")
        reward, consumption = outcome.reward if outcome.HasField("reward") else None, outcome.consumption[:]
        return self.learner.observe(named, reward, consumption), reward, repr(consumption)

    def _pay(self, named: Reference, outcome: Outcome) -> tuple[Receipt, float, str | None]:
        if outcome.HasField("reward") or outcome.consumption:
            raise InvalidInput("reward", "is for a learner with budgets", "give `cost=…` or `costs=…`")
        found, costs = self.learner.decisions.find(reference(named)), outcome.costs[:]
        receipt = self.learner.observe(named, costs or None, cost=outcome.cost if outcome.HasField("cost") else None)
        return receipt, costs[found[0]] if costs and found else outcome.cost, None
