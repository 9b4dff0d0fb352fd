"""The envelope of whatever a learner saves: a signature, a version, a JSON header, raw parts, and a checksum."""

import itertools
import json
import struct
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats

VERSION = 2  # docs/reference/store.md says when it rises. Every earlier version must still be read.

Header = dict[str, Any]

_SIGNATURE = b"HANNAN-LEARNER"
_OPENING = struct.Struct("<14sHI")  # the signature, the version and the header's length
_CHECKSUM = struct.Struct("<I")


def pack(header: Header, parts: Sequence[bytes]) -> bytes:
    text = json.dumps(header | {"parts": list(map(len, parts))}, separators=(",", ":")).encode()
    body = b"".join([_OPENING.pack(_SIGNATURE, VERSION, len(text)), text, *parts])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> tuple[Header, list[bytes]]:
    if not isinstance(data, bytes) or len(data) < _OPENING.size or not data.startswith(_SIGNATURE):
        raise InvalidInput("snapshot", "is not a saved learner")
    _, version, size = _OPENING.unpack_from(data)
    if version > VERSION:
        raise InvalidInput("snapshot", f"has format {version}, and this release of Hannan reads up to {VERSION}")
    if _CHECKSUM.pack(zlib.crc32(data[: -_CHECKSUM.size])) != data[-_CHECKSUM.size :]:
        raise InvalidInput("snapshot", "is damaged or cut short: its checksum does not match")
    start = _OPENING.size + size
    header, parts = json.loads(data[_OPENING.size : start]), []
    for length in header.pop("parts"):
        parts.append(data[start : start + length])
        start += length
    return header, parts


def join(items: Iterable[bytes]) -> bytes:
    """One part from many items of any length."""
    items = list(items)
    return np.array([len(items), *map(len, items)], "<u4").tobytes() + b"".join(items)


def split(part: bytes) -> list[bytes]:
    count = int.from_bytes(part[:4], "little")
    ends = itertools.accumulate(np.frombuffer(part, "<u4", count, 4).tolist(), initial=4 * (count + 1))
    return [part[start:end] for start, end in itertools.pairwise(ends)]


def pack_arrays(header: Header, arrays: Mapping[str, ArrayLike]) -> bytes:
    """Each array goes by its name and shape, so that a later release can pick out those that it still uses."""
    floats = {name: np.asarray(array, "<f8") for name, array in arrays.items()}
    shapes = {name: array.shape for name, array in floats.items()}
    return pack(header | {"arrays": shapes}, [array.tobytes() for array in floats.values()])


def unpack_arrays(data: bytes) -> tuple[Header, dict[str, Floats]]:
    header, parts = unpack(data)
    shapes = zip(header.pop("arrays").items(), parts, strict=True)
    return header, {name: np.frombuffer(part, "<f8").reshape(shape) for (name, shape), part in shapes}
