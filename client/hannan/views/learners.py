"""Live learners: their state, a server's list of them, their decisions, and what became of outcomes."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import Document
from hannan.model.bwk.learner import Decision, LearnerState, Reason
from hannan.model.online.results import Receipt, State
from hannan.model.words import counted
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, fields_of, headline, largest
from hannan.views.budgets import arm_name, resource_name
from hannan.views.text import amount, listed, percent

UNLIKE_REQUESTS = "Each arm gets the requests that suit it, so these means do not say which arm is better."


def state_view(state: LearnerState | State, name: str = "") -> Iterator[Block]:
    who = name or "The learner"
    return _budgeted(state, who) if isinstance(state, LearnerState) else _online(state, who)


def state_document(state: LearnerState | State) -> Document:
    return fields_of(state) | ({"overdrawn": state.overdrawn} if isinstance(state, LearnerState) else {})


def _budgeted(state: LearnerState, who: str) -> Iterator[Block]:
    if overdrawn := [resource_name(state, i) for i, over in enumerate(state.overdrawn) if over]:
        yield Sentence(
            f"Overdrawn: {listed(overdrawn)}. Outcomes exceeded their declared maximum, or the budget was cut.",
            Tone.BAD,
        )
    rounds = f"{state.rounds:,} of {state.horizon:,} rounds" if state.horizon else counted(state.rounds, "round")
    yield from headline(f"{who} has earned {amount(state.reward)} in {rounds}.")
    if state.period_start is not None and state.period_end is not None:
        start, end = (
            f"{datetime.fromtimestamp(it, UTC):%Y-%m-%d %H:%M}" for it in (state.period_start, state.period_end)
        )
        yield Sentence(f"The budgets are for {start} to {end} UTC, of which {percent(state.elapsed)} has gone.")
    counts = {"pending": state.pending, "expired": state.expired, "out of bounds": state.out_of_bounds}
    counts["with no reward known"] = int((state.pulls - state.rated).sum())
    decisions = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count or word == "pending")
    size = f"{counted(len(state.pulls), 'arm')}, {counted(len(state.budgets), 'budget')}"
    yield Sentence(f"{state.policy} ({size}). Decisions: {int(state.pulls.sum()):,} observed, {decisions}.")
    if state.features:
        use = "affect its choices" if state.uses_features else "have not yet proved to predict an outcome"
        yield Sentence(f"Each request has {counted(state.features, 'feature')}, whose values {use}.")
    if state.retired:
        yield Sentence(f"Retired: {listed([arm_name(state, arm) for arm in state.retired])}.")

    if shown := largest(state.pace):
        figures = state.budgets, state.spent, state.reserved, state.prices
        rows = [
            (resource_name(state, i), *(amount(column[i]) for column in figures), f"{state.pace[i]:,.2f}")
            for i in shown
        ]
        headings = "Resource", "Budget", "Spent", "Reserved", "Shadow price", "Pace (1 is even)"
        yield Table("", headings, "<>>>>>", rows, len(state.budgets) - len(shown))
    if tried := int(np.count_nonzero(state.pulls)):
        top = np.argsort(-state.pulls, kind="stable")[: min(tried, MAX_ROWS)]
        means = [amount(state.mean_rewards[arm], 4) if state.rated[arm] else "not known" for arm in top]
        rows = [(arm_name(state, arm), f"{state.pulls[arm]:,}", mean) for arm, mean in zip(top, means, strict=True)]
        yield Table("", ("Arm", "Pulls", "Mean reward"), "<>>", rows, tried - len(top))
        if state.uses_features:
            yield Sentence(UNLIKE_REQUESTS)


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
    yield Table("", ("Action", "Next probability"), ">>", rows, len(state.strategy) - len(rows))


_NO_ARM = {
    Reason.SKIP: "skip this round, to keep the budgets for later",
    Reason.RESERVED: "pending decisions have reserved what is left; observe or cancel them",
    Reason.BUDGET_SPENT: "the budget is spent; top it up, or wait for its next period",
    Reason.HORIZON_REACHED: "the horizon or the end time is reached; a horizon can be extended",
    Reason.NONE_ALLOWED: "every arm is retired, or barred for this request",
}


def summaries_view(learners: Sequence[Any]) -> Iterator[Block]:
    if not learners:
        yield Sentence("The server has no learners.")
        return
    rows = [(it.name, it.rule, f"{it.rounds:,}", f"{it.pending:,}", _most_spent(it)) for it in learners]
    yield Table("", ("Learner", "Rule", "Rounds", "Pending", "Most used budget"), "<<>><", rows)


def summaries_document(learners: Sequence[Any]) -> Document:
    return {"learners": [fields_of(it) | {"created": it.created.isoformat()} for it in learners]}


def decisions_view(decisions: Sequence[Any], names: Sequence[str] | None) -> Iterator[Block]:
    """All of them, since each awaits an outcome."""
    if decisions:
        yield Table("", ("Id", "Decision"), "><", [(str(it.id or ""), _choice(it, names)) for it in decisions])


def decision_document(decision: Any, names: Sequence[str] | None) -> Document:
    document = fields_of(decision, "issuer")
    return document | {"arm_name": None if decision.arm is None else names[decision.arm]} if names else document


def receipt_view(receipt: Receipt, done: str) -> Iterator[Block]:
    if not receipt.counted:
        yield Sentence("That was reported before, so nothing changed.", Tone.DOUBT)
        return
    yield Sentence(done + " The decision had expired by then." * receipt.late)
    if receipt.out_of_bounds:
        yield Sentence("It exceeds the arm's declared maximum, and was recorded in full.", Tone.DOUBT)


def receipts_view(places: Sequence[str], receipts: Sequence[Receipt | InvalidInput], noun: str) -> Iterator[Block]:
    taken = [it for it in receipts if isinstance(it, Receipt)]
    errors = [(place, str(it)) for place, it in zip(places, receipts, strict=True) if not isinstance(it, Receipt)]
    counts = {
        "late": sum(it.late for it in taken),
        "out of bounds": sum(it.out_of_bounds for it in taken),
        "settled before" if noun == "outcome" else "added before": sum(not it.counted for it in taken),
        "refused": len(errors),
    }
    notes = "".join(f"; {count:,} {words}" for words, count in counts.items() if count)
    yield Sentence(f"Counted {sum(it.counted for it in taken):,} of {counted(len(receipts), noun)}{notes}.")
    if errors:
        yield Table("", ("", ""), "<<", errors[:MAX_ROWS], max(len(errors) - MAX_ROWS, 0))


def receipts_document(receipts: Sequence[Receipt | InvalidInput]) -> Document:
    return {"receipts": [fields_of(it) if isinstance(it, Receipt) else {"error": str(it)} for it in receipts]}


def _choice(decision: Any, names: Sequence[str] | None) -> str:
    chance = "" if decision.probability in (None, 1) else f", drawn with chance {percent(decision.probability)}"
    if not isinstance(decision, Decision):
        return f"action {decision.action}{chance}"
    if decision.arm is None:
        return f"no arm: {_NO_ARM[decision.reason or Reason.SKIP]}"
    return f"arm {decision.arm}{f' ({names[decision.arm]})' if names else ''}{chance}"


def _most_spent(learner: Any) -> str:
    spent, budgets = learner.spent.tolist(), learner.budgets.tolist()
    if not budgets:
        return ""
    i = max(range(len(budgets)), key=lambda i: spent[i] / budgets[i] if budgets[i] else 0)
    return f"{amount(spent[i])} of {amount(budgets[i])} {learner.resources[i] if learner.resources else ''}"
