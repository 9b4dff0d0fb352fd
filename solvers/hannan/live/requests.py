"""The latest decisions' features, kept until their outcomes and rewards have come. It knows only their length."""

import math
import struct
from collections.abc import Iterable

from hannan.live.rewards import BLOCK, KEPT

KEPT_BYTES = 2**28  # which holds a million decisions of 32 features

_HEAD = struct.Struct("<qd")  # of a saved run of decisions: the first one's id, and their latest deadline


class RequestWindow:
    """It has the decisions from `first` to `latest`. Their features never change, so a store writes only new ones."""

    def __init__(self, features: int = 0) -> None:
        self.unknown = struct.pack("<d", math.nan) * features
        self.first = self.latest = 0
        self._blocks: dict[int, bytearray] = {}  # the oldest first
        self._deadlines: dict[int, float] = {}

    @property
    def size(self) -> int:
        return len(self._blocks) * BLOCK * len(self.unknown)

    def get(self, number: int) -> bytes | bytearray:
        if (block := self._blocks.get(number // BLOCK)) is None:
            return self.unknown
        at = number % BLOCK * len(self.unknown)
        return block[at : at + len(self.unknown)]

    def put(self, number: int, features: bytes, deadline: float, now: float | None) -> None:
        """Ids must rise. Blocks that are over by `now` make room."""
        key = number // BLOCK
        if (block := self._blocks.get(key)) is None:
            if now is not None:
                self._trim(now)
            block = self._blocks[key] = bytearray(self.unknown * BLOCK)
            self.first, self._deadlines[key] = next(iter(self._blocks)) * BLOCK, deadline
        elif deadline > self._deadlines[key]:
            self._deadlines[key] = deadline
        at, self.latest = number % BLOCK * len(self.unknown), number
        block[at : at + len(features)] = features

    def saved(self, after: int = 0) -> list[tuple[int, int, bytes]]:
        """The later decisions in runs, each with its first id and its last. A block that is complete comes whole."""
        runs, width = [], len(self.unknown)
        for key in reversed(self._blocks):
            start = key * BLOCK
            if (last := min(start + BLOCK - 1, self.latest)) <= after:
                break
            first = start if last == start + BLOCK - 1 else max(start, after + 1)
            features = self._blocks[key][(first - start) * width : (last + 1 - start) * width]
            runs.append((first, last, _HEAD.pack(first, self._deadlines[key]) + features))
        return runs[::-1]

    def restore(self, first: int, latest: int, runs: Iterable[bytes]) -> None:
        """Add saved runs, in order. Raises ValueError and the like at what it can never have held."""
        for run in runs:
            (number, deadline), features = _HEAD.unpack_from(run), run[_HEAD.size :]
            count, rest = divmod(len(features), len(self.unknown))
            if rest or not 0 < count <= BLOCK - number % BLOCK:
                raise ValueError("features are out of range")
            self.put(number, features, deadline, None)
            self.latest += count - 1
        while (key := next(iter(self._blocks), first)) * BLOCK < first:
            del self._blocks[key], self._deadlines[key]
        self.first = first
        if self.latest != latest:
            raise ValueError("features are missing")

    def _trim(self, now: float) -> None:
        while (key := next(iter(self._blocks), None)) is not None:
            is_full = len(self._blocks) > KEPT // BLOCK + 2 or self.size >= KEPT_BYTES
            if not is_full and now < self._deadlines[key]:
                break
            del self._blocks[key], self._deadlines[key]
