"""The Nash equilibrium with the least or greatest mean of a quantity. Means are bilinear, so it is an extreme one."""

import numpy as np

from hannan.errors import InvalidInput
from hannan.games.nash.enumeration import list_equilibria
from hannan.games.selection.linear import Quantity
from hannan.games.task import Task
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.results import Finding
from hannan.runtime.driver import Status


def candidates(task: Task, path: str) -> Equilibria:
    if (players := len(task.game.shape)) > 2:
        advice = 'use `concept="ce"` or `concept="cce"`, whose ranges contain every Nash equilibrium'
        raise InvalidInput(path, f"optimising over all Nash equilibria needs two players, not {players}", advice)
    return list_equilibria(task)


def choose(task: Task, listed: Equilibria, quantity: Quantity, sign: float) -> Finding | None:
    """The least sign·quantity. Only a complete list proves a better bound than the best of any profile."""
    if not len(listed):
        return None
    table, (first, *second) = quantity.values.reshape(task.game.shape), listed.strategies
    means = (first @ table)[listed.profiles[:, 0]]
    if second:
        means = np.vecdot(means, second[0][listed.profiles[:, 1]])
    best, is_complete = int((sign * means).argmin()), listed.status is Status.CONVERGED
    answer = listed[best].distribution
    objective = quantity.objective(answer, float(means[best]) if is_complete else quantity.extreme(sign))
    certificate = task.certify(answer)
    return Finding(
        answer, certificate, listed.algorithm, listed.rounds, objective=objective, is_cut_short=not is_complete
    )
