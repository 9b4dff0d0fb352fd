"""From a task to its max-Gini or max-entropy equilibrium, with the bound that certifies it."""

import contextlib
import dataclasses
import math

import numpy as np

from hannan.games.measures import MEASURES, Gini, Measure
from hannan.games.nash.constant_sum import is_constant_sum, require_constant_sum
from hannan.games.presolve import Presolved, presolve
from hannan.games.selection.incumbent import Incumbent
from hannan.games.selection.spread.coarse import CoarseConstraints
from hannan.games.selection.spread.correlated import CorrelatedConstraints
from hannan.games.selection.spread.lbfgs import ALGORITHM, ascend, patience_against
from hannan.games.selection.spread.newton import refine
from hannan.games.selection.spread.problem import Attempt, Constraints, Problem, without_dust
from hannan.games.selection.spread.strategies import exact_equilibrium, spread_strategies
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Distribution, Profiles, Table, from_table
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Finding
from hannan.optimize.tolerances import ILL_SCALED
from hannan.runtime.blas import single_threaded
from hannan.runtime.memory import require_memory

_AIM, _ANY_AIM = 0.5, 0.9  # of the error allowed
_MINIMAX_WEIGHT = 10
_LARGE = 2**16  # profiles, from which a CCE is finished by Newton's method
_LARGE_PATIENCE = 400  # passes that Newton's method usually costs
_THREADED = 1500  # on smaller equations BLAS's threads get in each other's way
_MOST_WRITTEN = 2 * 10**7


def select_spread(task: Task, blur: float = 0.0) -> Finding:
    """The equilibrium of greatest Gini impurity or entropy, as `task.options.select` says.

    `blur` is the rounding in a constant-sum game's entries, where it is more than their size suggests.
    """
    concept, measure = task.options.concept, MEASURES[task.options.select]
    if concept is Concept.NASH:
        return _with_value_bounds(task, spread_strategies(task, measure, blur))
    task = task.tabulated()
    # In a constant-sum game, every CCE's marginals are optimal, and so is a CE's play given any recommendation.
    # So the product of the most spread-out strategies is the answer, except for the max-Gini CCE.
    if (measure.select is Select.ENTROPY or concept is Concept.CE) and is_constant_sum(task):
        finding = spread_strategies(task, measure, blur)
        if finding.is_certified or task.driver.remaining <= 0 or task.options.limits.rounds:
            return finding
    presolved = presolve(task, dominance=concept is Concept.CE)
    incumbent = Incumbent(
        presolved, ALGORITHM, measure, lambda answer, bound: measure.objective([_chances(answer)], [bound])
    )
    _search(incumbent, type(measure)(presolved.copies))
    return incumbent.finding


def climb_to_ce(presolved: Presolved, margin: float, patience: float) -> Distribution:
    """Head for a max-Gini CE and stop at the first CE of any kind, unless that looks over `patience` passes away.

    An ascent comes from outside the set of CEs, so it gets in far sooner if it aims a `margin` inside.
    """
    task, constraints = presolved.task, CorrelatedConstraints(presolved.task, margin)
    problem = _AnyWillDo(constraints, Gini(presolved.copies), task.driver)
    table = ascend(problem, _ANY_AIM, int(4 * patience), min(patience, _patience(presolved, constraints))).probabilities
    return presolved.lift(from_table((table / table.sum()).reshape(task.game.shape)))


class _AnyWillDo(Problem):
    def error(self, gains: Floats, concentration: float, doubt: float) -> float:
        return self.constraints.excess(gains)


def _patience(presolved: Presolved, constraints: Constraints) -> float:
    shape, correlated = presolved.task.game.shape, isinstance(constraints, CorrelatedConstraints)
    height = sum(shape)
    gram_work = presolved.count * (height * (10 + height / 2) if correlated else len(shape) * (20 + height / 20))
    return patience_against(constraints, min(constraints.rows, presolved.count), gram_work)


def _search(incumbent: Incumbent, measure: Measure) -> None:
    """Ascent while it looks the quicker way, and a second-order method where it doesn't."""
    presolved, task = incumbent.presolved, incumbent.presolved.task
    shape, correlated = task.game.shape, task.options.concept is Concept.CE
    if presolved.count == 1:
        incumbent.offer([Profiles.from_flat(shape, presolved.profiles, np.ones(1))], {})
        return
    require_memory(3 * task.game.dense().array.nbytes // (1 if correlated else 2), "select", "this selection")
    coarse = None if correlated else CoarseConstraints(task)
    constraints = coarse or CorrelatedConstraints(task)
    problem, patience = Problem(constraints, measure, task.driver), _patience(presolved, constraints)

    def offer(attempt: Attempt, finish: str | None) -> bool:
        incumbent.rounds += attempt.rounds
        answers = (from_table(each.reshape(shape)) for each in without_dust(attempt.probabilities))
        incumbent.offer(answers, constraints.multipliers(attempt.multipliers), finish)
        return incumbent.is_over and (attempt.error <= 1 or task.is_at_limit(incumbent.rounds))

    large = coarse is not None and coarse.columns >= _LARGE
    attempt = ascend(problem, _AIM, incumbent.rounds_left, min(patience, _LARGE_PATIENCE) if large else patience)
    if offer(attempt, None):
        return
    if coarse and large:
        start = (
            _minimax_multipliers(task)
            if min(shape) > 1 and is_constant_sum(task)
            else _largest(attempt.multipliers, math.isqrt(coarse.columns // 2))
        )
        with single_threaded() if coarse.rows < _THREADED else contextlib.nullcontext():
            attempt = refine(problem, coarse, attempt._replace(multipliers=start), _AIM, incumbent.rounds_left)
        if offer(attempt, "newton"):
            return

    from hannan.games.selection.interior import follow_path

    rough = (task.units.spans > ILL_SCALED * task.units.scales).any() and presolved.count * sum(shape) <= _MOST_WRITTEN
    for _ in follow_path(incumbent, measure, presolved.profiles, None if rough else coarse):
        pass


def _chances(answer: Distribution) -> Floats:
    return answer.probabilities.reshape(-1) if isinstance(answer, Profiles | Table) else answer.joint().reshape(-1)


def _largest(multipliers: Floats, count: int) -> Floats:
    """All but the largest become 0, so that the first equations are no larger than the table."""
    return np.where(multipliers >= np.sort(multipliers)[-count:][0], multipliers, 0)


def _minimax_multipliers(task: Task) -> Floats:
    """Optimal strategies, as a CCE's multipliers, price out just the actions that no equilibrium uses."""
    (first, second), (own, other) = exact_equilibrium(task).distribution.marginals(), task.units.scales
    return _MINIMAX_WEIGHT * np.append(first, second * other / (own * require_constant_sum(task)))


def _with_value_bounds(task: Task, finding: Finding) -> Finding:
    game, (first, second) = task.game.dense(), finding.distribution.marginals()
    sign = game.sense.sign
    costs = float((sign * (game.array[0] @ second)).min()), float((sign * (first @ game.array[0])).max())
    lower, upper = sorted(sign * cost for cost in costs)
    return dataclasses.replace(finding, value_bounds=(lower, upper))
