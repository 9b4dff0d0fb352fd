"""Quality against cost, over a sweep of budgets."""

import numpy as np

from hannan.model.bwk.results import Curve, Simulation
from hannan.report.pictures import canvas
from hannan.report.pictures.canvas import COLOURS, GREY, INK, Plot, label
from hannan.views.budgets import arm_name, optimum_name, performance_names, resource_name
from hannan.views.text import amount

_MAX_ARMS = 12


def quality_by_cost(simulation: Simulation, curve: Curve) -> Plot:
    caption = "What each budget buys, a round; higher and further left is better. A diamond is one arm with no budget."
    plot, rounds = Plot("curve", "Quality against cost", caption, 4.4), simulation.horizon
    axes = plot.add_subplot(xlabel=f"Spent a round ({label(resource_name(simulation, 0))})", ylabel="Reward a round")
    names = [name.removesuffix("*") for name in performance_names(simulation)]
    for k in range(len(simulation.policies)):
        axes.plot(curve.spent[k] / rounds, curve.rewards[k] / rounds, "o-", color=COLOURS[k % 5], ms=4, label=names[k])
    axes.plot(curve.spent[-1] / rounds, curve.rewards[-1] / rounds, "--", color=GREY, label=names[-1])
    axes.plot(curve.lp_spent / rounds, curve.opt_lp / rounds, ".:", color=INK, label=optimum_name(simulation))
    for arm in canvas.top(curve.arm_rewards, _MAX_ARMS):
        place = curve.arm_spent[arm] / rounds, curve.arm_rewards[arm] / rounds
        axes.plot(*place, "D", color=INK, ms=4)
        name = label(arm_name(simulation, arm), 20)
        axes.annotate(name, place, xytext=(4, -10), textcoords="offset points", fontsize=8.5)
    axes.margins(x=0.15, y=0.08)
    axes.set_xlim(left=-0.02 * np.max(axes.get_xlim()))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: amount(value))
    axes.grid()
    plot.key(axes)
    return plot
