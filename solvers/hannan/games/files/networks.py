"""`network` and `read_network`: joining the tables of links, demand and nodes by the nodes' names."""

import os
import re
import unicodedata
from collections.abc import Callable
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import Document, fields, given, plain, suggestion
from hannan.formats.files import FilePath, Source, load
from hannan.formats.tables import read_sheet
from hannan.formats.tables.frames import frame_sheet, is_frame
from hannan.games.files import tntp
from hannan.games.files.network_tables import DEMAND, LINKS, NODES, Kind, Records, from_python, from_sheet, is_yes
from hannan.games.files.tntp import is_tntp as is_tntp
from hannan.lazy import needing
from hannan.model.arrays import Ints
from hannan.model.games.network import Network, checked_network

# The model's fields, with the columns that hold them.
_LINK_FIELDS = {"free_flow_times": "time", "capacities": "capacity", "b": "b", "powers": "power"}
_LINK_FIELDS |= {"lengths": "length", "tolls": "toll"}
_FACTORS = "toll_factor", "distance_factor"
_LINKS_FILE = re.compile(r"(.*?)(?<![a-z])(net|network|links?)(\.\w+(?:\.txt)?)", re.IGNORECASE)
_TRIPS_WORDS, _NODES_WORDS = ("trips", "demand", "od"), ("node", "nodes")
_SHEETS = {LINKS.name: ("links", "link", "net", "network"), DEMAND.name: _TRIPS_WORDS, NODES.name: _NODES_WORDS}


def network(
    links: Any,
    demand: Any,
    nodes: Any = None,
    *,
    toll_factor: float | None = None,
    distance_factor: float = 0.0,
    title: str = "",
) -> Network:
    """A road network. Each table is a list of rows, a dict of columns or a data frame, and nodes go by name or number.

    Args:
        links: one-way, with `from`, `to` and the free-flow `time`, and perhaps `capacity`, `b`, `power`, `length`,
            `toll` and `name`. A link takes time·(1 + b·(flow/capacity)^power), where b is 0.15 and the power 4 unless
            given. With no capacity, its time is constant.
        demand: `from`, `to` and `trips`, or a dict from (origin, destination) to trips.
        nodes: every `node`, perhaps with `x` and `y` for a map, and with `through` false if no route may pass it.
        toll_factor, distance_factor: the time that a unit of toll, or of length, is worth. Tolls need theirs.
    """
    tables = _records(links, LINKS), _records(demand, DEMAND), None if nodes is None else _records(nodes, NODES)
    return _joined(*tables, None, toll_factor, distance_factor, title)


def read_network(
    links: FilePath | Source,
    trips: FilePath | Source | None = None,
    nodes: FilePath | Source | None = None,
    *,
    toll_factor: float | None = None,
    distance_factor: float | None = None,
    decimal: str | None = None,
) -> Network:
    """Read a road network from TNTP files, or from tables with the columns that `network` takes.

    Args:
        trips, nodes: by default, the sheets of these names in the workbook `links`, or else the files beside it whose
            names have these words for its "net" or "links".
        toll_factor, distance_factor: as for `network`. For TNTP they default to what the file says, or else 0.
        decimal: "." or ",", for a table in which no number shows whether 1,250 is above 1,000.
    """
    source, numbered = load(links), None
    with source.located():
        if is_tntp(source):
            numbered = tntp.read_links(source, decimal)
            toll_factor = (numbered.toll_factor or 0.0) if toll_factor is None else toll_factor
            distance_factor = numbered.distance_factor if distance_factor is None else distance_factor
        roads = numbered.links if numbered else _table(source, LINKS, decimal)
    if (trips := trips or trips_with(source)) is None:
        raise InvalidInput("trips", f"is needed, since no file of trips was found in the same folder as {source.name}")
    wanted = _read(trips, DEMAND, decimal, lambda file: tntp.read_trips(file, numbered and numbered.zones, decimal))
    nodes = nodes or (source if _sheet_of(source, NODES) else nodes_beside(source.name))
    places = None if nodes is None else _read(nodes, NODES, decimal, lambda file: tntp.read_nodes(file, decimal))
    stem = _LINKS_FILE.fullmatch(Path(source.name).name)
    title = os.fsencode(stem[1].strip("_-. ") if stem else "").decode(errors="replace")
    return _joined(roads, wanted, places, numbered, toll_factor, distance_factor or 0.0, title)


def trips_with(links: Source) -> Source | Path | None:
    """The same workbook, if it has sheets of links and of trips, or else any file of trips beside it."""
    return links if _sheet_of(links, DEMAND) and _sheet_of(links, LINKS) else trips_beside(links.name)


def trips_beside(name: str) -> Path | None:
    """The file of trips that goes with this file of links, if the names say so."""
    return _beside(name, _TRIPS_WORDS)


def nodes_beside(name: str) -> Path | None:
    return _beside(name, _NODES_WORDS)


def _beside(name: str, words: tuple[str, ...]) -> Path | None:
    if not (parts := _LINKS_FILE.fullmatch(Path(name).name)):
        return None
    spellings = (spelling for word in words for spelling in (word, word.capitalize(), word.upper()))
    return next(filter(Path.is_file, (Path(name).with_name(parts[1] + word + parts[3]) for word in spellings)), None)


def _read(path: FilePath | Source, kind: Kind, decimal: str | None, as_tntp: Callable[[Source], Records]) -> Records:
    with load(path).located() as source:
        return as_tntp(source) if is_tntp(source) else _table(source, kind, decimal)


def _table(source: Source, kind: Kind, decimal: str | None) -> Records:
    name = _sheet_of(source, kind)
    try:
        sheet = read_sheet(source, name, decimal)
    except InvalidInput as error:
        if error.cause.startswith("has several sheets"):  # a network's sheets are found by their names
            raise InvalidInput("", f"has several sheets, and none is called {kind.name!r}; rename one") from None
        raise
    return from_sheet(sheet, kind, f"{source.name}: sheet {name}" if name else source.name)


def _sheet_of(source: Source, kind: Kind) -> str | None:
    """The sheet of a workbook that is named for this table."""
    if source.format != "xlsx":
        return None
    with needing("Reading a workbook", "tables"):
        from hannan.formats.tables.workbook import sheet_names

    return next((name for name in sheet_names(source) if name.strip().casefold() in _SHEETS[kind.name]), None)


def _records(table: object, kind: Kind) -> Records:
    if isinstance(table, str | os.PathLike):
        raise InvalidInput(kind.name, "must be a table, not a name; read_network reads files")
    if not is_frame(table):
        return from_python(table, kind)
    with Source(kind.name, b"").located(lacking=["decimal"]):
        return from_sheet(frame_sheet(table).whole(), kind, kind.name)._replace(is_typed=False)


class _Names:
    """The nodes, in order of appearance. 7, 7.0 and "7" are one node, and in files so are "Mill" and "mill"."""

    def __init__(self, count: int, ignores_case: bool) -> None:
        self.names = [str(k + 1) for k in range(count)]
        self._index, self._ignores_case = {name: k for k, name in enumerate(self.names)}, ignores_case

    def find(self, table: Records, columns: tuple[str, ...], *, adding: bool) -> Ints:
        """The nodes in these columns, with a row for each column."""
        given = [np.asarray(c).tolist() if isinstance(c, np.ndarray) else c for c in map(table.columns.get, columns)]
        cells, found = [cell for row in zip(*given, strict=True) for cell in row], dict[object, int]()

        def place(k: int) -> str:
            return table.place(k // len(columns), columns[k % len(columns)])

        if any(kind is bool or not issubclass(kind, str | Real) for kind in set(map(type, cells))):
            k = next(k for k, cell in enumerate(cells) if not isinstance(cell, str | Real) or isinstance(cell, bool))
            raise InvalidInput(place(k), f"must be a node's name or number, not {cells[k]!r:.40}")
        for cell in dict.fromkeys(cells):
            name = re.sub(r"^(\d+)\.0+$", r"\1", str(cell).strip())
            if not name or cell != cell:
                raise InvalidInput(place(cells.index(cell)), "the node is missing")
            key = " ".join(unicodedata.normalize("NFKC", name).casefold().split()) if self._ignores_case else name
            if key not in self._index:
                if not adding:
                    cause = f"there is no node {name[:60]!r}; {suggestion(name, self.names[:5000])}"
                    raise InvalidInput(place(cells.index(cell)), cause)
                self._index[key] = len(self.names)
                self.names.append(name)
            found[cell] = self._index[key]
        return np.fromiter(map(found.__getitem__, cells), np.int64, len(cells)).reshape(-1, len(columns)).T


def _joined(
    links: Records,
    demand: Records,
    nodes: Records | None,
    numbered: tntp.Roads | None,
    toll_factor: float | None,
    distance_factor: float,
    title: str,
) -> Network:
    spellings = set(nodes.columns["node"]) if nodes and nodes.is_typed else set()
    tells_cases_apart = len({name.casefold() for name in spellings}) < len(spellings)
    names = _Names(numbered.nodes if numbered else 0, links.is_typed and not tells_cases_apart)
    described: dict[str, Any] = {"terminals": list(range(numbered.first_through - 1 if numbered else 0))}
    if nodes:
        described = _described(nodes, names, described["terminals"], adding=not numbered)
    tails, heads = names.find(links, ("from", "to"), adding=not (nodes or numbered))
    origins, destinations = names.find(demand, ("from", "to"), adding=False)
    if toll_factor is None and np.nan_to_num(links.columns.get("toll", 0)).any():
        raise InvalidInput(
            "toll_factor", "is needed, since links have tolls; give the time that a unit of toll is worth"
        )
    if distance_factor and "length" not in links.columns:
        raise InvalidInput("distance_factor", "would change nothing, since the links have no column 'length'")
    roads = {field: links.columns.get(column) for field, column in _LINK_FIELDS.items()}
    roads |= {"tails": tails, "heads": heads, "toll_factor": toll_factor or 0, "distance_factor": distance_factor}
    if "name" in links.columns:
        roads["names"] = ["" if name is None or name != name else str(name) for name in links.columns["name"]]
    wanted = {"origins": origins, "destinations": destinations, "trips": demand.columns["trips"]}

    def place(table: str, field: str, row: int) -> str:
        return (links if table == "links" else demand).place(row, _LINK_FIELDS.get(field, field))

    return checked_network(title, described | {"names": names.names}, roads, wanted, place)


def _described(nodes: Records, names: _Names, terminals: list[int], adding: bool) -> dict[str, Any]:
    """The terminals and the coordinates."""
    (listed,), columns = names.find(nodes, ("node",), adding=adding), nodes.columns
    if len(repeats := np.setdiff1d(np.arange(len(listed)), np.unique(listed, return_index=True)[1])):
        raise InvalidInput(nodes.place(repeats[0], "node"), "this node is listed twice")
    closed = [k for k, cell in enumerate(columns.get("through", ())) if not is_yes(cell, nodes.place(k, "through"))]
    if ("x" in columns) != ("y" in columns):
        raise InvalidInput(nodes.place(0, "node"), "needs both an x and a y, or neither")
    coordinates = np.full((len(names.names), 2), np.nan)
    if "x" in columns:
        coordinates[listed] = np.stack([columns["x"], columns["y"]], axis=1)
    is_placed = not np.isnan(coordinates).all()
    return {"terminals": np.union1d(terminals, listed[closed]), "coordinates": coordinates if is_placed else None}


def from_document(body: object, title: str) -> Network:
    """The keys are the arguments of `network`."""
    arguments = fields(body, "", ("links", "demand"), ("nodes", *_FACTORS))
    return network(**arguments, title=title)


def to_document(roads: Network) -> Document:
    links, names, demand = roads.links, np.array(roads.nodes.names, dtype=object), roads.demand

    def rows(columns: dict[str, Any]) -> list[Document]:
        """NaN is left out."""
        cells = zip(*map(plain, columns.values()), strict=True)
        return [{key: cell for key, cell in zip(columns, row, strict=True) if cell == cell} for row in cells]

    numbers = {column: getattr(links, field) for field, column in _LINK_FIELDS.items()}
    unused = ("toll",) if links.distance_factor else ("length", "toll")
    numbers = {column: values for column, values in numbers.items() if column not in unused or values.any()}
    nodes: dict[str, Any] = {"node": names}
    if roads.nodes.coordinates is not None:
        nodes |= zip("xy", roads.nodes.coordinates.T, strict=True)
    if len(roads.nodes.terminals):
        nodes["through"] = roads.nodes.passable
    factors = {"toll_factor": links.toll_factor} if links.toll_factor or links.tolls.any() else {}
    return factors | given(
        distance_factor=links.distance_factor,
        nodes=rows(nodes),
        links=rows({"from": names[links.tails], "to": names[links.heads], **numbers, **given(name=links.names)}),
        demand=rows({"from": names[demand.origins], "to": names[demand.destinations], "trips": demand.trips}),
    )
