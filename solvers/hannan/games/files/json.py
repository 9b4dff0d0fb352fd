"""Games as JSON documents. A compact game's keys are the arguments of its family's function."""

from collections.abc import Callable
from typing import Any

from hannan.errors import InvalidInput
from hannan.families.auction.game import AuctionGame, auction
from hannan.families.congestion.game import CongestionGame, Group, congestion
from hannan.families.polymatrix.game import PolymatrixGame, polymatrix
from hannan.formats.documents import Document, child, entries, fields, mapping, numbers, spelled
from hannan.model import validate
from hannan.model.games.game import Game, Sense, dense_game


def from_document(value: object) -> Game:
    """The game in a parsed JSON file."""
    kinds = [*Sense, *_FAMILIES]
    document = fields(value, "", optional=(*kinds, "title", "players", "actions"))
    given = [kind for kind in kinds if kind in document]
    if len(given) != 1:
        cause = f"has both {given[0]} and {given[1]}; keep one" if given else f"needs one of {', '.join(kinds)}"
        raise InvalidInput("", cause)
    kind = given[0]
    if isinstance(kind, Sense):
        names = {key: item for key, item in document.items() if key != kind}
        return dense_game(numbers(document[kind], kind, finite=False), kind, **names)
    if misplaced := document.keys() - {kind, "title"}:
        raise InvalidInput(min(misplaced), f"only a title may stand beside {kind}")
    title = validate.text(document.get("title", ""), "title")
    body = mapping(document[kind], kind)
    try:
        return _FAMILIES[kind](body, title)
    except InvalidInput as error:
        raise type(error)(f"{kind}{'' if error.path.startswith('[') else '.'}{error.path}", error.reason) from None


def _congestion(body: Document, title: str) -> Game:
    fields(body, "", ("resources", "players"))
    resources = mapping(body["resources"], "resources")
    return congestion(
        {name: numbers(latency, child("resources", name)) for name, latency in resources.items()},
        body["players"],
        title=title,
    )


def _auction(body: Document, title: str) -> Game:
    fields(body, "", ("rule", "values", "bids"), ("players",))
    values, bids = numbers(body["values"], "values"), numbers(body["bids"], "bids")
    return auction(body["rule"], values, bids, title=title, players=body.get("players"))


def _polymatrix(body: Document, title: str) -> Game:
    fields(body, "", ("edges",), ("players", "actions"))
    edges = [
        mapping(edge, path)
        | {sense: numbers(edge[sense], f"{path}.{sense}", finite=False) for sense in Sense if sense in edge}
        for path, edge in entries(body["edges"], "edges")
    ]
    return polymatrix(edges, title=title, players=body.get("players"), actions=body.get("actions"))


_FAMILIES: dict[str, Callable[[Document, str], Game]] = {
    "congestion": _congestion,
    "auction": _auction,
    "polymatrix": _polymatrix,
}


def to_document(game: Game) -> Document:
    """The game as a document for `format_json`. A compact game stays compact."""
    outline = game.outline
    title = _given(title=outline.title)
    if isinstance(game, CongestionGame):
        latencies = zip(game.resources, game.latencies, strict=True)
        resources = {name: row[: max(row.nonzero()[0], default=0) + 1] for name, row in latencies}
        return title | {"congestion": {"resources": resources, "players": [_group(g, game) for g in game.groups]}}
    if isinstance(game, AuctionGame):
        bidders = _given(players=outline.players)
        return title | {"auction": {"rule": game.rule.value, **bidders, "values": game.values, "bids": game.bids}}
    if isinstance(game, PolymatrixGame):
        return title | {"polymatrix": _polymatrix_body(game)}
    return (
        title
        | _given(players=outline.players, actions=outline.actions)
        | {game.sense.value: spelled(game.dense().array)}
    )


def _group(group: Group, game: CongestionGame) -> Document:
    routes = [[game.resources[r] for r in route] for route in group.routes]
    weight = {} if group.weight == 1 else {"weight": group.weight}
    return _given(name=group.name) | {"count": group.count, **weight, "routes": routes}


def _polymatrix_body(game: PolymatrixGame) -> Document:
    outline = game.outline
    by_name = outline.players is not None and len(set(outline.players)) == len(game.shape)
    who = outline.players if outline.players and by_name else range(len(game.shape))
    edges = [
        {"between": [who[edge.first], who[edge.second]], game.sense.value: spelled(edge.tables)} for edge in game.edges
    ]
    return _given(players=outline.players, actions=outline.actions) | {"edges": edges}


def _given(**items: Any) -> Document:
    return {key: item for key, item in items.items() if item}
