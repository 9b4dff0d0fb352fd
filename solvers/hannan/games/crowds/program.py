"""The LP over count vectors: its constraints, and what a solution proves.

    minimise Σ p·sign·quantity    subject to    Σ p·gain ≤ ε for each group's deviations,    Σ p = 1,    p ≥ 0

Any multipliers give a price to every count vector. By weak duality the least price is a bound, whoever found them.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from hannan.games.crowds.table import CountTable
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding, Objective
from hannan.optimize.highs import Nonzeros
from hannan.optimize.tolerances import SUM_ROUNDING
from hannan.runtime.memory import require_memory

ALGORITHM = "count-vectors"

_STRETCHES = 1 + 1e-14, 1 + 1e-12, 1 + 1e-10, 1 + 1e-8


class Constraints(NamedTuple):
    """entries·x ≤ limits, in ordinary differences. Each group's deviations begin at its row in `starts`.

    The variables are some count vectors' probabilities and, for an ε-CE, each recommendation's best gain.
    """

    entries: Nonzeros
    limits: Floats
    variables: int
    starts: list[int]
    totals: Ints  # the rows that ε limits


class CountProgram:
    """With a sign of 0, any equilibrium will do. The task's tolerances do not include `epsilon`."""

    def __init__(self, task: Task, table: CountTable, sign: float, epsilon: float) -> None:
        self.task, self.table, self.sign, self.epsilon = task, table, sign, epsilon
        self.ends = float(table.quantity.min()), float(table.quantity.max())
        self.usual = float(task.units.scales[list(table.summed) or slice(None)].mean())
        self.prices, self._scales = np.empty(table.size), task.units.scales[table.firsts]
        self.entries_a_column = sum(len(a.counts) * min(len(a.counts), len(a.players)) for a in table.axes)

    def resolution(self, value: float) -> float:
        """A value is wanted to a millionth of this: its distance from 0 or from an end of the quantity's range."""
        return max(min(abs(value - origin) for origin in (0, *self.ends)), self.usual)

    def constraints(self, columns: Ints) -> Constraints:
        has_swaps, count = self.task.options.concept.has_swaps, len(columns)
        require_memory(100 * count * self.entries_a_column, "game", f"its LP has {count:,} count vectors", count)
        parts, limits, starts, totals, variables = [], list[float](), [], [], count
        for axis, scale in zip(self.table.axes, self._scales, strict=True):
            (places, told, gains), n, first = self.table.gains(axis, columns), len(axis.counts), len(limits)
            if not has_swaps:
                summed = np.zeros((count, n))
                np.add.at(summed, places, gains)
                places, told, gains = np.arange(count), np.zeros(count, np.int64), summed
            parts.append(((first + n * told[:, None] + np.arange(n)).ravel(), places.repeat(n), gains.ravel() / scale))
            rows = np.arange(first, first + n ** (1 + has_swaps))
            if has_swaps and self.epsilon:
                parts.append((rows, variables + (rows - first) // n, np.full(n * n, -1.0)))
                parts.append((np.full(n, rows[-1] + 1), variables + np.arange(n), np.ones(n)))
                limits, variables, rows = limits + [0.0] * len(rows), variables + n, rows[-1:] + 1
            limits += [self.epsilon / scale] * len(rows)
            starts.append(first)
            totals.append(rows)
        entries = Nonzeros(*map(np.concatenate, zip(*parts, strict=True)))
        entries = Nonzeros(*(each[entries.values != 0] for each in entries))
        return Constraints(entries, np.array(limits), variables, starts, np.concatenate(totals))

    def multipliers(self, constraints: Constraints, duals: Floats) -> list[Floats]:
        """A matrix of swaps for each group, from a number for each row."""
        power, widths = 1 + self.task.options.concept.has_swaps, [len(axis.counts) for axis in self.table.axes]
        return [
            np.broadcast_to(np.maximum(duals[first : first + n**power], 0).reshape(-1, n), (n, n))
            for first, n in zip(constraints.starts, widths, strict=True)
        ]

    def price(self, multipliers: list[Floats], centre: float, unit: float, stretch: float = 1.0) -> tuple[float, float]:
        """Fill in `prices`, in `unit`s from `centre`. Returns the bound, and the one that a least price of 0 gives."""
        np.multiply(np.subtract(self.table.quantity, centre, out=self.prices), self.sign / unit, out=self.prices)
        relief = 0.0
        for axis, own, scale in zip(self.table.axes, multipliers, self._scales / stretch, strict=True):
            self.table.add_prices(axis, own / scale, self.prices)
            relief += self.epsilon / scale * own.sum(axis=1).max()
        lower = self.sign * centre + unit * (self.prices.min() - relief)
        return lower - SUM_ROUNDING * max(abs(centre) - abs(lower), 0), self.sign * centre - unit * relief

    def tightened(self, bound: float, value: float, multipliers: list[Floats], centre: float, unit: float) -> float:
        """Where a huge value and a huge gain cancel, rounding weakens a bound. Slightly greater multipliers mend it."""
        for stretch in _STRETCHES if self.sign else ():
            if self.sign * value - bound > RELATIVE_TOLERANCE / 2 * self.resolution(value):
                bound = max(bound, self.price(multipliers, centre, unit, stretch)[0])
        return bound

    def finding(self, columns: Ints, probabilities: Floats, bound: float, rounds: int) -> Finding:
        task, table = self.task, self.table
        answer = table.distribution(columns, probabilities)
        certificate = dataclasses.replace(task, tolerances=task.tolerances + self.epsilon).certify(answer)
        if not self.sign:
            return Finding(answer, certificate, ALGORITHM, rounds)
        terms = certificate.values[list(table.summed)] if table.summed else np.array([table.mean(answer)])
        tolerance = max(RELATIVE_TOLERANCE * self.resolution(terms.sum()), SUM_ROUNDING * np.abs(terms).sum())
        objective = Objective(table.name, float(terms.sum()), float(self.sign * bound), float(tolerance))
        return Finding(answer, certificate, ALGORITHM, rounds, objective=objective)
