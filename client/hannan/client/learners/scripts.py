"""The handles' methods, each written once: check the arguments as the library does, and say what to send."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from hannan import bwk, online
from hannan.client.learners import spreadsheet
from hannan.client.learners.calls import ChangeKeywords, Script, change, download, read
from hannan.errors import InvalidInput
from hannan.formats.files import FilePath, saving
from hannan.live.pending import reference
from hannan.model import validate
from hannan.model.arrays import Floats, as_floats
from hannan.model.bwk.learner import checked_amounts, checked_reward
from hannan.model.online.options import feedback
from hannan.model.online.results import Receipt, each_alone
from hannan.wire import learners as wire
from hannan.wire.forms import Fields

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Outcomes = Iterable[Sequence[Any]]
Receipts = list[Receipt | InvalidInput]


def cancel(
    name: str, decision: bwk.Decision | online.Decision | int, **call: Unpack[ChangeKeywords]
) -> Script[Receipt]:
    """Say that a decision was never acted on."""
    return wire.decode_receipt((yield change("Cancel", name, _naming(decision), **call)))


def expire(name: str, **call: Unpack[ChangeKeywords]) -> Script[list[int]]:
    """Expire the overdue decisions, and return their ids. Every other method does this first too."""
    return list((yield change("Expire", name, {}, **call)).decisions)


def snapshot(name: str, *, timeout: float | None = None) -> Script[bytes]:
    """The whole state, from which `Learner.restore` makes a copy in this process."""
    data = io.BytesIO()
    yield download("Snapshot", data.write, timeout, name=name)
    return data.getvalue()


def save(name: str, path: FilePath, *, timeout: float | None = None) -> Script[None]:
    """Write a snapshot to a file here, whole or not at all."""
    with saving(path) as file:
        yield download("Snapshot", file.write, timeout, name=name)


def export(name: str, path: FilePath, *, timeout: float | None = None) -> Script[range]:
    """Write the log of decisions to a CSV file here, whole or not at all. Returns the ids that it holds."""
    sheet = spreadsheet.LogSheet((yield read("GetLearner", timeout, name=name)))
    first, last, token = 0, 0, None
    with saving(path) as file:
        file.write(sheet.heading())
        while token != "":
            page = yield read("ListDecisions", timeout, name=name, page_token=token)
            file.write(sheet.rows(page.decisions))
            if page.decisions:
                first, last = first or page.decisions[0].id, page.decisions[-1].id
            token = page.next_page_token
    return range(first or 1, last + 1)


def bwk_decide(name: str, **call: Unpack[ChangeKeywords]) -> Script[bwk.Decision]:
    """Play a round. An arm's greatest consumption stays reserved until `observe` or `cancel`."""
    return wire.bwk_decision((yield change("Decide", name, {}, **call)))


def bwk_decide_batch(name: str, count: int, **call: Unpack[ChangeKeywords]) -> Script[list[bwk.Decision]]:
    """That many rounds, in one call and one commit."""
    return list(map(wire.bwk_decision, (yield from _decide_batch(name, count, call))))


def bwk_observe(
    name: str, decision: bwk.Decision | int, reward: float, consumption: ArrayLike = (), **call: Unpack[ChangeKeywords]
) -> Script[Receipt]:
    """Report the outcome of a decision, or of its id. Only the first report counts."""
    outcome = _earned(decision, reward, consumption)
    return wire.decode_receipt((yield change("Observe", name, {"outcome": outcome}, **call)))


def bwk_observe_batch(name: str, outcomes: Outcomes, **call: Unpack[ChangeKeywords]) -> Script[Receipts]:
    """Report (decision, reward, consumption) items. A bad one gives its error, and the rest still count."""
    return _observe_batch(name, _earned, outcomes, call)


def top_up(name: str, amounts: ArrayLike, **call: Unpack[ChangeKeywords]) -> Script[None]:
    """Add an amount to each budget."""
    yield change("TopUp", name, {"amounts": checked_amounts(amounts, None, "amounts")}, **call)


def extend(name: str, rounds: int, **call: Unpack[ChangeKeywords]) -> Script[None]:
    """Add rounds to the horizon."""
    yield change("Extend", name, {"rounds": validate.count(rounds, "rounds")}, **call)


def bwk_state(name: str, *, timeout: float | None = None) -> Script[bwk.LearnerState]:
    """The accounts, the prices and each arm's estimates, as they stand."""
    return _state(name, timeout)


def online_decide(name: str, **call: Unpack[ChangeKeywords]) -> Script[online.Decision]:
    """Draw an action."""
    return wire.online_decision((yield change("Decide", name, {}, **call)))


def online_decide_batch(name: str, count: int, **call: Unpack[ChangeKeywords]) -> Script[list[online.Decision]]:
    """That many draws, in one call and one commit."""
    return list(map(wire.online_decision, (yield from _decide_batch(name, count, call))))


def online_observe(
    name: str,
    decision: online.Decision | int,
    costs: ArrayLike | None = None,
    *,
    cost: float | None = None,
    **call: Unpack[ChangeKeywords],
) -> Script[Receipt]:
    """Report every action's `costs` or, for exp3, the one `cost` paid. Only the first report counts."""
    return wire.decode_receipt((yield change("Observe", name, {"outcome": _paid(decision, costs, cost)}, **call)))


def online_observe_batch(name: str, outcomes: Outcomes, **call: Unpack[ChangeKeywords]) -> Script[Receipts]:
    """Report (decision, costs) or (decision, cost) items. A bad one gives its error, and the rest still count."""
    return _observe_batch(name, lambda decision, *outcome: _paid(decision, **feedback(*outcome)), outcomes, call)


def update(name: str, costs: ArrayLike, **call: Unpack[ChangeKeywords]) -> Script[None]:
    """Report every action's cost against `strategy`, with no action drawn."""
    yield change("Update", name, {"costs": as_floats(costs, "costs", 1).tolist()}, **call)


def online_state(name: str, *, timeout: float | None = None) -> Script[online.State]:
    """The regret so far, beside its bound."""
    return _state(name, timeout)


def strategy(name: str) -> Script[Floats]:
    """The distribution that the next action will be drawn from."""
    return (yield from online_state(name)).strategy


def _state(name: str, timeout: float | None) -> Script[Any]:
    return wire.decode_state((yield read("GetLearner", timeout, name=name)))


def _decide_batch(name: str, count: int, call: ChangeKeywords) -> Script[Iterable[Any]]:
    response = yield change("BatchDecide", name, {"count": validate.count(count, "count")}, **call)
    return list(response.decisions)


def _observe_batch(
    name: str, encode: Callable[..., Fields], outcomes: Outcomes, call: ChangeKeywords
) -> Script[Receipts]:
    items = each_alone(encode, outcomes)
    sent = [item for item in items if not isinstance(item, InvalidInput)]
    receipts = iter(wire.decode_receipts((yield change("BatchObserve", name, {"outcomes": sent}, **call)).receipts))
    return [item if isinstance(item, InvalidInput) else next(receipts) for item in items]


def _naming(decision: object) -> Fields:
    number, issuer = reference(decision)
    return {"decision": number, "issuer": issuer}


def _earned(decision: object, reward: object, consumption: object = ()) -> Fields:
    fields = _naming(decision)
    fields["reward"], fields["consumption"] = checked_reward(reward), checked_amounts(consumption, None, "consumption")
    return fields


def _paid(decision: object, costs: object = None, cost: object = None) -> Fields:
    return _naming(decision) | {
        "costs": None if costs is None else as_floats(costs, "costs", 1).tolist(),
        "cost": None if cost is None else float(as_floats(cost, "cost", 0)),
    }
