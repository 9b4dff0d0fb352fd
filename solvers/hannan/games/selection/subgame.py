"""A lopsided game without its strictly dominated actions, which has the same correlated equilibria.

A CE has a constraint for each pair of a player's actions: billions in a game of 2×50,000. But against so few
circumstances nearly every action is dominated, so that it is never recommended and never the best deviation.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.games.distributions import from_table
from hannan.games.model import DenseGame, dense_game
from hannan.games.options import RELATIVE_TOLERANCE, Concept
from hannan.games.results import Finding
from hannan.games.task import Task

_LOPSIDED = 2  # times as many actions as the other players have profiles
_FEW = 50
_ROUNDING = 2.0**-48  # relative to their size, costs this close may be a tie
_PATIENCE = 16  # actions in a row that dominate no other


class Subgame(NamedTuple):
    """`kept` holds each player's remaining actions, and `task` the game of those alone."""

    whole: Task
    task: Task
    kept: list[Ints]

    def restrict(self, values: Floats) -> Floats:
        """A number for each of the whole game's profiles, flattened, cut down to this game's."""
        return values.reshape(self.whole.game.shape)[np.ix_(*self.kept)].reshape(-1)

    def lift(self, finding: Finding) -> Finding:
        """The same answer in the whole game, and certified there."""
        table = np.zeros(self.whole.game.shape)
        table[np.ix_(*self.kept)] = finding.distribution.joint()
        answer = from_table(table)
        return dataclasses.replace(finding, distribution=answer, certificate=self.whole.certify(answer))


def subgame(task: Task) -> Subgame | None:
    """None unless the task is for a CE of a lopsided game that has actions to lose."""
    game, actions = task.game, max(task.game.shape)
    if task.options.concept is not Concept.CE or not isinstance(game, DenseGame):
        return None
    if actions <= max(_FEW, _LOPSIDED * game.outline.profiles // actions):
        return None
    player, kept = game.shape.index(actions), [np.arange(n) for n in game.shape]
    costs = game.sense.sign * np.moveaxis(game.array[player], player, 0).reshape(actions, -1)
    kept[player] = _undominated(costs, RELATIVE_TOLERANCE * task.units.scales[player])
    if len(kept[player]) > 0.9 * actions:
        return None
    smaller = dense_game(game.array.take(kept[player], axis=player + 1), game.sense)
    return Subgame(task, dataclasses.replace(task, game=smaller), kept)


def _undominated(costs: Floats, margin: float) -> Ints:
    """The rows but for most of those that another beats by `margin` in every column. The cheapest are the rivals."""
    alive = np.argsort(costs.sum(axis=1))
    rival = idle = 0
    while rival < len(alive) and idle < _PATIENCE:
        least = costs[alive[rival]]
        beaten = (costs[alive] > least + (margin + _ROUNDING * np.abs(least))).all(axis=1)
        alive, rival, idle = alive[~beaten], rival + 1, 0 if beaten.any() else idle + 1
    return np.sort(alive)
