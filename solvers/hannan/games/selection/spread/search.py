"""Ascent while it looks the quicker way, and the interior-point method where it doesn't."""

from hannan.core.memory import fits_memory, require_memory
from hannan.games.options import DEFAULT_ROUNDS
from hannan.games.selection.spread.ascent import MEMORY, ascend
from hannan.games.selection.spread.barrier import follow_path
from hannan.games.selection.spread.problem import Attempt, Problem

_STEPS = 25  # what the interior-point method usually takes
_TABLES = 20  # arrays of a table's size that it holds at once


def search(problem: Problem, aim: float, rounds: int) -> tuple[Attempt, str | None]:
    """The better attempt, with the rounds of both, and the name of the finishing method if it made that one."""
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

    climbed = ascend(problem, aim, rounds, patience)
    if climbed.error <= aim or climbed.rounds >= rounds or problem.driver.remaining <= 0:
        return climbed, None
    require_memory(finish_memory, "select", f"finishing {work}")
    followed = follow_path(problem, rounds - climbed.rounds)
    best, finish = (followed, "interior-point") if followed.error < climbed.error else (climbed, None)
    return best._replace(rounds=climbed.rounds + followed.rounds), finish
