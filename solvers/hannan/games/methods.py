"""Which method is tried when, and why.

A method is a function from a Task to a Finding, or to None where it doesn't apply. Those in a chain go from the
cheapest to the surest, until the certificate is satisfied. Each loads on first use, for a quick start.
"""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

import numpy as np

from hannan.games.task import Task
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Finding

if TYPE_CHECKING:
    from hannan.games.selection.linear import Quantity

# In a constant-sum game, minimax strategies are every kind of equilibrium, and all give each player the same.
_MINIMAX, _IF_CONSTANT_SUM = "nash.constant_sum:solve_constant_sum", "nash.constant_sum:try_constant_sum"
# There, every CCE's marginals are optimal, and so is a CE's play given any recommendation. So the product of the most
# spread-out strategies is the answer, except for the max-Gini CCE.
_IF_PRODUCT = "nash.spread:try_product"
_LP, _TABLE = "methods:_by_total", "methods:_by_table"

CHAINS: dict[Concept, dict[Select, tuple[str, ...]]] = {
    Concept.CCE: {
        # Where the set of CCEs has an interior, greedy weights reach it after reading a small part of the table.
        Select.ANY: (_IF_CONSTANT_SUM, "cce.greedy:try_greedy", "cce.finishes:learn", _TABLE),
        **dict.fromkeys((Select.BEST, Select.WORST), (_LP,)),
        Select.GINI: ("cce.spread:select",),
        Select.ENTROPY: (_IF_PRODUCT, "cce.spread:select"),
    },
    Concept.CE: {
        Select.ANY: (_IF_CONSTANT_SUM, "ce.finishes:learn", _TABLE),
        **dict.fromkeys((Select.BEST, Select.WORST), (_LP,)),
        **dict.fromkeys((Select.GINI, Select.ENTROPY), (_IF_PRODUCT, "ce.spread:select")),
    },
    Concept.NASH: {
        **dict.fromkeys((Select.ANY, Select.BEST, Select.WORST), (_MINIMAX,)),
        **dict.fromkeys((Select.GINI, Select.ENTROPY), ("nash.spread:select",)),
    },
}
_NAMED = ("dynamics.named:run_named",)  # exactly as published, with nothing before or after


def find(task: Task) -> Finding:
    """The equilibrium that the task's options ask for or, if no method is certified, the nearest to one."""
    options, best = task.options, None
    task = task if options.select is Select.ANY or options.concept.is_product else task.tabulated()
    for name in _NAMED if options.algorithm else CHAINS[options.concept][options.select]:
        if (found := _method(name)(task)) is not None:
            best = found.or_better(best)
            if found.is_certified or task.is_at_limit(found.rounds):
                break
    assert best is not None
    return best


def find_extreme(task: Task, quantity: "Quantity", sign: float, epsilon: float = 0.0) -> Finding:
    """The least sign·quantity, by the LP. Any equilibrium will do if that is constant, or the LP breaks down."""
    from hannan.games.selection.linear import optimise

    bound, shortcut = quantity.extreme(sign), None
    if task.options.concept is Concept.CCE and len(task.game.shape) == 2 and sign != task.game.sense.sign:
        shortcut = _method("cce.minimax_costs:try_minimax")  # the simplex method is lost among so many worst CCEs
    if not quantity.is_constant:
        found = optimise(task, quantity, sign, epsilon, shortcut)
        if found.certificate.is_equilibrium or task.is_at_limit(found.rounds) or found.objective is None:
            return found
        bound = found.objective.bound
    found = find(task.asking(select=Select.ANY))
    return dataclasses.replace(found, objective=quantity.objective(found.distribution, bound), value_bounds=None)


def _by_total(task: Task) -> Finding:
    from hannan.games.selection.linear import Quantity

    sign = task.game.sense.sign * (1 if task.options.select is Select.BEST else -1)
    return find_extreme(task, Quantity.total(task), sign)


def _by_table(task: Task) -> Finding | None:
    """A small compact game that its own methods have not settled is written out."""
    if not task.has_small_table:
        return None
    table = task.tabulated()
    found = find(dataclasses.replace(table, tolerances=np.minimum(table.tolerances, task.tolerances)))
    certificate = task.certify(found.distribution)
    return dataclasses.replace(found, certificate=certificate, finish=found.finish or "table", value_bounds=None)


@functools.cache
def _method(name: str) -> Callable[..., Finding | None]:
    return cast(Callable[..., Finding | None], pkgutil.resolve_name(f"hannan.games.{name}"))
