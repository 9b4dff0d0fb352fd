"""Projected L-BFGS on the dual. It holds one table, and settles most games in a few dozen passes over them."""

import math

import numpy as np

from hannan.games.selection.spread.problem import Attempt, Constraints, Problem
from hannan.model.arrays import Floats
from hannan.model.games.options import DEFAULT_ROUNDS
from hannan.runtime.blas import single_threaded
from hannan.runtime.jit import kernel
from hannan.runtime.memory import fits_memory, require_memory

ALGORITHM = "l-bfgs"
MEMORY = 12
_FIRST_REVIEW = 32
_BACKTRACKS = 16
_CLIFF = 1e3
_STEPS = 20  # what the interior-point method usually takes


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
