"""The constraints of a CE. Row (i, b, a) holds Rᵢ(s) − Rᵢ(a, s₋ᵢ) where s tells player i to play b, and 0 elsewhere."""

import math
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats
from hannan.games.pricing import Multipliers
from hannan.games.selection.spread.coarse import choosers
from hannan.games.task import Task


class _Player(NamedTuple):
    """`regrets` has a row for each action. `fibres` is the table's shape as (before, actions, after)."""

    axis: int
    fibres: tuple[int, int, int]
    regrets: Floats
    rows: slice
    allowed: float


class CorrelatedConstraints:
    def __init__(self, task: Task) -> None:
        shape = task.game.shape
        self._players = []
        self.rows, self.columns = 0, math.prod(shape)
        for player in choosers(task):
            axis, actions = player.axis, shape[player.axis]
            fibres = math.prod(shape[:axis]), actions, math.prod(shape[axis + 1 :])
            rows = slice(self.rows, self.rows + actions**2)
            self._players.append(_Player(axis, fibres, _by_action(player.regrets(), fibres), rows, player.allowed))
            self.rows = rows.stop
        self.pass_work = self.columns * (2 * len(shape) + sum(shape) / 10)

    def times(self, probabilities: Floats) -> Floats:
        gains = np.empty(self.rows)
        for player in self._players:
            expected = _by_action(probabilities, player.fibres) @ player.regrets.T
            np.subtract(expected.diagonal()[:, None], expected, out=gains[player.rows].reshape(expected.shape))
        return gains

    def add_transposed(self, multipliers: Floats, prices: Floats) -> None:
        for player in self._players:
            before, actions, after = player.fibres
            swaps = -multipliers[player.rows].reshape(actions, actions)
            diagonal = swaps.reshape(-1)[:: actions + 1]
            diagonal[:] = 0
            diagonal -= swaps.sum(axis=1)
            table = prices.reshape(player.fibres)
            table += (swaps @ player.regrets).reshape(actions, before, after).swapaxes(0, 1)

    def excess(self, gains: Floats) -> float:
        return max(
            float(gains[player.rows].reshape(player.fibres[1], -1).max(axis=1).sum()) / player.allowed
            for player in self._players
        )

    def multipliers(self, y: Floats) -> dict[int, Multipliers]:
        return {player.axis: Multipliers.of(y[player.rows].reshape(player.fibres[1], -1)) for player in self._players}


def _by_action(table: Floats, fibres: tuple[int, int, int]) -> Floats:
    return table.reshape(fibres).swapaxes(0, 1).reshape(fibres[1], -1)
