"""The region of payoffs that two players' equilibria reach, with the Nash points."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hannan.errors import HannanError
from hannan.model.arrays import Floats
from hannan.model.games.equilibria import Equilibria
from hannan.model.games.game import Game, Outline
from hannan.model.games.results import Result
from hannan.report import region
from hannan.report.pictures.canvas import BLUE, GREY, INK, ORANGE, PALE, PAPER, Plot, among
from hannan.report.pictures.labels import labels
from hannan.views.blocks import Sentence
from hannan.views.games import CONCEPTS, unit_name
from hannan.views.text import small

_MAX_POINTS = 200


def payoff_region(
    answers: Mapping[str, Result], game: Game, solver: Any, epsilon: float = 0.0
) -> Iterator[Plot | Sentence]:
    """The plot, or a sentence on why there is none. Nothing for a constant-sum game, whose region is a point."""
    result = next(iter(answers.values()))
    if len(game.shape) != 2 or result.concept.is_product:
        return
    game, units = game.without_bans(), game.sense.value
    try:
        reached = region.equilibrium_payoffs(game, result.concept, epsilon, solver)
        reason = "its corners could not be certified in the time that it gets"
    except HannanError as error:
        reached, reason = None, str(error)
    if reached is None or (possible := region.all_payoffs(game)) is None:
        yield Sentence(f"The region of {units} that equilibria reach is left out: {reason}.")
        return

    every = _nash_points(result, game)
    nash = every[:: len(every) // _MAX_POINTS + 1]
    caption = f"Each pair of expected {units} in the blue region comes from a {CONCEPTS[result.concept]} equilibrium."
    if epsilon:
        caption += f" A gap of up to {small(epsilon)} is allowed."
    if not reached.complete:
        caption += " The search reached its time or work limit, so the true region may be larger."
    if len(nash):
        mixed = ", and those that nashpy found" if result.nash_equilibria else ""
        caption += f" The Nash equilibria shown are the pure ones{mixed}."
        caption += among(len(nash), len(every), "sampled evenly")
    extent, whole = np.ptp(reached.corners, axis=0), np.ptp(possible.corners, axis=0)
    close_up = (extent < whole / 4).all() and (extent > 1e3 * (result.certificate.tolerances - epsilon)).any()

    plot = Plot("region", f"The {units} that equilibria reach", caption, 270 * (1 + bool(close_up)))
    panels = plot.panels(1 + bool(close_up))
    panels[0].fill(*possible.corners.T, color=PALE, alpha=0.7, linewidth=2, label="Any play")
    for axes in panels:
        axes.fill(*reached.corners.T, facecolor=(BLUE, 0.3), edgecolor=BLUE, linewidth=1.5, label="Equilibria")
        if len(nash):
            axes.plot(*nash.T, "D", color=ORANGE, markeredgecolor=PAPER, markersize=9, label="Nash equilibria")
        for (name, answer), marker in zip(answers.items(), "o" if len(answers) == 1 else "v^", strict=True):
            axes.plot(*answer.values, marker, color=INK, markersize=5, label=name or "This answer")
        axes.set(**_axis_names(game.outline))
        axes.locator_params(nbins=6)
        axes.grid(color=GREY, alpha=0.15)
    if close_up:
        panels[1].set(title="Close up")
    plot.key(panels[0])
    yield plot


def equilibrium_values(found: Equilibria) -> Iterator[Plot]:
    """What two players get. Each one's value depends only on the other's strategy, so a set's values fill a box."""
    outline, shown = found.outline, found.values[: _MAX_POINTS * 10]
    if len(outline.shape) != 2 or not len(found):
        return
    spans = [each for each in found.sets if len(each) > 1]
    caption = "Each point is an extreme equilibrium, or several that have the same values."
    caption += " A line or a box holds the values of a set that several of them span." * bool(spans)
    caption += among(len(shown), len(found), "first")
    plot = Plot("values", f"The {outline.sense} at Nash equilibria", caption, 270)
    axes = plot.add_subplot(**_axis_names(outline))
    plot.caption += f" Only the first {_MAX_POINTS} of {len(spans):,} sets are drawn." * (len(spans) > _MAX_POINTS)
    for members in spans[:_MAX_POINTS]:
        (left, low), (right, high) = found.values[list(members)].min(axis=0), found.values[list(members)].max(axis=0)
        axes.fill([left, right, right, left], [low, low, high, high], facecolor=(BLUE, 0.2), edgecolor=BLUE)
    axes.plot(*shown.T, "D", color=ORANGE, markeredgecolor=PAPER, markersize=9)
    axes.grid(color=GREY, alpha=0.15)
    yield plot


def _axis_names(outline: Outline) -> dict[str, Any]:
    players = labels([outline.player_name(i) for i in range(2)], 160)
    across, up = (f"{unit_name(outline).capitalize()} of {name}" for name in players)
    return {"xlabel": across, "ylabel": up}


def _nash_points(result: Result, game: Game) -> Floats:
    """The distinct values of the pure Nash equilibria, and of those that the cross-check found. `game` has no bans."""
    array = game.dense().array
    first, second = game.sense.sign * array
    pure = array[:, (first == first.min(axis=0)) & (second == second.min(axis=1, keepdims=True))].T
    rows, columns = result.outline.allowed
    mixed = (row[rows] @ array @ column[columns] for row, column in result.nash_equilibria)
    return np.unique(np.vstack([pure, *mixed]), axis=0)
