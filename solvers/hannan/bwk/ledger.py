"""Exact accounts of budgets and of the decisions that draw on them. It knows nothing of policies.

A number counts as the shortest decimal that prints it, so a million times 0.01 is exactly 10,000.
"""

import math
import struct
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from decimal import Context, Decimal
from typing import Any

import numpy as np

from hannan.core.arrays import Floats
from hannan.errors import InvalidInput

REMEMBERED = 100_000  # expired and cancelled decisions; the oldest are forgotten, so that memory is bounded

ENTRY = struct.Struct("<qqdd")  # a decision's id, arm, probability and deadline, packed so that saving is one join
_CANCELLED = -1  # in place of the arm

_EXACT = Context(prec=800)  # holds any sum of floats, whatever context the calling thread has set
_add, _subtract = _EXACT.add, _EXACT.subtract

Amounts = list[tuple[int, Decimal]]  # (resource, amount), where the amount is not 0


def exact(value: float) -> Decimal:
    return Decimal(repr(value))


def amounts_of(values: Sequence[float]) -> Amounts:
    return [(i, exact(value)) for i, value in enumerate(values) if value]


def float_within(amount: Decimal) -> float:
    """The greatest float that counts as no more than `amount`, so that comparing floats with it is exact."""
    nearest = float(amount)
    return nearest if exact(nearest) <= amount else math.nextafter(nearest, -math.inf)


class Ledger:
    """A decision is pending, and reserves its arm's `needs`, until it is settled, cancelled or expires."""

    def __init__(self, budgets: Floats, needs: Floats) -> None:
        self.budgets = [exact(budget) for budget in budgets.tolist()]
        self.spent = [Decimal(0)] * len(budgets)
        self.free = list(self.budgets)  # neither spent nor reserved
        self.reward = Decimal(0)
        self.granted = 0
        self.expired = 0
        self.forgotten = 0  # the greatest id among those no longer remembered
        self.pending: OrderedDict[int, bytes] = OrderedDict()
        self.lapsed: OrderedDict[int, bytes] = OrderedDict()  # expired or cancelled
        self.available = np.array(budgets)  # `free`, as floats that compare exactly with needs
        self._needs = needs
        self._exact_needs: dict[int, Amounts] = {}
        self._greatest: list[float] = needs.max(axis=0).tolist()
        self._next_deadline = -math.inf

    @property
    def unspent(self) -> list[Decimal]:
        return list(map(_subtract, self.budgets, self.spent))

    @property
    def reserved(self) -> list[Decimal]:
        return list(map(_subtract, self.unspent, self.free))

    def reserve(self, arm: int, probability: float, deadline: float) -> int:
        """Grant an arm that fits, and return the decision's id."""
        self.granted += 1
        self.pending[self.granted] = ENTRY.pack(self.granted, arm, probability, deadline)
        self._next_deadline = min(self._next_deadline, deadline)
        for i, need in self._need(arm):
            self._set_free(i, _subtract(self.free[i], need))
        return self.granted

    def find(self, decision: int) -> tuple[int, float] | None:
        """The arm and probability of a decision that awaits its outcome, or None if it is settled or cancelled."""
        if (entry := self.pending.get(decision) or self.lapsed.get(decision)) is not None:
            _, arm, probability, _ = ENTRY.unpack(entry)
            return None if arm == _CANCELLED else (arm, probability)
        if decision > self.granted:
            raise InvalidInput("decision", f"{decision} is unknown; this learner has granted {self.granted}")
        if decision <= self.forgotten:
            raise InvalidInput("decision", f"{decision} is too old to change; it stands as it was settled or charged")
        return None

    def settle(self, decision: int, arm: int, reward: float, consumption: Sequence[float]) -> bool:
        """Replace the reservation of a decision that `find` has found, or its charge if it is late (returns True)."""
        late = self.pending.pop(decision, None) is None
        if late:
            del self.lapsed[decision]
            self.expired -= 1
        for i, need in self._need(arm):
            self._set_free(i, _add(self.free[i], need))
            if late:
                self.spent[i] = _subtract(self.spent[i], need)
        for i, amount in amounts_of(consumption):
            self.spent[i] = _add(self.spent[i], amount)
            self._set_free(i, _subtract(self.free[i], amount))
        if reward:
            self.reward = _add(self.reward, exact(reward))
        return late

    def cancel(self, decision: int, arm: int) -> bool:
        """Like `settle`, with nothing earned or used."""
        late = self.settle(decision, arm, 0.0, ())
        self._remember(decision, ENTRY.pack(decision, _CANCELLED, 0, 0))
        return late

    def expire(self, now: float) -> list[tuple[int, int]]:
        """Charge in full the oldest decisions whose deadline has come, and return their ids and arms."""
        expired = []
        while self.pending and now >= self._next_deadline:
            decision, arm, _, self._next_deadline = ENTRY.unpack(next(iter(self.pending.values())))
            if now >= self._next_deadline:
                self._remember(decision, self.pending.pop(decision))
                for i, need in self._need(arm):
                    self.spent[i] = _add(self.spent[i], need)
                self.expired += 1
                expired.append((decision, arm))
        return expired

    def top_up(self, amounts: Sequence[float]) -> None:
        for i, amount in amounts_of(amounts):
            self.budgets[i] = _add(self.budgets[i], amount)
            self._set_free(i, _add(self.free[i], amount))

    def saved(self) -> tuple[dict[str, Any], bytes]:
        """The totals, for JSON, and the entries."""
        totals = {name: list(map(str, getattr(self, name))) for name in ("budgets", "spent", "free")}
        counts = {"granted": self.granted, "expired": self.expired, "forgotten": self.forgotten}
        entries = b"".join(self.pending.values()) + b"".join(self.lapsed.values())
        return {**totals, **counts, "reward": str(self.reward), "pending": len(self.pending)}, entries

    def restore(self, totals: dict[str, Any], entries: bytes) -> None:
        """Raises ValueError and the like at anything that `saved` cannot have given."""
        for i, (budget, spent, free) in enumerate(zip(totals["budgets"], totals["spent"], totals["free"], strict=True)):
            self.budgets[i], self.spent[i] = Decimal(budget), Decimal(spent)
            self._set_free(i, Decimal(free))
        self.reward = Decimal(totals["reward"])
        self.granted, self.expired, self.forgotten = (int(totals[name]) for name in ("granted", "expired", "forgotten"))
        rows: Iterator[tuple[int, int, float, float]] = ENTRY.iter_unpack(entries)
        for position, row in enumerate(rows):
            is_pending = position < totals["pending"]
            if not (0 if is_pending else _CANCELLED) <= row[1] < len(self._needs):
                raise ValueError("a decision's arm is out of range")
            (self.pending if is_pending else self.lapsed)[row[0]] = ENTRY.pack(*row)

    def _need(self, arm: int) -> Amounts:
        if (need := self._exact_needs.get(arm)) is None:
            need = self._exact_needs[arm] = amounts_of(self._needs[arm].tolist())
        return need

    def _set_free(self, i: int, amount: Decimal) -> None:
        self.free[i] = amount
        nearest = float(amount)
        self.available[i] = nearest if nearest > self._greatest[i] else float_within(amount)

    def _remember(self, decision: int, entry: bytes) -> None:
        self.lapsed[decision] = entry
        if len(self.lapsed) > REMEMBERED:
            self.forgotten = max(self.forgotten, self.lapsed.popitem(last=False)[0])
