"""A finish for two players: a Nash equilibrium, which is a CE and a CCE, by Lemke and Howson's complementary pivots.

Paths from different actions differ vastly in length, so each is cut off early and the cut-off doubles. Nothing here is
trusted: ties and rounding may lead a path astray, and the certificate judges whatever comes out.
"""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.driver import Slice
from hannan.core.jit import kernel, subroutine
from hannan.games.distributions import Mixture
from hannan.games.task import Task

_PATHS = 24
_PATHS_A_CUT_OFF = 4
_REACH = 1e5  # ordinary differences. A greater penalty would drown the rest in rounding, and leads to the same supports
_TIE_BREAK = 1e-13
_LEAST_PIVOT = 1e-13
_FOLLOWING, _ARRIVED, _LOST = range(3)


class _Tableau(NamedTuple):
    """One player's best-reply polytope. A row says: its label's variable = last column − the rest · their variables."""

    entries: Floats
    row_labels: Ints
    column_labels: Ints


def nash_equilibria(task: Task) -> Iterator[Mixture]:
    """The ends of those paths that end soon. Labels number the first player's actions, and then the second's."""
    game, (offsets, scales) = task.game.dense(), task.units
    m, n = game.shape
    labels = np.arange(m), np.arange(m, m + n)
    first, second = (game.sense.sign * (offsets[i] - game.array[i]) / scales[i] for i in (0, 1))
    for path in range(_PATHS):
        tableaux = _tableau(second.T, *labels[::-1]), _tableau(first, *labels)
        cut_off = (20 + 4 * min(m, n)) << (path // _PATHS_A_CUT_OFF)
        if _follow(task, tableaux, path * 7919 % (m + n), cut_off):
            rows, columns = (t.row_labels for t in tableaux)
            rows, columns = rows[rows < m], columns[columns >= m] - m
            x, y = _equalising(second.T, columns, rows), _equalising(first, rows, columns)
            if x.any() and y.any():
                yield Mixture(np.ones(1), (x[None] / x.sum(), y[None] / y.sum()))
        if task.driver.remaining <= 0:
            return


def _tableau(payoffs: Floats, row_labels: Ints, column_labels: Ints) -> _Tableau:
    entries = np.empty((len(row_labels), len(column_labels) + 1))
    entries[:, :-1] = np.clip(payoffs, -_REACH, _REACH)
    entries[:, :-1] += 1 - entries[:, :-1].min()
    entries[:, -1] = 1 + _TIE_BREAK * np.sin(row_labels + 1.0)
    return _Tableau(entries, row_labels.copy(), column_labels.copy())


def _equalising(payoffs: Floats, rows: Ints, columns: Ints) -> Floats:
    """Weights on these columns that pay these rows the same, from the true payoffs. All 0 if there are none."""
    system, weights = np.ones((len(rows) + 1, len(columns) + 1)), np.zeros(payoffs.shape[1])
    system[:-1, :-1], system[-1, -1] = payoffs[np.ix_(rows, columns)], 0
    with contextlib.suppress(np.linalg.LinAlgError):
        weights[columns] = np.fmax(np.linalg.solve(system, np.arange(len(system)) == len(rows))[:-1], 0)
    return weights


def _follow(task: Task, tableaux: tuple[_Tableau, _Tableau], dropped: int, cut_off: int) -> bool:
    side = int(dropped >= task.game.shape[0])
    place = np.array([0, side, dropped, _FOLLOWING])  # the pivots so far, the tableau, the entering label, the outcome

    def advance(pivots: int) -> Slice:
        _walk(tableaux, dropped, place, min(int(place[0]) + pivots, cut_off))
        return Slice(int(place[0]), None, place[3] != _FOLLOWING)

    task.driver.run("lemke-howson", advance, cut_off, first=10**7 // tableaux[0].entries.size)
    return bool(place[3] == _ARRIVED)


@kernel
def _walk(tableaux: tuple[_Tableau, _Tableau], dropped: int, place: Ints, stop: int) -> None:
    while place[0] < stop and place[3] == _FOLLOWING:
        left = _enter(tableaux[place[1]], place[2])
        place[0], place[1], place[2] = place[0] + 1, 1 - place[1], left
        place[3] = _LOST if left < 0 else _ARRIVED if left == dropped else _FOLLOWING


@subroutine
def _enter(tableau: _Tableau, label: int) -> int:
    """Bring a label into the basis, and return the one that leaves, or -1 if none can."""
    entries, column = tableau.entries, 0
    while tableau.column_labels[column] != label:
        column += 1
    row, least = -1, np.inf
    for r in range(len(entries)):
        if entries[r, column] > _LEAST_PIVOT and entries[r, -1] / entries[r, column] < least:
            row, least = r, entries[r, -1] / entries[r, column]
    if row < 0:
        return -1
    pivot, scale = entries[row], 1 / entries[row, column]
    pivot[column] = 1
    for c in range(len(pivot)):
        pivot[c] *= scale
    for r in range(len(entries)):
        other, factor = entries[r], entries[r, column]
        if r != row and factor != 0:
            other[column] = 0
            for c in range(len(pivot)):
                other[c] -= factor * pivot[c]
    left = tableau.row_labels[row]
    tableau.row_labels[row], tableau.column_labels[column] = label, left
    return int(left)
