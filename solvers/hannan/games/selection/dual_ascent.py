"""The problem that every spread selection comes to, and projected L-BFGS on its dual (Liu and Nocedal, 1989):

    minimise Σφ(p) over distributions p    subject to    A·p ≤ 0

The ascent holds one table, and settles most games in a few dozen passes over them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from hannan.games.measures import Measure
from hannan.games.pricing import Multipliers
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import DEFAULT_ROUNDS, RELATIVE_TOLERANCE
from hannan.optimize.matrices import Dense
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel
from hannan.runtime.memory import fits_memory, require_memory

ALGORITHM = "l-bfgs"
MEMORY = 12
_FIRST_REVIEW = 32
_BACKTRACKS = 16
_CLIFF = 1e3
_STEPS = 20  # what the interior-point method usually takes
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


def patience_against(constraints: Constraints, order: int, gram_work: float) -> float:
    """The passes that cost as much as the interior-point method, with this many equations and ns to set them up.

    It goes by sizes alone, so that the answer doesn't depend on the clock.
    """
    step = 300_000 + order**3 / 150 + gram_work + 6 * constraints.pass_work + 100 * order + 100 * constraints.columns
    passes = _STEPS * step / (20_000 + constraints.pass_work + 30 * constraints.rows)
    return min(passes, DEFAULT_ROUNDS) if fits_memory(8 * order**2) else DEFAULT_ROUNDS


@single_threaded()
def ascend(problem: Problem, aim: float, rounds: int, patience: float) -> Attempt:
    """Climb to an error of `aim` in up to `rounds` passes, unless that looks more than `patience` passes away."""
    constraints, measure = problem.constraints, problem.measure
    size = 8 * (constraints.columns + (2 * MEMORY + 10) * constraints.rows)
    require_memory(size, "select", f"the max-{measure.select} equilibrium of this game")
    table = np.empty(constraints.columns)
    history = np.zeros((2, MEMORY, constraints.rows))
    scratch, direction = np.empty((2, MEMORY)), np.empty(constraints.rows)
    best = multipliers = np.zeros(constraints.rows)
    bound = problem.respond(multipliers, table)
    gains = constraints.times(table)
    least = reviewed = math.inf
    done, remembered, review = 1, 0, max(_FIRST_REVIEW, patience / 16)
    while True:
        error = problem.error(gains, bound, float(multipliers @ np.abs(gains)))
        if error < least:
            least, best = error, multipliers
        if done >= review:
            rate = math.log(reviewed / least) / (review / 2) if least > aim else math.inf
            if rate * patience <= math.log(max(least / aim, 1)):
                break
            reviewed, review = least, 2 * review
        if least <= aim or done >= rounds or not problem.driver.proceed("dual ascent", done):
            break
        step = measure.unit(bound) / (constraints.rows * max(1.0, float(gains.max())))
        _direction(multipliers, gains, history, remembered, step, scratch, direction)
        length = 1.0
        for backtrack in range(min(_BACKTRACKS, rounds - done)):
            trial = np.maximum(multipliers + length * direction, 0)
            value = problem.respond(trial, table)
            slopes = constraints.times(table)
            done += 1
            move = trial - multipliers
            first, last = float(gains @ move), float(slopes @ move)
            # Near the top, slopes still show a rise that rounding hides in the values.
            rose = value - bound >= 1e-4 * first or (last > -0.8 * first and value >= bound - 1e-14 * abs(bound))
            if first > 0 and rose:
                break
            length *= 0.1 if backtrack or first <= max(last, 0) else min(0.5, max(0.05, first / (first - last)))
        else:
            if not remembered:
                break
            remembered = 0
            continue
        history[0, remembered % MEMORY], history[1, remembered % MEMORY] = move, gains - slopes
        # Once a huge entry has lost its probability, its curvature says nothing about the rest.
        remembered = 0 if first > _CLIFF * (value - bound) > _CLIFF * 1e-12 * abs(bound) else remembered + 1
        multipliers, bound, gains = trial, value, slopes
    if least > aim:
        bound = problem.respond(best, table)
    return Attempt(table, least, best, bound, done)


@kernel
def _direction(
    multipliers: Floats, gains: Floats, history: Floats, remembered: int, step: float, scratch: Floats, out: Floats
) -> None:
    """The two-loop recursion, on the multipliers that are free to move. `history` holds moves and changes of slope."""
    rows, kept = len(gains), min(remembered, MEMORY)
    for r in range(rows):
        out[r] = gains[r] if multipliers[r] > 0 or gains[r] > 0 else 0.0
    scaled = False
    for age in range(kept):
        slot = (remembered - 1 - age) % MEMORY
        move, change = history[0, slot], history[1, slot]
        curvature = square = length = along = 0.0
        for r in range(rows):
            free = 1.0 if (multipliers[r] > 0) | (gains[r] > 0) else 0.0
            curvature += free * move[r] * change[r]
            square += free * change[r] * change[r]
            length += free * move[r] * move[r]
            along += move[r] * out[r]
        usable = curvature > 1e-8 * math.sqrt(square * length)
        scratch[0, age] = 1 / curvature if usable else 0.0
        scratch[1, age] = share = along * scratch[0, age]
        if usable and not scaled:
            step, scaled = curvature / square, True
        for r in range(rows):
            out[r] -= share * change[r] if (multipliers[r] > 0) | (gains[r] > 0) else 0.0
    for r in range(rows):
        out[r] *= step
    for age in range(kept - 1, -1, -1):
        slot = (remembered - 1 - age) % MEMORY
        move, change = history[0, slot], history[1, slot]
        along = 0.0
        for r in range(rows):
            along += change[r] * out[r]
        share = scratch[1, age] - along * scratch[0, age]
        for r in range(rows):
            out[r] += share * move[r] if (multipliers[r] > 0) | (gains[r] > 0) else 0.0
