"""Numbers and names as people read them."""

import math
import re
import zlib
from collections.abc import Iterable

from hannan.model.words import UNPRINTABLE
from hannan.model.words import counted as counted
from hannan.model.words import listed as listed
from hannan.model.words import printable as printable

_LONGEST_CELL = 200
_ODD_SPACES = re.compile(r"^ | $| (?= )|(?<= ) ")
_BLANKS = re.compile("[\xa0\xad\u200b\u2060\ufeff]")  # not the joiners, which Persian and emoji need


def printable_cell(text: str, most: int = _LONGEST_CELL) -> str:
    return visible(shortened(text, most))


def visible(name: str) -> str:
    """A name with a sign for whatever would not show, so that "a" and "a " look different."""
    return _ODD_SPACES.sub("␣", _BLANKS.sub(lambda blank: ascii(blank[0])[1:-1], printable(name)))


def shortened(text: str, most: int) -> str:
    """The start of a long text, with a checksum of the whole so that different texts stay different."""
    return text if len(text) <= most else f"{text[:most]}… [{zlib.crc32(text.encode(errors='replace')):08x}]"


def printable_json(data: bytes) -> bytes:
    """The same JSON with those escaped too that an encoder leaves raw. Any raw newline is its layout."""
    if data.isascii() and b"\x7f" not in data:
        return data
    return UNPRINTABLE.sub(lambda m: m[0] if m[0] == "\n" else f"\\u{ord(m[0]):04x}", data.decode()).encode()


def amount(value: float, digits: int = 6) -> str:
    """A number to so many significant digits, or to the cent where it is large."""
    if 10 ** (digits - 2) <= abs(value) < 1e15:
        return f"{value:,.2f}".rstrip("0").removesuffix(".")
    return f"{value + 0.0:,.{digits}g}"


def small(value: float) -> str:
    """A gap or a tolerance, of which only the size matters."""
    return f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value + 0.0:.3g}"


def aligned(values: Iterable[float], digits: int = 5, noise: float | None = None) -> list[str]:
    """Numbers in the same units, with the same decimals: enough to give the largest so many digits.

    One that would then read as 0 gets two digits of its own, unless it is within `noise` of 0.
    """
    numbers = list(values)
    largest = max(map(abs, numbers), default=0) or 1
    noise = 1e-7 * largest if noise is None else noise
    if not 1e-4 <= largest < 1e15:
        return [amount(number if abs(number) > noise else 0, digits) for number in numbers]
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    hidden = 0.5 * 10**-decimals
    return [f"{number:.2g}" if noise < abs(number) <= hidden else f"{number:z,.{decimals}f}" for number in numbers]


def percent(share: float, decimals: int = 1) -> str:
    least = 10**-decimals
    return f"<{least:g}%" if 0 < 100 * share <= least / 2 else f"{share:z.{decimals}%}"
