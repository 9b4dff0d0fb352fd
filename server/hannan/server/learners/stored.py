"""One stored learner while it is in memory: what is done to it, and writing the rows that this changes."""

from __future__ import annotations

import json
import math
from typing import TYPE_CHECKING, Any

from hannan.errors import HannanError, InvalidInput, TooLarge
from hannan.live.pending import Reference, reference
from hannan.model import validate
from hannan.model.online.results import Receipt
from hannan.server.learners import kinds
from hannan.server.store import Database
from hannan.server.store import learners as rows
from hannan.v1.learners_pb2 import Outcome
from hannan.wire.arguments import refuse_unknown_fields
from hannan.wire.forms import Fields
from hannan.wire.learners import batch_limit, decision_fields

if TYPE_CHECKING:
    from hannan.live.learner import Clock

MAX_PENDING = 1_000_000
MAX_PENDING_BYTES = 2**28

_ENTRY_OVERHEAD = 170  # bytes of memory, beside the entry's own
_LEARNER_OVERHEAD = 2**15


class StoredLearner:
    """Nothing is ever replayed: the rows hold the learner's whole state as of the last commit.

    Whoever changes `learner` directly sets `is_changed`.
    """

    def __init__(self, key: int, learner: Any, clock: Clock, stored_bytes: int) -> None:
        self.key = key
        self.learner = learner
        self.kind: str = learner.KIND
        self.rule = kinds.rule_of(learner)
        self.is_changed = False
        self._clock = clock
        self._stored_bytes = stored_bytes
        self._decisions: list[tuple[object, ...]] = []
        self._outcomes: list[tuple[object, ...]] = []
        learner.decisions.changed = set()

    @classmethod
    def load(cls, database: Database, name: str, clock: Clock) -> StoredLearner:
        key, kind, settings, accounts, memory = rows.load(database, name)
        pending, lapsed = (rows.entries(database, key, is_lapsed) for is_lapsed in (False, True))
        try:
            learner = kinds.learner_class(kind).from_saved(
                settings, json.loads(accounts), memory, pending, lapsed, clock
            )
        except TooLarge:
            raise
        except InvalidInput as error:  # the caller is not at fault
            raise HannanError(f"the stored learner {name!r} cannot be opened: its {error}") from None
        return cls(key, learner, clock, len(settings) + len(memory))

    @property
    def size(self) -> int:
        """Roughly the bytes of memory that it takes."""
        decisions = self.learner.decisions
        entries = (len(decisions.pending) + len(decisions.lapsed)) * (decisions.entry_bytes + _ENTRY_OVERHEAD)
        return int(_LEARNER_OVERHEAD + 2 * self._stored_bytes + entries)

    def require_batch(self, count: int, path: str) -> int:
        options = self.learner.options
        shape = options.declared.max_consumption.shape if self.kind == "bwk" else (options.actions, 0)
        if count > (most := batch_limit(*shape)):
            raise TooLarge(path, f"makes a batch of {count:,}, and the limit is {most:,} for this learner")
        return validate.count(count, path)

    def decide(self, count: int) -> list[Fields]:
        learner, decisions = self.learner, self.learner.decisions
        learner.expire()
        if len(decisions.pending) + count > (most := min(MAX_PENDING, MAX_PENDING_BYTES // decisions.entry_bytes)):
            raise TooLarge(
                "",
                f"{len(decisions.pending):,} decisions are pending, and the limit is {most:,}; observe or cancel some",
            )
        self.is_changed, key, now = True, self.key, self._clock()
        made = [decision_fields(learner.decide()) for _ in range(count)]
        self._decisions += [(key, it["id"], it["round"], it["arm"], it["probability"], now) for it in made if it["id"]]
        return made

    def observe(self, outcome: Outcome) -> Receipt:
        refuse_unknown_fields(outcome)
        named = Reference(outcome.decision, outcome.issuer)
        receipt, value, consumption = (self._earn if self.kind == "bwk" else self._pay)(named, outcome)
        if receipt.counted:
            self._outcomes.append((self.key, named.id, self._clock(), value, consumption))
        return receipt

    def cancel(self, named: Reference) -> Receipt:
        receipt: Receipt = self.learner.cancel(named)
        if receipt.counted:
            self._outcomes.append((self.key, named.id, self._clock(), None, None))
        return receipt

    def flush(self, database: Database, keep_decisions: int) -> None:
        learner, decisions, key = self.learner, self.learner.decisions, self.key
        if not (self.is_changed or decisions.changed):
            return
        due = decisions.due if decisions.due < math.inf else None
        rows.update(database, key, json.dumps(learner.saved_accounts()), due, learner.saved_memory())
        present, gone = [], []
        for number in sorted(decisions.changed):
            if (entry := decisions.pending.get(number)) is not None:
                present.append((key, number, 0, entry))
            elif (entry := decisions.lapsed.get(number)) is not None:
                present.append((key, number, 1, entry))
            else:
                gone.append((number,))
        rows.update_entries(database, key, present, gone)
        rows.append_log(database, key, self._decisions, self._outcomes, decisions.granted - keep_decisions)
        self.is_changed, self._decisions, self._outcomes, decisions.changed = False, [], [], set()

    def _earn(self, named: Reference, outcome: Outcome) -> tuple[Receipt, float, str | None]:
        if outcome.HasField("cost") or outcome.costs:
            raise InvalidInput("cost", "is for a learner with no budget; this one takes reward and consumption")
        if not outcome.HasField("reward"):
            raise InvalidInput("reward", "is missing")
        reward, consumption = outcome.reward, outcome.consumption[:]
        return self.learner.observe(named, reward, consumption), reward, repr(consumption)

    def _pay(self, named: Reference, outcome: Outcome) -> tuple[Receipt, float, str | None]:
        if outcome.HasField("reward") or outcome.consumption:
            raise InvalidInput("reward", "is for a learner with budgets; this one takes cost or costs")
        found, costs = self.learner.decisions.find(reference(named)), outcome.costs[:]
        receipt = self.learner.observe(named, costs or None, cost=outcome.cost if outcome.HasField("cost") else None)
        return receipt, costs[found[0]] if costs and found else outcome.cost, None
