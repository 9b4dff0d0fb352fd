"""The equilibrium with the least or greatest mean of a quantity, and the dual bound that proves it."""

import dataclasses
import time
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, read_only
from hannan.core.driver import SLICE_SECONDS
from hannan.core.memory import require_memory
from hannan.games.distributions import Distribution, Profiles
from hannan.games.model import DenseGame, Outline, Sense
from hannan.games.nash import is_constant_sum, require_constant_sum, solve_constant_sum
from hannan.games.options import RELATIVE_TOLERANCE, Concept, Select
from hannan.games.ranges import TOTAL
from hannan.games.results import Finding, Objective
from hannan.games.selection.generation import Generation
from hannan.games.selection.program import Goal
from hannan.games.task import Task
from hannan.games.units import dense_units

ALGORITHM = "column-generation"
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
    def of(cls, name: str, values: Floats, rounding: float = 0.0) -> "Quantity":
        """Differences of `rounding` or less are no differences."""
        values = read_only(values.reshape(1, -1))  # measured as the costs of one player, who picks the profile
        offsets, scales = dense_units(DenseGame(Outline((values.size,), Sense.COSTS), values))
        scale = max(float(scales[0]), rounding / RELATIVE_TOLERANCE)
        return cls(name, values[0], float(values.min()), float(values.max()), float(offsets[0]), scale)

    @classmethod
    def total(cls, task: Task) -> "Quantity":
        game, (offsets, scales) = task.game.dense(), task.units
        require_memory(game.flat[0].nbytes, "game", "its totals")
        return cls.of(TOTAL, game.flat.sum(axis=0), _ROUNDING * float((np.abs(offsets) + scales).sum()))

    def objective(self, answer: Distribution, bound: float) -> Objective:
        if isinstance(answer, Profiles):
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
    level = quantity.greatest - quantity.least <= RELATIVE_TOLERANCE * quantity.scale
    extreme = quantity.least if sign > 0 else quantity.greatest
    if level and is_constant_sum(task.game):  # any equilibrium will do, and these games have a quicker one
        finding = solve_constant_sum(task)
        if finding.is_certified or task.is_at_limit(finding.rounds):
            objective = quantity.objective(finding.distribution, extreme)
            return dataclasses.replace(finding, objective=objective, value_bounds=None)
    search = Generation(task, Goal(quantity.values, quantity.offset, 0.0 if level else sign / quantity.scale, epsilon))
    rounds = search.run(task.options.round_limit)
    answer, certificate = search.answer()
    proved = quantity.offset + sign * quantity.scale * search.program.bound
    bound = extreme if level else sign * max(sign * extreme, sign * proved)
    if task.options.limits.tolerance == 0 and search.settled:
        rounds = _wait_for_limit(task, rounds)
    return Finding(answer, certificate, ALGORITHM, rounds, objective=quantity.objective(answer, bound))


def any_equilibrium(task: Task, hint: Distribution) -> Distribution:
    """An exact equilibrium, looked for first among the profiles that `hint` favours."""
    likelihood = hint.joint().reshape(-1)
    search = Generation(listed(task), Goal(likelihood, 0.0, -1 / float(likelihood.max())), any_will_do=True)
    search.run(None)
    return search.answer()[0]


def _wait_for_limit(task: Task, rounds: int) -> int:
    """A tolerance of 0 asks to run until a limit. Every round after the optimum leaves it as it is."""
    if (limit := task.options.round_limit) is not None:
        return limit
    while task.driver.proceed(ALGORITHM, rounds):
        time.sleep(SLICE_SECONDS)
    return rounds
