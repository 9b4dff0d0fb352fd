"""JSON documents: parsing them strictly, taking them apart with paths for messages, and writing them readably."""

import contextlib
import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.files import Source
from hannan.model.arrays import MAX_DEPTH, Floats, as_floats, subscript
from hannan.runtime.memory import require_memory

Document = dict[str, Any]

_WIDTH = 110
_NOT_FINITE = re.compile(r"[-+]?inf(inity)?|nan", re.IGNORECASE | re.ASCII)


class _Repeating(Document):
    """An object in which `key` came twice. The parser knows no paths, so `mapping` reports it."""

    key: str


def parse_json(source: Source) -> object:
    """The value in a JSON file. Call it inside `source.located()`, and go on with `fields`, `entries`, `numbers`."""
    require_memory(8 * len(source.data), "", "reading it")
    if len(source.data) > 2**16:
        from hannan.formats.bulk_numbers import parse_flat_object

        if document := parse_flat_object(source.data.removeprefix(BOM_UTF8)):
            return document
    try:
        value = json.loads(source.text(), object_pairs_hook=_object)
        if re.search(rb"\\u[dD][89a-fA-F]", source.data):
            json.dumps(value, ensure_ascii=False).encode()  # text that could never be printed or sent
        return value
    except UnicodeEncodeError as error:
        raise InvalidInput(
            "", f"holds {error.object[error.start]!a}, which is half of a UTF-16 surrogate pair, and not a character"
        ) from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidInput(place, f"is not valid JSON: {cause[0].lower()}{cause[1:]}") from None
    except InvalidInput:
        raise
    except ValueError:
        raise TooLarge("", "holds a number with thousands of digits") from None


def parse_json_lines(source: Source) -> list[object]:
    """The value on each line. msgspec is the quicker, but names no line, and refuses the NaN that Python writes."""
    import msgspec.json

    require_memory(8 * len(source.data), "", "reading it")
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.Decoder().decode_lines(source.data)
    values = []
    for number, line in enumerate(source.text().split("\n"), 1):
        try:
            values += [parse_json(Source("", line.encode()))] if line.strip() else []
        except InvalidInput as error:
            raise error.at(f"line {number}{error.path.removeprefix('line 1')}") from None
    return values


def _object(pairs: list[tuple[str, Any]]) -> Document:
    result = dict(pairs)
    if len(result) < len(pairs):
        result = _Repeating(result)
        result.key = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return result


def mapping(value: object, path: str) -> Document:
    """An object whose keys are the user's own names."""
    if not isinstance(value, Mapping):
        raise InvalidInput(path, f"must be a JSON object, {{…}}, not {_kind(value)}")
    if isinstance(value, _Repeating):
        raise InvalidInput(child(path, value.key), "is given more than once")
    return value if isinstance(value, dict) else dict(value)


def fields(value: object, path: str, required: Collection[str] = (), optional: Collection[str] = ()) -> Document:
    """An object with all of the `required` keys, any of the `optional` ones, and no others."""
    document = mapping(value, path)
    for key in document:
        if key not in required and key not in optional:
            raise InvalidInput(child(path, key), f"is not a known key; {suggestion(key, [*required, *optional])}")
    for key in required:
        if key not in document:
            raise InvalidInput(child(path, key), "is missing")
    return document


def entries(value: object, path: str) -> list[tuple[str, Any]]:
    """The items of a list, each after its own path."""
    if not isinstance(value, list | tuple | np.ndarray):
        raise InvalidInput(path, f"must be a list, […], not {_kind(value)}")
    return [(f"{path}[{i}]", item) for i, item in enumerate(value)]


def numbers(value: Any, path: str, ndim: int | None = None, *, finite: bool = True) -> Floats:
    """Nested lists as an array. Unlike NumPy, it does not take true and false for 1 and 0.

    Unless it must be `finite`, it may hold "inf", "-inf" and "nan", for which JSON has no numbers.
    """
    array = as_floats(value if finite else _unspelled(value), path, ndim, finite=finite)
    if isinstance(value, list | bool) and bool in map(type, _leaves(value, array.ndim)):
        index = list(map(type, _leaves(value, array.ndim))).index(bool)
        place = path + subscript(np.unravel_index(index, array.shape))
        raise InvalidInput(place, f"must be a number, not {_kind(bool(array.flat[index]))}")
    return array


def _unspelled(value: Any, depth: int = MAX_DEPTH) -> Any:
    if isinstance(value, list) and depth and not {str, list}.isdisjoint(map(type, value)):
        return [_unspelled(item, depth - 1) for item in value]
    return float(value) if isinstance(value, str) and _NOT_FINITE.fullmatch(value) else value


def spelled(array: Floats) -> Any:
    """An array for `format_json`, with words for the numbers that JSON lacks."""
    if (finite := np.isfinite(array)).all():
        return array
    cells = np.array(plain(np.where(finite, array, 0)), dtype=object)
    cells[~finite] = array[~finite].astype(str)
    return cells


def _leaves(value: Any, depth: int) -> Iterable[Any]:
    items: Iterable[Any] = [value]
    for _ in range(depth):
        items = chain.from_iterable(items)
    return items


def child(path: str, key: str) -> str:
    """The path of an object's member: `budgets.stock`, or `budgets['shelf space']`."""
    if key.isidentifier() and len(key) <= 60:
        return f"{path}.{key}" if path else key
    return f"{path}[{key[:60]!r}]"


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest known one or, with none close, a few of them."""
    from difflib import get_close_matches

    names = {name.lower(): str(name) for name in known}
    if close := get_close_matches(word[:200].lower(), names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    return f"choose from {', '.join(map(repr, list(names.values())[:12]))}{', …' if len(names) > 12 else ''}"


def _kind(value: object) -> str:
    if isinstance(value, list | np.ndarray | dict):
        return "an object" if isinstance(value, dict) else "a list"
    return json.dumps(value, default=repr)[:40]


def given(**items: Any) -> Document:
    """Those that are not empty."""
    return {key: item for key, item in items.items() if item}


def plain(array: Any) -> Any:
    """An array as nested lists, with no ".0" where every number is whole."""
    array = np.asarray(array)
    whole = array.dtype.kind == "f" and (np.abs(array) < 2**53).all() and (array == np.trunc(array)).all()
    return (array.astype(np.int64) if whole else array).tolist()


def format_json(document: object) -> bytes:
    """JSON that keeps every digit, with short values and rows of numbers on one line. It takes arrays too."""
    return _layout(document, b"") + b"\n"


def _layout(value: Any, indent: bytes) -> bytes:
    import msgspec.json

    line = msgspec.json.format(msgspec.json.encode(value, enc_hook=plain), indent=0)
    inner = indent + b"  "
    if len(indent) + len(line) <= _WIDTH:
        return line
    if isinstance(value, dict):
        parts = [_layout(key, b"") + b": " + _layout(item, inner) for key, item in value.items()]
    elif line.startswith((b"[[", b"[{")) and len(line) < 2**20:  # nobody reads a longer list
        parts = [_layout(item, inner) for item in (plain(value) if isinstance(value, np.ndarray) else value)]
    else:
        return line
    return line[:1] + b"\n" + b",\n".join(inner + part for part in parts) + b"\n" + indent + line[-1:]
