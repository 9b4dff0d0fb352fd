"""Games as JSON documents. A compact game's keys are the arguments of its family's function."""

from hannan.errors import InvalidInput
from hannan.families import COMPACT, forms
from hannan.formats.documents import Document, fields, given, mapping, numbers, spelled
from hannan.model import validate
from hannan.model.games.game import Game, Sense, dense_game


def from_document(value: object) -> Game:
    """The game in a parsed JSON file."""
    kinds = [*Sense, *COMPACT]
    document = fields(value, "", optional=(*kinds, "title", "players", "actions"))
    present = [kind for kind in kinds if kind in document]
    if len(present) != 1:
        cause = f"has both {present[0]} and {present[1]}; keep one" if present else f"needs one of {', '.join(kinds)}"
        raise InvalidInput("", cause)
    kind = present[0]
    if isinstance(kind, Sense):
        names = {key: item for key, item in document.items() if key != kind}
        return dense_game(numbers(document[kind], kind, finite=False), kind, **names)
    if misplaced := document.keys() - {kind, "title"}:
        raise InvalidInput(min(misplaced), f"only a title may stand beside {kind}")
    title = validate.text(document.get("title", ""), "title")
    body = mapping(document[kind], kind)
    try:
        return forms(kind).build(**forms(kind).from_document(body), title=title)
    except InvalidInput as error:
        raise type(error)(f"{kind}{'' if error.path.startswith('[') else '.'}{error.path}", error.reason) from None


def to_document(game: Game) -> Document:
    """The game as a document for `format_json`. A compact game stays compact."""
    outline = game.outline
    if game.family in COMPACT:
        return given(title=outline.title) | {game.family: forms(game.family).to_document(game)}
    names = given(title=outline.title, players=outline.players, actions=outline.actions)
    return names | {game.sense.value: spelled(game.dense().array)}
