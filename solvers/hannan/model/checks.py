"""What an independent cross-check says of an answer."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    AGREED = "agreed"
    DISAGREED = "disagreed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Check:
    """`method` is the library that checked, `subject` what it checked, and `detail` what it found or why it didn't."""

    method: str
    subject: str
    verdict: Verdict
    detail: str
