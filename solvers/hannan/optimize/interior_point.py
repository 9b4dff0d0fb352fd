"""Mehrotra's primal-dual interior-point method, with Gondzio's corrections, for

    minimise c·x + Σφ(x)    subject to    A·x ≤ b,    e·x = 1,    x ≥ 0,

where φ is convex or 0. With slacks w, multipliers y, reduced costs z and a level ν, it follows the central path

    c + φ′(x) + Aᵀy − ν·e = z,    A·x + w = b,    e·x = 1,    x·z = w·y = μ

as μ falls to 0. Neither ties nor scaling slow it, and it needs no interior. Where float64 gives out before the caller
is satisfied, it goes on in double-double from the last point that rounding had not spoilt. If its steps jam, or that
fails too, it starts again from far up the path, since the thinnest feasible sets need vast multipliers. The last
resort is to solve Newton's equations unreduced, which loses half as many digits.
"""

import itertools
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats
from hannan.optimize import lu
from hannan.optimize.cholesky import Solve, factorise
from hannan.optimize.double_double import DoubleDouble, Vector, add_constant, stored, wrapped
from hannan.optimize.matrices import Matrix, Sparse
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver
from hannan.runtime.memory import require_memory

STAGE = "interior point"

_MOST_STEPS = 150  # in each precision
_MOST_SPOILT = 5  # steps in a row that rounding has spoilt
_JAMMED_STEP, _MOST_JAMMED = 0.05, 6  # steps in a row that are this short
_FEASIBILITY = 0.1  # infeasibility is cut to this share of the complementarity, and no further
_LAGGING = 3.0  # times the complementarity: with this much infeasibility, a step goes back to the path
# While the dual equations lag, μ falls no faster than this in an LP, and otherwise, so that a step can settle them.
_BALANCING = 0.03, 0.1
_SHORT_STEP = 0.2  # the predictor's second-order term is trusted less when its step is shorter than this
_MOST_PRECISE_WORK = 10**10  # multiplications a step in double-double, which are some seconds' worth
_MOST_UNREDUCED = 1500  # rows and columns, at which a step takes about as long
_HIGH_BARRIER = 1e15
_VECTORS = 25  # of a point's size, held at once
_TO_BOUNDARY = 0.9, 0.99  # of the way, for the shortest steps and for full ones
_LONG_STEP, _STRETCH = 0.9, 0.25  # a correction tries to lengthen any shorter step by this much
_MOST_CORRECTIONS = 6
_WILD = 10  # times the complementarity, which no step should leave
_TIGHT_START = 10  # an LP's slacks start this much smaller, since multipliers fall faster than they rise
_RIDGES = 1e-15, 1e-12  # added to the diagonal, relatively, until float64 can factorise it


class Program(NamedTuple):
    """A, b, c and e, what gives φ′ and φ″, and the least Σx·z to start from. A's entries set the precision."""

    matrix: Matrix
    limits: Floats
    costs: Vector
    members: Floats
    derivatives: Callable[[Floats], tuple[Floats, Floats | float]] | None = None
    barrier: float = 1.0


class Point(NamedTuple):
    """A point, or a step from one."""

    x: Vector
    w: Floats
    y: Vector
    z: Floats
    level: Vector

    @property
    def primal(self) -> Floats:
        return np.concatenate([np.asarray(self.x), self.w])

    @property
    def dual(self) -> Floats:
        return np.concatenate([self.z, np.asarray(self.y)])


class Solution(NamedTuple):
    """A point `steps` after the last one given. `xs` has its x without the entries that are vanishing, and with."""

    xs: list[Floats]
    y: Vector
    steps: int
    is_precise: bool


def approach_optimum(
    write: Callable[[bool], Program], aim: Callable[[Floats], float], most_steps: int, driver: Driver
) -> Iterator[Solution]:
    """Yield ever better solutions, until steps, time or precision run out. There is at least one.

    `write(precise)` gives the program in float64 or in double-double. Points are yielded from the first whose
    objective seems to be within `aim(x)` of the optimum.
    """
    program = write(False)
    order, length = sorted((program.matrix.rows, program.matrix.columns))
    require_memory(8 * (order**2 + _VECTORS * (order + length)), "game", "the interior-point method")
    start, high = _start(program, 1 if program.derivatives else _TIGHT_START), program._replace(barrier=_HIGH_BARRIER)
    point, steps, jammed = yield from _follow(program, start, aim, most_steps, driver, most_short=_MOST_JAMMED)
    if jammed:
        steps += (yield from _follow(program, _start(high, 1), aim, most_steps - steps, driver, feasibility=0))[1]
        point, more, _ = yield from _follow(program, point, aim, most_steps - steps, driver)  # some jams do clear
        steps += more
    if order**3 / 6 + program.matrix.gram_products > _MOST_PRECISE_WORK:
        return
    kinds = (_Newton, _Unreduced) if order + length <= _MOST_UNREDUCED else (_Newton,)
    for kind, (x, w, y, z, level) in itertools.product(kinds, (point, _start(high, 1))):
        if steps < most_steps and driver.remaining > 0:
            require_memory(16 * order**2, "game", "the interior-point method")
            start = Point(DoubleDouble(x), w, DoubleDouble(y), z, DoubleDouble(level))
            steps += (yield from _follow(write(True), start, aim, most_steps - steps, driver, kind=kind))[1]


def _start(program: Program, tightness: float) -> Point:
    """A perfectly centred point. Unless there are costs to say otherwise, what breaks a constraint badly is small."""
    matrix, limits, costs, members, _, barrier = program
    x = np.ones(matrix.columns) if np.any(costs) else 1 / (1 + matrix.greatest())
    x /= x @ members
    w = (np.abs(limits - matrix.times(x)) + matrix.absolute_times(x) + 1e-3 / matrix.columns) / tightness
    product = max(barrier, 3 * float(np.sum(x * (costs - np.min(costs))))) / matrix.columns
    y, z = product / w, product / x
    return Point(x, w, y, z, float((x * members) @ (costs + matrix.transposed_times(y) - z)))


def _follow(
    program: Program, start: Point, aim: Callable[[Floats], float], most_steps: int, driver: Driver,
    feasibility: float = _FEASIBILITY, most_short: int = _MOST_STEPS, kind: "type[_Newton] | None" = None,
) -> Generator[Solution, None, tuple[Point, int, bool]]:  # fmt: skip
    """Returns the last point before any that rounding spoilt, the steps taken, and whether they jammed."""
    with np.errstate(all="ignore"):
        newton = before = (kind or _Newton)(program, start)
    lagging = _LAGGING
    sound, spoilt, short, steps, reported = start, 0, 0, 0, -1

    def solution() -> Solution:
        # Tapia's indicator of what is vanishing, which no scaling can fool.
        swept = np.where(newton.x / before.x < newton.point.z / before.point.z / 2, 0, newton.x)
        xs = [x / total for x in (swept, newton.x) if (total := x @ program.members) > 0]
        return Solution(xs, newton.point.y, steps - max(reported, 0), isinstance(start.x, DoubleDouble))

    while steps < min(most_steps, _MOST_STEPS) and spoilt < _MOST_SPOILT and short < most_short:
        with np.errstate(all="ignore"), single_threaded():
            if not (driver.proceed(STAGE, steps) and newton.factorise(driver)):
                break
            lag = max(newton.infeasibility, newton.imbalance if short else 0)  # the second matters only in a jam
            lag = lag if lag > lagging * newton.complementarity else 0.0
            floor = min(aim(newton.x), newton.complementarity) / 2
            step, left = _centred_step(newton, floor, lag, feasibility)
            short = short + 1 if newton.reach(step).max() < _JAMMED_STEP else 0
            after, rounding = newton.advanced(step, left)
            lagging *= 1.2 if lag else 1  # with no interior the two keep a fixed ratio, whatever the steps do
        if not after.error < np.inf:
            break
        before, newton, steps, spoilt = newton, after, steps + 1, 0 if rounding < 1 else spoilt + 1
        sound = newton.point if not spoilt and sound is before.point else sound
        if spoilt or reported >= 0 or newton.complementarity <= aim(newton.x):
            yield solution()
            reported = steps
    if reported < steps:
        yield solution()
    return sound, steps, short == most_short


def _centred_step(newton: "_Newton", floor: float, lag: float, feasibility: float) -> tuple[Point, float]:
    """Predict how far μ can fall, aim there, and correct outlying products unless that shortens the step."""

    def products(step: Point, lengths: Floats) -> Floats:
        return np.asarray((newton.primal + lengths[0] * step.primal) * (newton.dual + lengths[1] * step.dual))

    step = newton.towards(np.zeros(len(newton.primal)), 0.0)
    reach = newton.reach(step)
    total = min(1, products(step, reach).sum() / newton.complementarity) ** 3 * newton.complementarity
    total = max(total, _BALANCING[newton.is_curved] * min(newton.imbalance, newton.complementarity))
    # Infeasibility falls little faster than μ, which keeps the multipliers small. At the floor only it falls.
    left = min(0.5, feasibility * total / newton.infeasibility) if total > floor and newton.infeasibility else 0.0
    wanted = max(total, floor) / len(newton.primal) - min(1, reach.min() / _SHORT_STEP) * step.primal * step.dual
    if lag:  # go back up the path, to where μ is as large as the equations' error
        total, left = lag, 0.5
        wanted = np.full(len(newton.primal), total / len(newton.primal))
    target = max(total, floor) / len(newton.primal)
    step = newton.towards(wanted, left)
    reach = newton.reach(step)
    if products(step, reach).sum() > _WILD * max(total, newton.complementarity):  # the prediction was no guide
        step = newton.towards(wanted := np.full(len(wanted), target), left)
        reach = newton.reach(step)
    for _ in range(newton.corrections):
        if reach.min() > _LONG_STEP:
            break
        trial = products(step, np.minimum(reach + _STRETCH, 1))
        wanted = wanted + np.maximum(np.clip(trial, 0.1 * target, 10 * target) - trial, -10 * target)
        corrected = newton.towards(wanted, left)
        further = newton.reach(corrected)
        if not further.sum() > 0.97 * reach.sum():
            break
        step, reach = corrected, further
    return step, left


class _Newton:
    """Newton's equations at a point, reduced to the normal equations of the rows or of the columns."""

    def __init__(self, program: Program, point: Point) -> None:
        self._program, self.point, self.primal, self.dual = program, point, point.primal, point.dual
        matrix, (x, w, y, z, level) = program.matrix, point
        self.x, self._y = np.asarray(x), np.asarray(y)
        curved: tuple[Vector, Vector] = program.derivatives(self.x) if program.derivatives else (0.0, 0.0)
        self._slopes, self._curvatures = curved
        self._x_weights, self._y_weights = 1 / (self._curvatures + z / self.x), self._y / w
        self._prices = matrix.transposed_times(y) + program.costs - level * program.members
        self._slack, self._missing = program.limits - matrix.times(x), 1 - (x * program.members).sum()
        self._penalty, self.is_curved = 0.0, program.derivatives is not None
        self.complementarity = float(self.primal @ self.dual)
        self.infeasibility = float(self._y @ np.abs(np.asarray(self._slack - w)))
        self.imbalance = float(self.x @ np.abs(np.asarray(self._prices + self._slopes - z)))
        self.error = self.complementarity + self.infeasibility + self.imbalance
        self.corrections = min(
            _MOST_CORRECTIONS, min(matrix.rows, matrix.columns) // 150
        )  # each is cheap beside a large factorisation

    def factorise(self, driver: Driver) -> bool:
        matrix, weights = self._program.matrix, (self._x_weights, self._y_weights)
        inner, outer = weights[::-1] if matrix.by_columns else weights
        for ridge in _RIDGES:
            gram = matrix.gram(inner)
            diagonal = wrapped(gram.diagonal().copy())
            if isinstance(diagonal, DoubleDouble):
                diagonal += DoubleDouble(1.0) / outer
            else:
                diagonal = np.abs(diagonal) * (1 + ridge) + 1 / outer
            np.fill_diagonal(gram, stored(diagonal))
            if matrix.by_columns:
                # Rows that hold with equality have A·x = 0, so that only e·x = 1 keeps the matrix from being singular.
                summed = int(self._program.members.sum())
                self._penalty = 1 / float((1 / np.asarray(diagonal)[:summed]).sum())
                add_constant(gram[:summed, :summed], self._penalty)
            if solve := factorise(gram, driver, STAGE):
                self._solve_factorised: Solve = solve
                self._per_level = self._solve(self._program.members, np.zeros(matrix.rows))
                return True
            if driver.remaining <= 0:
                break
        return False

    def towards(self, products: Floats, left: float) -> Point:
        """The step to where the equations hold with these values of x·z and w·y."""
        (_, w, _, z, _), members = self.point, self._program.members
        pull, push = products[: len(z)] / self.x, products[len(z) :] / self._y
        dx, dy = self._solve(pull - (self._prices + self._slopes), self._slack - left * (self._slack - w) - push)
        rise = (self._missing - (dx * members).sum()) / (self._per_level[0] * members).sum()
        dx, dy = dx + rise * self._per_level[0], dy + rise * self._per_level[1]
        return Point(
            dx,
            push - w - np.asarray(dy) / self._y_weights,
            dy,
            pull - z - z / self.x * np.asarray(dx),
            rise - self._penalty * self._missing,
        )

    def reach(self, step: Point, most: float = 1.0) -> Floats:
        """The longest primal and dual steps that stay positive. They may differ only in a linear program."""
        rates = [max(-(step.primal / self.primal).min(), 1 / most), max(-(step.dual / self.dual).min(), 1 / most)]
        return np.reciprocal(np.array([max(rates)] * 2 if self._program.derivatives else rates, np.float64))

    def advanced(self, step: Point, left: float) -> tuple["_Newton", float]:
        """The equations after the step, and how far rounding moved it, in units of the room that it has."""
        (x, w, y, z, level), reach = self.point, self.reach(step, 1 / _TO_BOUNDARY[1])
        forward, back = reach * np.interp(reach, (0.5, 1), _TO_BOUNDARY)
        del self._solve_factorised
        primal, dual = (x + forward * step.x, w + forward * step.w), (y + back * step.y, z + back * step.z)
        after = type(self)(self._program, Point(*primal, *dual, level + back * step.level))
        slopes = self._slopes + back * self._curvatures * np.asarray(step.x)
        unbalanced = np.asarray(after._prices + slopes - dual[1] - (1 - back) * (self._prices + self._slopes - z))
        unmet = np.asarray(
            after._slack - primal[1] - (self._slack - w) + forward * (self._slack - w - left * (self._slack - w))
        )
        worst = max((unbalanced**2 * after._x_weights).max(), (unmet**2 * after._y_weights).max())
        return after, float(worst * len(self.primal) / after.complementarity)

    def _solve(self, f: Vector, g: Vector) -> tuple[Vector, Vector]:
        """dx/x_weights + Aᵀ·dy = f and A·dx − dy/y_weights = g."""
        matrix = self._program.matrix
        if isinstance(self._slack, DoubleDouble):
            f, g = DoubleDouble(f), DoubleDouble(g)
        if matrix.by_columns:
            dx = self._solve_factorised(f + matrix.transposed_times(g * self._y_weights))
            return dx, (matrix.times(dx) - g) * self._y_weights
        dy = self._solve_factorised(matrix.times(f * self._x_weights) - g)
        return (f - matrix.transposed_times(dy)) * self._x_weights, dy


class _Unreduced(_Newton):
    """The augmented system, in double-double. The normal equations have the square of its condition number."""

    def factorise(self, driver: Driver) -> bool:
        matrix = self._program.matrix
        assert isinstance(matrix, Sparse)
        system = np.diag(stored(DoubleDouble(1.0) / np.append(self._x_weights, -self._y_weights)))
        system[matrix.columns :, : matrix.columns] = entries = matrix.entries.toarray()
        system[: matrix.columns, matrix.columns :] = entries.T
        if solve := lu.factorise(system, driver, STAGE):
            self._solve_factorised = solve
            self._per_level = self._solve(self._program.members, np.zeros(matrix.rows))
        return solve is not None

    def _solve(self, f: Vector, g: Vector) -> tuple[Vector, Vector]:
        both = self._solve_factorised(np.append(stored(f), stored(g)))
        return both[: len(f)], both[len(f) :]
