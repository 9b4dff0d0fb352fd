"""What each player would gain by deviating."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from hannan.model.arrays import Floats
from hannan.model.games.game import Game
from hannan.model.games.results import Certificate, Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, INK, ORANGE, Plot, among
from hannan.report.pictures.labels import labels
from hannan.report.pictures.marks import bars, heat_map, name_rows
from hannan.views.blocks import largest
from hannan.views.games import NEGLIGIBLE, Parties, gainers

_MAX_PLAYERS = 6
_MAX_PROFILES = 1_000_000
_MAX_NAMED = 14


def gains(certificate: Certificate, parties: Parties, bounds: Floats | None = None) -> Plot:
    """The certificate: each player's best gain, beside what it may be. A group shows the member who gains most."""
    players = gainers(certificate, parties)
    kept = largest(certificate.gains[players], _MAX_NAMED)
    shown, noun = players[kept], "groups" if len(players) < len(certificate.gains) else "players"
    caption = "What each player's best deviation would gain. At an equilibrium no dot is to the right of its tolerance."
    plot = Plot("gains", "Gains from deviating", caption + among(len(kept), len(players), f"{noun} who gain most"))
    axes, rows = plot.add_subplot(xlabel="Gain"), range(len(shown))
    series = [certificate.gains[shown], certificate.tolerances[shown]]
    axes.plot(series[0], rows, "o", color=BLUE, label="Gain", clip_on=False, zorder=3)
    axes.plot(series[1], rows, "|", color=INK, markersize=13, markeredgewidth=1.5, label="Tolerance")
    if bounds is not None:
        series.append(bounds[shown])
        axes.plot(series[2], rows, "D", color=ORANGE, label="Proved bound")
    # Logarithmic but for the last stretch down to 0, which is what a gain often is.
    most = float(np.max(series)) or 1.0
    least = float(np.min(series[1], where=series[1] > 0, initial=most / 100))
    axes.set_xscale("symlog", linthresh=10.0 ** math.floor(math.log10(least / 10)))
    axes.set_xlim(0, 5 * most)
    canvas.as_decades(axes.xaxis)
    name_rows(axes, [parties[k][0] for k in kept])
    axes.grid(axis="x")
    plot.key(axes)
    return plot


def deviations(result: Result, game: Game) -> Iterator[Plot]:
    """The gain from every deviation, where the game is small enough to list."""
    game = game.without_bans()
    outline, swaps = game.outline, result.concept.has_swaps
    players = [i for i, count in enumerate(outline.shape) if count > 1]
    if not players or len(outline.shape) > _MAX_PLAYERS or result.outline.profiles > _MAX_PROFILES:
        return
    array, joint = game.dense().array, result.outline.without_bans_in(result.joint())
    caption = "What a player would gain by always taking one action, whatever it is told. A negative gain is a loss."
    if swaps:
        caption = "What a player would gain by taking the column's action when told the row's. Orange is a loss."
        if max(outline.shape) > _MAX_NAMED:
            caption += " Only the actions that it is told most, and the most tempting, are shown."
    plot = Plot("deviations", "Every deviation", caption)
    titles = labels([*map(outline.player_name, players)], 160)
    for axes, i, title in zip(plot.panels(len(players)), players, titles, strict=True):
        axes.set_title(title)
        costs, chances = (np.moveaxis(table, i, 0).reshape(outline.shape[i], -1) for table in (array[i], joint))
        name = functools.partial(outline.action_name, i)
        (_switches if swaps else _departures)(axes, outline.sense.sign * costs, chances, name)
    yield plot


def _departures(axes: Axes, costs: Floats, chances: Floats, name: Callable[[int], str]) -> None:
    """Both tables have a row for each of the player's actions, and a column for each profile of the others."""
    found = _settled(np.vdot(costs, chances) - costs @ chances.sum(axis=0), costs, chances)
    if len(found) <= _MAX_NAMED:
        bars(axes, [*map(name, range(len(found)))], found)
        return
    places = np.linspace(1, len(found), min(len(found), 200)).round().astype(int)
    axes.fill_between(places, np.sort(found)[-places], color=BLUE, linewidth=1)
    axes.set(xlabel="Actions, best first", ylabel="Gain")
    canvas.allot(axes, 100, canvas.AXIS)
    canvas.as_counts(axes.xaxis)
    axes.grid()


def _switches(axes: Axes, costs: Floats, chances: Floats, name: Callable[[int], str]) -> None:
    use = chances.sum(axis=1)
    told = largest(use, min(int(np.count_nonzero(use > NEGLIGIBLE)), _MAX_NAMED))
    switched = chances[told] @ costs.T
    found = _settled(switched[range(len(told)), told][:, None] - switched, costs, chances)
    taken = largest(found.max(axis=0), _MAX_NAMED)
    heat_map(axes, found[:, taken], [*map(name, told)], [*map(name, taken)], "Gain", signed=True)


def _settled(gains: Floats, costs: Floats, chances: Floats) -> Floats:
    """The gains, with 0 for those that are only rounding."""
    return np.where(np.abs(gains) > 1e-12 * np.vdot(np.abs(costs), chances), gains, 0)
