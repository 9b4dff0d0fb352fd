"""A live learner's state."""

from collections.abc import Iterator

import numpy as np

from hannan.formats.documents import Document
from hannan.model.bwk.learner import LearnerState
from hannan.model.online.results import State
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, fields_of, headline, largest
from hannan.views.budgets import arm_name, resource_name
from hannan.views.text import amount, counted, listed, percent


def state_view(state: LearnerState | State, name: str = "") -> Iterator[Block]:
    who = name or "The learner"
    return _budgeted(state, who) if isinstance(state, LearnerState) else _online(state, who)


def state_document(state: LearnerState | State) -> Document:
    return fields_of(state) | ({"overdrawn": state.overdrawn} if isinstance(state, LearnerState) else {})


def _budgeted(state: LearnerState, who: str) -> Iterator[Block]:
    if overdrawn := [resource_name(state, i) for i, over in enumerate(state.overdrawn) if over]:
        yield Sentence(f"Outcomes beyond what their arms declared have overdrawn {listed(overdrawn)}.", Tone.BAD)
    yield from headline(f"{who} has earned {amount(state.reward)} in {state.rounds:,} of {state.horizon:,} rounds.")
    counts = {"pending": state.pending, "expired": state.expired, "out of bounds": state.out_of_bounds}
    decisions = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count or word == "pending")
    size = f"{counted(len(state.pulls), 'arm')}, {counted(len(state.budgets), 'budget')}"
    yield Sentence(f"{state.policy} ({size}). Decisions: {int(state.pulls.sum()):,} observed, {decisions}.")

    if shown := largest(state.pace):
        figures = state.budgets, state.spent, state.reserved, state.prices
        rows = [
            (resource_name(state, i), *(amount(column[i]) for column in figures), f"{state.pace[i]:,.2f}")
            for i in shown
        ]
        headings = "Resource", "Budget", "Spent", "Reserved", "Price a unit", "Pace (1 is even)"
        yield Table("", headings, "<>>>>>", rows, len(state.budgets) - len(shown))
    if tried := int(np.count_nonzero(state.pulls)):
        top = np.argsort(-state.pulls, kind="stable")[: min(tried, MAX_ROWS)]
        rows = [(arm_name(state, arm), f"{state.pulls[arm]:,}", amount(state.mean_rewards[arm], 4)) for arm in top]
        yield Table("", ("Arm", "Pulls", "Mean reward"), "<>>", rows, tried - len(top))


def _online(state: State, who: str) -> Iterator[Block]:
    if state.rounds:
        paid = f"{who} has paid {amount(state.cost, 4)} a round over {counted(state.rounds, 'round')}"
        regret = f"its regret to action {state.best_action}, the best in hindsight, is {amount(state.regret, 3)}"
        yield from headline(f"{paid}: {regret}, and the proved bound is {amount(state.bound, 3)}.")
    else:
        yield from headline(f"{who} has observed nothing yet.")
    size = f"{counted(len(state.strategy), 'action')}, numbered from 0"
    expired = f", {state.expired:,} expired" if state.expired else ""
    yield Sentence(f"{state.algorithm} ({size}). Decisions: {state.pending:,} pending{expired}.")
    rows = [(str(action), percent(state.strategy[action])) for action in largest(state.strategy)]
    yield Table("", ("Action", "Chance next"), ">>", rows, len(state.strategy) - len(rows))
