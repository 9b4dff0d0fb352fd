"""Congestion games: weighted players choose routes, and a resource's latency is a polynomial in its load."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput, TooLarge
from hannan.families import Arguments
from hannan.families.compact import require_players
from hannan.families.crowd import CrowdGame
from hannan.formats.documents import child, entries, fields, given, mapping, numbers
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats
from hannan.model.games.game import Outline, Sense

MAX_DEGREE = 32
_BLOCK = 2**17  # entries


@dataclass(frozen=True)
class Group:
    """`count` players alike. Each route lists the indices of its resources."""

    routes: tuple[tuple[int, ...], ...]
    count: int
    weight: float
    name: str


@dataclass(frozen=True, eq=False)
class CongestionGame(CrowdGame):
    """`latencies[r]` holds resource r's coefficients, constant term first. Build one with `congestion`."""

    FAMILY = "congestion"

    resources: tuple[str, ...]
    latencies: Floats
    groups: tuple[Group, ...]

    def values_at(self, profiles: Ints) -> Floats:
        step, runs, first = max(1, _BLOCK // (profiles.shape[1] * len(self.resources) + 1)), [], 0
        for group in self.groups:  # a run is as many of its players as there is room for at once
            own, uses, first = profiles[first : first + group.count], self._incidence[first], first + group.count
            runs += [(group.weight, uses, own[k : k + step]) for k in range(0, group.count, step)]
        loads = sum(weight * uses[routes].sum(axis=0) for weight, uses, routes in runs)
        delays = np.polyval(self.latencies.T[::-1], loads)
        return np.vstack([np.einsum("ipr,pr->ip", uses[routes], delays) for _, uses, routes in runs])

    def values_by_counts(self, firsts: Ints, counts: Floats) -> Floats:
        uses = np.vstack([self._incidence[i] for i in firsts])
        weights = np.repeat([self._group_of[i].weight for i in firsts], [self.shape[i] for i in firsts])
        loads = (uses.T * weights) @ counts
        delays = np.repeat(self.latencies[:, -1:], counts.shape[1], axis=1)
        for coefficients in self.latencies.T[-2::-1]:
            delays *= loads
            delays += coefficients[:, None]
        return np.asarray(uses @ delays)

    def _kinds(self) -> Iterable[Hashable]:
        """Players who are listed one by one may be alike too, whatever their names."""
        return ((own.routes, own.weight, own.name if own.count > 1 else "") for own in self._group_of)

    def _group_name(self, player: int) -> str:
        return self._group_of[player].name if self._group_of[player].count > 1 else ""

    @cached_property
    def _group_of(self) -> list[Group]:
        return [group for group in self.groups for _ in range(group.count)]

    @property
    def weights(self) -> Floats:
        """Each player's weight."""
        return np.repeat([group.weight for group in self.groups], [group.count for group in self.groups])

    @cached_property
    def _incidence(self) -> list[Floats]:
        """For each player, a matrix of routes by resources."""
        matrices = []
        for group in self.groups:
            uses = np.zeros((len(group.routes), len(self.resources)))
            for row, route in zip(uses, group.routes, strict=True):
                row[list(route)] = 1
            matrices += [uses] * group.count
        return matrices


def congestion(
    resources: Mapping[str, ArrayLike], players: Sequence[Mapping[str, object]], *, title: str = ""
) -> CongestionGame:
    """A congestion game, in which a player pays the sum of its route's latencies.

    Args:
        resources: for each name, the latency as a polynomial in the load, constant term first.
        players: each has `routes` (lists of resource names), and may have a `count`, a `weight` and a `name`.
    """
    if not isinstance(resources, Mapping) or not resources:
        raise InvalidInput("resources", "must map each resource's name to its latency's coefficients")
    names = validate.names(resources, len(resources), "resources", "resource")
    polynomials = [_polynomial(value, child("resources", str(name))) for name, value in resources.items()]
    latencies = np.zeros((len(names), max(map(len, polynomials))))
    for row, polynomial in zip(latencies, polynomials, strict=True):
        row[: len(polynomial)] = polynomial
    index = {name: r for r, name in enumerate(names)}
    groups = tuple(_group(item, path, index) for path, item in entries(players, "players"))
    require_players(sum(group.count for group in groups), "players")
    with np.errstate(all="ignore"):
        everyone = np.float64(sum(group.count * group.weight for group in groups))
        if not np.polyval(np.maximum(np.abs(latencies), 1).T[::-1], everyone).max() <= LARGEST:
            raise InvalidInput("resources", f"latencies at a load of {everyone:g} must be within ±{LARGEST:g}")
    return CongestionGame(_outline(names, groups, validate.text(title, "title")), names, latencies, groups)


def _polynomial(value: object, path: str) -> Floats:
    coefficients = as_floats(value, path, ndim=1)
    if len(coefficients) == 0:
        raise InvalidInput(path, "is empty; give the latency's coefficients, constant term first")
    if len(coefficients) > MAX_DEGREE + 1:
        raise TooLarge(path, f"has degree {len(coefficients) - 1}, and the limit is {MAX_DEGREE}")
    return coefficients


def _group(item: object, path: str, index: Mapping[str, int]) -> Group:
    record = fields(item, path, ("routes",), ("count", "weight", "name"))
    routes = entries(record["routes"], f"{path}.routes")
    if not routes:
        raise InvalidInput(f"{path}.routes", "is empty; a player needs a route")
    return Group(
        tuple(_route(route, place, index) for place, route in routes),
        validate.count(record.get("count", 1), f"{path}.count", least=1),
        validate.number(record.get("weight", 1), f"{path}.weight", positive=True),
        validate.text(record.get("name", ""), f"{path}.name"),
    )


def _route(value: object, path: str, index: Mapping[str, int]) -> tuple[int, ...]:
    route: dict[int, None] = {}
    for place, name in entries(value, path):
        resource = index.get(str(name))
        if resource is None or resource in route:
            fault = "is not one of the resources" if resource is None else "is on this route twice"
            raise InvalidInput(place, f"{str(name)[:60]!r} {fault}")
        route[resource] = None
    return tuple(route)


def _outline(resources: tuple[str, ...], groups: tuple[Group, ...], title: str) -> Outline:
    players: list[str] = []
    actions: list[tuple[str, ...]] = []
    for group in groups:
        numbered = group.name and group.count > 1
        players += [f"{group.name} {k + 1}" if numbered else group.name for k in range(group.count)]
        actions += [tuple("+".join(resources[r] for r in route) or "stay out" for route in group.routes)] * group.count
    return Outline(
        tuple(map(len, actions)), Sense.COSTS, title, tuple(players) if any(players) else None, tuple(actions)
    )


# In files and messages:
NAMES = ()
build = congestion


def arguments(game: CongestionGame) -> Arguments:
    latencies = zip(game.resources, game.latencies, strict=True)
    resources = {name: row[: max(row.nonzero()[0], default=0) + 1] for name, row in latencies}
    return {"resources": resources, "players": [_group_arguments(group, game) for group in game.groups]}


to_document = arguments


def from_document(body: Arguments) -> Arguments:
    resources = mapping(fields(body, "", ("resources", "players"))["resources"], "resources")
    return body | {"resources": {name: numbers(each, child("resources", name)) for name, each in resources.items()}}


def from_message(message: Arguments) -> Arguments:
    resources: Arguments = {}
    for r, resource in enumerate(message.get("resources", [])):
        name = resource.get("name", "")
        if name in resources:
            raise InvalidInput(f"resources[{r}].name", f"{name[:60]!r} is the name of an earlier resource")
        resources[name] = resource.get("latency", [])
    return {"resources": resources, "players": message.get("players", [])}


def _group_arguments(group: Group, game: CongestionGame) -> Arguments:
    routes = [[game.resources[r] for r in route] for route in group.routes]
    weight = {} if group.weight == 1 else {"weight": group.weight}
    return given(name=group.name) | {"count": group.count, **weight, "routes": routes}
