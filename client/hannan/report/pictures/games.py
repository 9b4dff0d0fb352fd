"""What an equilibrium plays, and the range of a quantity over all equilibria."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.games.bounds import Bounds
from hannan.model.games.distributions import Mixture
from hannan.model.games.results import Result
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import BLUE, GREEN, Plot, among, height_for, label
from hannan.runtime.driver import Status
from hannan.views.blocks import largest
from hannan.views.games import NEGLIGIBLE, likeliest, quantity_name, shown_groups
from hannan.views.text import amount, percent

_MAX_WHOLE = 14  # actions; past it, a heat map leaves out those that are never played
_MAX_SIDE = 200
_PROFILES = 12
_MAX_GROUPS = 6

Answers = Mapping[str, Result]  # by the titles of their panels: one answer, or the two ends of a range


def play(answers: Answers) -> Plot:
    """The joint distribution, in the fullest form that the number of players allows."""
    first = next(iter(answers.values()))
    if len(first.outline.shape) == 2:
        return _joint(answers)
    return (None if shown_groups(first) else _profiles(answers)) or _marginals(answers)


def statistics(answers: Answers) -> Iterator[Plot]:
    """A family's own figures, such as each resource's load."""
    for name, figures in next(iter(answers.values())).statistics.items():
        if len(figures) < 2:
            continue
        names, values = list(figures), np.array([list(each.statistics[name].values()) for each in answers.values()])
        shown = largest(values.max(axis=0))
        heading, caption = name.capitalize(), "In expectation over the equilibrium."
        if name == "load":
            heading, caption = "Loads", "The expected total weight of the players on each resource."
        plot = Plot(name, heading, caption + among(len(shown), len(names), "greatest"), height_for(len(shown)))
        for axes, title, row in zip(plot.panels(len(answers)), answers, values, strict=True):
            canvas.bars(axes, [names[k] for k in shown], row[shown], width=_width(answers))
            axes.set(title=title, xlim=(0, 1.2 * values.max() or 1))
        yield plot


def span(bounds: Bounds) -> Plot:
    caption = f"Every value of {quantity_name(bounds)} on the bar belongs to some equilibrium."
    if bounds.concept.is_product:
        caption = (
            f"At every Nash equilibrium {quantity_name(bounds)} lies on the bar, and some equilibrium has each end."
        )
    if bounds.status is not Status.CONVERGED:
        caption = f"The values of {quantity_name(bounds)} that the search reached. They are not certified as the ends."
    plot = Plot("range", "The range", caption, 1.5)
    axes = plot.add_subplot(yticks=[], ylim=(-1, 1.4))
    ends = bounds.lowest, bounds.highest
    axes.plot(ends, (0, 0), "-|", color=BLUE, linewidth=6, solid_capstyle="butt", markersize=14, label="Equilibria")
    marks = {amount(bounds.lowest): (bounds.lowest, "right"), amount(bounds.highest): (bounds.highest, "left")}
    for text, (value, side) in marks.items():
        axes.text(value, 0.55, text, ha=side if len(marks) > 1 else "center")
    if bounds.optimum is not None:
        axes.plot(bounds.optimum, 0, "D", color=GREEN, label=f"The best of any profile, {amount(bounds.optimum)}")
        plot.key(axes)
    axes.margins(x=0.15)
    axes.spines["left"].set_visible(False)
    return plot


def _width(answers: Answers) -> int:
    return 28 if len(answers) == 1 else 16


def _joint(answers: Answers) -> Plot:
    outline = next(iter(answers.values())).outline
    use = np.maximum.reduce([np.concatenate(answer.marginals()) for answer in answers.values()])
    kept = [_played(part) for part in np.split(use, outline.shape[:1])]
    banned = set(outline.banned)
    rows, columns = ([outline.action_name(i, a) + " (banned)" * ((i, a) in banned) for a in kept[i]] for i in range(2))
    caption = "The chance of each pair of actions."
    if (len(rows), len(columns)) != outline.shape:
        sizes = f"{len(rows):,} × {len(columns):,} of {outline.shape[0]:,} × {outline.shape[1]:,}"
        which = "played most" if _MAX_SIDE in (len(rows), len(columns)) else "that are played"
        caption += f" Only the actions {which} are shown: {sizes}."
    plot = Plot("joint", "The joint distribution", caption, canvas.heat_map_height(rows, columns))
    for axes, (title, answer) in zip(plot.panels(len(answers)), answers.items(), strict=True):
        if isinstance(mixture := answer.distribution, Mixture):  # whose whole table may be too large to build
            table = Mixture(mixture.weights, tuple(mixture.strategies[i][:, kept[i]] for i in range(2))).joint()
        else:
            table = answer.joint()[np.ix_(*kept)]
        spell = percent if table.max() > 0.02 else lambda share: f"{100 * share:.2g}%"
        table[table < NEGLIGIBLE * table.max()] = 0
        canvas.heat_map(axes, table, rows, columns, spell, zero="", width=_width(answers))
        axes.set(title=title, ylabel=label(outline.player_name(0), 24), xlabel=label(outline.player_name(1)))
    return plot


def _played(use: Floats) -> list[int]:
    count = len(use) if len(use) <= _MAX_WHOLE else np.count_nonzero(use > NEGLIGIBLE * use.max())
    return largest(use, min(int(count), _MAX_SIDE))


def _profiles(answers: Answers) -> Plot | None:
    tops = {title: top for title, answer in answers.items() if (top := likeliest(answer, _PROFILES))}
    if len(tops) < len(answers):
        return None
    outline = next(iter(answers.values())).outline
    players = range(len(outline.shape))
    caption = f"Each lists the actions of {', '.join(label(outline.player_name(i)) for i in players)}, in that order."
    rows = [len(top.probabilities) for top in tops.values()]
    plot = Plot("joint", "The likeliest profiles", caption, len(tops) * height_for(max(rows)))
    for axes, (title, top) in zip(plot.panels(len(tops), 1), tops.items(), strict=True):
        width = math.ceil(56 / len(players))
        names = [" · ".join(label(outline.action_name(i, row[i]), width) for i in players) for row in top.actions]
        canvas.bars(axes, names, top.probabilities, percent, width=80)
        canvas.as_percent(axes.xaxis)
        axes.set(title=title, xlabel="Chance", ylim=(max(rows) - 0.4, -0.6))
    return plot


def _marginals(answers: Answers) -> Plot:
    """For a crowd: how many players take each action, going by its name and, if they are few, by their groups."""
    first = next(iter(answers.values()))
    outline, groups = first.outline, first.groups if 1 < len(first.groups) <= _MAX_GROUPS else ()
    prefixes = {i: f"{label(group.name, 20)}: " for group in groups for i in group.players.tolist()}
    every = [prefixes.get(i, "") + outline.action_name(i, a) for i, n in enumerate(outline.shape) for a in range(n)]
    index = {name: k for k, name in enumerate(dict.fromkeys(every))}
    positions, names = [index[name] for name in every], list(index)
    counts = np.array([np.bincount(positions, np.concatenate(answer.marginals())) for answer in answers.values()])
    shown = largest(counts.max(axis=0))
    caption = "The expected number of players who take each action." + among(len(shown), len(names), "commonest")
    plot = Plot("joint", "What the players do", caption, height_for(len(shown)))
    for axes, title, row in zip(plot.panels(len(answers)), answers, counts, strict=True):
        canvas.bars(axes, [names[k] for k in shown], row[shown], width=34 if groups else _width(answers))
        axes.set(title=title, xlabel="Players", xlim=(0, 1.3 * counts.max()))
    return plot
