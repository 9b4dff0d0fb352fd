"""A live learner's state, its log, and estimates from that."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.bwk.instance import from_means
from hannan.model.bwk.learner import LearnerState
from hannan.model.bwk.logs import Evaluation, Log
from hannan.model.online.results import State
from hannan.report.pictures import canvas
from hannan.report.pictures.budgets import mix, prices, shares_of
from hannan.report.pictures.canvas import BLUE, INK, ORANGE, Plot, among
from hannan.report.pictures.labels import labels
from hannan.report.pictures.marks import MAX_BARS, NAME_ROOM, bars, name_rows
from hannan.views import evaluations
from hannan.views.blocks import largest
from hannan.views.budgets import arm_name, resource_name
from hannan.views.learners import UNLIKE_REQUESTS
from hannan.views.text import percent

_MAX_RESOURCES = 6


def budgeted_plots(state: LearnerState, solver: Any) -> Iterator[Plot]:
    spent, reserved = shares_of(state.spent, state.budgets), shares_of(state.reserved, state.budgets)
    if shown := largest(spent + reserved):
        caption = "A budget whose spending passes the mark is on course to run out early."
        caption += among(len(shown), len(spent), "most used budgets")
        plot = Plot("budgets", "Budget use against an even pace", caption)
        axes, rows = plot.add_subplot(xlabel="Share of the budget"), range(len(shown))
        depth, _ = name_rows(axes, [resource_name(state, i) for i in shown])
        axes.barh(rows, spent[shown], depth, color=BLUE, label="Spent")
        axes.barh(rows, reserved[shown], depth, spent[shown], color=ORANGE, label="Reserved")
        pace = "Even pace" if math.isclose(state.planned, state.elapsed) else "The plan"
        axes.plot([state.planned] * len(shown), rows, "|", color=INK, ms=19, mew=2, label=pace, clip_on=False)
        axes.set_xlim(0, 1.02 * max(1, (spent + reserved).max()))
        canvas.as_percent(axes.xaxis)
        plot.key(axes)
        yield plot
    if not state.pulls.any():
        return

    if state.horizon and state.rounds and not state.uses_features:  # or else the means are of unlike requests
        rewards = state.mean_rewards.copy()
        rewards[list(state.retired)] = 0
        best = solver.solve(from_means(rewards, state.mean_consumption, state.budgets, state.horizon)).distribution
        caption = "The share of the rounds that each arm got, beside the best mix if the means so far were true."
        waiting = {"(outcome pending)": state.pending, "(expired)": state.expired}
        rounds = max(state.rounds, state.pulls.sum() + sum(waiting.values()))
        mixes, shares = {"So far": state.pulls / rounds, "LP": best}, {name: n / rounds for name, n in waiting.items()}
        yield mix(state, "The mix of arms", caption, mixes, "(skipped or cancelled)", waiting=shares)

    names = [arm_name(state, arm) for arm in range(len(state.pulls))]
    plot = _rewards(names, state.pulls, np.where(state.rated > 0, state.mean_rewards, np.nan))
    plot.caption += f" {UNLIKE_REQUESTS}" * state.uses_features
    yield plot
    yield from prices(state, "The reward that the policy takes one more unit of each budget to be worth.")


def log_plots(log: Log) -> Iterator[Plot]:
    names, pulls, _, means = evaluations.by_arm(log)
    if pulls.any():
        yield _rewards(names, pulls, means)


def _rewards(names: Sequence[str], pulls: Ints, means: Floats) -> Plot:
    tried = int(np.count_nonzero(pulls))
    shown = largest(pulls.astype(float), min(tried, MAX_BARS))
    caption = "The mean of each arm's known rewards, with its number of pulls in brackets."
    plot = Plot("rewards", "Reward per pull", caption + among(len(shown), tried, "pulled most"))
    fitted = labels([names[arm] for arm in shown], NAME_ROOM - 80)
    counted = [f"{name} ({pulls[arm]:,})" for name, arm in zip(fitted, shown, strict=True)]
    bars(plot.add_subplot(xlabel="Mean reward"), counted, means[shown])
    return plot


def estimates(result: Evaluation) -> Plot:
    """A panel for the reward and one for each resource, since each has its own units."""
    resources = evaluations.resource_names(result)
    titles = labels(["Reward", *(f"Use of {name}" for name in resources[:_MAX_RESOURCES])], canvas.TITLE_ROOM)
    caption = "The estimate for one round with its 95% interval, beside what the learner's own choices gave."
    caption += among(len(titles) - 1, len(resources), "first resources")
    plot = Plot("estimates", "These choices against the learner's", caption, 64 * len(titles))
    figures = zip(
        (result.reward, *result.consumption),
        (result.interval, *result.consumption_intervals),
        (result.logged_reward, *result.logged_consumption),
        strict=True,
    )
    for axes, title, (mean, interval, logged) in zip(plot.panels(len(titles)), titles, figures, strict=False):
        axes.plot(interval, (0, 0), color=BLUE)
        axes.plot(mean, 0, "o", color=BLUE, label="These choices")
        axes.plot(logged, 0, "D", color=ORANGE, label="The learner's")
        axes.set(title=title, yticks=[])
        axes.spines["left"].set_visible(False)
    plot.key(axes)
    return plot


def online_plots(state: State) -> Iterator[Plot]:
    if state.rounds:
        caption = "The average cost paid above that of the best fixed action in hindsight."
        plot = Plot("regret", "Regret beside the proved bound", caption)
        bars(plot.add_subplot(xlabel="Cost a round"), ["Regret", "Bound"], np.array([state.regret, state.bound]))
        yield plot
    shown = largest(state.strategy)
    names, chances = [f"action {action}" for action in shown], state.strategy[shown]
    if others := len(state.strategy) - len(shown):
        names, chances = [*names, f"({others:,} more)"], np.append(chances, max(1 - chances.sum(), 0))
    plot = Plot("strategy", "The strategy", "The probability of each action in the next round.")
    bars(plot.add_subplot(xlabel="Probability"), names, chances, percent)
    yield plot
