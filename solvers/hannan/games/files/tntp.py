"""The TNTP files of Transportation Networks for Research: links, trips and nodes, each under its metadata."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.files import Source
from hannan.formats.tables.numerals import is_number, parse_numbers
from hannan.games.files.network_tables import LINKS, NODES, Kind, Records
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.games.network import require_nodes
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

_LINK_COLUMNS = "from", "to", "capacity", "length", "time", "b", "power", None, "toll"  # the speed is not used
_NEEDED = 7  # of those
_TOTAL_ROUNDING = 1e-6
_TAG = re.compile(r"<([^>]*)>(.*)")
_DECISIVE = re.compile(r"FIRST|THRU|FACTOR|WEIGHT|MULTIPLIER")  # in a tag that would change the answer
_LINK_TAGS = "FIRST THRU NODE", "TOLL FACTOR", "DISTANCE FACTOR"
_OPENING = re.compile(rb"^\s*<\s*(number of|total od)", re.IGNORECASE | re.MULTILINE)


class Header(NamedTuple):
    """Each tag's line and text, by its name in capitals."""

    tags: dict[str, tuple[int, str]]

    def place(self, tag: str) -> str:
        return f"line {self.tags[tag][0]}"

    def number(self, tag: str) -> float | None:
        if tag not in self.tags:
            return None
        value = parse_numbers([self.tags[tag][1]], lambda _: self.place(tag), ",")[0]
        return validate.number(float(value), self.place(tag), least=0)

    def whole(self, tag: str) -> int | None:
        return None if (value := self.number(tag)) is None else validate.count(value, self.place(tag))


class Roads(NamedTuple):
    """What a file of links holds. `zones` and the factors are None where it does not say."""

    links: Records
    nodes: int
    zones: int | None
    first_through: int
    toll_factor: float | None
    distance_factor: float | None


def is_tntp(source: Source) -> bool:
    if source.name.lower().endswith(".tntp"):
        return True
    with source.open() as file:
        return bool(_OPENING.search(file.read(2000).removeprefix(b"\xef\xbb\xbf")))


def read_links(source: Source, decimal: str | None) -> Roads:
    header, comment, lines = _split(source, _LINK_TAGS)
    if lines and lines[0][1].lower().startswith("origin"):
        raise InvalidInput("", "holds trips; name the file of links, which usually ends in _net.tntp")
    columns = _named_columns(comment, lines)
    links = _records(source, LINKS, lines, columns or _LINK_COLUMNS, _NEEDED, decimal)
    if (stated := header.whole("NUMBER OF LINKS")) not in (None, len(lines)):
        raise InvalidInput(
            header.place("NUMBER OF LINKS"), f"says {counted(stated, 'link')}, but the file has {len(lines):,}"
        )
    ends = np.stack([links.columns["from"], links.columns["to"]], axis=1)
    stated, zones = header.whole("NUMBER OF NODES"), header.whole("NUMBER OF ZONES")
    nodes = int(max(ends.max(), zones or 0)) if stated is None else stated
    require_nodes(nodes, "" if stated is None else header.place("NUMBER OF NODES"))
    _require_numbered(ends, nodes, "node", [line for line, _ in lines])
    for tag, most in (("NUMBER OF ZONES", nodes), ("FIRST THRU NODE", nodes + 1)):
        if (count := header.whole(tag) or 0) > most:
            raise InvalidInput(header.place(tag), f"says {count:,}, but the network has only {counted(nodes, 'node')}")
    # Published networks leave some numbers unused, but never the last.
    if nodes > max(ends.max(), zones or 0):
        cause = f"says {nodes:,} nodes, but no link has a node numbered above {ends.max():,.0f}"
        raise InvalidInput(header.place("NUMBER OF NODES"), cause)
    factors = header.number("TOLL FACTOR"), header.number("DISTANCE FACTOR")
    return Roads(links, nodes, zones, header.whole("FIRST THRU NODE") or 1, *factors)


def read_trips(source: Source, zones: int | None, decimal: str | None) -> Records:
    """`zones` is the number that the file of links states."""
    header, _, lines = _split(source)
    stated = header.whole("NUMBER OF ZONES")
    if stated is not None and zones not in (None, stated):
        raise InvalidInput(
            header.place("NUMBER OF ZONES"), f"says {counted(stated, 'zone')}, but the links' file says {zones:,}"
        )
    origins: list[tuple[int, str, int]] = []  # each one's line, its number and its first entry
    cells: list[str] = []
    counts = []
    for line, text in lines:
        words = text.replace(":", " : ").replace(";", " ").split()
        if words[0].lower() == "origin" and len(words) > 1:
            origins.append((line, words[1], len(cells) // 3))
            words = words[2:]
        if not origins or len(words) % 3 or words[1::3].count(":") != len(words) // 3:
            wanted = 'entries such as "2 : 100.0;"' if origins else '"Origin 1"'
            raise InvalidInput(f"line {line}", f"must hold {wanted}, not {text[:40]!r}")
        cells += words
        counts.append(len(words) // 3)
    if not cells:
        raise InvalidInput("", "holds no trips")
    numbers = np.repeat([line for line, _ in lines], counts).tolist()
    starts, labels, firsts = zip(*origins, strict=True)
    sources = parse_numbers(labels, lambda k: f"line {starts[k]}", " ", decimal)
    targets, trips = (parse_numbers(cells[j::3], lambda k: f"line {numbers[k]}", " ", decimal) for j in (0, 2))
    for ends, places in ((sources, list(starts)), (targets, numbers)):
        _require_numbered(ends[:, None], stated or zones or int(ends.max()), "zone", places)
    _require_total(header, trips)
    columns = {"from": np.repeat(sources, np.diff([*firsts, len(trips)])), "to": targets, "trips": trips}
    return Records(columns, lambda row, _: f"{source.name}: line {numbers[row]}")


def read_nodes(source: Source, decimal: str | None) -> Records:
    _, _, lines = _split(source)
    return _records(source, NODES, lines, ("node", "x", "y"), 3, decimal)


def _split(source: Source, decisive: tuple[str, ...] = ()) -> tuple[Header, str, list[tuple[int, str]]]:
    """The metadata, the last comment or heading above the data, and the numbered lines of data.

    Unknown tags are passed over, but of those that would change the answer only the `decisive` ones may appear.
    """
    require_memory(30 * source.size, "", "reading it")
    tags: dict[str, tuple[int, str]] = {}
    comment, lines = "", list[tuple[int, str]]()
    for number, line in enumerate(re.split(r"\r\n?|\n", source.text()), 1):
        text, _, remark = line.partition("~")
        if not (text := text.strip().strip(";").strip()):
            comment = remark if remark.strip() and not lines else comment
        elif text[0] == "<":
            if not (tag := _TAG.match(text)):
                raise InvalidInput(f"line {number}", "has a tag with no closing >")
            name = " ".join(tag[1].upper().replace("_", " ").replace("THROUGH", "THRU").split())
            if _DECISIVE.search(name) and name not in decisive:
                known = ", ".join(f"<{each}>" for each in _LINK_TAGS)
                raise InvalidInput(
                    f"line {number}", f"<{name[:60]}> is not read here; the links' file may have {known}"
                )
            tags[name] = number, tag[2].strip()
        elif lines or text.lower().startswith("origin") or sum(map(is_number, _cells(text)[:2])):
            lines.append((number, text))
        else:
            comment = text
    return Header(tags), comment, lines


def _cells(text: str) -> list[str]:
    return text.replace(";", " ").split()


def _named_columns(comment: str, lines: list[tuple[int, str]]) -> tuple[str | None, ...] | None:
    """The columns as the comment above them names them, if it does."""
    headings = list(filter(str.strip, comment.replace(";", "\t").split("\t"))) if "\t" in comment else _cells(comment)
    names = tuple(map(LINKS.column, headings))
    is_whole = lines and len(names) == len(_cells(lines[0][1])) and set(names) >= set(_LINK_COLUMNS[:_NEEDED])
    return tuple(None if name == "name" else name for name in names) if is_whole else None


def _records(
    source: Source,
    kind: Kind,
    lines: list[tuple[int, str]],
    names: tuple[str | None, ...],
    needed: int,
    decimal: str | None,
) -> Records:
    if not lines:
        raise InvalidInput("", f"holds no {kind.name}")
    rows = [_cells(text) for _, text in lines]
    width = max(needed, int(np.bincount(list(map(len, rows))).argmax()))
    for (line, _), row in zip(lines, rows, strict=True):
        if len(row) != width:
            raise InvalidInput(f"line {line}", f"has {counted(len(row), 'entry')}, and needs {width}")
    used = {name: j for j, name in enumerate(names[:width]) if name}

    def cells() -> Iterator[str]:
        return (row[j] for row in rows for j in used.values())

    values = parse_numbers(list(cells()), lambda k: f"line {lines[k // len(used)][0]}", " ", decimal)
    columns = dict(zip(used, values.reshape(len(rows), -1).T, strict=True))
    return Records(columns, lambda row, _: f"{source.name}: line {lines[row][0]}")


def _require_numbered(ends: Floats, count: int, noun: str, lines: list[int]) -> None:
    if (faults := np.argwhere((ends < 1) | (ends > count) | (ends % 1 != 0))).size:
        row, column = faults[0]
        cause = f"there is no {noun} {ends[row, column]:.15g}; they are numbered from 1 to {count}"
        raise InvalidInput(f"line {lines[row]}", cause)


def _require_total(header: Header, trips: Floats) -> None:
    """The stated total may be rounded. Negative trips are left for the message that names their line."""
    if (stated := header.number("TOTAL OD FLOW")) is None or trips.min() < 0:
        return
    text = header.tags["TOTAL OD FLOW"][1]
    last_digit = Decimal(text).as_tuple().exponent if re.fullmatch(r"\d+\.?\d*([eE][-+]?\d\d?\d?)?", text) else 0
    if abs(stated - trips.sum()) > _TOTAL_ROUNDING * stated + 0.5 * 10.0 ** min(int(last_digit), 150):
        cause = f"says {stated:,.12g} trips in all, but the file's add up to {trips.sum():,.12g}"
        raise InvalidInput(header.place("TOTAL OD FLOW"), cause)
