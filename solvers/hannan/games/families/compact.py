"""What the compact families share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hannan.core.arrays import MAX_DEPTH, Floats, Ints, read_only
from hannan.core.memory import count_text, require_memory
from hannan.errors import InvalidInput, TooLarge
from hannan.games.model import DenseGame, Game

MAX_PLAYERS = 100_000


@dataclass(frozen=True, eq=False)
class CompactGame(Game):
    @abstractmethod
    def values_at(self, profiles: Ints) -> Floats:
        """Each player's cost or payoff, from the definition. Both arrays have a row a player and a column a profile."""

    def dense(self) -> DenseGame:
        return DenseGame(self.outline, read_only(self.tabulate(self.values_at, len(self.shape))))

    def tabulate(self, function: Callable[[Ints], Floats], rows: int) -> Floats:
        """`function` at every profile, in an array of shape (rows, n1, …, nN)."""
        profiles = self.outline.profiles
        work = f"this needs the full table, which has {count_text(profiles)} profiles and"
        require_memory(8 * rows * profiles, "game", work)
        if len(self.shape) >= MAX_DEPTH:
            raise TooLarge("game", f"this needs the full table, which holds fewer than {MAX_DEPTH} players")
        table = np.empty((rows, profiles))
        for start in range(0, profiles, 2**14):
            block = np.arange(start, min(start + 2**14, profiles))
            table[:, start : start + 2**14] = function(np.stack(np.unravel_index(block, self.shape)))
        return table.reshape(rows, *self.shape)


def require_players(count: int, path: str) -> None:
    if count == 0:
        raise InvalidInput(path, "is empty; a game needs a player")
    if count > MAX_PLAYERS:
        raise TooLarge(path, f"has {count_text(count)} players, and the limit is {MAX_PLAYERS:,}")
