"""`read` and `write`, and games as JSON documents. Each other format's module loads when it is needed."""

import os

from hannan.errors import InvalidInput
from hannan.families import COMPACT, forms
from hannan.formats.documents import Document, fields, format_json, given, mapping, numbers, parse_json, spelled
from hannan.formats.files import FORMATS, TABLE_FORMATS, FilePath, Source, format_of, load, save
from hannan.games.files.options import ReadOptions
from hannan.lazy import needing
from hannan.model import validate
from hannan.model.games.game import Game, Sense, dense_game, require_game


def read(
    path: FilePath | Source,
    sense: str | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Game:
    """Read a game from a .json, .nfg, .npy or .npz file or a table, or from standard input if `path` is "-".

    Args:
        sense: "costs" or "payoffs", for a file that does not say.
        layout: "zero-sum" or "symmetric" for a single matrix, the row player's. "pairs" and "profiles" are needed only
            where a table can be read in two ways.
        sheet: the sheet to read from a workbook with several.
        decimal: "." or ",", for a table in which no number shows whether 1,250 is above 1,000.
    """
    options = ReadOptions.checked(sense, layout, sheet, decimal)
    with load(path).located() as source:
        if source.format in TABLE_FORMATS:
            from hannan.games.files.tables import read_table

            return read_table(source, options)
        if options.sheet is not None:
            raise InvalidInput("sheet", "only an .xlsx file has sheets")
        if source.format in ("npy", "npz"):
            from hannan.games.files.arrays import read_npy, read_npz

            return (read_npy if source.format == "npy" else read_npz)(source, options)
        if options.layout:
            raise InvalidInput("layout", f"is for tables and arrays, and a .{source.format} file has its own")
        if source.format == "nfg":
            from hannan.games.files.nfg import read_nfg

            game: Game = read_nfg(source)
        else:
            game = from_document(parse_json(source))
        options.settle_sense(game.sense)
        return game


def write(game: Game, path: FilePath, format: str | None = None) -> None:
    """Write a game with every digit, in the format that `path` ends in unless `format` names one.

    "-" is standard output, in JSON by default. Only JSON keeps a compact game compact; the others list every profile.
    """
    chosen = format or format_of(path) or ("json" if path == "-" else None)
    if chosen not in FORMATS:
        place = "format" if format else os.fspath(path)
        raise InvalidInput(place, f"must {'be' if format else 'end in'} one of {', '.join(FORMATS)}")
    save(path, _encode(require_game(game), chosen))


def _encode(game: Game, format: str) -> bytes:
    if format == "json":
        return format_json(to_document(game))
    if format == "nfg":
        from hannan.games.files.nfg import nfg_bytes

        if game.outline.banned:
            raise InvalidInput(
                "game", "has banned actions, which .nfg cannot hold; write another format, such as .json"
            )
        return nfg_bytes(game.dense())
    if format in ("npy", "npz"):
        from hannan.games.files.arrays import npy_bytes, npz_bytes

        return (npy_bytes if format == "npy" else npz_bytes)(game.dense())
    from hannan.games.files.profiles import profile_rows

    if format == "xlsx":
        with needing("Writing a workbook", "tables"):
            from hannan.formats.tables.workbook import join_workbook

        return join_workbook(profile_rows(game.dense()))
    from hannan.formats.tables.text import join_text

    return join_text(profile_rows(game.dense()), "," if format == "csv" else "\t")


def from_document(value: object) -> Game:
    """The game in a parsed JSON file. A compact game's keys are the arguments of its family's function."""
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
