"""The constraints of a CE. Row (i, b, a) holds Rᵢ(s) − Rᵢ(a, s₋ᵢ) where s tells player i to play b, and 0 elsewhere."""

import math
from typing import NamedTuple

import numpy as np

from hannan.games.pricing import Multipliers
from hannan.games.selection.spread.coarse import choosers
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.runtime.threads import CORES, thread_map

_THREADED = 10**6  # nanoseconds a pass, from which a second thread pays for its start


class _Player(NamedTuple):
    """`regrets` has a row for each action. `fibres` is the table's shape as (before, actions, after)."""

    axis: int
    fibres: tuple[int, int, int]
    regrets: Floats
    rows: slice
    allowed: float


class CorrelatedConstraints:
    """With a `margin`, every swap must lose that much. Row (i, b, b) then holds −margin, to convert the others back."""

    def __init__(self, task: Task, margin: float = 0.0) -> None:
        shape, self._margin = task.game.shape, margin
        self._players = []
        self.rows, self.columns = 0, math.prod(shape)
        for player in choosers(task):
            axis, actions = player.axis, shape[player.axis]
            fibres = math.prod(shape[:axis]), actions, math.prod(shape[axis + 1 :])
            rows = slice(self.rows, self.rows + actions**2)
            self._players.append(_Player(axis, fibres, _by_action(player.regrets(), fibres), rows, player.allowed))
            self.rows = rows.stop
        self.pass_work = self.columns * (2 * len(shape) + sum(shape) / 10)
        self._workers = CORES if self.pass_work > _THREADED else 1

    def times(self, probabilities: Floats) -> Floats:
        gains = np.empty(self.rows)

        def fill(player: _Player) -> None:
            told = _by_action(probabilities, player.fibres)
            expected, margins = told @ player.regrets.T, self._margin * told.sum(axis=1) if self._margin else 0.0
            own = gains[player.rows].reshape(expected.shape)
            np.subtract((expected.diagonal() + margins)[:, None], expected, out=own)
            own.reshape(-1)[:: len(own) + 1] = -margins

        thread_map(fill, self._players, self._workers)
        return gains

    def add_transposed(self, multipliers: Floats, prices: Floats) -> None:
        def product(player: _Player) -> Floats:
            before, actions, after = player.fibres
            swaps = -multipliers[player.rows].reshape(actions, actions)
            diagonal = swaps.reshape(-1)[:: actions + 1]
            diagonal[:] = 0
            diagonal -= swaps.sum(axis=1)
            term = swaps @ player.regrets
            if self._margin:
                term += self._margin * diagonal[:, None]
            return term.reshape(actions, before, after).swapaxes(0, 1)

        for first in range(0, len(self._players), self._workers):
            for term in thread_map(product, self._players[first : first + self._workers], self._workers):
                table = prices.reshape(term.shape)
                table += term

    def excess(self, gains: Floats) -> float:
        swaps = [(gains[player.rows].reshape(player.fibres[1], -1), player.allowed) for player in self._players]
        return max(float(np.maximum(own.max(axis=1) + own.diagonal(), 0).sum()) / allowed for own, allowed in swaps)

    def multipliers(self, y: Floats) -> dict[int, Multipliers]:
        return {player.axis: Multipliers.of(y[player.rows].reshape(player.fibres[1], -1)) for player in self._players}


def _by_action(table: Floats, fibres: tuple[int, int, int]) -> Floats:
    return table.reshape(fibres).swapaxes(0, 1).reshape(fibres[1], -1)
