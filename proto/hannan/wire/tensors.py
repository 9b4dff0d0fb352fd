"""Arrays as Tensor messages. Large ones travel after their message, in chunks, straight into their final place."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.model.arrays import MAX_DEPTH, Floats
from hannan.model.words import counted
from hannan.runtime.memory import count_text, require_memory
from hannan.v1.common_pb2 import Tensor

CHUNK_BYTES = 2**20
INLINE_BYTES = 2**20
MAX_EMPTY_ROWS = 2**24  # an array of shape (n, 0) is free to send, but not to work on

_ENTRY = np.dtype("<f8")


class Packer:
    """The arrays of one outgoing message. The first `inline_bytes` go inside it, and the rest follow as its data.

    Inside it they are `packed`, which is quicker, or else `values`, which anyone can read.
    """

    def __init__(self, packed: bool, inline_bytes: int = INLINE_BYTES) -> None:
        self._packed = packed
        self._room = inline_bytes
        self._following: list[Floats] = []
        self.data_size = 0

    def tensor(self, value: ArrayLike) -> dict[str, Any]:
        """The fields of the Tensor for an array."""
        array = np.asarray(value, _ENTRY)
        if array.nbytes > self._room:
            self._following.append(array)
            self.data_size += array.nbytes
            return {"shape": array.shape, "offset": self.data_size - array.nbytes}
        self._room -= array.nbytes
        if self._packed:
            return {"shape": array.shape, "packed": array.tobytes()}
        return {"shape": array.shape, "values": array.ravel().tolist()}

    def chunks(self) -> Iterator[bytes]:
        """The data, in full chunks whatever the sizes of the arrays."""
        pieces: list[memoryview] = []
        room = CHUNK_BYTES
        for array in self._following:
            rest = array.ravel().data.cast("B")
            while rest:
                pieces.append(rest[:room])
                rest, room = rest[room:], room - len(pieces[-1])
                if room == 0:
                    yield b"".join(pieces)
                    pieces, room = [], CHUNK_BYTES
        if pieces:
            yield b"".join(pieces)


class Unpacker:
    """The arrays of one incoming message, once `add` has been given the `data_size` bytes that follow it."""

    def __init__(self, data_size: int = 0) -> None:
        require_memory(data_size, "data_size", "receiving the arrays")
        self._data = np.empty(data_size, np.uint8)
        self._unclaimed = data_size
        self.missing = data_size

    def add(self, chunk: bytes) -> None:
        start = len(self._data) - self.missing
        self._data.data[start : start + len(chunk)] = chunk
        self.missing -= len(chunk)

    def array(self, tensor: Tensor) -> Floats:
        """A tensor's array, which shares the data's memory. Its declared shape allocates nothing."""
        shape = tensor.shape[:]
        if len(shape) > MAX_DEPTH or min(shape, default=0) < 0:
            raise InvalidInput("shape", f"must hold at most {MAX_DEPTH} lengths, none of them negative")
        size = math.prod(shape)
        if size == 0 and math.prod(filter(None, shape)) > MAX_EMPTY_ROWS:
            raise InvalidInput("shape", f"has more than {MAX_EMPTY_ROWS:,} empty rows")
        entries = self._entries(tensor, size)
        if shape and len(entries) != size:
            raise InvalidInput(
                "", f"has {counted(len(entries), 'entry')}, but shape {tuple(shape)} needs {count_text(size)}"
            )
        return entries.reshape(shape or -1)

    def _entries(self, tensor: Tensor, size: int) -> Floats:
        values, is_packed, follows = tensor.values, tensor.HasField("packed"), tensor.HasField("offset")
        if is_packed + follows + bool(values) > 1:
            raise InvalidInput("", "must set only one of values, packed and offset")
        if follows:
            return self._claim(tensor.offset, size * _ENTRY.itemsize)
        if not is_packed:
            return np.array(values, np.float64)
        packed = tensor.packed
        if len(packed) % _ENTRY.itemsize:
            raise InvalidInput("packed", f"has {len(packed):,} bytes, but each entry takes 8")
        return np.frombuffer(packed, _ENTRY)

    def _claim(self, offset: int, length: int) -> Floats:
        if offset < 0 or offset % _ENTRY.itemsize:
            raise InvalidInput("offset", f"must be 0 or a positive multiple of 8, not {offset}")
        # Tensors that shared their bytes would let a small request stand for any amount of input.
        if offset + length > len(self._data) or length > self._unclaimed:
            raise InvalidInput(
                "offset",
                f"needs {count_text(length)} bytes of its own from byte {offset:,}, "
                f"but {len(self._data):,} bytes of chunks follow the message",
            )
        self._unclaimed -= length
        return self._data[offset : offset + length].view(_ENTRY)
