"""The decisions that a learner has granted, from each one's id to its outcome. It knows nothing of rules or budgets."""

import math
import os
import struct
from collections import OrderedDict
from collections.abc import Iterable
from typing import Any, NamedTuple

from hannan.errors import InvalidInput
from hannan.model import validate

# Expired and cancelled decisions: as many as a server lets be pending, all of which an outage may expire.
REMEMBERED = 1_000_000
REMEMBERED_BYTES = 2**28

ENTRY = struct.Struct("<qiIdd")  # a decision's id, choice, mark, probability and deadline; the learner's note follows
_CANCELLED = -1  # in place of the choice

Found = tuple[int, int, float, float, bytes]  # an entry after its id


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

    Two copies of a learner give out the same ids. So each copy in memory has a random `mark`, which goes into the
    entry and the issuer of each decision that it grants.
    """

    def __init__(self, expires_after: float | None, note_bytes: int = 0) -> None:
        self.issuer = (int.from_bytes(os.urandom(3)) + 1) << 32
        self.mark = int.from_bytes(os.urandom(4))
        self.granted = 0  # the latest id
        self.gaps: list[list[int]] = []  # the ids after each first, up to its last, were never this learner's
        self.expired = 0
        self.forgotten = 0  # the greatest id among those no longer remembered
        self.pending: OrderedDict[int, bytes] = OrderedDict()
        self.lapsed: OrderedDict[int, bytes] = OrderedDict()
        self.changed: set[int] | None = None
        self.entry_bytes = ENTRY.size + note_bytes  # at the most
        self.due = math.inf  # nothing expires before this time
        self._lifetime = expires_after or math.inf

    def open(self, choice: int, probability: float, now: float, note: bytes = b"") -> int:
        """Grant a decision, and return its id."""
        self.granted = number = self.granted + 1
        deadline = now + self._lifetime
        self.pending[number] = ENTRY.pack(number, choice, self.mark, probability, deadline) + note
        if deadline < self.due:
            self.due = deadline
        self._touch(number)
        return number

    def skip_to(self, number: int) -> None:
        """Give out only ids above this one, since the others may be those of an earlier learner or a lost past."""
        if number > self.granted:
            self.gaps.append([self.granted, number])
            self.granted = number

    def before_latest(self, count: int) -> int:
        """The id that only the latest `count` decisions are above."""
        number = self.granted - count
        for first, last in reversed(self.gaps):
            number -= (last - first) * (number <= last)
        return number

    def find(self, decision: Reference) -> Found | None:
        """The entry of a decision that awaits its outcome; None if it is closed or cancelled."""
        number, issuer = decision
        if issuer and (issuer ^ self.issuer) >> 32:
            raise InvalidInput("decision", "is unknown; another learner made it")
        if (entry := self.pending.get(number) or self.lapsed.get(number)) is not None:
            _, choice, mark, probability, deadline = ENTRY.unpack_from(entry)
            if choice == _CANCELLED:
                return None
            self.require_mark(decision, mark)
            return choice, mark, probability, deadline, entry[ENTRY.size :]
        if number > self.granted:
            known = f"the ids so far go up to {self.granted}" if self.granted else "no decision has been made yet"
            raise InvalidInput("decision", f"{number} is unknown; {known}")
        if any(first < number <= last for first, last in self.gaps):
            raise InvalidInput("decision", f"{number} is unknown; it was lost when the learner was deleted or restored")
        return None

    def require_mark(self, decision: Reference, mark: int) -> None:
        if decision.issuer and decision.issuer != self.issuer ^ mark:
            raise InvalidInput("decision", "is unknown; another copy of this learner made it, as before a restore")

    def require_remembered(self, number: int) -> None:
        """Of a decision that `find` has not found."""
        if number <= self.forgotten and number not in self.lapsed:
            raise InvalidInput(
                "decision",
                f"{number} is too old to change; it keeps its reported outcome, or the charge for its expiry",
            )

    def require_uncancelled(self, number: int) -> None:
        """Likewise."""
        if number in self.lapsed:
            raise InvalidInput("decision", f"{number} was cancelled, so it can have no outcome")

    def find_to_observe(self, decision: Reference) -> Found | None:
        if (found := self.find(decision)) is None:
            self.require_uncancelled(decision.id)
            self.require_remembered(decision.id)
        return found

    def close(self, number: int) -> bool:
        """Strike off a decision that `find` has found. True if it had expired."""
        late = self.pending.pop(number, None) is None
        if late:
            del self.lapsed[number]
            self.expired -= 1
        elif self.pending:  # the next may be due sooner, if the clock has jumped back
            self.due = min(self.due, ENTRY.unpack_from(next(iter(self.pending.values())))[4])
        self._touch(number)
        return late

    def cancel(self, number: int) -> bool:
        """Like `close`, but an outcome for it is then an error."""
        late = self.close(number)
        self._remember(number, ENTRY.pack(number, _CANCELLED, 0, 0, 0))
        return late

    def expire(self, now: float) -> list[tuple[int, int, bytes]]:
        """Let lapse the oldest decisions whose deadline has come, and return their ids, choices and notes."""
        expired = []
        while now >= self.due:
            if not self.pending:
                self.due = math.inf
                break
            number, choice, _, _, self.due = ENTRY.unpack_from(entry := next(iter(self.pending.values())))
            if now >= self.due:
                self._remember(number, self.pending.pop(number))
                self.expired += 1
                expired.append((number, choice, entry[ENTRY.size :]))
        return expired

    def counts(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in ("issuer", "granted", "expired", "forgotten")}
        return counts | {"pending": len(self.pending), "gaps": list(self.gaps)}

    def restore(self, counts: dict[str, Any], pending: Iterable[bytes], lapsed: Iterable[bytes], choices: int) -> None:
        """Raises ValueError and the like at what it can never have held."""
        for name in ("issuer", "granted", "expired", "forgotten"):
            setattr(self, name, int(counts[name]))
        self.gaps = [[int(first), int(last)] for first, last in counts.get("gaps", ())]
        for book, entries, least in ((self.pending, pending, 0), (self.lapsed, lapsed, _CANCELLED)):
            for entry in entries:
                number, choice, _, _, _ = ENTRY.unpack_from(entry)
                if len(entry) not in (ENTRY.size, self.entry_bytes) or not least <= choice < choices:
                    raise ValueError("a decision is out of range")
                book[number] = entry
        if len(self.pending) != counts["pending"]:
            raise ValueError("pending decisions are missing")
        self.due = ENTRY.unpack_from(next(iter(self.pending.values())))[4] if self.pending else math.inf

    def _remember(self, number: int, entry: bytes) -> None:
        self.lapsed[number] = entry
        self._touch(number)
        if len(self.lapsed) > min(REMEMBERED, max(1, REMEMBERED_BYTES // self.entry_bytes)):
            oldest, _ = self.lapsed.popitem(last=False)
            self.forgotten = max(self.forgotten, oldest)
            self._touch(oldest)

    def _touch(self, number: int) -> None:
        if self.changed is not None:
            self.changed.add(number)
