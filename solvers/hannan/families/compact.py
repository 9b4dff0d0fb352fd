"""What the compact families share."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from hannan.errors import InvalidInput, TooLarge
from hannan.model.arrays import MAX_DEPTH, Floats, Ints, frozen
from hannan.model.games.game import DenseGame, Game
from hannan.runtime.memory import count_text, fits_memory, require_memory

MAX_PLAYERS = 100_000
_COUNTABLE = 5_000  # players; with more, even counting the profiles is slow
_ROUNDING, _RESIDUE = 2.0**-48, 1e-12  # of an entry's size, and what cancelling ordinary terms may leave
_DENOMINATORS = 10**6, 10**9  # the largest of an entry, and of a player's table


@dataclass(frozen=True, eq=False)
class CompactGame(Game):
    """A game that is given by a rule. A subclass needs only `values_at`."""

    @abstractmethod
    def values_at(self, profiles: Ints) -> Floats:
        """Each player's cost or payoff, from the definition. Both arrays have a row a player and a column a profile."""

    def dense(self) -> DenseGame:
        return DenseGame(self.outline, frozen(self.tabulate(self.values_at, len(self.shape))))

    def exact(self) -> DenseGame:
        table = self.tabulate(self.values_at, len(self.shape))
        for player, own in enumerate(table):
            _restore_fractions(own, self._cancelled_size(player))
        return DenseGame(self.outline, frozen(table))

    def _cancelled_size(self, player: int) -> float:
        """That of any large terms whose difference may be one of the player's entries."""
        return 0.0

    @property
    def has_table(self) -> bool:
        return len(self.shape) < MAX_DEPTH and fits_memory(8 * len(self.shape) * self.outline.profiles)

    def require_table(self) -> None:
        if not self.has_table:
            self._claim_table(len(self.shape))

    def tabulate(self, function: Callable[[Ints], Floats], rows: int) -> Floats:
        """`function` at every profile, in an array of shape (rows, n1, …, nN)."""
        self._claim_table(rows)
        profiles = self.outline.profiles
        table = np.empty((rows, profiles))
        for start in range(0, profiles, 2**14):
            block = np.arange(start, min(start + 2**14, profiles))
            values = function(np.stack(np.unravel_index(block, self.shape)))
            if np.shape(np.atleast_2d(values)) != (rows, len(block)):
                raise InvalidInput(
                    "values_at", f"gave shape {np.shape(values)} for profiles of shape {rows, len(block)}"
                )
            table[:, start : start + 2**14] = values
        return table.reshape(rows, *self.shape)

    def _claim_table(self, rows: int) -> None:
        if len(self.shape) <= _COUNTABLE:
            profiles = self.outline.profiles
            work = f"this needs the full table, and {len(self.shape):,} players have {count_text(profiles)} profiles"
            require_memory(8 * rows * profiles, "game", work, profiles)
        if len(self.shape) >= MAX_DEPTH:
            raise TooLarge(
                "game",
                f"has {len(self.shape):,} players, and this needs the full table, which holds fewer than {MAX_DEPTH}",
            )


def _restore_fractions(values: Floats, cancelled: float) -> None:
    """If all are simple fractions but for rounding, as 1 − 0.7 is, make them the nearest floats to those."""
    sizes, common = np.abs(values), 1
    allowed = _ROUNDING * (sizes + cancelled) + _RESIDUE * min(sizes.max(), 1)
    while common <= _DENOMINATORS[1] and sizes.max() < np.finfo(float).max / common:
        nearest = np.rint(values * common) / common
        if not (misses := np.abs(nearest - values) > allowed).any():
            values[...] = nearest
            return
        denominator = Fraction(values[misses][sizes[misses].argmin()]).limit_denominator(_DENOMINATORS[0]).denominator
        if common % denominator == 0:
            return
        common = math.lcm(common, denominator)


def require_players(count: int, path: str) -> None:
    if count == 0:
        raise InvalidInput(path, "is empty; a game needs a player")
    if count > MAX_PLAYERS:
        raise TooLarge(path, f"has {count_text(count)} players, and the limit is {MAX_PLAYERS:,}")
