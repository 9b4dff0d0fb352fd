"""The CCE of two players in which each pays its minimax cost, which no CCE can exceed.

A player can hold its cost to its minimax value whatever the other does. So a distribution is the worst CCE for both if
its marginals are the two strategies that force those values, and it couples them so that each pays exactly that. Most
large games have one, and then so many that the simplex method is lost among them.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from hannan.games.minimax.search import Saddle, StoredMatrix, find_saddle
from hannan.games.optimality import Linear
from hannan.games.pricing import Multipliers
from hannan.games.selection.column_generation import Generation
from hannan.games.selection.incumbent import Incumbent
from hannan.games.selection.linear import by_simplex
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Profiles
from hannan.model.games.options import Limits
from hannan.runtime.jit import kernel
from hannan.runtime.memory import require_memory

_EXACT = 1e-13  # the gap asked of each minimax solution, since the total's differences may be far finer than a player's
_ANGLES = np.arange(8) * np.pi / 4


def try_minimax(incumbent: Incumbent, goal: Linear, players: Sequence[int]) -> None:
    """The simplex method for as long as two zero-sum games take. Then that CCE, if there is one, and its bound."""
    presolved, task = incumbent.presolved, incumbent.presolved.task
    if by_simplex(incumbent, Generation(presolved, goal, math.inf, 2e6 + 50 * presolved.count, False)):
        return
    game, (offsets, scales, _) = task.game.dense(), task.units
    first, second = saddles = [_saddle(task, player) for player in (0, 1)]
    multipliers = {i: Multipliers.of(abs(goal.factor) * scales[i] * saddles[i].x[None]) for i in players}
    rows, columns = np.flatnonzero(second.y), np.flatnonzero(first.y)
    costs = np.stack([(own[np.ix_(rows, columns)] - offsets[i]) / scales[i] for i, own in enumerate(game.array)])
    costs *= game.sense.sign
    targets = np.array([first.lower, second.lower]) + goal.epsilon / scales
    chances = _coupling(costs, second.y[rows], first.y[columns], targets)
    answers = []
    if chances is not None:
        r, c = chances.nonzero()
        answers.append(Profiles(game.shape, np.stack([rows[r], columns[c]], axis=1), chances[r, c]))
    incumbent.offer(answers, multipliers, "minimax")


def _saddle(task: Task, player: int) -> Saddle:
    """The zero-sum game of this player's costs."""
    game, (offsets, scales, _) = task.game.dense(), task.units
    require_memory(3 * game.array[player].nbytes, "game", "solving for its minimax values")
    entries = np.subtract(np.moveaxis(game.array[player], player, 0), offsets[player], order="C")
    entries *= game.sense.sign / scales[player]
    return find_saddle(StoredMatrix(entries, float(scales[player])), _EXACT, Limits(tolerance=_EXACT), task.driver)


def _coupling(costs: Floats, x: Floats, y: Floats, targets: Floats) -> Floats | None:
    """A table with marginals x and y and these two mean costs, mixed from three that are extreme in some way."""
    variances, axes = np.linalg.eigh(np.cov(costs.reshape(2, -1), bias=True))
    directions = axes / np.sqrt(np.maximum(variances, 1e-30)) @ [np.cos(_ANGLES), np.sin(_ANGLES)]
    places, chances = np.zeros((len(_ANGLES), len(x) + len(y)), np.int64), np.zeros((len(_ANGLES), len(x) + len(y)))
    for k, direction in enumerate(directions.T):
        _couple_greedily(np.tensordot(direction, costs, 1), x.copy(), y.copy(), places[k], chances[k])
    means = (costs.reshape(2, -1)[:, places] * chances).sum(axis=2) - targets[:, None]
    triples = np.array(list(itertools.combinations(range(len(_ANGLES)), 3)))
    # The areas opposite a triangle's corners are the weights that mix them to 0.
    (a, b), (c, d) = means[:, np.roll(triples, 1, axis=1)], means[:, np.roll(triples, 2, axis=1)]
    areas = a * d - b * c
    around = np.flatnonzero((areas > 0).all(axis=1) | (areas < 0).all(axis=1))
    if not len(around):
        return None
    triple, shares = triples[around[0]], areas[around[0]] / areas[around[0]].sum()
    table = np.bincount(places[triple].ravel(), (shares[:, None] * chances[triple]).ravel(), costs[0].size)
    return np.asarray(table / table.sum()).reshape(costs[0].shape)


@kernel
def _couple_greedily(costs: Floats, x: Floats, y: Floats, places: Ints, chances: Floats) -> None:
    """Each row in turn gives its mass to the cheapest columns that have room."""
    count = 0
    for r in range(len(x)):
        while x[r] > 0:
            best, least = -1, np.inf
            for c in range(len(y)):
                if y[c] > 0 and costs[r, c] < least:
                    best, least = c, costs[r, c]
            if best < 0:
                return
            places[count], chances[count] = r * len(y) + best, min(x[r], y[best])
            x[r] -= chances[count]
            y[best] -= chances[count]
            count += 1
