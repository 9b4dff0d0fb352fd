"""Exact accounts of budgets. It knows nothing of policies.

A number counts as the shortest decimal that prints it, so a million times 0.01 is exactly 10,000.
"""

import math
from collections.abc import Sequence
from decimal import Context, Decimal
from typing import Any

import numpy as np

from hannan.model.arrays import Floats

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


def balances(totals: dict[str, Any]) -> tuple[Floats, Floats, Floats]:
    """The budgets, what is spent and what is reserved, from a ledger's `saved` totals."""
    budgets, spent, free = (list(map(Decimal, totals[name])) for name in ("budgets", "spent", "free"))
    limits, used, held = np.array([budgets, spent, list(map(_subtract, map(_subtract, budgets, spent), free))], float)
    within = np.array([amount >= 0 for amount in free], dtype=bool)
    # The floats keep the exact totals' promise too, although 0.1 + 0.2 > 0.3.
    while (over := (used + held > limits) & within & (held > 0)).any():
        held[over] = np.maximum(held - np.spacing(limits) / 2, 0)[over]
    return limits, used, held


class Ledger:
    """A pull reserves its arm's `needs` until it is settled, or charged in full for want of an outcome."""

    def __init__(self, budgets: Floats, needs: Floats) -> None:
        self.budgets = [exact(budget) for budget in budgets.tolist()]
        self.spent = [Decimal(0)] * len(budgets)
        self.free = list(self.budgets)  # neither spent nor reserved
        self.reward = Decimal(0)
        self.available = np.array(budgets)  # `free`, as floats that compare exactly with needs
        self._needs = needs
        self._exact_needs: dict[int, Amounts] = {}
        self._greatest: list[float] = needs.max(axis=0).tolist()

    @property
    def unspent(self) -> list[Decimal]:
        return list(map(_subtract, self.budgets, self.spent))

    def reserve(self, arm: int) -> None:
        """The arm must fit."""
        for i, need in self._need(arm):
            self._set_free(i, _subtract(self.free[i], need))

    def charge(self, arm: int) -> None:
        """Count a reservation as spent."""
        for i, need in self._need(arm):
            self.spent[i] = _add(self.spent[i], need)

    def settle(self, arm: int, late: bool, reward: float, consumption: Sequence[float]) -> None:
        """Replace a reservation with its outcome or, if that is `late`, the charge."""
        for i, need in self._need(arm):
            self._set_free(i, _add(self.free[i], need))
            if late:
                self.spent[i] = _subtract(self.spent[i], need)
        for i, amount in amounts_of(consumption):
            self.spent[i] = _add(self.spent[i], amount)
            self._set_free(i, _subtract(self.free[i], amount))
        if reward:
            self.reward = _add(self.reward, exact(reward))

    def top_up(self, amounts: Sequence[float]) -> None:
        for i, amount in amounts_of(amounts):
            self.budgets[i] = _add(self.budgets[i], amount)
            self._set_free(i, _add(self.free[i], amount))

    def saved(self) -> dict[str, Any]:
        """The totals, for JSON."""
        totals = {name: list(map(str, getattr(self, name))) for name in ("budgets", "spent", "free")}
        return {**totals, "reward": str(self.reward)}

    def restore(self, totals: dict[str, Any]) -> None:
        """Raises ValueError and the like at anything that `saved` cannot have given."""
        for i, (budget, spent, free) in enumerate(zip(totals["budgets"], totals["spent"], totals["free"], strict=True)):
            self.budgets[i], self.spent[i] = Decimal(budget), Decimal(spent)
            self._set_free(i, Decimal(free))
        self.reward = Decimal(totals["reward"])

    def _need(self, arm: int) -> Amounts:
        if (need := self._exact_needs.get(arm)) is None:
            need = self._exact_needs[arm] = amounts_of(self._needs[arm].tolist())
        return need

    def _set_free(self, i: int, amount: Decimal) -> None:
        self.free[i] = amount
        nearest = float(amount)
        self.available[i] = nearest if nearest > self._greatest[i] else float_within(amount)
