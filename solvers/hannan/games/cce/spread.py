"""The max-Gini or max-entropy CCE. A table too large to hold twenty times is finished by projected Newton steps on

    maximise over y ≥ 0    the least, over distributions p, of Σφ(p) + y·A·p

They hold one table, and equations only for the deviations that bind or are about to, which are seldom more than half.
"""

import contextlib
import math
from typing import cast

import numpy as np

from hannan.games.cce.constraints import LARGE, CoarseConstraints
from hannan.games.nash.constant_sum import is_constant_sum, require_constant_sum
from hannan.games.nash.spread import exact_equilibrium
from hannan.games.selection.dual_ascent import Attempt, Problem
from hannan.games.selection.spread import AIM, select_spread
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.results import Finding
from hannan.optimize.cholesky import factorise
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver
from hannan.runtime.memory import require_memory

STAGE = "Newton's method"
_MAX_STEPS = 300
_PATIENCE = 8
_NEWCOMERS = 16
_TRIALS = 10
_EXCHANGES = 10
_LEAST_DAMPING = 1e-14
_MINIMAX_WEIGHT = 10
_THREADED = 1500  # on smaller equations BLAS's threads get in each other's way


def select(task: Task) -> Finding:
    return select_spread(task, CoarseConstraints, _finish)


def _finish(task: Task, problem: Problem, attempt: Attempt, rounds: int) -> Attempt | None:
    constraints, y = cast(CoarseConstraints, problem.constraints), attempt.multipliers
    if constraints.columns < LARGE:
        return None
    if min(task.game.shape) > 1 and is_constant_sum(task):
        # Optimal strategies, as a CCE's multipliers, price out just the actions that no equilibrium uses.
        (first, second), (own, other) = exact_equilibrium(task).distribution.marginals(), task.units.scales
        y = _MINIMAX_WEIGHT * np.append(first, second * other / (own * require_constant_sum(task)))
    else:  # all but the largest become 0, so that the first equations are no larger than the table
        y = np.where(y >= np.sort(y)[-math.isqrt(constraints.columns // 2) :][0], y, 0)
    with single_threaded() if constraints.rows < _THREADED else contextlib.nullcontext():
        return _climb(problem, constraints, attempt.probabilities, y, rounds)


def _climb(
    problem: Problem, constraints: CoarseConstraints, table: Floats, multipliers: Floats, rounds: int
) -> Attempt:
    """Take up to `rounds` steps from these multipliers. `table` is overwritten."""
    bound, best, least = problem.respond(multipliers, table), multipliers, math.inf
    damping, idle = 1e-6, 0
    for step in range(1, min(rounds, _MAX_STEPS) + 1):
        gains = constraints.times(table)
        error = problem.error(gains, bound, abs(float(multipliers @ gains)))
        if error < least:
            least, best, idle = error, multipliers, 0
        if least <= AIM or step == rounds or idle > _PATIENCE or not problem.driver.proceed(STAGE, step):
            break
        chosen, move = _working_set(multipliers, gains), np.zeros(len(gains))
        require_memory(8 * (2 * len(chosen) ** 2 + 2 * len(table)), "select", "finishing this selection")
        problem.measure.soften(table)
        move[chosen], solved = _best_move(
            _curvature(constraints, table, chosen, damping), gains[chosen], multipliers[chosen], problem.driver
        )
        length = _step_length(problem, multipliers, move, bound, float(gains @ move), table)
        multipliers, before = np.maximum(multipliers + length * move, 0), bound
        bound = problem.respond(multipliers, table)
        idle = idle + 1 if bound - before < 1e-9 * problem.measure.unit(bound) else 0
        damping = max(damping / 10, _LEAST_DAMPING) if length >= 1 and solved else damping * (4 if length else 100)
    return Attempt(table, least, best, problem.respond(best, table), step)


def _working_set(multipliers: Floats, gains: Floats) -> Ints:
    """The rows that bind, and a few of the others that gain most."""
    binding, waiting = np.flatnonzero(multipliers), np.flatnonzero((multipliers == 0) & (gains > 0))
    return np.sort(np.append(binding, waiting[np.argsort(-gains[waiting])[: _NEWCOMERS + len(binding) // 16]]))


def _curvature(constraints: CoarseConstraints, softness: Floats, chosen: Ints, damping: float) -> Floats:
    """How fast the chosen rows' gains fall with their multipliers, while the probabilities keep a sum of 1."""
    curvature, drift = constraints.gram_of(softness, chosen), constraints.times(softness)[chosen]
    drift /= math.sqrt(softness.sum())
    for k in range(len(chosen)):
        curvature[k:, k] = curvature[k, k:] = curvature[k, k:] - drift[k] * drift[k:]
    diagonal = np.abs(curvature.diagonal())
    np.fill_diagonal(curvature, diagonal + damping * (diagonal + 1e-6 * (diagonal.mean() or 1)))
    return curvature


def _best_move(curvature: Floats, gains: Floats, multipliers: Floats, driver: Driver) -> tuple[Floats, bool]:
    """The top of the quadratic model where no multiplier is negative, and whether a few exchanges reached it."""
    free, best, most = np.ones(len(gains), dtype=bool), np.zeros(len(gains)), 0.0
    for _ in range(_EXCHANGES):
        move = np.where(free, 0, -multipliers)
        if not (solve := factorise(curvature[np.ix_(free, free)], driver, STAGE)):
            break
        move[free] = solve((gains - curvature @ move)[free]) if free.any() else 0
        del solve
        wanted = np.where(free, move > -multipliers, gains > curvature @ move)
        move = np.maximum(move, -multipliers)
        if (wanted == free).all():
            return move, True
        if (rise := float(move @ (gains - curvature @ move / 2))) > most:
            best, most = move, rise
        free = wanted
    return best, False


def _step_length(
    problem: Problem, multipliers: Floats, move: Floats, bound: float, slope: float, table: Floats
) -> float:
    """Under 1 where the model overshoots, and over 1 where damping holds back a climb to infinity."""
    length, kept = 1.0, 0.0
    for _ in range(_TRIALS if slope > 0 else 0):
        value = problem.respond(np.maximum(multipliers + length * move, 0), table)
        last = float(problem.constraints.times(table) @ move)
        # Near the top, slopes still show a rise that rounding hides in the values.
        if value > bound or (last > -0.5 * slope and value >= bound - 1e-12 * abs(bound)):
            if length < 1 or last < 0.25 * slope:
                return length
            kept, length, bound = length, 3 * length, value
        elif kept:
            break
        else:
            length *= 0.3
    return kept
