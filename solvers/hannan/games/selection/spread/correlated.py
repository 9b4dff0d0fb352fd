"""The constraints of a CE. Row (i, b, a) holds Rᵢ(s) − Rᵢ(a, s₋ᵢ) where s tells player i to play b, and 0 elsewhere."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats
from hannan.games.selection.spread.coarse import choosers
from hannan.games.selection.spread.problem import Constraints
from hannan.games.task import Task


class _Player(NamedTuple):
    """`regrets` has a row for each action. `fibres` is the table's shape as (before, actions, after)."""

    axis: int
    fibres: tuple[int, int, int]
    regrets: Floats
    rows: slice
    allowed: float


class CorrelatedConstraints(Constraints):
    def __init__(self, task: Task) -> None:
        self._shape = shape = task.game.shape
        self._players = []
        self.rows, self.columns = 0, math.prod(shape)
        for player in choosers(task):
            axis, actions = player.axis, shape[player.axis]
            fibres = math.prod(shape[:axis]), actions, math.prod(shape[axis + 1 :])
            rows = slice(self.rows, self.rows + actions**2)
            self._players.append(_Player(axis, fibres, _by_action(player.regrets(), fibres), rows, player.allowed))
            self.rows = rows.stop
        self.by_columns = self.columns < self.rows
        self.pass_work = self.columns * (2 * len(shape) + sum(shape) / 10)
        self.gram_work = 5 * min(self.rows, self.columns) ** 2 + self.columns * sum(shape) * (3 + sum(shape) / 40)

    def gains(self, probabilities: Floats) -> Floats:
        gains = np.empty(self.rows)
        for player in self._players:
            expected = _by_action(probabilities, player.fibres) @ player.regrets.T
            np.subtract(expected.diagonal()[:, None], expected, out=gains[player.rows].reshape(expected.shape))
        return gains

    def add_prices(self, multipliers: Floats, prices: Floats) -> None:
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

    def regrets(self) -> Floats:
        return np.ravel(sum(self._table(player.regrets, player) for player in self._players))

    def row_gram(self, weights: Floats) -> Floats:
        gram = np.zeros((self.rows, self.rows))
        for player in self._players:
            actions = player.fibres[1]
            for told, mass in enumerate(_by_action(weights, player.fibres)):
                rooted = (player.regrets[told] - player.regrets) * np.sqrt(mass)
                rows = slice(player.rows.start + told * actions, player.rows.start + (told + 1) * actions)
                gram[rows, rows] = rooted @ rooted.T
        for first, second in itertools.combinations(self._players, 2):
            n, k = first.fibres[1], second.fibres[1]
            mass, own, other = (
                np.ascontiguousarray(np.moveaxis(table, (first.axis, second.axis), (0, 1))).reshape(n, k, -1)
                for table in (weights.reshape(self._shape), *(self._table(p.regrets, p) for p in (first, second)))
            )
            for told in range(n):
                # One small product for each action that the second player is told.
                left = ((own[told] - own) * mass[told]).swapaxes(0, 1)
                right = other[told][:, None] - other[told]
                rows = slice(first.rows.start + told * n, first.rows.start + (told + 1) * n)
                gram[rows, second.rows] = (left @ right.swapaxes(1, 2)).swapaxes(0, 1).reshape(n, -1)
        return gram

    def column_gram(self, weights: Floats) -> Floats:
        gram = np.zeros((self.columns, self.columns))
        for player in self._players:
            before, actions, after = player.fibres
            blocks = gram.reshape(player.fibres * 2)
            for told, roots in enumerate(np.sqrt(weights[player.rows]).reshape(actions, actions, 1)):
                rooted = (player.regrets[told] - player.regrets) * roots
                blocks[:, told, :, :, told, :] += (rooted.T @ rooted).reshape(before, after, before, after)
        return gram

    def _table(self, by_action: Floats, player: _Player) -> Floats:
        before, actions, after = player.fibres
        return by_action.reshape(actions, before, after).swapaxes(0, 1).reshape(self._shape)


def _by_action(table: Floats, fibres: tuple[int, int, int]) -> Floats:
    return table.reshape(fibres).swapaxes(0, 1).reshape(fibres[1], -1)
