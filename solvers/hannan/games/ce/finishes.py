"""Any CE, by learning against swap regret."""

from collections.abc import Callable

from hannan.games.finishing import Attempts, run_dynamics, suits_ascent
from hannan.games.nash import lemke_howson
from hannan.games.presolve import Presolved
from hannan.games.task import Task
from hannan.model.games.options import Concept
from hannan.model.games.results import Finding

_MOST_SWAPPING = 300
# Each turn has some paths of pivots, and then an ascent's margin and patience.
_TURNS = (range(4), 0.02, 200), (range(4, 16), 1e-3, 1000), (range(16, 28), 0.0, 8000)


def learn(task: Task) -> Finding:
    """With hundreds of actions a round of swaps outlasts any finish, so the learners only warm that up with a CCE."""
    is_wide = task.options.stops_at_tolerance and max(task.game.shape) > _MOST_SWAPPING
    return run_dynamics(task, _finishes, task.asking(concept=Concept.CCE) if is_wide else None)


def _finishes(task: Task, presolved: Callable[[], Presolved]) -> Attempts:
    """Pivots to a Nash equilibrium, and ascents towards the max-Gini CE. Either may be far the quicker."""
    for paths, margin, patience in _TURNS:
        if len(task.game.shape) == 2:
            yield from ((end, lemke_howson.NAME) for end in lemke_howson.nash_equilibria(task, paths))
        if suits_ascent(task):
            from hannan.games.ce.spread import climb

            yield climb(presolved(), margin, patience), "dual-ascent"
