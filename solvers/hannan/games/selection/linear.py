"""The equilibrium with the least or greatest mean of a quantity, and the dual bound that proves it."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hannan.games.optimality import Linear
from hannan.games.presolve import Presolved, presolve
from hannan.games.selection.column_generation import Generation
from hannan.games.selection.incumbent import Incumbent
from hannan.games.task import Task
from hannan.games.units import dense_units
from hannan.model.arrays import Floats, read_only
from hannan.model.games.bounds import TOTAL
from hannan.model.games.distributions import Distribution, Profiles
from hannan.model.games.game import DenseGame, Outline, Sense
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding, Objective
from hannan.optimize.tolerances import PENALTY, SUM_ROUNDING
from hannan.runtime.memory import require_memory

ALGORITHM = "column-generation"
_MOST_ENTRIES, _MOST_EQUATIONS = 3e7, 15_000  # of a CE's constraints, for the interior-point method to take them all
_FEW_PROFILES = 5000  # the same for a CCE, whose matrix is dense
_MOST_WORKING_SETS = 50

Shortcut = Callable[[Incumbent, Linear, Sequence[int]], object]  # tried first, for the sum of these players' numbers


class Quantity(NamedTuple):
    """A number at every profile, flattened, with its extremes, a typical value and an ordinary difference.

    If it is the sum of some players' own numbers, `players` lists them.
    """

    name: str
    values: Floats
    least: float
    greatest: float
    offset: float
    scale: float
    players: Sequence[int]

    @classmethod
    def of(cls, name: str, values: Floats, players: Sequence[int] = ()) -> "Quantity":
        values = read_only(values.reshape(1, -1))  # measured as the costs of one player, who picks the profile
        offsets, scales, _ = dense_units(DenseGame(Outline((values.size,), Sense.COSTS), values))
        extremes = float(values.min()), float(values.max())
        return cls(name, values[0], *extremes, float(offsets[0]), float(scales[0]), players)

    @classmethod
    def total(cls, task: Task) -> "Quantity":
        game, (offsets, scales, _) = task.game.dense(), task.units
        require_memory(game.flat[0].nbytes, "game", "its totals")
        total, usual = cls.of(TOTAL, game.flat.sum(axis=0), range(len(scales))), sum(scales.tolist())
        scale, near = total.scale, PENALTY * usual
        if scale > near and (np.abs(total.values - total.offset) < near).mean() > 0.5:
            scale = usual  # a sum that is constant but for a few penalties has no ordinary differences of its own
        rounding = SUM_ROUNDING * (sum(map(abs, offsets.tolist())) + usual)
        scale = max(scale, rounding / RELATIVE_TOLERANCE)
        is_far = SUM_ROUNDING * abs(total.offset) > 2 * RELATIVE_TOLERANCE * scale  # a bound from it would be rough
        return total._replace(scale=scale, offset=float(offsets.sum()) if is_far else total.offset)

    @property
    def is_constant(self) -> bool:
        return self.greatest - self.least <= RELATIVE_TOLERANCE * self.scale

    def extreme(self, sign: float) -> float:
        """The value at which sign·quantity is least."""
        return self.least if sign > 0 else self.greatest

    def objective(self, answer: Distribution, bound: float) -> Objective:
        if self.least == self.greatest:
            value = self.least
        elif isinstance(answer, Profiles):
            at = np.ravel_multi_index(tuple(answer.actions.T), answer.shape)
            value = float(answer.probabilities @ self.values[at])
        else:
            value = float(answer.joint().reshape(-1) @ self.values)
        tolerance = RELATIVE_TOLERANCE * max(min(abs(value), abs(value - self.offset)), self.scale)
        return Objective(self.name, value, bound, max(tolerance, SUM_ROUNDING * abs(value)))


def optimise(task: Task, quantity: Quantity, sign: float, epsilon: float, shortcut: Shortcut | None) -> Finding:
    """Minimise sign·quantity over the distributions whose gap is at most `epsilon`."""
    extreme, tolerance = quantity.extreme(sign), RELATIVE_TOLERANCE * quantity.scale

    def describe(answer: Distribution, bound: float) -> Objective:
        return quantity.objective(answer, sign * max(sign * extreme, sign * quantity.offset + quantity.scale * bound))

    goal = Linear(quantity.values, quantity.offset, sign / quantity.scale, epsilon)
    dominance = task.options.concept.has_swaps and not epsilon
    incumbent = Incumbent(presolve(task, dominance, quantity.values, tolerance / 10), ALGORITHM, goal, describe)
    goal = goal._replace(values=incumbent.presolved.restrict(goal.values))
    if shortcut and quantity.players:
        shortcut(incumbent, goal, quantity.players)
    if not incumbent.is_over:
        _search(incumbent, goal)
    return incumbent.finding


def any_equilibrium(presolved: Presolved, hint: Distribution) -> Distribution:
    """An exact equilibrium, looked for first among the profiles that `hint` favours."""
    incumbent, likelihood = Incumbent(presolved, ALGORITHM), presolved.restrict(hint.joint().reshape(-1))
    _search(incumbent, Linear(likelihood, 0.0, -1 / (float(likelihood.max()) or 1)), any_will_do=True)
    return incumbent.finding.distribution


def by_simplex(incumbent: Incumbent, search: Generation) -> bool:
    incumbent.rounds += search.run(incumbent.rounds_left)
    return incumbent.offer([search.answer()], search.program.multipliers)


def _search(incumbent: Incumbent, goal: Linear, any_will_do: bool = False) -> None:
    """The simplex method, for about as long as the interior-point method would take, and then that."""
    presolved, shape = incumbent.presolved, incumbent.presolved.task.game.shape
    profiles, height, correlated = presolved.count, sum(shape), presolved.task.options.concept.has_swaps
    rows = sum(n * n for n in shape) if correlated else height
    order = min(rows, profiles)
    whole = profiles * height <= _MOST_ENTRIES and order <= _MOST_EQUATIONS if correlated else profiles <= _FEW_PROFILES
    widest = budget = math.inf
    if whole:  # in nanoseconds: start-up, some twenty factorisations, and the products with the matrix
        budget = 2e7 + order**3 / 4 + profiles * height * (200 + 5 * height * correlated)
    if whole and correlated:
        # With more rows than profiles, a core that has grown this far nearly always goes on to half of them.
        size = math.cbrt(order**3 + 50 * profiles * height**2)
        widest = size / 6 if profiles < rows else max(260, size / 3)
    search = Generation(presolved, goal, widest, budget, any_will_do)
    if by_simplex(incumbent, search) or profiles == 1:
        return

    from hannan.games.selection.interior import follow_path

    program, working = search.program, search.profiles
    del search
    working, goal = program.promising() if whole else working, goal._replace(factor=goal.factor * (not any_will_do))
    for _ in range(_MOST_WORKING_SETS):
        for multipliers in follow_path(incumbent, goal, working):
            if not whole:  # bring in the profiles that would do better than the working set's
                program.price(multipliers)
                better = program.promising(2 * height)
                better = better[
                    program.reduced_costs[better] < program.reduced_costs[working].min() - RELATIVE_TOLERANCE / 10
                ]
                if len(better):
                    working = np.union1d(working, better)
                    break
        else:
            return
