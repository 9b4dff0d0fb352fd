"""What every learner that decides round by round shares: cancelling, expiry, batches, and being saved."""

import contextlib
import functools
import struct
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.formats.files import FilePath, load, save
from hannan.live import snapshots
from hannan.live.pending import PendingDecisions, Reference, reference
from hannan.live.requests import RequestWindow
from hannan.live.rewards import RewardWindow
from hannan.live.snapshots import Header
from hannan.model import validate
from hannan.model.arrays import Floats
from hannan.model.online.results import REPEATED, Receipt, each_alone

Clock = Callable[[], float]
Memory = dict[str, Floats]
Decided = TypeVar("Decided")


class Books(NamedTuple):
    """The parts that are saved an item at a time."""

    pending: list[bytes]
    lapsed: list[bytes]
    rewards: list[bytes]
    requests: Sequence[bytes] = ()


class LiveLearner(ABC, Generic[Decided]):
    """A learner is saved in parts, so that a store need write only those that change.

    They are its `settings`, its `accounts`, its `memory`, its pending decisions and its windows of rewards and of
    features. None is worked out from another, so the accounts come back exactly even if the code that learns has
    changed.
    """

    KIND: ClassVar[str]
    observe: Callable[..., Receipt]

    def __init__(self, decisions: PendingDecisions, clock: Clock) -> None:
        self.decisions = decisions
        self.rewards, self.requests = RewardWindow(), RequestWindow()
        self._clock = clock
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(self.restore, clock=self._clock), (self.snapshot(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy reads the same clock."""
        return self.restore(self.snapshot(), clock=memo.get(id(self._clock), self._clock))

    @property
    def due(self) -> float:
        """Time alone changes nothing before this."""
        return self.decisions.due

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
                self._require_own(named)
                self.decisions.require_remembered(named.id)
                return REPEATED
            if self.rewards.get(named.id):
                raise InvalidInput(
                    "decision",
                    f"{named.id} has had a reward, so it was acted on and cannot be cancelled; observe its cost",
                )
            late = self.decisions.cancel(named.id)
            self._on_cancel(named.id, found[0], found[4], late)
            return Receipt(True, late)

    def expire(self) -> list[int]:
        """Expire the overdue decisions, and return their ids. Every other method does this first too."""
        with self._lock:
            return self._expire(self._clock())

    def snapshot(self) -> bytes:
        """The whole state, pending decisions included, from which `restore` goes on exactly as this learner would."""
        with self._lock:
            books = self.decisions.pending.values(), self.decisions.lapsed.values(), self.rewards.saved()
            runs = [run for _, _, run in self.requests.saved()]
            parts = [self.saved_settings(), self.saved_memory(), *map(snapshots.join, (*books, runs))]
            accounts = self.saved_accounts()
        return snapshots.pack({"kind": self.KIND, "accounts": accounts}, parts)

    @classmethod
    def restore(cls, snapshot: bytes, *, clock: Clock = time.time) -> Self:
        with undamaged():
            header, (settings, memory, *parts) = snapshots.unpack(snapshot)
            if header["kind"] != cls.KIND:
                raise InvalidInput("snapshot", f"is not of a {cls.KIND}.Learner, but of another kind")
            self = cls._from_settings(settings, clock)
            if len(parts) == 2:  # format 1, whose entries have one size
                size = self.decisions.entry_bytes
                books = [[data[at : at + size] for at in range(0, len(data), size)] for data in (*parts, b"")]
            else:
                books = list(map(snapshots.split, parts))
            return self._resume(header["accounts"], snapshots.unpack_arrays(memory)[1], Books(*books))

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
        window = {"first_block": self.rewards.first, "blocks": len(self.rewards.blocks)}
        window |= {"first_request": self.requests.first, "latest_request": self.requests.latest}
        return self.decisions.counts() | window | self._accounts()

    def saved_memory(self) -> bytes:
        return snapshots.pack_arrays({}, self._arrays())

    @property
    def memory(self) -> Memory:
        """The arrays themselves. Their shapes change only with the settings."""
        return self._arrays()

    @classmethod
    def from_saved(cls, settings: bytes, accounts: Header, memory: Memory, books: Books, clock: Clock) -> Self:
        with undamaged():
            return cls._from_settings(settings, clock)._resume(accounts, memory, books)

    def catch_up(self, accounts: Header, memory: Memory, decisions: set[int], blocks: set[int], books: Books) -> None:
        """Become a later state with the same settings. `books` has what is left of these decisions and blocks."""
        for number in decisions:
            self.decisions.pending.pop(number, None)
            self.decisions.lapsed.pop(number, None)
        self.rewards.forget(blocks)
        with undamaged():
            self._resume(accounts, memory, books)

    @classmethod
    def _from_settings(cls, settings: bytes, clock: Clock) -> Self:
        plain, arrays = snapshots.unpack_arrays(settings)
        options: dict[str, Any] = plain | arrays
        return cls(**options, clock=clock)

    def _resume(self, accounts: Header, saved: Memory, books: Books) -> Self:
        """An array that was not saved, as one that a later release adds, stays as it is in a new learner."""
        for name, array in self._arrays().items():
            if name in saved and saved[name].shape == array.shape:
                array[...] = saved[name]
        self._set_accounts(accounts, saved)
        self.decisions.restore(accounts, books.pending, books.lapsed, self._choices)
        self.rewards.restore(int(accounts.get("first_block", 0)), books.rewards, self._choices)
        first, latest = (int(accounts.get(name, 0)) for name in ("first_request", "latest_request"))
        self.requests.restore(first, latest, books.requests)
        if len(self.rewards.blocks) != accounts.get("blocks", 0):
            raise ValueError("rewards are missing")
        return self

    def _expire(self, now: float) -> list[int]:
        if now < self.decisions.due:
            return []
        expired = self.decisions.expire(now)
        for entry in expired:
            self._on_expiry(*entry)
        return [number for number, _, _ in expired]

    def _require_own(self, decision: Reference) -> None:
        """Of a decision that is closed, if it is recent enough to tell."""
        if record := self.rewards.get(decision.id):
            self.decisions.require_mark(decision, record.mark)

    def _observe_item(self, decision: Decided | int, *outcome: Any) -> Receipt:
        return self.observe(decision, *outcome)

    def _on_cancel(self, number: int, choice: int, note: bytes, late: bool) -> None:
        """Undo what granting the choice did, or its expiry if `late`."""

    def _on_expiry(self, number: int, choice: int, note: bytes) -> None:
        """Give up waiting for the outcome of a choice."""

    @property
    @abstractmethod
    def _choices(self) -> int:
        """How many arms or actions there are."""

    @abstractmethod
    def _settings(self) -> tuple[Header, dict[str, ArrayLike]]:
        """The constructor's arguments: the plain ones, and the arrays."""

    @abstractmethod
    def _accounts(self) -> Header:
        """The totals and the state of the random numbers, for JSON."""

    @abstractmethod
    def _set_accounts(self, accounts: Header, arrays: dict[str, Floats]) -> None:
        """The arrays have been restored. All that were saved come too, for an earlier format's sake."""

    @abstractmethod
    def _arrays(self) -> dict[str, Floats]:
        """All that it has learned, by names that keep their meaning from one release to the next."""


@contextlib.contextmanager
def undamaged() -> Iterator[None]:
    try:
        yield
    except InvalidInput:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError, struct.error):
        raise InvalidInput("snapshot", "is damaged: its parts do not agree") from None
