"""The most spread-out optimal strategies of a two-player constant-sum game.

One equilibrium gives the value. A player's optimal strategies are then those that no reply makes pay more than that.
"""

import contextlib
import dataclasses
import math

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.validate import MAX_COUNT
from hannan.games.nash import solve_constant_sum
from hannan.games.options import Limits
from hannan.games.selection.spread.measures import Measure
from hannan.games.selection.spread.problem import Attempt, Constraints, Problem, allowed_gaps
from hannan.games.selection.spread.search import search
from hannan.games.task import Task

_EXACT = 1e-10  # the gap asked of the first equilibrium, as the value's error is multiplied in the bound
_NEAR_BEST = 1e-3
_AIM = 1e-3  # strategies are short, and their weights are read to many digits
_UNIQUE = 0.25  # of the error allowed
_AMOUNTS = (0.0, *4.0 ** np.arange(20))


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


def spread_strategies(task: Task, measure: Measure) -> list[tuple[Attempt, str | None]]:
    """Each player's strategy. The rounds of the first equilibrium count as the first player's."""
    game, (offsets, scales) = task.game.dense(), task.units
    limit = task.options.limits.round_limit
    options = dataclasses.replace(task.options, limits=Limits(_EXACT, max(1, limit // 2)) if limit else Limits())
    first = solve_constant_sum(dataclasses.replace(task, options=options, tolerances=_EXACT * scales))
    strategies, done = first.distribution.marginals(), first.rounds
    found = []
    for player, allowed in enumerate(allowed_gaps(task)):
        own, reply = strategies[player], strategies[1 - player]
        matrix = np.moveaxis(game.array[player] - offsets[player], player, 1) * (game.sense.sign / scales[player])
        # This strategy's guarantee is no better than the value, so the bound covers every optimal strategy.
        matrix -= (matrix @ own).max()
        whole = Problem(_Guarantees(matrix, allowed / 4), measure, task.driver)
        attempt, finish = _judged(whole, own, _supporting(matrix, own, reply, measure), reply, 0), first.finish
        if attempt.error > _UNIQUE:
            # Only actions that do nearly best against an optimal reply can have weight.
            losses = reply @ matrix
            kept = (losses <= max(_NEAR_BEST, -losses.min() / _EXACT)) | (own > 0)
            part = Problem(_Guarantees(np.ascontiguousarray(matrix[:, kept]), allowed / 4), measure, task.driver)
            searched, method = search(part, _AIM, max(1, (limit or MAX_COUNT) - done))
            strategy = np.zeros(len(kept))
            strategy[kept] = searched.probabilities
            rival = _judged(whole, strategy, searched.multipliers, reply, searched.rounds)
            # Cut short, it may be no equilibrium, and the first strategy is then the better answer.
            if rival.error < attempt.error and (matrix @ strategy).max() <= allowed / 2:
                attempt, finish = rival, method
            attempt = attempt._replace(rounds=searched.rounds)
        done += attempt.rounds
        found.append((attempt._replace(rounds=attempt.rounds + first.rounds * (player == 0)), finish))
    return found


def _supporting(matrix: Floats, own: Floats, reply: Floats, measure: Measure) -> Floats:
    """Multipliers under which `own` is the most spread-out strategy on its support, as it is if it is the only one."""
    multipliers, tight, used = np.zeros(len(reply)), np.flatnonzero(reply), np.flatnonzero(own)
    if len(tight) == len(used):
        system = np.pad(matrix[np.ix_(tight, used)].T, (0, 1), constant_values=1)
        system[-1, -1] = 0
        with contextlib.suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            solved = np.linalg.solve(system, np.append(-measure.derivatives(own[used])[0], 0))[:-1]
            solved -= (solved / reply[tight]).min() * reply[tight]  # the reply prices the whole support alike
            multipliers[tight] = np.where(np.abs(solved) < 1e30, np.maximum(solved, 0), 0)
    return multipliers


def _judged(problem: Problem, strategy: Floats, multipliers: Floats, reply: Floats, rounds: int) -> Attempt:
    """Bound all actions. Adding the reply to the multipliers prices out unused ones, but magnifies its own error."""
    prices, losses = np.zeros((2, len(strategy)))
    problem.constraints.add_prices(multipliers, prices)
    problem.constraints.add_prices(reply, losses)
    concentration, bound, share = problem.measure.concentration(strategy), -math.inf, 0.0
    for amount in _AMOUNTS:
        if (value := problem.measure.respond(prices + amount * losses)) > bound:
            bound, share = value, amount
        if concentration - bound < 1e-13:
            break
    error = problem.error(problem.constraints.gains(strategy), concentration, abs(concentration - bound))
    return Attempt(strategy, error, multipliers + share * reply, bound, rounds)
