"""Ratings beside mean scores, and who beats whom."""

from collections.abc import Iterator

import numpy as np

from hannan.model.ranking.results import Ranking
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREY, ORANGE, Plot, among
from hannan.views.rankings import NEGLIGIBLE

_MAX_AGENTS = 40
_MAX_DOTS = 1000  # past it, they go into the page as an image
_GROUPS = (True, ORANGE, "In the equilibrium"), (False, BLUE, "Not in it")


def ranking_plots(ranking: Ranking) -> Iterator[Plot]:
    ratings, means, weights = np.array([(agent.rating, agent.mean, agent.weight) for agent in ranking.ranking]).T
    mixed, shown = weights > NEGLIGIBLE, ranking.ranking[:_MAX_AGENTS]

    caption = "A rating is the expected advantage against the equilibrium mixture, so the best have 0."
    intervals = [(row, *agent.rating_interval) for row, agent in enumerate(shown) if agent.rating_interval]
    if intervals:
        caption += f" Lines are {100 * ranking.confidence:g}% intervals."
    caption += among(len(shown), len(ratings), "best agents")
    plot = Plot("ratings", "Rating beside mean score", caption, 1.3 + 0.22 * len(shown))
    left, right = plot.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    if intervals:
        rows, lows, highs = np.array(intervals).T
        left.hlines(rows, lows, highs, color=GREY)
    for axes, values, name in ((left, ratings, "Equilibrium rating"), (right, means, "Mean score")):
        for group, colour, legend in _GROUPS:
            if len(rows := np.flatnonzero(mixed[: len(shown)] == group)):
                axes.plot(values[rows], rows, "o", color=colour, label=legend)
        canvas.name_rows(axes, ranking.names[:_MAX_AGENTS])
        axes.set_xlabel(name)
        axes.locator_params(axis="x", nbins=5)
        axes.grid()
    if np.ptp(ratings[: len(shown)]) <= 10 * ranking.tolerance and not intervals:  # or rounding would fill the axis
        reach = float(np.abs(ranking.table).max()) or 1.0
        left.set_xlim(-reach, reach / 10)
    plot.key(left)
    yield plot

    if len(shown) < len(ratings):
        plot = Plot("field", "The whole field", f"Rating against mean score, for all {len(ratings):,} agents.", 4)
        axes = plot.add_subplot(xlabel="Mean score", ylabel="Equilibrium rating")
        for group, colour, legend in reversed(_GROUPS):
            dots = means[mixed == group], ratings[mixed == group]
            axes.plot(*dots, ".", color=colour, label=legend, rasterized=len(ratings) > _MAX_DOTS)
        axes.grid()
        plot.key(axes)
        yield plot
    yield _table(ranking)


def _table(ranking: Ranking) -> Plot:
    corner = np.s_[:_MAX_AGENTS, :_MAX_AGENTS]
    rows = ranking.names[:_MAX_AGENTS]
    columns = [task.name for task in ranking.tasks[:_MAX_AGENTS]] or rows
    table = np.where(ranking.observed[corner] > 0, ranking.table[corner], np.nan)
    if ranking.tasks:
        heading, caption = "Scores by task", "Each agent's score as it was rated, with the heaviest tasks first."
        caption += among(len(columns), len(ranking.tasks), "heaviest tasks")
    else:
        heading, caption = "Who beats whom", "The row's advantage over the column: blue where it wins, red where not."
        np.fill_diagonal(table, 0)
    caption += " Grey cells have no result." * bool(np.isnan(table).any())
    caption += among(len(rows), len(ranking.ranking), "best agents")
    plot = Plot("table", heading, caption, canvas.heat_map_height(rows, columns))
    signed = not ranking.tasks or bool((table < 0).any())
    canvas.heat_map(plot.add_subplot(), table, rows, columns, signed=signed)
    return plot
