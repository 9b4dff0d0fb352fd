"""The problem that every spread selection comes to: least concentration over distributions p with A·p ≤ 0."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.driver import Driver
from hannan.games.options import RELATIVE_TOLERANCE
from hannan.games.selection.spread.measures import Measure
from hannan.games.task import Task

_FINEST_GAP = 1e-13


class Constraints(ABC):
    """The matrix A, in units where ordinary entries are near 1. It is applied, and seldom stored.

    Attributes:
        by_columns: whether Newton's equations are smaller by columns. If so `column_gram` serves, else `row_gram`.
        pass_work, gram_work: rough nanoseconds for `gains` and `add_prices` together, and for a Gram matrix.
    """

    rows: int
    columns: int
    by_columns: bool = False
    pass_work: float
    gram_work: float

    @abstractmethod
    def gains(self, probabilities: Floats) -> Floats:
        """A·p: what each deviation gains."""

    @abstractmethod
    def add_prices(self, multipliers: Floats, prices: Floats) -> None:
        """Add Aᵀ·multipliers to `prices`."""

    @abstractmethod
    def excess(self, gains: Floats) -> float:
        """The largest of the players' gaps, each as a multiple of its tolerance."""

    @abstractmethod
    def regrets(self) -> Floats:
        """Roughly the largest positive entry of each column."""

    def row_gram(self, weights: Floats) -> Floats:
        """A·diag(weights)·Aᵀ, on and above the diagonal."""
        raise NotImplementedError

    def column_gram(self, weights: Floats) -> Floats:
        """Aᵀ·diag(weights)·A."""
        raise NotImplementedError


class Stored(Constraints):
    """A matrix that is written out, whose rows may each gain `allowed`."""

    def __init__(self, matrix: Floats, allowed: float) -> None:
        self._matrix, self._allowed = matrix, allowed
        self.rows, self.columns = matrix.shape
        self.by_columns = self.columns < self.rows
        self.pass_work = matrix.size / 3
        self.gram_work = matrix.size * (2 + min(matrix.shape) / 50)

    def gains(self, probabilities: Floats) -> Floats:
        return self._matrix @ probabilities

    def add_prices(self, multipliers: Floats, prices: Floats) -> None:
        prices += multipliers @ self._matrix

    def excess(self, gains: Floats) -> float:
        return float(gains.max()) / self._allowed

    def regrets(self) -> Floats:
        return np.asarray(self._matrix.max(axis=0, initial=0))

    def row_gram(self, weights: Floats) -> Floats:
        rooted = self._matrix * np.sqrt(weights)
        return rooted @ rooted.T

    def column_gram(self, weights: Floats) -> Floats:
        rooted = self._matrix.T * np.sqrt(weights)
        return rooted @ rooted.T


@dataclass(frozen=True)
class Problem:
    constraints: Constraints
    measure: Measure
    driver: Driver

    def respond(self, multipliers: Floats, table: Floats) -> float:
        """Return the bound that these multipliers prove, and overwrite `table` with the distribution they lead to."""
        table.fill(0)
        self.constraints.add_prices(multipliers, table)
        return self.measure.respond(table)

    def error(self, gains: Floats, concentration: float, doubt: float) -> float:
        """How many times too far from the optimum a point is, whose concentration may be wrong by `doubt`."""
        return max(self.constraints.excess(gains), doubt / (RELATIVE_TOLERANCE * self.measure.unit(concentration)))


class Attempt(NamedTuple):
    """The best distribution that a method saw, its error, and multipliers that bound the concentration from below."""

    probabilities: Floats
    error: float
    multipliers: Floats
    bound: float
    rounds: int


def allowed_gaps(task: Task) -> Floats:
    """Each player's tolerance in its own units, but no finer than rounding lets a method reach."""
    return np.maximum(task.tolerances / task.units.scales, _FINEST_GAP)
