"""A congestion game in a file or a message."""

from hannan.errors import InvalidInput
from hannan.families import Arguments
from hannan.families.congestion.game import CongestionGame, Group, congestion
from hannan.formats.documents import child, fields, given, mapping, numbers

NAMES = ()
build = congestion


def arguments(game: CongestionGame) -> Arguments:
    latencies = zip(game.resources, game.latencies, strict=True)
    resources = {name: row[: max(row.nonzero()[0], default=0) + 1] for name, row in latencies}
    return {"resources": resources, "players": [_group(group, game) for group in game.groups]}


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


def _group(group: Group, game: CongestionGame) -> Arguments:
    routes = [[game.resources[r] for r in route] for route in group.routes]
    weight = {} if group.weight == 1 else {"weight": group.weight}
    return given(name=group.name) | {"count": group.count, **weight, "routes": routes}
