"""The figure that every plot is drawn on, and the marks that several of them use."""

import contextlib
import io
import math
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from hannan.model.arrays import Floats
from hannan.model.words import printable
from hannan.views.text import aligned

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN = "#0072b2", "#e69f00", "#009e73"
COLOURS = BLUE, ORANGE, GREEN, "#d55e00", "#cc79a7"
INK, GREY, PALE = "#1f2933", "#7b8794", "#e4e7eb"
MAX_BARS = 20

_WIDTH = 9.0  # inches
_MAX_TICKS = 40
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # a name with two dollar signs is not a formula
    "svg.fonttype": "none",  # the browser sets the text, so that it can be searched and any script shows
    "svg.hashsalt": "hannan",  # the same result gives the same file
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": PALE,
    "legend.frameon": False,
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelcolor", "ytick.labelcolor", "axes.labelcolor"), INK),
}
_STYLING = threading.RLock()  # matplotlib has one set of settings for all threads


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Hannan's settings in place of the user's, for as long as plots are built or written."""
    with _STYLING, matplotlib.style.context(["default", _STYLE]):
        yield


class Plot(Figure):
    """A matplotlib Figure with a `name`, and the `heading` and `caption` that a page puts above it."""

    def __init__(self, name: str, heading: str, caption: str, height: float = 3.2) -> None:
        super().__init__(figsize=(_WIDTH, height), layout="constrained")
        self.name, self.heading, self.caption = name, heading, caption

    def panels(self, count: int, columns: int = 2) -> list[Axes]:
        columns = min(count, columns)
        return [self.add_subplot(math.ceil(count / columns), columns, k + 1) for k in range(count)]

    def key(self, axes: Axes) -> None:
        """A legend, under the plot so that it hides nothing."""
        marks, names = axes.get_legend_handles_labels()
        self.legend(marks, names, loc="outside lower center", ncols=len(names) if len(names) <= 5 else 3)

    def svg(self) -> str:
        """The plot as an <svg> element."""
        file = io.StringIO()
        with styled(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            self.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return "<svg" + file.getvalue().partition("<svg")[2]

    _repr_svg_ = svg


def label(name: str, width: int = 34) -> str:
    """A name that fits an axis. Its middle goes, since long names often differ only at the end."""
    text = printable(name if len(name) <= 2 * width else name[:width] + name[-width:])
    if any(unicodedata.east_asian_width(character) in "WF" for character in text):
        width = width * 3 // 5
    return text if len(text) <= width else f"{text[: width * 3 // 5]}…{text[1 - width * 2 // 5 :]}"


def height_for(rows: int) -> float:
    return 0.8 + 0.26 * max(rows, 1.5)


def top(values: Floats, most: int = MAX_BARS) -> list[int]:
    """The positions of the largest values, largest first."""
    return list(map(int, np.argsort(-values, kind="stable")[:most]))


def among(shown: int, total: int, which: str) -> str:
    """The end of a caption, where a plot leaves something out."""
    return f" These are the {shown:,} {which}, of {total:,}." if shown < total else ""


def name_rows(axes: Axes, names: Sequence[str], width: int = 34) -> None:
    """One row for each name, from the top."""
    axes.set_yticks(range(len(names)), [label(name, width) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, pad=7)
    axes.grid(axis="x")


def bars(
    axes: Axes,
    names: Sequence[str],
    values: Floats,
    spell: Callable[[float], str] | None = None,
    width: int = 34,
) -> None:
    """Named bars, each with its figure."""
    drawn = axes.barh(range(len(names)), values, 0.68, color=BLUE)
    axes.bar_label(drawn, [*map(spell, values)] if spell else aligned(values, 4), padding=4, fontsize=8.5)
    name_rows(axes, names, width)
    low, high = min(values.min(), 0), max(values.max(), 0)
    room = (0.2 if width > 20 else 0.35) * (high - low) or 1
    axes.set_xlim(low - room * (low < 0), high + room * (values.max() >= 0))
    axes.locator_params(axis="x", nbins=6)


def short(value: float) -> str:
    """A figure that fits a cell."""
    return f"{value:,.0f}" if 10 <= abs(value) < 1e5 else f"{value:z.2g}"


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def as_counts(axis: Axis, ticks: int = 6) -> None:
    axis.set_major_locator(MaxNLocator(ticks, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter("{x:,.0f}")


def as_decades(axis: Axis) -> None:
    """Plain ticks for a log scale, whose own are formulas."""
    axis.set_major_formatter(lambda value, _: f"{value:,.0f}" if 1 <= value < 1e7 else f"{value:g}")
    axis.set_minor_locator(NullLocator())


def heat_map(
    axes: Axes,
    table: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    spell: Callable[[float], str] = short,
    *,
    signed: bool = False,
    zero: str = "0",
    width: int = 28,
    key: str = "",
) -> None:
    """A table as colours, with NaN in grey. It has figures where they fit, and a scale if not or if it has a `key`."""
    most = float(np.abs(np.nan_to_num(table)).max()) or 1.0
    colours = matplotlib.colormaps["RdBu" if signed else "Blues"].with_extremes(bad="#cbd2d9")
    image = axes.imshow(table, colours, vmin=-most * signed, vmax=most, aspect="auto", interpolation="none")
    for axis, names in ((axes.yaxis, rows), (axes.xaxis, columns)):
        ticks = range(0, len(names), math.ceil(len(names) / min(_MAX_TICKS, 1.5 * width)))
        axis.set_ticks(ticks, [label(names[k], width) for k in ticks], fontsize=8 if len(ticks) > 20 else None)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color=PALE)
    ticked = axes.get_xticklabels()
    if len(ticked) * (1 + max(len(text.get_text()) for text in ticked)) > 2.5 * width:
        for text in ticked:
            text.set(rotation=45 if len(ticked) <= 20 else 90, ha="right", va="center", rotation_mode="anchor")
    is_crowded = max(table.shape) > width // 2
    if is_crowded or key:
        scale = axes.figure.colorbar(image, ax=axes, format=lambda value, _: spell(value), aspect=30, pad=0.02)
        scale.outline.set_visible(False)
        scale.set_label(key)
    if is_crowded:
        return
    for (i, j), value in np.ndenumerate(table):
        if not np.isnan(value):
            colour = "white" if abs(value) > 0.6 * most else INK
            axes.text(
                j,
                i,
                spell(value) if abs(value) > 1e-12 * most else zero,
                ha="center",
                va="center",
                fontsize=8.5,
                color=colour,
            )


def heat_map_height(rows: Sequence[str], columns: Sequence[str]) -> float:
    longest = max(len(label(name, 28)) for name in columns)
    return 0.9 + min(0.42 * len(rows), 3 + 0.08 * len(rows), 6.2) + 0.06 * longest
