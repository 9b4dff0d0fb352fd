"""The way to an answer: strategies by round or along the logit branch, and as a path on the simplex."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from hannan.model.arrays import Floats, Ints
from hannan.model.games.results import Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, COLOURS, GREEN, GREY, LINE, ORANGE, PAPER, TITLE_ROOM, Plot, among
from hannan.report.pictures.labels import label, labels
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
    panels, titles = plot.panels(count), labels([*map(outline.player_name, range(count))], TITLE_ROOM)
    plot.grow(LINE)
    for i, (axes, own) in enumerate(zip(panels, strategies, strict=False)):
        actions = largest(own.mean(axis=0), len(COLOURS))
        # A legend would drop a name that starts with an underscore.
        names = [f" {name}" for name in labels([outline.action_name(i, a) for a in actions], TITLE_ROOM)]
        for action, named, colour in zip(actions, names, COLOURS, strict=False):
            axes.plot(places, own[:, action], "-" if len(places) > 1 else "o", color=colour, label=named)
        axes.set_ylim(-0.03, 1.03)
        columns = canvas.key_columns(names, 260)
        title = {"title": titles[i], "title_fontproperties": {"weight": "bold"}, "alignment": "left"}
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0, **title)
        canvas.allot(axes, 100, 34 + LINE * (1 + math.ceil(len(names) / columns)))
        canvas.as_percent(axes.yaxis)
        axes.grid()
    panels[-1].set_xlabel(name)
    return panels


def _simplex(result: Result, strategies: Sequence[Floats], ending: str) -> Iterator[Plot]:
    """A triangle for each player with three actions or, if two players have two each, one square for both."""
    outline, answer, allowed = result.outline, result.marginals(), result.outline.allowed
    threes = [i for i, own in enumerate(allowed) if len(own) == 3]
    players = threes[:_MAX_PLAYERS]
    if not players and list(map(len, allowed)) != [2, 2]:
        return
    caption = "Each corner is an action, and the nearer play is to a corner, the likelier that action."
    caption += among(len(players), len(threes), "first players with three actions")
    caption = caption if players else "Each player's probability of its first action."
    plot = Plot("simplex", "The path of play", caption, 270 * len(players) or 300)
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
        axes.plot(*end, "D", color=ORANGE, markeredgecolor=PAPER, markersize=8, label=ending)
        axes.set_aspect("equal")

    for axes, i, title in zip(panels, players, labels([*map(outline.player_name, players)], TITLE_ROOM), strict=False):
        axes.fill(*_CORNERS.T, facecolor="none", edgecolor=GREY)
        draw(axes, strategies[i][:, allowed[i]] @ _CORNERS, answer[i][allowed[i]] @ _CORNERS)
        corners = labels([outline.action_name(i, action) for action in allowed[i]], 125)
        for (x, y), name, side in zip(_CORNERS, corners, ("left", "right", "center"), strict=True):
            axes.text(1.1 * x - 0.05, y + (0.04 if y else -0.09), name, ha=side)
        axes.set_title(title, loc="center")
        axes.set(xlim=(-0.1, 1.1), ylim=(-0.12, 0.97))
        axes.set_axis_off()
    if not players:
        firsts = [(i, own[0]) for i, own in enumerate(allowed)]
        path, end = (np.stack([each[i][..., a] for i, a in firsts], axis=-1) for each in (strategies, answer))
        draw(panels[0], path, end)
        owners = labels([outline.player_name(i) for i in range(2)], 120)
        across, up = (f"{owners[i]}: {label(outline.action_name(i, a), 100)}" for i, a in firsts)
        panels[0].set(xlabel=across, ylabel=up, xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    plot.key(panels[0])
    yield plot
