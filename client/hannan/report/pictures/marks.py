"""Named rows, bars and heat maps. Each makes its plot as large as its names and figures need."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.transforms import offset_copy

from hannan.model.arrays import Floats
from hannan.report.pictures.canvas import AXIS, COLOURS, GREY, LINE, ORANGE, PALE, WIDTH, allot
from hannan.report.pictures.labels import labels, widest
from hannan.views.text import aligned

MAX_BARS = 20
MAX_FIGURED = 20  # rows or columns of a heat map; past it, the cells have no figures
NAME_ROOM = WIDTH - 24

_BESIDE = 125  # names that are wider stand above their rows
_BAR = 15
_WARM, _COOL = "#e8590c", "#2b8fd6"

Spell = Callable[[float], str]


def name_rows(axes: Axes, names: Sequence[str], depth: float = _BAR, below: float = AXIS) -> tuple[float, float]:
    """One row for each name, from the top, with marks `depth` points deep.

    Returns that depth as a share of a row, and about how many points wide the axes are.
    """
    texts = labels(names, NAME_ROOM)
    is_above = widest(texts) > _BESIDE
    pitch = depth + 5 + (LINE - 2) * is_above
    axes.set_yticks(range(len(texts)), texts)
    axes.tick_params(axis="y", length=0, pad=0 if is_above else 7)
    axes.spines["left"].set_visible(False)
    last = len(texts) - 1 + (depth / 2 + 4) / pitch
    axes.set_ylim(last, last - len(texts) - 3 / pitch)
    allot(axes, len(texts) * pitch + 3, below)
    if is_above:
        plot: Any = axes.figure
        for text in axes.get_yticklabels():
            raised = offset_copy(text.get_transform(), plot, y=depth / 2 + 1, units="points")
            text.set(ha="left", va="bottom", transform=raised, in_layout=False)
    return depth / pitch, WIDTH - 10 - (0 if is_above else widest(texts) + 7)


def bars(
    axes: Axes,
    names: Sequence[str],
    series: Floats | Mapping[str, Floats],
    spell: Spell | None = None,
    colours: Sequence[str] = COLOURS,
    reach: float = 0,
) -> None:
    """Named bars, with one in each row for each of several series. Each has its figure, so there is no scale.

    There is room for a bar as long as `reach`, if none is longer.
    """
    series = series if isinstance(series, Mapping) else {"": series}
    table = np.array(list(series.values()), dtype=float)
    values = np.nan_to_num(table)
    spelled = [*map(spell, values.flat)] if spell else aligned(values.flat, 4)
    figures = np.where(np.isnan(table), "not known", np.reshape(spelled, table.shape))
    depth, across = name_rows(axes, names, _BAR * len(series), LINE + 6)
    for k, name in enumerate(series):
        rows = np.arange(len(names)) + depth * ((k + 0.5) / len(series) - 0.5)
        axes.barh(rows, values[k], 0.85 * depth / len(series), color=colours[k % len(colours)], label=name)
        beside = offset_copy(axes.transData, axes.get_figure(root=True), x=4, units="points")
        for row, value, figure in zip(rows, values[k], figures[k], strict=True):
            axes.text(max(value, 0), row, figure, va="center_baseline", transform=beside, in_layout=False)
    low, high = min(values.min(), 0), max(values.max(), reach)
    axes.set(xlim=(low, low + (high - low or 1) * across / (across - widest(figures.flat) - 10)), xticks=[])
    axes.spines["bottom"].set_visible(False)
    if low < 0 and len(series) == 1:
        for bar, value in zip(axes.patches, values[0], strict=True):
            bar.set_facecolor(ORANGE if value < 0 else colours[0])


def short(value: float) -> str:
    """A figure that fits a cell."""
    return f"{value:,.0f}" if 10 <= abs(value) < 1e5 else f"{value:z.2g}"


def heat_map(
    axes: Axes,
    table: Floats,
    rows: Sequence[str],
    columns: Sequence[str],
    key: str,
    spell: Spell = short,
    *,
    signed: bool = False,
    zero: str | None = None,
    notes: Sequence[Sequence[str]] = (),
) -> None:
    """A table as colours on a scale named `key`, with NaN in grey. A small one has figures, and `notes` under them."""
    plot: Any = axes.figure
    most = float(np.abs(np.nan_to_num(table)).max()) or 1.0
    figures = {}
    if max(table.shape) <= MAX_FIGURED:
        for (i, j), value in np.ndenumerate(table):
            if not np.isnan(value):
                figure = spell(value) if abs(value) > 1e-12 * most else spell(0) if zero is None else zero
                figures[i, j] = [figure, notes[i][j]] if notes else [figure]
    cell = max(LINE, widest(line for lines in figures.values() for line in lines) + 7) if figures else 0
    spare = WIDTH - 12 - LINE * bool(axes.get_ylabel())
    beside = spare - max(cell * len(columns), 150)
    down = labels(rows, beside if beside >= min(100, widest(labels(rows, 100))) else 170)
    wide = max(cell * len(columns), spare - widest(down))
    tall = max(len(rows) * (LINE * (1 + bool(notes)) + 3), 90) if figures else min(LINE * len(rows) + 60, 260)
    across = labels(columns, 150)
    is_upright = widest(across) + 6 <= max(wide / len(columns), 40 * (not figures))
    for axis, names, room in (
        (axes.yaxis, down, tall / (LINE - 2)),
        (axes.xaxis, across, wide / (widest(across) + 5 if is_upright else LINE - 2)),
    ):
        ticks = range(0, len(names), math.ceil(len(names) / room))
        axis.set_ticks(ticks, [names[k] for k in ticks])
    axes.tick_params(length=0)
    axes.tick_params(axis="x", labelrotation=0 if is_upright else 90)
    axes.spines[:].set(visible=True, color=PALE)
    plot.set_figwidth(max(plot.points_wide, WIDTH - spare + wide + widest(down)) / 72)
    allot(axes, tall, (LINE if is_upright else widest(across)) + LINE * bool(axes.get_xlabel()) + AXIS + 22)

    # The colours are translucent, so that they and the figures on them suit a light page and a dark one.
    strength = 0.65 if figures else 1
    stops = [(_WARM, strength), (_WARM, 0)] * signed + [(_COOL, 0), (_COOL, strength)]
    places = (0, 0.5, 0.5, 1) if signed else (0, 1)
    ramp = LinearSegmentedColormap.from_list("", [*zip(places, map(to_rgba, stops), strict=True)])
    shades = ramp.with_extremes(bad=to_rgba(GREY, 0.35))
    image = axes.imshow(table, shades, vmin=-most * signed, vmax=most, aspect="auto", interpolation="none")
    length = min(wide - 30, 170)
    scale = plot.colorbar(
        image,
        ax=axes,
        location="bottom",
        shrink=length / wide,
        aspect=length / 9,
        anchor=(15 / (wide - length), 1),
        pad=0.02,
    )
    ends = [-most, 0, most] if signed else [0, most]
    ends = ends if widest(map(spell, ends)) + 6 < length / 2 else [ends[0], most]
    scale.set_ticks(ends, labels=[*map(spell, ends)])
    scale.set_label(key)
    scale.outline.set_edgecolor(PALE)
    for (i, j), lines in figures.items():
        if any(lines):
            axes.text(j, i, "\n".join(lines), ha="center", va="center", in_layout=False)
