"""Which method is tried when, and why.

A method is a function from a Task to a Finding, or to None where it doesn't apply. Those in a chain go from the
cheapest to the surest, until the certificate is satisfied. Each loads on first use, for a quick start.
"""

import dataclasses
import functools
import pkgutil
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from hannan.families.crowd import CrowdGame
from hannan.games.task import Task
from hannan.model.arrays import Ints
from hannan.model.games.bounds import TOTAL
from hannan.model.games.game import Game
from hannan.model.games.options import Concept, Select, SolveOptions
from hannan.model.games.results import Finding

if TYPE_CHECKING:
    from hannan.games.selection.linear import Quantity

# In a constant-sum game, minimax strategies are every kind of equilibrium, and all give each player the same.
_IF_CONSTANT_SUM, _IF_MINIMAX = "nash.constant_sum:try_constant_sum", "nash.constant_sum:try_minimax"
# There, every CCE's marginals are optimal, and so is a CE's play given any recommendation. So the product of the most
# spread-out strategies is the answer, except for the max-Gini CCE.
_IF_PRODUCT = "nash.spread:try_product"
_BY_TOTAL, _TABLE = "methods:_by_total", "methods:_by_table"

CHAINS: dict[Concept, dict[Select, tuple[str, ...]]] = {
    Concept.CCE: {
        # Where the set of CCEs has an interior, greedy weights reach it after reading a small part of the table.
        Select.ANY: (_IF_CONSTANT_SUM, "cce.greedy:try_greedy", "cce.finishes:learn", _TABLE),
        **dict.fromkeys((Select.BEST, Select.WORST), (_BY_TOTAL,)),
        Select.GINI: ("cce.spread:select",),
        Select.ENTROPY: (_IF_PRODUCT, "cce.spread:select"),
    },
    Concept.CE: {
        Select.ANY: (_IF_CONSTANT_SUM, "ce.finishes:learn", _TABLE),
        **dict.fromkeys((Select.BEST, Select.WORST), (_BY_TOTAL,)),
        **dict.fromkeys((Select.GINI, Select.ENTROPY), (_IF_PRODUCT, "ce.spread:select")),
    },
    Concept.NASH: {
        Select.ANY: ("methods:_minimax_or_search", _TABLE),
        **dict.fromkeys((Select.BEST, Select.WORST), ("methods:_minimax_or_total",)),
        **dict.fromkeys((Select.GINI, Select.ENTROPY), ("nash.spread:select",)),
    },
}
_LAST_RESORT = 10**8  # entries
_NAMED = ("dynamics.named:run_named",)  # exactly as published, with nothing before or after


def find(task: Task) -> Finding:
    """The equilibrium that the task's options ask for or, if no method is certified, the nearest to one."""
    options, best = task.options, _by_counts(task)
    if best and (
        best.is_certified or task.is_at_limit(best.rounds) or not (best.objective is None or may_tabulate(task.game))
    ):
        return best
    task = task if options.select is Select.ANY or options.concept.is_product else task.tabulated()
    for name in _NAMED if options.algorithm else CHAINS[options.concept][options.select]:
        if (found := _method(name)(task)) is not None:
            best = found.or_better(best)
            if found.is_certified or task.is_at_limit(found.rounds):
                break
    assert best is not None
    return best


def groups_to_count(game: Game, options: SolveOptions, apart: Sequence[int] = ()) -> Ints | None:
    """Each player's group, if the LP over count vectors is to come before any table of profiles.

    It finds the best and the worst. A symmetric game lists its count vectors already, so there it finds any, too.
    """
    is_any = options.select is Select.ANY and game.family == "symmetric" and options.stops_at_tolerance
    is_linear = options.select in (Select.BEST, Select.WORST) or (is_any and not options.algorithm)
    if not (isinstance(game, CrowdGame) and is_linear) or options.concept.is_product:
        return None
    from hannan.games.crowds.table import grouped

    return grouped(game, apart)


def may_tabulate(game: Game) -> bool:
    """Whether the table is a fair last resort, where rounding has defeated the LP over count vectors."""
    return game.has_table and len(game.shape) * game.outline.profiles <= _LAST_RESORT


def _by_counts(task: Task) -> Finding | None:
    game, select = task.game, task.options.select
    if not isinstance(game, CrowdGame) or (groups := groups_to_count(game, task.options)) is None:
        return None
    from hannan.games.crowds.selection import extreme
    from hannan.games.crowds.table import CountTable

    table = CountTable(game, groups, TOTAL, range(len(groups)), task.driver)
    return extreme(task, table, game.sense.sign * {Select.BEST: 1, Select.WORST: -1}.get(select, 0))


def extreme_finder(task: Task, quantity: "Quantity", epsilon: float = 0.0) -> Callable[[Task, float], Finding]:
    """A function from the task, with its own share of the time, and a sign, to the least sign·quantity."""
    if not task.options.concept.is_product:
        return lambda part, sign: _by_lp(part, quantity, sign, epsilon)
    from hannan.games.nash import extremes

    if len(quantity.players) and (minimax := _method(_IF_MINIMAX)(task)):
        value = quantity.objective(minimax.distribution, 0.0).value
        return lambda *_: dataclasses.replace(minimax, objective=quantity.objective(minimax.distribution, value))
    listed = extremes.candidates(task, "concept" if task.options.select is Select.ANY else "select")

    def choose(part: Task, sign: float) -> Finding:
        found = extremes.choose(part, listed, quantity, sign)
        return found or dataclasses.replace(_any(part, quantity, quantity.extreme(sign)), is_cut_short=True)

    return choose


def _by_lp(task: Task, quantity: "Quantity", sign: float, epsilon: float) -> Finding:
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
    return _any(task, quantity, bound)


def _any(task: Task, quantity: "Quantity", bound: float) -> Finding:
    found = find(task.asking(select=Select.ANY))
    return dataclasses.replace(found, objective=quantity.objective(found.distribution, bound), value_bounds=None)


def _by_total(task: Task) -> Finding:
    from hannan.games.selection.linear import Quantity

    sign = task.game.sense.sign * (1 if task.options.select is Select.BEST else -1)
    return extreme_finder(task, Quantity.total(task))(task, sign)


def _minimax_or_search(task: Task) -> Finding:
    """A sum that is constant only up to rounding may leave minimax strategies short of a small tolerance."""
    found = _method(_IF_MINIMAX)(task)
    if found and (found.is_certified or task.is_at_limit(found.rounds) or task.is_exact(found.certificate)):
        return found
    searched = _method("any_nash:search")(task)
    assert searched is not None
    return searched if found is None or searched.is_certified else found


def _minimax_or_total(task: Task) -> Finding:
    """Where all equilibria give each player the same, none is listed and there is no objective."""
    return _method(_IF_MINIMAX)(task) or _by_total(task.tabulated())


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
