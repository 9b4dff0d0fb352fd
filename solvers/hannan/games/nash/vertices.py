"""Every vertex of a best-reply polytope {x ≥ 0: W·x ≤ 1}, with W > 0, by Avis and Fukuda's reverse search.

The simplex method for the least Σx, with Bland's rule and the lexicographic ratio test, leads from every basis to the
origin. The search walks that tree from its root, so it needs no record of where it has been.

Small whole payoffs are pivoted exactly in float64. Others are pivoted with an estimate of the rounding error, and
wherever that could turn a decision, the basis is worked out again in exact arithmetic.
"""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.optimize.exact_simplex import (
    Flags,
    Integers,
    Numbers,
    Tableau,
    as_integers,
    common_denominator,
    exchange,
    leaving_row,
)
from hannan.runtime.jit import exact, inlined, kernel
from hannan.runtime.memory import require_memory

WORD = 63  # labels in each integer of a mask

_DONE, _PAUSED, _DOUBT, _OVERFLOW = range(4)
_DEPTH, _COUNT, _EXAMINED = range(3)
_LARGEST_WHOLE = 2.0**26  # so that products are exact
_ROUNDING = 2.0**-50  # of the data, for each pivot and each unit of a tableau's norm
_ACCURATE = 1e-7  # an estimate of the error that leaves a vertex good to about 1e-12
_ROWS, _LEAD, _TINY = 2**20, 2.0**-28, 2.0**-200  # a rate that holds a row's number is still good to 2⁻³²
_MOST_WORDS = 2**23
_SLICE = 10**7  # nanoseconds

Spend = Callable[[int, int], bool]  # is told of more vertices and nanoseconds of work, and says whether to go on


class _Stack(NamedTuple):
    """A tableau for each depth of the search, laid out as in `Tableau`."""

    entries: Floats
    rows: Ints
    columns: Ints
    moves: Ints  # for each column, the row whose pivot leads to a child yet to be visited, or −1
    rising: Ints  # scratch, like the inverses of the last column
    inverses: Floats
    determinants: Floats
    norms: Floats  # summed over the path, to which the rounding is proportional


class Polytope:
    """One player's polytope. `payoffs` are the other's, with a row for each of its actions.

    A vertex is known by its mask, which has the bit `bits[label]` for every variable that is positive there.
    """

    def __init__(self, payoffs: Floats, denominator: int, bits: Ints, words: int) -> None:
        self._payoffs, self._denominator, self._bits, self._words = payoffs, denominator, bits, words
        numerators = np.rint(payoffs * denominator) if denominator else payoffs
        self._least = float(numerators.min())
        self._excess = numerators - self._least
        self._unit = int(np.gcd.reduce(self._excess.astype(np.int64), axis=None)) or 1 if denominator else 1
        self._is_whole = bool(denominator) and self._excess.max() < self._unit * math.sqrt(_LARGEST_WHOLE)

    @classmethod
    def of(cls, payoffs: Floats, kept: Ints, own_bits: Ints, other_bits: Ints, words: int) -> "Polytope":
        """The face on which only the `kept` actions are played."""
        return cls(payoffs[:, kept], common_denominator(payoffs), np.append(own_bits[kept], other_bits), words)

    @property
    def has_fractions(self) -> bool:
        return self._denominator > 0

    def vertices(self, spend: Spend) -> tuple[Ints, bool]:
        """The masks of the vertices but the origin, perhaps with repeats, and whether those are all."""
        stack, cursor = self._start(int(np.clip(2**16 // self._payoffs.size, 2, 128))), np.zeros(3, dtype=np.int64)
        masks, (height, width) = np.empty((2**15 // self._words + 2, self._words), np.int64), self._payoffs.shape
        cost = 100 + height * (2 * width + self._words) + width**2 // 2  # of a vertex, in nanoseconds or so
        outcome, may_go_on = _PAUSED, True
        while outcome != _DONE and may_go_on:
            if cursor[_DEPTH] + 1 == len(stack.entries):
                require_memory(3 * stack.entries.nbytes, "game", "listing its equilibria")
                stack = _Stack._make(np.concatenate([part, part]) for part in stack)
            if (before := int(cursor[_COUNT])) == len(masks):
                if masks.size >= _MOST_WORDS:
                    break
                require_memory(8 * masks.nbytes, "game", "listing its equilibria")
                masks = np.concatenate([masks, masks])
            outcome = _search(stack, cursor, self._bits, self._is_whole, masks[: before + 1 + _SLICE // cost])
            if outcome == _OVERFLOW:
                self._is_whole = False
                return self.vertices(spend)
            work = self._settle(stack, cursor, masks) if outcome == _DOUBT else 0
            more = int(cursor[_COUNT]) - before
            may_go_on = spend(more, work + more * cost)
        return masks[1 : cursor[_COUNT]], outcome == _DONE

    def vertex_with(self, support: Ints, replies: Ints) -> Ints:
        """The mask, as one row or none, of the vertex that plays these actions and has these best replies."""
        height, width = self._payoffs.shape
        wanted = np.arange(width + height) >= width
        wanted[support], wanted[width + replies] = True, False
        self._tableau.reach(wanted)
        values, mask = self._tableau.solution(), np.zeros((1, self._words), dtype=np.int64)
        positive = self._bits[values > 0]
        np.bitwise_or.at(mask[0], positive // WORD, 1 << positive % WORD)
        return mask[: int(values.min() >= 0 and values[:width].any())]

    def points(self, masks: Ints, exactly: bool, poll: Callable[[], object]) -> Numbers:
        """A row for each vertex: weights on the actions and then a divisor, which together give x.

        They are integers where the payoffs are fractions, or if asked for `exactly`.
        """
        wanted = np.ascontiguousarray(masks[:, self._bits // WORD] >> self._bits % WORD & 1 == 1)
        rough, is_sure = np.zeros((len(masks), self._payoffs.shape[1] + 1)), np.zeros(len(masks), dtype=np.bool_)
        if self._is_whole or not (exactly or self.has_fractions):
            _locate(self._start(3), wanted, self._is_whole, rough, is_sure)
        points = rough.astype(np.int64) if self._is_whole else rough
        if not is_sure.all():
            points = points.astype(object)
        for vertex in np.flatnonzero(~is_sure):
            poll()
            self._tableau.reach(wanted[vertex])
            points[vertex] = *self._tableau.solution()[: self._payoffs.shape[1]], self._tableau.determinant
        return points

    def reply_values(self, points: Numbers) -> tuple[Integers, Integers]:
        """What a best reply earns at each point, as numerators and denominators. The payoffs must be fractions."""
        factor, lift = self._lifting(int(self._excess.max()) // self._unit)
        totals, divisors = points[:, :-1].sum(axis=1).astype(object), points[:, -1].astype(object)
        above = (divisors - lift * totals) * self._unit + int(self._least) * factor * totals
        return above, factor * self._denominator * totals

    def _lifting(self, span: int) -> tuple[int, int]:
        """W = factor·excess + lift: as small as can be for whole pivots, and otherwise within a ratio of 4."""
        return (1, 1) if self._is_whole else (3, span or 4)

    @cached_property
    def _tableau(self) -> Tableau:
        integers = as_integers(self._payoffs, self._denominator)
        excess = (integers - integers.min()) // self._unit
        factor, lift = self._lifting(excess.max())
        matrix = factor * excess + lift
        self._top: int = matrix.max()
        return Tableau(matrix, 1, 1)

    def _start(self, depth: int) -> _Stack:
        """At the origin. Unless it is whole, W is scaled so that its greatest entry is 1, and x the other way."""
        height, width = self._payoffs.shape
        labels = (np.empty((depth, count), dtype=np.int64) for count in (height, width, width, width))
        numbers = np.empty((depth, height)), np.ones(depth), np.zeros(depth)
        stack = _Stack._make((np.empty((depth, height + 1, width + 1)), *labels, *numbers))
        stack.rows[0], stack.columns[0] = np.arange(width, width + height), np.arange(width)
        entries, span = stack.entries[0], self._excess.max()
        entries[:, -1], entries[-1], entries[-1, -1] = 1, -1, 0
        if self._is_whole or not span:
            entries[:-1, :-1] = self._excess / self._unit + 1
        else:
            entries[:-1, :-1] = 0.25 + 0.75 * (self._excess / span)
        return stack

    def _settle(self, stack: _Stack, cursor: Ints, masks: Ints) -> int:
        """Examine the latest basis exactly, and replace its tableau by the nearest floats. Returns the work."""
        tableau, depth, width = self._tableau, cursor[_DEPTH], self._payoffs.shape[1]
        wanted, before = np.zeros(len(self._bits), dtype=np.bool_), tableau.work
        wanted[stack.rows[depth]] = True
        tableau.reach(wanted)
        rows, columns, entries = tableau.rows, tableau.columns, tableau.entries
        stack.moves[depth] = -1
        rising = stack.rising[depth, : _rising(entries[-1], 0, stack.rising[depth])]
        _examine(entries, rows, columns, rising, 0, 0, self._bits, stack.moves[depth], masks[cursor[_COUNT]])
        scaled: Integers = entries.copy()
        scaled[np.append(rows < width, True)] *= self._top
        divisors = np.array([tableau.determinant * (self._top if j < width else 1) for j in (*columns, width)], object)
        try:
            stack.entries[depth] = scaled / divisors
        except OverflowError:
            stack.entries[depth] = math.nan  # which leaves every child in doubt too
        stack.rows[depth], stack.columns[depth] = rows, columns
        stack.determinants[depth], stack.norms[depth] = 1, np.hypot.reduce(stack.entries[depth], axis=None)
        cursor[_COUNT] += 1
        cursor[_EXAMINED] = 1
        return 2 * (tableau.work - before) + 50_000


@kernel
def _search(stack: _Stack, cursor: Ints, bits: Ints, is_whole: bool, masks: Ints) -> int:
    """Go on from the cursor until the masks or the stack are full, or a basis needs exact arithmetic."""
    while True:
        depth = cursor[_DEPTH]
        moves = stack.moves[depth]
        if not cursor[_EXAMINED]:
            if cursor[_COUNT] == len(masks) or depth + 1 == len(stack.entries):
                return _PAUSED
            norm = _norm(stack, depth)
            if is_whole and norm > _LARGEST_WHOLE:
                return _OVERFLOW
            error = 0.0 if is_whole else _ROUNDING * stack.norms[depth] * norm
            entries, rows, columns = stack.entries[depth], stack.rows[depth], stack.columns[depth]
            count = _rising(entries[-1], error * norm, stack.rising[depth])
            if count < 0:
                return _DOUBT
            rising, moves[:] = stack.rising[depth, :count], -1
            _clear_winners(entries, rising, error * norm, stack.inverses[depth], moves)
            if not _examine(entries, rows, columns, rising, error, error * norm, bits, moves, masks[cursor[_COUNT]]):
                return _DOUBT
            cursor[_COUNT] += 1
        column = len(moves) - 1
        while column >= 0 and moves[column] < 0:
            column -= 1
        if column >= 0:
            _pivot(stack, depth, depth + 1, moves[column], column, is_whole)
            moves[column], cursor[_DEPTH], cursor[_EXAMINED] = -1, depth + 1, 0
        elif depth == 0:
            return _DONE
        else:
            cursor[_DEPTH], cursor[_EXAMINED] = depth - 1, 1


@exact
def _rising(costs: Numbers, error: float, rising: Ints) -> int:
    """List the columns that raise Σx, since only they can lead to children. Returns their count, or −1 if in doubt."""
    count, sure = 0, 0
    for column in range(len(rising)):
        rising[count] = column
        count += costs[column] < 0
        sure += abs(costs[column]) >= error
    return count if sure == len(rising) else -1


@inlined
def _clear_winners(entries: Floats, rising: Ints, error: float, inverses: Floats, moves: Ints) -> None:
    """Settle the ratio tests that one row wins by far. Branches on the entries would take most of the search's time."""
    steepest = 1.0  # a row with no room has a vast rate, and two of those tie
    for row in range(len(inverses)):
        inverses[row] = 1 / max(entries[row, len(moves)], _TINY)
        steepest = max(steepest, inverses[row])
    for k in range(len(rising) if len(inverses) <= _ROWS else 0):
        down, first, second = entries[:, rising[k]], 0.0, 0.0
        for row in range(len(inverses)):  # a rate carries its row in its lowest bits
            rate = np.int64(np.float64(down[row] * inverses[row]).view(np.int64) & -_ROWS | row).view(np.float64)
            lesser = rate if rate < first else first
            first, second = rate if rate > first else first, lesser if lesser > second else second
        row = int(np.float64(first).view(np.int64)) & _ROWS - 1
        if (first - second - _LEAD * first) * down[row] > 4 * error * steepest * first and second * _TINY < 0.5:
            moves[rising[k]] = row


@exact
def _examine(
    entries: Numbers, rows: Ints, columns: Ints, rising: Ints, last_error: float, error: float, bits: Ints, moves: Ints,
    mask: Ints,
) -> bool:  # fmt: skip
    """Find a basis's mask and its children. False if errors this large, in the last column or the rest, leave doubt.

    `moves` comes with the ratio tests that are settled already, and −1 elsewhere.
    """
    is_rounded, costs, positives = error != 0, entries[len(rows)], 0
    for word in range(len(mask)):
        held = 0
        for row in range(len(rows)):
            bit = bits[rows[row]] - WORD * word
            is_positive = entries[row, len(columns)] > last_error
            held |= int(is_positive & (bit >= 0) & (bit < WORD)) << (bit & 63)
            positives += is_positive
        mask[word] = held
    if is_rounded and positives < len(rows) * len(mask):
        return False
    for column in rising:
        row = moves[column]
        if row < 0:
            row = leaving_row(entries, rows, columns, column)
            if is_rounded and not _is_clear(entries, row, column, last_error, error):
                return False
        # The neighbour is a child if Bland's rule leads back: no earlier label would lower Σx from there.
        across, label, pivot, rise, sure, likely = entries[row], rows[row], entries[row, column], -costs[column], 0, 0
        for j in range(len(columns)):
            cost = costs[j] * pivot + rise * across[j]
            margin = error * (abs(costs[j]) + abs(across[j]) + (pivot + rise))
            sure += (columns[j] < label) & (cost > margin)
            likely += (columns[j] < label) & (cost > -margin) & (j != column)
        if (likely > 0) & (sure == 0):
            return False
        moves[column] = row | -int(sure > 0)
    return True


@exact
def _is_clear(entries: Floats, row: int, column: int, last_error: float, error: float) -> bool:
    """Whether this row wins the ratio test by more than the errors could change."""
    pivot, last, close = entries[row, column], entries[row, -1], 0
    for other in range(len(entries) - 1):
        entry, room = entries[other, column], entries[other, -1]
        close += room * pivot - last * entry <= last_error * (pivot + abs(entry)) + error * (room + last)
    return bool(row >= 0 and pivot > error and close == 1)


@inlined
def _norm(stack: _Stack, depth: int) -> float:
    """The tableau's Frobenius norm, which bounds that of the basis's inverse. It is added to the path's."""
    total, flat = 1.0, stack.entries[depth].flat
    for k in range(stack.entries[depth].size):
        total += flat[k] * flat[k]
    stack.norms[depth] += math.sqrt(total)
    return math.sqrt(total)


@inlined
def _pivot(stack: _Stack, source: int, target: int, row: int, column: int, is_whole: bool) -> None:
    """As `Tableau.pivot`, from one depth to another. Unless entries are whole, the determinant is kept at 1."""
    old, new, determinant = stack.entries[source], stack.entries[target], stack.determinants[source]
    across, pivot = old[row], old[row, column]
    scale, kept = (1 / determinant, 1.0) if is_whole else (1 / pivot, 1 / pivot)
    for r in range(len(old)):
        own, result, factor = old[r], new[r], old[r, column]
        for c in range(len(across)):
            entry = (own[c] * pivot - factor * across[c]) * scale
            result[c] = np.rint(entry) if is_whole else entry
        result[column] = -factor * kept
    for c in range(len(across)):
        new[row, c] = across[c] * kept
    new[row, column] = determinant * kept
    for r in range(len(old) - 1):
        stack.rows[target, r] = stack.rows[source, r]
    for c in range(len(across) - 1):
        stack.columns[target, c] = stack.columns[source, c]
    stack.rows[target, row], stack.columns[target, column] = stack.columns[source, column], stack.rows[source, row]
    stack.determinants[target], stack.norms[target] = pivot if is_whole else 1.0, stack.norms[source]


@kernel
def _locate(stack: _Stack, wanted: Flags, is_whole: bool, points: Floats, is_sure: Flags) -> None:
    """Pivot from the origin to each vertex, and fill in its point if that is exact or accurate."""
    width = stack.columns.shape[1]
    for vertex in range(len(wanted)):
        depth, norm, largest = 0, 1.0, 1.0
        while True:
            row, column = exchange(stack.entries[depth], stack.rows[depth], stack.columns[depth], wanted[vertex])
            if row < 0:
                break
            source, depth = depth, 1 + depth % 2
            _pivot(stack, source, depth, row, column, is_whole)
            norm = _norm(stack, depth)
            largest = max(largest, norm)
        error = 0.0 if is_whole else _ROUNDING * stack.norms[depth] * norm
        is_sure[vertex] = largest <= _LARGEST_WHOLE and error < _ACCURATE
        for row in range(stack.rows.shape[1] if is_sure[vertex] else 0):
            label, value = stack.rows[depth, row], abs(stack.entries[depth, row, -1])
            if wanted[vertex, label] and label < width:
                points[vertex, label] = value
                is_sure[vertex] &= value > 1e3 * error
        points[vertex, width] = abs(stack.determinants[depth]) if is_sure[vertex] else 0.0
