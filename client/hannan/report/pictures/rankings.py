"""Ratings beside mean scores, and who beats whom."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.ranking.inputs import Kind
from hannan.model.ranking.results import Ranking
from hannan.report.pictures.canvas import BLUE, GREY, ORANGE, Plot, among
from hannan.report.pictures.labels import labels, widest
from hannan.report.pictures.marks import MAX_FIGURED, NAME_ROOM, heat_map, name_rows
from hannan.views.rankings import NEGLIGIBLE, places

_MAX_AGENTS = MAX_FIGURED
_CORNER = np.s_[:_MAX_AGENTS, :_MAX_AGENTS]
_MAX_DOTS = 1000  # past it, they go into the page as an image
_GROUPS = (True, ORANGE, "In the equilibrium"), (False, BLUE, "Not in it")


def ranking_plots(ranking: Ranking) -> Iterator[Plot]:
    ratings, means, weights = np.array([(agent.rating, agent.mean, agent.weight) for agent in ranking.ranking]).T
    mixed, shown = weights > NEGLIGIBLE, ranking.ranking[:_MAX_AGENTS]

    elo = [agent.elo for agent in ranking.ranking if agent.elo is not None]
    others, other = (np.array(elo), "Elo") if elo else (means, "Mean score")

    caption = "A rating is the expected advantage against the equilibrium mixture, so the best have 0."
    intervals = [(row, *agent.rating_interval) for row, agent in enumerate(shown) if agent.rating_interval]
    if intervals:
        caption += f" Lines are {100 * ranking.confidence:g}% intervals."
    caption += among(len(shown), len(ratings), "best agents")
    plot = Plot("ratings", f"Rating beside {'Elo' if elo else 'mean score'}", caption)
    left, right = plot.subplots(1, 2, gridspec_kw={"wspace": 0.1})
    ranks = places(ranking)[:_MAX_AGENTS]
    names = labels(ranking.names[:_MAX_AGENTS], NAME_ROOM - widest(ranks) - 8)
    name_rows(left, [f"{rank}\N{EN SPACE}{name}" for rank, name in zip(ranks, names, strict=True)], 12)
    left.set_zorder(1)  # long names run on over the other panel
    right.set(ylim=left.get_ylim(), yticks=[])
    right.spines["left"].set_visible(False)
    if intervals:
        rows, lows, highs = np.array(intervals).T
        left.hlines(rows, lows, highs, color=GREY)
    if ranges := [(row, *agent.elo_interval) for row, agent in enumerate(shown) if agent.elo_interval]:
        right.hlines(*np.array(ranges).T, color=GREY)
    for axes, values, name in ((left, ratings, "Rating"), (right, others, other)):
        for group, colour, legend in _GROUPS:
            if len(rows := np.flatnonzero(mixed[: len(shown)] == group)):
                axes.plot(values[rows], rows, "o", color=colour, label=legend)
        axes.set_xlabel(name)
        axes.locator_params(axis="x", nbins=4)
        axes.margins(x=0.1)
        axes.grid(axis="x")
    if np.ptp(ratings[: len(shown)]) <= 10 * ranking.tolerance and not intervals:  # or rounding would fill the axis
        reach = float(np.abs(ranking.table).max()) or 1.0
        left.set_xlim(-reach, reach / 10)
    plot.key(left)
    yield plot

    if len(shown) < len(ratings):
        plot = Plot("field", "The whole field", f"Rating against mean score, for all {len(ratings):,} agents.", 260)
        axes = plot.add_subplot(xlabel="Mean score", ylabel="Equilibrium rating")
        for group, colour, legend in reversed(_GROUPS):
            dots = means[mixed == group], ratings[mixed == group]
            axes.plot(*dots, ".", color=colour, label=legend, rasterized=len(ratings) > _MAX_DOTS)
        axes.grid()
        plot.key(axes)
        yield plot
    if ranking.task_game or not ranking.tasks:
        yield _pairs(ranking)
    if ranking.tasks:
        yield _scores(ranking)


def _pairs(ranking: Ranking) -> Plot:
    counts, is_rate = ranking.observed[_CORNER], ranking.kind is not Kind.SCORES
    table = np.where(counts > 0, ranking.table[_CORNER], np.nan)
    np.fill_diagonal(table, np.nan)
    figure = "estimated win rate against" if is_rate else "advantage in score over"
    caption = f"The row's {figure} the column: blue where it wins, and orange where it loses."
    options: dict[str, Any] = {"spell": lambda advantage: f"{0.5 + advantage:z.0%}"} if is_rate else {}
    if noun := {Kind.MATCHES: "matches that they played", Kind.TASKS: "tasks on which both have a score"}.get(
        ranking.kind
    ):
        caption += f" In brackets is the number of {noun}."
        options["notes"] = [[f"({_count(count)})" for count in row] for row in counts]
    plot = Plot("pairs" if ranking.tasks else "table", "Who beats whom", caption)
    key = "The row's win rate" if is_rate else "The row's advantage"
    return _heat_map(ranking, plot, table, ranking.names, key, signed=True, **options)


def _count(count: float) -> str:
    if count < 999.5:
        return f"{count:.3g}"
    return f"{count / 1e3:.{int(count < 1e4)}f}k" if count < 1e6 else f"{count / 1e6:.1f}M"


def _scores(ranking: Ranking) -> Plot:
    game, tasks = ranking.task_game or ranking, [task.name for task in ranking.tasks]
    table = np.where(game.observed[_CORNER] > 0, game.table[_CORNER], np.nan)
    caption = "Each agent's scaled score on each task, with the tasks of greatest weight first."
    plot = Plot("table", "Scores by task", caption + among(table.shape[1], len(tasks), "tasks of greatest weight"))
    return _heat_map(ranking, plot, table, tasks, "Score", signed=bool((table < 0).any()))


def _heat_map(ranking: Ranking, plot: Plot, table: Floats, across: Sequence[str], key: str, **options: Any) -> Plot:
    plot.caption += " Grey cells have no result." * bool(np.isnan(table).any())
    plot.caption += among(len(table), len(ranking.ranking), "best agents")
    heat_map(plot.add_subplot(), table, ranking.names[:_MAX_AGENTS], across[:_MAX_AGENTS], key, **options)
    return plot
