"""Games as JSON documents."""

from hannan.core.documents import Document, fields, numbers
from hannan.errors import InvalidInput
from hannan.games.model import Game, Sense, dense_game

_NAMES = ("title", "players", "actions")


def from_document(value: object) -> Game:
    """The game in a parsed JSON file."""
    document = fields(value, "", optional=(*Sense, *_NAMES))
    kinds = [key for key in document if key not in _NAMES]
    if len(kinds) != 1:
        raise InvalidInput("", f"has both {kinds[0]} and {kinds[1]}; keep one" if kinds else "needs costs or payoffs")
    sense = Sense(kinds[0])
    return dense_game(numbers(document[sense], sense), sense, **{k: document[k] for k in _NAMES if k in document})


def to_document(game: Game) -> Document:
    """The game as a document for `format_json`."""
    names = {key: value for key in _NAMES if (value := getattr(game.outline, key))}
    return {**names, game.sense.value: game.dense().array}
