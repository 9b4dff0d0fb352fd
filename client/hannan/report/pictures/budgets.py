"""OPT_LP and simulations: the arm mix, the budgets' use and prices, and regret."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.bwk.results import Result, Simulation
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import COLOURS, GREY, INK, Plot, among, height_for, label
from hannan.report.pictures.convergence import gap_by_round, own_caption
from hannan.report.pictures.curves import quality_by_cost
from hannan.views.blocks import largest
from hannan.views.budgets import SKIP, Named, arm_name, performance_names, resource_name
from hannan.views.text import amount, percent

_MAX_PANELS = 6
_MAX_ARMS = 12


def result_plots(result: Result) -> Iterator[Plot]:
    shares, used = result.distribution, int(np.count_nonzero(result.distribution))
    shown = canvas.top(shares, min(used, canvas.MAX_BARS))
    mix = [(arm_name(result, arm), shares[arm]) for arm in shown]
    if (idle := 1 - shares.sum()) > 1e-6:
        mix.append((SKIP, idle))
    caption = "The share of the rounds that each arm gets." + among(len(shown), used, "pulled most")
    plot = Plot("mix", "The best mix of arms", caption, height_for(len(mix)))
    axes = plot.add_subplot(xlabel="Share of rounds")
    canvas.bars(axes, [name for name, _ in mix], np.array([share for _, share in mix]), percent)
    canvas.as_percent(axes.xaxis)
    yield plot

    if shown := largest(use := shares_of(result.use, result.budgets)):
        caption = "The share of each budget that the mix is expected to use." + among(len(shown), len(use), "fullest")
        plot = Plot("budgets", "Budget use", caption, height_for(len(shown)))
        axes = plot.add_subplot(xlabel="Share of the budget")
        canvas.bars(axes, [resource_name(result, i) for i in shown], use[shown], percent)
        axes.set(xlim=(0, 1.1), xticks=np.linspace(0, 1, 5))
        canvas.as_percent(axes.xaxis)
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
    yield mix_against_lp(
        simulation, mixes, simulation.lp_distribution, caption, "best mix" if simulation.is_table else "LP"
    )
    gainer = program if simulation.is_table else "OPT_LP"
    yield from prices(simulation, f"The reward that one more unit of each budget would add to {gainer}.")


def shares_of(amounts: Floats, budgets: Floats) -> Floats:
    return amounts / np.where(budgets > 0, budgets, 1)


def prices(answer: Named, caption: str) -> Iterator[Plot]:
    if shown := largest(answer.prices):
        caption += " A budget with some to spare is worth 0." + among(len(shown), len(answer.prices), "dearest")
        plot = Plot("prices", "Resource prices", caption, height_for(len(shown)))
        axes = plot.add_subplot(xlabel="Reward a unit")
        canvas.bars(axes, [resource_name(answer, i) for i in shown], answer.prices[shown], lambda p: amount(p, 4))
        yield plot


def mix_against_lp(
    answer: Named, mixes: Mapping[str, Floats], optimum: Floats, caption: str, rival: str = "LP"
) -> Plot:
    """A bar for each of `mixes` and a mark for `optimum`, on the arms that any of them favours."""
    table = np.array([*mixes.values(), optimum])
    shown = largest(table.max(axis=0), _MAX_ARMS)
    names, columns = [arm_name(answer, arm) for arm in shown], [table[:, shown]]
    if others := len(optimum) - len(shown):
        names.append(f"({others:,} more)")
        columns.append(table.sum(axis=1) - table[:, shown].sum(axis=1))
    if (idle := 1 - table.sum(axis=1)).max() > 1e-3:
        names.append("(no arm)")
        columns.append(idle)
    *played, best = np.maximum(np.column_stack(columns), 0)

    title = f"The arm mix against the {rival}'s"
    plot = Plot("mix", title, caption, 1.2 + len(names) * (0.2 + 0.07 * len(mixes)))
    axes, rows, thickness = plot.add_subplot(xlabel="Share of rounds"), np.arange(len(names)), 0.72 / len(mixes)
    for k, (name, shares) in enumerate(zip(mixes, played, strict=True)):
        axes.barh(rows - 0.36 + (k + 0.5) * thickness, shares, thickness, color=_colour(k), label=name)
    used = best > 1e-9
    axes.vlines(best[used], rows[used] - 0.45, rows[used] + 0.45, color=INK, linewidth=2, label=rival)
    canvas.name_rows(axes, names)
    canvas.as_percent(axes.xaxis)
    plot.key(axes)
    return plot


def _colour(policy: int) -> str:
    return COLOURS[policy % len(COLOURS)]


def _regret(simulation: Simulation) -> Plot:
    caption = "How far the reward so far is behind OPT_LP earned at an even pace; lower is better. "
    caption += "A policy that spends early runs ahead, below 0, and pays for it later."
    caption += " Bands are 95% intervals for the mean." * (len(simulation.rewards) > 1)
    plot = Plot("regret", "Regret by round", caption, 4)
    axes = plot.add_subplot(xlabel="Round", ylabel="Regret", xlim=(0, simulation.horizon))
    rounds = np.append(0, simulation.checkpoints)
    lines = [(policy, policy.policy, _colour(k), "-") for k, policy in enumerate(simulation.policies)]
    mix = performance_names(simulation)[-1].replace("*", " (knows the means)")
    for policy, name, colour, dashes in [*lines, (simulation.lp_policy, mix, GREY, "--")]:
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
    caption += among(len(shown), len(simulation.budgets), "fullest budgets")
    columns = 2 if len(shown) <= 4 else 3
    plot = Plot("budgets", "Budget use against an even pace", caption, 0.6 + 2.4 * math.ceil(len(shown) / columns))
    rounds = np.append(0, simulation.checkpoints)
    for axes, resource in zip(plot.panels(len(shown), columns), shown, strict=True):
        for k, policy in enumerate(simulation.policies):
            axes.plot(rounds, np.append(0, used[k, :, resource]), color=_colour(k), label=policy.policy)
        axes.plot((0, simulation.horizon), (0, 1), ":", color=INK, label="Even pace")
        axes.set(title=label(resource_name(simulation, resource), 28), xlabel="Round", ylim=(0, 1.04))
        canvas.as_counts(axes.xaxis, 3)
        canvas.as_percent(axes.yaxis)
        axes.grid()
    plot.key(axes)
    yield plot
