"""What each player would gain by deviating."""

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from hannan.model.arrays import Floats
from hannan.model.games.game import Game
from hannan.model.games.results import Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREY, INK, ORANGE, Plot, among, height_for, label
from hannan.views.blocks import largest
from hannan.views.games import NEGLIGIBLE, shown_groups

_MAX_PLAYERS = 6
_MAX_PROFILES = 1_000_000
_MAX_NAMED = 14


def gains(result: Result) -> Plot:
    """The certificate: each player's best gain, beside what it may be."""
    certificate, groups = result.certificate, shown_groups(result)
    names = {group.players[result.gains[group.players].argmax()]: group.name for group in groups}
    players = list(names or range(len(result.gains)))  # a group is shown by the member who gains most
    shown = [players[k] for k in largest(result.gains[players], _MAX_NAMED)]
    caption = "What each player's best deviation would bring. At an equilibrium no dot is right of its tolerance."
    caption += among(len(shown), len(players), f"{'groups' if groups else 'players'} who gain most")
    plot = Plot("gains", "Gains from deviating", caption, height_for(len(shown)) + 0.4)
    axes, rows = plot.add_subplot(xlabel="Gain"), range(len(shown))
    series = [certificate.gains[shown], certificate.tolerances[shown]]
    axes.plot(series[0], rows, "o", color=BLUE, label="Gain", clip_on=False, zorder=3)
    axes.plot(series[1], rows, "|", color=INK, markersize=13, markeredgewidth=1.5, label="Tolerance")
    if result.regret_bounds is not None:
        series.append(result.regret_bounds[shown])
        axes.plot(series[2], rows, "D", color=ORANGE, label="Proved bound")
    # Logarithmic but for the last stretch down to 0, which is what a gain often is.
    most = float(np.max(series)) or 1.0
    least = float(np.min(series[1], where=series[1] > 0, initial=most / 100))
    axes.set_xscale("symlog", linthresh=10.0 ** math.floor(math.log10(least / 10)))
    axes.set_xlim(0, 5 * most)
    canvas.as_decades(axes.xaxis)
    canvas.name_rows(axes, [names.get(i) or result.outline.player_name(i) for i in shown])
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
    caption = "What a player would gain by always taking one action, whatever it is told. Below 0 is a loss."
    rows = max(count if count <= _MAX_NAMED else 7 for count in outline.shape)
    if swaps:
        caption = "What a player would gain by taking the column's action whenever it is told the row's. Red is a loss."
        if max(outline.shape) > _MAX_NAMED:
            caption += " Only the actions that it is told most, and the most tempting, are shown."
        rows = min(max(outline.shape), _MAX_NAMED) + 3
    plot = Plot("deviations", "Every deviation", caption, math.ceil(len(players) / 2) * (height_for(rows) + 0.2))
    for axes, i in zip(plot.panels(len(players)), players, strict=True):
        costs, chances = (np.moveaxis(table, i, 0).reshape(outline.shape[i], -1) for table in (array[i], joint))
        name = functools.partial(outline.action_name, i)
        (_switches if swaps else _departures)(axes, outline.sense.sign * costs, chances, name)
        axes.set_title(label(outline.player_name(i)))
    yield plot


def _departures(axes: Axes, costs: Floats, chances: Floats, name: Callable[[int], str]) -> None:
    """Both tables have a row for each of the player's actions, and a column for each profile of the others."""
    found = _settled(np.vdot(costs, chances) - costs @ chances.sum(axis=0), costs, chances)
    if len(found) <= _MAX_NAMED:
        canvas.bars(axes, [*map(name, range(len(found)))], found, width=20)
        axes.axvline(0, color=GREY, linewidth=0.8)
        return
    places = np.linspace(1, len(found), min(len(found), 200)).round().astype(int)
    axes.fill_between(places, np.sort(found)[-places], color=BLUE, linewidth=1)
    axes.set(xlabel="Actions, best first", ylabel="Gain")
    canvas.as_counts(axes.xaxis)
    axes.grid()


def _switches(axes: Axes, costs: Floats, chances: Floats, name: Callable[[int], str]) -> None:
    use = chances.sum(axis=1)
    told = largest(use, min(int(np.count_nonzero(use > NEGLIGIBLE)), _MAX_NAMED))
    switched = chances[told] @ costs.T
    found = _settled(switched[range(len(told)), told][:, None] - switched, costs, chances)
    taken = largest(found.max(axis=0), _MAX_NAMED)
    canvas.heat_map(axes, found[:, taken], [*map(name, told)], [*map(name, taken)], signed=True, width=16)


def _settled(gains: Floats, costs: Floats, chances: Floats) -> Floats:
    """The gains, with 0 for those that are only rounding."""
    return np.where(np.abs(gains) > 1e-12 * np.vdot(np.abs(costs), chances), gains, 0)
