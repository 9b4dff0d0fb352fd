"""The most spread-out optimal strategies of a two-player constant-sum game.

One equilibrium gives the value. A player's optimal strategies are then those that no reply makes pay more than that.
"""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hannan.games.measures import MEASURES, Measure
from hannan.games.nash.constant_sum import is_constant_sum, shared_tolerances, solve_constant_sum
from hannan.games.nash.supports import equalising
from hannan.games.optimality import conceded, guarantee, strategy_bound
from hannan.games.selection.dual_ascent import (
    ALGORITHM,
    Problem,
    Stored,
    allowed_gaps,
    ascend,
    patience_against,
    without_dust,
)
from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Mixture
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Finding
from hannan.model.validate import MAX_COUNT
from hannan.optimize.double_double import DoubleDouble, Numbers, Vector, stored
from hannan.optimize.exact_simplex import Tableau, as_integers
from hannan.optimize.tolerances import SUM_ROUNDING

_EXACT = 1e-11  # the gap asked of the first equilibrium, as the value's error is multiplied in the bound
_NEAR_BEST = 1e-3
_AIM = 1e-3  # strategies are short, and their weights are read to many digits
_CLOSE = 0.25  # of the error allowed
_SWAY = 1e-4  # multipliers times rounding: past this, they prove only what the entries' last bits say
_EXACT_PROFILES, _EXACT_WORK = 10**4, 5 * 10**9
_AMOUNTS = np.append(0, 4.0 ** np.arange(26))


class _Offer(NamedTuple):
    """Strategies to choose from, and multipliers for a bound, after `rounds` more rounds."""

    strategies: list[Floats]
    multipliers: Vector
    rounds: int
    finish: str | None


def try_product(task: Task) -> Finding | None:
    return spread_strategies(task) if is_constant_sum(task) else None


def select(task: Task) -> Finding:
    """With the bounds that the two strategies put on the game's value."""
    finding, game = spread_strategies(task), task.game.dense()
    (first, second), sign = finding.distribution.marginals(), game.sense.sign
    costs = float((sign * (game.array[0] @ second)).min()), float((sign * (first @ game.array[0])).max())
    lower, upper = sorted(sign * cost for cost in costs)
    return dataclasses.replace(finding, value_bounds=(lower, upper))


def spread_strategies(task: Task, blur: float = 0.0) -> Finding:
    """Their product. `blur` is the rounding in the entries, where it is more than their size suggests."""
    first = exact_equilibrium(task)
    finding = _spread_from(task, first.distribution.marginals(), first, blur)
    if finding.is_certified or task.is_at_limit(finding.rounds):
        return finding
    # In float64, strategies that play huge entries give the value too roughly.
    if (exact := _without_rounding(task)) is None:
        return finding
    finer = task.units._replace(scales=shared_tolerances(dataclasses.replace(task, tolerances=task.units.scales)))
    return _spread_from(dataclasses.replace(task, units=finer), exact, finding, blur).or_better(finding)


def _spread_from(task: Task, optimal: Sequence[Vector], first: Finding, blur: float) -> Finding:
    measure, rounds, picks = MEASURES[task.options.select], first.rounds, []
    for player in range(1 if is_symmetric(task) else 2):
        side = _Side(task, measure, player, optimal, blur)
        best, bound, finish = side.own, -math.inf, first.finish
        for offer in side.offers((task.options.round_limit or MAX_COUNT) - rounds):
            rounds += offer.rounds
            bound = max(bound, side.bound(offer.multipliers))
            # The first strategy stays on offer, since one that is cut short may be no equilibrium.
            errors = [side.error(strategy, bound) for strategy in (best, *offer.strategies)]
            pick = next((k for k, error in enumerate(errors) if error <= (0, _CLOSE)), errors.index(min(errors)))
            if pick:
                best, finish = offer.strategies[pick - 1], offer.finish
            if errors[pick] <= (0, _CLOSE) or task.is_at_limit(rounds):
                break
        picks.append((best, bound, finish))
    (x, x_bound, x_finish), (y, y_bound, y_finish) = picks[0], picks[-1]
    answer, finish = Mixture(np.ones(1), (x[None], y[None])), x_finish or y_finish
    objective = measure.objective([x, y], [x_bound, y_bound])
    finding = Finding(answer, task.certify(answer), ALGORITHM, rounds, finish=finish, objective=objective)
    return conceded(task, finding, -1)


class _Side:
    """One player's problem. Row j of `matrix` is what each action pays against reply j, less what `own` guarantees.

    That, with a leeway for rounding, is no better than the game's value, so a bound covers every optimal strategy.
    """

    def __init__(self, task: Task, measure: Measure, player: int, optimal: Sequence[Vector], blur: float) -> None:
        game, (offsets, scales, _) = task.game.dense(), task.units
        self._task, self._measure, self._player = task, measure, player
        # What one strategy gives away, the other player gains, so each must meet the finer tolerance of the two.
        self._allowed = allowed_gaps(dataclasses.replace(task, tolerances=shared_tolerances(task)))[player]
        self._costs, self._factor = np.moveaxis(game.array[player], player, 1), game.sense.sign / scales[player]
        own, reply = np.asarray(optimal[player]), np.asarray(optimal[1 - player])
        matrix = (self._costs - reply @ self._costs @ own) * self._factor  # from the value, which may be huge
        self.own, self._reply = _polished(matrix, own, reply), _polished(-matrix.T, reply, own)
        is_exact = isinstance(optimal[player], DoubleDouble)
        self._witness = optimal[player] if is_exact else self.own
        # Decimals such as 0.7 - 0.5 and 0.5 - 0.3 are meant to tie, and miss by up to this.
        self._rounding = SUM_ROUNDING + 4 * max(blur, math.ulp(offsets[player])) / scales[player]
        self._leeway = min(self._rounding, self._allowed / 16)
        self._matrix = self._precise().real.copy() if is_exact else matrix - (matrix @ self.own).max() - self._leeway

    def bound(self, multipliers: Vector) -> float:
        """On the concentration of every strategy that is optimal but for rounding."""
        exact = strategy_bound(self._task, self._measure, self._player, multipliers, self._witness)
        return float(exact - self._leeway * np.maximum(np.asarray(multipliers), 0).sum())

    def error(self, strategy: Floats, bound: float) -> tuple[float, float]:
        """By how much a strategy is not optimal, and then how many times too far its concentration is from `bound`."""
        used = np.flatnonzero(strategy)
        columns, concentration = self._matrix[:, used], self._measure.concentration(strategy)
        gains = columns @ strategy[used] - SUM_ROUNDING / 4 * (np.abs(columns) @ strategy[used])
        doubt = abs(concentration - bound) / (RELATIVE_TOLERANCE * self._measure.unit(concentration))
        return max(0.0, float(gains.max()) - self._allowed / 4), doubt

    def offers(self, rounds: int) -> Iterator[_Offer]:
        """From one method after another, the quickest first."""
        matrix, measure, own, reply, driver = self._matrix, self._measure, self.own, self._reply, self._task.driver
        slopes = measure.derivatives(own[own > 0])[0]
        # Under these multipliers it is the most spread-out strategy on its support, as it is if it is the only one.
        multipliers = equalising(matrix.T, own.nonzero()[0], reply.nonzero()[0], -slopes, total=0)
        if max(np.abs(multipliers).max(), _lift(multipliers, reply)) * self._rounding > _SWAY:
            multipliers.fill(0)
        yield _Offer([], self._with_reply(multipliers), 0, None)

        # Only actions that do nearly best against an optimal reply can have weight.
        losses = reply @ matrix
        kept = (losses <= max(_NEAR_BEST, -losses.min() / _EXACT)) | (own > 0)
        part = Stored(np.ascontiguousarray(matrix[:, kept]), self._allowed / 4)
        patience = patience_against(part, min(matrix.shape), matrix.size * (2 + min(matrix.shape) / 50))
        attempt, strategy = ascend(Problem(part, measure, driver), _AIM, rounds, patience), np.zeros(len(own))
        strategy[kept] = attempt.probabilities
        strategies = [*without_dust(strategy)] if attempt.error <= _AIM or attempt.rounds >= rounds else []
        yield _Offer(strategies, self._with_reply(attempt.multipliers), attempt.rounds, None)

        from scipy import sparse

        from hannan.optimize.interior_point import Program, approach_optimum
        from hannan.optimize.matrices import Dense, Matrix, Sparse

        def program(precise: bool) -> Program:
            written: Matrix = Sparse(sparse.csr_array(self._precise())) if precise else Dense(matrix)
            return Program(written, np.zeros(len(reply)), 0.0, np.ones(len(own)), measure.derivatives, measure.barrier)

        def aim(x: Floats) -> float:
            return _AIM * RELATIVE_TOLERANCE * measure.unit(measure.concentration(x))

        for found in approach_optimum(program, aim, rounds - attempt.rounds, driver):
            yield _Offer(found.xs, found.y, found.steps, "precise" if found.is_precise else "interior-point")

    def _precise(self) -> Numbers:
        """The matrix in double-double."""
        value = guarantee(self._task, self._player, self._witness) * self._task.game.sense.sign
        entries = (DoubleDouble(self._costs.ravel()) - value) * self._factor - self._leeway
        return stored(entries).reshape(self._costs.shape)

    def _with_reply(self, multipliers: Floats) -> Floats:
        """Adding the right amount of the reply makes the multipliers positive and prices out unused actions."""
        prices, losses = multipliers @ self._matrix, self._reply @ self._matrix
        best, most = 0.0, -math.inf
        for amount in _AMOUNTS[self._rounding * _AMOUNTS < 1] + _lift(multipliers, self._reply):
            if (bound := self._measure.respond(prices + amount * losses)) < most:
                break  # the bound is concave in the amount
            best, most = amount, bound
        return multipliers + best * self._reply


def exact_equilibrium(task: Task) -> Finding:
    """Any one, in at most half the rounds allowed."""
    limit = task.options.round_limit
    task = task.asking(tolerance=_EXACT if limit else None, rounds=limit and max(1, limit // 2))
    return solve_constant_sum(dataclasses.replace(task, tolerances=_EXACT * task.units.scales))


def is_symmetric(task: Task) -> bool:
    """Whether the second player's problem is the first's."""
    first, second = task.game.dense().array
    return np.array_equal(first, second.T)


def _without_rounding(task: Task) -> list[DoubleDouble] | None:
    """Each player's optimal strategy by exact pivots, unless they would take too long."""
    game, strategies = task.game.dense(), []
    if game.outline.profiles > _EXACT_PROFILES:
        return None
    for costs in (game.array[0].T, game.array[1]):
        whole = as_integers(game.sense.sign * costs, 0)
        tableau = Tableau(whole - whole.min() + 1, 1, 1)
        while tableau.improve():
            if tableau.work > _EXACT_WORK or not task.driver.proceed("precise"):
                return None
        weights = tableau.solution()[: costs.shape[1]]
        chances = weights * Fraction(1, weights.sum())
        strategies.append(DoubleDouble([complex(each, each - Fraction(float(each))) for each in chances]))
    return strategies


def _polished(matrix: Floats, own: Floats, reply: Floats) -> Floats:
    """Without the rounding that pivots pile up, which matters where the support holds near-copies."""
    paid = matrix @ own
    if np.ptp(paid[reply > 0]) < SUM_ROUNDING:
        return own
    polished = own + equalising(matrix, reply.nonzero()[0], own.nonzero()[0], paid.max() - paid[reply > 0], total=0)
    is_better = polished.min() >= 0 and (matrix @ polished - paid.max()).max() <= np.ptp(paid[reply > 0])
    return polished if is_better else own


def _lift(multipliers: Floats, reply: Floats) -> float:
    """How much of the reply makes the multipliers positive."""
    return -float((multipliers[reply > 0] / reply[reply > 0]).min(initial=0))
