"""Ascent while it looks the quicker way, and a second-order method where it doesn't."""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.blas import single_threaded
from hannan.core.memory import fits_memory, require_memory
from hannan.games.options import DEFAULT_ROUNDS
from hannan.games.selection.spread.ascent import MEMORY, ascend
from hannan.games.selection.spread.barrier import follow_path
from hannan.games.selection.spread.coarse import CoarseConstraints
from hannan.games.selection.spread.newton import refine
from hannan.games.selection.spread.problem import Attempt, Problem

_LARGE = 2**16  # profiles, from which a CCE is finished by Newton's method
_LARGE_PATIENCE = 400  # passes that Newton's method usually costs
_THREADED = 1500  # on smaller equations BLAS's threads get in each other's way
_STEPS = 25  # what the interior-point method usually takes
_TABLES = 20  # arrays of a table's size that it holds at once


def search(
    problem: Problem, aim: float, rounds: int, guess: Callable[[], Floats] | None = None
) -> tuple[Attempt, str | None]:
    """The better attempt, with the rounds of both, and the name of the finishing method if it made that one.

    `guess` gives multipliers that are better for Newton's method to start from than ascent's.
    """
    constraints = problem.constraints
    work = f"the max-{problem.measure.select} equilibrium of this game"
    require_memory(8 * (constraints.columns + (2 * MEMORY + 10) * constraints.rows), "select", work)
    order = constraints.columns if constraints.by_columns else constraints.rows
    finish_memory = 8 * (2 * order**2 + _TABLES * (constraints.columns + constraints.rows))
    patience: float = DEFAULT_ROUNDS
    if fits_memory(finish_memory):
        # In nanoseconds, from sizes alone, so that the answer doesn't depend on the clock.
        step = 100_000 + order**3 / 150 + constraints.gram_work + 4 * constraints.pass_work + 60 * constraints.columns
        patience = min(patience, _STEPS * step / (20_000 + constraints.pass_work + 30 * constraints.rows))

    large = constraints if isinstance(constraints, CoarseConstraints) and constraints.columns >= _LARGE else None
    best, finish = ascend(problem, aim, rounds, min(patience, _LARGE_PATIENCE) if large else patience), None

    def is_over(error: float) -> bool:
        return best.error <= error or best.rounds >= rounds or problem.driver.remaining <= 0

    if is_over(aim):
        return best, None
    with single_threaded() if order < _THREADED else contextlib.nullcontext():
        if large:
            start = guess() if guess else _largest(best.multipliers, math.isqrt(constraints.columns // 2))
            refined = refine(problem, large, best._replace(multipliers=start), aim, rounds - best.rounds)
            best, finish = refined._replace(rounds=best.rounds + refined.rounds), "newton"
            if is_over(1):
                return best, finish
        require_memory(finish_memory, "select", f"finishing {work}")
        followed = follow_path(problem, rounds - best.rounds)
    done = best.rounds + followed.rounds
    if followed.error < best.error:
        best, finish = followed, "interior-point"
    return best._replace(rounds=done), finish


def _largest(multipliers: Floats, count: int) -> Floats:
    """All but the largest become 0, so that the first equations are no larger than the table."""
    return np.where(multipliers >= np.sort(multipliers)[-count:][0], multipliers, 0)
