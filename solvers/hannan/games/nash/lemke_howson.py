"""For two players: a Nash equilibrium, which is a CE and a CCE, by Lemke and Howson's complementary pivots (1964).

With positive payoffs A and B, it finds x, y ≥ 0, not 0, with Bᵀx ≤ 1, A·y ≤ 1, x·(1 − A·y) = 0 and y·(1 − Bᵀx) = 0.

Paths from different actions differ vastly in length, so each is cut off early and the cut-off doubles. Ties and
rounding may lead a path astray, so the certificate judges whatever comes out, and exact pivots are the last resort.
"""

from collections.abc import Iterator

import numpy as np

from hannan.games.nash.supports import equalising
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Mixture, Profiles, product
from hannan.model.games.game import DenseGame
from hannan.model.validate import MAX_COUNT
from hannan.optimize import exact_simplex
from hannan.optimize.tableau import Tableau, enter
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Slice
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.memory import require_memory

NAME = "lemke-howson"
SMALL_PROFILES = 1024

_FEW_ACTIONS, _NARROW_PROFILES = 5, 2**19
_FEW_TO_SOLVE = 48  # actions
_QUICK_PATHS = 12
_PATHS_A_CUT_OFF = 4
_REACH = 1e5  # ordinary differences. A greater penalty would drown the rest in rounding, and leads to the same supports
_TIE_BREAK = 1e-13
_LEAST_SHARE = 1e-10  # of a strategy; less than this is only what broke a tie
_GLANCE, _OPPOSED = 256, -0.9  # profiles, and the correlation of the players' costs at them
_EXACT_PROFILES, _EXACT_WORK = 10**5, 2 * 10**10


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
    """The ends of those paths that end soon."""
    return (end for end, _ in path_ends(task, paths) if end)


def path_ends(task: Task, paths: range, patience: int = 0) -> Iterator[tuple[Mixture | None, int]]:
    """Each path's end, if it came soon, and its pivots. Each is followed for at least `patience` pivots.

    Labels number the first player's actions, and then the second's.
    """
    game, (offsets, scales, _) = task.game.dense(), task.units
    (m, n), factors = game.shape, game.sense.sign / scales
    require_memory(2 * game.array.nbytes, "game", "the Lemke–Howson method")
    tableaux, left = _tableaux(m, n), (task.options.concept.is_product and task.options.round_limit) or MAX_COUNT
    for path in paths:
        _set_up(game.flat, offsets, factors, tableaux)
        dropped, cut_off = _course(path, m, n)
        has_ended, pivots = _follow(task, tableaux, dropped, min(max(cut_off, patience), left))
        left -= pivots
        if has_ended and min(m, n) > _FEW_TO_SOLVE:  # the tableaux's own strategies nearly always do
            yield _read_off(tableaux), pivots
            pivots = 0
        rows, columns = (t.row_labels for t in tableaux)
        yield _end(task, rows[rows < m], columns[columns >= m] - m) if has_ended else None, pivots
        if task.driver.remaining <= 0 or left <= 0:
            return


def usual_length(task: Task) -> int:
    """Where players are opposed, paths are all about as long, and nearly all end within this many pivots; else 0."""
    first, second = (
        task.game.dense().flat[:, :: task.game.outline.profiles // _GLANCE | 1] - task.units.offsets[:, None]
    )
    first, second = (own / (np.abs(own).max() or 1) for own in (first - first.mean(), second - second.mean()))
    is_opposed = first @ second < _OPPOSED * np.sqrt((first @ first) * (second @ second))
    return min(task.game.shape) ** 2 // 4 if is_opposed else 0


def exact_path_ends(task: Task) -> Iterator[tuple[Mixture | None, int]]:
    """The same with no rounding, where a path can only be too long."""
    game, work = task.game.dense(), 0
    if game.outline.profiles > _EXACT_PROFILES:
        return
    (m, n), path = game.shape, 0
    first, second = (exact_simplex.as_integers(-game.sense.sign * own, 0) for own in game.array)
    while work < _EXACT_WORK:
        tableaux = [exact_simplex.Tableau(own - own.min() + 1, 1, 0) for own in (second.T, first)]
        dropped, cut_off = _course(path, m, n)
        side, label, pivots = int(dropped >= m), dropped, 0
        while pivots < cut_off and (label != dropped or not pivots):
            if work + tableaux[0].work + tableaux[1].work > _EXACT_WORK or not task.driver.proceed(NAME, pivots):
                return
            shift = m * side  # the second tableau numbers its own actions first
            side, label, pivots = (
                1 - side,
                (tableaux[side].enter((label - shift) % (m + n)) + shift) % (m + n),
                pivots + 1,
            )
        x, y = tableaux[0].solution()[:m], tableaux[1].solution()[:n]
        yield product([(own / own.sum()).astype(np.float64) for own in (x, y)]) if label == dropped else None, pivots
        work, path = work + tableaux[0].work + tableaux[1].work, path + 1


def _read_off(tableaux: tuple[Tableau, Tableau]) -> Mixture | None:
    m, n = len(tableaux[1].values), len(tableaux[0].values)
    x, y = (np.bincount(t.row_labels, t.values, m + n) for t in tableaux)
    return _normalised(*(np.where(own > _LEAST_SHARE * own.max(), own, 0) for own in (x[:m], y[m:])))


def _normalised(x: Floats, y: Floats) -> Mixture | None:
    return product([x / x.sum(), y / y.sum()]) if x.any() and y.any() else None


@single_threaded()
def _end(task: Task, rows: Ints, columns: Ints) -> Mixture | None:
    """The strategies on these supports, worked out afresh, since the tableaux have gathered rounding."""
    array, offsets = task.game.dense().array, task.units.offsets
    x = equalising(array[1].T, columns, rows, offset=offsets[1]).clip(0)
    y = equalising(array[0], rows, columns, offset=offsets[0]).clip(0)
    return _normalised(x, y)


def _tableaux(m: int, n: int) -> tuple[Tableau, Tableau]:
    """Room for the first player's polytope, and for the second's."""
    return Tableau.blank(n, m), Tableau.blank(m, n)


def _follow(task: Task, tableaux: tuple[Tableau, Tableau], dropped: int, cut_off: int) -> tuple[bool, int]:
    """Whether the path ended, and its pivots."""
    done, side, label = 0, int(dropped >= task.game.shape[0]), dropped

    def advance(pivots: int) -> Slice:
        nonlocal done, side, label
        side, label, pivots = _walk(tableaux, dropped, side, label, min(pivots, cut_off - done))
        done += pivots
        return Slice(done, None, label < 0 or label == dropped)

    has_stopped = task.driver.run(NAME, advance, cut_off, first=5 * 10**7 // tableaux[0].entries.size)
    return has_stopped and label == dropped, done


@kernel
def _course(path: int, m: int, n: int) -> tuple[int, int]:
    """The label that a path drops, and its cut-off."""
    return path * 7919 % (m + n), (20 + 4 * min(m, n)) << (path // _PATHS_A_CUT_OFF)


@kernel
def _set_up(game: Floats, offsets: Floats, factors: Floats, tableaux: tuple[Tableau, Tableau]) -> None:
    """Each player's polytope has the other's payoffs, made positive."""
    m, n = len(tableaux[1].entries), len(tableaux[0].entries)
    for i in range(2):
        entries, values, _, _, pending, row_labels, column_labels = tableaux[1 - i]
        least, pending[0] = np.inf, 0
        for r in range(len(entries)):
            for c in range(len(column_labels)):
                payoff = factors[i] * (offsets[i] - game[i, c * n + r if i else r * n + c])
                entries[r, c] = max(-_REACH, min(payoff, _REACH))
                least = min(least, entries[r, c])
        for r in range(len(entries)):
            for c in range(len(column_labels)):
                entries[r, c] += 1 - least
            row_labels[r] = i * m + r
            values[r] = 1 + _TIE_BREAK * np.sin(row_labels[r] + 1.0)
        for c in range(len(column_labels)):
            column_labels[c] = (1 - i) * m + c


@kernel
def _first_end(
    game: Floats, offsets: Floats, factors: Floats, tableaux: tuple[Tableau, Tableau], played: Ints, chances: Floats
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
def _list_product(first: Tableau, second: Tableau, played: Ints, chances: Floats) -> int:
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
def _mass(tableau: Tableau, low: int, high: int) -> float:
    """The sum of the variables with labels from `low` up to `high`."""
    total = 0.0
    for r in range(len(tableau.entries)):
        if low <= tableau.row_labels[r] < high:
            total += max(tableau.values[r], 0.0)
    return total


@kernel
def _walk(tableaux: tuple[Tableau, Tableau], dropped: int, side: int, label: int, most: int) -> tuple[int, int, int]:
    """Returns the tableau and the label to enter next (`dropped` at the path's end, −1 if lost), and the pivots."""
    for done in range(most):
        side, label = 1 - side, enter(tableaux[side], label)
        if label < 0 or label == dropped:
            return side, label, done + 1
    return side, label, most
