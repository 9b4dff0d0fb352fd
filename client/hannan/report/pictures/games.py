"""What an equilibrium plays, and the range of a quantity over all equilibria."""

from collections.abc import Iterator, Mapping

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.games.bounds import Bounds
from hannan.model.games.distributions import Mixture
from hannan.model.games.results import Result
from hannan.report.pictures.canvas import BLUE, GREEN, Plot, among
from hannan.report.pictures.labels import labels
from hannan.report.pictures.marks import NAME_ROOM, bars, heat_map
from hannan.runtime.driver import Status
from hannan.views.blocks import largest
from hannan.views.games import NEGLIGIBLE, likeliest, notable, quantity_name, shown_groups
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
        shown = notable(values.max(axis=0))
        heading, caption = name.capitalize(), "In expectation over the equilibrium."
        if name == "load":
            heading, caption = "Load", "The expected total weight of the players on each resource."
        plot = Plot(name, heading, caption + among(len(shown), len(names), "greatest"))
        if len(shown) < len(names) and values.any():
            plot.caption += f" They make up {percent(values[:, shown].sum() / values.sum())} of the total."
        yield _compared(plot, answers, heading, [names[k] for k in shown], values[:, shown])


def _compared(plot: Plot, answers: Answers, unit: str, names: list[str], table: Floats) -> Plot:
    """Bars, from a row of the table for each answer."""
    bars(axes := plot.add_subplot(xlabel=unit), names, dict(zip(answers, table, strict=True)))
    if len(answers) > 1:
        plot.key(axes)
    return plot


def span(bounds: Bounds) -> Plot:
    caption = f"Every value of {quantity_name(bounds)} on the bar belongs to some equilibrium."
    if bounds.concept.is_product:
        caption = (
            f"At every Nash equilibrium {quantity_name(bounds)} lies on the bar, and some equilibrium has each end."
        )
    legend = "Equilibria"
    if bounds.status is not Status.CONVERGED:
        legend = "Reached so far"
        caption = f"The values of {quantity_name(bounds)} that the search reached. They are not certified as the ends."
    plot = Plot("range", "The range", caption, 84)
    axes = plot.add_subplot(yticks=[], ylim=(-1, 1.4))
    ends = bounds.lowest, bounds.highest
    axes.plot(ends, (0, 0), "-|", color=BLUE, linewidth=6, solid_capstyle="butt", markersize=14, label=legend)
    marks = {amount(bounds.lowest): (bounds.lowest, "right"), amount(bounds.highest): (bounds.highest, "left")}
    for text, (value, side) in marks.items():
        axes.text(value, 0.55, text, ha=side if len(marks) > 1 else "center")
    if bounds.optimum is not None:
        axes.plot(bounds.optimum, 0, "D", color=GREEN, label=f"The best of any profile, {amount(bounds.optimum)}")
        plot.key(axes)
    axes.margins(x=0.15)
    axes.spines["left"].set_visible(False)
    return plot


def _joint(answers: Answers) -> Plot:
    outline = next(iter(answers.values())).outline
    use = np.maximum.reduce([np.concatenate(answer.marginals()) for answer in answers.values()])
    kept = [_played(part) for part in np.split(use, outline.shape[:1])]
    banned = set(outline.banned)
    rows, columns = ([outline.action_name(i, a) + " (banned)" * ((i, a) in banned) for a in kept[i]] for i in range(2))
    first, second = labels([outline.player_name(i) for i in range(2)], 400)
    caption = f"The probability of each pair of actions. Rows belong to {first}, and columns to {second}."
    if (len(rows), len(columns)) != outline.shape:
        sizes = f"{len(rows):,} × {len(columns):,} of {outline.shape[0]:,} × {outline.shape[1]:,}"
        which = "played most" if _MAX_SIDE in (len(rows), len(columns)) else "that are played"
        caption += f" Only the actions {which} are shown: {sizes}."
    plot = Plot("joint", "The joint distribution", caption)
    for axes, (title, answer) in zip(plot.panels(len(answers)), answers.items(), strict=True):
        if isinstance(mixture := answer.distribution, Mixture):  # whose whole table may be too large to build
            table = Mixture(mixture.weights, tuple(mixture.strategies[i][:, kept[i]] for i in range(2))).joint()
        else:
            table = answer.joint()[np.ix_(*kept)]
        if table.sum() < 0.9995:
            plot.caption += f" {title or 'In all'}, they hold {percent(table.sum())} of the probability."
        spell = percent if table.max() > 0.02 else lambda share: f"{100 * share:.2g}%"
        table[table < NEGLIGIBLE * table.max()] = 0
        axes.set_title(title)
        heat_map(axes, table, rows, columns, "Probability", spell, zero="")
    return plot


def _played(use: Floats) -> list[int]:
    count = len(use) if len(use) <= _MAX_WHOLE else np.count_nonzero(use > NEGLIGIBLE * use.max())
    return largest(use, min(int(count), _MAX_SIDE))


def _profiles(answers: Answers) -> Plot | None:
    tops = {title: top for title, answer in answers.items() if (top := likeliest(answer, _PROFILES))}
    if len(tops) < len(answers):
        return None
    outline = next(iter(answers.values())).outline
    players = labels([*map(outline.player_name, range(len(outline.shape)))], 300)
    plot = Plot("joint", "The likeliest profiles", f"Each lists the actions of {', '.join(players)}, in that order.")
    for axes, (title, top) in zip(plot.panels(len(tops)), tops.items(), strict=True):
        room = max(NAME_ROOM / len(players) - 10, 60)
        columns = [labels([outline.action_name(i, a) for a in own], room) for i, own in enumerate(top.actions.T)]
        names, chances = [" · ".join(row) for row in zip(*columns, strict=True)], top.probabilities
        if (rest := 1 - chances.sum()) >= 0.0005:
            plot.caption += (
                f" {title or 'In all'}, the {len(names)} likeliest hold {percent(1 - rest)} of the probability."
            )
            names, chances = [*names, "(all others)"], np.append(chances, rest)
        axes.set(title=title, xlabel="Probability")
        bars(axes, names, chances, percent)
    return plot


def _marginals(answers: Answers) -> Plot:
    """For a crowd: how many players take each action, going by its name and, if they are few, by their groups."""
    first = next(iter(answers.values()))
    outline, groups = first.outline, first.groups if 1 < len(first.groups) <= _MAX_GROUPS else ()
    prefixes = {i: f"{group.name}: " for group in groups for i in group.players.tolist()}
    every = [prefixes.get(i, "") + outline.action_name(i, a) for i, n in enumerate(outline.shape) for a in range(n)]
    index = {name: k for k, name in enumerate(dict.fromkeys(every))}
    positions, names = [index[name] for name in every], list(index)
    counts = np.array([np.bincount(positions, np.concatenate(answer.marginals())) for answer in answers.values()])
    shown = largest(counts.max(axis=0))
    caption = "The expected number of players who take each action." + among(len(shown), len(names), "commonest")
    rows, table = [names[k] for k in shown], counts[:, shown]
    if len(shown) < len(names):
        rows, table = [*rows, "(all others)"], np.column_stack([table, np.delete(counts, shown, axis=1).sum(axis=1)])
    return _compared(Plot("joint", "What the players do", caption), answers, "Players", rows, table.astype(float))
