"""Mehrotra's primal-dual interior-point method, for the degenerate games on which ascent crawls.

With probabilities p, their reduced prices z, slacks w, multipliers λ and a level ν, it follows

    φ′(p) + Aᵀλ − ν = z,    A·p + w = 0,    Σp = 1,    p·z = w·λ = μ

as μ falls to 0. It needs neither an interior nor a finite dual optimum, and takes a few dozen steps on any game.
"""

import contextlib
import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.driver import Driver
from hannan.games.selection.spread.cholesky import factorise, substitute
from hannan.games.selection.spread.problem import Attempt, Constraints, Problem

_MAX_STEPS = 150
_AIM = 1e-3  # of the error allowed: the last steps are the quick ones, and they pin down the distribution itself
_PATIENCE = 40
_RIDGE = 1e-15
_STUCK = 1e-2
# Beside huge entries, tiny probabilities matter and multipliers are huge. A path that starts higher reaches them.
_HEIGHTS = (1.0, 1e4, 1e8, 1e12)

# Takes a Gram matrix, and returns what overwrites a vector with the solution of the equations for it.
Factoriser = Callable[[Floats], Callable[[Floats], None]]


class _OutOfTime(Exception):
    """The time limit came in the middle of a step."""


class Point(NamedTuple):
    """A point or a step. `primal` is p then w, and `dual` is z then λ."""

    primal: Floats
    dual: Floats
    level: float


def follow_path(problem: Problem, rounds: int) -> Attempt:
    """Take up to `rounds` Newton steps."""
    record, factoriser = _Record(problem), partial(_factorised, problem.driver)
    # A breakdown ends its path, and the certificate has the last word.
    with np.errstate(all="ignore"), contextlib.suppress(_OutOfTime):
        for height in _HEIGHTS:
            point, least, idle = _start(problem, height), math.inf, 0
            for _ in range(_MAX_STEPS):
                gains, prices, error = record.judge(point)
                best = record.best
                if best.rounds >= rounds or not problem.driver.proceed("interior point", best.rounds):
                    return best
                idle = idle + 1 if error >= 0.9 * least else 0
                least = min(least, error)
                if best.error <= _AIM or not math.isfinite(error) or idle >= (3 if least <= 1 else _PATIENCE):
                    break
                derivatives = problem.measure.derivatives(point.primal[: len(prices)])
                point = advance(problem.constraints, point, gains, prices, derivatives, factoriser)
            if record.best.error <= _STUCK:
                break
    return record.best


class _Record:
    """The best distribution and the best bound so far, which need not come from the same point."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._figures: tuple[Floats, float] | None = None
        self.best = Attempt(np.empty(0), math.inf, np.empty(0), -math.inf, 0)

    def judge(self, point: Point) -> tuple[Floats, Floats, float]:
        """Take note of a point, and return its gains, its prices and its error."""
        problem, best = self._problem, self.best
        constraints, measure = problem.constraints, problem.measure
        table, multipliers = point.primal[: constraints.columns], point.dual[constraints.columns :]
        gains, prices = constraints.gains(table), np.zeros(len(table))
        constraints.add_prices(multipliers, prices)
        bound = measure.respond(prices.copy())
        if math.inf > bound > best.bound:
            best = best._replace(multipliers=multipliers.copy(), bound=bound)
        total = table.sum()
        figures = gains / total, measure.concentration(table / total)
        # A better bound can show that the best distribution so far owed its spread to a tiny gap.
        error, least = (problem.error(g, c, abs(c - best.bound)) for g, c in (figures, self._figures or figures))
        if error <= least:
            best, self._figures, least = best._replace(probabilities=table / total), figures, error
        self.best = best._replace(error=least, rounds=best.rounds + 1)
        return gains, prices, error


def _start(problem: Problem, height: float) -> Point:
    """Profiles with huge regrets start out unlikely, so that every constraint starts out nearly met."""
    constraints = problem.constraints
    table = 1 / (1 + constraints.regrets())
    table /= table.sum()
    primal = np.concatenate([table, np.abs(constraints.gains(table)) + 0.01 * constraints.rows / constraints.columns])
    return Point(primal, height * problem.measure.barrier / constraints.columns / primal, 0.0)


def _factorised(driver: Driver, gram: Floats) -> Callable[[Floats], None]:
    np.fill_diagonal(gram, gram.diagonal() * (1 + _RIDGE))
    if not factorise(gram, driver):
        raise _OutOfTime
    return partial(substitute, gram)


def advance(
    constraints: Constraints, point: Point, gains: Floats, prices: Floats,
    derivatives: tuple[Floats, Floats | float], factoriser: Factoriser,
) -> Point:  # fmt: skip
    """A step that predicts how far μ can fall, and then one that aims there. It works on Decimals as well."""
    columns, (slopes, curvatures) = constraints.columns, derivatives
    primal, dual, level = point
    table, stiffness = primal[:columns], dual / primal
    equations = _Equations(constraints, 1 / (curvatures + stiffness[:columns]), stiffness[columns:], factoriser)
    table_per_level, multipliers_per_level = equations.solve(np.ones_like(table), np.zeros_like(gains))
    residual = level - prices - slopes

    def towards(products: Floats | float) -> tuple[Point, float]:
        """The Newton step to primal·dual = products, and the longest multiple of it that stays positive."""
        pull, push = products / primal, (products / dual)[columns:]
        moved, raised = equations.solve(residual + pull[:columns], -gains - push)
        rise = (1 - table.sum() - moved.sum()) / table_per_level.sum()
        moved += rise * table_per_level
        raised += rise * multipliers_per_level
        step = Point(
            np.concatenate([moved, push - primal[columns:] - raised / stiffness[columns:]]),
            np.concatenate([pull[:columns] - dual[:columns] - stiffness[:columns] * moved, raised]),
            rise,
        )
        return step, 1 / max(1e-9, -(step.primal / primal).min(), -(step.dual / dual).min())

    step, reach = towards(0)
    now, reach = primal @ dual, min(reach, 1)
    predicted = (primal + reach * step.primal) @ (dual + reach * step.dual)
    step, reach = towards((predicted / now) ** 3 * now / len(primal) - step.primal * step.dual)
    reach = min(1, reach * 99 / 100)
    return Point(primal + reach * step.primal, dual + reach * step.dual, level + reach * step.level)


class _Equations:
    """x/softness + Aᵀy = f and A·x − y/stiffness = g, reduced to whichever of x and y is shorter, and factorised."""

    def __init__(self, constraints: Constraints, softness: Floats, stiffness: Floats, factoriser: Factoriser) -> None:
        self._constraints, self._softness, self._stiffness = constraints, softness, stiffness
        gram = constraints.column_gram(stiffness) if constraints.by_columns else constraints.row_gram(softness)
        diagonal = np.abs(gram.diagonal()) + 1 / (softness if constraints.by_columns else stiffness)
        np.fill_diagonal(gram, diagonal)
        self._substitute = factoriser(gram)

    def solve(self, f: Floats, g: Floats) -> tuple[Floats, Floats]:
        """Overwrites `f`."""
        constraints = self._constraints
        if constraints.by_columns:
            constraints.add_prices(g * self._stiffness, f)
            self._substitute(f)
            return f, (constraints.gains(f) - g) * self._stiffness
        y = constraints.gains(self._softness * f) - g
        self._substitute(y)
        constraints.add_prices(-y, f)
        f *= self._softness
        return f, y
