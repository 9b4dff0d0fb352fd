"""A road network: links whose time rises with their flow, and the trips that are wanted between its nodes."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hannan.errors import InvalidInput, TooLarge
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats, frozen
from hannan.model.display import Displayed
from hannan.model.words import counted

MAX_NODES = 10_000_000
USUAL_B, USUAL_POWER = 0.15, 4.0  # the curve of the Bureau of Public Roads

Columns = Mapping[str, Any]
Place = Callable[[str, str, int], str]  # names a table's column in one row, for a message


@dataclass(frozen=True, eq=False)
class Nodes:
    """No route passes through the `terminals`, given by index. `coordinates` has x and y in a row a node, or NaN."""

    names: tuple[str, ...]
    terminals: Ints
    coordinates: Floats | None

    @property
    def passable(self) -> NDArray[np.bool_]:
        mask = np.ones(len(self.names), dtype=np.bool_)
        mask[self.terminals] = False
        return mask


@dataclass(frozen=True, eq=False)
class Links:
    """One-way links from `tails` to `heads`, which are nodes by index. A capacity of 0 means that there is none.

    A link takes free_flow_time·(1 + b·(flow/capacity)^power). It costs that plus its toll and length at the factors.
    """

    tails: Ints
    heads: Ints
    free_flow_times: Floats
    capacities: Floats
    b: Floats
    powers: Floats
    lengths: Floats
    tolls: Floats
    names: tuple[str, ...] | None
    toll_factor: float
    distance_factor: float

    def __len__(self) -> int:
        return len(self.tails)

    @property
    def charges(self) -> Floats:
        """What each link costs beside its time."""
        return self.toll_factor * self.tolls + self.distance_factor * self.lengths

    def delays(self, flows: Floats) -> Floats:
        """The time that each link takes beyond its free-flow time."""
        scales = self.free_flow_times * self.b
        loads = np.divide(flows, self.capacities, out=np.zeros(len(self)), where=(scales > 0) & (self.capacities > 0))
        return scales * loads**self.powers


@dataclass(frozen=True, eq=False)
class Demand:
    """`trips[k]` are wanted from node `origins[k]` to node `destinations[k]`. Rows with no trips are left out."""

    origins: Ints
    destinations: Ints
    trips: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Network(Displayed):
    """A routing game among very many small drivers. Build one with `network` or `read_network`."""

    BRIEF = "title", "size"

    title: str
    nodes: Nodes
    links: Links
    demand: Demand

    @property
    def size(self) -> dict[str, int]:
        return {"nodes": len(self.nodes.names), "links": len(self.links), "pairs": len(self.demand.trips)}

    @property
    def nbytes(self) -> int:
        return 64 * len(self.links) + 24 * len(self.demand.trips)

    def with_tolls(self, tolls: ArrayLike) -> "Network":
        """The same network with these tolls added, one for each link, in units of time."""
        added = as_floats(tolls, "tolls", ndim=1)
        if len(added) != len(self.links):
            raise InvalidInput("tolls", f"has {counted(len(added), 'number')} for {counted(len(self.links), 'link')}")
        links = replace(self.links, tolls=self.links.toll_factor * self.links.tolls + added, toll_factor=1.0)
        return checked_network(self.title, vars(self.nodes), vars(links), vars(self.demand))


@dataclass(frozen=True)
class _Table:
    """Columns of one length, as they were given. In a column that has a default, NaN stands for it."""

    name: str
    columns: Columns
    place: Place
    rows: int

    @classmethod
    def of(cls, name: str, columns: Columns, place: Place, first: str) -> Self:
        if not (rows := np.size(columns.get(first, ()))):
            raise InvalidInput(name, "is empty")
        return cls(name, columns, place, rows)

    def require(self, holds: NDArray[np.bool_], column: str, cause: Callable[[int], str]) -> None:
        if not holds.all():
            row = int(holds.argmin())
            raise InvalidInput(self.place(self.name, column, row), cause(row))

    def numbers(self, column: str, noun: str, default: Floats | float | None = None, least: float = 0) -> Floats:
        path, given = f"{self.name}.{column}", self.columns.get(column)
        values = np.full(self.rows, np.nan) if given is None else as_floats(given, path, ndim=1, finite=False)
        if len(values) != self.rows:
            raise InvalidInput(path, f"has {counted(len(values), 'entry')}, but the other columns have {self.rows:,}")
        values = values if default is None else frozen(np.where(np.isnan(values), default, values))
        self.require(~np.isnan(values), column, lambda _: f"the {noun} is missing")
        self.require(values >= least, column, lambda k: f"the {noun} must be at least {least:g}, not {values[k]:g}")
        self.require(values <= LARGEST, column, lambda k: f"the {noun} must be at most {LARGEST:g}, not {values[k]:g}")
        return values

    def nodes(self, column: str, count: int) -> Ints:
        values = self.numbers(column, "node")
        is_node = (values < count) & (values == np.floor(values))
        self.require(
            is_node, column, lambda k: f"nodes are indexed from 0 to {count - 1}, so there is no node {values[k]:g}"
        )
        return frozen(values.astype(np.int64))


def checked_network(
    title: object,
    nodes: Columns,
    links: Columns,
    demand: Columns,
    place: Place = lambda table, column, row: f"{table}.{column}[{row}]",
) -> Network:
    """A network from the fields of its three parts, of which those with defaults may be missing."""
    checked_nodes = _nodes(nodes, place)
    names, table = checked_nodes.names, _Table.of("demand", demand, place, "trips")
    origins, destinations = (table.nodes(column, len(names)) for column in ("origins", "destinations"))
    trips = table.numbers("trips", "number of trips")
    checked_links = _links(_Table.of("links", links, place, "tails"), len(names), float(trips.sum()))
    travels = (trips > 0) & (origins != destinations)
    if not travels.any():
        raise InvalidInput(place("demand", "trips", 0), "the demand has no trips between two different nodes")

    def stranded(k: int) -> str:
        cause = f"no route leads from node {names[origins[k]][:60]} to node {names[destinations[k]][:60]}"
        closed = ", and no route may pass through a terminal node" * bool(len(checked_nodes.terminals))
        return f"{cause}; links are one-way{closed}"

    table.require(_are_joined(checked_nodes, checked_links, origins, destinations, ~travels), "trips", stranded)
    wanted = Demand(frozen(origins[trips > 0]), frozen(destinations[trips > 0]), frozen(trips[trips > 0]))
    return Network(validate.text(title, "title"), checked_nodes, checked_links, wanted)


def require_nodes(count: int, path: str) -> None:
    if count > MAX_NODES:
        raise TooLarge(path, f"has {count:,} nodes, and the limit is {MAX_NODES:,}")


def _nodes(given: Columns, place: Place) -> Nodes:
    if not (count := len(given.get("names", ()))):
        raise InvalidInput("nodes.names", "is empty")
    require_nodes(count, "nodes.names")
    names = validate.names(given["names"], count, "nodes.names", "node")
    if len(set(names)) < count:
        raise InvalidInput("nodes.names", f"has {Counter(names).most_common(1)[0][0][:60]!r} more than once")
    terminals = _Table("nodes", given, place, np.size(given.get("terminals", ()))).nodes("terminals", count)
    if (coordinates := given.get("coordinates")) is not None:
        coordinates = as_floats(coordinates, "nodes.coordinates", ndim=2, finite=False)
        if coordinates.shape != (count, 2) or (np.abs(coordinates) > LARGEST).any():
            raise InvalidInput(
                "nodes.coordinates", f"needs a finite x and y, or NaN, for each of {counted(count, 'node')}"
            )
    return Nodes(names, terminals, coordinates)


def _links(table: _Table, nodes: int, trips: float) -> Links:
    given, capacities = table.columns, table.numbers("capacities", "capacity", 0.0)
    is_given = ~np.isnan(given["capacities"]) if given.get("capacities") is not None else capacities > 0
    links = Links(
        table.nodes("tails", nodes),
        table.nodes("heads", nodes),
        table.numbers("free_flow_times", "free-flow time"),
        capacities,
        table.numbers("b", "factor b", np.where(is_given, USUAL_B, 0.0)),
        table.numbers("powers", "power", USUAL_POWER),
        table.numbers("lengths", "length", 0.0),
        table.numbers("tolls", "toll", 0.0, least=-LARGEST),
        None if given.get("names") is None else validate.names(given["names"], table.rows, "links.names", "link"),
        *(validate.number(given.get(name, 0), name, least=0) for name in ("toll_factor", "distance_factor")),
    )
    rises = (links.b > 0) & (links.powers > 0) & (links.free_flow_times > 0)
    cause = "the capacity must be above 0, unless b is 0 for a time that never rises"
    table.require((capacities > 0) | ~rises, "capacities", lambda _: cause)
    with np.errstate(all="ignore"):
        least, most = links.free_flow_times + links.charges, links.delays(np.full(table.rows, trips))
        is_moderate = (least + most * (1 + links.powers)) * max(trips, 1) <= LARGEST
    table.require(least >= 0, "tolls", lambda k: f"the toll brings the link's cost below 0, to {least[k]:g}")
    table.require(is_moderate, "powers", lambda _: f"if all {trips:g} trips took this link, they would cost over 1e150")
    return links


def _are_joined(
    nodes: Nodes, links: Links, origins: Ints, destinations: Ints, settled: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Whether each row is `settled` or has a route, up to an origin that lacks one. Most go by the busiest junction."""
    passable = nodes.passable
    onward, back = _search(links.tails, links.heads, passable), _search(links.heads, links.tails, passable)
    hub = int((np.bincount(links.tails, minlength=len(passable)) * passable).argmax())
    joined: NDArray[np.bool_] = settled | (back(hub)[origins] & onward(hub)[destinations] & passable[hub])
    rest = np.flatnonzero(~joined)
    rest, joined[:] = rest[np.argsort(origins[rest], kind="stable")], True
    for rows in np.split(rest, np.flatnonzero(np.diff(origins[rest])) + 1) if len(rest) else ():
        joined[rows] = onward(int(origins[rows[0]]))[destinations[rows]]
        if not joined[rows].all():
            break
    return joined


def _search(tails: Ints, heads: Ints, passable: NDArray[np.bool_]) -> Callable[[int], NDArray[np.bool_]]:
    """A function from a node to whether it has a route to each node."""
    order = np.argsort(tails, kind="stable")
    firsts = np.searchsorted(tails[order], np.arange(len(passable) + 1)).tolist()
    ends, may_pass = heads[order].tolist(), passable.tolist()

    def reach(start: int) -> NDArray[np.bool_]:
        seen, waiting = bytearray(len(may_pass)), [start]
        seen[start] = True
        for node in waiting:
            for end in ends[firsts[node] : firsts[node + 1]]:
                if not seen[end]:
                    seen[end] = True
                    if may_pass[end]:
                        waiting.append(end)
        return np.frombuffer(seen, dtype=np.bool_)

    return reach
