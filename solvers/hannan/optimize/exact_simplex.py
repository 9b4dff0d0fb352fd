"""Pivoting with no rounding, on {x ≥ 0: A·x ≤ b} for whole A and b ≥ 0.

This is Edmonds's integer pivoting: a tableau holds whole numbers over one common denominator, the basis's determinant.
Ties in the ratio test go by the lexicographic rule, as if b were b + (ε, ε², …), so that no path cycles.
Labels number the variables x, and then the constraints' slacks.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import exact

Integers = NDArray[Any]  # Python's own, of any size
Numbers = NDArray[Any]  # those, or floats
Flags = NDArray[np.bool_]

_LARGEST_DENOMINATOR = 10**6
_LARGEST_NUMERATOR = 2**50


def common_denominator(values: Floats) -> int:
    """That of the simple fractions, such as 1/3 and 0.1, of which these are the nearest floats; 0 if they are not."""
    common, largest = 1, float(np.abs(values).max()) or 1.0
    while common * largest < _LARGEST_NUMERATOR and common < _LARGEST_NUMERATOR:
        misses = np.rint(values * common) / common != values
        if not misses.any():
            return common
        value = float(values.flat[misses.argmax()])
        fraction = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
        if float(fraction) != value or common % fraction.denominator == 0:
            break
        common = math.lcm(common, fraction.denominator)
    return 0


def as_integers(values: Floats, denominator: int) -> Integers:
    """The values times their common denominator or, if that is 0, times a power of two."""
    if denominator:
        return np.rint(values * denominator).astype(np.int64).astype(object)
    mantissas, exponents = np.frexp(values)
    integers: Integers = (mantissas * 2**53).astype(np.int64).astype(object)
    integers <<= (exponents - exponents.min()).astype(object)
    return integers // (math.gcd(*integers.flat) or 1)


class Tableau:
    """Row r says: determinant · variable `rows[r]` = its last entry − its other entries · the variables `columns`.

    The last row says the same of the objective. `work` counts, roughly, the nanoseconds that pivots have taken.
    """

    def __init__(self, matrix: Integers, limits: Integers | int, objective: Integers | int) -> None:
        height, width = matrix.shape
        self.entries = np.zeros((height + 1, width + 1), dtype=object)
        self.entries[:-1, :-1], self.entries[:-1, -1], self.entries[-1, :-1] = matrix, limits, -objective
        self.rows, self.columns = np.arange(width, width + height), np.arange(width)
        self.determinant, self.work = 1, 0

    def pivot(self, row: int, column: int) -> None:
        across, down = self.entries[row].copy(), self.entries[:, column].copy()
        pivot = across[column]
        entries = (self.entries * pivot - np.outer(down, across)) // self.determinant
        entries[row], entries[:, column] = across, -down
        entries[row, column] = self.determinant
        self.entries, self.determinant = entries if pivot > 0 else -entries, abs(pivot)
        self.rows[row], self.columns[column] = self.columns[column], self.rows[row]
        self.work += 20_000 + entries.size * (100 + pivot.bit_length() ** 2 // 400)

    def enter(self, label: int) -> int:
        """Bring a variable into the basis, and return the label that leaves."""
        column = self.columns.tolist().index(label)
        self.pivot(leaving_row(self.entries, self.rows, self.columns, column), column)
        return int(self.columns[column])

    def improve(self) -> bool:
        """Take a step of the simplex method towards the greatest objective, and say whether there was one."""
        column = int(self.entries[-1, :-1].argmin())
        if self.entries[-1, column] >= 0:
            return False
        self.enter(int(self.columns[column]))
        return True

    def reach(self, wanted: Flags) -> None:
        """Make these labels basic, as far as their columns are independent."""
        while (place := exchange(self.entries, self.rows, self.columns, wanted))[0] >= 0:
            self.pivot(*place)

    def solution(self) -> Integers:
        """The value of each label's variable, times the determinant."""
        values = np.zeros(len(self.rows) + len(self.columns), dtype=object)
        values[self.rows] = self.entries[:-1, -1]
        return values


@exact
def leaving_row(entries: Numbers, rows: Ints, columns: Ints, column: int) -> int:
    """The row with the lexicographically least ratio, or −1 if none limits the column."""
    best = -1
    for row in range(len(rows)):
        if best < 0:
            best = row if entries[row, column] > 0 else -1
            continue
        lead = entries[best, -1] * entries[row, column] - entries[row, -1] * entries[best, column]
        if (
            lead >= 0
            and entries[row, column] > 0
            and (lead > 0 or _wins_tie(entries, rows, columns, column, row, best))
        ):
            best = row
    return best


@exact
def _wins_tie(entries: Numbers, rows: Ints, columns: Ints, column: int, first: int, second: int) -> bool:
    """Whether the first row's ratio is the less in the first slack's column where the two differ."""
    slacks, decider, wins = len(columns), len(columns) + len(rows), False
    for row in (first, second):
        if slacks <= rows[row] < decider:
            decider, wins = rows[row], row == second
    for j in range(len(columns)):
        if slacks <= columns[j] < decider:
            lead = entries[second, j] * entries[first, column] - entries[first, j] * entries[second, column]
            if lead != 0:
                decider, wins = columns[j], lead > 0
    return wins


@exact
def exchange(entries: Numbers, rows: Ints, columns: Ints, wanted: Flags) -> tuple[int, int]:
    """The row and column of a pivot that makes another wanted label basic; the row is −1 if there is none."""
    for column in range(len(columns)):
        best = -1
        for row in range(len(rows) if wanted[columns[column]] else 0):
            if not wanted[rows[row]] and abs(entries[row, column]) > (abs(entries[best, column]) if best >= 0 else 0):
                best = row
        if best >= 0:
            return best, column
    return -1, -1
