"""Quality against cost, over a sweep of budgets."""

import numpy as np

from hannan.model.bwk.results import Curve, Simulation
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import COLOURS, GREY, INK, Plot, among
from hannan.report.pictures.labels import label, labels
from hannan.views.budgets import arm_name, optimum_name, performance_names, resource_name
from hannan.views.text import amount

_MARKERS = "Ds^vP*Xp"  # one for each arm that is shown


def quality_by_cost(simulation: Simulation, curve: Curve) -> Plot:
    arms = canvas.top(curve.arm_rewards, len(_MARKERS))
    caption = "The reward and the spending at each budget; higher and further left is better."
    caption += " A hollow mark is one arm alone, with no budget."
    caption += among(len(arms), len(curve.arm_rewards), "arms that earn most")
    plot, rounds = Plot("curve", "Quality against cost", caption, 260), simulation.horizon
    axes = plot.add_subplot(
        xlabel=f"Spent per round ({label(resource_name(simulation, 0), 130)})", ylabel="Reward per round"
    )
    names = [name.removesuffix("*") for name in performance_names(simulation)]
    for k in range(len(simulation.policies)):
        axes.plot(curve.spent[k] / rounds, curve.rewards[k] / rounds, "o-", color=COLOURS[k % 5], ms=4, label=names[k])
    axes.plot(curve.spent[-1] / rounds, curve.rewards[-1] / rounds, "--", color=GREY, label=names[-1])
    axes.plot(curve.lp_spent / rounds, curve.opt_lp / rounds, ".:", color=INK, label=optimum_name(simulation))
    alone = labels([arm_name(simulation, arm) for arm in arms], 250)
    for arm, name, marker in zip(arms, alone, _MARKERS, strict=False):
        place = curve.arm_spent[arm] / rounds, curve.arm_rewards[arm] / rounds
        axes.plot(*place, marker, color=INK, fillstyle="none", ms=7, label=f" {name}")  # a legend drops "_name"
    axes.margins(x=0.06, y=0.08)
    axes.set_xlim(left=-0.02 * np.max(axes.get_xlim()))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: amount(value))
    axes.grid()
    plot.key(axes)
    return plot
