"""The checks made with cvxpy. Only a worker process imports this module."""

from collections.abc import Iterator
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.special import logsumexp

from hannan.games.checks.claims import CONVERGED, Answer, Goal
from hannan.games.checks.incentives import NEARLY, Incentives, all_incentives, cleaned, roundings
from hannan.games.checks.scales import ROUNDING
from hannan.model.arrays import Floats
from hannan.model.checks import Verdict
from hannan.model.games.options import Select
from hannan.peers import Opinion

_HIGHS = {"solver": "HIGHS", "primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
_CLARABEL = {"solver": "CLARABEL", "tol_feas": 1e-12, "tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11}
# On a degenerate game either may go on for many seconds, and Clarabel's threads only wait for each other.
_HIGHS |= {"simplex_iteration_limit": 4000}
_CLARABEL |= {"max_iter": 80, "direct_solve_method": "qdldl"}
_OUTLYING = 1e2  # in ordinary differences
_INACCURATE = Verdict.SKIPPED, "cvxpy's solvers were not accurate enough on this game to judge"


def check_gap(answer: Answer) -> Opinion:
    """Evaluate every constraint at the answer; compare the gains, best deviations and values; and judge the status."""
    joint = answer.joint.ravel()
    if not (joint.min() >= 0 and abs(joint.sum() - 1) <= NEARLY):
        return Verdict.DISAGREED, f"the probabilities sum to {joint.sum():.10g}, and the least is {joint.min():.3g}"
    play = cp.Variable(joint.size, value=joint)
    players = all_incentives(answer)
    gains = []
    for i, (player, slack) in enumerate(zip(players, roundings(answer, players, joint), strict=True)):
        row_gains, errors = (player.rows @ play).value, ROUNDING * player.sizes(joint)
        least, most = player.gain(row_gains - errors) - slack, player.gain(row_gains + errors) + slack
        gains.append(player.gain(row_gains))
        value = float((answer.array[i].ravel() @ play).value)
        if not least <= answer.gains[i] <= most:
            return Verdict.DISAGREED, f"player {i + 1} gains {gains[i]:.6g} by deviating, not {answer.gains[i]:.6g}"
        if not abs(value - answer.values[i]) <= slack:
            return Verdict.DISAGREED, f"player {i + 1} expects {value:.12g}, not {answer.values[i]:.12g}"
        if not answer.correlated and player.gain((row_gains + errors)[[answer.deviations[i]]]) < least:
            return Verdict.DISAGREED, f"action {answer.deviations[i] + 1} is not player {i + 1}'s best deviation"
        allowed = answer.epsilon + (CONVERGED * player.scale if answer.tolerance is None else answer.tolerance)
        if answer.converged and player.gain(row_gains - 10 * errors) > allowed + slack:
            cause = f"player {i + 1} gains {gains[i]:.6g} by deviating, and at most {allowed:.3g} counts as converged"
            return Verdict.DISAGREED, cause
    count = sum(player.rows.shape[0] for player in players)
    return Verdict.AGREED, f"all {count:,} constraints, written out, give a gap of {max(gains):.3g}"


def check_range(answer: Answer, total: Goal) -> Opinion:
    """The total must lie within its range over the distributions whose gains are at most the answer's."""
    joint = answer.joint.ravel()
    players = all_incentives(answer)
    allowed = answer.gains + roundings(answer, players, joint)
    margin = total.margin(joint)
    ends = []
    for direction in (1, -1):
        for found in _optima(players, total, direction, allowed):
            proved = found.bound(allowed)
            if direction * (proved - total.value) > margin:
                side = "least" if direction == 1 else "most"
                return Verdict.DISAGREED, f"at this gap the total is at {side} {proved:.12g}, not {total.value:.12g}"
            end = total.at(cleaned(found.joint)[0])
            if direction * (end - total.value) <= margin:
                ends.append(end)
                break
        else:
            return _INACCURATE
    return Verdict.AGREED, f"{total.value:.7g} is within the LP's range at this gap, {ends[0]:.7g} to {ends[1]:.7g}"


def check_optimum(answer: Answer, goal: Goal) -> Opinion:
    """Agree when cvxpy's multipliers prove our bound; disagree when it has an equilibrium that beats it."""
    joint = answer.joint.ravel()
    margin = goal.margin(joint)
    if not abs(goal.at(joint) - goal.value) <= margin:
        return Verdict.DISAGREED, f"the answer's {goal.name} is {goal.at(joint):.12g}, not {goal.value:.12g}"
    players = all_incentives(answer)
    allowed = np.full(len(players), goal.epsilon)
    gains = answer.gains + roundings(answer, players, joint)
    for found in _optima(players, goal, goal.direction, allowed):
        if goal.direction * (found.bound(gains) - goal.value) > margin:
            return Verdict.DISAGREED, f"at this gap the {goal.name} cannot pass {found.bound(gains):.12g}"
        optimum = found.bound(allowed)
        if goal.direction * (goal.bound - optimum) <= margin:
            return Verdict.AGREED, f"its optimum, {optimum:.7g}, agrees with our bound, {goal.bound:.7g}"
        for witness in cleaned(found.joint):
            is_equilibrium = all(player.allows(witness, goal.epsilon) for player in players)
            if is_equilibrium and goal.is_beaten_by(witness, found.doubt(witness)):
                return Verdict.DISAGREED, f"it reaches {goal.at(witness):.12g}, past our bound of {goal.bound:.12g}"
    return _INACCURATE


@dataclass(frozen=True, eq=False)
class _Optimum:
    """What a solver returned for minimising `direction` times the objective. None of it is trusted."""

    players: list[Incentives]
    goal: Goal
    direction: float
    joint: Floats
    multipliers: list[Floats]

    def bound(self, gains: Floats) -> float:
        """What no distribution with at most these gains can beat. By weak duality, any multipliers give one."""
        centre, unit = self.goal.units()
        prices, allowance = np.zeros(len(self.joint)), 0.0
        for player, multipliers, gain in zip(self.players, self.multipliers, gains, strict=True):
            prices += multipliers @ player.rows - 2 * np.finfo(float).eps * (multipliers @ abs(player.rows))
            allowance += gain / player.unit * multipliers.reshape(player.groups, -1).sum(axis=1).max()
        if not isinstance(self.goal.objective, Select):
            least = (self.direction * (self.goal.objective - centre) / unit + prices).min()
        elif self.goal.objective is Select.ENTROPY:
            least = -logsumexp(-prices)
        else:
            level = ((np.cumsum(np.sort(prices)) + 2) / np.arange(1, len(prices) + 1)).min()
            least = level - np.square(np.maximum(level - prices, 0)).sum() / 4 - 1
        return float(centre + self.direction * unit * (least - allowance))

    def doubt(self, joint: Floats) -> float:
        """How much of the objective `joint` may owe to the violations that `Incentives.allows` overlooks."""
        owed = sum(y @ player.sizes(joint) for player, y in zip(self.players, self.multipliers, strict=True))
        return float(10 * NEARLY * owed * self.goal.units()[1])


def _optima(players: list[Incentives], goal: Goal, direction: float, gains: Floats) -> Iterator[_Optimum]:
    """Optimise over the distributions with at most these gains, in one way after another."""
    yield from _solve(players, goal, direction, gains, np.ones(players[0].rows.shape[1]))
    # A profile beside a huge penalty matters at a tiny probability, so measure it in a smaller unit.
    largest = np.max([abs(player.rows).max(axis=0).toarray().ravel() for player in players], axis=0)
    if largest.max() > _OUTLYING:
        for power in (0.5, 1):
            yield from _solve(players, goal, direction, gains, np.maximum(largest / _OUTLYING, 1) ** -power)


def _solve(players: list[Incentives], goal: Goal, direction: float, gains: Floats, units: Floats) -> Iterator[_Optimum]:
    play = cp.multiply(units, cp.Variable(len(units), nonneg=True))
    if isinstance(goal.objective, Select):
        # Scaled so that the optimum is not lost beside the solver's absolute tolerances.
        weight = play.size if goal.objective is Select.GINI else 1
        objective = weight * cp.sum_squares(play) if goal.objective is Select.GINI else -cp.sum(cp.entr(play))
        solvers = [_CLARABEL]
    else:
        centre, unit = goal.units()
        weight, objective, solvers = 1, (direction * (goal.objective - centre) / unit) @ play, [_HIGHS, _CLARABEL]
    obeyed, others = [], [cp.sum(play) == 1]
    for player, gain in zip(players, gains, strict=True):
        if gain > 0:
            shares = cp.Variable(player.groups, nonneg=True)
            others.append(cp.sum(shares) <= gain / player.unit)
            group = np.arange(player.rows.shape[0]) * player.groups // player.rows.shape[0]
            obeyed.append(player.rows @ play <= shares[group])
        else:
            obeyed.append(player.rows @ play <= 0)
    problem = cp.Problem(cp.Minimize(objective), obeyed + others)
    for settings in solvers:
        try:
            problem.solve(**settings)
        except (cp.SolverError, ValueError):
            continue
        if problem.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
            multipliers = [np.maximum(np.ravel(constraint.dual_value), 0) / weight for constraint in obeyed]
            yield _Optimum(players, goal, direction, play.value, multipliers)
