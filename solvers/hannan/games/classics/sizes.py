"""Refusing a table that would not fit, before it is built."""

import math
from collections.abc import Sequence

from hannan.runtime.memory import count_text, require_memory


def require_table(shape: Sequence[int], path: str) -> None:
    """Allow for the game and for the arrays of its size that building it takes."""
    profiles = math.prod(shape)
    require_memory(32 * len(shape) * profiles, path, f"a game of {count_text(profiles)} profiles")
