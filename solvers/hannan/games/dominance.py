"""Iterated elimination of dominated actions, where a mixture may dominate.

With C a player's costs against the others' profiles, x dominates action a strictly if xᵀC < C[a] everywhere, and weakly
if xᵀC ≤ C[a] and they differ. That is a matter of the value of the matrix game C − C[a]. Where float64 cannot tell the
value from 0, an exact LP decides.
"""

from collections.abc import Iterator

import numpy as np

from hannan.games.minimax.search import StoredMatrix, find_saddle
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.dominance import Elimination
from hannan.model.games.options import Limits
from hannan.optimize.exact_simplex import Flags, Tableau, as_integers, common_denominator
from hannan.optimize.tolerances import GAIN_ROUNDING
from hannan.runtime.memory import require_memory

_STAGE = "dominance"
_GLANCE = 16  # profiles that rule out most comparisons of two actions
_AIM = 1e-9  # in ordinary differences, for the value

Beaten = Iterator[tuple[int, Ints, Floats]]  # an action, and the actions and weights of the mixture that beats it


def eliminate(task: Task, weak: bool, mixed: bool = True) -> tuple[list[Ints], list[Elimination], bool]:
    """The surviving actions, the steps, and whether it finished. A round removes all that is dominated as it starts."""
    game = task.game.dense()
    require_memory(4 * game.array[0].nbytes, "game", "comparing its actions")
    alive, steps = [np.arange(n) for n in game.shape], list[Elimination]()
    players, shrunk, rounds = range(len(alive)), {-1}, 0
    while shrunk:
        rounds, first = rounds + 1, len(steps)
        for player in players:
            own = alive[player]
            if len(own) > 1 and shrunk != {player}:  # losing actions of its own gives a player no new dominance
                costs = np.moveaxis(game.array[player][np.ix_(*alive)], player, 0).reshape(len(own), -1)
                for action, by, weights in _dominated(task, player, game.sense.sign * costs, weak, mixed):
                    mixture = tuple(own[by].tolist()), tuple(weights.tolist())
                    steps.append(Elimination(rounds, player, int(own[action]), *mixture))
        shrunk = {step.player for step in steps[first:]}
        for player in shrunk:
            alive[player] = np.setdiff1d(
                alive[player], [step.action for step in steps[first:] if step.player == player]
            )
        if not task.driver.proceed(_STAGE, len(steps)):
            return alive, steps, False
    return alive, steps, True


def purely_undominated(task: Task) -> list[Ints]:
    """The actions that survive strict dominance by single actions, among which every Nash equilibrium lies."""
    return eliminate(task, weak=False, mixed=False)[0]


def _dominated(task: Task, player: int, costs: Floats, weak: bool, mixed: bool) -> Beaten:
    is_best = costs == costs.min(axis=0)
    is_open = ~(is_best & (is_best.sum(axis=0) == 1) if weak else is_best).any(axis=1)  # a best reply is safe
    is_left, glance = np.ones(len(costs), dtype=np.bool_), costs[:, :: costs.shape[1] // _GLANCE + 1].copy()
    for rival in costs.sum(axis=1).argsort(kind="stable").tolist():
        if is_left[rival] and is_open.any() and task.driver.proceed(_STAGE):
            near = np.flatnonzero(is_open & (glance >= glance[rival]).all(axis=1))
            worse = costs[near] > costs[rival]
            beaten = near[worse.any(axis=1) & (costs[near] >= costs[rival]).all(axis=1) if weak else worse.all(axis=1)]
            is_open[beaten] = is_left[beaten] = False
            yield from ((action, np.array([rival]), np.ones(1)) for action in beaten.tolist())
    # Whatever a dominated action helps to beat, its own dominator helps to beat too.
    for action in np.flatnonzero(is_open & mixed).tolist():
        is_left[action] = False
        rivals = _possible_rivals(costs, action, is_left) if weak else np.flatnonzero(is_left)
        if not task.driver.proceed(_STAGE):
            return
        weights = _mixture(task, player, costs[rivals], costs[action], weak) if len(rivals) > 1 else None
        if weights is None:
            is_left[action] = True
        else:
            yield action, rivals[weights > 0], weights[weights > 0]


def _possible_rivals(costs: Floats, action: int, is_left: Flags) -> Ints:
    """Wherever no rival does better than the action, a mixture that is never worse uses only those that tie."""
    rivals = np.flatnonzero(is_left)
    while True:
        unbeaten = (costs[rivals] >= costs[action]).all(axis=0)
        tie = ~((costs[rivals] > costs[action]) & unbeaten).any(axis=1)
        if unbeaten.all() or tie.all():
            return rivals[: 0 if unbeaten.all() else None]
        rivals = rivals[tie]


def _mixture(task: Task, player: int, rivals: Floats, own: Floats, weak: bool) -> Floats | None:
    """Weights on the rivals that dominate `own`, if there are any."""
    excess, unit = rivals - own, float(task.units.scales[player])
    matters = excess.any(axis=0)
    rivals, own, excess = (rivals[:, matters], own[matters], excess[:, matters]) if weak else (rivals, own, excess)
    saddle = find_saddle(StoredMatrix(np.ascontiguousarray(excess / unit), unit), _AIM, Limits(), task.driver)
    rounding = GAIN_ROUNDING * (np.abs(rivals) + np.abs(own))
    if (saddle.x @ (excess + rounding) < 0).all():
        return saddle.x
    if ((excess - rounding) @ saddle.y > 0).all():
        return None
    return _exact_mixture(task, np.vstack([rivals, own]), weak)


def _exact_mixture(task: Task, costs: Floats, weak: bool) -> Floats | None:
    """With D = rivals − the last row, and Σx ≤ 1: the greatest t with xᵀD + t ≤ 0 or, if weak, the least ΣxᵀD ≤ 0."""
    require_memory(400 * costs.size, "game", "comparing its nearly tied actions in exact arithmetic")
    integers = as_integers(costs, common_denominator(costs))
    excess, count = (integers[:-1] - integers[-1]).T, len(costs) - 1
    matrix, limits = np.ones((len(excess) + 1, count + 1), dtype=object), np.zeros(len(excess) + 1, dtype=object)
    matrix[:-1, :-1], matrix[-1, -1], limits[-1] = excess, 0, 1
    tableau = Tableau(matrix, limits, np.array([*-excess.sum(axis=0), 0] if weak else [0] * count + [1], dtype=object))
    while tableau.entries[-1, -1] == 0:  # any gain at all will do
        if not (task.driver.proceed(_STAGE) and tableau.improve()):
            return None
    weights = tableau.solution()[:count]
    return np.asarray(weights / weights.sum(), dtype=np.float64)
