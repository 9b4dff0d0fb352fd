"""The envelope of a saved learner: a signature, a version, a JSON header, raw parts, and a checksum."""

import json
import struct
import zlib
from collections.abc import Sequence
from typing import Any

from hannan.errors import InvalidInput

VERSION = 1  # raise it whenever a policy's memory or the ledger's entries change their layout

_SIGNATURE = b"HANNAN-LEARNER"
_OPENING = struct.Struct("<14sHI")  # the signature, the version and the header's length
_CHECKSUM = struct.Struct("<I")


def pack(header: dict[str, Any], parts: Sequence[bytes]) -> bytes:
    text = json.dumps(header | {"parts": list(map(len, parts))}, separators=(",", ":")).encode()
    body = b"".join([_OPENING.pack(_SIGNATURE, VERSION, len(text)), text, *parts])
    return body + _CHECKSUM.pack(zlib.crc32(body))


def unpack(data: bytes) -> tuple[dict[str, Any], list[bytes]]:
    if not isinstance(data, bytes) or len(data) < _OPENING.size or not data.startswith(_SIGNATURE):
        raise InvalidInput("snapshot", "is not a saved learner")
    _, version, size = _OPENING.unpack_from(data)
    if version != VERSION:
        raise InvalidInput("snapshot", f"has format {version}, and this version of Hannan reads format {VERSION}")
    if _CHECKSUM.pack(zlib.crc32(data[: -_CHECKSUM.size])) != data[-_CHECKSUM.size :]:
        raise InvalidInput("snapshot", "is damaged or cut short: its checksum does not match")
    start = _OPENING.size + size
    header, parts = json.loads(data[_OPENING.size : start]), []
    for length in header["parts"]:
        parts.append(data[start : start + length])
        start += length
    return header, parts
