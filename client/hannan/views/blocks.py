"""The pieces of a view, which say what to show and not how."""

import dataclasses
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np

from hannan.formats.documents import Document
from hannan.model.arrays import Floats
from hannan.model.checks import Check, Verdict
from hannan.model.words import counted
from hannan.runtime.driver import Status

MAX_ROWS = 20


class Tone(Enum):
    PLAIN = auto()
    ANSWER = auto()
    GOOD = auto()
    DOUBT = auto()
    BAD = auto()


class Sentence(NamedTuple):
    text: str
    tone: Tone = Tone.PLAIN


class Table(NamedTuple):
    """`aligns` has a "<" or ">" for each column. `omitted` counts the rows that are not shown."""

    title: str
    headings: Sequence[str]
    aligns: str
    rows: Sequence[Sequence[str | Sentence]]
    omitted: int = 0


Block = Sentence | Table

_STOPS = {
    Status.ROUND_LIMIT: "The rounds ran out before the tolerance was met.",
    Status.TIME_LIMIT: "The time limit came before the tolerance was met.",
    Status.NUMERICAL_FAILURE: "Rounding errors kept the solver from meeting the tolerance.",
}
_TONES = {Verdict.AGREED: Tone.GOOD, Verdict.SKIPPED: Tone.DOUBT, Verdict.DISAGREED: Tone.BAD}


def headline(answer: str, status: Status = Status.CONVERGED, checks: Sequence[Check] = ()) -> Iterator[Block]:
    """The answer in a sentence, after anything that qualifies it."""
    if any(check.verdict is Verdict.DISAGREED for check in checks):
        yield Sentence("A cross-check disagreed, so do not rely on this answer.", Tone.BAD)
    if status is not Status.CONVERGED:
        yield Sentence(_STOPS[status], Tone.DOUBT)
    yield Sentence(answer, Tone.ANSWER)


def check_table(checks: Sequence[Check]) -> Iterator[Block]:
    if checks:
        rows = [(Sentence(c.verdict, _TONES[c.verdict]), f"{c.method}: {c.subject}", c.detail) for c in checks]
        yield Table("Cross-checks", ("", "", ""), "<<<", rows)


def method(algorithm: str, rounds: int, finish: str | None) -> Sentence:
    ran = f"{algorithm}, {counted(rounds, 'round')}" if rounds else algorithm
    return Sentence(f"Method: {ran}{f', finished by {finish}' if finish else ''}.")


def largest(values: Floats, most: int = MAX_ROWS) -> list[int]:
    """The positions of all values if they are few, or else of the largest, in their own order."""
    return sorted(np.argsort(-values, kind="stable")[:most].tolist())


def fields_of(result: Any, *without: str, **first: object) -> Document:
    """A dataclass's fields after the keys `first`, so that what a result gains appears without a change here."""
    names = (field.name for field in dataclasses.fields(result))
    return first | {name: getattr(result, name) for name in names if name not in without and name not in first}
