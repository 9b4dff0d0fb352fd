"""Wording that readers, solvers and views share."""

import re
from collections.abc import Sequence

# Control characters, line separators, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with anything that could steer a terminal shown as its escape."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str, plural: str = "") -> str:
    """ "1 entry" or "2 entries". Give the `plural` if it does not just add -s, or turn -y into -ies."""
    regular = re.sub("(?<=[^aeiou])y$", "ie", noun) + "s"
    return f"{count:,} {noun if count == 1 else plural or regular}"


def listed(words: Sequence[str], most: int = 4, total: int | None = None) -> str:
    """ "a, b and c", or "a, b, c, d and 96 more". The `words` may be only the first of a `total`."""
    shown = list(words[:most])
    if more := (total or len(words)) - len(shown):
        shown.append(f"{more:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
