"""LearnerService's messages, to and from the learners' own values.

Decisions, outcomes and receipts are written out by hand, since thousands cross a second.
"""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from hannan import bwk, online
from hannan.errors import HannanError, InvalidInput
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats
from hannan.model.bwk.features import Value, as_request, checked_value
from hannan.model.bwk.learner import LearnerOptions as BwkOptions
from hannan.model.bwk.learner import Reason
from hannan.model.online.options import LearnerOptions as OnlineOptions
from hannan.model.online.results import COUNTED, Receipt
from hannan.v1 import learner_service_pb2, learners_pb2
from hannan.wire.arguments import decode_arguments, refuse_unknown_fields
from hannan.wire.encoding import encode, member_names
from hannan.wire.errors import error_fields, from_message
from hannan.wire.forms import Fields
from hannan.wire.results import decode_result
from hannan.wire.tensors import Packer, Unpacker

SERVICE = learner_service_pb2.DESCRIPTOR.services_by_name["LearnerService"]

MAX_BATCH = 10_000
MAX_CALL_FEATURES = 300_000  # values, over all the requests of a call
MAX_BATCH_CELLS = 10**8  # a round may visit each of a learner's cells, and other learners wait for the whole batch

REASONS = {number: Reason[name] for number, name in member_names(learners_pb2.Reason.DESCRIPTOR).items()}
_REASON_NUMBERS = {reason: number for number, reason in REASONS.items()}
_INLINE = 2**31


@dataclasses.dataclass(frozen=True, eq=False)
class LearnerSummary:
    """A learner in a list. Its `kind` is "bwk" or "online", and its `rule` is its policy or algorithm."""

    name: str
    kind: str
    rule: str
    created: datetime
    rounds: int
    pending: int
    resources: tuple[str, ...] | None
    budgets: Floats
    spent: Floats
    reserved: Floats


def encode_options(options: BwkOptions | OnlineOptions) -> Fields:
    """The field of CreateLearnerRequest for checked options."""
    fields: Fields = vars(options) | {"expires_after": options.expires_after or math.inf}
    if isinstance(options, OnlineOptions):
        return {"online": learners_pb2.OnlineLearnerOptions(**fields)}
    fields |= vars(fields.pop("declared"))
    fields |= {"features": None if options.features.names else options.features.count or None}
    fields["feature_names"] = options.features.names
    period, bounded = fields.pop("period"), fields.pop("bounded")
    fields["calendar_period" if isinstance(period, str) else "period_seconds"] = period
    fields["max_reward"] = fields["max_reward"] if bounded.all() else None
    fields |= {"arm_names": options.arms, "arms": None if options.arms else len(options.declared.max_reward)}
    return {"bwk": encode(fields, learners_pb2.BwkLearnerOptions, Packer(True, _INLINE))}


def decode_options(request: learner_service_pb2.CreateLearnerRequest) -> tuple[str, Fields]:
    """The kind of learner, and the arguments of its constructor, which does the checking."""
    if (kind := request.WhichOneof("options")) is None:
        raise InvalidInput("", "needs bwk or online, with the learner's options")
    fields = decode_arguments(getattr(request, kind), () if kind == "bwk" else ("actions",), Unpacker())
    if fields.get("expires_after") == math.inf:
        fields["expires_after"] = None
    if kind == "online":
        return kind, fields
    if ("arms" in fields) == ("arm_names" in fields):
        raise InvalidInput("arms", "set exactly one of arms and arm_names")
    if "feature_names" in fields:
        if "features" in fields:
            raise InvalidInput("features", "cannot be set together with feature_names")
        fields["features"] = fields.pop("feature_names")
    if "arm_names" in fields:
        fields["arms"] = fields.pop("arm_names")
    for name in fields.keys() & {"calendar_period", "period_seconds"}:
        fields["period"] = fields.pop(name)
    for name in ("max_reward", "all_or_nothing"):
        if len(fields.get(name, ())) == 1:
            fields[name] = fields[name][0]
    return kind, {"budgets": [], **fields}


def encode_learner(name: str, state: bwk.LearnerState | online.State) -> learners_pb2.Learner:
    kind = "online" if isinstance(state, online.State) else "bwk"
    return encode({"name": name, kind: state}, learners_pb2.Learner, Packer(False, _INLINE))


def decode_state(learner: learners_pb2.Learner) -> Any:
    if learner.HasField("online"):
        state = decode_result(learner.online, online.State, Unpacker())
        return dataclasses.replace(state, algorithm=online.Algorithm(state.algorithm))
    state = decode_result(learner.bwk, bwk.LearnerState, Unpacker())
    return dataclasses.replace(state, policy=bwk.Policy(state.policy))


def arms_fields(arms: Sequence[object], path: str) -> Fields:
    """An Arms message, from a list that holds indices alone or names alone."""
    if arms and all(isinstance(arm, str) for arm in arms):
        return {"names": arms}
    return {"indices": [validate.count(arm, f"{path}[{i}]") for i, arm in enumerate(arms)]}


def decode_arms(message: learners_pb2.Arms, path: str) -> list[int] | list[str]:
    refuse_unknown_fields(message)
    if message.indices and message.names:
        raise InvalidInput(path, "has both indices and names; keep one")
    return message.names[:] or message.indices[:]


def features_fields(request: object, path: str) -> Fields:
    """A Features message, from a list or a mapping. The server checks the rest, against the learner's features."""
    given = request.tolist() if type(request) is np.ndarray and request.ndim == 1 else as_request(request, path)
    if isinstance(given, Mapping):
        named = {validate.text(name, path): checked_value(it, f"{path}[{name!r}]") for name, it in given.items()}
        return {"values": [{"name": name, **_feature(value)} for name, value in named.items()]}
    if set(map(type, given)) == {float} and math.hypot(*given) <= LARGEST:  # the usual request, checked all at once
        return {"numbers": given}
    return values_fields([checked_value(value, f"{path}[{j}]") for j, value in enumerate(given)])


def values_fields(values: list[Value]) -> Fields:
    """Likewise, from checked values in order."""
    is_numeric = set(map(type, values)) <= {float, int}
    return {"numbers": values} if is_numeric else {"values": list(map(_feature, values))}


def _feature(value: Value) -> Fields:
    return {"category" if isinstance(value, str) else "number": value}


def decode_features(message: learners_pb2.Features, path: str) -> list[Any] | dict[str, Value]:
    for part in (message, *message.values):
        refuse_unknown_fields(part)
    if not message.values:
        return message.numbers[:]
    values = [(kind := it.WhichOneof("value")) and getattr(it, kind) for it in message.values]
    names = [it.name for it in message.values if it.HasField("name")]
    if message.numbers or (names and len(set(names)) < len(values)):
        raise InvalidInput(
            path, "must set either numbers or values, and the values must all have distinct names or all have none"
        )
    return dict(zip(names, values, strict=True)) if names else values


def decode_requests(messages: Sequence[learners_pb2.Features], path: str) -> list[Any] | None:
    return [decode_features(message, f"{path}[{i}]") for i, message in enumerate(messages)] or None


def decision_fields(decision: bwk.Decision | online.Decision) -> Fields:
    if isinstance(decision, online.Decision):
        number, chance = decision.id, decision.probability
        return {"id": number, "arm": decision.action, "round": number, "probability": chance, "issuer": decision.issuer}
    fields = vars(decision)
    return fields if decision.reason is None else fields | {"reason": _REASON_NUMBERS[decision.reason]}


def bwk_decision(message: learners_pb2.Decision) -> bwk.Decision:
    if not (number := message.id):
        return bwk.Decision(None, None, message.round, None, REASONS[message.reason], message.issuer)
    chance = message.probability if message.HasField("probability") else None
    return bwk.Decision(message.arm, number, message.round, chance, None, message.issuer)


def online_decision(message: learners_pb2.Decision) -> online.Decision:
    return online.Decision(message.id, message.arm, message.probability, message.issuer)


def receipt_fields(receipt: Receipt | HannanError) -> Fields:
    return {"error": error_fields(receipt)} if isinstance(receipt, HannanError) else vars(receipt)


def decode_receipt(message: learners_pb2.Receipt) -> Receipt:
    counted, late, beyond = message.counted, message.late, message.out_of_bounds
    return COUNTED if counted and not (late or beyond) else Receipt(counted, late, beyond)


def decode_receipts(messages: Iterable[learners_pb2.Receipt]) -> list[Any]:
    return [from_message(it.error) if it.HasField("error") else decode_receipt(it) for it in messages]


def decode_summary(message: learners_pb2.LearnerSummary) -> LearnerSummary:
    return LearnerSummary(
        *(message.name, message.kind, message.rule, message.create_time.ToDatetime(UTC)),
        *(message.rounds, message.pending, tuple(message.resources) or None),
        *(np.array(message.budgets), np.array(message.spent), np.array(message.reserved)),
    )


def resource_labels(names: Sequence[str] | None, count: int) -> list[str]:
    """The resources' names or, unless each has one of its own, their numbers from 1."""
    return list(names) if names and len(set(names) - {""}) == count else [str(i + 1) for i in range(count)]


def batch_limit(arms: int, resources: int) -> int:
    """The most decisions or outcomes that one call may have, for a learner of this size."""
    return min(MAX_BATCH, MAX_BATCH_CELLS // (arms * (resources + 1)))


def past_limit(resources: int, features: int = 0) -> int:
    """The most past outcomes that one call may have, so that it fits in a message."""
    return min(100_000, 300_000 // (resources + features + 1))


def timestamp(seconds: float) -> Fields:
    """The fields of a Timestamp, to the microsecond."""
    whole, micros = divmod(round(seconds * 1e6), 10**6)
    return {"seconds": whole, "nanos": 1000 * micros}
