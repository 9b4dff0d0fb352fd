"""For a polymatrix game: a Nash equilibrium, which is a CE and a CCE, by Lemke's complementary pivots (1965).

Costs are C·x, in everyone's strategies x. With a level for each player and excess costs w, it keeps

    C·x + t·d − level = w,    each strategy sums to 1,    x, w ≥ 0,    x·w = 0

as t falls from ∞ to 0. The covering vector d is 0 on one action of each player and positive on the rest, so those
actions are the only solution at the start. Paths differ vastly in length, so each is cut off and the cut-off grows.
"""

import contextlib
from collections.abc import Iterator

import numpy as np

from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Mixture
from hannan.optimize.tableau import Tableau, enter
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Slice
from hannan.runtime.jit import kernel
from hannan.runtime.memory import fits_memory

NAME = "lemke"

# In ordinary differences. Greater penalties drown the rest in rounding, and mostly lead to the same supports, so they
# are tried only when the paths keep ending at the same wrong ones.
_REACHES, _REPEATS = (1e5, 1e7, np.inf), 8
_TIE_BREAK = 1e-11
_LEAST_PIVOTS, _FIRST_CUT_OFF = 4, 32  # for each action
_START = 1000  # pivots, which take as long as starting a path in a small game
_ENTRIES = 16  # of the tableau, which a pivot updates in the time of one operation of the dynamics


def path_ends(task: Task, work: int) -> Iterator[tuple[Mixture | None, int]]:
    """Each path's end, if it came soon, and its pivots, for about this many operations. Other games have no paths."""
    actions = sum(task.game.shape)
    left = min(work * _ENTRIES // (actions**2 + 1000), task.options.round_limit or work)
    if not (task.oracle.is_linear and left >= _LEAST_PIVOTS * actions and fits_memory(64 * actions**2)):
        return
    given = task.oracle.matrix() * (task.game.sense.sign / task.units.scales.repeat(task.game.shape))[:, None]
    costs, random = _avoidable(task, given), np.random.default_rng([task.options.seed, work])
    cut_off = _FIRST_CUT_OFF * actions
    for reach in _REACHES:
        mild = _avoidable(task, np.vstack([_softened(own, reach) for own in np.split(given, task.oracle.starts[1:-1])]))
        refused: list[bytes] = []  # the supports of the ends so far, since the caller has asked for more
        while len(refused) < len(set(refused)) + _REPEATS:
            if left < actions or not task.driver.proceed(NAME):
                return
            tableau = _start(task, mild, random)
            has_ended, pivots = _follow(task, tableau, min(cut_off, left))
            used = np.sort(tableau.row_labels[tableau.row_labels < actions])
            yield _end(task, costs, used) if has_ended else None, pivots
            left -= pivots + actions + _START
            refused += [used.tobytes()] * has_ended
            cut_off += cut_off // 3 * (pivots == cut_off)


def _avoidable(task: Task, costs: Floats) -> Floats:
    """Less what each player cannot affect, which changes no equilibrium and may be huge."""
    return np.asarray(costs - np.minimum.reduceat(costs, task.oracle.starts[:-1]).repeat(task.game.shape, axis=0))


def _softened(costs: Floats, reach: float) -> Floats:
    """With every wider gap between one player's entries narrowed. Unlike a cap, that keeps how penalties differ."""
    if np.ptp(costs) <= reach:
        return costs
    levels = np.unique(costs)
    return np.append(0, np.minimum(np.diff(levels), reach).cumsum())[np.searchsorted(levels, costs)]


def _start(task: Task, costs: Floats, random: np.random.Generator) -> Tableau:
    """At a random profile, with t the least at which it is an equilibrium. Labels number x, w and then t."""
    shape, n = task.game.shape, len(costs)
    played = task.oracle.starts[:-1] + random.integers(shape)
    own, actions = played.repeat(shape), np.arange(n)
    is_played = own == actions
    # The basis has the x of the actions played, and the others' w. Each level is replaced by the played action's w.
    costs = costs - costs[own]
    values = costs[:, played].sum(axis=1) + is_played + _TIE_BREAK * random.random(n)
    entries = np.column_stack([costs[:, own] - costs, np.where(is_played, 0, -random.uniform(0.5, 1.5, n))])
    entries[actions, own] = -1
    entries[own, actions] = ~is_played
    rows = actions + n * ~is_played
    columns = np.append((rows + n) % (2 * n), 2 * n)

    # t enters for the w that is furthest below 0 or, if none is, stays at 0 for any.
    row = np.divide(values, entries[:, n], out=np.full(n, -np.inf), where=~is_played).argmax()
    down, scale = entries[:, n].copy(), 1 / entries[row, n]
    across, value = np.append(entries[row, :n], 1) * scale, max(values[row] * scale, 0)
    down[row], entries[:, n], entries[row], values[row] = -1, 0, 0, 0
    rows[row], columns[n] = columns[n], rows[row]

    tableau = Tableau.blank(n, n + 1)
    tableau.entries[:, : n + 1], tableau.values[:] = entries - np.outer(down, across), values - value * down
    tableau.row_labels[:], tableau.column_labels[:], tableau.pending[0] = rows, columns, 0
    return tableau


def _follow(task: Task, tableau: Tableau, cut_off: int) -> tuple[bool, int]:
    """Whether the path ended, and its pivots."""
    done, left, last = 0, tableau.column_labels[-1], 2 * len(tableau.values)

    def advance(pivots: int) -> Slice:
        nonlocal done, left
        left, pivots = _walk(tableau, left, min(pivots, cut_off - done))
        done += pivots
        return Slice(done, None, left in (-1, last))

    task.driver.run(NAME, advance, cut_off, first=5 * 10**7 // tableau.entries.size)
    return left == last, done


@kernel
def _walk(tableau: Tableau, left: int, most: int) -> tuple[int, int]:
    """The complement of each variable that leaves enters. Returns the last to leave, or −1 if lost, and the pivots."""
    n = len(tableau.values)
    for done in range(most):
        left = enter(tableau, (left + n) % (2 * n))
        if left < 0 or left == 2 * n:
            return left, done + 1
    return left, most


@single_threaded()
@np.errstate(all="ignore")
def _end(task: Task, costs: Floats, used: Ints) -> Mixture | None:
    """The strategies on these supports, worked out afresh with the penalties at their true size."""
    shape, players, x = task.game.shape, np.arange(len(task.game.shape)), np.zeros(len(costs))
    owners = players.repeat(shape)[used, None] == players
    system = np.block([[costs[np.ix_(used, used)], -1.0 * owners], [owners.T, np.zeros((len(players),) * 2)]])
    wanted = np.append(np.zeros(len(used)), np.ones(len(players)))
    with contextlib.suppress(np.linalg.LinAlgError):
        solved = np.linalg.solve(system, wanted)
        solved += np.linalg.solve(system, wanted - system @ solved)  # a threat's weight may be 1e-9, and must be exact
        x[used] = solved[: len(used)].clip(0)
    x /= np.add.reduceat(x, task.oracle.starts[:-1]).repeat(shape)
    return task.oracle.mixture(np.ones(1), x[None]) if np.isfinite(x).all() else None
