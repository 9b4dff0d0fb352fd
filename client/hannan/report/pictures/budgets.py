"""OPT_LP and simulations: the arm mix, the budgets' use and prices, and regret."""

from collections.abc import Iterator, Mapping

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.bwk.results import Result, Simulation
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import COLOURS, GREY, INK, Plot, among
from hannan.report.pictures.convergence import gap_by_round, own_caption
from hannan.report.pictures.curves import quality_by_cost
from hannan.report.pictures.labels import labels
from hannan.report.pictures.marks import MAX_BARS, bars
from hannan.views.blocks import largest
from hannan.views.budgets import SKIP, Named, arm_name, performance_names, resource_name
from hannan.views.text import amount, counted, percent

_MAX_PANELS = 6
_MAX_ARMS = 12
_VISIBLE = 5e-4  # a share of the rounds


def result_plots(result: Result) -> Iterator[Plot]:
    caption = "The share of the rounds that each arm gets."
    yield mix(result, "The best mix of arms", caption, {"": result.distribution}, SKIP, MAX_BARS)
    if shown := largest(use := shares_of(result.use, result.budgets)):
        caption = "The share of each budget that the mix is expected to use." + among(len(shown), len(use), "most used")
        plot = Plot("budgets", "Budget use", caption)
        names = [resource_name(result, i) for i in shown]
        bars(plot.add_subplot(xlabel="Share of the budget"), names, use[shown], percent, reach=1)
        yield plot
    yield from prices(result, "The reward that one more unit of each budget would bring.")
    yield from gap_by_round(
        {result.algorithm: result.trace}, result.tolerance, own_caption(result.trace, result.finish)
    )


def simulation_plots(simulation: Simulation) -> Iterator[Plot]:
    if not len(simulation.rewards):
        return
    if simulation.curve and len(simulation.curve.budgets):
        yield quality_by_cost(simulation, simulation.curve)
    yield _regret(simulation)
    yield from _pace(simulation)
    mixes = {policy.policy: policy.pulls / simulation.horizon for policy in simulation.policies}
    program = "the best mix that ignores features" if simulation.is_table else "the linear program's solution"
    caption = f"The share of the rounds that each arm got, beside its share in {program}."
    mixes["Best mix" if simulation.is_table else "LP"] = simulation.lp_distribution
    yield mix(simulation, "The mix of arms", caption, mixes, "(skipped or stopped)")
    gainer = program if simulation.is_table else "OPT_LP"
    yield from prices(simulation, f"The reward that one more unit of each budget would add to {gainer}.")


def shares_of(amounts: Floats, budgets: Floats) -> Floats:
    return amounts / np.where(budgets > 0, budgets, 1)


def prices(answer: Named, caption: str) -> Iterator[Plot]:
    if shown := largest(answer.prices):
        caption += " A budget with some to spare is worth 0." + among(len(shown), len(answer.prices), "highest")
        plot = Plot("prices", "Resource prices", caption)
        names = [resource_name(answer, i) for i in shown]
        bars(plot.add_subplot(xlabel="Shadow price"), names, answer.prices[shown], lambda price: amount(price, 4))
        yield plot


def mix(
    answer: Named,
    heading: str,
    caption: str,
    mixes: Mapping[str, Floats],
    idle: str,
    most: int = _MAX_ARMS,
    waiting: Mapping[str, float] | None = None,
) -> Plot:
    """Bars that add up to all the rounds, for each of `mixes`. The last of several is the optimum, in grey.

    `waiting` has the first mix's rounds that had an arm but no outcome, and `idle` names whatever rounds remain.
    """
    table = np.array(list(mixes.values()))
    greatest = table.max(axis=0)
    shown = canvas.top(greatest, min(most, int(np.count_nonzero(greatest > _VISIBLE * greatest.max()))))
    rows = [(arm_name(answer, arm), table[:, arm]) for arm in shown]
    if others := int(np.count_nonzero(greatest)) - len(shown):
        rows.append((f"({counted(others, 'other arm')})", np.delete(table, shown, axis=1).sum(axis=1)))
    rows += [(name, share * np.eye(len(table))[0]) for name, share in (waiting or {}).items() if share]
    if (rest := 1 - sum((shares for _, shares in rows), np.zeros(len(table)))).max() > 1e-6:
        rows.append((idle, rest * (rest > 1e-6)))
    plot = Plot("mix", heading, caption)
    axes, (names, shares) = plot.add_subplot(xlabel="Share of rounds"), zip(*rows, strict=True)
    colours = [*map(_colour, range(max(len(mixes) - 1, 1))), GREY]
    bars(axes, names, dict(zip(mixes, np.transpose(shares), strict=True)), percent, colours)
    if len(mixes) > 1:
        plot.key(axes)
    return plot


def _colour(policy: int) -> str:
    return COLOURS[policy % len(COLOURS)]


def _regret(simulation: Simulation) -> Plot:
    caption = "How far the reward so far is behind OPT_LP earned at an even pace; lower is better. "
    caption += "A policy that spends early runs ahead, below 0, and pays for it later."
    caption += " Bands are 95% intervals for the mean." * (len(simulation.rewards) > 1)
    plot = Plot("regret", "Regret by round", caption, 240)
    axes = plot.add_subplot(xlabel="Round", ylabel="Regret", xlim=(0, simulation.horizon))
    rounds = np.append(0, simulation.checkpoints)
    lines = [(policy, policy.policy, _colour(k), "-") for k, policy in enumerate(simulation.policies)]
    baseline = performance_names(simulation)[-1].replace("*", " (knows the means)")
    for policy, name, colour, dashes in [*lines, (simulation.lp_policy, baseline, GREY, "--")]:
        regret = np.append(0, simulation.regret_by_round(policy))
        axes.plot(rounds, regret, dashes, color=colour, label=name)
        if policy.earned_margins is not None:
            margins = np.append(0, policy.earned_margins)
            axes.fill_between(rounds, regret - margins, regret + margins, color=colour, alpha=0.2, linewidth=0)
    canvas.as_counts(axes.xaxis)
    axes.yaxis.set_major_formatter(lambda value, _: amount(value))
    axes.grid()
    plot.key(axes)
    return plot


def _pace(simulation: Simulation) -> Iterator[Plot]:
    used = np.array([shares_of(policy.spent, simulation.budgets) for policy in simulation.policies])
    if not (shown := largest(used[:, -1].max(axis=0), _MAX_PANELS)):
        return
    caption = "The mean share of each budget spent so far. Above the diagonal, it is on course to run out early."
    caption += among(len(shown), len(simulation.budgets), "most used budgets")
    plot = Plot("budgets", "Budget use against an even pace", caption, 30 + 140 * len(shown))
    titles = labels([resource_name(simulation, i) for i in shown], canvas.TITLE_ROOM)
    rounds = np.append(0, simulation.checkpoints)
    for axes, resource, title in zip(plot.panels(len(shown)), shown, titles, strict=True):
        for k, policy in enumerate(simulation.policies):
            axes.plot(rounds, np.append(0, used[k, :, resource]), color=_colour(k), label=policy.policy)
        axes.plot((0, simulation.horizon), (0, 1), ":", color=INK, label="Even pace")
        axes.set(title=title, ylim=(0, 1.04))
        canvas.as_counts(axes.xaxis)
        canvas.as_percent(axes.yaxis)
        axes.grid()
    axes.set_xlabel("Round")
    plot.key(axes)
    yield plot
