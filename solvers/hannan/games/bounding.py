"""`bounds`: the least and greatest mean of a quantity over all equilibria."""

import dataclasses
import threading

from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.games import bans
from hannan.games.methods import extreme_finder
from hannan.games.selection.linear import Quantity
from hannan.games.slivers import slivers
from hannan.games.solving import settle
from hannan.games.task import Task
from hannan.model.arrays import Floats, is_moderate, require_finite
from hannan.model.games.bounds import TOTAL, Bounds, BoundsOptions
from hannan.model.games.game import Game, Outline, Sense, require_game
from hannan.model.games.options import Select, SolveOptions
from hannan.runtime.driver import Driver, OnProgress, Status

_NAMES_SHOWN = 8


def bounds(
    game: Game,
    quantity: str | int | ArrayLike | None = None,
    concept: str = "cce",
    *,
    epsilon: float = 0.0,
    tolerance: float | None = None,
    time_limit: float | None = None,
    check: bool = False,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Bounds:
    """Find the range of a quantity over the equilibria of `game`, and an equilibrium at each end.

    Args:
        quantity: "total" (the default); a player's name, or its index from 0, for its cost or payoff; one of
            `game.quantities`, such as "revenue"; or an array of shape (n1, …, nN).
        concept: "cce", "ce", or "nash" for two players.
        epsilon: range over every distribution whose gap is at most this, in the game's units. Not for "nash".
        tolerance: how far past `epsilon` an answer's gap may be. By default, as in `solve`.
        time_limit: after this many seconds, return the best answers so far. Each end gets a share.
        check: cross-check both ends with cvxpy and nashpy.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = BoundsOptions.checked(quantity, concept, epsilon, tolerance, time_limit, check)
    driver = Driver(options.time_limit, progress, cancel)
    game = require_game(game)
    outline, game = game.outline, game.without_bans()
    game.require_table()
    named = _named(game, outline, options.quantity)
    if options.check:
        from hannan.games.checks.running import check_bounds, prepare

        prepare(game)
    task = Task.of_table(
        game, SolveOptions(options.concept, tolerance=options.tolerance, time_limit=options.time_limit), driver
    )
    task = dataclasses.replace(task, tolerances=task.tolerances + options.epsilon)
    measured = Quantity.total(task) if named is None else Quantity.of(*named)

    ends, find_extreme = [], extreme_finder(task, measured, options.epsilon)
    for sign, share in ((1.0, 0.5), (-1.0, 1.0)):
        select = Select.ANY if named else Select.BEST if sign == game.sense.sign else Select.WORST
        part = dataclasses.replace(
            task.asking(select=select), driver=Driver(share * driver.remaining, progress, cancel)
        )
        finding = find_extreme(part, sign)
        ends.append(settle(dataclasses.replace(part, game=game), finding, slivers(part, finding, named and named[1])))
    lowest, highest = (end.objective.value for end in ends if end.objective)

    optimum, anarchy, stability = (None,) * 3 if named else _prices(game.sense, measured, lowest, highest)
    result = Bounds(
        outline=game.outline,
        quantity=measured.name,
        concept=options.concept,
        epsilon=options.epsilon,
        lowest=lowest,
        highest=highest,
        at_lowest=ends[0],
        at_highest=ends[1],
        optimum=optimum,
        price_of_anarchy=anarchy,
        price_of_stability=stability,
        status=next((end.status for end in ends if end.status is not Status.CONVERGED), Status.CONVERGED),
        seconds=driver.seconds,
    )
    if options.check:
        result = check_bounds(game, result, named and named[1], task.certify, driver, options.tolerance)
    at_lowest, at_highest = (bans.lift(outline, end) for end in (result.at_lowest, result.at_highest))
    return dataclasses.replace(result, outline=outline, at_lowest=at_lowest, at_highest=at_highest)


def _named(game: Game, outline: Outline, quantity: str | int | Floats) -> tuple[str, Floats, tuple[int, ...]] | None:
    """The quantity's name, its value at every profile, and whose it is; None for the total. `outline` has the bans."""
    players = len(game.shape)
    if not isinstance(quantity, str | int):
        if quantity.shape != outline.shape:
            raise InvalidInput("quantity", f"has shape {quantity.shape}, but the game's is {outline.shape}")
        if not is_moderate(quantity):
            require_finite(quantity, "quantity", exempt=outline.banned_profiles())
        return "custom", outline.without_bans_in(quantity), ()
    if isinstance(quantity, str):
        name = quantity.strip().casefold()
        if name == TOTAL:
            return None
        if name in game.quantities:
            return name, game.quantity(name), ()
        quantity = _player(game, quantity)
    if quantity >= players:
        raise InvalidInput("quantity", f"players are indexed from 0 to {players - 1}, so there is none at {quantity}")
    return outline.player_name(quantity), game.dense().array[quantity], (quantity,)


def _player(game: Game, text: str) -> int:
    """The player with this name, in any letter case, or else this number as people count, as in "player 1"."""
    names = [game.outline.player_name(player) for player in range(len(game.shape))]
    loose = text.strip().casefold()
    number = loose.removeprefix("player").strip()
    matches = (
        [player for player, name in enumerate(names) if name == text]
        or [player for player, name in enumerate(names) if name.strip().casefold() == loose]
        or [player for player in range(len(names)) if number == str(player + 1)]
    )
    if len(matches) > 1:
        raise InvalidInput("quantity", f"several players are called {text[:60]!r}; use a number, counting from 1")
    if not matches:
        known = ", ".join(repr(name[:40]) for name in [TOTAL, *game.quantities, *names][:_NAMES_SHOWN])
        raise InvalidInput("quantity", f"must be a name such as {known}, or a player's number, not {text[:60]!r}")
    return matches[0]


def _prices(sense: Sense, total: Quantity, lowest: float, highest: float) -> tuple[float, float | None, float | None]:
    """The best total of any profile, and the prices of anarchy and of stability."""
    if sense is Sense.COSTS:
        return total.least, _ratio(highest, total.least, total), _ratio(lowest, total.least, total)
    return total.greatest, _ratio(total.greatest, lowest, total), _ratio(total.greatest, highest, total)


def _ratio(greater: float, lesser: float, total: Quantity) -> float | None:
    """Undefined unless both totals are positive by more than rounding, which would otherwise pass for a vast price."""
    return max(1.0, greater / lesser) if min(greater, lesser) > 1e-9 * total.scale else None
