"""The last resort for a small game: the interior-point method in 120-digit arithmetic.

Beside entries of 1e9, or ties broken in the tenth digit, multipliers grow past what float64 can cancel. Here the rows
come from the game as given, and the bound is priced from them in the same arithmetic.
"""

import decimal
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from hannan.core.arrays import Floats
from hannan.games.options import Concept
from hannan.games.selection.precise import dual_simplex, exact, exact_constraints
from hannan.games.selection.spread.barrier import Point, advance
from hannan.games.selection.spread.measures import Measure
from hannan.games.selection.spread.problem import Attempt, Stored
from hannan.games.selection.spread.strategies import is_symmetric
from hannan.games.task import Task

_MOST_ENTRIES = 300_000
_MOST_WORK = 1_500_000  # multiplications a step, of which there are some fifty
_MAX_STEPS = 200
_HEIGHT = Decimal("1e30")  # above any multiplier that is needed
_AIM = 1e-12


def follow_precisely(task: Task, measure: Measure, done: int) -> list[Attempt] | None:
    """The joint distribution or, for Nash, each strategy, after `done` rounds. None if too large, or at a limit."""
    shape, concept = task.game.shape, task.options.concept
    rows = 1 if concept is Concept.NASH else sum(n**2 if concept is Concept.CE else n for n in shape)
    if rows * math.prod(shape) > _MOST_ENTRIES:
        return None
    with decimal.localcontext(decimal.Context(prec=120)):
        if concept is not Concept.NASH:
            joint = _follow(task, exact_constraints(task, 0)[0], measure, done)
            return joint and [joint]
        if (first := _strategy(task, 0, measure, done)) is None:
            return None
        second = first._replace(rounds=0) if is_symmetric(task) else _strategy(task, 1, measure, done + first.rounds)
        return second and [first, second]


def _strategy(task: Task, player: int, measure: Measure, done: int) -> Attempt | None:
    """A linear program finds the value and an optimal reply, against which only the best actions can have weight."""
    game = task.game.dense()
    costs = exact(game.sense.sign * np.moveaxis(game.array[player], player, 1)) / Decimal(task.units.scales[player])
    costs -= costs.min() - 1
    replies, actions = costs.shape
    goal = exact(np.append(1e-60 * (1 + np.arange(actions) * math.pi % 1), 1))  # with no ties, no basis comes twice
    program = np.column_stack([costs, np.full(replies, Decimal(-1))])
    if (solved := dual_simplex(program, np.zeros(replies, object), goal, actions, task)) is None:
        return None
    columns, weights, tight, reply = solved
    costs -= (program[:, columns[columns < actions]] @ weights[columns < actions]).max()
    kept = reply @ costs[tight] < 1e-40
    attempt = _follow(task, costs[:, kept], measure, done)
    return attempt and attempt._replace(
        probabilities=np.bincount(np.flatnonzero(kept), attempt.probabilities, actions).astype(float)
    )


def _follow(task: Task, matrix: Any, measure: Measure, done: int) -> Attempt | None:
    matrix = matrix[(matrix > 0).any(axis=1)]
    rows, columns = matrix.shape
    if matrix.size * min(rows, columns) > _MOST_WORK:
        return None
    constraints = Stored(matrix, 0)
    primal = np.append(np.full(columns, 1 / Decimal(columns)), np.abs(matrix).max(axis=1, initial=0))
    point: Any = Point(primal, _HEIGHT / primal, 0)
    for step in range(_MAX_STEPS):
        if task.is_at_limit(done + step) or not task.driver.proceed("precise interior point", done + step):
            return None
        table, multipliers = point.primal[:columns], point.dual[columns:]
        gains, prices = matrix @ table, multipliers @ matrix if rows else np.zeros(columns, object)
        # Only differences of prices need the digits.
        rounded, least = table.astype(float), prices.min()
        bound = float(least) + measure.respond((prices - least).astype(float))
        if abs(measure.concentration(rounded) - bound) <= _AIM and gains.max(initial=0) <= _AIM:
            break
        slopes, curvatures = measure.derivatives(rounded)
        point = advance(constraints, point, gains, prices, (exact(slopes), exact(curvatures)), _factorised)
    return Attempt(rounded, 0.0, multipliers.astype(float), bound, step + 1)


def _factorised(gram: Floats) -> Callable[[Floats], None]:
    """Gaussian elimination of a symmetric matrix, on its upper triangle."""
    for k in range(len(gram)):
        gram[k, k:] -= (gram[:k, k] / gram.diagonal()[:k]) @ gram[:k, k:] if k else 0

    def substitute(vector: Floats) -> None:
        for k in range(len(gram)):
            vector[k + 1 :] -= vector[k] / gram[k, k] * gram[k, k + 1 :]
        for k in reversed(range(len(gram))):
            vector[k] = (vector[k] - (gram[k, k + 1 :] * vector[k + 1 :]).sum()) / gram[k, k]

    return substitute
