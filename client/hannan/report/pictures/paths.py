"""The way to an answer: strategies by round or along the logit branch, and as a path on the simplex."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from hannan.model.arrays import Floats, Ints
from hannan.model.games.results import Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, COLOURS, GREEN, GREY, ORANGE, Plot, among, label
from hannan.views.blocks import largest

_MAX_PLAYERS = 4
_VISIBLE = 0.002  # the least change of a probability that shows
_ARROWS = 9
_CORNERS = np.array([[0, 0], [1, 0], [0.5, math.sqrt(3) / 2]])


def course(result: Result) -> Iterator[Plot]:
    if history := result.history:
        plot = Plot("strategies", "Strategies by round", "The probability of each action in each round.")
        for axes in _lines(plot, result, history.rounds, history.strategies, "Round"):
            canvas.as_counts(axes.xaxis)
        yield plot
        yield from _simplex(result, history.strategies, "Average play")
    if (branch := result.branch) and (branch.precisions > 0).any():
        caption = "The probability of each action along the logit equilibria, from uniform play."
        plot = Plot(
            "branch", "The logit branch", caption + " A dotted line marks a fork." * bool(len(branch.bifurcations))
        )
        distances = np.max([np.abs(own - own[-1]).max(axis=1) for own in branch.strategies], axis=0)
        settled = np.flatnonzero(distances > _VISIBLE).max(initial=0) + 1
        last = 10 * max([*branch.precisions[: settled + 1], *branch.bifurcations])
        shown = (branch.precisions > 0) & (branch.precisions <= last)
        for axes in _lines(
            plot, result, branch.precisions[shown], [own[shown] for own in branch.strategies], "Precision"
        ):
            axes.set_xscale("log")
            canvas.as_decades(axes.xaxis)
            for fork in branch.bifurcations:
                axes.axvline(fork, color=GREY, linestyle=":")
        yield plot
        yield from _simplex(result, branch.strategies, "The answer")


def _lines(plot: Plot, result: Result, places: Floats | Ints, strategies: Sequence[Floats], name: str) -> list[Axes]:
    """A panel for each player, with a line for each action."""
    outline, count = result.outline, min(len(strategies), _MAX_PLAYERS)
    plot.caption += among(count, len(strategies), "first players")
    if max(outline.shape[:count]) > len(COLOURS):
        plot.caption += f" Only a player's {len(COLOURS)} likeliest actions are shown."
    plot.set_figheight(0.7 + 1.7 * count)
    panels = plot.panels(count, 1)
    for i, (axes, own) in enumerate(zip(panels, strategies, strict=False)):
        for action, colour in zip(largest(own.mean(axis=0), len(COLOURS)), COLOURS, strict=False):
            named = label(outline.action_name(i, action), 20)
            # A legend would drop a name that starts with an underscore.
            axes.plot(places, own[:, action], "-" if len(places) > 1 else "o", color=colour, label=f" {named}")
        axes.set(title=label(outline.player_name(i)), ylim=(-0.03, 1.03))
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        canvas.as_percent(axes.yaxis)
        axes.grid()
    panels[-1].set_xlabel(name)
    return panels


def _simplex(result: Result, strategies: Sequence[Floats], ending: str) -> Iterator[Plot]:
    """A triangle for each player with three actions or, if two players have two each, one square for both."""
    outline, answer, allowed = result.outline, result.marginals(), result.outline.allowed
    players = [i for i, own in enumerate(allowed) if len(own) == 3][:_MAX_PLAYERS]
    if not players and list(map(len, allowed)) != [2, 2]:
        return
    caption = "Each corner is an action, and the nearer play is to a corner, the likelier that action."
    height = 4.2 * max(1, math.ceil(len(players) / 2))
    plot = Plot(
        "simplex", "The path of play", caption if players else "Each player's chance of its first action.", height
    )
    panels = plot.panels(len(players) or 1)

    def draw(axes: Axes, path: Floats, end: Floats) -> None:
        axes.plot(*path.T, color=BLUE, linewidth=1, label="Play")
        way = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        for along in (np.arange(_ARROWS) + 0.5) / _ARROWS * way[-1] if way[-1] > 0.1 else ():
            tail, head = ([np.interp(at, way, own) for own in path.T] for at in (along, along + _VISIBLE))
            axes.annotate(
                "",
                (head[0], head[1]),
                (tail[0], tail[1]),
                arrowprops={"arrowstyle": "-|>", "color": BLUE, "mutation_scale": 14},
            )
        axes.plot(*path[0], "o", color=GREEN, label="Start")
        axes.plot(*end, "D", color=ORANGE, markeredgecolor="white", markersize=8, label=ending)
        axes.set_aspect("equal")

    for axes, i in zip(panels, players, strict=False):
        axes.fill(*_CORNERS.T, facecolor="none", edgecolor=GREY)
        draw(axes, strategies[i][:, allowed[i]] @ _CORNERS, answer[i][allowed[i]] @ _CORNERS)
        for (x, y), action in zip(_CORNERS, allowed[i], strict=True):
            axes.text(x, y + (0.04 if y else -0.07), label(outline.action_name(i, action), 20), ha="center")
        axes.set_title(label(outline.player_name(i)), loc="center")
        axes.set(xlim=(-0.15, 1.15), ylim=(-0.1, 0.97))
        axes.set_axis_off()
    if not players:
        firsts = [(i, own[0]) for i, own in enumerate(allowed)]
        path, end = (np.stack([each[i][..., a] for i, a in firsts], axis=-1) for each in (strategies, answer))
        draw(panels[0], path, end)
        across, up = (f"{label(outline.player_name(i), 20)}: {label(outline.action_name(i, a), 20)}" for i, a in firsts)
        panels[0].set(xlabel=across, ylabel=up, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    plot.key(panels[0])
    yield plot
