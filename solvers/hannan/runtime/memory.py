"""Refusing work that would not fit in memory, before it allocates."""

from contextvars import ContextVar
from typing import Protocol

from hannan.errors import TooLarge
from hannan.runtime.machine import machine_memory

NEGLIGIBLE = 2**20
_ALWAYS_FREE = 2**25


class Account(Protocol):
    """A computation's share of a budget that it has in common with others, as on a server."""

    def room(self) -> int:
        """The most that it could be granted, were it alone."""

    def claim(self, size: int) -> None:
        """Set `size` bytes aside, or raise Overloaded if others hold them."""

    def allows_process(self, siblings: int) -> bool:
        """Whether a worker process may start beside the `siblings` that have its purpose."""


account: ContextVar[Account | None] = ContextVar("account", default=None)


def require_memory(size: int, path: str, work: str, count: int = 0) -> None:
    """Raise TooLarge unless `size` more bytes can be had. `work` completes "… would take 80 GB".

    If the bytes are for a `count` of things, `work` is a clause that ends with those, and the limit is a count too.
    """
    if size <= NEGLIGIBLE:
        return
    if shortage := _shortage(size):
        room, words = shortage
        if count:
            raise TooLarge(path, f"{work}, but there is memory for {count_text(count * room // size)}, as {words}")
        raise TooLarge(path, f"{work} would take {bytes_text(size)} of memory, and {words}")
    if (payer := account.get()) is not None:
        payer.claim(size)


def fits_memory(size: int) -> bool:
    """Whether `size` more bytes could be had, for choosing between methods. It claims none."""
    return size <= NEGLIGIBLE or not _shortage(size)


def count_text(count: int) -> str:
    """A count for a message: 1,200 or, when vast, 9.3e698."""
    from decimal import Decimal

    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.1e}".replace("+", "")


def bytes_text(size: int) -> str:
    if size < 10**9:
        return f"{size / 1e6:.1f} MB"
    return f"{size / 1e9:.1f} GB" if size < 10**12 else f"{count_text(size // 10**9)} GB"


def _shortage(size: int) -> tuple[int, str] | None:
    """The bytes that can be had, as a number and in words, if they are too few."""
    if (payer := account.get()) is not None and size > (room := payer.room()):
        return room, f"the server's budget leaves {bytes_text(room)}"
    if size > _ALWAYS_FREE and size > (free := machine_memory().free):
        return free, f"{bytes_text(free)} is free"
    return None
