"""A learner's log as CSV, a page at a time."""

import itertools
from codecs import BOM_UTF8
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO

from google.protobuf.timestamp_pb2 import Timestamp

from hannan.formats.tables.text import join_text
from hannan.v1.learners_pb2 import DecisionStatus, Learner, LoggedDecision
from hannan.wire.encoding import member_names
from hannan.wire.learners import decode_features, resource_labels

_STATUSES = {number: name.lower() for number, name in member_names(DecisionStatus.DESCRIPTOR).items()}


class LogSheet:
    def __init__(self, learner: Learner, file: BinaryIO) -> None:
        self._has_budgets = learner.HasField("bwk")
        self._arms = learner.bwk.arms[:]
        self._resources = resource_labels(learner.bwk.resources, len(learner.bwk.budgets))
        self._file = file
        self._runs: list[range] = []
        choice = ["round", "arm", *["arm_name"] * bool(self._arms)] if self._has_budgets else ["action"]
        outcome = ["reward", *(f"used_{name}" for name in self._resources)] if self._has_budgets else ["cost"]
        self._explore, self._features = learner.bwk.explore, learner.bwk.features
        features = learner.bwk.feature_names or range(1, self._features + 1)
        is_ascii = "".join(self._arms + self._resources).isascii() and not learner.bwk.feature_names
        mark = b"" if is_ascii else BOM_UTF8  # for the rows to come too
        request = [*["allowed"] * self._has_budgets, "request_id"]
        request += ["explore", "eligible", "skip_probability"] * self._has_budgets
        request += [f"feature_{name}" for name in features]
        headings = ["id", *choice, "probability", "decided_at", "status", "settled_at", *outcome, *request]
        file.write(mark + _lines([headings]))

    @property
    def ids(self) -> Sequence[int]:
        """A range, unless a restore has left a gap."""
        return list(itertools.chain(*self._runs)) if len(self._runs) > 1 else (self._runs or [range(1, 1)])[0]

    def add(self, page: Any) -> None:
        self._file.write(_lines(map(self._row, page.decisions)))
        for it in page.decisions:
            follows = bool(self._runs) and self._runs[-1].stop == it.id
            self._runs.append(range(self._runs.pop().start if follows else it.id, it.id + 1))

    def _row(self, it: LoggedDecision) -> list[str | float]:
        row: list[str | float] = [it.id, it.round, it.arm] if self._has_budgets else [it.id, it.arm]
        if self._arms:
            row.append(self._arms[it.arm])
        value = "reward" if self._has_budgets else "cost"
        draw: list[str | float] = [self._explore, it.eligible, it.skip_probability if it.eligible else ""]
        return [
            *row,
            it.probability if it.HasField("probability") else "",
            _time(it.decide_time),
            _STATUSES[it.status],
            _time(it.settle_time) if it.HasField("settle_time") else "",
            getattr(it, value) if it.HasField(value) else "",  # type: ignore[arg-type]
            *(it.consumption or [""] * len(self._resources)),
            *[" ".join(map(str, it.allowed))] * self._has_budgets,
            it.request_id,
            *draw * self._has_budgets,
            *("" if value is None else value for value in decode_features(it.features, "") or [None] * self._features),
        ]


def _time(time: Timestamp) -> str:
    return time.ToDatetime().isoformat(timespec="microseconds") + "Z"


def _lines(rows: Iterable[Sequence[str | float]]) -> bytes:
    return join_text(rows, ",").removeprefix(BOM_UTF8)
