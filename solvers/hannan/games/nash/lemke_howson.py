"""For two players: a Nash equilibrium, which is a CE and a CCE, by Lemke and Howson's complementary pivots (1964).

With positive payoffs A and B, it finds x, y ≥ 0, not 0, with Bᵀx ≤ 1, A·y ≤ 1, x·(1 − A·y) = 0 and y·(1 − Bᵀx) = 0.

Paths from different actions differ vastly in length, so each is cut off early and the cut-off doubles. Nothing here is
trusted: ties and rounding may lead a path astray, and the certificate judges whatever comes out.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hannan.games.nash.supports import equalising
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Mixture, Profiles
from hannan.model.games.game import DenseGame
from hannan.runtime.driver import Slice
from hannan.runtime.jit import kernel, subroutine

NAME = "lemke-howson"
SMALL_PROFILES = 1024

_FEW_ACTIONS, _NARROW_PROFILES = 5, 2**19
_QUICK_PATHS = 12
_PATHS_A_CUT_OFF = 4
_REACH = 1e5  # ordinary differences. A greater penalty would drown the rest in rounding, and leads to the same supports
_TIE_BREAK = 1e-13
_LEAST_PIVOT = 1e-13
_LEAST_SHARE = 1e-10  # of a strategy; less than this is only what broke a tie


class _Tableau(NamedTuple):
    """One player's best-reply polytope. A row says: its label's variable = last column − the rest · their variables."""

    entries: Floats
    row_labels: Ints
    column_labels: Ints


def has_short_paths(game: DenseGame) -> bool:
    """Whether the game has two players, and is small or leaves one of them few actions."""
    most = _NARROW_PROFILES if min(game.shape) <= _FEW_ACTIONS else SMALL_PROFILES
    return len(game.shape) == 2 and game.outline.profiles <= most


def pivot_small_game(task: Task, game: DenseGame) -> Profiles | None:
    """The end of the first path that ends soon, all in one kernel. None if none does."""
    (m, n), (offsets, scales, _) = game.shape, task.units
    played, chances = np.empty((min(m, n) ** 2, 2), dtype=np.int64), np.empty(min(m, n) ** 2)
    count = _first_end(game.flat, offsets, game.sense.sign / scales, _tableaux(m, n), played, chances)
    return Profiles(game.shape, played[:count], chances[:count]) if count else None


def nash_equilibria(task: Task, paths: range) -> Iterator[Mixture]:
    """The ends of those paths that end soon. Labels number the first player's actions, and then the second's."""
    game, (offsets, scales, _) = task.game.dense(), task.units
    (m, n), factors = game.shape, game.sense.sign / scales
    first, second = (factors[i] * (offsets[i] - game.array[i]) for i in (0, 1))
    tableaux = _tableaux(m, n)
    for path in paths:
        _set_up(game.flat, offsets, factors, tableaux)
        if _follow(task, tableaux, *_course(path, m, n)):
            rows, columns = (t.row_labels for t in tableaux)
            rows, columns = rows[rows < m], columns[columns >= m] - m
            x, y = equalising(second.T, columns, rows).clip(0), equalising(first, rows, columns).clip(0)
            if x.any() and y.any():
                yield Mixture(np.ones(1), (x[None] / x.sum(), y[None] / y.sum()))
        if task.driver.remaining <= 0:
            return


def _tableaux(m: int, n: int) -> tuple[_Tableau, _Tableau]:
    """Room for the first player's polytope, and for the second's."""
    labels = np.empty((2, m + n), dtype=np.int64)
    first = _Tableau(np.empty((n, m + 1)), labels[0, m:], labels[0, :m])
    return first, _Tableau(np.empty((m, n + 1)), labels[1, :m], labels[1, m:])


def _follow(task: Task, tableaux: tuple[_Tableau, _Tableau], dropped: int, cut_off: int) -> bool:
    done, side, label = 0, int(dropped >= task.game.shape[0]), dropped

    def advance(pivots: int) -> Slice:
        nonlocal done, side, label
        done += (pivots := min(pivots, cut_off - done))
        side, label = _walk(tableaux, dropped, side, label, pivots)
        return Slice(done, None, label < 0 or label == dropped)

    return task.driver.run(NAME, advance, cut_off, first=10**7 // tableaux[0].entries.size) and label == dropped


@kernel
def _course(path: int, m: int, n: int) -> tuple[int, int]:
    """The label that a path drops, and its cut-off."""
    return path * 7919 % (m + n), (20 + 4 * min(m, n)) << (path // _PATHS_A_CUT_OFF)


@kernel
def _set_up(game: Floats, offsets: Floats, factors: Floats, tableaux: tuple[_Tableau, _Tableau]) -> None:
    """Each player's polytope has the other's payoffs, made positive."""
    m, n = len(tableaux[1].entries), len(tableaux[0].entries)
    for i in range(2):
        entries, row_labels, column_labels = tableaux[1 - i]
        least = np.inf
        for r in range(len(entries)):
            for c in range(entries.shape[1] - 1):
                payoff = factors[i] * (offsets[i] - game[i, c * n + r if i else r * n + c])
                entries[r, c] = max(-_REACH, min(payoff, _REACH))
                least = min(least, entries[r, c])
        for r in range(len(entries)):
            for c in range(entries.shape[1] - 1):
                entries[r, c] += 1 - least
            row_labels[r] = i * m + r
            entries[r, -1] = 1 + _TIE_BREAK * np.sin(row_labels[r] + 1.0)
        for c in range(len(column_labels)):
            column_labels[c] = (1 - i) * m + c


@kernel
def _first_end(
    game: Floats, offsets: Floats, factors: Floats, tableaux: tuple[_Tableau, _Tableau], played: Ints, chances: Floats
) -> int:
    """List the profiles of the equilibrium with their chances, and return how many there are."""
    m, n = len(tableaux[1].entries), len(tableaux[0].entries)
    for path in range(_QUICK_PATHS):
        _set_up(game, offsets, factors, tableaux)
        dropped, cut_off = _course(path, m, n)
        if _walk(tableaux, dropped, int(dropped >= m), dropped, cut_off)[1] == dropped:
            return _list_product(tableaux[0], tableaux[1], played, chances)
    return 0


@subroutine
def _list_product(first: _Tableau, second: _Tableau, played: Ints, chances: Floats) -> int:
    m, count = len(second.entries), 0
    x_total, y_total = _mass(first, 0, m), _mass(second, m, m + len(first.entries))
    for a in range(m):
        x = _mass(first, a, a + 1)
        for b in range(len(first.entries) if x > _LEAST_SHARE * x_total else 0):
            y = _mass(second, m + b, m + b + 1)
            if y > _LEAST_SHARE * y_total:
                played[count, 0], played[count, 1], chances[count] = a, b, x * y
                count += 1
    total = 0.0
    for k in range(count):
        total += chances[k]
    for k in range(count):
        chances[k] /= total
    return count


@subroutine
def _mass(tableau: _Tableau, low: int, high: int) -> float:
    """The sum of the variables with labels from `low` up to `high`."""
    total = 0.0
    for r in range(len(tableau.entries)):
        if low <= tableau.row_labels[r] < high:
            total += max(tableau.entries[r, -1], 0.0)
    return total


@kernel
def _walk(tableaux: tuple[_Tableau, _Tableau], dropped: int, side: int, label: int, pivots: int) -> tuple[int, int]:
    """Follow a path. Returns the tableau and the label to enter next: `dropped` at its end, and −1 if it is lost."""
    for _ in range(pivots):
        side, label = 1 - side, _enter(tableaux[side], label)
        if label < 0 or label == dropped:
            break
    return side, label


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
