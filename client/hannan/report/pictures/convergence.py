"""The gap by round, for a game and for OPT_LP."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hannan.errors import HannanError
from hannan.model.games.game import Game
from hannan.model.games.options import Select
from hannan.model.games.results import Result, Trace
from hannan.model.online.options import Algorithm
from hannan.report.pictures.canvas import BLUE, GREEN, GREY, ORANGE, Plot, as_decades
from hannan.report.pictures.labels import label
from hannan.views.blocks import Sentence

# The run that stands beside an answer whose own method has no proved bound, or no rounds at all.
_ALGORITHM = Algorithm.PREDICTIVE_RM_PLUS
_ROUNDS = 1000
_SECONDS = 2.0
_MAX_PROFILES = 250_000
_MAX_ACTIONS = 500


def game_gap(result: Result, game: Game | None, solver: Any) -> Iterator[Plot | Sentence]:
    traces = {label(result.algorithm, 250): result.trace}
    caption = own_caption(result.trace, result.finish)
    is_small = result.outline.profiles <= _MAX_PROFILES and max(result.outline.shape) <= _MAX_ACTIONS
    is_learnable = not result.concept.is_product or result.value_bounds is not None
    if game is not None and is_small and is_learnable and result.trace.bounds is None and result.select is Select.ANY:
        try:
            run = solver.solve(game, concept=result.concept, algorithm=_ALGORITHM, rounds=_ROUNDS, time_limit=_SECONDS)
        except HannanError as error:
            yield Sentence(f"The proved bound on the gap is left out: {error}.")
        else:
            traces[f"{_ALGORITHM}, for comparison"] = run.trace
            caption = caption or f"The answer came from {result.algorithm}, with no rounds to draw."
            caption += f" For comparison, {_ALGORITHM} was run on the same game, beside its proved bound."
    if "exp3" in result.algorithm:
        caption += " For exp3 the proved bound holds in expectation."
    yield from gap_by_round(traces, float(result.certificate.tolerances.max()), caption)


def own_caption(trace: Trace, finish: str | None) -> str:
    if trace.bounds is not None:
        return "The gap of average play, which is the greatest average regret, beside its proved bound."
    if len(trace.rounds) < 2:
        return ""
    ending = f" The last step was made by {finish}." if finish else ""
    return "The gap of the running answer, which ends at the certified gap." + ending


def gap_by_round(traces: Mapping[str, Trace], tolerance: float, caption: str) -> Iterator[Plot]:
    """The answer's trace and perhaps another. Nothing where neither has a bound, or rounds to speak of."""
    coloured = zip(traces.items(), (BLUE, GREEN), strict=False)
    lines = [(name, trace, colour) for (name, trace), colour in coloured if _is_telling(trace)]
    if not lines:
        return
    gaps = np.concatenate([trace.gaps for _, trace, _ in lines])
    # A log scale has no 0, and an answer exact but for rounding would squeeze the rest into a corner.
    floor = (
        min(tolerance, gaps.max() or tolerance) / 100 or gaps[gaps > 0].min(initial=np.inf if gaps.any() else 1e-8) / 10
    )
    if gaps.min() < floor:
        caption += " A triangle marks a gap of 0, or one too small for the scale."

    plot = Plot("gap", "The gap by round", caption, 220)
    axes = plot.add_subplot(xscale="log", yscale="log", xlabel="Round", ylabel="Gap")
    for name, trace, colour in reversed(lines):  # the answer on top
        below, drawn = trace.gaps < floor, np.maximum(trace.gaps, floor)
        axes.plot(trace.rounds, drawn, "-o", color=colour, label=name, markevery=[] if below[-1] else [-1])
        axes.plot(trace.rounds[below], drawn[below], "v", color=colour, markersize=5)
        if trace.bounds is not None:
            axes.plot(trace.rounds, trace.bounds, "--", color=ORANGE, label="Proved bound")
    if tolerance:
        axes.axhline(tolerance, color=GREY, linestyle=":", label="Tolerance")
    axes.set_xlim(0.9, max(12, axes.get_xlim()[1]))
    as_decades(axes.xaxis)
    as_decades(axes.yaxis)
    axes.grid()
    plot.key(axes)
    yield plot


def _is_telling(trace: Trace) -> bool:
    return trace.bounds is not None or (len(trace.rounds) > 1 and bool(trace.gaps.any()))
