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
_ZERO = Decimal(0)
_TOTALS = "budgets", "spent", "free", "renewed", "earlier"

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
    """A pull reserves what it needs until it is settled, or charged in full for want of an outcome.

    `budgets`, `spent` and `free` are the current period's. A pull of an earlier period changes only `earlier`.
    """

    def __init__(self, budgets: Floats) -> None:
        self.renewed = [exact(budget) for budget in budgets.tolist()]  # what each period starts with
        self.budgets = list(self.renewed)
        self.spent = [Decimal(0)] * len(budgets)
        self.earlier = list(self.spent)
        self.free = list(self.budgets)  # neither spent nor reserved
        self.reward = Decimal(0)
        # `free`, and that with what is reserved, as floats that compare exactly with any need up to `_greatest`.
        self.available, self.unspent = np.array(budgets), np.array(budgets)
        self._greatest = [math.inf] * len(budgets)

    def expect(self, needs: Floats) -> None:
        """No pull will need more than the most in these rows."""
        self._greatest = needs.max(axis=0).tolist()
        for i in range(len(self.budgets)):
            self._set(i, self.free[i], self.spent[i])

    def reserve(self, need: Amounts) -> None:
        """It must fit."""
        for i, amount in need:
            self.free[i] = free = _subtract(self.free[i], amount)
            self.available[i] = nearest if (nearest := float(free)) > self._greatest[i] else float_within(free)

    def charge(self, need: Amounts, is_current: bool) -> None:
        """Count a reservation as spent."""
        for i, amount in need:
            if is_current:
                self._set(i, self.free[i], _add(self.spent[i], amount))
            else:
                self.earlier[i] = _add(self.earlier[i], amount)

    def settle(self, need: Amounts, is_current: bool, late: bool, consumption: Sequence[float]) -> None:
        """Replace a reservation with its outcome or, if that is `late`, the charge."""
        held = dict(need)
        for i, value in enumerate(consumption or [0.0] * len(self.budgets)):
            if value or i in held:
                amount = exact(value) if value else _ZERO
                change = _subtract(amount, held.get(i, _ZERO))
                if is_current:
                    self._set(i, _subtract(self.free[i], change), _add(self.spent[i], change if late else amount))
                else:
                    self.earlier[i] = _add(self.earlier[i], change if late else amount)

    def earn(self, reward: float) -> None:
        self.reward = _add(self.reward, exact(reward))

    def top_up(self, amounts: Sequence[float]) -> None:
        for i, amount in amounts_of(amounts):
            self._change_budget(i, amount)

    def set_budgets(self, budgets: Sequence[float]) -> None:
        """For this period, in place of its top-ups too, and for those to come."""
        self.renewed = list(map(exact, budgets))
        for i, budget in enumerate(self.renewed):
            self._change_budget(i, _subtract(budget, self.budgets[i]))

    def renew(self) -> None:
        self.earlier, self.budgets = list(map(_add, self.earlier, self.spent)), list(self.renewed)
        for i, budget in enumerate(self.budgets):
            self._set(i, budget, _ZERO)

    @property
    def total_spent(self) -> Floats:
        return np.array(list(map(_add, self.earlier, self.spent)), float)

    def saved(self) -> dict[str, Any]:
        """The totals, for JSON."""
        totals = {name: list(map(str, getattr(self, name))) for name in _TOTALS}
        return {**totals, "reward": str(self.reward)}

    def restore(self, totals: dict[str, Any]) -> None:
        """Raises ValueError and the like at anything that `saved` cannot have given."""
        for name in _TOTALS:
            if name in totals or name not in ("renewed", "earlier"):  # format 1 had no periods
                amounts = zip(totals[name], self.budgets, strict=True)
                setattr(self, name, [Decimal(amount) for amount, _ in amounts])
        self.reward = Decimal(totals["reward"])
        for i in range(len(self.budgets)):
            self._set(i, self.free[i], self.spent[i])

    def _change_budget(self, i: int, change: Decimal) -> None:
        self.budgets[i] = _add(self.budgets[i], change)
        self._set(i, _add(self.free[i], change), self.spent[i])

    def _set(self, i: int, free: Decimal, spent: Decimal) -> None:
        self.free[i], self.spent[i], greatest = free, spent, self._greatest[i]
        self.available[i] = within = nearest if (nearest := float(free)) > greatest else float_within(free)
        if (unspent := _subtract(self.budgets[i], spent)) != free:
            within = nearest if (nearest := float(unspent)) > greatest else float_within(unspent)
        self.unspent[i] = within
