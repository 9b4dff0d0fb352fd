"""NumPy's .npy and .npz files. Nothing is unpickled, and nothing is allocated on a header's word."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from hannan.errors import InvalidInput
from hannan.formats.documents import fields
from hannan.formats.files import Source, open_archive
from hannan.games.files.options import ReadOptions
from hannan.model.arrays import as_floats, frozen
from hannan.model.games.game import DenseGame, Sense, dense_game
from hannan.runtime.memory import count_text


def parse_npy(data: bytes, path: str = "") -> NDArray[Any]:
    """The array of numbers or text in an .npy file, as a view of its bytes."""
    stream = io.BytesIO(data)
    try:
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
        if dtype.kind not in "biufU":
            kind = "Python objects, which would need pickle" if dtype.hasobject else f"values of type {dtype}"
            raise InvalidInput(path, f"holds {kind}; save an array of real numbers")
        count, held = math.prod(shape), len(data) - stream.tell()
        if count * dtype.itemsize != held:
            raise InvalidInput(path, f"claims {count_text(count)} values of type {dtype}, but holds {held:,} bytes")
        return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape, order="F" if fortran_order else "C")
    except InvalidInput:
        raise
    except (ValueError, TypeError, SyntaxError, TokenError, OverflowError, RecursionError):
        raise InvalidInput(path, "is damaged, or is not an .npy file") from None


def read_npy(source: Source, options: ReadOptions) -> DenseGame:
    return _game(parse_npy(source.data), None, options)


def read_npz(source: Source, options: ReadOptions) -> DenseGame:
    """An array `costs` or `payoffs` with optional names, one array of any name, or one array for each player."""
    with open_archive(source) as archive:
        keys = {name.removesuffix(".npy"): name for name in archive.namelist()}
        arrays = {key: parse_npy(archive.read(name), repr(key[:60])) for key, name in keys.items()}
    stated = [sense for sense in Sense if sense in arrays]
    if len(stated) == 2:
        raise InvalidInput("", "has both costs and payoffs; keep one")
    if stated:
        array = arrays[stated[0]]
        action_keys = [f"actions_{i}" for i in range(max(array.ndim - 1, 2 if options.layout else 0))]
        named = action_keys if any(key in arrays for key in action_keys) else []
        fields(arrays, "", named, (*Sense, "title", "players", *action_keys))
        names = {key: arrays[key].tolist() for key in ("title", "players") if key in arrays}
        return _game(array, stated[0], options, actions=[arrays[key].tolist() for key in named] or None, **names)
    tables = list(arrays.values())
    if len(tables) == 1:
        return _game(tables[0], None, options)
    if not tables or any(table.shape != tables[0].shape or table.ndim != len(tables) for table in tables):
        raise InvalidInput(
            "", "needs an array named costs or payoffs, or one array of shape (n1, …, nN) for each player"
        )
    players = None if "arr_0" in arrays else list(arrays)
    stacked = np.stack([as_floats(table, repr(key[:60]), finite=False) for key, table in arrays.items()])
    return _game(frozen(stacked), None, options, players=players)


def _game(array: NDArray[Any], stated: Sense | None, options: ReadOptions, **names: Any) -> DenseGame:
    if array.ndim == 2 and (len(array) > 1 or options.layout):
        array = options.both_players(as_floats(array, "matrix", finite=False), stated)
    elif options.layout:
        raise InvalidInput(
            "", f"holds an array of shape {array.shape}, and not a single matrix", "leave out `layout=…`"
        )
    return dense_game(array, options.settle_sense(stated), **names)


def npy_bytes(game: DenseGame) -> bytes:
    output = io.BytesIO()
    np.save(output, game.array, allow_pickle=False)
    return output.getvalue()


def npz_bytes(game: DenseGame) -> bytes:
    outline = game.outline
    names = {"title": outline.title, "players": outline.players}
    names |= {f"actions_{i}": actions for i, actions in enumerate(outline.actions or ())}
    arrays: dict[str, Any] = {game.sense.value: game.array} | {key: np.array(v) for key, v in names.items() if v}
    output = io.BytesIO()
    np.savez(output, **arrays)
    return output.getvalue()
