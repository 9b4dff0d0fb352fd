"""The revised simplex method for min c·x subject to A·x ≤ b, x ≥ 0 (Forrest and Goldfarb, 1992).

It takes dual steps by steepest edge while the basis is infeasible, and then primal steps by Devex.

Each phase begins by nudging its ties apart and ends by recomputing the solution from the LP itself, which undoes the
nudges. Ratio tests take the largest pivot within the tolerance (Harris's rule).
"""

from typing import NamedTuple

import numpy as np

from hannan.games.selection.basis import Basis, add_column, border, exchange, shrink, solve, solve_transposed
from hannan.games.selection.restricted_lp import Layout, Master, combine_rows, read_column
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.random import uniform

RUNNING, OPTIMAL, FULL, INACCURATE, STUCK = range(5)  # why `advance` returned
PHASE, PHASES, PIVOTS, SINCE_INVERSION = range(4)  # the counters
BETWEEN, DUAL, PRIMAL = range(3)  # the phases

DUAL_TOLERANCE = 1e-9
_NUDGE = 1e3  # tolerances, in the first phase
_MOST_PHASES = 40
_MOST_ATTEMPTS = 100


class Side(NamedTuple):
    """The basic variables with their values, or the others with their reduced costs: columns, then tight rows' slacks.

    A level below −`tolerances` is infeasible. `weights` estimate each edge's squared length, `direction` is the pivot's
    column or row, and `units` make its entries comparable.
    """

    levels: Floats
    tolerances: Floats
    weights: Floats
    direction: Floats
    units: Floats


class Problem(NamedTuple):
    """Minimise costs·x over x ≥ 0 with each row at most its limit, give or take `leeway`. Tight row 0 stays tight."""

    costs: Floats
    limits: Floats
    leeway: Floats


@kernel
def advance(
    layout: Layout, master: Master, problem: Problem, basis: Basis, basic: Side, others: Side,
    counters: Ints, spare: Floats, sums: Floats, steps: int,
) -> int:  # fmt: skip
    """Take up to `steps` steps, and say why they ended."""
    rows, columns = len(problem.limits), len(problem.costs)
    scratch, overlaps = spare[: len(basis.rows)], spare[len(basis.rows) :]
    for _ in range(steps):
        k, phase = basis.size[0], counters[PHASE]
        if k + 2 > len(basis.rows):
            return FULL
        if phase == BETWEEN:
            error = _recompute(layout, master, problem, basis, basic, others, scratch, sums)
            if not error < (1e-11 if counters[SINCE_INVERSION] else 1e-5):
                return INACCURATE if counters[SINCE_INVERSION] else STUCK
            phase = DUAL if _most_infeasible(basic, rows + k) >= 0 else PRIMAL
            if phase == PRIMAL and _most_infeasible(others, columns + k) < 0:
                return OPTIMAL
            if counters[PHASES] == _MOST_PHASES:
                return STUCK
            _nudge(others if phase == DUAL else basic, counters[PIVOTS], _NUDGE * 0.3 ** counters[PHASES])
            counters[PHASE] = phase
            counters[PHASES] += 1

        leaving = _most_infeasible(basic, rows + k) if phase == DUAL else 0
        entering = _most_infeasible(others, columns + k) if phase == PRIMAL else 0
        if leaving < 0 or entering < 0:
            counters[PHASE] = BETWEEN
            continue
        leaving, entering = _choose_pivot(
            layout, master, basis, basic, others, counters, leaving, entering, spare, sums
        )
        if leaving < 0:
            return INACCURATE if counters[SINCE_INVERSION] else STUCK
        position, pivot = leaving - rows if leaving >= rows else k, basic.direction[leaving]

        if phase == DUAL:
            length = _steepest_edge(basis, basic, leaving, basis.inverse[position], rows, overlaps, scratch)
            reference = 1.0
            others.levels[entering] = max(others.levels[entering], 0.0)
        else:
            length, reference = 1.0, _devex(others, columns + k, entering)
            basic.levels[leaving] = max(basic.levels[leaving], 0.0)
        value, price = _move(basic, rows + k, leaving, pivot), -_move(others, columns + k, entering, pivot)

        # Swap the two variables: first into the bordered core, from which a slack then leaves with its row.
        released = basis.columns[position] if leaving >= rows else columns + k
        basis.size[0] = k + (leaving < rows)
        basic.direction[rows + position] = pivot
        exchange(basis, position, basic.direction[rows:])
        _describe(others, released, price, reference, *_dual_scale(master, problem, released, leaving))
        if entering < columns:
            basis.columns[position] = entering
            for block in range(len(basis.sizes)):
                basis.starts[position, block] = basis.starts[k + 1, block]
            for a in range(basis.entries.shape[1]):
                basis.entries[position, a] = basis.entries[k + 1, a]
            size = master.magnitudes[entering]
            _describe(basic, rows + position, value, length, problem.leeway[-1] / size, size)
        else:
            row = basis.rows[entering - columns]
            _describe(basic, row, value, length, problem.leeway[row], 1.0)
            shrink(basis, position, entering - columns)
            _copy(basic, rows + basis.size[0], rows + position)
            _copy(others, columns + basis.size[0], entering)
        counters[PIVOTS] += 1
        counters[SINCE_INVERSION] += 1
    return RUNNING


@subroutine
def _choose_pivot(
    layout: Layout, master: Master, basis: Basis, basic: Side, others: Side, counters: Ints,
    leaving: int, entering: int, spare: Floats, sums: Floats,
) -> tuple[int, int]:  # fmt: skip
    """Complete the pair by a ratio test, and leave its row and column in the sides. −1 if rounding spoils them all."""
    rows, columns, k, phase = len(layout.group_of_row), master.own.shape[1], basis.size[0], counters[PHASE]
    scratch, overlaps = spare[: len(basis.rows)], spare[len(basis.rows) :]
    for attempt in range(_MOST_ATTEMPTS + 1):
        if phase == PRIMAL:
            if attempt == 0:
                _pivot_column(layout, master, basis, entering, basic.direction, scratch)
            leaving = _ratio_test(basic, rows + k, 1.0)
        if leaving >= 0 and (phase == PRIMAL or attempt == 0):
            _pivot_row(layout, master, basis, leaving, others.direction, overlaps, sums)
        if phase == DUAL:
            entering = _ratio_test(others, columns + k, -1.0)
            if entering >= 0:
                _pivot_column(layout, master, basis, entering, basic.direction, scratch)
        if leaving < 0 or entering < 0 or attempt == _MOST_ATTEMPTS:
            break
        position, pivot = leaving - rows if leaving >= rows else k, basic.direction[leaving]
        multipliers, error = basis.inverse[position], abs(pivot - others.direction[entering])
        for t in range(k):
            error += abs(multipliers[t] * scratch[t])
        if error < abs(pivot) * (1e-6 if counters[SINCE_INVERSION] else 1e-3):
            return leaving, entering
        if counters[SINCE_INVERSION]:
            break
        basic.direction[leaving] = others.direction[entering] = 0  # it is rounding, not a pivot
    return -1, -1


@subroutine
def _recompute(
    layout: Layout, master: Master, problem: Problem, basis: Basis, basic: Side, others: Side,
    scratch: Floats, sums: Floats,
) -> float:  # fmt: skip
    """Compute values and reduced costs by iterative refinement, and return the size of its last correction."""
    rows, columns, k = len(problem.limits), len(problem.costs), basis.size[0]
    change, duals = basic.direction, others.levels[columns:]
    for p in range(k):
        basic.levels[rows + p] = duals[p] = 0
    for j in range(columns):
        others.levels[j] = problem.costs[j]
    error = 0.0
    for _ in range(3):
        for row in range(rows):
            basic.levels[row], change[row] = change[row], problem.limits[row]
        for p in range(k):
            add_column(basis.sizes, basis.starts[p], basis.entries[p], -basic.levels[rows + p], change)
        solve(basis, rows, change, scratch)
        error = 0.0
        for p in range(k):
            basic.levels[rows + p] += change[rows + p]
            error += abs(change[rows + p]) * master.magnitudes[basis.columns[p]]
            scratch[p] = others.levels[basis.columns[p]]
        solve_transposed(basis, scratch, duals)
        combine_rows(layout, master, basis.rows[:k], duals, sums, others.levels)
        for j in range(columns):
            others.levels[j] += problem.costs[j]
    for row in range(rows):
        noise = 4 * abs(change[row] - basic.levels[row])  # what refinement still changes is rounding
        _describe(basic, row, change[row], basic.weights[row], problem.leeway[row] + noise, 1.0)
    for j in range(columns):
        _describe(others, j, others.levels[j], master.magnitudes[j] ** 2, *_dual_scale(master, problem, j, 0))
    for p in range(k):
        size = master.magnitudes[basis.columns[p]]
        basic.tolerances[rows + p], basic.units[rows + p] = problem.leeway[-1] / size + 4 * abs(change[rows + p]), size
        others.levels[basis.columns[p]] = 0
        _describe(others, columns + p, duals[p], 1.0, *_dual_scale(master, problem, columns + p, basis.rows[p]))
    others.tolerances[columns] = np.inf
    return error


@subroutine
def _dual_scale(master: Master, problem: Problem, variable: int, row: int) -> tuple[float, float]:
    """The tolerance and the unit of a column's reduced cost or, past the columns, of the row's."""
    columns = master.own.shape[1]
    if variable < columns:
        return DUAL_TOLERANCE * (1 + abs(problem.costs[variable])), 1 / master.magnitudes[variable]
    return DUAL_TOLERANCE / master.magnitudes[columns + row], 1.0


@subroutine
def _describe(side: Side, at: int, level: float, weight: float, tolerance: float, unit: float) -> None:
    side.levels[at], side.weights[at], side.tolerances[at], side.units[at] = level, weight, tolerance, unit


@subroutine
def _copy(side: Side, source: int, to: int) -> None:
    _describe(side, to, side.levels[source], side.weights[source], side.tolerances[source], side.units[source])


@subroutine
def _nudge(side: Side, key: int, size: float) -> None:
    for v in range(len(side.levels)):
        if side.tolerances[v] < np.inf:
            side.levels[v] = max(side.levels[v], 0.0) + size * (1 + uniform(key, v)) * side.tolerances[v]


@subroutine
def _most_infeasible(side: Side, count: int) -> int:
    levels, tolerances, weights = side.levels, side.tolerances, side.weights
    best, best_score = -1, 0.0
    for v in range(count):
        level = levels[v]
        if (level < -tolerances[v]) & (level * level > best_score * weights[v]):
            best, best_score = v, level * level / weights[v]
    return best


@subroutine
def _ratio_test(side: Side, count: int, sign: float) -> int:
    """Of the variables first to reach 0 as levels fall by sign·direction, the one with the largest pivot."""
    levels, tolerances, direction, units = side.levels, side.tolerances, side.direction, side.units
    reach = 1e30
    for v in range(count):
        rate, room = sign * direction[v], max(levels[v], 0.0) + tolerances[v]
        if rate * reach > room and rate * units[v] > 1e-13:
            reach = room / rate * (1 + 1e-14)  # so that rounding cannot rule out this very variable
    best, largest = -1, 1e-13
    for v in range(count):
        rate = sign * direction[v]
        if rate * reach >= max(levels[v], 1e-300) and rate * units[v] > largest:
            best, largest = v, rate * units[v]
    return best


@subroutine
def _pivot_column(layout: Layout, master: Master, basis: Basis, entering: int, out: Floats, residual: Floats) -> None:
    rows, columns, spare = len(master.row_start), master.own.shape[1], basis.size[0] + 1
    for row in range(rows):
        out[row] = 0
    if entering < columns:
        read_column(layout, master, entering, basis.starts[spare], basis.entries[spare])
        add_column(basis.sizes, basis.starts[spare], basis.entries[spare], 1.0, out)
    else:
        out[basis.rows[entering - columns]] = 1
    solve(basis, rows, out, residual)


@subroutine
def _pivot_row(
    layout: Layout, master: Master, basis: Basis, leaving: int, out: Floats, scratch: Floats, sums: Floats
) -> None:
    """Its multipliers of the tight rows are a line of the inverse: for a slack, the line past the core."""
    rows, columns, k = len(master.row_start), master.own.shape[1], basis.size[0]
    if leaving < rows:
        border(basis, leaving, layout.block_of_group[layout.group_of_row[leaving]], scratch)
    multipliers = basis.inverse[leaving - rows if leaving >= rows else k]
    combine_rows(layout, master, basis.rows[: k + (leaving < rows)], multipliers, sums, out)
    for p in range(k):
        out[basis.columns[p]], out[columns + p] = 0, multipliers[p]
    out[columns] = 0


@subroutine
def _steepest_edge(
    basis: Basis, basic: Side, leaving: int, multipliers: Floats, rows: int, overlaps: Floats, scratch: Floats
) -> float:
    """Update the squared lengths of the full inverse's rows, and return the entering variable's."""
    k, weights, direction = basis.size[0], basic.weights, basic.direction
    for row in range(rows):
        overlaps[row] = 0
    length = 1.0 if leaving < rows else 0.0
    for t in range(k):
        overlaps[basis.rows[t]] = multipliers[t]
        length += multipliers[t] ** 2
    solve(basis, rows, overlaps, scratch)
    reciprocal = 1 / direction[leaving]
    for v in range(rows + k):
        ratio = direction[v] * reciprocal
        weights[v] = max(weights[v] + ratio * (ratio * length - 2 * overlaps[v]), 1e-4 * weights[v])
    return float(length * reciprocal**2)


@subroutine
def _devex(others: Side, count: int, entering: int) -> float:
    """Update the estimated lengths of the primal edges, and return the leaving variable's."""
    weights, direction = others.weights, others.direction
    reference = weights[entering] / direction[entering] ** 2
    for v in range(count):
        weights[v] = max(weights[v], direction[v] ** 2 * reference)
    return max(reference, 1.0)


@subroutine
def _move(side: Side, count: int, blocking: int, pivot: float) -> float:
    """Step along the direction until `blocking` reaches 0, and return the step."""
    levels, direction = side.levels, side.direction
    step = levels[blocking] / pivot
    for v in range(count):
        levels[v] -= step * direction[v]
    levels[blocking] = 0
    return float(step)
