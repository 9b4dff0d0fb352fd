"""Any selection by the interior-point method: slower than the others on most games, and sure where they are not."""

from collections.abc import Iterator

import numpy as np

from hannan.games.measures import Measure
from hannan.games.optimality import Goal
from hannan.games.pricing import Multipliers
from hannan.games.selection.explicit_constraints import Written
from hannan.games.selection.incumbent import Incumbent
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution, from_table
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.optimize.double_double import rescaled, wrapped
from hannan.optimize.interior_point import Program, approach_optimum
from hannan.optimize.matrices import Matrix

_LINEAR_AIM = 0.1 * RELATIVE_TOLERANCE
CURVED_AIM = 1e-3 * RELATIVE_TOLERANCE  # the last steps are the quick ones, and they pin down the distribution itself


def follow_path(
    incumbent: Incumbent, goal: Goal, profiles: Ints, unwritten: Matrix | None = None
) -> Iterator[dict[int, Multipliers]]:
    """Optimise over these profiles of the presolved game, and yield the multipliers of each offer that falls short.

    `unwritten` is the same matrix in a form that is quicker in float64.
    """
    task = incumbent.presolved.task
    written = Written(task, profiles, 0.0 if isinstance(goal, Measure) else goal.epsilon)

    def program(precise: bool) -> Program:
        matrix = unwritten if unwritten and not precise else written.matrix(precise)
        members = (np.arange(matrix.columns) < len(profiles)).astype(np.float64)
        if isinstance(goal, Measure):
            measure = type(goal)(None if goal.copies is None else goal.copies[profiles])
            return Program(matrix, written.limits, 0.0, members, measure.derivatives, measure.barrier)
        values = np.append(goal.values[profiles], np.full(matrix.columns - len(profiles), goal.offset))
        costs = wrapped(rescaled(values, goal.offset, goal.factor, precise))
        return Program(matrix, written.limits, costs, members)

    def aim(x: Floats) -> float:
        if isinstance(goal, Measure):
            return CURVED_AIM * goal.unit(goal.concentration(x))
        value = float(goal.values[profiles] @ x[: len(profiles)])
        return _LINEAR_AIM * max(1, abs(goal.factor) * min(abs(value), abs(value - goal.offset)))

    def distribution(x: Floats) -> Distribution:
        table = np.zeros(task.game.shape)
        table.reshape(-1)[profiles] = x[: len(profiles)]
        return from_table(table)

    for solution in approach_optimum(program, aim, incumbent.rounds_left, task.driver):
        incumbent.rounds += solution.steps
        multipliers = written.multipliers(solution.y)
        if incumbent.offer(
            map(distribution, solution.xs), multipliers, "precise" if solution.is_precise else "interior-point"
        ):
            return
        yield multipliers
