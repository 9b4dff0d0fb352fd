"""Any CCE, by learning against external regret."""

from hannan.games.finishing import SHORT_PATHS, Attempts, run_dynamics, suits_ascent
from hannan.games.nash import lemke_howson
from hannan.games.task import Task
from hannan.model.games.options import Select
from hannan.model.games.results import Finding


def learn(task: Task) -> Finding:
    return run_dynamics(task, _finishes)


def _finishes(task: Task, _: object) -> Attempts:
    """Pivots to a Nash equilibrium, and then the max-Gini CCE."""
    if len(task.game.shape) == 2 and min(task.game.shape) <= SHORT_PATHS:
        yield from ((end, lemke_howson.NAME) for end in lemke_howson.nash_equilibria(task, range(16)))
    if suits_ascent(task):
        from hannan.games.cce.spread import select

        yield select(task.asking(select=Select.GINI)).distribution, "dual-ascent"
