"""The figure that every plot is drawn on, and its axes. Lengths are in points.

A plot is drawn once, at a phone's width, and a wider page enlarges it and sets two side by side.
"""

import contextlib
import io
import itertools
import math
import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, Locator, MaxNLocator, NullLocator

from hannan.model.arrays import Floats
from hannan.report.pictures.labels import FONT, FONT_SIZE, widest

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
COLOURS = BLUE, ORANGE, GREEN, RED, "#cc79a7"
PAPER, INK, GREY, PALE = "#ffffff", "#1f2933", "#7b8794", "#e4e7eb"
IN_THE_DARK = {
    PAPER: "#14181d",
    INK: "#f0f3f6",
    PALE: "#333b45",
    BLUE: "#56b4e9",
}  # what a dark page puts in their place

WIDTH = 320
LINE = 1.5 * FONT_SIZE  # the height of a line of text, with its spacing
TITLE_ROOM = 215  # for a panel's title, which is bold, or an axis's name
AXIS = 44  # the height of an axis's figures and name

_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "svg.fonttype": "none",  # the browser sets the text, so that it can be searched and any script shows
    "svg.hashsalt": "hannan",  # the same result gives the same file
    "font.family": FONT,
    "font.size": FONT_SIZE,
    "text.color": INK,
    "axes.titlesize": FONT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 10),
    "grid.color": PALE,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor", "axes.labelcolor"), INK),
}
_STYLING = threading.RLock()  # matplotlib has one set of settings for all threads


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Hannan's settings in place of the user's, for as long as plots are built or written."""
    with _STYLING, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


class Plot(Figure):
    """A matplotlib Figure with a `name`, and the `heading` and `caption` that a page puts above it."""

    def __init__(self, name: str, heading: str, caption: str, height: float = 8) -> None:
        super().__init__(figsize=(WIDTH / 72, height / 72), dpi=144, layout="constrained")
        self.name, self.heading, self.caption = name, heading, caption

    @property
    def points_wide(self) -> float:
        return 72 * self.get_figwidth()

    def panels(self, count: int) -> list[Axes]:
        """Axes, one under another."""
        return list(self.subplots(count, squeeze=False)[:, 0])

    def grow(self, height: float) -> None:
        self.set_figheight(self.get_figheight() + height / 72)

    def key(self, axes: Axes) -> None:
        """A legend, under the plot so that it hides nothing."""
        marks, names = axes.get_legend_handles_labels()
        columns = key_columns(names, WIDTH - 16)
        self.legend(marks, names, loc="outside lower center", ncols=columns)
        self.grow(10 + LINE * math.ceil(len(names) / columns))

    def space_ticks(self) -> None:
        """Keep the figures along each horizontal axis apart, however long they turn out to be."""
        for axes in self.axes:
            if axes.axison and not isinstance(locator := axes.xaxis.get_major_locator(), FixedLocator | NullLocator):
                axes.set_xlim(axes.get_xlim())
                axes.xaxis.set_major_locator(_Spaced(locator))

    def svg(self) -> str:
        """The plot as an <svg> element."""
        file = io.StringIO()
        with styled():
            self.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return "<svg" + file.getvalue().partition("<svg")[2]

    _repr_svg_ = svg


class _Spaced(Locator):
    """Every tick of another locator, or every second or third if their labels would touch, and none past the edge."""

    def __init__(self, locator: Locator) -> None:
        self.locator = locator

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        ticks = [tick for tick in self.locator() if low <= tick <= high]
        if len(ticks) < 2:
            return ticks
        places = axis.axes.get_xaxis_transform().transform([(tick, 0) for tick in ticks])[:, 0] * 72 / axis.figure.dpi
        needed = widest(axis.get_major_formatter().format_ticks(ticks)) + 8
        step = next(k for k in itertools.count(1) if (np.diff(places[::k]) >= needed).all())
        edge = 72 * axis.figure.get_figwidth() - needed / 2 + 5
        return [tick for tick, place in zip(ticks[::step], places[::step], strict=True) if place <= edge]


def allot(axes: Axes, inner: float, outer: float) -> None:
    """Make the plot taller by a panel's own height, and that of the text around it."""
    plot: Any = axes.figure
    place: Any = axes.get_subplotspec()
    heights = list(place.get_gridspec().get_height_ratios())
    heights[place.rowspan.start] = inner
    place.get_gridspec().set_height_ratios(heights)
    plot.grow(inner + outer + (LINE + 6) * bool(axes.get_title("left")))


def key_columns(names: Sequence[str], room: float) -> int:
    """The most columns in which a legend fits."""

    def across(columns: int) -> float:
        parts = np.array_split(np.array(names, dtype=object), columns)
        return sum(widest(part) + 3.3 * FONT_SIZE for part in parts) - FONT_SIZE

    return max((columns for columns in range(1, len(names) + 1) if across(columns) <= room), default=1)


def top(values: Floats, most: int) -> list[int]:
    """The positions of the largest values, largest first."""
    return list(map(int, np.argsort(-values, kind="stable")[:most]))


def among(shown: int, total: int, which: str) -> str:
    """The end of a caption, where a plot leaves something out."""
    return f" These are the {shown:,} {which}, of {total:,}." if shown < total else ""


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def as_counts(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def as_decades(axis: Axis) -> None:
    """Plain ticks for a log scale, whose own are formulas."""
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1 <= value < 1e7 else f"{value:g}")
    axis.set_minor_locator(NullLocator())
