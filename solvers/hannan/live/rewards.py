"""The latest decisions' rewards, which may come late and in parts. It knows nothing of policies or budgets."""

import bisect
import hashlib
import math
import struct
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput, TooLarge

KEPT = 1_000_000  # decisions, at the least
KEPT_BYTES = 2**28  # which only over a dozen request ids for each of them would pass
BLOCK = 64  # decisions with consecutive ids, which are kept, saved and dropped together
MAX_REQUEST_IDS = 1000 * BLOCK  # of a block

# A block is its head, a record for each of its decisions, and then its request ids.
_HEAD = struct.Struct("<qd")  # the block's number and its latest deadline
_RECORD = struct.Struct("<BBeiIIdd")
_REQUEST = struct.Struct("<8sd")  # a digest of the id and its decision, and the reward that it added
_REQUESTS_START = _HEAD.size + BLOCK * _RECORD.size

ABSENT, UNOBSERVED, OBSERVED = range(3)


class Record(NamedTuple):
    """A decision that has had its outcome, or a reward before that. `reward` is the total so far, or NaN."""

    stage: int
    costly: bool
    probability: float
    choice: int
    mark: int
    round: int  # in which its outcome came, modulo 2³²
    deadline: float
    reward: float


class RewardWindow:
    """A store that sets `changed` to a set finds there the numbers of the blocks that have changed or gone since."""

    def __init__(self) -> None:
        self.blocks: dict[int, bytearray] = {}
        self.first = 0  # no earlier block will ever be kept again
        self.size = 0  # in bytes
        self.changed: set[int] | None = None
        self._order: list[int] = []

    def is_closed(self, number: int) -> bool:
        return number // BLOCK < self.first

    def get(self, number: int) -> Record | None:
        if (block := self.blocks.get(number // BLOCK)) is None:
            return None
        at = _HEAD.size + number % BLOCK * _RECORD.size
        return Record(*_RECORD.unpack_from(block, at)) if block[at] else None

    def put(self, number: int, record: tuple[int, bool, float, int, int, int, float, float], now: float) -> None:
        """Nothing is kept of a decision that is too old."""
        key = number // BLOCK
        if (block := self.blocks.get(key)) is None:
            if key < self.first or now >= record[6]:
                return
            block = self.blocks[key] = bytearray(_REQUESTS_START)
            _HEAD.pack_into(block, 0, key, record[6])
            bisect.insort(self._order, key)
            self.size += len(block)
            self._trim(now, key)
        elif record[6] > _HEAD.unpack_from(block)[1]:
            _HEAD.pack_into(block, 0, key, record[6])
        _RECORD.pack_into(block, _HEAD.size + number % BLOCK * _RECORD.size, *record)
        if self.changed is not None:
            self.changed.add(key)

    def has_counted(self, number: int, request_id: str, reward: float) -> bool:
        """Whether this request has added its reward before. If not, there is room to `remember` it."""
        block, digest = self.blocks.get(number // BLOCK, b""), _digest(number, request_id)
        if (at := block.find(digest, _REQUESTS_START)) < 0:
            if len(block) >= _REQUESTS_START + MAX_REQUEST_IDS * _REQUEST.size:
                raise TooLarge(
                    "request_id",
                    f"the rewards of {BLOCK} consecutive decisions can have at most {MAX_REQUEST_IDS:,} request ids",
                )
            return False
        if _REQUEST.unpack_from(block, at)[1] != reward:
            raise InvalidInput("request_id", f"{request_id!r} was used before, for another reward of this decision")
        return True

    def remember(self, number: int, request_id: str, reward: float) -> None:
        """Call it after `put`."""
        self.blocks[number // BLOCK] += _REQUEST.pack(_digest(number, request_id), reward)
        self.size += _REQUEST.size

    def saved(self) -> list[bytes]:
        return [bytes(self.blocks[key]) for key in self._order]

    def forget(self, keys: Iterable[int]) -> None:
        for key in self.blocks.keys() & keys:
            self.size -= len(self.blocks.pop(key))
            del self._order[bisect.bisect_left(self._order, key)]

    def restore(self, first: int, blocks: Sequence[bytes], choices: int) -> None:
        """Add saved blocks. Raises ValueError and the like at what it can never have held."""
        self.first = first
        for block in blocks:
            self.blocks[key := _HEAD.unpack_from(block)[0]] = bytearray(block)
            bisect.insort(self._order, key)
            self.size += len(block)
        records = b"".join(block[_HEAD.size : _REQUESTS_START] for block in blocks)
        chosen = np.frombuffer(records, "<u4").reshape(len(blocks) * BLOCK, _RECORD.size // 4)[:, 1]
        if chosen.max(initial=0) >= choices:
            raise ValueError("a decision is out of range")

    def _trim(self, now: float, spared: int) -> None:
        """Drop the oldest blocks while there are too many, or none of their decisions can have a reward any more."""
        while (key := self._order[0]) != spared:
            is_full = len(self._order) > math.ceil(KEPT / BLOCK) + 2 or self.size > KEPT_BYTES
            if not is_full and now < _HEAD.unpack_from(self.blocks[key])[1]:
                break
            self.size -= len(self.blocks.pop(self._order.pop(0)))
            self.first = key + 1 if is_full else self.first
            if self.changed is not None:
                self.changed.add(key)


def _digest(number: int, request_id: str) -> bytes:
    return hashlib.blake2b(f"{number} {request_id}".encode(errors="surrogatepass"), digest_size=8).digest()
