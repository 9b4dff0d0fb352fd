"""Which checks an answer gets, and the sizes past which each is skipped."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hannan.games.checks.claims import Answer, Goal, opposition
from hannan.model.arrays import Floats
from hannan.model.checks import Check, Verdict
from hannan.model.games.bounds import TOTAL, Bounds
from hannan.model.games.distributions import Distribution, Mixture
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import DenseGame, Game
from hannan.model.games.options import Select
from hannan.model.games.results import Certificate, Result
from hannan.peers import Opinion, Peer
from hannan.runtime.driver import Driver, Status
from hannan.runtime.memory import count_text
from hannan.runtime.processes import WorkerFailed

CVXPY = Peer("cvxpy", "hannan.games.checks.by_cvxpy")
NASHPY = Peer("nashpy", "hannan.games.checks.by_nashpy")

MAX_COEFFICIENTS = 5_000_000  # of the constraints, to write them out
MAX_LINEAR_COEFFICIENTS = 250_000  # to optimise a linear objective over them
MAX_CURVED_COEFFICIENTS = 60_000  # or Gini impurity or entropy
MAX_PROGRAM_ROWS = 900
MAX_PLAYERS = 30
MAX_ENUMERATED_ACTIONS = 14  # of both players together

Certify = Callable[[Distribution], Certificate]
Pairs = tuple[tuple[Floats, Floats], ...]


def prepare(game: Game) -> None:
    """Start importing the peers that will be needed, in a worker, while the solve runs."""
    if not _too_large_to_write(game):
        CVXPY.preload()
        if len(game.shape) == 2:
            NASHPY.preload()


def check_result(
    game: Game, result: Result, certify: Certify, driver: Driver, tolerance: float | None = None
) -> Result:
    """The result with its `checks` and `nash_equilibria`. `certify` is the certificate that is put to the test.

    `tolerance` is the user's. Those in the result are not trusted.
    """
    if reason := _too_large_to_write(game):
        return replace(result, checks=_all_skipped(game, reason))
    dense = game.dense()
    answer, total = _answer(dense, result, tolerance), _total(dense, result)
    checks = [CVXPY.check("gap", "check_gap", driver, answer)]
    checks.append(_optimise(game, "total", "check_range", driver, answer, total))
    goals = []
    # Every Nash equilibrium of a constant-sum game is as good as any other, so the best has no objective.
    if result.objective and result.select in (Select.BEST, Select.WORST):
        goals = [_claimed(total, result, game.sense.sign if result.select is Select.BEST else -game.sense.sign)]
    elif result.objective:
        name = "Gini impurity" if result.select is Select.GINI else "entropy"
        goals = [_claimed(Goal(name, result.select, -1, 0, 0), result, -1)]
    # In a constant-sum game a CCE may have more Gini impurity than any Nash equilibrium, but a CE cannot.
    among_ces = result.concept.is_product and result.select is Select.GINI
    rivals = replace(answer, correlated=True) if among_ces else answer
    convex = [] if result.concept.is_product and result.select in (Select.BEST, Select.WORST) else goals
    checks += [_optimise(game, "objective", "check_optimum", driver, rivals, goal) for goal in convex]
    by_nashpy, equilibria = _ask_nashpy(answer, goals, result.value_bounds, certify, driver)
    return replace(result, checks=(*checks, *by_nashpy), nash_equilibria=equilibria)


def check_bounds(
    game: Game,
    bounds: Bounds,
    tabulate: Callable[[], Floats] | None,
    certify: Certify,
    driver: Driver,
    tolerance: float | None = None,
) -> Bounds:
    """The bounds with their `checks`. `tabulate` gives the quantity at every profile; the total needs none."""
    if reason := _too_large_to_write(game):
        return replace(bounds, checks=_all_skipped(game, reason))
    dense = game.dense()
    if tabulate is None:
        measured = _total(dense, bounds.at_lowest)
    else:
        measured = Goal(TOTAL, quantity := tabulate().ravel(), 1, 0, 0, np.abs(quantity))
    checks, goals = [], []
    ends = ("lowest", bounds.at_lowest, bounds.lowest, 1), ("highest", bounds.at_highest, bounds.highest, -1)
    for end, result, value, direction in ends:
        answer = _answer(dense, result, tolerance, bounds.epsilon)
        goal = replace(_claimed(measured, result, direction), name=f"{end} value", value=value, epsilon=bounds.epsilon)
        checks.append(CVXPY.check(f"gap at {end}", "check_gap", driver, answer))
        if not bounds.concept.is_product:  # Nash equilibria are no convex set, so only nashpy can judge their range
            checks.append(_optimise(game, end, "check_optimum", driver, answer, goal))
        goals.append(goal)
    by_nashpy, equilibria = _ask_nashpy(answer, goals, None, certify, driver, check_value=False)
    return replace(
        bounds,
        checks=(*checks, *by_nashpy),
        at_lowest=replace(bounds.at_lowest, nash_equilibria=equilibria),
        at_highest=replace(bounds.at_highest, nash_equilibria=equilibria),
    )


def check_equilibria(game: DenseGame, found: Equilibria, driver: Driver) -> Equilibria:
    """The list with its `checks`."""
    if len(game.shape) != 2:
        check = NASHPY.skip("sets", "nashpy handles only two players")
    elif sum(game.shape) > MAX_ENUMERATED_ACTIONS:
        check = NASHPY.skip("sets", _too_many_actions(game.shape))
    elif found.status is not Status.CONVERGED or not len(found):
        check = NASHPY.skip("sets", "the list is not complete")
    else:
        sets = [
            [own[np.unique(found.profiles[list(each), i])] for i, own in enumerate(found.strategies)]
            for each in found.sets
        ]
        check = NASHPY.check("sets", "check_sets", driver, _answer(game, found[0], None), sets, bool(found.exact))
    return replace(found, checks=(check,))


def _answer(game: DenseGame, result: Result, tolerance: float | None, epsilon: float = 0.0) -> Answer:
    # A Nash equilibrium is offered as strategies, so it is their product that must hold.
    joint = functools.reduce(np.multiply.outer, result.marginals()) if result.concept.is_product else result.joint()
    correlated = result.concept.has_swaps
    certified = result.values, result.gains, result.deviations
    converged = result.status is Status.CONVERGED
    return Answer(game.array, game.sense.sign, correlated, joint, *certified, converged, tolerance, epsilon)


def _total(game: DenseGame, result: Result) -> Goal:
    value = float(result.values.sum())
    return Goal(TOTAL, game.flat.sum(axis=0), 1, value, value, np.abs(game.flat).sum(axis=0))


def _claimed(goal: Goal, result: Result, direction: float) -> Goal:
    """The goal with what the result says of it. To have converged is to claim a bound within a fair tolerance."""
    objective = result.objective
    assert objective
    goal, bound = replace(goal, direction=direction, value=objective.value), direction * objective.bound
    if result.status is Status.CONVERGED:
        bound = max(bound, direction * objective.value - min(objective.tolerance, goal.tolerance()))
    return replace(goal, bound=direction * bound)


def _coefficients(game: Game) -> int:
    return game.outline.profiles * sum(game.shape)


def _too_large_to_write(game: Game) -> str | None:
    if len(game.shape) <= MAX_PLAYERS and _coefficients(game) <= MAX_COEFFICIENTS:
        return None
    size = f"{len(game.shape):,} players and {count_text(game.outline.profiles)} profiles"
    return f"the constraints for {size} are too many to write out"


def _all_skipped(game: Game, reason: str) -> tuple[Check, ...]:
    by_nashpy = [NASHPY.skip("equilibria", _too_many_actions(game.shape))] if len(game.shape) == 2 else []
    return (CVXPY.skip("gap", reason), *by_nashpy)


def _too_many_actions(shape: tuple[int, ...]) -> str:
    return f"nashpy would be slow on {shape[0]:,} × {shape[1]:,} actions"


def _optimise(game: Game, subject: str, function: str, driver: Driver, answer: Answer, goal: Goal) -> Check:
    rows = sum(n * n if answer.correlated else n for n in game.shape)
    limit = MAX_CURVED_COEFFICIENTS if isinstance(goal.objective, Select) else MAX_LINEAR_COEFFICIENTS
    if rows > MAX_PROGRAM_ROWS or _coefficients(game) > limit:
        return CVXPY.skip(
            subject, f"cvxpy would be slow on {game.outline.profiles:,} profiles and {rows:,} constraints"
        )
    return CVXPY.check(subject, function, driver, answer, goal)


def _ask_nashpy(
    answer: Answer,
    goals: list[Goal],
    value_bounds: tuple[float, float] | None,
    certify: Certify,
    driver: Driver,
    check_value: bool = True,
) -> tuple[list[Check], Pairs]:
    shape = answer.joint.shape
    if len(shape) != 2:
        return [], ()
    checks = []
    if check_value and opposition(answer.array):
        checks.append(NASHPY.check("value", "check_value", driver, answer, value_bounds))
        if not goals:
            return checks, ()
    if sum(shape) > MAX_ENUMERATED_ACTIONS:
        return [*checks, NASHPY.skip("equilibria", _too_many_actions(shape))], ()
    try:
        found = NASHPY.ask("equilibria", driver, answer)
    except WorkerFailed as failure:
        return [*checks, NASHPY.skip("equilibria", f"nashpy {failure.how}")], ()
    checks.append(Check(NASHPY.method, "equilibria", *_judge_equilibria(found, goals, certify)))
    return checks, tuple((row, column) for row, column, _ in found)


def _judge_equilibria(found: list[tuple[Floats, Floats, Floats]], goals: list[Goal], certify: Certify) -> Opinion:
    """Every Nash equilibrium is a CE and a CCE, so it must pass our certificate and respect our bounds."""
    if not found:
        return Verdict.SKIPPED, "nashpy found no valid equilibrium, as happens on degenerate games"
    for number, (row, column, slack) in enumerate(found, 1):
        certificate = certify(Mixture(np.ones(1), (row[None], column[None])))
        if not (certificate.gains <= slack).all():
            return Verdict.DISAGREED, f"our certificate gives its equilibrium {number} a gap of {certificate.gap:.3g}"
        joint = np.outer(row, column).ravel()
        for goal in goals:
            if goal.is_beaten_by(joint):
                reached = f"its equilibrium {number} reaches {goal.at(joint):.12g}"
                return Verdict.DISAGREED, f"{reached}, past our bound of {goal.bound:.12g} on the {goal.name}"
    subject = "its Nash equilibrium passes" if len(found) == 1 else f"its {len(found)} Nash equilibria pass"
    return Verdict.AGREED, f"{subject} our certificate{', within our bounds' if goals else ''}"
