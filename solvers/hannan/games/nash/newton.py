"""A finish that needs only the oracle: a Nash equilibrium, which is a CE and a CCE, by a primal-dual Newton method.

With strategies x, expected costs c(x), a level for each player and excess costs z, it follows

    c(x) − level = z,    each strategy sums to 1,    x·z = μ

as μ falls to 0, by Mehrotra's predictor and corrector. It suits games that are nearly zero-sum but for terms that a
player cannot affect, such as contests, where dynamics are at their slowest. Elsewhere it may stall, and soon gives up.
"""

from collections.abc import Callable, Iterator

import numpy as np

from hannan.games.nash.slopes import Costs
from hannan.games.nash.symmetry import SharedCosts, alike_players
from hannan.games.task import ROUND_WORK, Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Mixture
from hannan.runtime.blas import single_threaded
from hannan.runtime.memory import fits_memory

NAME = "newton"

_MOST_STEPS, _MOST_SHORT_STEPS, _SHORT_STEP = 80, 8, 0.02
_TO_BOUNDARY = 0.6, 0.97  # of the way, for the shortest steps and for full ones
_AIM = 0.5  # of the tolerance
_IDLE = 1e4  # z/x, past which an action has too little weight to move any other's cost

Direction = Callable[[Floats], tuple[Floats, Floats, float]]  # from the x·z wanted: dx, dz and the longest step


def attempts(task: Task, start: Mixture, allowance: int) -> Iterator[Mixture]:
    """First with players who are alike sharing a strategy, and then freely: each if it fits this many operations."""

    def fits(actions: int) -> bool:
        return bool(actions**3 // 20 + 3 * actions * (task.oracle.work + ROUND_WORK) + 10**6 < allowance)

    shape = task.game.shape
    if fits(max(shape)) and (classes := alike_players(task)) is not None:
        sizes = dict(zip(classes.tolist(), shape, strict=True))
        yield from [newton_nash(task, start, classes)] if fits(sum(sizes.values())) else ()
    if fits(sum(shape)):
        yield newton_nash(task, start)


@single_threaded()
@np.errstate(all="ignore")
def newton_nash(task: Task, start: Mixture, classes: Ints | None = None) -> Mixture:
    """The best product that it finds from this one. The players of each class play alike."""
    game = Costs(task) if classes is None else SharedCosts(task, classes)
    best = x = game.normalised(np.bincount(game.places, np.hstack(start.marginals())).astype(np.float64))
    least, short_steps = game.error(x), 0
    lift = max(least, 1) * game.allowed.max()
    z = game.excess(x) + lift
    x = game.normalised(np.maximum(x, 0.3 * lift / np.bincount(game.owners)[game.owners] / z))
    for done in range(_MOST_STEPS):
        used = np.flatnonzero(z < _IDLE * x)
        affordable = fits_memory(24 * len(used) * len(x)) and task.driver.proceed(NAME, done)
        if least <= _AIM or short_steps > _MOST_SHORT_STEPS or not affordable:
            break
        towards = _linearised(game, x, z, used)
        dx, dz, reach = towards(np.zeros(len(x)))
        centring = ((x + reach * dx) @ (z + reach * dz) / (x @ z)) ** 2
        dx, dz, reach = towards(centring * (x @ z) / len(x) - reach * dx * dz)
        x, z = game.normalised(x + reach * dx), z + reach * dz
        short_steps += not reach > _SHORT_STEP
        for candidate in (game.normalised(x * (z < _IDLE * x)), x):
            if least > _AIM and (error := game.error(candidate)) < least:
                best, least = candidate, error
    return task.oracle.mixture(np.ones(1), best[None, game.places])


def _linearised(game: Costs, x: Floats, z: Floats, used: Ints) -> Direction:
    """Factorise Newton's equations in the `used` actions' weights and the players' levels."""
    from scipy.linalg import lapack

    count, costs, slopes = len(used), game.excess(x), game.slopes(x, used)
    matrix, own, levels = np.zeros((count + game.players,) * 2, order="F"), np.arange(count), count + game.owners[used]
    matrix[:count, :count] = slopes.take(used, axis=1).T
    matrix[own, own] += z[used] / x[used]
    matrix[own, levels], matrix[levels, own] = -1, 1
    factor, pivots, _ = lapack.dgetrf(matrix, overwrite_a=1)

    def towards(products: Floats) -> tuple[Floats, Floats, float]:
        solved = lapack.dgetrs(factor, pivots, np.append((products / x - costs)[used], np.zeros(game.players)))[0]
        dz = costs - z + solved[:count] @ slopes - solved[count:][game.owners]
        dx = (products - x * (z + dz)) / z
        reach = 1 / max(-(dx / x).min(), -(dz / z).min(), _TO_BOUNDARY[1])
        return dx, dz, reach * np.interp(reach, (0.3, 0.9), _TO_BOUNDARY)

    return towards
