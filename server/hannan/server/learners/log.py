"""Each learner's log of decisions and outcomes. It is a record for people: no learner is ever rebuilt from it."""

import itertools
import json
from typing import Any

from hannan.errors import InvalidInput
from hannan.live.pending import ENTRY
from hannan.server.store import Database
from hannan.server.store.learners import read_log
from hannan.v1 import learners_pb2
from hannan.v1.learner_service_pb2 import ListDecisionsResponse
from hannan.wire.learners import timestamp, values_fields

PAGE_NUMBERS = 2**16  # so that a page of a learner with many resources is quick, and fits in a message


def draw_text(draw: Any) -> str | None:
    """A learner's `latest_draw` as it is stored."""
    features, eligible, skipping = draw
    if features is None and eligible is None:
        return None
    runs = [
        [arm for _, arm in run] for _, run in itertools.groupby(enumerate(eligible or ()), lambda it: it[1] - it[0])
    ]
    spans = " ".join(f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return json.dumps([features, spans, skipping], separators=(",", ":"), default=float)


def page(database: Database, key: int, learner: Any, size: int, after: int, last: int) -> ListDecisionsResponse:
    """The database must be up to date with `learner`."""
    is_bwk, decisions = learner.KIND == "bwk", learner.decisions
    size = min(size, PAGE_NUMBERS // (len(learner.options.budgets) + 1 if is_bwk else 1))
    rows, room = read_log(database, key, after, last, size), PAGE_NUMBERS
    response = ListDecisionsResponse()
    for count, row in enumerate(rows):
        number, played, arm, chance, decided, allowed, request, draw, settled, value, used, added = row
        if room < 0:
            rows = rows[:count]
            break
        fields = {"id": number, "round": played, "arm": arm, "probability": chance, "decide_time": timestamp(decided)}
        fields |= {"allowed": allowed and json.loads(allowed), "request_id": request}
        if draw is not None:
            features, fields["eligible"], fields["skip_probability"] = json.loads(draw)
            fields["features"], room = features and values_fields(features), room - len(draw) // 2
        fields["reward" if is_bwk else "cost"] = value if added is None else added + (value or 0)
        if settled is not None:
            fields |= {"settle_time": timestamp(settled), "consumption": used and json.loads(used)}
            is_cancelled = value is None and used is None
            status = learners_pb2.DECISION_STATUS_CANCELLED if is_cancelled else learners_pb2.DECISION_STATUS_OBSERVED
        elif number in decisions.pending:
            status = learners_pb2.DECISION_STATUS_PENDING
        else:
            status, note = learners_pb2.DECISION_STATUS_EXPIRED, decisions.lapsed.get(number, b"")[ENTRY.size :]
            fields["consumption"] = learner.reservation(arm, note) if is_bwk else None
        room -= len(response.decisions.add(status=status, **fields).allowed)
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
