"""Which method is tried when. The cheapest sure one goes first, and the certificate says whether to go on.

The heavier methods are imported when they are needed, so that a small solve starts quickly.
"""

import dataclasses
from typing import TYPE_CHECKING

from hannan.games.dynamics import greedy
from hannan.games.nash.constant_sum import is_constant_sum, solve_constant_sum
from hannan.games.task import Task
from hannan.model.games.game import DenseGame
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Finding
from hannan.model.online.algorithms import Algorithm
from hannan.runtime.memory import count_text

if TYPE_CHECKING:
    from hannan.games.selection.linear import Quantity

_OPERATION_SECONDS, _ROUND_OPERATIONS = 1e-11, 2000  # on a fast machine, and the least that a round takes


def find(task: Task) -> Finding:
    """The equilibrium that the task's options ask for."""
    select = task.options.select
    if select is Select.ANY:
        return find_any(task)
    if select in (Select.GINI, Select.ENTROPY):
        from hannan.games.selection.spread.selecting import select_spread

        return select_spread(task)
    if task.options.concept is Concept.NASH:
        return solve_constant_sum(task)  # every one gives each player the same

    from hannan.games.selection.linear import Quantity

    task = task.tabulated()
    return find_extreme(task, Quantity.total(task), task.game.sense.sign * (1 if select is Select.BEST else -1))


def find_extreme(task: Task, quantity: "Quantity", sign: float, epsilon: float = 0.0) -> Finding:
    """The least sign·quantity, by the LP. Any equilibrium will do if that is constant, or the LP breaks down."""
    from hannan.games.selection.linear import optimise

    bound = quantity.extreme(sign)
    if not quantity.is_constant:
        found = optimise(task, quantity, sign, epsilon)
        if found.certificate.is_equilibrium or task.is_at_limit(found.rounds) or found.objective is None:
            return found
        bound = found.objective.bound
    found = find_any(task)
    return dataclasses.replace(found, objective=quantity.objective(found.distribution, bound), value_bounds=None)


def find_any(task: Task) -> Finding:
    options, limits, is_dense = task.options, task.options.limits, isinstance(task.game, DenseGame)
    _require_end(task)
    if options.algorithms:
        from hannan.games.dynamics.named import run_named

        return run_named(task)

    # In a constant-sum game, minimax strategies are every kind of equilibrium at once.
    if options.concept is Concept.NASH or (is_dense and is_constant_sum(task)):
        found = solve_constant_sum(task)
        # A sum that is constant only up to rounding can leave more than a very small tolerance.
        if found.is_certified or options.concept is Concept.NASH or task.is_at_limit(found.rounds):
            return found

    # Where the set of CCEs has an interior, greedy weights reach it after reading a sliver of the table.
    has_rounds = limits.stops_at_tolerance and (limits.rounds is None or limits.rounds > 2 * greedy.MOST_ROUNDS)
    if is_dense and options.concept is Concept.CCE and has_rounds:
        found = greedy.greedy(task, task.game.dense())
        if found.is_certified or task.driver.remaining <= 0:
            return found

    from hannan.games.finishing import run_dynamics

    return run_dynamics(task, solve_table=find_any)


def _require_end(task: Task) -> None:
    limits = task.options.limits
    if not limits.stops_at_tolerance and limits.rounds:
        entries = sum(task.game.shape) if Algorithm.EXP3 in task.options.algorithms else task.oracle.work
        seconds = limits.rounds * _OPERATION_SECONDS * (_ROUND_OPERATIONS + entries)
        task.driver.require_end(seconds, "rounds", f"{count_text(limits.rounds)} rounds")
