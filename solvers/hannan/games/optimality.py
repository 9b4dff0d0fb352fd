"""The certificate of a selection: a bound on the objective over all equilibria, from the game as given.

Solvers and presolve only suggest multipliers and eliminations. By weak duality any multipliers give a true bound, and
an elimination counts only as far as it holds here, so a fault elsewhere can weaken the bound but never falsify it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hannan.games.measures import Measure
from hannan.games.pricing import Multipliers, add_prices
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding
from hannan.optimize.double_double import DoubleDouble, Vector, rescaled, rounded_in_place, stored, weighted_rows
from hannan.runtime.jit import kernel
from hannan.runtime.memory import require_memory

_NEGLIGIBLE = RELATIVE_TOLERANCE / 20  # rounding that may be taken off a bound, rather than avoided
_LAST_DIGITS = 1e-6  # of the default tolerance
_TIES = 4  # presolve may chain this many: between two actions, and between each and its copy


class Linear(NamedTuple):
    """To minimise the mean of (values − offset)·factor over the distributions whose gap is at most `epsilon`."""

    values: Floats
    offset: float
    factor: float
    epsilon: float = 0.0


Goal = Linear | Measure


def possible_profiles(task: Task, eliminations: Ints) -> NDArray[np.bool_] | None:
    """False where these steps show that no exact CE has probability; None if there are none.

    In the step (player, told, played), switching never loses on the profiles that are still possible. It must not gain
    on average either, so the profiles on which it gains are ruled out.
    """
    if not len(eliminations):
        return None
    game, ties = task.game.dense(), _TIES * task.units.ties
    possible = np.ones(game.outline.profiles, np.bool_)
    margins = RELATIVE_TOLERANCE / 2 * task.units.scales
    _replay(game.flat, np.array(game.shape), game.sense.sign, ties, margins, eliminations, possible)
    return possible


def dual_bound(
    task: Task, goal: Goal, multipliers: dict[int, Multipliers], possible: NDArray[np.bool_] | None
) -> float:
    """The least that the goal's objective can be. Each multiplier is for a gain of one ordinary difference."""
    game, (_, scales, spans) = task.game.dense(), task.units
    multipliers = {
        i: own._replace(values=np.where(own.values.real > 0, own.values, 0)) for i, own in multipliers.items()
    }
    heaviest = np.zeros(len(scales))  # each player's greatest total on one recommendation
    for player, own in multipliers.items():
        heaviest[player] = np.bincount(own.told + 1, own.values.real).max(initial=0)
    rounding = float(2.0**-52 * (np.add(game.shape, len(scales) + 4) * spans / scales) @ heaviest)
    if not rounding < math.inf:
        return -math.inf
    precise = rounding > _NEGLIGIBLE
    require_memory((1 + precise) * game.flat[0].nbytes, "game", "proving its optimum")
    if isinstance(goal, Linear):
        prices = rescaled(goal.values, goal.offset, goal.factor, precise)
    else:
        prices = np.zeros(game.outline.profiles, np.complex128 if precise else np.float64)
    for player, own in multipliers.items():
        weights = (DoubleDouble(own.values) if precise else own.values.real) * (game.sense.sign / scales[player])
        add_prices(game, player, own._replace(values=stored(weights)), prices)
    if precise:  # the profiles with the largest terms are seldom the cheapest, so each bears only its own rounding
        for player, own in multipliers.items():
            slips = -(2.0**-103) * (game.shape[player] + len(scales)) / scales[player] * own.values.real
            add_prices(game, player, own._replace(values=slips.astype(np.complex128)), prices, sizes=True)
        prices, rounding = rounded_in_place(prices), 0.0
    if possible is not None:
        prices[~possible] = math.inf
    if isinstance(goal, Linear):
        return float(prices.min() - rounding - (goal.epsilon / scales) @ heaviest)
    return goal.respond(prices) - rounding


def conceded(task: Task, finding: Finding, sign: float) -> Finding:
    """The finding, with its bound relaxed to its value if that is better by no more than rounding can buy.

    Beside huge entries a gap in the last digits can be worth more than the tolerance, and no answer in float64 may come
    closer. `sign` is positive where less is better.
    """
    objective, certificate = finding.objective, finding.certificate
    if objective is None or objective.is_optimal or sign * (objective.value - objective.bound) > 0:
        return finding
    strict = replace(
        task, tolerances=task.tolerances - (1 - _LAST_DIGITS) * np.minimum(task.tolerances, task.units.tolerances(None))
    )
    if not (certificate.is_equilibrium and strict.certify(finding.distribution).is_equilibrium):
        return finding
    return replace(finding, objective=replace(objective, bound=objective.value))


def guarantee(task: Task, player: int, strategy: Vector) -> DoubleDouble:
    """The most that a player of a two-player game can be made to pay, as a cost, when it plays this strategy."""
    game, weights = task.game.dense(), DoubleDouble(strategy) * (np.asarray(strategy) > 0)
    paid = weighted_rows(weights / weights.sum() * game.sense.sign, np.moveaxis(game.array[player], player, 0))
    return DoubleDouble(stored(paid).max())


def strategy_bound(task: Task, measure: Measure, player: int, multipliers: Vector, witness: Vector) -> float:
    """The least concentration of the player's optimal strategies, in a constant-sum game of two.

    None of them pays more, against any reply, than the strategy `witness` guarantees. Each reply has a multiplier.
    """
    game, (offset, scale, span) = task.game.dense(), (figure[player] for figure in task.units)
    multipliers = DoubleDouble(multipliers) * (np.asarray(multipliers) > 0)
    prices = weighted_rows(multipliers * game.sense.sign, np.moveaxis(game.array[player], player, 1))
    prices -= guarantee(task, player, witness) * multipliers.sum()
    rounding = 2.0**-102 * sum(game.shape) * float(np.sum(np.asarray(multipliers))) * (abs(offset) + span) / scale
    return measure.respond(np.asarray(prices) / scale) - rounding if rounding < math.inf else -math.inf


@kernel
def _replay(
    costs: Floats, shape: Ints, sign: float, ties: Floats, margins: Floats, steps: Ints, possible: NDArray[np.bool_]
) -> None:
    for step in range(len(steps)):
        player, told, played = steps[step, 0], steps[step, 1], steps[step, 2]
        own, stride, holds = costs[player], 1, True
        for later in range(player + 1, len(shape)):
            stride *= shape[later]
        for removing in (False, True):
            for start in range(told * stride, len(own) if holds else 0, shape[player] * stride):
                for profile in range(start, start + stride):
                    if possible[profile]:
                        gain = sign * (own[profile] - own[profile + (played - told) * stride])
                        holds &= gain >= -ties[player]
                        possible[profile] = not removing or gain <= margins[player]
