"""Refusing work that would not fit in memory, before it allocates."""

from hannan.errors import TooLarge

_ALWAYS_FITS = 2**27


def require_memory(size: int, path: str, work: str) -> None:
    """Raise TooLarge unless `size` more bytes are free. `work` completes "… would take 80 GB"."""
    if size <= _ALWAYS_FITS:
        return
    import psutil  # slow to import, and small work never needs it

    free = psutil.virtual_memory().available
    if size > free:
        raise TooLarge(path, f"{work} would take {_bytes(size)} of memory, and {_bytes(free)} is free")


def count_text(count: int) -> str:
    """A count for a message: 1,200 or, when vast, 9.3e698."""
    from decimal import Decimal

    return f"{count:,}" if count < 10**15 else f"{Decimal(count):.1e}".replace("+", "")


def _bytes(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size < 10**12 else f"{count_text(size // 10**9)} GB"
