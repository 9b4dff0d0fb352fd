"""Numbers and names as people read them."""

import math
from collections.abc import Iterable

from hannan.model.words import UNPRINTABLE
from hannan.model.words import counted as counted
from hannan.model.words import listed as listed
from hannan.model.words import printable as printable

_LONGEST_CELL = 200


def printable_cell(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_CELL else text[:_LONGEST_CELL] + "…")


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


def aligned(values: Iterable[float], digits: int = 5) -> list[str]:
    """Numbers in the same units, with the same decimals: enough to give the largest so many digits."""
    numbers = list(values)
    largest = max(map(abs, numbers), default=0) or 1
    if not 1e-4 <= largest < 1e15:
        return [amount(number, digits) for number in numbers]
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    return [f"{number:z,.{decimals}f}" for number in numbers]


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:z.1%}"
