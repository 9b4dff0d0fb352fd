"""A network's links, demand and nodes as named columns, from tables, data frames or Python's own collections."""

import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import child, entries, suggestion
from hannan.formats.tables import Sheet, is_missing, is_number
from hannan.model.arrays import as_floats

_LABELS = "from", "to", "node", "name", "through"  # the other columns hold numbers
_YES, _NO = frozenset({"yes", "y", "true", "1"}), frozenset({"no", "n", "false", "0"})
# Headings that may say that a road runs backwards or both ways, with the entries that say so.
_BACKWARDS = dict.fromkeys(("twoway", "bothways", "bidirectional"), _YES)
_BACKWARDS |= dict.fromkeys(("oneway", "directed"), _NO | {"-1", "reverse"})
_BACKWARDS |= dict.fromkeys(("direction", "dir"), frozenset({"0", "both", "-1", "reverse"}))
_DECISIVE = "b", "power", "toll", "through"  # with no column for one of these, its default would change the answer


class Records(NamedTuple):
    """Columns by their usual names, with NaN for missing numbers, and the place of a row's entry in one of them."""

    columns: dict[str, Any]
    place: Callable[[int, str], str]
    is_typed: bool = False  # by a person, who may not keep to one letter case


class Kind(NamedTuple):
    """One of the three tables: its columns, in the order of a row without keys, each with its other headings."""

    name: str
    headings: dict[str, str]
    required: int  # of the first columns

    def column(self, heading: object) -> str | None:
        plain = _plain(heading)
        return next((name for name, others in self.headings.items() if plain in (name, *others.split())), None)


_FROM = "origin o source start tail tailnode initnode fromnode fromnodeid anode u"
_TO = "destination d dest target end head headnode termnode tonode tonodeid bnode v"
LINKS = Kind(
    "links",
    {
        "from": _FROM,
        "to": _TO,
        "time": "freeflowtime freeflowtraveltime freeflow freetime fftt fft t0 traveltime minutes",
        "capacity": "cap",
        "b": "alpha bpralpha vdfalpha",
        "power": "beta bprbeta vdfbeta exponent",
        "length": "distance",
        "toll": "",
        "name": "road street",
    },
    3,
)
DEMAND = Kind(
    "demand",
    {
        "from": f"{_FROM} fromzone originzone ozoneid",
        "to": f"{_TO} tozone destinationzone dzoneid",
        "trips": "demand flow volume vehicles count",
    },
    3,
)
NODES = Kind(
    "nodes",
    {
        "node": "id nodeid name",
        "x": "xcoord lon lng long longitude easting",
        "y": "ycoord lat latitude northing",
        "through": "thru",
    },
    1,
)


def _plain(heading: object) -> str:
    """Without its case, its spacing, or a unit in brackets."""
    return re.sub(r"[(\[].*|[\W_]", "", str(heading)[:200].casefold())


def from_sheet(sheet: Sheet, kind: Kind, file: str) -> Records:
    """Columns that mean nothing here are passed over, unless that could change the answer unnoticed."""
    header, found = sheet.rows[0], dict[str, int]()
    if kind is DEMAND and _is_matrix(sheet):
        return _from_matrix(sheet, file)
    for j, heading in enumerate(header):
        if kind is NODES and _plain(heading) == "name" and list(map(kind.column, header)).count("node") > 1:
            continue  # links go by the id
        if (name := kind.column(heading)) and found.setdefault(name, j) != j:
            raise InvalidInput(sheet.place(0), f"{header[found[name]]!r} and {heading!r} both mean {name}; keep one")
    absent = [name for name in kind.headings if name not in found]
    for j in sorted(set(range(len(header))) - set(found.values())):
        _require_harmless(sheet, j, kind, absent)
    needed = list(kind.headings)[: kind.required + (kind is LINKS)]  # with no capacity, nothing would be congested
    if missing := [name for name in needed if name not in found]:
        raise InvalidInput(sheet.place(0), f"has no column {missing[0]!r}; a table of {kind.name} needs {_all(needed)}")
    if sheet.height == 1:
        raise InvalidInput(sheet.place(0), "has no rows below it")
    numeric = [name for name in found if name not in _LABELS]
    numbers: Any = numeric and sheet.numbers(range(1, sheet.height), [found[name] for name in numeric], missing=True)
    columns: dict[str, Any] = {name: [row[j] for row in sheet.rows[1:]] for name, j in found.items() if name in _LABELS}
    columns |= zip(numeric, np.transpose(numbers), strict=True)
    return Records(columns, lambda row, name: f"{file}: {sheet.place(row + 1, found.get(name))}", is_typed=True)


def _require_harmless(sheet: Sheet, column: int, kind: Kind, absent: list[str]) -> None:
    """Refuse an unknown column that seems to stand for an absent one, or to turn a link round."""
    heading, place = sheet.rows[0][column][:200], sheet.place(0, column)
    words = [word.casefold() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", heading)]
    named = [name for name in map(kind.column, words) if name in absent and name in _DECISIVE]
    if meant := get_close_matches(_plain(heading), absent, 1, 0.8) or named:
        raise InvalidInput(place, f"{heading[:60]!r} is not a known heading; did you mean {meant[0]!r}?")
    if "centroid" in words and "through" in absent:
        raise InvalidInput(place, "say whether routes may pass these nodes, with yes or no in a column 'through'")
    if kind is LINKS and (entries := _BACKWARDS.get(_plain(heading).removeprefix("is"))):
        for i in range(1, sheet.height):
            if _flag(sheet.rows[i][column]) in entries:
                cause = "links are one-way, from 'from' to 'to', so give this road a row for each way that it runs"
                raise InvalidInput(sheet.place(i, column), cause)


def _flag(cell: object) -> str:
    """A column with gaps has 1.0 and NaN for 1 and nothing."""
    return "" if cell is None or cell != cell else re.sub(r"[.,]0+$", "", str(cell).casefold())


def _all(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if names[1:] else names[0]


def _is_matrix(sheet: Sheet) -> bool:
    """With origins down the side and destinations along the top, which no columns' headings are."""
    header = sheet.rows[0]
    names = [DEMAND.column(heading) for heading in header]
    is_list = {"from", "to", "trips"} <= set(names) or any(
        n and len(h) > 1 for n, h in zip(names[1:], header[1:], strict=True)
    )
    is_cornered = not header[0] or not is_number(header[0])
    down = {row[0].casefold() for row in sheet.rows[1:]}
    is_labelled = not header[0] or DEMAND.column(header[0]) or down & {cell.casefold() for cell in header[1:]}
    cells = (cell for row in sheet.rows[1:3] for cell in row[1:])
    is_numeric = all(is_number(cell) or is_missing(cell) for cell in cells)
    return bool(not is_list and is_cornered and is_labelled and is_numeric and min(sheet.width, sheet.height) > 1)


def _from_matrix(sheet: Sheet, file: str) -> Records:
    trips = sheet.numbers(range(1, sheet.height), range(1, sheet.width), missing=True)
    rows, columns = (index + 1 for index in np.nonzero(np.nan_to_num(trips)))
    labels = {"from": [sheet.rows[i][0] for i in rows], "to": [sheet.rows[0][j] for j in columns]}

    def place(k: int, name: str) -> str:
        return f"{file}: {sheet.place(0 if name == 'to' else rows[k], 0 if name == 'from' else columns[k])}"

    return Records(labels | {"trips": trips[rows - 1, columns - 1]}, place, is_typed=True)


def from_python(value: object, kind: Kind) -> Records:
    """From rows, with keys or without, or from columns. Demand may map pairs to trips, and nodes names to places."""
    path, names = kind.name, list(kind.headings)
    if isinstance(value, Mapping) and value and all(map(_is_list, value.values())) and _are_headings(value, kind):
        columns = {_key(key, kind, path): list(column) for key, column in value.items()}
        if len(lengths := sorted(set(map(len, columns.values())))) > 1:
            raise InvalidInput(path, f"has columns of different lengths, from {lengths[0]:,} to {lengths[-1]:,}")
        return _records(columns, kind, lambda row, name: f"{path}.{name}[{row}]")
    items = _keyed(value, kind) if isinstance(value, Mapping) and kind is not LINKS else entries(value, path)
    columns, known = {}, dict[object, str]()
    for k, (place, row) in enumerate(items):
        if isinstance(row, Mapping):
            known |= {key: _key(key, kind, place) for key in row.keys() - known.keys()}
            cells = {known[key]: cell for key, cell in row.items()}
            if len(cells) < len(row):
                raise InvalidInput(place, "has two keys that mean the same; keep one")
        elif kind.required <= len(row := row if _is_list(row) else [row]) <= len(names):
            cells = dict(zip(names, row, strict=False))
        else:
            raise InvalidInput(place, f"must hold {_all(names[: kind.required])}, in that order or by name")
        for name, cell in cells.items():
            if name not in columns:
                columns[name] = [None] * len(items)
            columns[name][k] = cell
    return _records(columns, kind, lambda row, name: f"{items[row][0]}.{name}")


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _are_headings(value: Mapping[Any, Any], kind: Kind) -> bool:
    return kind is not NODES or "node" in map(kind.column, value)


def _key(key: object, kind: Kind, path: str) -> str:
    if (name := kind.column(key)) is None:
        raise InvalidInput(child(path, str(key)), f"is not a known key; {suggestion(str(key), kind.headings)}")
    return name


def _keyed(value: Mapping[Any, Any], kind: Kind) -> list[tuple[str, Any]]:
    """The rows of {node: (x, y)}, {(origin, destination): trips} or {origin: {destination: trips}}."""
    rows: list[tuple[str, Any]] = []
    for key, item in value.items():
        place = f"{kind.name}[{key!r:.60}]"
        if kind is NODES:
            rest = item if _is_list(item) else [item]
            rows.append((place, {"node": key, **item} if isinstance(item, Mapping) else (key, *rest)))
        elif isinstance(item, Mapping):
            rows += [(f"{place}[{end!r:.60}]", (key, end, trips)) for end, trips in item.items()]
        else:
            rows.append((place, (*key, item) if isinstance(key, tuple) else None))
    return rows


def _records(columns: dict[str, list[Any]], kind: Kind, place: Callable[[int, str], str]) -> Records:
    if not any(columns.values()):
        raise InvalidInput(kind.name, "is empty")
    for name in list(kind.headings)[: kind.required]:
        if name not in columns:
            raise InvalidInput(place(0, name), "is missing")
    numbers = {name: _numbers(cells, name, place) for name, cells in columns.items() if name not in _LABELS}
    return Records(columns | numbers, place)


def _numbers(cells: list[Any], name: str, place: Callable[[int, str], str]) -> Any:
    cells = [np.nan if cell is None else cell for cell in cells]
    if not set(map(type, cells)) <= {float, np.float64}:
        for row, cell in enumerate(cells):
            if isinstance(cell, bool):
                raise InvalidInput(place(row, name), f"must be a number, not {cell}")
            if type(cell) is not float and not (type(cell) is int and abs(cell) < 2**63):
                as_floats(cell, place(row, name), ndim=0, finite=False)
    return np.array(cells, dtype=np.float64)


def is_yes(cell: object, place: str) -> bool:
    """An empty cell is a yes."""
    if (text := _flag(cell)) and text not in _YES | _NO:
        raise InvalidInput(place, f"must be yes or no, not {text[:40]!r}")
    return text not in _NO
