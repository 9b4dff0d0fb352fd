"""Learners on a server, with the methods of those in this process. Threads, or tasks, may share a handle.

A call that goes unanswered is sent again, byte for byte, so it counts once.
"""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Unpack

from hannan import bwk, online
from hannan.client.connection import Connected, Kind, Script, new_request_id, scripted
from hannan.client.decision_log import LogSheet
from hannan.client.keywords import ChangeKeywords
from hannan.client.retries import mark_in_doubt
from hannan.errors import FileName, HannanError, InvalidInput, Unavailable
from hannan.formats.files import FilePath, saving
from hannan.live.pending import reference
from hannan.model import validate
from hannan.model.arrays import as_floats
from hannan.model.bwk.arms import ArmNames, checked_arms
from hannan.model.bwk.features import Features, Request, listed_requests
from hannan.model.bwk.learner import LearnerOptions, checked_amounts, checked_past, checked_reward
from hannan.model.online.options import LearnerOptions as OnlineOptions
from hannan.model.online.options import feedback
from hannan.model.online.results import Receipt, each_alone
from hannan.v1 import learner_service_pb2
from hannan.wire import learners as wire
from hannan.wire.encoding import message
from hannan.wire.forms import Fields

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

PART_NUMBERS = 2**17  # a batch with more goes in several calls, so that each fits the least limit on a message
PATIENCE = 30.0  # seconds of retries, which outlast a restart; a call's timeout takes their place

Arms = Iterable[int | str]
Outcomes = Iterable[Sequence[Any]]
Receipts = list[Receipt | InvalidInput]


class Learners(Connected[Kind]):
    """The calls of LearnerService, and the scripts that concern no one learner."""

    def create(
        self, kind: str, name: str, /, *arguments: Any, request_id: Any = None, timeout: Any = None, **options: Any
    ) -> Script[Any]:
        checked = (LearnerOptions if kind == "bwk" else OnlineOptions).checked(*arguments, **options)
        yield from self.change("CreateLearner", name, wire.encode_options(checked), request_id, timeout)
        return _HANDLES[kind](self._connection, name)

    def find(self, name: str, timeout: float | None) -> Script[Any]:
        learner = yield from self.read("GetLearner", timeout, name=validate.text(name, "name"))
        return _HANDLES[learner.WhichOneof("state")](self._connection, name)

    def summaries(self, timeout: float | None) -> Script[list[wire.LearnerSummary]]:
        found: list[Any] = []
        yield from self.pages("ListLearners", lambda page: found.extend(page.learners), timeout)
        return list(map(wire.decode_summary, found))

    def backup(self, path: FilePath, timeout: float | None) -> Script[None]:
        with _saving(path) as file:
            yield from self.download("Backup", file, timeout)

    def read(self, method: str, timeout: float | None, **fields: Any) -> Script[Any]:
        patience = timeout or self._connection.timeout or PATIENCE
        return self._connection.call(*_request(method, fields), timeout, patience, fields.get("request_id"))

    def change(
        self, method: str, name: str, fields: Fields, request_id: str | None = None, timeout: float | None = None
    ) -> Script[Any]:
        given = "" if request_id is None else validate.text(request_id, "request_id")
        chosen = given or new_request_id()
        return self.read(method, timeout, name=validate.text(name, "name"), request_id=chosen, **fields)

    def pages(self, method: str, take: Callable[[Any], object], timeout: float | None, **fields: Any) -> Script[None]:
        token = None
        while token != "":
            page = yield from self.read(method, timeout, page_token=token, **fields)
            take(page)
            token = page.next_page_token

    def download(self, method: str, file: BinaryIO, timeout: float | None, **fields: Any) -> Script[None]:
        written: list[object] = []

        def attempt(left: float | None) -> Script[None]:
            if written:  # the file may be a pipe, which cannot start again
                raise Unavailable("the server went away in the middle of the download")
            request = _request(method, fields)
            return self._connection.stream(*request, lambda it: written.append(file.write(it.data)), left)

        return self._connection.retried(attempt, timeout, timeout or self._connection.timeout or PATIENCE)


class _Handle(Connected[Kind]):
    def __init__(self, connection: Kind, name: str) -> None:
        self._connection: Kind = connection
        self._service: Learners[Kind] = Learners(connection)
        self.name = name

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    @scripted
    def cancel(self, decision: bwk.Decision | online.Decision | int, **call: Unpack[ChangeKeywords]) -> Script[Receipt]:
        """Say that a decision was never acted on."""
        return wire.decode_receipt((yield from self._change("Cancel", call, **_naming(decision))))

    @scripted
    def expire(self, **call: Unpack[ChangeKeywords]) -> Script[list[int]]:
        """Expire the overdue decisions, and return their ids. Every other method does this first too."""
        return list((yield from self._change("Expire", call)).decisions)

    @scripted
    def snapshot(self, *, timeout: float | None = None) -> Script[bytes]:
        """The whole state, from which `Learner.restore` makes a copy in this process."""
        yield from self._service.download("Snapshot", data := io.BytesIO(), timeout, name=self.name)
        return data.getvalue()

    @scripted
    def save(self, path: FilePath, *, timeout: float | None = None) -> Script[None]:
        """Write a snapshot to a file here, whole or not at all."""
        with _saving(path) as file:
            yield from self._service.download("Snapshot", file, timeout, name=self.name)

    @scripted
    def export(self, path: FilePath, *, timeout: float | None = None) -> Script[Sequence[int]]:
        """Write the log of decisions to a CSV file here, whole or not at all. Returns the ids that it holds."""
        learner = yield from self._service.read("GetLearner", timeout, name=self.name)
        with _saving(path) as file:
            sheet = LogSheet(learner, file)
            yield from self._service.pages("ListDecisions", sheet.add, timeout, name=self.name)
        return sheet.ids

    def _change(self, method: str, call: ChangeKeywords, **fields: Any) -> Script[Any]:
        return self._service.change(method, self.name, fields, **call)

    def _change_in_parts(self, method: str, call: ChangeKeywords, parts: Iterable[Fields]) -> Script[list[Any]]:
        """A call for each part, under ids that follow from one, so that the whole is safe to repeat."""
        whole, replies = call.get("request_id") or new_request_id(), list[Any]()
        for fields in parts:
            own = f"{whole}+{len(replies)}" if replies else whole
            try:
                replies.append((yield from self._change(method, call | {"request_id": own}, **fields)))
            except HannanError as error:
                if replies and not isinstance(error, InvalidInput):
                    mark_in_doubt(error, whole)
                raise
        return replies

    def _state(self, timeout: float | None) -> Script[Any]:
        return wire.decode_state((yield from self._service.read("GetLearner", timeout, name=self.name)))

    def _batch(
        self, method: str, field: str, encode: Callable[..., Fields], outcomes: Outcomes, call: Any
    ) -> Script[Receipts]:
        items = each_alone(encode, outcomes)
        sent = [item for item in items if not isinstance(item, InvalidInput)]
        widest = max((len(item.get("consumption") or item.get("costs") or ()) for item in sent), default=0)
        most = max(PART_NUMBERS // (widest + 1), 1)
        parts = [{field: sent[start : start + most]} for start in range(0, len(sent) or 1, most)]
        replies = yield from self._change_in_parts(method, call, parts)
        receipts = iter(wire.decode_receipts([receipt for reply in replies for receipt in reply.receipts]))
        return [item if isinstance(item, InvalidInput) else next(receipts) for item in items]


class BwkHandle(_Handle[Kind]):
    """See `bwk.Learner`."""

    @scripted
    def decide(
        self, *, features: Request | None = None, allowed: Arms | None = None, **call: Unpack[ChangeKeywords]
    ) -> Script[bwk.Decision]:
        """Play a round. An arm's greatest consumption stays reserved until `observe` or `cancel`."""
        arms = None if allowed is None else (yield from self._arms(allowed, "allowed", call))
        request = None if features is None else wire.features_fields(features, "features")
        return wire.bwk_decision((yield from self._change("Decide", call, allowed=arms, features=request)))

    @scripted
    def decide_batch(
        self, count: int, *, features: Any = None, allowed: Arms | None = None, **call: Unpack[ChangeKeywords]
    ) -> Script[list[bwk.Decision]]:
        """That many rounds, in one call and one commit."""
        arms = None if allowed is None else (yield from self._arms(allowed, "allowed", call))
        count = validate.count(count, "count")
        requests = None if features is None else _requests(features, count)
        reply = yield from self._change("BatchDecide", call, count=count, allowed=arms, features=requests)
        return list(map(wire.bwk_decision, reply.decisions))

    @scripted
    def observe(
        self,
        decision: bwk.Decision | int,
        reward: float | None,
        consumption: ArrayLike = (),
        **call: Unpack[ChangeKeywords],
    ) -> Script[Receipt]:
        """Report the outcome of a decision, or of its id. Only the first report counts. None is a reward not known."""
        outcome = _earned(decision, reward, consumption)
        return wire.decode_receipt((yield from self._change("Observe", call, outcome=outcome)))

    @scripted
    def observe_batch(self, outcomes: Outcomes, **call: Unpack[ChangeKeywords]) -> Script[Receipts]:
        """Report (decision, reward, consumption) items. A bad one gives its error, and the rest still count."""
        return self._batch("BatchObserve", "outcomes", _earned, outcomes, call)

    @scripted
    def add_reward(
        self,
        decision: bwk.Decision | int,
        reward: float,
        request_id: str | None = None,
        *,
        timeout: float | None = None,
    ) -> Script[Receipt]:
        """Add to a decision's reward, before or after its outcome. The same `request_id` for it counts only once."""
        # A request's id must be new to the whole server, but a reward's only to its decision.
        own = ("" if request_id is None else validate.text(request_id, "request_id")) or new_request_id()
        fields = {"reward": _added(decision, reward, own)}
        try:
            return wire.decode_receipt((yield from self._service.change("AddReward", self.name, fields, None, timeout)))
        except HannanError as error:
            if error.in_doubt:
                mark_in_doubt(error, own)
            raise

    @scripted
    def add_reward_batch(self, rewards: Outcomes, **call: Unpack[ChangeKeywords]) -> Script[Receipts]:
        """Add (decision, reward) or (decision, reward, request_id) items. A bad one gives its error, as ever."""
        return self._batch("BatchAddReward", "rewards", _added, rewards, call)

    @scripted
    def learn_from(
        self,
        arms: Arms,
        rewards: ArrayLike,
        consumption: ArrayLike = (),
        features: Any = None,
        **call: Unpack[ChangeKeywords],
    ) -> Script[None]:
        """Learn from past outcomes, which spend nothing. A long history is checked whole, and goes in several calls."""
        listed, state = checked_arms(arms, "arms"), (yield from self._state(call.get("timeout")))
        indices = ArmNames(len(state.pulls), state.arms).indices(listed, "arms")
        past, most = (
            checked_past(len(listed), rewards, consumption, len(state.budgets)),
            wire.past_limit(len(state.budgets), state.features),
        )
        requests = []
        if features is not None:
            features = listed_requests(features, len(past), "features")
            Features(state.features, state.feature_names).read_all(features, len(past), "features")
            requests = _requests(features, len(past))
            widest = max(map(_most_bytes, requests), default=1)
            most = max(min(most, 16 * PART_NUMBERS // widest), 1)
        parts = (
            {
                "arms": {"indices": indices[start : start + most]},
                "rewards": past[start : start + most, 0].tolist(),
                "consumption": past[start : start + most, 1:].ravel().tolist(),
                "features": requests[start : start + most],
            }
            for start in range(0, len(past), most)
        )
        yield from self._change_in_parts("LearnFrom", call, parts)

    @scripted
    def add_arm(
        self,
        name: str | None = None,
        max_reward: float | None = None,
        max_consumption: ArrayLike | None = None,
        *,
        all_or_nothing: bool = False,
        **call: Unpack[ChangeKeywords],
    ) -> Script[int]:
        """Add an arm, and return its index. No other arm's changes."""
        fields = {
            "arm_name": None if name is None else validate.text(name, "name"),
            "max_reward": None if max_reward is None else validate.number(max_reward, "max_reward"),
            "max_consumption": None
            if max_consumption is None
            else checked_amounts(max_consumption, None, "max_consumption"),
            "all_or_nothing": validate.flag(all_or_nothing, "all_or_nothing"),
        }
        return int((yield from self._change("AddArm", call, **fields)).arm)

    @scripted
    def retire_arm(self, arm: int | str, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Never grant an arm again. Its decisions still take their outcomes and rewards."""
        named = {"arm_name": arm} if isinstance(arm, str) else {"arm_index": validate.count(arm, "arm")}
        yield from self._change("RetireArm", call, **named)

    @scripted
    def top_up(self, amounts: ArrayLike, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Add an amount to each budget, for this period alone."""
        yield from self._change("TopUp", call, amounts=checked_amounts(amounts, None, "amounts"))

    @scripted
    def set_budgets(self, budgets: ArrayLike, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Raise or cut the budgets, for this period and those to come."""
        yield from self._change("SetBudgets", call, budgets=checked_amounts(budgets, None, "budgets"))

    @scripted
    def set_horizon(self, horizon: int, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Make the horizon longer or shorter. It counts the rounds already played."""
        yield from self._change("SetHorizon", call, horizon=validate.count(horizon, "horizon", least=1))

    @scripted
    def extend(self, rounds: int, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Add rounds to the horizon."""
        yield from self._change("Extend", call, rounds=validate.count(rounds, "rounds"))

    @scripted
    def state(self, *, timeout: float | None = None) -> Script[bwk.LearnerState]:
        """The accounts, the prices and each arm's estimates, as they stand."""
        return self._state(timeout)

    def _arms(self, arms: Arms, path: str, call: ChangeKeywords) -> Script[Fields]:
        """A message holds names or indices, so a mixture takes one more call."""
        listed = checked_arms(arms, path)
        if len({isinstance(arm, str) for arm in listed}) > 1:
            state = yield from self._state(call.get("timeout"))
            listed = ArmNames(len(state.pulls), state.arms).indices(listed, path)
        return wire.arms_fields(listed, path)


class OnlineHandle(_Handle[Kind]):
    """See `online.Learner`."""

    @scripted
    def decide(self, **call: Unpack[ChangeKeywords]) -> Script[online.Decision]:
        """Draw an action."""
        return wire.online_decision((yield from self._change("Decide", call)))

    @scripted
    def decide_batch(self, count: int, **call: Unpack[ChangeKeywords]) -> Script[list[online.Decision]]:
        """That many draws, in one call and one commit."""
        reply = yield from self._change("BatchDecide", call, count=validate.count(count, "count"))
        return list(map(wire.online_decision, reply.decisions))

    @scripted
    def observe(
        self,
        decision: online.Decision | int,
        costs: ArrayLike | None = None,
        *,
        cost: float | None = None,
        **call: Unpack[ChangeKeywords],
    ) -> Script[Receipt]:
        """Report every action's `costs` or, for exp3, the one `cost` paid. Only the first report counts."""
        return wire.decode_receipt((yield from self._change("Observe", call, outcome=_paid(decision, costs, cost))))

    @scripted
    def observe_batch(self, outcomes: Outcomes, **call: Unpack[ChangeKeywords]) -> Script[Receipts]:
        """Report (decision, costs) or (decision, cost) items. A bad one gives its error, and the rest still count."""
        return self._batch(
            "BatchObserve", "outcomes", lambda decision, *outcome: _paid(decision, **feedback(*outcome)), outcomes, call
        )

    @scripted
    def update(self, costs: ArrayLike, **call: Unpack[ChangeKeywords]) -> Script[None]:
        """Report every action's cost against `strategy`, with no action drawn."""
        yield from self._change("Update", call, costs=as_floats(costs, "costs", 1).tolist())

    @scripted
    def state(self, *, timeout: float | None = None) -> Script[online.State]:
        """The regret so far, beside its bound."""
        return self._state(timeout)

    @property
    def strategy(self) -> Any:
        """The distribution that the next action will be drawn from."""

        def script() -> Script[Any]:
            return (yield from self._state(None)).strategy

        return self._connection.run(script())


_HANDLES: dict[str, Any] = {"bwk": BwkHandle, "online": OnlineHandle}


def _saving(path: FilePath) -> AbstractContextManager[BinaryIO]:
    if Path(f"{Path(path).resolve()}-wal").exists():  # replacing it would lose what its server has written
        raise InvalidInput(FileName(os.fspath(path)), "is a database that is in use; give another name")
    return saving(path, is_private=True)


def _request(method: str, fields: Fields) -> tuple[Any, bytes]:
    request = message(getattr(learner_service_pb2, f"{method}Request"), fields)
    return wire.SERVICE.methods_by_name[method], request.SerializeToString()


def _requests(features: object, count: int) -> list[Fields]:
    return [
        wire.features_fields(it, f"features[{i}]") for i, it in enumerate(listed_requests(features, count, "features"))
    ]


def _most_bytes(request: Fields) -> int:
    """At least the size of a Features message. Its text is such a bound, but slow to make for numbers."""
    return 8 * len(request["numbers"]) + 16 if "numbers" in request else len(str(request))


def _naming(decision: object) -> Fields:
    number, issuer = reference(decision)
    return {"decision": number, "issuer": issuer}


def _earned(decision: object, reward: object, consumption: object = ()) -> Fields:
    fields = _naming(decision)
    fields["reward"] = None if reward is None else checked_reward(reward)
    fields["consumption"] = checked_amounts(consumption, None, "consumption")
    return fields


def _added(decision: object, reward: object, request_id: object = None) -> Fields:
    named = None if request_id is None else validate.text(request_id, "request_id")
    return _naming(decision) | {"amount": checked_reward(reward), "request_id": named}


def _paid(decision: object, costs: object = None, cost: object = None) -> Fields:
    return _naming(decision) | {
        "costs": None if costs is None else as_floats(costs, "costs", 1).tolist(),
        "cost": None if cost is None else float(as_floats(cost, "cost", 0)),
    }
