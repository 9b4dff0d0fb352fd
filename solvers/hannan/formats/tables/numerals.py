"""Numbers as tables spell them, with one decimal mark for the whole table."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.bulk_numbers import parse_commas
from hannan.model.arrays import LARGEST, Floats

_MISSING = {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_TIDY = str.maketrans({"−": "-", "–": "-", **dict.fromkeys("$€£¥₹"), **dict.fromkeys("\u00a0\u202f\u2009'’", " ")})
_INFINITY = re.compile(r"(?:\+|(?P<minus>[-−–]))?\s?(?:inf(?:inity|inite|ty)?|∞)", re.IGNORECASE)
_SHOWN_COMMA = re.compile(r",(?!\d{3}(?:;|$))|(?<![^;+-])0?,|\d{4},")  # one that groups no thousands
_BARE = re.compile(r"-?\d+(?:\.\d+)?", re.ASCII)  # most numbers, which need no reading to be known as such
_FOOTNOTE = "(?: ?[*†‡§]{1,4})?"
_AS_JSON = bytes.maketrans(b",;", b".,")


def _numeral(mark: str, group: str) -> re.Pattern[str]:
    return re.compile(
        r"(?:\*\*(?=.+\*\*))?"  # Markdown's bold
        rf"(?P<digits>[-+]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{group} ]\d{{3}})+|\d*)(?:[{mark}]\d*)?)"
        r"(?:[eE](?P<exponent>[-+]?\d{1,4})|/(?P<divisor>0*[1-9]\d*))? ?(?P<percent>%)?"
        rf"{_FOOTNOTE}(?: ?(?:±|\+/-) ?[\d.,eE+-]+ ?%?{_FOOTNOTE})?"  # a mean's error bar
    )


_NUMERALS = {".": _numeral(".", ","), ",": _numeral(",", ".")}


class Stored(str):
    """A number that a workbook stores as one, so that its decimal mark is not in question."""


def cell_text(value: object) -> str:
    """A typed cell, as of a workbook or a data frame, as text."""
    if type(value) is str:
        return unicodedata.normalize("NFC", value.strip())
    if isinstance(value, float | int) and not isinstance(value, bool):
        return Stored(str(value).removesuffix(".0")) if value == value else ""
    return "" if value is None else cell_text(str(value))


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or says NA or the like."""
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(_BARE.fullmatch(cell)) or _value(cell, ".") is not None or _value(cell, ",") is not None


def is_text(cell: str) -> bool:
    """Whether the cell is neither a number nor a missing one."""
    return not is_missing(cell) and not is_number(cell)


def infinity(cell: str) -> float:
    """The infinity that the cell spells, or 0."""
    parts = _INFINITY.fullmatch(cell)
    return 0.0 if not parts else -math.inf if parts["minus"] else math.inf


def is_entry(cell: str) -> bool:
    """Whether the cell is a number or an infinity. Outside games, "Infinity" is more likely a name."""
    return is_number(cell) or bool(infinity(cell))


def require_ungrouped(listed: str, path: str) -> None:
    """In a list with commas between its numbers, 2,000 would be a 2 and a 0."""
    if grouped := re.search(r"\d+,0\d+", listed):
        raise InvalidInput(
            path, f"commas separate the numbers of this list, so write {grouped[0][:40]} without a thousands separator"
        )


def _value(cell: str, mark: str) -> float | None:
    if isinstance(cell, Stored):
        return float(cell) if cell[-1].isdigit() else None
    if not (parts := _NUMERALS[mark].fullmatch(cell.translate(_TIDY).replace("½", f"{mark}5 ").strip())):
        return None
    digits = parts["digits"].replace(" ", "").replace("," if mark == "." else ".", "").replace(",", ".")
    exponent = int(parts["exponent"] or 0) - (2 if parts["percent"] else 0)
    return float(f"{digits}e{exponent}") / float(parts["divisor"] or 1)


def parse_numbers(
    cells: Sequence[str],
    place: Callable[[int], str],
    separator: str,
    decimal: str | None = None,
    missing: bool = False,
    infinite: bool = False,
) -> Floats:
    """The cells' values, NaN for those that are `missing`. `place` names a cell by its index, for messages.

    If cells may be `infinite` and one is, others may be missing, since most numbers beside a ban do not matter.
    """
    values = _plain(cells, decimal or _usual_mark(separator), is_given=bool(decimal))
    if values is None and infinite and (infinities := np.array(list(map(infinity, cells)))).any():
        rest = ["0" if value else cell for cell, value in zip(cells, infinities, strict=True)]
        return np.asarray(infinities + parse_numbers(rest, place, separator, decimal, missing=True))
    if values is None and missing and any(gaps := list(map(is_missing, cells))):
        rest = ["0" if is_gap else cell for cell, is_gap in zip(cells, gaps, strict=True)]  # for the quick way
        return np.where(gaps, np.nan, parse_numbers(rest, place, separator, decimal))
    if values is None:
        values = _spelled(cells, place, separator, decimal)
    if (vast := np.flatnonzero(np.abs(values) > LARGEST)).size:
        raise InvalidInput(place(int(vast[0])), f"must be within ±{LARGEST:g}, not {cells[vast[0]][:40]}")
    return values


def _usual_mark(separator: str) -> str:
    return "," if separator == ";" else "."


def _plain(cells: Sequence[str], mark: str, is_given: bool) -> Floats | None:
    """The quick way, for cells that hold nothing but bare numbers with this decimal mark."""
    text = ";".join(cells)
    if "_" in text or ("." if mark == "," else ",") in text:
        return None
    if "," in text and not is_given and not _SHOWN_COMMA.search(text):
        return None
    with suppress(ValueError):
        values = parse_commas(text.encode().translate(_AS_JSON))
        if len(values) == len(cells) == text.count(";") + 1 and np.isfinite(values).all():
            return values.copy()
    return None


def _spelled(cells: Sequence[str], place: Callable[[int], str], separator: str, decimal: str | None) -> Floats:
    readings: dict[str, list[float | None]] = {".": [], ",": []}
    needs: dict[str, int] = {}  # for each mark, the first cell that is a number only with it
    unclear: dict[str, int] = {}  # for each mark, the first cell like 1,234, where it may also group thousands
    for i, cell in enumerate(cells):
        point = _value(cell, ".")
        comma = _value(cell, ",") if "," in cell or "." in cell else point
        if point is None and comma is None:
            raise InvalidInput(place(i), f"must be a number, not {repr(cell[:40]) if cell else 'empty'}")
        if point is None or comma is None:
            needs.setdefault("," if point is None else ".", i)
        elif point != comma:
            unclear.setdefault("," if "," in cell else ".", i)
        readings["."].append(point)
        readings[","].append(comma)

    if decimal:
        if (other_mark := needs.get("." if decimal == "," else ",")) is not None:
            raise InvalidInput(
                place(other_mark), f"{cells[other_mark][:40]!r} is not a number if the decimal mark is {decimal!r}"
            )
        return np.array(readings[decimal], dtype=np.float64)
    if len(needs) == 2:
        first, second = needs.values()
        other = f"{cells[first][:40]!r} ({place(first)})"
        raise InvalidInput(place(second), f"{cells[second][:40]!r} and {other} have different decimal marks")
    doubt = unclear.get(",", unclear.get(".") if separator == ";" else None)
    if not needs and doubt is not None and separator != ",":
        point, comma = readings["."][doubt], readings[","][doubt]
        cause = f"{cells[doubt][:40]!r} may be {point:g} or {comma:g}, and no other number shows the decimal mark"
        advice = 'give `decimal="."` or `decimal=","`', "write it with no thousands separator, or with a fourth decimal"
        raise InvalidInput(place(doubt), cause, *advice)
    return np.array(readings[next(iter(needs), _usual_mark(separator))], dtype=np.float64)
