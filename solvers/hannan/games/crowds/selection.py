"""The LP over count vectors, by column generation.

    minimise Σ p·quantity    subject to    Σ p·gain ≤ ε for each group's deviations,    Σ p = 1,    p ≥ 0

HiGHS solves it on a working set, where one artificial variable covers every gain at a penalty. One pass then prices
every count vector. That gives the next ones to add and, by weak duality, a bound that holds whatever HiGHS did.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from hannan.games.crowds.table import CountTable
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding, Objective
from hannan.optimize.highs import Nonzeros, solve_lp
from hannan.optimize.tolerances import SUM_ROUNDING
from hannan.runtime.memory import require_memory

ALGORITHM = "count-vectors"

_BLOCKS = 100  # the cheapest count vectors are neighbours, so each of at least this many stretches offers its own
_PENALTIES = 1e3, 1e5, 1e7, 1e9, 1e12
_NEGLIGIBLE = 1e-10  # of a scaled price or gain
_MOST_ROUNDS = 1000


class _Solution(NamedTuple):
    """`multipliers` has a matrix of swaps for each group, and `level` is that of the probabilities' sum."""

    probabilities: Floats
    artificial: float
    multipliers: list[Floats]
    level: float


def extreme(task: Task, table: CountTable, sign: float, epsilon: float = 0.0) -> Finding:
    """The least sign·quantity, or with a sign of 0 any equilibrium. The task's tolerances do not include `epsilon`."""
    while True:
        finding = _generate(task, table, sign, epsilon)
        # A compact game's units come from a sample, which the answer itself may show to be far too coarse.
        finer = task.refined(finding.distribution)
        if finer is task:
            return finding
        task = finer


def _generate(task: Task, table: CountTable, sign: float, epsilon: float) -> Finding:
    scales, quantity, summed = task.units.scales[table.firsts], table.quantity, table.summed
    best = float(quantity.min() if sign > 0 else quantity.max())
    unit = float(scales.min()) * math.sqrt(len(table.groups))
    costs, prices = (quantity - best) * (sign / unit), np.empty(table.size)
    swaps = sum(len(axis.counts) ** (1 + task.options.concept.has_swaps) for axis in table.axes)
    blocks, penalties = max(_BLOCKS, swaps // 2), list(_PENALTIES)
    spread = np.random.default_rng(0).integers(table.size, size=blocks)
    working = np.union1d(_cheapest(costs, blocks), spread) if table.size > 4 * blocks else np.arange(table.size)
    support, chances = working[[costs[working].argmin()]], np.ones(1)
    bound, rounds, last = 0.0, 0, math.inf
    while rounds < _MOST_ROUNDS and not task.is_at_limit(rounds):
        if (solution := _solve(task, table, working, costs[working], scales, epsilon, penalties[0])) is None:
            break
        rounds += 1
        is_used = solution.probabilities > 0
        support, chances = working[is_used], solution.probabilities[is_used] / solution.probabilities[is_used].sum()
        prices[:], relief = costs, 0.0
        for axis, multipliers, scale in zip(table.axes, solution.multipliers, scales, strict=True):
            table.add_prices(axis, multipliers / scale, prices)
            relief += epsilon / scale * multipliers.sum(axis=1).max()
        offered = _cheapest(prices, blocks)
        bound, value = max(bound, prices[offered].min() - relief), solution.level - relief
        task.driver.proceed(ALGORITHM, rounds, None, unit * max(value - bound, 0))
        fresh = np.setdiff1d(offered[prices[offered] < solution.level - _NEGLIGIBLE * max(1, abs(value))], working)
        if len(fresh) and (sign or solution.artificial > _NEGLIGIBLE):
            if value < last - _NEGLIGIBLE * max(1, abs(value)):  # dropping columns without progress could cycle
                working = np.union1d(support, working[np.argsort(prices[working])[: 3 * blocks]])
            working, last = np.union1d(working, fresh), value
        elif solution.artificial > _NEGLIGIBLE and len(penalties) > 1:
            penalties, last = penalties[1:], math.inf
        else:
            break
    answer = table.distribution(support, chances)
    certificate = dataclasses.replace(task, tolerances=task.tolerances + epsilon).certify(answer)
    if not sign:
        return Finding(answer, certificate, ALGORITHM, rounds)
    value = float(certificate.values[list(summed)].sum() if len(summed) else table.mean(answer))
    # The value is known to a millionth of its distance from 0 or from an end of the quantity's whole range.
    distance = min(abs(value), abs(value - quantity.min()), abs(value - quantity.max()))
    size = float(np.abs(certificate.values).sum()) if len(summed) > 1 else abs(value)
    tolerance = max(RELATIVE_TOLERANCE * max(distance, scales.min()), SUM_ROUNDING * size)
    objective = Objective(table.name, value, float(best + sign * unit * bound), float(tolerance))
    return Finding(answer, certificate, ALGORITHM, rounds, objective=objective)


def _cheapest(prices: Floats, blocks: int) -> Ints:
    """The position of the least in each stretch."""
    width = max(1, len(prices) // blocks)
    whole = len(prices) - len(prices) % width
    places = prices[:whole].reshape(-1, width).argmin(axis=1) + np.arange(0, whole, width)
    return places if whole == len(prices) else np.append(places, whole + prices[whole:].argmin())


def _solve(
    task: Task, table: CountTable, columns: Ints, costs: Floats, scales: Floats, epsilon: float, penalty: float
) -> _Solution | None:
    """The variables are the probabilities, the artificial one and, for an ε-CE, each recommendation's best gain."""
    has_swaps, count = task.options.concept.has_swaps, len(columns)
    require_memory(
        100 * count * sum(len(a.counts) * min(len(a.counts), len(a.players)) for a in table.axes), "game", "its LP"
    )
    parts, upper, starts, variables, largest = [], [1.0], [], count + 1, np.maximum(np.abs(costs), 1)
    for axis, scale in zip(table.axes, scales, strict=True):
        (places, told, gains), n, first = table.gains(axis, columns), len(axis.counts), len(upper)
        if not has_swaps:
            totals = np.zeros((count, n))
            np.add.at(totals, places, gains)
            places, told, gains = np.arange(count), np.zeros(count, np.int64), totals
        np.maximum.at(largest, places, np.abs(gains).max(axis=1) / scale)
        parts.append(((first + n * told[:, None] + np.arange(n)).ravel(), places.repeat(n), gains.ravel() / scale))
        rows = np.arange(first, first + n ** (1 + has_swaps))
        starts.append(first)
        if has_swaps and epsilon:
            parts.append((rows, variables + (rows - first) // n, np.full(n * n, -1.0)))
            parts.append((np.full(n, rows[-1] + 1), variables + np.arange(n), np.ones(n)))
            upper, variables, rows = upper + [0.0] * len(rows), variables + n, rows[-1:] + 1
        upper += [epsilon / scale] * len(rows)
        parts.append((rows, np.full(len(rows), count), np.full(len(rows), -1.0)))
    parts.append((np.zeros(count, np.int64), np.arange(count), np.ones(count)))
    rows, places, values = map(np.concatenate, zip(*parts, strict=True))
    factors = np.append(largest**-0.5, np.ones(variables - count))  # which share a huge column's size with its variable
    entries = Nonzeros(*(each[values != 0] for each in (rows, places, values * factors[places])))
    objective = np.concatenate([costs, [penalty], np.zeros(variables - count - 1)]) * factors
    lower = np.append(1.0, np.full(len(upper) - 1, -math.inf))
    for primal in (False, True):
        if found := solve_lp(objective, entries, lower, np.array(upper), np.zeros(variables), task.driver, primal):
            (amounts, duals), widths = found, [len(axis.counts) for axis in table.axes]
            multipliers = [
                np.broadcast_to(np.maximum(-duals[first : first + n ** (1 + has_swaps)], 0).reshape(-1, n), (n, n))
                for first, n in zip(starts, widths, strict=True)
            ]
            return _Solution((amounts * factors)[:count], amounts[count], multipliers, duals[0])
    return None
