"""The max-Gini or max-entropy CE.

Row (i, b, a) of its constraints holds Rᵢ(s) − Rᵢ(a, s₋ᵢ) where s tells player i to play b, and 0 elsewhere.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.games.measures import Gini
from hannan.games.presolve import Presolved
from hannan.games.pricing import Multipliers
from hannan.games.selection.dual_ascent import Problem, ascend, choosers, patience_against
from hannan.games.selection.spread import select_spread
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution, from_table
from hannan.model.games.results import Finding
from hannan.runtime.memory import require_memory
from hannan.runtime.threads import CORES, thread_map

_THREADED = 10**6  # nanoseconds a pass, from which a second thread pays for its start
_ANY_AIM = 0.9  # of the error allowed


def select(task: Task) -> Finding:
    return select_spread(task, CorrelatedConstraints)


def climb(presolved: Presolved, margin: float, patience: float) -> Distribution:
    """Head for a max-Gini CE and stop at the first CE of any kind, unless that looks over `patience` passes away.

    An ascent comes from outside the set of CEs, so it gets in far sooner if it aims a `margin` inside.
    """
    task, constraints = presolved.task, CorrelatedConstraints(presolved.task, margin)
    problem = _AnyWillDo(constraints, Gini(presolved.copies), task.driver)
    passes = min(patience, constraints.patience(presolved.count))
    table = ascend(problem, _ANY_AIM, int(4 * patience), passes).probabilities
    return presolved.lift(from_table((table / table.sum()).reshape(task.game.shape)))


class _AnyWillDo(Problem):
    def error(self, gains: Floats, concentration: float, doubt: float) -> float:
        return self.constraints.excess(gains)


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
        require_memory(3 * task.game.dense().array.nbytes, "select", "this selection")
        shape, self._height, self._margin = task.game.shape, sum(task.game.shape), margin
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

    def patience(self, profiles: int) -> float:
        return patience_against(self, min(self.rows, profiles), profiles * self._height * (10 + self._height / 2))

    def excess(self, gains: Floats) -> float:
        swaps = [(gains[player.rows].reshape(player.fibres[1], -1), player.allowed) for player in self._players]
        return max(float(np.maximum(own.max(axis=1) + own.diagonal(), 0).sum()) / allowed for own, allowed in swaps)

    def multipliers(self, y: Floats) -> dict[int, Multipliers]:
        return {player.axis: Multipliers.of(y[player.rows].reshape(player.fibres[1], -1)) for player in self._players}


def _by_action(table: Floats, fibres: tuple[int, int, int]) -> Floats:
    return table.reshape(fibres).swapaxes(0, 1).reshape(fibres[1], -1)
