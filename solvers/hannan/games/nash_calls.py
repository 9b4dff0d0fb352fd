"""`equilibria`, `logit` and `undominated`: check the request, and answer in the user's own actions."""

import dataclasses
import threading

from hannan.errors import TooLarge
from hannan.games import bans
from hannan.games.solving import settle
from hannan.games.task import Task
from hannan.model.games.dominance import Dominance, DominanceOptions
from hannan.model.games.equilibria import Equilibria, EquilibriaOptions
from hannan.model.games.game import Game, require_game
from hannan.model.games.options import Concept, LogitOptions, SolveOptions
from hannan.model.games.results import Result
from hannan.runtime.driver import Driver, OnProgress


def equilibria(
    game: Game,
    *,
    time_limit: float | None = None,
    check: bool = False,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Equilibria:
    """List every extreme Nash equilibrium of two players, with the sets that they span. Of more, list the pure ones.

    Args:
        time_limit: after this many seconds, return those found so far. Without one, a fixed amount of work is allowed.
        check: see that each equilibrium which nashpy finds lies in one of the sets.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    from hannan.games.nash.enumeration import list_equilibria

    options = EquilibriaOptions.checked(time_limit, check)
    driver, game = Driver(options.time_limit, progress, cancel), require_game(game)
    table = game.without_bans().exact()
    found = list_equilibria(Task.of(table, SolveOptions(Concept.NASH, time_limit=options.time_limit), driver))
    if options.check:
        from hannan.games.checks.running import check_equilibria

        found = check_equilibria(table, found, driver)
    return bans.lift_equilibria(game.outline, found)


def logit(
    game: Game,
    precision: float | None = None,
    *,
    tolerance: float | None = None,
    time_limit: float | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Result:
    """Follow the logit equilibria from uniform play. `result.branch` has the path.

    Args:
        precision: λ, where play is in proportion to exp(λ·expected payoff), in the game's units. By default the answer
            is the branch's limit, a Nash equilibrium.
        tolerance: at a precision, the largest error to accept in a probability, by default 1e-6. For the limit, the
            largest gap, as in `solve`.
        time_limit: after this many seconds, return the point reached.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    from hannan.games.nash.logit import MOST_ACTIONS, find_logit

    options = LogitOptions.checked(precision, tolerance, time_limit)
    driver, game = Driver(options.time_limit, progress, cancel), require_game(game)
    allowed = game.without_bans()
    if sum(allowed.shape) > MOST_ACTIONS:
        raise TooLarge("game", f"has {sum(allowed.shape):,} actions in all, and logit takes at most {MOST_ACTIONS:,}")
    gap = options.tolerance if options.precision is None else None
    task = Task.of(allowed, SolveOptions(Concept.NASH, tolerance=gap, time_limit=options.time_limit), driver)
    finding, branch, is_certified = find_logit(task, options.precision, options.tolerance)
    status = driver.status(is_certified, finding.is_cut_short)
    return bans.lift(game.outline, dataclasses.replace(settle(task, finding), status=status, branch=branch))


def undominated(
    game: Game,
    weak: bool = False,
    *,
    time_limit: float | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Dominance:
    """Find each player's actions that survive iterated dominance, and the action or mixture that beats each other one.

    Args:
        weak: also remove an action if a mixture is never worse and sometimes better.
        time_limit: after this many seconds, return the actions left so far.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    from hannan.games.dominance import eliminate

    options = DominanceOptions.checked(weak, time_limit)
    driver, game = Driver(options.time_limit, progress, cancel), require_game(game)
    alive, steps, has_finished = eliminate(Task.of(game.without_bans().exact(), SolveOptions(), driver), options.weak)
    allowed = [own.tolist() for own in game.outline.allowed]
    return Dominance(
        outline=game.outline,
        status=driver.status(has_finished),
        weak=options.weak,
        actions=tuple(tuple(own[a] for a in left) for own, left in zip(allowed, alive, strict=True)),
        eliminations=tuple(
            dataclasses.replace(
                step, action=allowed[step.player][step.action], by=tuple(allowed[step.player][a] for a in step.by)
            )
            for step in steps
        ),
        seconds=driver.seconds,
    )
