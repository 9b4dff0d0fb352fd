"""Random numbers for kernels: SplitMix64, whose n-th draw is a function of its key and n alone.

So there is no state to store or share, and a result doesn't depend on threads or on where slices end.
"""

import numpy as np

from hannan.runtime.jit import subroutine

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


@subroutine
def subkey(key: int, index: int) -> int:
    """64 random bits, which also serve as the key of an independent stream. Turn a seed into a key with it."""
    bits = np.uint64(np.int64(key)) + (np.uint64(np.int64(index)) + np.uint64(1)) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return np.int64(bits ^ (bits >> np.uint64(31)))  # type: ignore[return-value]


@subroutine
def uniform(key: int, index: int) -> float:
    """Draw number `index` of the stream, in [0, 1)."""
    return (subkey(key, index) & (2**53 - 1)) * 2.0**-53
