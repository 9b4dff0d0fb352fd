"""A live learner's state."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from hannan.model.bwk.instance import from_means
from hannan.model.bwk.learner import LearnerState
from hannan.model.online.results import State
from hannan.report.pictures import canvas
from hannan.report.pictures.budgets import mix_against_lp, prices, shares_of
from hannan.report.pictures.canvas import BLUE, INK, ORANGE, Plot, among, height_for
from hannan.views.blocks import largest
from hannan.views.budgets import arm_name, resource_name
from hannan.views.learners import UNLIKE_REQUESTS
from hannan.views.text import percent


def budgeted_plots(state: LearnerState, solver: Any) -> Iterator[Plot]:
    spent, reserved = shares_of(state.spent, state.budgets), shares_of(state.reserved, state.budgets)
    if shown := largest(spent + reserved):
        caption = "A bar that passes the line is on course to run out early."
        caption += among(len(shown), len(spent), "fullest budgets")
        plot = Plot("budgets", "Budget use against an even pace", caption, height_for(len(shown)) + 0.4)
        axes, rows = plot.add_subplot(xlabel="Share of the budget"), range(len(shown))
        axes.barh(rows, spent[shown], 0.68, color=BLUE, label="Spent")
        axes.barh(rows, reserved[shown], 0.68, spent[shown], color=ORANGE, label="Reserved")
        pace = "Even pace" if math.isclose(state.planned, state.elapsed) else "The plan"
        axes.axvline(state.planned, color=INK, linestyle=":", label=pace)
        axes.set_xlim(0, 1.02 * max(1, (spent + reserved).max()))
        canvas.name_rows(axes, [resource_name(state, i) for i in shown])
        canvas.as_percent(axes.xaxis)
        plot.key(axes)
        yield plot
    if not state.pulls.any():
        return

    if state.horizon and state.rounds and not state.uses_features:  # or else the means are of unlike requests
        rewards = state.mean_rewards.copy()
        rewards[list(state.retired)] = 0
        best = solver.solve(from_means(rewards, state.mean_consumption, state.budgets, state.horizon)).distribution
        caption = (
            "The share of the rounds that each arm was seen in, beside the best mix if the means so far were true."
        )
        yield mix_against_lp(state, {"So far": state.pulls / max(state.rounds, state.pulls.sum())}, best, caption)

    tried = int(np.count_nonzero(state.pulls))
    shown = largest(state.pulls.astype(float), min(tried, canvas.MAX_BARS))
    caption = "The mean of the rewards seen, with the number of pulls behind it."
    caption += f" {UNLIKE_REQUESTS}" * state.uses_features
    plot = Plot("rewards", "Reward a pull", caption + among(len(shown), tried, "pulled most"), height_for(len(shown)))
    names = [f"{canvas.label(arm_name(state, arm))}  ({state.pulls[arm]:,})" for arm in shown]
    canvas.bars(plot.add_subplot(xlabel="Mean reward"), names, state.mean_rewards[shown], width=60)
    yield plot
    yield from prices(state, "The reward that the policy takes one more unit of each budget to be worth.")


def online_plots(state: State) -> Iterator[Plot]:
    if state.rounds:
        caption = "The average cost paid above that of the best fixed action in hindsight."
        plot = Plot("regret", "Regret beside the proved bound", caption, height_for(2))
        canvas.bars(plot.add_subplot(xlabel="Cost a round"), ["Regret", "Bound"], np.array([state.regret, state.bound]))
        yield plot
    shown = largest(state.strategy)
    caption = "The chance that each action has next." + among(len(shown), len(state.strategy), "likeliest")
    plot = Plot("strategy", "The strategy", caption, height_for(len(shown)))
    axes = plot.add_subplot(xlabel="Chance")
    canvas.bars(axes, [f"action {action}" for action in shown], state.strategy[shown], percent)
    canvas.as_percent(axes.xaxis)
    yield plot
