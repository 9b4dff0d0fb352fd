"""The problem that every spread selection comes to: least concentration over distributions p with A·p ≤ 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from hannan.games.measures import Measure
from hannan.games.pricing import Multipliers
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.optimize.matrices import Dense
from hannan.runtime.driver import Driver

_FINEST_GAP = 1e-13
_DUST = 1e-7  # of the largest probability


class Constraints(Protocol):
    """The matrix A, in units where ordinary entries are near 1. A product with it and Aᵀ takes about `pass_work` ns."""

    rows: int
    columns: int
    pass_work: float

    def times(self, probabilities: Floats, /) -> Floats:
        """A·p: what each deviation gains."""

    def add_transposed(self, multipliers: Floats, prices: Floats, /) -> None: ...

    def excess(self, gains: Floats) -> float:
        """The largest of the players' gaps, each as a multiple of its tolerance."""


class GameConstraints(Constraints, Protocol):
    """A concept's constraints on the profiles of a game."""

    def multipliers(self, y: Floats) -> dict[int, Multipliers]: ...

    def patience(self, profiles: int) -> float:
        """The passes of an ascent that are worth trying, when so many profiles are possible."""


class Player(NamedTuple):
    """Regrets are (values − floors)·factor. `allowed` is the tolerance, in the same units."""

    axis: int
    values: Floats
    floors: Floats
    factor: float
    allowed: float

    def regrets(self, actions: Ints | None = None) -> Floats:
        regrets = self.values.copy() if actions is None else self.values[(slice(None),) * self.axis + (actions,)]
        regrets -= self.floors
        regrets *= self.factor
        return regrets


def choosers(task: Task) -> list[Player]:
    """The players who have a choice."""
    game, scales = task.game.dense(), task.units.scales
    sign = game.sense.sign
    best = np.minimum if sign > 0 else np.maximum
    allowed = allowed_gaps(task)
    return [
        Player(i, values, best.reduce(values, axis=i, keepdims=True), sign / scales[i], allowed[i])
        for i, values in enumerate(game.array)
        if game.shape[i] > 1
    ]


class Stored(Dense):
    """A matrix that is written out, whose rows may each gain `allowed`."""

    def __init__(self, matrix: Floats, allowed: float) -> None:
        super().__init__(matrix)
        self._allowed, self.pass_work = allowed, matrix.size / 3

    def excess(self, gains: Floats) -> float:
        return float(gains.max()) / self._allowed


@dataclass(frozen=True)
class Problem:
    constraints: Constraints
    measure: Measure
    driver: Driver

    def respond(self, multipliers: Floats, table: Floats) -> float:
        """Return the bound that these multipliers prove, and overwrite `table` with the distribution they lead to."""
        table.fill(0)
        self.constraints.add_transposed(multipliers, table)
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


def without_dust(probabilities: Floats) -> Iterator[Floats]:
    """First without the traces that the methods leave where the optimum has nothing, and then as they are."""
    dust = (probabilities < _DUST * probabilities.max()) & (probabilities > 0)
    if dust.any():
        swept = np.where(dust, 0, probabilities)
        swept /= swept.sum()
        yield swept
    yield probabilities


def allowed_gaps(task: Task) -> Floats:
    """Each player's tolerance in its own units, but no finer than rounding lets a method reach."""
    return np.maximum(task.tolerances / task.units.scales, _FINEST_GAP)
