"""The LP over count vectors, by column generation.

    minimise Σ p·quantity    subject to    Σ p·gain ≤ ε for each group's deviations,    Σ p = 1,    p ≥ 0

HiGHS solves it on a working set, where one artificial variable covers every gain at a penalty. One pass then prices
every count vector. That gives the next ones to add and, by weak duality, a bound that holds whatever HiGHS did.
"""

import dataclasses
import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
_UNIT = 0.01  # of the LP's costs, in the objective's resolution
_LARGEST = 1e6  # of a column's entries
_STRETCHES = 1 + 1e-14, 1 + 1e-12, 1 + 1e-10, 1 + 1e-8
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
    ends, prices = (float(quantity.min()), float(quantity.max())), np.empty(table.size)
    usual = float(task.units.scales[list(summed) or slice(None)].mean())

    def resolution(value: float) -> float:
        """A value is wanted to a millionth of this: its distance from 0 or from an end of the quantity's range."""
        return max(min(abs(value - origin) for origin in (0, *ends)), usual)

    swaps = sum(len(axis.counts) ** (1 + task.options.concept.has_swaps) for axis in table.axes)
    blocks, penalties = max(_BLOCKS, swaps // 2), list(_PENALTIES)
    spread = np.random.default_rng(0).integers(table.size, size=blocks)
    working = (
        np.union1d(_cheapest(sign * quantity, blocks), spread) if table.size > 4 * blocks else np.arange(table.size)
    )
    support, chances = working[[(sign * quantity[working]).argmin()]], np.ones(1)
    bound, centre, rounds, last = min(sign * end for end in ends), float(np.median(quantity[working])), 0, math.inf
    recentrings = itertools.count()
    while rounds < _MOST_ROUNDS and not task.is_at_limit(rounds):
        # Costs count from the last answer's, in its own units, so that huge values elsewhere cost it no accuracy.
        unit = max(_UNIT * resolution(centre), usual)
        costs = (quantity[working] - centre) * (sign / unit)
        if (solution := _solve(task, table, working, costs, scales, epsilon, penalties[0])) is None:
            # A huge column's share of the probabilities' sum may be lost, and then only the penalty holds it back.
            if not (penalties := penalties[1:]):
                break
            continue
        rounds += 1
        is_used = solution.probabilities > 0
        support, chances = working[is_used], solution.probabilities[is_used] / solution.probabilities[is_used].sum()
        price = functools.partial(_price, table, solution, scales, epsilon, sign, centre, unit, prices)
        lower, value = price(1.0)
        bound, offered = max(bound, lower), _cheapest(prices, blocks)
        task.driver.proceed(ALGORITHM, rounds, None, max(value - bound, 0))
        fresh = np.setdiff1d(offered[prices[offered] < solution.level - _NEGLIGIBLE], working)
        centre, is_feasible = float(chances @ quantity[support]), solution.artificial <= _NEGLIGIBLE
        if len(fresh) and (sign or not is_feasible):
            if value < last - _NEGLIGIBLE * max(unit, abs(value)):  # dropping columns without progress could cycle
                working = np.union1d(support, working[np.argsort(prices[working])[: 3 * blocks]])
            working, last = np.union1d(working, fresh), min(value, last)
        elif not is_feasible and len(penalties) > 1:
            penalties, last = penalties[1:], math.inf
        elif not sign or (unit <= resolution(centre) and abs(solution.level) < 1 / _UNIT**2) or next(recentrings) > 3:
            break
    # Where a huge value and a huge gain cancel, rounding weakens the bound. Slightly greater multipliers outweigh it.
    for stretch in _STRETCHES if rounds and sign else ():
        if sign * centre - bound > RELATIVE_TOLERANCE / 2 * resolution(centre):
            bound = max(bound, price(stretch)[0])
    answer = table.distribution(support, chances)
    certificate = dataclasses.replace(task, tolerances=task.tolerances + epsilon).certify(answer)
    if not sign:
        return Finding(answer, certificate, ALGORITHM, rounds)
    terms = certificate.values[list(summed)] if summed else np.array([table.mean(answer)])
    tolerance = max(RELATIVE_TOLERANCE * resolution(terms.sum()), SUM_ROUNDING * np.abs(terms).sum())
    objective = Objective(table.name, float(terms.sum()), float(sign * bound), float(tolerance))
    return Finding(answer, certificate, ALGORITHM, rounds, objective=objective)


def _price(
    table: CountTable, solution: _Solution, scales: Floats, epsilon: float,
    sign: float, centre: float, unit: float, prices: Floats, stretch: float,
) -> tuple[float, float]:  # fmt: skip
    """Fill in every price, with the multipliers times `stretch`. Returns the bound, and the working set's optimum."""
    np.multiply(np.subtract(table.quantity, centre, out=prices), sign / unit, out=prices)
    relief = 0.0
    for axis, multipliers, scale in zip(table.axes, solution.multipliers, scales / stretch, strict=True):
        table.add_prices(axis, multipliers / scale, prices)
        relief += epsilon / scale * multipliers.sum(axis=1).max()
    lower, value = (sign * centre + unit * (each - relief) for each in (prices.min(), solution.level))
    return lower - SUM_ROUNDING * max(abs(centre) - abs(lower), 0), value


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
    # A huge column shares its size with its variable, since HiGHS's tolerances are absolute for both.
    factors = np.append(np.minimum(largest**-0.5, _LARGEST / largest), np.ones(variables - count))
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
            amounts = _polished(entries, np.array(upper), np.maximum(amounts, 0), duals != 0)
            return _Solution((amounts * factors)[:count], amounts[count], multipliers, duals[0])
    return None


def _polished(entries: Nonzeros, upper: Floats, amounts: Floats, is_tight: NDArray[np.bool_]) -> Floats:
    """The same vertex to its last digits, by iterative refinement, if huge entries left it outside a constraint."""
    for _ in range(2):
        terms = entries.values * amounts[entries.columns]
        excess, sizes = (
            np.bincount(entries.rows, terms, len(upper)) - upper,
            np.bincount(entries.rows, abs(terms), len(upper)),
        )
        if not (is_broken := excess > 100 * _NEGLIGIBLE).any():
            break
        is_tight = (is_tight | is_broken | (np.arange(len(upper)) == 0)) & (sizes > 0)
        used, kept = np.flatnonzero(amounts), is_tight[entries.rows] & (terms != 0)
        matrix = np.zeros((np.count_nonzero(is_tight), len(used)))
        places = np.cumsum(is_tight)[entries.rows[kept]] - 1, np.searchsorted(used, entries.columns[kept])
        matrix[places] = terms[kept] / sizes[entries.rows[kept]]
        amounts[used] *= np.maximum(1 - np.linalg.lstsq(matrix, excess[is_tight] / sizes[is_tight])[0], 0)
    return amounts
