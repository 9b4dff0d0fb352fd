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
from hannan.games.results import Finding
from hannan.games.selection.spread.measures import Measure
from hannan.games.selection.spread.problem import Attempt, Problem, Stored, allowed_gaps
from hannan.games.selection.spread.search import search
from hannan.games.task import Task

_EXACT = 1e-11  # the gap asked of the first equilibrium, as the value's error is multiplied in the bound
_NEAR_BEST = 1e-3
_AIM = 1e-3  # strategies are short, and their weights are read to many digits
_UNIQUE = 0.25  # of the error allowed
_ROUNDING = 2.0**-48
_SWAY = 1e-4  # multipliers times rounding: past this, they prove only what the entries' last bits say
_AMOUNTS = np.append(0, 4.0 ** np.arange(26))


def spread_strategies(task: Task, measure: Measure, blur: float) -> list[tuple[Attempt, str | None]]:
    """Each player's strategy. The rounds of the first equilibrium count as the first player's."""
    game, (offsets, scales) = task.game.dense(), task.units
    first, limit = exact_equilibrium(task), task.options.limits.round_limit
    strategies, done = first.distribution.marginals(), first.rounds
    found: list[tuple[Attempt, str | None]] = []
    for player, allowed in enumerate(allowed_gaps(task)):
        if player and is_symmetric(task):
            return [found[0], (found[0][0]._replace(rounds=0), None)]
        own, reply = strategies[player], strategies[1 - player]
        # Row j holds what each action pays against reply j.
        matrix = np.moveaxis(game.array[player] - offsets[player], player, 1) * (game.sense.sign / scales[player])
        # Decimals such as 0.7 - 0.5 and 0.5 - 0.3 are meant to tie, and miss by up to this.
        rounding = _ROUNDING + 4 * max(blur, math.ulp(offsets[player])) / scales[player]
        own, reply = _polished(matrix, own, reply), _polished(-matrix.T, reply, own)
        # This strategy's guarantee is no better than the value, so the bound covers every optimal strategy.
        matrix -= (matrix @ own).max()
        whole = Problem(Stored(matrix, allowed / 4), measure, task.driver)
        # Under these multipliers it is the most spread-out strategy on its support, as it is if it is the only one.
        multipliers = _balancing(matrix.T, own, reply, -measure.derivatives(own[own > 0])[0])
        if max(np.abs(multipliers).max(), _lift(multipliers, reply)) * rounding > _SWAY:
            multipliers.fill(0)
        attempt, finish = _judged(whole, own, multipliers, reply, rounding, 0), first.finish
        if attempt.error > _UNIQUE and not task.is_at_limit(done):
            # Only actions that do nearly best against an optimal reply can have weight.
            losses = reply @ matrix
            kept = (losses <= max(_NEAR_BEST, -losses.min() / _EXACT)) | (own > 0)
            part = Problem(Stored(np.ascontiguousarray(matrix[:, kept]), allowed / 4), measure, task.driver)
            searched, method = search(part, _AIM, (limit or MAX_COUNT) - done)
            strategy = np.zeros(len(kept))
            strategy[kept] = searched.probabilities
            rival = _judged(whole, strategy, searched.multipliers, reply, rounding, searched.rounds)
            # Cut short, it may be no equilibrium, and the first strategy is then the better answer.
            if rival.error < attempt.error and (matrix @ strategy).max() <= allowed / 2:
                attempt, finish = rival, method
            attempt = attempt._replace(rounds=searched.rounds)
        done += attempt.rounds
        found.append((attempt._replace(rounds=attempt.rounds + first.rounds * (player == 0)), finish))
    return found


def exact_equilibrium(task: Task) -> Finding:
    """Any one, in at most half the rounds allowed."""
    limit = task.options.limits.round_limit
    options = dataclasses.replace(task.options, limits=Limits(_EXACT, max(1, limit // 2)) if limit else Limits())
    return solve_constant_sum(dataclasses.replace(task, options=options, tolerances=_EXACT * task.units.scales))


def is_symmetric(task: Task) -> bool:
    """Whether the second player's problem is the first's."""
    first, second = task.game.dense().array
    return np.array_equal(first, second.T)


def _polished(matrix: Floats, own: Floats, reply: Floats) -> Floats:
    """Without the rounding that pivots pile up, which matters where the support holds near-copies."""
    paid = matrix @ own
    if np.ptp(paid[reply > 0]) < _ROUNDING:
        return own
    polished = own + _balancing(matrix, reply, own, paid.max() - paid[reply > 0])
    return (
        polished if polished.min() >= 0 and (matrix @ polished - paid.max()).max() <= np.ptp(paid[reply > 0]) else own
    )


def _balancing(matrix: Floats, rows: Floats, columns: Floats, targets: Floats) -> Floats:
    """The x with sum 0 for which matrix·x is `targets` plus a constant, on these supports. 0 unless it is unique."""
    x, tight, used = np.zeros(len(columns)), np.flatnonzero(rows), np.flatnonzero(columns)
    if len(tight) == len(used):
        system = np.pad(matrix[np.ix_(tight, used)], (0, 1), constant_values=1)
        system[-1, -1] = 0
        with contextlib.suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            solved = np.linalg.solve(system, np.append(targets, 0))[:-1]
            x[used] = np.where(np.abs(solved) < 1e30, solved, 0)
    return x


def _lift(multipliers: Floats, reply: Floats) -> float:
    """How much of the reply makes the multipliers positive."""
    return -float((multipliers[reply > 0] / reply[reply > 0]).min(initial=0))


def _judged(
    problem: Problem, strategy: Floats, multipliers: Floats, reply: Floats, rounding: float, rounds: int
) -> Attempt:
    """Bound all actions. Adding the reply makes the multipliers positive and prices out unused actions."""
    prices, losses = np.zeros((2, len(strategy)))
    problem.constraints.add_prices(multipliers, prices)
    problem.constraints.add_prices(reply, losses)
    losses[np.abs(losses) < rounding] = 0  # against an exact reply, no action does better than the value
    concentration, bound, share = problem.measure.concentration(strategy), -math.inf, 0.0
    for amount in _AMOUNTS[rounding * _AMOUNTS < 1] + _lift(multipliers, reply):
        if (value := problem.measure.respond(prices + amount * losses)) > bound:
            bound, share = value, amount
        if concentration - bound < 1e-13:
            break
    error = problem.error(problem.constraints.gains(strategy), concentration, abs(concentration - bound))
    return Attempt(strategy, error, multipliers + share * reply, bound, rounds)
