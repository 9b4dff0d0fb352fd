"""`bounds`: the least and greatest mean of a quantity over all equilibria."""

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.families.crowd import CrowdGame
from hannan.games import bans
from hannan.games.methods import extreme_finder, groups_to_count, may_tabulate
from hannan.games.selection.linear import Quantity
from hannan.games.slivers import slivers
from hannan.games.solving import settle
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints, is_moderate, require_finite
from hannan.model.games.bounds import TOTAL, Bounds, BoundsOptions
from hannan.model.games.counts import members_of
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import Game, Outline, Sense, require_game
from hannan.model.games.network import Network
from hannan.model.games.options import Select, SolveOptions
from hannan.model.games.results import Finding, Result
from hannan.model.games.traffic import NetworkBounds, NetworkOptions
from hannan.runtime.driver import Driver, OnProgress, Status

_NAMES_SHOWN = 8


@overload
def bounds(game: Game, quantity: str | int | ArrayLike | None = ..., concept: str = ..., **options: Any) -> Bounds: ...
@overload
def bounds(game: Network, quantity: str | None = ..., concept: str = ..., **options: Any) -> NetworkBounds: ...
def bounds(  # type: ignore[misc]
    game: Game | Network,
    quantity: str | int | ArrayLike | None = None,
    concept: str = "cce",
    *,
    epsilon: float = 0.0,
    tolerance: float | None = None,
    time_limit: float | None = None,
    check: bool = False,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
) -> Bounds | NetworkBounds:
    """Find the range of a quantity over the equilibria of `game`, and an equilibrium at each end.

    For a road network, find the equilibrium, the system optimum, the price of anarchy and the tolls that remove it.

    Args:
        quantity: "total" (the default); a player's name, or its index from 0, for its cost or payoff; a group's
            name, for its total; one of `game.quantities`, such as "revenue"; or an array of shape (n1, …, nN).
        concept: "cce", "ce", or "nash" for two players.
        epsilon: range over every distribution whose gap is at most this, in the game's units. Not for "nash".
        tolerance: how far past `epsilon` an answer's gap may be. By default, as in `solve`.
        time_limit: after this many seconds, return the best answers so far. Each end gets a share.
        check: cross-check both ends with cvxpy and nashpy.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = BoundsOptions.checked(quantity, concept, epsilon, tolerance, time_limit, check)
    if isinstance(game, Network):
        from hannan.games.traffic import assignment

        return assignment.bounds(game, NetworkOptions.of_bounds(options), progress, cancel)
    driver = Driver(options.time_limit, progress, cancel)
    game = require_game(game)
    outline, game = game.outline, game.without_bans()
    wanted = _wanted(game, outline, options.quantity)
    asked = SolveOptions(options.concept, tolerance=options.tolerance, time_limit=options.time_limit)
    groups = (
        None if wanted.table is not None else groups_to_count(game, replace(asked, select=Select.BEST), wanted.players)
    )
    if groups is None:
        game.require_table()
    if options.check:
        from hannan.games.checks.running import check_bounds, prepare

        prepare(game)

    def both_ends(search: _Search) -> Iterator[Result]:
        for sign, share in ((1.0, 0.5), (-1.0, 1.0)):
            select = Select.ANY if not wanted.is_total else Select.BEST if sign == game.sense.sign else Select.WORST
            part = replace(search.task.asking(select=select), driver=Driver(share * driver.remaining, progress, cancel))
            finding = search.extreme(part, sign)
            yield settle(replace(part, game=game), finding, slivers(part, finding, search.mean))

    ends = []
    if groups is not None and isinstance(game, CrowdGame):
        ends = list(both_ends(search := _over_counts(game, groups, wanted, asked, options.epsilon, driver)))
    if not ends or (any(end.status is Status.NUMERICAL_FAILURE for end in ends) and may_tabulate(game)):
        ends = list(both_ends(search := _over_profiles(game, wanted, asked, options.epsilon, driver)))
    lowest, highest = (end.objective.value for end in ends if end.objective)

    optimum, anarchy, stability = _prices(game.sense, search, lowest, highest) if wanted.is_total else (None,) * 3
    result = Bounds(
        outline=game.outline,
        quantity=wanted.name,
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
        table = None if wanted.is_total else lambda: wanted.tabulated(game)
        result = check_bounds(game, result, table, search.task.certify, driver, options.tolerance)
    at_lowest, at_highest = (bans.lift(outline, end) for end in (result.at_lowest, result.at_highest))
    return replace(result, outline=outline, at_lowest=at_lowest, at_highest=at_highest)


class _Wanted(NamedTuple):
    """The sum of some `players`' values, or else the user's `table`, or else the family's own quantity of this name."""

    name: str
    players: Sequence[int] = ()
    table: Floats | None = None
    is_total: bool = False

    def tabulated(self, game: Game) -> Floats:
        if self.players:
            array = game.dense().array
            return np.asarray(functools.reduce(np.add, (array[i] for i in self.players)))
        return game.quantity(self.name) if self.table is None else self.table


class _Search(NamedTuple):
    """How to find the least sign·quantity; its mean, unless it is the total; and its extremes and usual difference."""

    task: Task
    extreme: Callable[[Task, float], Finding]
    mean: Callable[[Any], float] | None
    least: float
    greatest: float
    scale: float


def _over_profiles(game: Game, wanted: _Wanted, asked: SolveOptions, epsilon: float, driver: Driver) -> _Search:
    task = Task.of_table(game, asked, driver)
    task = replace(task, tolerances=task.tolerances + epsilon)
    if wanted.is_total:
        measured, mean = Quantity.total(task), None
    else:
        measured = Quantity.of(wanted.name, wanted.tabulated(task.game if wanted.players else game), wanted.players)
        mean = functools.partial(_mean, measured)
    return _Search(
        task, extreme_finder(task, measured, epsilon), mean, measured.least, measured.greatest, measured.scale
    )


def _mean(quantity: Quantity, answer: Distribution) -> float:
    return quantity.objective(answer, 0.0).value


def _over_counts(
    game: CrowdGame, groups: Ints, wanted: _Wanted, asked: SolveOptions, epsilon: float, driver: Driver
) -> _Search:
    from hannan.games.crowds.selection import extreme
    from hannan.games.crowds.table import CountTable

    table, task = CountTable(game, groups, wanted.name, wanted.players, driver), Task.of(game, asked, driver)
    least, greatest = float(table.quantity.min()), float(table.quantity.max())
    scale = min(float(task.units.scales.min()), abs(greatest - least))
    return _Search(task, lambda part, sign: extreme(part, table, sign, epsilon), table.mean, least, greatest, scale)


def _wanted(game: Game, outline: Outline, quantity: str | int | Floats) -> _Wanted:
    """`outline` has the bans."""
    players = len(game.shape)
    if not isinstance(quantity, str | int):
        if quantity.shape != outline.shape:
            raise InvalidInput("quantity", f"has shape {quantity.shape}, but the game's is {outline.shape}")
        if not is_moderate(quantity):
            require_finite(quantity, "quantity", exempt=outline.banned_profiles())
        return _Wanted("custom", table=outline.without_bans_in(quantity))
    if isinstance(quantity, str):
        name = quantity.strip().casefold()
        if name == TOTAL:
            return _Wanted(TOTAL, range(players), is_total=True)
        if name in game.quantities:
            return _Wanted(name)
        is_player = name in (own.strip().casefold() for own in outline.players or ())
        if isinstance(game, CrowdGame) and not is_player and (called := game.groups_called(name)):
            title = f"total {game.sense.removesuffix('s')} of {game.name_of(called[0])}"
            return _Wanted(title, np.concatenate(called).tolist())
        quantity = _player(game, quantity)
    if quantity >= players:
        raise InvalidInput("quantity", f"players are indexed from 0 to {players - 1}, so there is no player {quantity}")
    return _Wanted(outline.player_name(quantity), (quantity,))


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
        groups = map(game.name_of, members_of(game.alike)) if isinstance(game, CrowdGame) else ()
        choices = list(dict.fromkeys([TOTAL, *game.quantities, *groups, *names]))
        known = ", ".join(repr(name[:40]) for name in choices[:_NAMES_SHOWN])
        raise InvalidInput(
            "quantity", f"must be a name such as {known}, or a player's number from 1, not {text[:60]!r}"
        )
    return matches[0]


def _prices(sense: Sense, total: _Search, lowest: float, highest: float) -> tuple[float, float | None, float | None]:
    """The best total of any profile, and the prices of anarchy and of stability."""
    if sense is Sense.COSTS:
        return total.least, _ratio(highest, total.least, total), _ratio(lowest, total.least, total)
    return total.greatest, _ratio(total.greatest, lowest, total), _ratio(total.greatest, highest, total)


def _ratio(greater: float, lesser: float, total: _Search) -> float | None:
    """Undefined unless both totals are positive by more than rounding, which would otherwise pass for a vast price."""
    return max(1.0, greater / lesser) if min(greater, lesser) > 1e-9 * total.scale else None
