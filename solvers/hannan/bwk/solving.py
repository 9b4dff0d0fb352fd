"""`solve`: play the Lagrange game, then bound OPT_LP from the instance as given and the answer as returned."""

import dataclasses
import threading

import numpy as np

from hannan.bwk.lagrange_game import LagrangeGame, mean_use
from hannan.bwk.row_program import solve_rows
from hannan.errors import InvalidInput
from hannan.games.minimax.search import Saddle, find_saddle
from hannan.model.arrays import Floats
from hannan.model.bwk.instance import Instance, require_instance
from hannan.model.bwk.options import SolveOptions
from hannan.model.bwk.results import Result
from hannan.model.games.game import from_costs
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.online.options import Algorithm
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver, OnProgress, Progress, Status
from hannan.runtime.memory import count_text, require_memory

_ROUND_SECONDS, _ENTRY_SECONDS = 2e-8, 1e-10  # about the least that dynamics take


@single_threaded()
def solve(
    instance: Instance,
    *,
    algorithm: str | None = None,
    tolerance: float | None = None,
    rounds: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
    check: bool = False,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Result:
    """Find OPT_LP, the greatest expected total reward within the budgets, with the mix of arms that earns it.

    Of a table it is the LP over the rows, which foresees each row's outcomes.

    Args:
        algorithm: both players of the Lagrange game run these dynamics exactly as published, with no finishing step.
        tolerance: how far apart the bounds may be, in units of reward; 0 runs until a limit. By default it is a
            millionth of OPT_LP.
        rounds: stop after this many. Without a tolerance, run exactly this many.
        time_limit: after this many seconds, return the best answer so far.
        seed: fixes every random choice.
        check: cross-check the bounds with cvxpy.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = SolveOptions.checked(algorithm, seed, check, tolerance=tolerance, rounds=rounds, time_limit=time_limit)
    driver = Driver(options.time_limit, progress, cancel)
    require_instance(instance)
    if options.rounds and not options.stops_at_tolerance:
        seconds = options.rounds * (_ROUND_SECONDS + _ENTRY_SECONDS * instance.consumption.size)
        driver.require_end(seconds, "rounds", f"{count_text(options.rounds)} rounds")
    if options.check:
        from hannan.bwk import checks

        checks.prepare(instance)
    if instance.rows is not None:
        if options.algorithm is not None:
            raise InvalidInput(
                "algorithm", "does not apply to a table of requests, whose LP is always solved by one method"
            )
        result = solve_rows(instance, instance.rows, options, driver, solve)
        return checks.check_result(instance, result, driver) if options.check else result
    game = LagrangeGame.of(instance)
    # The bounds are less than twice as far apart as those of the game. With nothing to earn, any strategies will do.
    target = (options.tolerance or RELATIVE_TOLERANCE * game.floor) / (2 * game.unit) if game.floor else 1.0
    if options.algorithm is None:
        saddle = find_saddle(game, target, options, driver)
        out_of_rounds = saddle.rounds == options.round_limit
    else:
        saddle, out_of_rounds = _play_named(game, target, options, progress, cancel)

    distribution, prices = _within_budgets(instance, game.shares(saddle.x)), game.prices(saddle.y)
    lower = instance.horizon * float(distribution @ instance.rewards)
    upper = max(_dual_bound(instance, prices), lower)  # rounding alone can cross them
    allowed = RELATIVE_TOLERANCE * lower if options.tolerance is None else options.tolerance
    use = float(instance.horizon) * mean_use(instance, distribution)
    result = Result(
        status=driver.status(upper - lower <= allowed and options.tolerance != 0, out_of_rounds),
        lower=lower,
        upper=upper,
        tolerance=allowed,
        distribution=distribution,
        prices=prices,
        use=use,
        binding=_binding(instance.budgets, use, prices, upper),
        budgets=instance.budgets,
        horizon=instance.horizon,
        algorithm=(options.algorithm or Algorithm.PREDICTIVE_RM_PLUS).value,
        rounds=saddle.rounds,
        seconds=driver.seconds,
        finish=saddle.finish,
        trace=saddle.trace(upper - lower),
        title=instance.title,
        arms=instance.arms,
        resources=instance.resources,
    )
    return checks.check_result(instance, result, driver) if options.check else result


def _play_named(
    game: LagrangeGame,
    target: float,
    options: SolveOptions,
    progress: OnProgress | None,
    cancel: threading.Event | None,
) -> tuple[Saddle, bool]:
    """Hand the whole game to `games.solve`. Returns the average strategies, and whether the rounds ran out."""
    from hannan.games.solving import solve as solve_game

    rows, columns = game.shape
    require_memory(32 * rows * columns, "algorithm", "listing the Lagrange game for a named algorithm")
    entries = game.block(np.arange(rows), np.arange(columns))
    unit = 2 * game.unit  # a game's gap is one player's gain, and both count here

    def report(update: Progress) -> None:
        if progress is not None:
            progress(dataclasses.replace(update, gap=update.gap and unit * update.gap))

    result = solve_game(
        from_costs([entries, -entries]),
        "nash",
        algorithm=options.algorithm,
        tolerance=target / 2 if options.stops_at_tolerance else options.tolerance,
        rounds=options.rounds,
        time_limit=options.time_limit,
        seed=options.seed,
        progress=report,
        cancel=cancel,
    )
    x, y = result.marginals()
    marks, gaps = result.trace.rounds.tolist(), (unit * result.trace.gaps).tolist()
    saddle = Saddle(x, y, rounds=result.rounds, marks=marks, gaps=gaps)
    return saddle, result.status is Status.ROUND_LIMIT or result.rounds == options.round_limit


def _within_budgets(instance: Instance, shares: Floats) -> Floats:
    """Scale the arms' shares until the tightest budget, or time, is used up exactly."""
    use = float(instance.horizon) * mean_use(instance, shares)
    load = max(float(shares.sum()), float((use[use > 0] / instance.budgets[use > 0]).max(initial=0)))
    return shares / load if load else shares


def _dual_bound(instance: Instance, prices: Floats) -> float:
    """The worth of the budgets, plus the horizon spent on the arm that is most profitable at these prices."""
    profit = float((instance.rewards - instance.consumption @ prices).max(initial=0))
    return float(prices @ instance.budgets) + instance.horizon * profit


def _binding(budgets: Floats, use: Floats, prices: Floats, upper: float) -> tuple[bool, ...]:
    """At the optimum a budget has no slack or no price. Near it, a budget binds if its slack is the smaller share."""
    allowance = np.maximum(RELATIVE_TOLERANCE, prices * budgets / (upper or 1))
    return tuple(np.where(budgets > 0, budgets - use <= allowance * budgets, prices > 0).tolist())
