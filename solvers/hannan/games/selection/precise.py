"""The last resort for a small game: the dual simplex method on the whole LP, in 120-digit arithmetic.

Beside entries of 1e9 an equilibrium can hinge on probabilities of 1e-9 or 1e-18, whose prices are past what float64 can
cancel. Here the rows come from the game as given, and the bound is priced from them in the same arithmetic.
"""

import decimal
import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hannan.core.arrays import Ints
from hannan.games.distributions import Profiles
from hannan.games.options import Concept
from hannan.games.selection.program import Goal, weighted_profiles
from hannan.games.task import Task

Decimals = NDArray[np.object_]

STAGE = "precise simplex"
_MOST_ENTRIES = 500_000
_MOST_WORK = 3 * 10**7  # multiplications, some ten seconds' worth
_ZERO = Decimal("1e-70")

exact: Any = np.frompyfunc(Decimal, 1, 1)


def solve_precisely(task: Task, goal: Goal) -> tuple[Profiles, float] | None:
    """The optimum and its bound. None if the game is too large, or the work or the time runs out."""
    shape, power = task.game.shape, 2 if task.options.concept is Concept.CE else 1
    if len(goal.values) * sum(n**power for n in shape) > _MOST_ENTRIES:
        return None
    with decimal.localcontext(decimal.Context(prec=120)):
        matrix, limits = exact_constraints(task, goal.epsilon)
        profiles, width = len(goal.values), matrix.shape[1]
        costs = np.zeros(width, object)
        costs[:profiles] = (exact(goal.values) - Decimal(goal.offset)) * Decimal(goal.factor)
        nudges = exact(1e-30 * (1 + np.arange(width) * math.pi % 1))  # with no ties, no basis comes twice
        solved = dual_simplex(matrix, limits, costs + nudges, profiles, task)
        if solved is None:
            return None
        columns, values, rows, prices = solved
        worth = costs + prices @ matrix[rows]
        # A column that spends epsilon holds at most the player's epsilon.
        bound = worth[:profiles].min() - prices @ limits[rows] + np.minimum(worth[profiles:], 0).sum() * limits.max()
        listed = columns < profiles
        return weighted_profiles(shape, columns[listed], values[listed].astype(float)), float(bound)


def exact_constraints(task: Task, epsilon: float) -> tuple[Decimals, Decimals]:
    """A row for each deviation, then one for each player's epsilon; a column for each profile, then for each group."""
    game, correlated = task.game.dense(), task.options.concept is Concept.CE
    groups = [n if correlated else 1 for n in game.shape]
    profiles, players = game.outline.profiles, len(groups)
    matrix = np.zeros((np.dot(groups, game.shape) + players, profiles + sum(groups) * (epsilon > 0)), object)
    limits = np.zeros(len(matrix), object)
    row, column = 0, profiles
    for player, scale in enumerate(task.units.scales.tolist()):
        own = exact(game.sense.sign * game.array[player]) / Decimal(scale)
        gains = np.stack([(own - own.take([a], axis=player)).ravel() for a in range(game.shape[player])])
        told = np.indices(game.shape)[player].ravel() % groups[player]
        limits[player - players] = Decimal(epsilon) / Decimal(scale)
        for group in range(groups[player]):
            rows, members = slice(row, row + len(gains)), np.flatnonzero(told == group)
            matrix[rows, members] = gains[:, members]
            if epsilon:
                matrix[rows, column], matrix[player - players, column] = -1, 1
            row, column = rows.stop, column + 1
    return matrix, limits


def dual_simplex(
    matrix: Decimals, limits: Decimals, costs: Decimals, profiles: int, task: Task
) -> tuple[Ints, Decimals, Ints, Decimals] | None:
    """The basic columns with their values, and the tight rows with their prices.

    Each line of the table writes the objective or a basic column in terms of the nonbasic variables `free`, in which
    numbers past the columns are rows' slacks. The place of the first basic column holds the constant term.
    """
    width, constant = len(costs), int(costs[:profiles].argmin())
    free, basic = np.arange(width), np.array([constant])
    first = np.array([Decimal(-(j < profiles)) for j in range(width)])
    first[constant] = Decimal(1)
    table = np.stack([costs + costs[constant] * first, first])
    work = 0
    while work < _MOST_WORK and task.driver.proceed(STAGE):
        work += 2 * table.size + len(matrix) * len(basic)
        levels = np.append(table[1:, constant], limits - matrix[:, basic] @ table[1:, constant])
        leaving = int(levels.argmin())
        if levels[leaving] > -_ZERO:
            tight = free >= width
            return basic, table[1:, constant], free[tight] - width, np.maximum(table[0, tight], 0)
        if leaving < len(basic):
            line, variable = table[1 + leaving], basic[leaving]
            table, basic = np.delete(table, 1 + leaving, axis=0), np.delete(basic, leaving)
        else:
            entries, variable = matrix[leaving - len(basic)], width + leaving - len(basic)
            met = np.flatnonzero(entries[basic])
            line = Decimal(0) - np.where(free < width, entries[free % width], 0) - entries[basic[met]] @ table[1 + met]
            line[constant] = levels[leaving]
        rising = np.flatnonzero(line > _ZERO)
        if not len(rising):
            return None
        entering = rising[(table[0, rising] / line[rising]).argmin()]
        solved = -line / line[entering]
        solved[entering] = 1 / line[entering]
        table += np.outer(table[:, entering], solved - (np.arange(width) == entering))
        if free[entering] < width:
            table, basic = np.vstack([table, solved]), np.append(basic, free[entering])
        free[entering] = variable
    return None
