"""A finish that needs only the oracle: the best weights on some products that the dynamics have visited.

Choosing them is a zero-sum game, between a mediator who mixes the products and a player who picks a deviation.
"""

import numpy as np

from hannan.core.arrays import Floats, frozen
from hannan.games.dynamics.averages import regrets
from hannan.games.model import from_costs
from hannan.games.nash import solve_constant_sum
from hannan.games.options import Concept, SolveOptions
from hannan.games.task import Task


def reweight(task: Task, products: Floats) -> Floats:
    """Weights that bring the gains as far within the tolerances, or as near to them, as any."""
    gains, _ = regrets(task, products)
    shape = np.array(task.game.shape)
    swaps = task.options.concept is Concept.CE
    # In these units every player may gain 1. For a CE, that is shared among its recommendations.
    allowances = np.where(task.tolerances > 0, task.tolerances, task.units.tolerances(None)) / (shape if swaps else 1)
    gains /= np.repeat(allowances, shape * shape if swaps else shape)
    gains = gains[:, (gains > 0).any(axis=0)]
    if not gains.size:
        return np.eye(1, len(products)).ravel()
    contest = Task.of(
        from_costs(frozen(np.stack([gains, -gains]))), SolveOptions.checked("nash", tolerance=0.25), task.driver
    )
    return solve_constant_sum(contest).distribution.marginals()[0]
