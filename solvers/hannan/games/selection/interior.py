"""Any selection by the interior-point method: slower than the others on most games, and sure where they are not."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from hannan.games.measures import Measure
from hannan.games.optimality import Goal
from hannan.games.pricing import ALWAYS, Multipliers
from hannan.games.selection.incumbent import Incumbent
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Distribution, from_table
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.optimize.double_double import DoubleDouble, Vector, rescaled, stored, wrapped
from hannan.optimize.interior_point import Program, approach_optimum
from hannan.optimize.matrices import Dense, Matrix, Sparse
from hannan.runtime.memory import require_memory

_LINEAR_AIM = 0.1 * RELATIVE_TOLERANCE
CURVED_AIM = 1e-3 * RELATIVE_TOLERANCE  # the last steps are the quick ones, and they pin down the distribution itself


def follow_path(
    incumbent: Incumbent, goal: Goal, profiles: Ints, unwritten: Matrix | None = None
) -> Iterator[dict[int, Multipliers]]:
    """Optimise over these profiles of the presolved game, and yield the multipliers of each offer that falls short.

    `unwritten` is the same matrix in a form that is quicker in float64.
    """
    task = incumbent.presolved.task
    written = ExplicitConstraints(task, profiles, 0.0 if isinstance(goal, Measure) else goal.epsilon)

    def program(precise: bool) -> Program:
        matrix = unwritten if unwritten and not precise else written.matrix(precise)
        members = (np.arange(matrix.columns) < len(profiles)).astype(np.float64)
        if isinstance(goal, Measure):
            measure = type(goal)(None if goal.copies is None else goal.copies[profiles])
            return Program(matrix, written.limits, 0.0, members, measure.derivatives, measure.barrier)
        values = np.append(goal.values[profiles], np.full(matrix.columns - len(profiles), goal.offset))
        costs = wrapped(rescaled(values, goal.offset, goal.factor, precise))
        return Program(matrix, written.limits, costs, members)

    def aim(x: Floats) -> float:
        if isinstance(goal, Measure):
            return CURVED_AIM * goal.unit(goal.concentration(x))
        value = float(goal.values[profiles] @ x[: len(profiles)])
        return _LINEAR_AIM * max(1, abs(goal.factor) * min(abs(value), abs(value - goal.offset)))

    def distribution(x: Floats) -> Distribution:
        table = np.zeros(task.game.shape)
        table.reshape(-1)[profiles] = x[: len(profiles)]
        return from_table(table)

    for solution in approach_optimum(program, aim, incumbent.rounds_left, task.driver):
        incumbent.rounds += solution.steps
        multipliers = written.multipliers(solution.y)
        if incumbent.offer(
            map(distribution, solution.xs), multipliers, "precise" if solution.is_precise else "interior-point"
        ):
            return
        found = incumbent.finding
        is_exact = task.is_exact(found.certificate) and (found.objective is None or found.objective.is_optimal)
        if solution.is_precise and is_exact and task.options.tolerance == 0:  # float64 can show no better answer
            return
        yield multipliers


class ExplicitConstraints:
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
