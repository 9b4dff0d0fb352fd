"""`read` and `write`: a game from or to a file of any format."""

from hannan.core.documents import parse_json
from hannan.core.files import FilePath, Source, load
from hannan.games.files.json import from_document
from hannan.games.model import Game


def read(path: FilePath | Source) -> Game:
    """Read a game from a file, or from standard input if `path` is "-"."""
    with load(path).located() as source:
        return from_document(parse_json(source))
