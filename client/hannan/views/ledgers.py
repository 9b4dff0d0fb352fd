"""A server's learners in a list, their decisions, and what became of outcomes."""

from collections.abc import Iterator, Sequence
from typing import Any

from hannan.errors import InvalidInput
from hannan.formats.documents import Document
from hannan.model.bwk.learner import Decision, Reason
from hannan.model.online.results import Receipt
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, fields_of
from hannan.views.text import amount, counted, percent

_NO_ARM = {
    Reason.SKIP: "skip this round, to keep the budgets for later",
    Reason.RESERVED: "pending decisions have reserved what is left; observe or cancel them",
    Reason.BUDGET_SPENT: "the budget is spent; top it up to go on",
    Reason.HORIZON_REACHED: "the horizon is reached; extend it to go on",
}


def summaries_view(learners: Sequence[Any]) -> Iterator[Block]:
    if not learners:
        yield Sentence("The server has no learners.")
        return
    rows = [(it.name, it.rule, f"{it.rounds:,}", f"{it.pending:,}", _most_spent(it)) for it in learners]
    yield Table("", ("Learner", "Rule", "Rounds", "Pending", "Spent of its fullest budget"), "<<>><", rows)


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
        yield Sentence("That decision was settled before, so nothing changed.", Tone.DOUBT)
        return
    yield Sentence(done + " The decision had expired by then." * receipt.late)
    if receipt.out_of_bounds:
        yield Sentence("It exceeds what its arm declared, and was recorded in full.", Tone.DOUBT)


def receipts_view(places: Sequence[str], receipts: Sequence[Receipt | InvalidInput]) -> Iterator[Block]:
    taken = [it for it in receipts if isinstance(it, Receipt)]
    errors = [(place, str(it)) for place, it in zip(places, receipts, strict=True) if not isinstance(it, Receipt)]
    counts = {
        "late": sum(it.late for it in taken),
        "out of bounds": sum(it.out_of_bounds for it in taken),
        "settled before": sum(not it.counted for it in taken),
        "refused": len(errors),
    }
    notes = "".join(f"; {count:,} {words}" for words, count in counts.items() if count)
    yield Sentence(f"Counted {sum(it.counted for it in taken):,} of {counted(len(receipts), 'outcome')}{notes}.")
    if errors:
        yield Table("", ("", ""), "<<", errors[:MAX_ROWS], max(len(errors) - MAX_ROWS, 0))


def receipts_document(receipts: Sequence[Receipt | InvalidInput]) -> Document:
    return {"receipts": [fields_of(it) if isinstance(it, Receipt) else {"error": str(it)} for it in receipts]}


def _choice(decision: Any, names: Sequence[str] | None) -> str:
    chance = "" if decision.probability is None else f", drawn with chance {percent(decision.probability)}"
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
