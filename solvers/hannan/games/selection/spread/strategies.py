"""The most spread-out optimal strategies of a two-player constant-sum game.

One equilibrium gives the value. A player's optimal strategies are then those that no reply makes pay more than that.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.validate import MAX_COUNT
from hannan.games.nash import solve_constant_sum
from hannan.games.options import Limits
from hannan.games.selection.spread.problem import Attempt, Constraints, Problem, allowed_gaps
from hannan.games.selection.spread.search import search
from hannan.games.task import Task

_EXACT = 1e-10  # the gap asked of the first equilibrium, as the value's error is multiplied in the bound
_NEAR_BEST = 1e-3
_AIM = 1e-3  # strategies are short, and their weights are read to many digits
_PRICED_OUT = 40  # e⁻⁴⁰ is lost in rounding


class _Guarantees(Constraints):
    """Row j holds what each action pays against reply j, beyond the value."""

    def __init__(self, matrix: Floats, allowed: float) -> None:
        self._matrix, self._allowed = matrix, allowed
        self.rows, self.columns = matrix.shape
        self.by_columns = self.columns < self.rows
        self.pass_work = matrix.size / 3
        self.gram_work = matrix.size * (2 + min(matrix.shape) / 50)

    def gains(self, probabilities: Floats) -> Floats:
        return self._matrix @ probabilities

    def add_prices(self, multipliers: Floats, prices: Floats) -> None:
        prices += multipliers @ self._matrix

    def excess(self, gains: Floats) -> float:
        return float(gains.max()) / self._allowed

    def regrets(self) -> Floats:
        return np.asarray(self._matrix.max(axis=0, initial=0))

    def row_gram(self, weights: Floats) -> Floats:
        rooted = self._matrix * np.sqrt(weights)
        return rooted @ rooted.T

    def column_gram(self, weights: Floats) -> Floats:
        rooted = self._matrix.T * np.sqrt(weights)
        return rooted @ rooted.T


def spread_strategies(task: Task, pose: Callable[[Constraints], Problem]) -> list[tuple[Attempt, str | None]]:
    """Each player's strategy. The rounds of the first equilibrium count as the first player's."""
    game, (offsets, scales) = task.game.dense(), task.units
    rounds = task.options.limits.round_limit or MAX_COUNT
    options = dataclasses.replace(task.options, limits=Limits(_EXACT, max(1, rounds // 2)))
    first = solve_constant_sum(dataclasses.replace(task, options=options, tolerances=_EXACT * scales))
    strategies, done = first.distribution.marginals(), first.rounds
    found = []
    for player, allowed in enumerate(allowed_gaps(task)):
        matrix = np.moveaxis(game.array[player] - offsets[player], player, 1) * (game.sense.sign / scales[player])
        # This strategy's guarantee is no better than the value, so the bound covers every optimal strategy.
        matrix -= (matrix @ strategies[player]).max()
        # Only actions that do nearly best against an optimal reply can have weight.
        losses = strategies[1 - player] @ matrix
        kept = (losses <= max(_NEAR_BEST, -losses.min() / _EXACT)) | (strategies[player] > 0)
        problem = pose(_Guarantees(np.ascontiguousarray(matrix[:, kept]), allowed / 4))
        attempt, finish = search(problem, _AIM, max(1, rounds - done))
        strategy = np.zeros(len(kept))
        strategy[kept] = attempt.probabilities
        if (matrix @ strategy).max() > allowed / 2:  # cut short, so at least be an equilibrium
            strategy = strategies[player]
        # Adding enough of the reply to the multipliers prices the other actions out, so the bound holds for all.
        prices = attempt.multipliers @ matrix
        shortfalls = prices[kept].min() + _PRICED_OUT - prices[~kept]
        bound = problem.measure.respond(prices + (shortfalls / losses[~kept]).max(initial=0) * losses)
        own_rounds = attempt.rounds + first.rounds * (player == 0)
        found.append((attempt._replace(probabilities=strategy, bound=bound, rounds=own_rounds), finish))
        done += attempt.rounds
    return found
