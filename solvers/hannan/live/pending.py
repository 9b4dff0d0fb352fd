"""The decisions that a learner has granted, from each one's id to its outcome. It knows nothing of rules or budgets."""

import math
import os
import struct
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

from hannan.errors import InvalidInput
from hannan.model import validate

# Expired and cancelled decisions; the oldest are forgotten, so that memory is bounded.
REMEMBERED = 100_000
REMEMBERED_BYTES = 2**26

ENTRY = struct.Struct("<qqdd")  # a decision's id, choice, probability and deadline; the learner's note follows
_CANCELLED = -1  # in place of the choice


class Reference(NamedTuple):
    """A decision, with the learner that made it, or 0 where that is not known."""

    id: int
    issuer: int = 0


def reference(decision: Any) -> Reference:
    """From a decision of either kind of learner, or from its id."""
    if not hasattr(decision, "issuer"):
        return Reference(validate.count(decision, "decision", least=1))
    if decision.id is None or decision.id < 1:
        raise InvalidInput("decision", "has no arm, so there is nothing to observe or cancel")
    return Reference(decision.id, decision.issuer)


class PendingDecisions:
    """A decision is pending until it is closed by its outcome, or lapses by being cancelled or expiring.

    Entries are kept packed, so that saving them is a copy. A store that sets `changed` to a set finds there the ids
    of the entries that have come, gone or lapsed since.
    """

    def __init__(self, choices: int, expires_after: float | None, note_bytes: int = 0) -> None:
        self.issuer = int.from_bytes(os.urandom(7)) + 1
        self.granted = 0
        self.expired = 0
        self.forgotten = 0  # the greatest id among those no longer remembered
        self.pending: OrderedDict[int, bytes] = OrderedDict()
        self.lapsed: OrderedDict[int, bytes] = OrderedDict()
        self.changed: set[int] | None = None
        self.entry_bytes = ENTRY.size + note_bytes
        self.due = math.inf  # nothing expires before this time
        self._choices = choices
        self._lifetime = expires_after or math.inf
        self._remembered = min(REMEMBERED, max(1, REMEMBERED_BYTES // self.entry_bytes))

    def open(self, choice: int, probability: float, now: float, note: bytes = b"") -> int:
        """Grant a decision, and return its id."""
        self.granted += 1
        self.pending[self.granted] = ENTRY.pack(self.granted, choice, probability, now + self._lifetime) + note
        self.due = min(self.due, now + self._lifetime)
        self._touch(self.granted)
        return self.granted

    def find(self, decision: Reference) -> tuple[int, float, bytes] | None:
        """The choice, probability and note of a decision that awaits its outcome; None if it is closed or cancelled."""
        number, issuer = decision
        if issuer and issuer != self.issuer:
            raise InvalidInput("decision", "is unknown; another learner made it")
        if (entry := self.pending.get(number) or self.lapsed.get(number)) is not None:
            _, choice, probability, _ = ENTRY.unpack_from(entry)
            return None if choice == _CANCELLED else (choice, probability, entry[ENTRY.size :])
        if number > self.granted:
            raise InvalidInput("decision", f"{number} is unknown; this learner has granted {self.granted}")
        if number <= self.forgotten:
            raise InvalidInput("decision", f"{number} is too old to change; it stands as it was settled or charged")
        return None

    def find_to_observe(self, decision: Reference) -> tuple[int, float, bytes] | None:
        if (found := self.find(decision)) is None and decision.id in self.lapsed:
            raise InvalidInput("decision", f"{decision.id} was cancelled, so it can have no outcome")
        return found

    def close(self, number: int) -> bool:
        """Strike off a decision that `find` has found. True if it had expired."""
        late = self.pending.pop(number, None) is None
        if late:
            del self.lapsed[number]
            self.expired -= 1
        self._touch(number)
        return late

    def cancel(self, number: int) -> bool:
        """Like `close`, but an outcome for it is then an error."""
        late = self.close(number)
        self._remember(number, ENTRY.pack(number, _CANCELLED, 0, 0).ljust(self.entry_bytes, b"\0"))
        return late

    def expire(self, now: float) -> list[tuple[int, int]]:
        """Let lapse the oldest decisions whose deadline has come, and return their ids and choices."""
        expired = []
        while now >= self.due:
            if not self.pending:
                self.due = math.inf
                break
            number, choice, _, self.due = ENTRY.unpack_from(next(iter(self.pending.values())))
            if now >= self.due:
                self._remember(number, self.pending.pop(number))
                self.expired += 1
                expired.append((number, choice))
        return expired

    def counts(self) -> dict[str, int]:
        counts = {name: getattr(self, name) for name in ("issuer", "granted", "expired", "forgotten")}
        return counts | {"pending": len(self.pending)}

    def restore(self, counts: dict[str, Any], pending: Iterable[bytes], lapsed: Iterable[bytes]) -> None:
        """Raises ValueError and the like at what it can never have held."""
        for name in ("issuer", "granted", "expired", "forgotten"):
            setattr(self, name, int(counts[name]))
        for book, entries, least in ((self.pending, pending, 0), (self.lapsed, lapsed, _CANCELLED)):
            for entry in entries:
                number, choice, _, _ = ENTRY.unpack_from(entry)
                if len(entry) != self.entry_bytes or not least <= choice < self._choices:
                    raise ValueError("a decision is out of range")
                book[number] = entry
        if len(self.pending) != counts["pending"]:
            raise ValueError("pending decisions are missing")
        self.due = ENTRY.unpack_from(next(iter(self.pending.values())))[3] if self.pending else math.inf

    def _remember(self, number: int, entry: bytes) -> None:
        self.lapsed[number] = entry
        self._touch(number)
        if len(self.lapsed) > self._remembered:
            oldest, _ = self.lapsed.popitem(last=False)
            self.forgotten = max(self.forgotten, oldest)
            self._touch(oldest)

    def _touch(self, number: int) -> None:
        if self.changed is not None:
            self.changed.add(number)
