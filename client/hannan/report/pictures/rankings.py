"""Ratings beside mean scores, and who beats whom."""

from collections.abc import Iterator, Sequence

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.ranking.inputs import Kind
from hannan.model.ranking.results import Ranking
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREY, ORANGE, Plot, among
from hannan.views.rankings import NEGLIGIBLE

_MAX_AGENTS = 40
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
    plot = Plot("ratings", f"Rating beside {'Elo' if elo else 'mean score'}", caption, 1.3 + 0.22 * len(shown))
    left, right = plot.subplots(1, 2, sharey=True, width_ratios=(3, 2))
    if intervals:
        rows, lows, highs = np.array(intervals).T
        left.hlines(rows, lows, highs, color=GREY)
    if ranges := [(row, *agent.elo_interval) for row, agent in enumerate(shown) if agent.elo_interval]:
        right.hlines(*np.array(ranges).T, color=GREY)
    for axes, values, name in ((left, ratings, "Equilibrium rating"), (right, others, other)):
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
    if ranking.task_game or not ranking.tasks:
        yield _pairs(ranking)
    if ranking.tasks:
        yield _scores(ranking)


def _pairs(ranking: Ranking) -> Plot:
    table = np.where(ranking.observed[_CORNER] > 0, ranking.table[_CORNER], np.nan)
    np.fill_diagonal(table, 0)
    caption = "The row's advantage over the column, as it was rated: blue where it wins, red where not."
    key = "The row's advantage in score" if ranking.kind is Kind.SCORES else "The row's win rate, less ½"
    name = "pairs" if ranking.tasks else "table"
    return _heat_map(ranking, name, "Who beats whom", caption, key, table, ranking.names)


def _scores(ranking: Ranking) -> Plot:
    game, tasks = ranking.task_game or ranking, [task.name for task in ranking.tasks]
    table = np.where(game.observed[_CORNER] > 0, game.table[_CORNER], np.nan)
    caption = "Each agent's score in the game against tasks, with the heaviest tasks first."
    caption += among(table.shape[1], len(tasks), "heaviest tasks")
    return _heat_map(ranking, "table", "Scores by task", caption, "Score", table, tasks, signed=bool((table < 0).any()))


def _heat_map(
    ranking: Ranking,
    name: str,
    heading: str,
    caption: str,
    key: str,
    table: Floats,
    across: Sequence[str],
    signed: bool = True,
) -> Plot:
    rows, columns = ranking.names[:_MAX_AGENTS], across[:_MAX_AGENTS]
    caption += " Grey cells have no result." * bool(np.isnan(table).any())
    caption += among(len(rows), len(ranking.ranking), "best agents")
    plot = Plot(name, heading, caption, canvas.heat_map_height(rows, columns))
    canvas.heat_map(plot.add_subplot(), table, rows, columns, signed=signed, key=key)
    return plot
