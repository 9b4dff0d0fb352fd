"""Where a road network is congested, and what tolls would change."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.transforms import Bbox

from hannan.model.arrays import Floats
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.report.pictures.canvas import BLUE, GREEN, GREY, INK, ORANGE, PAPER, RED, WIDTH, Plot, among
from hannan.report.pictures.convergence import gap_by_round
from hannan.report.pictures.labels import labels, width
from hannan.report.pictures.marks import bars, name_rows
from hannan.views.networks import METHOD, greatest, link_name, most_congested
from hannan.views.text import small

_BARS = 12
_MAP = 0.87 * WIDTH
_MOST_NAMED, _MOST_AS_SHAPES = 40, 5000  # nodes, and links
_HEAT = LinearSegmentedColormap.from_list("heat", ["#93a1b0", ORANGE, RED, "#c2185b"])


def assignment_plots(found: Assignment) -> Iterator[Plot]:
    yield from _congestion(found)
    caption = "The share of what the trips cost that the cheapest routes would save. It ends at the certified gap."
    yield from gap_by_round({METHOD: found.trace}, found.tolerance, caption)


def bounds_plots(bounds: NetworkBounds) -> Iterator[Plot]:
    selfish, best = bounds.equilibrium, bounds.at_optimum
    yield from _congestion(selfish)
    caption = "The tolls that lead drivers to the optimum. A link's width is its flow there."
    yield from _map("tolls", "The tolls", caption, best, bounds.tolls, 0, "Toll, in units of time")
    changes = np.abs(best.flows - selfish.flows)
    changes[changes < 1e-6 * selfish.flows.max()] = 0
    if shown := greatest(changes, _BARS):
        caption = "Each link's flow without the tolls and with them."
        caption += among(len(shown), len(changes), "links whose flow changes most")
        plot = Plot("changes", "What the tolls change", caption)
        axes, rows = plot.add_subplot(xlabel="Flow"), range(len(shown))
        axes.hlines(rows, selfish.flows[shown], best.flows[shown], color=GREY, linewidth=1)
        axes.plot(selfish.flows[shown], rows, "o", color=BLUE, label="At equilibrium")
        axes.plot(best.flows[shown], rows, "D", color=GREEN, label="At the optimum")
        name_rows(axes, [link_name(best, k) for k in shown])
        axes.grid(axis="x")
        plot.key(axes)
        yield plot


def _congestion(found: Assignment) -> Iterator[Plot]:
    caption, scale = "A link's width is its flow, and its colour how much traffic slows it.", "Time over free-flow time"
    yield from _map("map", "The traffic", caption, found, found.slowdowns, 1, scale)
    if shown := most_congested(found, _BARS):
        caption = "Each link's time over its time when empty." + among(len(shown), len(found.flows), "most slowed")
        plot = Plot("congestion", "The most congested links", caption)
        names = [link_name(found, k) for k in shown]
        bars(plot.add_subplot(xlabel="Slowdown"), names, found.slowdowns[shown], lambda factor: f"{small(factor)}×")
        yield plot


def _map(
    name: str, heading: str, caption: str, found: Assignment, heat: Floats, least: float, scale: str
) -> Iterator[Plot]:
    """Nothing, unless some link has both its ends placed."""
    if (places := found.nodes.coordinates) is None:
        return
    ends = np.stack([places[found.links.tails], places[found.links.heads]], axis=1)
    drawn = np.flatnonzero(~np.isnan(ends).any(axis=(1, 2)) & (ends[:, 0] != ends[:, 1]).any(axis=1))
    if not len(drawn):
        return
    drawn = drawn[np.argsort(heat[drawn], kind="stable")]  # the hottest on top
    ends, extent = ends[drawn], np.ptp(ends[drawn].reshape(-1, 2), axis=0)
    height = float(np.clip(_MAP * extent[1] / max(extent[0], extent[1] / 10), 120, 400))
    point = max(extent[0] / _MAP, extent[1] / height)  # about, in the map's units
    along = ends[:, 1] - ends[:, 0]
    lengths = np.hypot(*along.T)
    widest = float(np.clip(np.median(lengths) / point / 8, 2, 5))
    widths = widest * (0.1 + 0.9 * found.flows[drawn] / found.flows.max())
    ends += (along[:, ::-1] * (1, -1) * (_offsets(ends, widths) * point / lengths)[:, None])[:, None]
    caption += " Each direction is drawn on its right-hand side."
    plot = Plot(name, heading, caption + among(len(drawn), len(heat), "links with coordinates"), height + 90)
    axes = plot.add_subplot()
    # A few extreme links would leave all the others one colour.
    top = max(float(np.quantile(heat[drawn], 0.995, method="higher")), least + 0.1 * least) or 1
    lines = LineCollection(list(ends), linewidths=widths, array=heat[drawn], cmap=_HEAT, norm=Normalize(least, top))
    lines.set_rasterized(len(drawn) > _MOST_AS_SHAPES)
    axes.add_collection(lines)
    axes.margins(0.08)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    extend = "max" if heat[drawn].max() > top else "neither"
    bar = plot.colorbar(lines, ax=axes, label=scale, location="bottom", aspect=25, shrink=0.8, pad=0.02, extend=extend)
    bar.outline.set_visible(False)
    if len(places) <= _MOST_NAMED:
        axes.plot(*places.T, "o", color=PAPER, markeredgecolor=INK, markersize=widest + 3)
        if unnamed := _name_nodes(axes, found.nodes.names, places):
            plot.caption += f" There is no room to name {unnamed} of the nodes."
    yield plot


def _offsets(ends: Floats, widths: Floats) -> Floats:
    """How far right of the line between its nodes each link is drawn, so that parallel links lie side by side."""
    taken, offsets = defaultdict[bytes, float](float), []
    for pair, wide in zip(map(np.ndarray.tobytes, ends), widths.tolist(), strict=True):
        offsets.append(taken[pair] + wide / 2 + 0.3)
        taken[pair] += wide + 0.6
    return np.array(offsets)


def _name_nodes(axes: Axes, names: Sequence[str], places: Floats) -> int:
    """Put each name at the first free corner of its node, and count those that have none."""
    plot: Any = axes.figure
    plot.get_layout_engine().execute(plot)
    axes.apply_aspect()
    scale, unnamed, taken = 72 / plot.dpi, 0, list[Bbox]()
    frame = Bbox(axes.bbox.get_points() * scale)
    backing = {"boxstyle": "round,pad=0.1", "facecolor": PAPER, "edgecolor": "none", "alpha": 0.85}
    for text, place in zip(labels(names, 110), places, strict=True):
        if np.isnan(place).any():
            continue
        (x, y), wide = axes.transData.transform(place) * scale, width(text)
        for right, up in ((6, 5), (-6 - wide, 5), (6, -19), (-6 - wide, -19)):
            box = Bbox.from_bounds(x + right, y + up, wide, 14).padded(2)
            if frame.contains(*box.min) and frame.contains(*box.max) and not box.count_overlaps(taken):
                taken.append(box)
                offset = right + wide / 2, up + 7
                style: dict[str, Any] = {"ha": "center", "va": "center", "bbox": backing, "in_layout": False}
                axes.annotate(text, place, offset, textcoords="offset points", **style)
                break
        else:
            unnamed += 1
    return unnamed
