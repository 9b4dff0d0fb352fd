"""The gap by round, for a game and for OPT_LP."""

from collections.abc import Iterator

import numpy as np

from hannan.games.results import Trace
from hannan.report.pictures.canvas import BLUE, GREY, ORANGE, Plot, as_decades


def gap_by_round(trace: Trace, tolerance: float, finish: str | None) -> Iterator[Plot]:
    """Nothing where the answer came with no rounds to speak of."""
    if len(trace.rounds) < 2 or not trace.gaps.max() > 0:
        return
    caption = "The gap of the running answer, which ends at the certified gap."
    if finish:
        caption += f" The last step is the finish, by {finish}."
    if trace.bounds is not None:
        caption += " The proved bound holds in every game of this size and range (for exp3, in expectation)."
    # A log scale has no 0, and an answer exact but for rounding would squeeze the rest into a corner.
    floor = min(tolerance, trace.gaps.max()) / 100 or trace.gaps[trace.gaps > 0].min() / 10
    if (below := trace.gaps < floor).any():
        caption += " A triangle marks a gap of 0, or one too small for the scale."
    gaps = np.maximum(trace.gaps, floor)

    plot = Plot("gap", "The gap by round", caption)
    axes = plot.add_subplot(xscale="log", yscale="log", xlabel="Round", ylabel="Gap")
    axes.plot(trace.rounds, gaps, "-o", color=BLUE, label="Gap", markevery=[] if below[-1] else [-1])
    axes.plot(trace.rounds[below], gaps[below], "v", color=BLUE)
    if trace.bounds is not None:
        axes.plot(trace.rounds, trace.bounds, "--", color=ORANGE, label="Proved bound")
    if tolerance:
        axes.axhline(tolerance, color=GREY, linestyle=":", label="Tolerance")
    axes.set_xlim(0.9, 1.2 * max(10, trace.rounds[-1]))
    as_decades(axes.xaxis)
    as_decades(axes.yaxis)
    axes.grid()
    plot.key(axes)
    yield plot
