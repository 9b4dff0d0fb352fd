"""`solve` and `verify`: check the request, pick the solver, and settle the status by the certificate."""

import dataclasses
import threading
from collections.abc import Sequence
from typing import Any, overload

from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.games import bans
from hannan.games.counts_certificate import by_group
from hannan.games.methods import find, groups_to_count
from hannan.games.oracle import statistics
from hannan.games.slivers import slivers
from hannan.games.task import ROUND_WORK, Task
from hannan.model.games.distributions import Distribution, as_distribution, as_product, is_independent
from hannan.model.games.game import Game, require_game
from hannan.model.games.network import Network
from hannan.model.games.options import Select, SolveOptions, Steering
from hannan.model.games.results import Certificate, Finding, Result
from hannan.model.games.traffic import Assignment, NetworkOptions
from hannan.model.online.options import Algorithm
from hannan.runtime.driver import Driver, OnProgress, Status
from hannan.runtime.memory import count_text

_OPERATION_SECONDS = 1e-11  # on a fast machine


@overload
def solve(game: Game, concept: str = ..., select: str = ..., **options: Any) -> Result: ...
@overload
def solve(game: Network, concept: str = ..., select: str = ..., **options: Any) -> Assignment: ...
def solve(  # type: ignore[misc]
    game: Game | Network,
    concept: str = "cce",
    select: str = "any",
    *,
    algorithm: str | Sequence[str] | None = None,
    tolerance: float | None = None,
    rounds: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    check: bool = False,
    start: Sequence[ArrayLike] | None = None,
    step: float | None = None,
    history: bool = False,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Result | Assignment:
    """Find an equilibrium of `game`, with its certificate.

    For a road network it is the Wardrop equilibrium, and the tolerance is on the relative gap, by default 1e-10.

    Args:
        concept: "cce", "ce" or "nash".
        select: "any", or the "best", "worst", max-"gini" or max-"entropy" equilibrium.
        algorithm: run these dynamics exactly as published; one name, or one for each player.
        tolerance: the largest gap to accept, in the game's units; 0 runs until a limit. By default it is a millionth
            of each player's ordinary cost differences.
        rounds: stop after this many. Without a tolerance, run exactly this many.
        time_limit: after this many seconds, return the best answer so far.
        seed: fixes every random choice.
        check: cross-check the answer with cvxpy and nashpy.
        start: for a named algorithm, each player's strategy in the first round. By default they are uniform.
        step: its step size, for costs scaled to [0, 1]. By default it suits the number of rounds.
        history: keep its strategies, for up to 2,000 evenly spaced rounds.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = SolveOptions.checked(
        concept, select, algorithm, seed, check, tolerance=tolerance, rounds=rounds, time_limit=time_limit
    )
    if isinstance(game, Network):
        from hannan.games.traffic import assignment

        return assignment.solve(
            game, NetworkOptions.of_solve(options, Steering.checked(start, step, history)), progress, cancel
        )
    driver = Driver(options.time_limit, progress, cancel)
    game = require_game(game)
    steering = Steering.checked(start, step, history).suiting(options, game.shape)
    outline, game = game.outline, game.without_bans()
    if options.select is not Select.ANY and groups_to_count(game, options) is None:
        game.require_table()
    if options.check:
        from hannan.games.checks.running import check_result, prepare

        prepare(game)
    task = Task.of(game, options, driver)
    if options.algorithm:
        task = dataclasses.replace(task, steering=bans.restrict_start(outline, steering))
    _require_end(task)
    finding = find(task)
    while options.select is Select.ANY and finding.certificate.gap > 0:
        # A compact game's units come from a sample, which the answer itself may show to be far too coarse.
        if (finer := task.refined(finding.distribution)) is task:
            break
        task, finding = finer, dataclasses.replace(finding, certificate=finer.certify(finding.distribution))
        if options.stops_at_tolerance and not (finding.is_certified or task.is_at_limit(finding.rounds)):
            finding = find(task)
    result = settle(task, finding, slivers(task, finding) if options.select in (Select.BEST, Select.WORST) else 0.0)
    if options.check:
        result = check_result(game, result, task.certify, driver, options.tolerance)
    return bans.lift(outline, result)


def settle(task: Task, finding: Finding, on_slivers: float = 0.0) -> Result:
    """A solver's finding with its status."""
    options = task.options
    ran_to_limit = options.tolerance == 0 and task.is_at_limit(finding.rounds)
    status = task.driver.status(finding.is_certified and not ran_to_limit, task.is_out_of_rounds(finding.rounds))
    if status is Status.NUMERICAL_FAILURE and finding.is_cut_short:  # a listing stops early, to have time to match
        status = Status.TIME_LIMIT if options.time_limit and finding.objective else Status.ROUND_LIMIT
    was_fixed = not options.stops_at_tolerance and options.rounds == finding.rounds and finding.objective is None
    return Result(
        **{field.name: getattr(finding, field.name) for field in dataclasses.fields(Finding)},
        outline=task.game.outline,
        select=options.select,
        status=status,
        ran_as_asked=was_fixed and not finding.is_cut_short,
        statistics=statistics(task.game, finding.distribution),
        groups=by_group(task.game, finding.distribution, finding.certificate),
        seconds=task.driver.seconds,
        slivers=on_slivers,
    )


def verify(
    game: Game, joint: Distribution | Result | ArrayLike, concept: str = "cce", *, tolerance: float | None = None
) -> Certificate:
    """Check whether play is an equilibrium: a table (n1, …, nN), each player's strategy, a Distribution or a Result."""
    game = require_game(game)
    task = Task.of(game.without_bans(), SolveOptions.checked(concept, tolerance=tolerance), Driver())
    given = joint.distribution if isinstance(joint, Result) else joint
    answer = as_distribution(as_product(given, game.shape, task.options.concept.is_product) or given, game.shape)
    answer = bans.restrict(game.outline, answer)
    if task.options.concept.is_product and not is_independent(answer):
        raise InvalidInput(
            "joint",
            "is correlated, but in a Nash equilibrium players act independently",
            'use `concept="cce"` or `concept="ce"`',
        )
    return bans.lift_certificate(game.outline, task.refined(answer).certify(answer))


def _require_end(task: Task) -> None:
    limits = task.options
    if task.options.select is Select.ANY and limits.rounds and not limits.stops_at_tolerance:
        entries = sum(task.game.shape) if Algorithm.EXP3 in task.options.algorithm else task.oracle.work
        seconds = limits.rounds * _OPERATION_SECONDS * (ROUND_WORK + entries)
        task.driver.require_end(seconds, "rounds", f"{count_text(limits.rounds)} rounds")
