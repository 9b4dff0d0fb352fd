"""Millions of numbers from text, without holding a Python object for each."""

import re
import struct
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec.json
import numpy as np

from hannan.model.arrays import MAX_DEPTH, Floats

_PIECE = 2**16  # bytes; a piece's numbers stay in the cache
_NO_BRACKETS = bytes.maketrans(b"[]", b"  ")
_decode = msgspec.json.Decoder(list[float]).decode


def parse_commas(text: bytes, parse_word: Callable[[bytes], float] = float) -> Floats:
    """Numbers between commas. JSON's parser is the quickest, and `parse_word` takes the pieces that it refuses."""
    pieces, start = [], 0
    while start <= len(text):
        end = text.find(b",", start + _PIECE)
        piece = text[start:] if end < 0 else text[start:end]
        start += len(piece) + 1
        try:
            values = _decode(b"[%b]" % piece)
        except msgspec.DecodeError:
            values = [parse_word(word.strip()) for word in piece.split(b",")]
        pieces.append(struct.pack(f"{len(values)}d", *values))
    return np.frombuffer(b"".join(pieces))


def parse_flat_object(data: bytes) -> dict[str, Any] | None:
    """A JSON object with its tensors as arrays, or None if a careful parser must look at it.

    This parser would miss a repeated key, so it takes only an object whose keys account for all in the text.
    """
    with suppress(ValueError, RecursionError, msgspec.DecodeError):
        members = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        if len(members) == len(re.findall(rb'"\s*:', data)):
            return {key: _value(bytes(raw)) for key, raw in members.items()}
    return None


def _value(text: bytes) -> object:
    if shape := _tensor_shape(text.translate(None, b"0123456789+-.eE \t\r\n")):
        return parse_commas(text.translate(_NO_BRACKETS)).reshape(shape)
    return msgspec.json.decode(text)


def _tensor_shape(skeleton: bytes) -> list[int] | None:
    """The shape that these brackets and commas have, if they are regular and three or more deep."""
    depth = len(skeleton) - len(skeleton.lstrip(b"["))
    if not 3 <= depth <= MAX_DEPTH:
        return None
    shape: list[int] = []
    regular = b""
    for level in range(1, depth + 1):
        first_length = skeleton.find(b"]" * level) + level - (depth - level)
        shape.insert(0, (first_length - 1) // (len(regular) + 1))
        regular = b"[%b]" % b",".join([regular] * shape[0])
    return shape if regular == skeleton else None
