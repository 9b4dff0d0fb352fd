"""The equilibrium with the least or greatest mean of a quantity, and the dual bound that proves it."""

import dataclasses
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, read_only
from hannan.core.memory import require_memory
from hannan.games.distributions import Distribution, Profiles
from hannan.games.model import DenseGame, Outline, Sense
from hannan.games.nash import require_constant_sum, solve_constant_sum
from hannan.games.options import RELATIVE_TOLERANCE, Concept, Select
from hannan.games.ranges import TOTAL
from hannan.games.results import Finding, Objective
from hannan.games.selection.generation import Generation
from hannan.games.selection.precise import solve_precisely
from hannan.games.selection.program import Goal
from hannan.games.selection.subgame import subgame
from hannan.games.task import Task
from hannan.games.units import dense_units

ALGORITHM = "column-generation"
_OUTLYING = 1e3
_ROUNDING = 2.0**-48  # of a sum, relative to the size of its terms


class Quantity(NamedTuple):
    """A number at every profile, flattened, with its extremes, a typical value and an ordinary difference."""

    name: str
    values: Floats
    least: float
    greatest: float
    offset: float
    scale: float

    @classmethod
    def of(cls, name: str, values: Floats) -> "Quantity":
        values = read_only(values.reshape(1, -1))  # measured as the costs of one player, who picks the profile
        offsets, scales = dense_units(DenseGame(Outline((values.size,), Sense.COSTS), values))
        return cls(name, values[0], float(values.min()), float(values.max()), float(offsets[0]), float(scales[0]))

    @classmethod
    def total(cls, task: Task) -> "Quantity":
        game, (offsets, scales) = task.game.dense(), task.units
        require_memory(game.flat[0].nbytes, "game", "its totals")
        total, usual = cls.of(TOTAL, game.flat.sum(axis=0)), sum(scales.tolist())
        scale, near = total.scale, _OUTLYING * usual
        if scale > near and (np.abs(total.values - total.offset) < near).mean() > 0.5:
            scale = usual  # a sum that is constant but for a few penalties has no ordinary differences of its own
        rounding = _ROUNDING * (sum(map(abs, offsets.tolist())) + usual)
        return total._replace(scale=max(scale, rounding / RELATIVE_TOLERANCE))

    def objective(self, answer: Distribution, bound: float) -> Objective:
        if self.least == self.greatest:
            value = self.least
        elif isinstance(answer, Profiles):
            at = np.ravel_multi_index(tuple(answer.actions.T), answer.shape)
            value = float(answer.probabilities @ self.values[at])
        else:
            value = float(answer.joint().reshape(-1) @ self.values)
        return Objective(self.name, value, bound, RELATIVE_TOLERANCE * max(abs(value), self.scale))


def select_linear(task: Task) -> Finding:
    """The best or the worst equilibrium by the players' total."""
    if task.options.concept is Concept.NASH:
        require_constant_sum(task)
        return solve_constant_sum(task)  # every Nash equilibrium gives each player the same
    task = listed(task)
    return optimise(
        task, Quantity.total(task), task.game.sense.sign * (1 if task.options.select is Select.BEST else -1)
    )


def listed(task: Task) -> Task:
    """The same task, with a compact game's table written out once."""
    game = task.game.dense()
    return task if game is task.game else dataclasses.replace(task, game=game, units=dense_units(game))


def optimise(task: Task, quantity: Quantity, sign: float, epsilon: float = 0.0) -> Finding:
    """Minimise sign·quantity over the distributions whose gap is at most `epsilon`."""
    if not epsilon and (smaller := subgame(task)):
        values = read_only(smaller.restrict(quantity.values))
        part = quantity._replace(values=values, least=float(values.min()), greatest=float(values.max()))
        return smaller.lift(optimise(smaller.task, part, sign))
    extreme = quantity.least if sign > 0 else quantity.greatest
    if quantity.greatest - quantity.least <= RELATIVE_TOLERANCE * quantity.scale:
        return _by_dynamics(task, quantity, extreme)

    def finding(answer: Profiles, bound: float) -> Finding:
        proved = sign * max(sign * extreme, sign * quantity.offset + quantity.scale * bound)
        return Finding(answer, task.certify(answer), ALGORITHM, rounds, objective=quantity.objective(answer, proved))

    goal = Goal(quantity.values, quantity.offset, sign / quantity.scale, epsilon)
    search = Generation(task, goal)
    rounds = search.run(task.options.round_limit)
    found = finding(search.answer(), search.program.bound)
    if found.is_certified or task.is_at_limit(rounds):
        return found
    if precise := solve_precisely(task, goal):
        return dataclasses.replace(finding(*precise), finish="precise")
    if found.certificate.is_equilibrium or search.settled or found.objective is None or task.is_at_limit(rounds):
        return found
    return _by_dynamics(task, quantity, found.objective.bound)  # the LP has broken down: at least be an equilibrium


def any_equilibrium(task: Task, hint: Distribution) -> Distribution:
    """An exact equilibrium, looked for first among the profiles that `hint` favours."""
    task, likelihood = listed(task), hint.joint().reshape(-1)
    goal = Goal(likelihood, 0.0, -1 / float(likelihood.max()))
    search = Generation(task, goal, any_will_do=True)
    search.run(None)
    answer = search.answer()
    if not task.certify(answer).is_equilibrium and (precise := solve_precisely(task, goal)):
        return precise[0]
    return answer


def _by_dynamics(task: Task, quantity: Quantity, bound: float) -> Finding:
    """Whichever equilibrium is quickest to find."""
    from hannan.games.dynamics.choice import find_any

    finding = find_any(task)
    return dataclasses.replace(finding, objective=quantity.objective(finding.distribution, bound), value_bounds=None)
