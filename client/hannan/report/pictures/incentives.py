"""What each player would gain by deviating."""

import math
from collections.abc import Iterator

import numpy as np

from hannan.core.arrays import Floats
from hannan.games.model import Game
from hannan.games.options import Concept
from hannan.games.results import Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREY, INK, ORANGE, Plot, among, height_for, label
from hannan.views.blocks import largest

_MAX_PLAYERS = 6
_MAX_PROFILES = 1_000_000
_MAX_NAMED = 14


def gains(result: Result) -> Plot:
    """The certificate: each player's best gain, beside what it may be."""
    certificate, shown = result.certificate, largest(result.gains)
    caption = "What each player's best deviation would bring. At an equilibrium no dot is right of its tolerance."
    caption += among(len(shown), len(result.gains), "players who gain most")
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
    axes.set_xscale("symlog", linthresh=10 ** math.floor(math.log10(least / 10)))
    axes.set_xlim(0, 5 * most)
    canvas.as_decades(axes.xaxis)
    canvas.name_rows(axes, [result.outline.player_name(i) for i in shown])
    plot.key(axes)
    return plot


def deviations(result: Result, game: Game) -> Iterator[Plot]:
    """The gain from every deviation, where the game is small enough to list."""
    outline = result.outline
    if len(outline.shape) > _MAX_PLAYERS or outline.profiles > _MAX_PROFILES:
        return
    array, joint = game.dense().array, result.joint()
    caption = "What a player would gain by always taking one action, whatever it is told."
    if result.concept is Concept.CE:
        caption = "For each action that a player may be told to take, what the best switch from it would gain."
    found = {i: _deviations(result, i, array[i], joint) for i, count in enumerate(outline.shape) if count > 1}
    if not found:
        return
    rows = max(len(names) if len(names) <= _MAX_NAMED else 7 for names, _ in found.values())
    height = math.ceil(len(found) / 2) * (height_for(rows) + 0.2)
    plot = Plot("deviations", "Every deviation", caption + " Below 0 is a loss.", height)
    for axes, (player, (names, values)) in zip(plot.panels(len(found)), found.items(), strict=True):
        if len(names) <= _MAX_NAMED:
            canvas.bars(axes, names, values, lambda value: f"{value:z.3g}", width=20)
            axes.axvline(0, color=GREY, linewidth=0.8)
        else:
            places = np.linspace(1, len(values), min(len(values), 200)).round().astype(int)
            axes.fill_between(places, np.sort(values)[-places], color=BLUE, linewidth=1)
            axes.set(xlabel="Actions, best first", ylabel="Gain")
            canvas.as_counts(axes.xaxis)
            axes.grid()
        axes.set_title(label(outline.player_name(player)))
    yield plot


def _deviations(result: Result, player: int, values: Floats, joint: Floats) -> tuple[list[str], Floats]:
    outline, count = result.outline, result.outline.shape[player]
    costs, chances = (np.moveaxis(table, player, 0).reshape(count, -1) for table in (values, joint))
    costs = outline.sense.sign * costs
    if result.concept is Concept.CE:
        actions = np.flatnonzero(chances.any(axis=1))
        switched, own = chances[actions] @ costs.T, (np.arange(len(actions)), actions)
        obeyed = switched[own]
        switched[own] = np.inf
        found = obeyed - switched.min(axis=1)
    else:
        actions, found = np.arange(count), np.vdot(costs, chances) - costs @ chances.sum(axis=0)
    found[np.abs(found) < 1e-4 * result.certificate.tolerances[player]] = 0  # rounding
    return [outline.action_name(player, action) for action in actions.tolist()], found
