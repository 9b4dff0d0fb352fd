"""What each request that changes a learner does to it, and its reply. All of it runs on the store's thread."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import Message

from hannan.errors import InvalidInput, TooLarge
from hannan.live.pending import Reference
from hannan.model.words import counted
from hannan.server.learners import kinds
from hannan.server.learners.stored import StoredLearner
from hannan.v1 import learner_service_pb2 as pb
from hannan.v1.learners_pb2 import Decision, Receipt
from hannan.wire.learners import decode_arms, decode_requests, past_limit, receipt_fields


def _receipts(stored: StoredLearner, report: Callable[[Any], Any], items: Sequence[Message], path: str) -> list[Any]:
    stored.require_batch(len(items), path)
    receipts = []
    for item in items:
        try:
            receipts.append(receipt_fields(report(item)))
        except InvalidInput as error:
            receipts.append(receipt_fields(error))
    return receipts


def _required(request: Any, field: str) -> Any:
    if not request.HasField(field):
        raise InvalidInput(field, "is missing")
    return getattr(request, field)


def _adjust(stored: StoredLearner, method: str, *arguments: object) -> Message:
    stored.require(method)(*arguments)
    stored.is_changed = True
    return Empty()


def _add_arm(stored: StoredLearner, request: pb.AddArmRequest) -> Message:
    add_arm, options = stored.require("add_arm"), stored.learner.options
    names = [*(options.arms or ()), *(options.resources or ()), request.arm_name]
    kinds.require_size(len(options.bounded) + 1, len(options.budgets), names, "arms", options.features.count)
    needs = request.max_consumption[:]
    arm = add_arm(
        request.arm_name if request.HasField("arm_name") else None,
        request.max_reward if request.HasField("max_reward") else None,
        needs[0] if len(needs) == 1 else needs or None,
        all_or_nothing=request.all_or_nothing,
    )
    stored.is_changed = True
    return pb.AddArmResponse(arm=arm)


def _retire_arm(stored: StoredLearner, request: pb.RetireArmRequest) -> Message:
    if (field := request.WhichOneof("arm")) is None:
        raise InvalidInput("arm", "is missing; set arm_index or arm_name")
    return _adjust(stored, "retire_arm", getattr(request, field))


def _learn_from(stored: StoredLearner, request: pb.LearnFromRequest) -> Message:
    stored.require("learn_from")
    arms, resources = decode_arms(request.arms, "arms"), len(stored.learner.options.budgets)
    if len(arms) > (most := past_limit(resources, stored.learner.options.features.count)):
        raise TooLarge("arms", f"has {len(arms):,} outcomes, and one call takes at most {most:,} for this learner")
    if len(request.consumption) != len(arms) * resources:
        wanted = f"{counted(len(arms), 'outcome')} and {counted(resources, 'budget')}"
        raise InvalidInput("consumption", f"has {counted(len(request.consumption), 'amount')} for {wanted}")
    rewards = [None if math.isnan(reward) else reward for reward in request.rewards]
    used = np.reshape(request.consumption[:], (len(arms), resources))
    return _adjust(stored, "learn_from", arms, rewards, used, decode_requests(request.features, "features"))


def _receipt(receipt: Any) -> Message:
    return Receipt(**receipt_fields(receipt))


CHANGES: dict[str, Callable[[StoredLearner, Any], Message]] = {
    "Decide": lambda stored, request: Decision(**stored.decide(1, request)[0]),
    "BatchDecide": lambda stored, request: pb.BatchDecideResponse(
        decisions=stored.decide(stored.require_batch(request.count, "count"), request)  # type: ignore[arg-type]  # protobuf takes dicts
    ),
    "Observe": lambda stored, request: _receipt(stored.observe(_required(request, "outcome"))),
    "BatchObserve": lambda stored, request: pb.BatchObserveResponse(
        receipts=_receipts(stored, stored.observe, request.outcomes, "outcomes")
    ),
    "AddReward": lambda stored, request: _receipt(stored.add_reward(_required(request, "reward"), request.request_id)),
    "BatchAddReward": lambda stored, request: pb.BatchAddRewardResponse(
        receipts=_receipts(stored, stored.add_reward, request.rewards, "rewards")
    ),
    "Cancel": lambda stored, request: _receipt(stored.cancel(Reference(request.decision, request.issuer))),
    "Expire": lambda stored, _: pb.ExpireResponse(decisions=stored.learner.expire()),
    "TopUp": lambda stored, request: _adjust(stored, "top_up", request.amounts[:]),
    "SetBudgets": lambda stored, request: _adjust(stored, "set_budgets", request.budgets[:]),
    "Extend": lambda stored, request: _adjust(stored, "extend", request.rounds),
    "SetHorizon": lambda stored, request: _adjust(stored, "set_horizon", request.horizon),
    "AddArm": _add_arm,
    "RetireArm": _retire_arm,
    "LearnFrom": _learn_from,
    "Update": lambda stored, request: _adjust(stored, "update", request.costs[:]),
}
