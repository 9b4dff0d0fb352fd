"""`read` and `write`, and games as JSON documents. Each other format's module loads when it is needed."""

import os
from collections.abc import Sequence

from hannan.errors import FileName, InvalidInput
from hannan.families import COMPACT, forms
from hannan.formats.documents import Document, fields, format_json, given, mapping, numbers, parse_json, spelled
from hannan.formats.files import FORMATS, TABLE_FORMATS, FilePath, Source, format_of, load, save
from hannan.games.files.options import ReadOptions
from hannan.lazy import needing
from hannan.model import validate
from hannan.model.games.game import Game, Sense, dense_game, require_game
from hannan.model.games.network import Network

NETWORK = "network"


def read(
    path: FilePath | Source,
    sense: str | None = None,
    layout: str | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Game | Network:
    """Read a game from a .json, .nfg, .npy or .npz file or a table, or from standard input if `path` is "-".

    A road network comes from JSON, or from a file of links that has its trips beside it, as in `read_network`.

    Args:
        sense: "costs" or "payoffs", for a file that does not say.
        layout: "zero-sum" or "symmetric" for a single matrix, the row player's. "pairs" and "profiles" are needed only
            where a table can be read in two ways.
        sheet: the sheet to read from a workbook with several.
        decimal: "." or ",", for a table in which no number shows whether 1,250 is above 1,000.
    """
    options = ReadOptions.checked(sense, layout, sheet, decimal)
    if holds_links(source := load(path)):
        from hannan.games.files.networks import read_network

        for name in given(sense=sense, layout=layout, sheet=sheet):
            raise InvalidInput(name, "does not apply to a road network")
        return read_network(source, decimal=decimal)
    with source.located():
        if source.format in TABLE_FORMATS:
            from hannan.games.files.tables import read_table

            return read_table(source, options)
        if options.sheet is not None:
            raise InvalidInput("", "is not an .xlsx workbook, and so has no sheets", "leave out `sheet=…`")
        if source.format in ("npy", "npz"):
            from hannan.games.files.arrays import read_npy, read_npz

            return (read_npy if source.format == "npy" else read_npz)(source, options)
        if options.layout:
            raise InvalidInput(
                "", f"is a .{source.format} file, which says how it holds the game", "leave out `layout=…`"
            )
        if source.format == "nfg":
            from hannan.games.files.nfg import read_nfg

            game: Game | Network = read_nfg(source)
        else:
            game = from_document(parse_json(source))
        options.settle_sense(game.sense if isinstance(game, Game) else Sense.COSTS)
        return game


def holds_links(source: Source) -> bool:
    """Whether a file is a road network's links, as its name and its neighbours, its sheets or its first lines show."""
    if source.format not in TABLE_FORMATS:
        return False
    from hannan.games.files.networks import is_tntp, trips_with

    with source.located():
        return is_tntp(source) or trips_with(source) is not None


def write(game: Game | Network, path: FilePath, format: str | None = None) -> None:
    """Write a game with every digit, in the format that `path` ends in unless `format` names one.

    "-" is standard output, in JSON by default. Only JSON keeps a compact game compact; the others list every profile.
    """
    chosen = format or format_of(path) or ("json" if path == "-" else None)
    if chosen not in FORMATS:
        place = "format" if format else FileName(os.fspath(path))
        raise InvalidInput(place, f"must {'be' if format else 'end in'} one of {', '.join(FORMATS)}")
    if isinstance(game, Network) and chosen != "json":
        raise InvalidInput(
            "format" if format else FileName(os.fspath(path)), "a road network can be written only as JSON"
        )
    save(path, format_json(to_document(game)) if isinstance(game, Network) else _encode(require_game(game), chosen))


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

    return table_bytes(profile_rows(game.dense()), format)


def table_bytes(rows: Sequence[Sequence[str | float]], format: str) -> bytes:
    if format == "xlsx":
        with needing("Writing a workbook", "tables"):
            from hannan.formats.tables.workbook import join_workbook

        return join_workbook(rows)
    from hannan.formats.tables.text import join_text

    return join_text(rows, "," if format == "csv" else "\t")


def from_document(value: object) -> Game | Network:
    """The game in a parsed JSON file. A compact game's keys are the arguments of its family's function."""
    kinds = [*Sense, *COMPACT, NETWORK]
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
        if kind == NETWORK:
            from hannan.games.files import networks

            return networks.from_document(body, title)
        return forms(kind).build(**forms(kind).from_document(body), title=title)
    except InvalidInput as error:
        raise error.at(f"{kind}{'' if error.path.startswith('[') else '.'}{error.path}") from None


def to_document(game: Game | Network) -> Document:
    """The game as a document for `format_json`. A compact game stays compact."""
    if isinstance(game, Network):
        from hannan.games.files import networks

        return given(title=game.title) | {NETWORK: networks.to_document(game)}
    outline = game.outline
    if game.family in COMPACT:
        return given(title=outline.title) | {game.family: forms(game.family).to_document(game)}
    names = given(title=outline.title, players=outline.players, actions=outline.actions)
    return names | {game.sense.value: spelled(game.dense().array)}
