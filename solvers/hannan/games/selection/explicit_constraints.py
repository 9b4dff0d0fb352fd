"""The equilibrium constraints on some profiles, written out for the interior-point method."""

import math
from typing import Any

import numpy as np
from scipy import sparse

from hannan.games.pricing import ALWAYS, Multipliers
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.optimize.double_double import DoubleDouble, Vector, stored
from hannan.optimize.matrices import Dense, Matrix, Sparse
from hannan.runtime.memory import require_memory


class Written:
    """A·x ≤ b, in ordinary differences, with a row for each deviation: of a CE's, only those that gain somewhere.

    x begins with the profiles' probabilities. If `epsilon` is above 0 it goes on with the gain allowed to each
    recommendation, and a last row for each player keeps those within it.
    """

    def __init__(self, task: Task, profiles: Ints, epsilon: float = 0.0) -> None:
        self._task, self._profiles, self._epsilon = task, profiles, epsilon
        self._correlated = task.options.concept.has_swaps
        # Each player's rows, numbered told·actions + played.
        self._deviations = [self._tempting(i) if self._correlated else np.arange(n) for i, n in self._choosers]

    @property
    def limits(self) -> Floats:
        scales = self._task.units.scales[[player for player, _ in self._choosers if self._epsilon]]
        return np.append(np.zeros(sum(map(len, self._deviations))), np.minimum(self._epsilon, 1e14 * scales) / scales)

    def matrix(self, precise: bool) -> Matrix:
        require_memory(60 * len(self._profiles) * sum(self._task.game.shape), "game", "writing out its constraints")
        rows = list(zip(self._choosers, self._deviations, strict=True))
        matrix = sparse.vstack([self._block(player, own, precise) for (player, _), own in rows], format="csc")
        if self._epsilon:
            told = [np.unique(own // actions, return_inverse=True) for (_, actions), own in rows]
            allowed = sparse.block_diag([-sparse.eye_array(len(some), format="csr")[which] for some, which in told])
            totals: Any = sparse.block_diag([sparse.coo_array(np.ones((1, len(some)))) for some, _ in told])
            blocks: Any = [[matrix, allowed], [None, totals]]
            matrix = sparse.block_array(blocks, format="csc")
        return Sparse(matrix) if precise or self._correlated else Dense(matrix.toarray())

    def multipliers(self, y: Vector) -> dict[int, Multipliers]:
        parts = np.split(stored(y), np.cumsum([len(own) for own in self._deviations]))
        return {
            player: Multipliers(own // n if self._correlated else np.full(n, ALWAYS), own % n, part)
            for (player, n), own, part in zip(self._choosers, self._deviations, parts, strict=False)
        }

    @property
    def _choosers(self) -> list[tuple[int, int]]:
        return [(player, actions) for player, actions in enumerate(self._task.game.shape) if actions > 1]

    def _switches(self, player: int) -> tuple[Ints, Floats, Floats]:
        """For each profile and each action: the row, and the player's cost before and after switching to it."""
        game, profiles = self._task.game.dense(), self._profiles[:, None]
        own, actions, stride = game.flat[player], game.shape[player], math.prod(game.shape[player + 1 :])
        require_memory(40 * len(profiles) * actions, "game", "writing out its constraints")
        told, played = profiles // stride % actions, np.arange(actions)
        after = game.sense.sign * own[profiles + (played - told) * stride]
        before = np.broadcast_to(game.sense.sign * own[profiles], after.shape)
        return told * actions * self._correlated + played, before, after

    def _tempting(self, player: int) -> Ints:
        """Row 0 never gains, but is kept so that there always is a row."""
        rows, before, after = self._switches(player)
        return np.flatnonzero(np.bincount(np.append(rows[before - after > self._task.units.ties[player]], 0)))

    def _block(self, player: int, deviations: Ints, precise: bool) -> sparse.csc_array:
        (rows, before, after), units = self._switches(player), self._task.units
        # A gain that only rounding made is left out. That relaxes the program, which so stays feasible.
        kept = ((before - after > units.ties[player]) | (before < after)) & np.isin(rows, deviations, kind="table")
        gains = ((DoubleDouble(before[kept]) if precise else before[kept]) - after[kept]) * (1 / units.scales[player])
        columns = stored(gains), np.searchsorted(deviations, rows[kept]), np.append(0, kept.sum(axis=1).cumsum())
        return sparse.csc_array(columns, shape=(len(deviations), len(rows)))
