"""What every learner that decides round by round shares: cancelling, expiry, batches, and being saved."""

import contextlib
import struct
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.formats.files import FilePath, load, save
from hannan.live import snapshots
from hannan.live.pending import PendingDecisions, reference
from hannan.live.snapshots import Header
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.online.results import REPEATED, Receipt, each_alone

Clock = Callable[[], float]
Decided = TypeVar("Decided")


class LiveLearner(ABC, Generic[Decided]):
    """A learner is saved in parts, so that a store need write only those that change.

    They are its fixed `settings`, its `accounts`, its `memory` and its pending decisions. None is worked out from
    another, so the accounts come back exactly even if the code that learns has changed.
    """

    KIND: ClassVar[str]
    observe: Callable[..., Receipt]

    def __init__(self, decisions: PendingDecisions, clock: Clock) -> None:
        self.decisions = decisions
        self._clock = clock
        self._lock = threading.Lock()

    @abstractmethod
    def decide(self) -> Decided: ...

    def decide_batch(self, count: int) -> list[Decided]:
        """That many calls of `decide`."""
        return [self.decide() for _ in range(validate.count(count, "count"))]

    def observe_batch(self, outcomes: Iterable[Sequence[Any]]) -> list[Receipt | InvalidInput]:
        """A call of `observe` with each item's arguments. A bad item gives its error, and the rest still count."""
        return each_alone(self._observe_item, outcomes)

    def cancel(self, decision: Decided | int) -> Receipt:
        """Say that a decision was never acted on. It costs nothing but its round, and teaches nothing."""
        named = reference(decision)
        with self._lock:
            self._expire(self._clock())
            if (found := self.decisions.find(named)) is None:
                return REPEATED
            late = self.decisions.cancel(named.id)
            self._on_cancel(found[0], late)
            return Receipt(True, late)

    def expire(self) -> list[int]:
        """Expire the overdue decisions, and return their ids. Every other method does this first too."""
        with self._lock:
            return self._expire(self._clock())

    def snapshot(self) -> bytes:
        """The whole state, pending decisions included, from which `restore` goes on exactly as this learner would."""
        with self._lock:
            entries = b"".join(self.decisions.pending.values()), b"".join(self.decisions.lapsed.values())
            accounts, memory = self.saved_accounts(), self.saved_memory()
        return snapshots.pack({"kind": self.KIND, "accounts": accounts}, [self.saved_settings(), memory, *entries])

    @classmethod
    def restore(cls, snapshot: bytes, *, clock: Clock = time.time) -> Self:
        with _undamaged():
            header, (settings, memory, pending, lapsed) = snapshots.unpack(snapshot)
            if header["kind"] != cls.KIND:
                raise InvalidInput("snapshot", f"is not of a {cls.KIND}.Learner, but of another kind")
            self = cls._from_settings(settings, clock)
            size = self.decisions.entry_bytes
            entries = ([data[at : at + size] for at in range(0, len(data), size)] for data in (pending, lapsed))
            return self._resume(header["accounts"], memory, *entries)

    def save(self, path: FilePath) -> None:
        """Write a snapshot to a file, whole or not at all."""
        save(path, self.snapshot(), is_private=True)

    @classmethod
    def load(cls, path: FilePath, *, clock: Clock = time.time) -> Self:
        with load(path).located() as source:
            return cls.restore(source.data, clock=clock)

    def saved_settings(self) -> bytes:
        return snapshots.pack_arrays(*self._settings())

    def saved_accounts(self) -> Header:
        return self.decisions.counts() | self._accounts()

    def saved_memory(self) -> bytes:
        """Its length never changes."""
        return snapshots.pack_arrays({}, self._arrays())

    @classmethod
    def from_saved(
        cls, settings: bytes, accounts: Header, memory: bytes, pending: list[bytes], lapsed: list[bytes], clock: Clock
    ) -> Self:
        with _undamaged():
            return cls._from_settings(settings, clock)._resume(accounts, memory, pending, lapsed)

    @classmethod
    def _from_settings(cls, settings: bytes, clock: Clock) -> Self:
        plain, arrays = snapshots.unpack_arrays(settings)
        options: dict[str, Any] = plain | arrays
        return cls(**options, clock=clock)

    def _resume(self, accounts: Header, memory: bytes, pending: list[bytes], lapsed: list[bytes]) -> Self:
        """An array that was not saved, as one that a later release adds, stays as it is in a new learner."""
        self.decisions.restore(accounts, pending, lapsed)
        self._set_accounts(accounts)
        _, saved = snapshots.unpack_arrays(memory)
        for name, array in self._arrays().items():
            if name in saved and saved[name].shape == array.shape:
                array[...] = saved[name]
        return self

    def _expire(self, now: float) -> list[int]:
        if now < self.decisions.due:
            return []
        expired = self.decisions.expire(now)
        for _, choice in expired:
            self._on_expiry(choice)
        return [number for number, _ in expired]

    def _observe_item(self, decision: Decided | int, *outcome: Any) -> Receipt:
        return self.observe(decision, *outcome)

    def _on_cancel(self, choice: int, late: bool) -> None:
        """Undo what granting the choice did, or its expiry if `late`."""

    def _on_expiry(self, choice: int) -> None:
        """Give up waiting for the outcome of a choice."""

    @abstractmethod
    def _settings(self) -> tuple[Header, dict[str, ArrayLike]]:
        """The constructor's arguments: the plain ones, and the arrays."""

    @abstractmethod
    def _accounts(self) -> Header:
        """The totals and the state of the random numbers, for JSON."""

    @abstractmethod
    def _set_accounts(self, accounts: Header) -> None: ...

    @abstractmethod
    def _arrays(self) -> dict[str, Floats]:
        """All that it has learned, by names that keep their meaning from one release to the next."""


@contextlib.contextmanager
def _undamaged() -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, struct.error):
        raise InvalidInput("snapshot", "is damaged: its parts do not agree") from None
