"""From a task to its max-Gini or max-entropy equilibrium, with the bound that certifies it."""

import dataclasses
from collections.abc import Sequence
from functools import partial

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.memory import require_memory
from hannan.core.validate import MAX_COUNT
from hannan.games.distributions import Distribution, Mixture, from_table
from hannan.games.nash import is_constant_sum, require_constant_sum
from hannan.games.options import RELATIVE_TOLERANCE, Concept, Select
from hannan.games.results import Finding, Objective
from hannan.games.selection.spread.coarse import CoarseConstraints
from hannan.games.selection.spread.correlated import CorrelatedConstraints
from hannan.games.selection.spread.measures import MEASURES
from hannan.games.selection.spread.problem import Attempt, Problem
from hannan.games.selection.spread.search import search
from hannan.games.selection.spread.strategies import exact_equilibrium, spread_strategies
from hannan.games.selection.subgame import subgame
from hannan.games.task import Task

_AIM = 0.5  # of the error allowed
_MINIMAX_WEIGHT = 10
_DUST = 1e-7  # of the largest probability


def select_spread(task: Task, blur: float = 0.0) -> Finding:
    """The equilibrium of greatest Gini impurity or entropy, as `task.options.select` says.

    `blur` is the rounding in a constant-sum game's entries, where it is more than their size suggests.
    """
    if smaller := subgame(task):
        return smaller.lift(select_spread(smaller.task, blur))
    concept, select = task.options.concept, task.options.select
    measure = MEASURES[select]

    def settle(found: Sequence[tuple[Attempt, str | None]]) -> Finding:
        """The answer is the product of the attempts' distributions, without their dust if it holds up that way."""
        bound = measure.spread(*(attempt.bound for attempt, _ in found))
        for swept in (True, False):
            factors = [_swept(attempt.probabilities) if swept else attempt.probabilities for attempt, _ in found]
            value = measure.spread(*map(measure.concentration, factors))
            answer = _distribution(factors, task.game.shape)
            finding = Finding(
                answer,
                task.certify(answer),
                "l-bfgs",
                sum(attempt.rounds for attempt, _ in found),
                finish=next((finish for _, finish in found if finish), None),
                objective=Objective(select.value, value, bound, RELATIVE_TOLERANCE * measure.scale(value)),
            )
            if finding.is_certified:
                break
        return finding

    def rescued(finding: Finding) -> Finding:
        """If rounding has defeated a small game, solve it again with more digits."""
        if finding.is_certified or task.options.limits.tolerance == 0:
            return finding
        from hannan.games.selection.spread.decimals import follow_precisely

        attempts = follow_precisely(task, measure, finding.rounds)
        if not attempts:
            return finding
        precise = settle([(attempt, "precise") for attempt in attempts])
        return dataclasses.replace(precise, rounds=finding.rounds + precise.rounds)

    if concept is Concept.NASH:
        return _with_value_bounds(task, rescued(settle(spread_strategies(task, measure, blur))))
    # In a constant-sum game, every CCE's marginals are optimal, and so is a CE's play given any recommendation.
    # So the product of the most spread-out strategies is the answer, except for the max-Gini CCE.
    if (select is Select.ENTROPY or concept is Concept.CE) and is_constant_sum(task.game):
        finding = settle(spread_strategies(task, measure, blur))
        if finding.is_certified or task.driver.remaining <= 0 or task.options.limits.rounds:
            return finding
    if task.game.outline.profiles == 1:
        only = np.ones(1)
        return settle([(Attempt(only, 0.0, only[:0], measure.concentration(only), 0), None)])
    require_memory(
        3 * task.game.dense().array.nbytes // (1 if concept is Concept.CE else 2), "select", "this selection"
    )
    constraints = CorrelatedConstraints(task) if concept is Concept.CE else CoarseConstraints(task)
    problem = Problem(constraints, measure, task.driver)
    guess = partial(_minimax_multipliers, task) if min(task.game.shape) > 1 and is_constant_sum(task.game) else None
    return rescued(settle([search(problem, _AIM, task.options.limits.round_limit or MAX_COUNT, guess)]))


def _minimax_multipliers(task: Task) -> Floats:
    """Optimal strategies, as a CCE's multipliers, price out just the actions that no equilibrium uses."""
    (first, second), (own, other) = exact_equilibrium(task).distribution.marginals(), task.units.scales
    return _MINIMAX_WEIGHT * np.append(first, second * other / (own * require_constant_sum(task)))


def _swept(probabilities: Floats) -> Floats:
    """Without the traces that the methods leave where the optimum has nothing."""
    dust = (probabilities < _DUST * probabilities.max()) & (probabilities > 0)
    if not dust.any():
        return probabilities
    swept = np.where(dust, 0, probabilities)
    swept /= swept.sum()
    return swept


def _distribution(factors: list[Floats], shape: tuple[int, ...]) -> Distribution:
    if len(factors) == 1:
        return from_table(factors[0].reshape(shape))
    return Mixture(np.ones(1), tuple(factor[None] for factor in factors))


def _with_value_bounds(task: Task, finding: Finding) -> Finding:
    game, (first, second) = task.game.dense(), finding.distribution.marginals()
    sign = game.sense.sign
    costs = float((sign * (game.array[0] @ second)).min()), float((sign * (first @ game.array[0])).max())
    lower, upper = sorted(sign * cost for cost in costs)
    return dataclasses.replace(finding, value_bounds=(lower, upper))
