"""The LP over count vectors, by column generation.

HiGHS solves it on a working set, where one artificial variable covers every gain at a penalty. One pass then prices
every count vector, which gives the next ones to add and the bound.
"""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.games.crowds.program import ALGORITHM, CountProgram
from hannan.games.crowds.table import CountTable
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.results import Finding
from hannan.optimize.highs import Nonzeros, solve_lp

_BLOCKS = 100  # the cheapest count vectors are neighbours, so each of at least this many stretches offers its own
_PENALTIES = 1e3, 1e5, 1e7, 1e9, 1e12
_NEGLIGIBLE = 1e-10  # of a scaled price or gain
_UNIT = 0.01  # of the LP's costs, in the objective's resolution
_LARGEST = 1e6  # of a column's entries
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
        finding = _generate(lp := CountProgram(task, table, sign, epsilon))
        is_settled = task.is_at_limit(finding.rounds) or task.options.tolerance == 0
        if not (finding.is_certified or is_settled):
            from hannan.games.crowds.interior import follow_path

            finding = follow_path(lp, finding)
        # A compact game's units come from a sample, which the answer itself may show to be far too coarse.
        finer = task.refined(finding.distribution)
        if finer is task:
            return finding
        task = finer


def _generate(lp: CountProgram) -> Finding:
    task, table, sign, quantity, prices = lp.task, lp.table, lp.sign, lp.table.quantity, lp.prices
    swaps = sum(len(axis.counts) ** (1 + task.options.concept.has_swaps) for axis in table.axes)
    blocks, penalties = max(_BLOCKS, swaps // 2), list(_PENALTIES)
    spread = np.random.default_rng(0).integers(table.size, size=blocks)
    working = (
        np.union1d(_cheapest(sign * quantity, blocks), spread) if table.size > 4 * blocks else np.arange(table.size)
    )
    support, chances = working[[(sign * quantity[working]).argmin()]], np.ones(1)
    bound, centre = min(sign * end for end in lp.ends), float(np.median(quantity[working]))
    rounds, last, recentrings = 0, math.inf, itertools.count()
    while rounds < _MOST_ROUNDS and not task.is_at_limit(rounds):
        # Costs count from the last answer's, in its own units, so that huge values elsewhere cost it no accuracy.
        unit = max(_UNIT * lp.resolution(centre), lp.usual)
        if (solution := _solve(lp, working, (quantity[working] - centre) * (sign / unit), penalties[0])) is None:
            # A huge column's share of the probabilities' sum may be lost, and then only the penalty holds it back.
            if not (penalties := penalties[1:]):
                break
            continue
        rounds += 1
        is_used = solution.probabilities > 0
        support, chances = working[is_used], solution.probabilities[is_used] / solution.probabilities[is_used].sum()
        lower, origin = lp.price(*(priced := (solution.multipliers, centre, unit)))
        bound, value, offered = max(bound, lower), origin + unit * solution.level, _cheapest(prices, blocks)
        task.driver.proceed(ALGORITHM, rounds, None, max(value - bound, 0))
        fresh = np.setdiff1d(offered[prices[offered] < solution.level - _NEGLIGIBLE], working)
        centre, is_feasible = float(chances @ quantity[support]), solution.artificial <= _NEGLIGIBLE
        is_centred = unit <= lp.resolution(centre) and abs(solution.level) < 1 / _UNIT**2
        if len(fresh) and (sign or not is_feasible):
            if value < last - _NEGLIGIBLE * max(unit, abs(value)):  # dropping columns without progress could cycle
                working = np.union1d(support, working[np.argsort(prices[working])[: 3 * blocks]])
            working, last = np.union1d(working, fresh), min(value, last)
        elif not is_feasible and len(penalties) > 1:
            penalties, last = penalties[1:], math.inf
        elif not sign or is_centred or next(recentrings) > 3:
            break
    return lp.finding(support, chances, lp.tightened(bound, centre, *priced) if rounds else bound, rounds)


def _cheapest(prices: Floats, blocks: int) -> Ints:
    """The position of the least in each stretch."""
    width = max(1, len(prices) // blocks)
    whole = len(prices) - len(prices) % width
    places = prices[:whole].reshape(-1, width).argmin(axis=1) + np.arange(0, whole, width)
    return places if whole == len(prices) else np.append(places, whole + prices[whole:].argmin())


def _solve(lp: CountProgram, columns: Ints, costs: Floats, penalty: float) -> _Solution | None:
    """The first row is the probabilities' sum, and the last variable is the artificial one."""
    constraints, count = lp.constraints(columns), len(columns)
    gains, totals, last = constraints.entries, constraints.totals, constraints.variables
    summed = np.zeros(count, np.int64), np.arange(count), np.ones(count)
    covered = totals + 1, np.full(len(totals), last), np.full(len(totals), -1.0)
    parts: list[tuple[Any, ...]] = [gains._replace(rows=gains.rows + 1), covered, summed]
    rows, places, values = map(np.concatenate, zip(*parts, strict=True))
    objective = np.concatenate([costs, np.zeros(last - count), [penalty]])
    # A huge column shares its size with its variable, since HiGHS's tolerances are absolute for both.
    largest = np.append(np.maximum(np.abs(costs), 1), np.ones(last + 1 - count))
    np.maximum.at(largest, places, np.abs(values))
    factors = np.minimum(largest**-0.5, _LARGEST / largest)
    entries, upper = Nonzeros(rows, places, values * factors[places]), np.append(1.0, constraints.limits)
    lower = np.append(1.0, np.full(len(upper) - 1, -math.inf))
    for primal in (False, True):
        if found := solve_lp(objective * factors, entries, lower, upper, np.zeros(last + 1), lp.task.driver, primal):
            amounts, duals = _polished(entries, upper, np.maximum(found[0], 0), found[1] != 0), found[1]
            return _Solution(
                (amounts * factors)[:count], amounts[-1], lp.multipliers(constraints, -duals[1:]), duals[0]
            )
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
