"""What a game is, and the dense game, which lists every profile."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from numpy.typing import ArrayLike

from hannan.core import validate
from hannan.core.arrays import Floats, as_floats
from hannan.errors import InvalidInput


class Sense(StrEnum):
    """Whether players want their numbers low or high."""

    COSTS = "costs"
    PAYOFFS = "payoffs"

    @property
    def sign(self) -> float:
        """The factor that turns the user's numbers into costs, and back."""
        return 1.0 if self is Sense.COSTS else -1.0


@dataclass(frozen=True)
class Outline:
    """Everything about a game but its numbers. Names are optional, and may be empty or repeated."""

    shape: tuple[int, ...]
    sense: Sense
    title: str = ""
    players: tuple[str, ...] | None = None
    actions: tuple[tuple[str, ...], ...] | None = None

    @classmethod
    def checked(
        cls, shape: tuple[int, ...], sense: Sense, title: object = "", players: object = None, actions: object = None
    ) -> "Outline":
        return cls(
            shape,
            sense,
            validate.text(title, "title"),
            None if players is None else validate.names(players, len(shape), "players", "players"),
            None if actions is None else _action_names(actions, shape),
        )

    @property
    def profiles(self) -> int:
        return math.prod(self.shape)

    def player_name(self, player: int) -> str:
        return (self.players and self.players[player]) or f"player {player + 1}"

    def action_name(self, player: int, action: int) -> str:
        return (self.actions and self.actions[player][action]) or str(action + 1)


@dataclass(frozen=True, eq=False)
class Game(ABC):
    """A normal-form game, dense or compact."""

    outline: Outline

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of actions of each player."""
        return self.outline.shape

    @property
    def sense(self) -> Sense:
        return self.outline.sense

    @abstractmethod
    def dense(self) -> "DenseGame":
        """The same game with every profile listed. Raises TooLarge, with the size, where that doesn't fit."""

    @property
    def quantities(self) -> tuple[str, ...]:
        """The names of this family's own quantities, such as an auction's revenue."""
        return ()

    def quantity(self, name: str) -> Floats:
        """One of `quantities`, at every profile."""
        raise KeyError(name)


@dataclass(frozen=True, eq=False)
class DenseGame(Game):
    """`array[i][a1]…[aN]` is player i's cost or payoff, as the user gave it. Build one with `dense_game`."""

    array: Floats

    def dense(self) -> "DenseGame":
        return self

    @property
    def flat(self) -> Floats:
        """The array with a row for each player and a column for each profile."""
        return self.array.reshape(len(self.shape), -1)


def dense_game(
    array: ArrayLike, sense: Sense, title: object = "", players: object = None, actions: object = None
) -> DenseGame:
    values = as_floats(array, sense)
    if values.size == 0:
        raise InvalidInput(sense, f"is empty (shape {values.shape}); a game needs a player, and each player an action")
    if values.ndim < 2 or values.shape[0] != values.ndim - 1:
        raise InvalidInput(
            sense,
            f"has shape {values.shape}, but N players need shape (N, n1, …, nN): one table for each player, "
            "such as [A, B] for two, or [A, -A] for a zero-sum game",
        )
    return DenseGame(Outline.checked(values.shape[1:], sense, title, players, actions), values)


def from_costs(
    costs: ArrayLike,
    *,
    title: str = "",
    players: Sequence[str] | None = None,
    actions: Sequence[Sequence[str]] | None = None,
) -> DenseGame:
    """A game in which player i pays `costs[i][a1]…[aN]`. Like `np.asarray`, it shares a float64 array's memory."""
    return dense_game(costs, Sense.COSTS, title, players, actions)


def from_payoffs(
    payoffs: ArrayLike,
    *,
    title: str = "",
    players: Sequence[str] | None = None,
    actions: Sequence[Sequence[str]] | None = None,
) -> DenseGame:
    """A game in which player i earns `payoffs[i][a1]…[aN]`. Like `np.asarray`, it shares a float64 array's memory."""
    return dense_game(payoffs, Sense.PAYOFFS, title, players, actions)


def require_game(game: object) -> Game:
    if not isinstance(game, Game):
        raise InvalidInput("game", f"must come from from_costs, from_payoffs or read, not be a {type(game).__name__}")
    return game


def _action_names(actions: object, shape: tuple[int, ...]) -> tuple[tuple[str, ...], ...]:
    lists = list(actions) if isinstance(actions, Iterable) and not isinstance(actions, str) else []
    if len(lists) != len(shape):
        raise InvalidInput("actions", f"must hold one list of names for each of the {len(shape)} players")
    return tuple(validate.names(lists[i], n, f"actions[{i}]", "actions") for i, n in enumerate(shape))
