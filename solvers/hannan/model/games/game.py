"""What a game is, and the dense game, which lists every profile."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats, frozen, is_moderate, subscript
from hannan.model.games.network import Network
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

Place = Callable[[tuple[int, ...]], str]  # names an entry of a game's array, for a message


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
    """Everything about a game but its numbers. Names are optional, and may be empty or repeated.

    `banned` lists, as (player, action), the actions that are neither played nor deviated to.
    """

    shape: tuple[int, ...]
    sense: Sense
    title: str = ""
    players: tuple[str, ...] | None = None
    actions: tuple[tuple[str, ...], ...] | None = None
    banned: tuple[tuple[int, int], ...] = ()

    @classmethod
    def checked(
        cls, shape: tuple[int, ...], sense: Sense, title: object = "", players: object = None, actions: object = None
    ) -> "Outline":
        return cls(
            shape,
            sense,
            validate.text(title, "title"),
            None if players is None else validate.names(players, len(shape), "players", "player"),
            None if actions is None else _action_names(actions, shape),
        )

    @property
    def profiles(self) -> int:
        return math.prod(self.shape)

    def player_name(self, player: int) -> str:
        return (self.players and self.players[player]) or f"player {player + 1}"

    def action_name(self, player: int, action: int) -> str:
        return (self.actions and self.actions[player][action]) or str(action + 1)

    @property
    def allowed(self) -> list[Ints]:
        """Each player's actions that are not banned."""
        masks = [np.ones(n, dtype=np.bool_) for n in self.shape]
        for player, action in self.banned:
            masks[player][action] = False
        return [np.flatnonzero(mask) for mask in masks]

    def banned_profiles(self) -> NDArray[np.bool_]:
        """Whether each profile has a banned action."""
        mask = np.ones(self.shape, dtype=np.bool_)
        mask[np.ix_(*self.allowed)] = False
        return mask

    def without_bans(self) -> "Outline":
        """The actions that are left keep their names, even where those are numbers."""
        names = tuple(tuple(self.action_name(i, a) for a in own.tolist()) for i, own in enumerate(self.allowed))
        return replace(self, shape=tuple(map(len, names)), actions=names, banned=())

    def without_bans_in(self, table: Floats) -> Floats:
        """The allowed part of an array whose last axes run over the profiles."""
        if not self.banned:
            return table
        require_memory(table.nbytes, "game", "leaving out its banned actions")
        leading = map(np.arange, table.shape[: -len(self.shape)])
        return frozen(table[np.ix_(*leading, *self.allowed)])


@dataclass(frozen=True, eq=False)
class Game(ABC):
    """A normal-form game, dense or compact."""

    outline: Outline

    @property
    def family(self) -> str:
        """The name of its folder in `families`, or "" for a user's own class, which never inherits one."""
        return str(vars(type(self)).get("FAMILY", ""))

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

    def exact(self) -> "DenseGame":
        """The table for methods that take every difference as real, without the rounding of working it out."""
        return self.dense()

    def require_table(self) -> None:  # noqa: B027
        """Raise what `dense` would, without doing its work."""

    @property
    def has_table(self) -> bool:
        """Whether `dense` would find room."""
        return True

    def without_bans(self) -> "Game":
        """The game of the allowed actions alone, whose numbers are all finite."""
        return self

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

    FAMILY = "dense"

    array: Floats

    def dense(self) -> "DenseGame":
        return self

    def without_bans(self) -> "DenseGame":
        outline = self.outline
        return DenseGame(outline.without_bans(), outline.without_bans_in(self.array)) if outline.banned else self

    @property
    def flat(self) -> Floats:
        """The array with a row for each player and a column for each profile."""
        return self.array.reshape(len(self.shape), -1)


def dense_game(
    array: ArrayLike,
    sense: Sense,
    title: object = "",
    players: object = None,
    actions: object = None,
    place: Place | None = None,
) -> DenseGame:
    values = as_floats(array, sense, finite=False)
    if values.size == 0:
        raise InvalidInput(sense, f"is empty (shape {values.shape}); a game needs a player, and each player an action")
    if values.ndim < 2 or values.shape[0] != values.ndim - 1:
        raise InvalidInput(
            sense,
            f"has shape {values.shape}, but N players need shape (N, n1, …, nN): one table for each player, "
            "such as [A, B] for two, or [A, -A] for a zero-sum game",
        )
    outline = Outline.checked(values.shape[1:], sense, title, players, actions)
    banned = find_bans(values, sense, place or (lambda index: sense + subscript(index)))
    return DenseGame(replace(outline, banned=banned) if banned else outline, values)


def find_bans(values: Floats, sense: Sense, place: Place) -> tuple[tuple[int, int], ...]:
    """The actions whose own cost is infinite against all allowed play. Among the allowed, numbers must be finite.

    No other entry matters, not even a banned action's own against another: in a zero-sum game, both cannot be +inf.
    """
    if is_moderate(values):
        return ()
    ban, players = sense.sign * math.inf, range(len(values))
    allowed = [np.ones([n if j == i else 1 for j in players], np.bool_) for i, n in enumerate(values.shape[1:])]

    def against(player: int) -> NDArray[np.bool_]:
        """The profiles at which all the others' actions are allowed."""
        return functools.reduce(np.logical_and, allowed[:player] + allowed[player + 1 :], np.ones((), np.bool_))

    for _ in players:  # one ban may reveal another, whose only finite entries lay against it
        count = sum(map(np.count_nonzero, allowed))
        for i, own in enumerate(values):
            others, where = tuple(j for j in players if j != i), against(i)
            finite, infinite = (t.any(others, keepdims=True, where=where) for t in (np.isfinite(own), own == ban))
            allowed[i] &= finite | ~infinite
            if not allowed[i].any():
                raise InvalidInput(
                    place((i,)), f"is {ban} for every action of player {i + 1}; at least one must not be banned"
                )
        if count == sum(map(np.count_nonzero, allowed)):
            break
    for i, own in enumerate(values):
        faults = against(i) & ~np.where(allowed[i], (own >= -LARGEST) & (own <= LARGEST), own == ban)
        if faults.any():
            index = tuple(map(int, np.unravel_index(faults.argmax(), faults.shape)))
            rule = f"within ±{LARGEST:g}" if np.isfinite(own[index]) else "a finite number"
            advice = f"to ban an action, make all of its player's {sense} for it {ban}"
            raise InvalidInput(place((i, *index)), f"must be {rule}, not {own[index]:g}; {advice}")
    return tuple((i, a) for i in players for a in np.flatnonzero(~allowed[i]).tolist())


def from_costs(
    costs: ArrayLike,
    *,
    title: str = "",
    players: Sequence[str] | None = None,
    actions: Sequence[Sequence[str]] | None = None,
) -> DenseGame:
    """A game in which player i pays `costs[i][a1]…[aN]`. An action whose own costs are all `inf` is banned.

    The array is copied, unless it owns its memory and has `flags.writeable = False`.
    """
    return dense_game(costs, Sense.COSTS, title, players, actions)


def from_payoffs(
    payoffs: ArrayLike,
    *,
    title: str = "",
    players: Sequence[str] | None = None,
    actions: Sequence[Sequence[str]] | None = None,
) -> DenseGame:
    """A game in which player i earns `payoffs[i][a1]…[aN]`. An action whose own payoffs are all `-inf` is banned.

    The array is copied, unless it owns its memory and has `flags.writeable = False`.
    """
    return dense_game(payoffs, Sense.PAYOFFS, title, players, actions)


def require_game(game: object) -> Game:
    """The game itself or, for a user's own class, its table, checked like any other."""
    if isinstance(game, Network):
        raise InvalidInput("game", "is a road network, which only solve and bounds take")
    if not isinstance(game, Game):
        raise InvalidInput(
            "game", f"must be a game, as from_costs, from_payoffs and read return, not {type(game).__name__}"
        )
    if game.family:
        return game
    if game.outline.banned:
        raise InvalidInput("banned", "is worked out from the numbers; to ban an action, make its values infinite")
    outline, sense = game.outline, validate.choice(game.sense, Sense, "sense")
    return dense_game(game.dense().array, sense, outline.title, outline.players, outline.actions)


def _action_names(actions: object, shape: tuple[int, ...]) -> tuple[tuple[str, ...], ...]:
    lists = list(actions) if isinstance(actions, Iterable) and not isinstance(actions, str) else []
    if len(lists) != len(shape):
        raise InvalidInput("actions", f"must hold one list of names for each of the {counted(len(shape), 'player')}")
    return tuple(validate.names(lists[i], n, f"actions[{i}]", "action") for i, n in enumerate(shape))
