"""A polymatrix game in a file or a message."""

from hannan.families import Arguments
from hannan.families.polymatrix.game import PolymatrixGame, polymatrix
from hannan.formats.documents import entries, fields, given, mapping, numbers, spelled
from hannan.model.games.game import Sense

NAMES = ("players", "actions")
build = polymatrix


def arguments(game: PolymatrixGame) -> Arguments:
    edges = [{"between": (edge.first, edge.second), game.sense.value: edge.tables} for edge in game.edges]
    return given(players=game.outline.players, actions=game.outline.actions) | {"edges": edges}


def to_document(game: PolymatrixGame) -> Arguments:
    """Players go by name where their names differ."""
    names, body = game.outline.players, arguments(game)
    who = names if names and len(set(names)) == len(names) else range(len(game.shape))
    for edge in body["edges"]:
        edge |= {"between": [who[i] for i in edge["between"]], game.sense.value: spelled(edge[game.sense])}
    return body


def from_document(body: Arguments) -> Arguments:
    edges = [
        mapping(edge, path)
        | {sense: numbers(edge[sense], f"{path}.{sense}", finite=False) for sense in Sense if sense in edge}
        for path, edge in entries(fields(body, "", ("edges",), NAMES)["edges"], "edges")
    ]
    return body | {"edges": edges}


def from_message(message: Arguments) -> Arguments:
    return {"edges": []} | message
