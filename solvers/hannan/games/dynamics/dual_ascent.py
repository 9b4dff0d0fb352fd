"""A finish for a CE: climb towards the max-Gini CE, and stop at the first equilibrium.

Where the set of CEs has room that takes a few dozen passes over the game, and learning swaps takes many thousands.
"""

import math

from hannan.core.arrays import Floats
from hannan.core.memory import require_memory
from hannan.errors import TooLarge
from hannan.games.distributions import Distribution, from_table
from hannan.games.dynamics.averages import regret_count
from hannan.games.measures import MEASURES
from hannan.games.options import Select
from hannan.games.selection.spread.ascent import MEMORY, ascend
from hannan.games.selection.spread.correlated import CorrelatedConstraints
from hannan.games.selection.spread.problem import Problem
from hannan.games.task import Task

_AIM = 0.9  # of the tolerance
_PASSES = 10_000


class _AnyWillDo(Problem):
    def error(self, gains: Floats, concentration: float, doubt: float) -> float:
        return self.constraints.excess(gains)


def climb(task: Task) -> Distribution | None:
    """The nearest to a CE that the ascent comes before it stalls, or None if it would not fit in memory."""
    shape = task.game.shape
    try:
        require_memory(8 * (3 * len(shape) * math.prod(shape) + (2 * MEMORY + 10) * regret_count(task)), "game", "it")
    except TooLarge:
        return None
    problem = _AnyWillDo(CorrelatedConstraints(task), MEASURES[Select.GINI], task.driver)
    table = ascend(problem, _AIM, _PASSES, patience=_PASSES / 4).probabilities
    return from_table((table / table.sum()).reshape(shape))
