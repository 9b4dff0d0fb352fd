"""Each learner's log of decisions and outcomes. It is a record for people: no learner is ever rebuilt from it."""

import json
from typing import Any

from hannan.errors import InvalidInput
from hannan.server.store import Database
from hannan.server.store.learners import read_log
from hannan.v1 import learners_pb2
from hannan.v1.learner_service_pb2 import ListDecisionsResponse
from hannan.wire.learners import timestamp

PAGE_NUMBERS = 2**16  # so that a page of a learner with many resources is quick, and fits in a message


def page(database: Database, key: int, learner: Any, size: int, after: int, last: int) -> ListDecisionsResponse:
    """The database must be up to date with `learner`."""
    needs = learner.options.declared.max_consumption if learner.KIND == "bwk" else None
    size = min(size, PAGE_NUMBERS // (1 if needs is None else needs.shape[1] + 1))
    rows = read_log(database, key, after, last, size)
    response = ListDecisionsResponse()
    for number, played, arm, chance, decided, settled, value, consumption in rows:
        fields = {"id": number, "round": played, "arm": arm, "probability": chance, "decide_time": timestamp(decided)}
        if settled is not None:
            fields |= {"settle_time": timestamp(settled), "cost" if needs is None else "reward": value}
            status = learners_pb2.DECISION_STATUS_CANCELLED if value is None else learners_pb2.DECISION_STATUS_OBSERVED
            fields["consumption"] = consumption and json.loads(consumption)
        elif number in learner.decisions.pending:
            status = learners_pb2.DECISION_STATUS_PENDING
        else:
            status = learners_pb2.DECISION_STATUS_EXPIRED
            fields["consumption"] = None if needs is None else needs[arm].tolist()
        response.decisions.add(status=status, **fields)
    if rows and rows[-1][0] < last:
        response.next_page_token = f"{key}.{rows[-1][0]}.{last}"
    return response


def position(token: str, key: int, granted: int) -> tuple[int, int]:
    """The last decision that has been listed, and the last to list."""
    if not token:
        return 0, granted
    parts = token.split(".")
    if len(parts) != 3 or parts[0] != str(key) or not all(part.isdecimal() and len(part) < 19 for part in parts):
        raise InvalidInput("page_token", "is not from this learner's log")
    return int(parts[1]), int(parts[2])
