"""From a task to its max-Gini or max-entropy equilibrium, with the bound that certifies it."""

from collections.abc import Callable

import numpy as np

from hannan.games.measures import MEASURES
from hannan.games.presolve import presolve
from hannan.games.selection.dual_ascent import ALGORITHM, Attempt, GameConstraints, Problem, ascend, without_dust
from hannan.games.selection.incumbent import Incumbent
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution, Profiles, Table, from_table
from hannan.model.games.results import Finding
from hannan.optimize.matrices import Matrix
from hannan.optimize.tolerances import ILL_SCALED

AIM = 0.5  # of the error allowed
_MOST_WRITTEN = 2 * 10**7

Finish = Callable[[Task, Problem, Attempt, int], Attempt | None]  # from where the ascent stopped, with the rounds left


def select_spread(task: Task, constrain: Callable[[Task], GameConstraints], finish: Finish | None = None) -> Finding:
    """The equilibrium of greatest Gini impurity or entropy, as `task.options.select` says.

    Dual ascent runs while it looks the quicker way, then the concept's own `finish`, then the interior-point method.
    """
    whole, presolved = MEASURES[task.options.select], presolve(task, dominance=task.options.concept.has_swaps)
    incumbent = Incumbent(
        presolved, ALGORITHM, whole, lambda answer, bound: whole.objective([_chances(answer)], [bound])
    )
    task, shape, measure = presolved.task, presolved.task.game.shape, type(whole)(presolved.copies)
    if presolved.count == 1:
        incumbent.offer([Profiles.from_flat(shape, presolved.profiles, np.ones(1))], {})
        return incumbent.finding
    constraints = constrain(task)
    problem = Problem(constraints, measure, task.driver)

    def settles(attempt: Attempt, name: str | None) -> bool:
        incumbent.rounds += attempt.rounds
        answers = (from_table(each.reshape(shape)) for each in without_dust(attempt.probabilities))
        incumbent.offer(answers, constraints.multipliers(attempt.multipliers), name)
        return incumbent.is_over and (attempt.error <= 1 or task.is_at_limit(incumbent.rounds))

    attempt = ascend(problem, AIM, incumbent.rounds_left, constraints.patience(presolved.count))
    if settles(attempt, None):
        return incumbent.finding
    if finish and (further := finish(task, problem, attempt, incumbent.rounds_left)) and settles(further, "newton"):
        return incumbent.finding

    from hannan.games.selection.interior import follow_path

    rough = (task.units.spans > ILL_SCALED * task.units.scales).any() and presolved.count * sum(shape) <= _MOST_WRITTEN
    unwritten = constraints if isinstance(constraints, Matrix) and not rough else None
    for _ in follow_path(incumbent, measure, presolved.profiles, unwritten):
        pass
    return incumbent.finding


def _chances(answer: Distribution) -> Floats:
    return answer.probabilities.reshape(-1) if isinstance(answer, Profiles | Table) else answer.joint().reshape(-1)
