"""Where a road network is congested, and what tolls would change."""

from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize

from hannan.model.arrays import Floats
from hannan.model.games.traffic import Assignment, NetworkBounds
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREEN, GREY, INK, ORANGE, Plot, among, height_for, label
from hannan.report.pictures.convergence import gap_by_round
from hannan.views.networks import METHOD, greatest, link_name, most_congested
from hannan.views.text import small

_BARS = 12
_MOST_NAMED, _MOST_AS_SHAPES = 40, 5000  # nodes, and links
_HEAT = LinearSegmentedColormap.from_list("heat", ["#b8c4d0", ORANGE, "#d55e00", "#67001f"])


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
        plot = Plot("changes", "What the tolls change", caption, height_for(len(shown)) + 0.5)
        axes, rows = plot.add_subplot(xlabel="Flow"), range(len(shown))
        axes.hlines(rows, selfish.flows[shown], best.flows[shown], color=GREY, linewidth=1)
        axes.plot(selfish.flows[shown], rows, "o", color=BLUE, label="At equilibrium")
        axes.plot(best.flows[shown], rows, "D", color=GREEN, label="At the optimum")
        canvas.name_rows(axes, [link_name(best, k) for k in shown], 44)
        plot.key(axes)
        yield plot


def _congestion(found: Assignment) -> Iterator[Plot]:
    caption, scale = "A link's width is its flow, and its colour how much traffic slows it.", "Time over free-flow time"
    yield from _map("map", "The traffic", caption, found, found.slowdowns, 1, scale)
    if shown := most_congested(found, _BARS):
        caption = "Each link's time over its time when empty." + among(len(shown), len(found.flows), "most slowed")
        plot = Plot("congestion", "The most congested links", caption, height_for(len(shown)))
        names = [link_name(found, k) for k in shown]
        canvas.bars(plot.add_subplot(), names, found.slowdowns[shown], lambda factor: f"{small(factor)}×", 44)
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
    height = float(np.clip(7.5 * extent[1] / max(extent[0], extent[1] / 10), 2.5, 7))
    point = max(extent[0] / 7.5, extent[1] / height) / 72  # about, in the map's units
    along = ends[:, 1] - ends[:, 0]
    lengths = np.hypot(*along.T)
    widest = float(np.clip(np.median(lengths) / point / 8, 1.5, 7))
    widths = widest * (0.1 + 0.9 * found.flows[drawn] / found.flows.max())
    ends += (along[:, ::-1] * (1, -1) * ((widths / 2 + 0.3) * point / lengths)[:, None])[:, None]
    caption += " Each direction is drawn on its right-hand side."
    plot = Plot(name, heading, caption + among(len(drawn), len(heat), "links with coordinates"), height + 0.3)
    axes = plot.add_subplot()
    # A few extreme links would leave all the others one colour.
    top = max(float(np.quantile(heat[drawn], 0.995, method="higher")), least + 0.1 * least) or 1
    lines = LineCollection(list(ends), linewidths=widths, array=heat[drawn], cmap=_HEAT, norm=Normalize(least, top))
    lines.set_rasterized(len(drawn) > _MOST_AS_SHAPES)
    axes.add_collection(lines)
    if len(places) <= _MOST_NAMED:
        axes.plot(*places.T, "o", color="white", markeredgecolor=INK, markersize=widest + 3)
        box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.8}
        for text, place in zip(found.nodes.names, places, strict=True):
            if not np.isnan(place).any():
                axes.annotate(label(text, 20), place, (8, 8), textcoords="offset points", fontsize=8.5, bbox=box)
    axes.margins(0.06)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    extend = "max" if heat[drawn].max() > top else "neither"
    plot.colorbar(lines, ax=axes, label=scale, aspect=30, shrink=0.8, extend=extend).outline.set_visible(False)
    yield plot
