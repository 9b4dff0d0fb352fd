"""The options and the result of `games.undominated`."""

from collections.abc import Iterator
from dataclasses import dataclass

from hannan.model.display import Reported
from hannan.model.games.game import Outline
from hannan.model.validate import Options, flag, number, option
from hannan.runtime.driver import Status


@dataclass(frozen=True)
class DominanceOptions(Options):
    """See `games.undominated`."""

    weak: bool = option(flag, False)
    time_limit: float | None = option(number, None, positive=True)


@dataclass(frozen=True)
class Elimination:
    """In this round, counted from 1, the player's action was dominated by playing the actions `by` with `weights`."""

    round: int
    player: int
    action: int
    by: tuple[int, ...]
    weights: tuple[float, ...]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dominance(Reported):
    """Each player's surviving `actions`, which indexing and iterating give too, and what dominated the others.

    The status is "converged" once nothing more is dominated. A banned action is in neither list.
    """

    BRIEF = "status", "actions"

    outline: Outline
    status: Status
    weak: bool
    actions: tuple[tuple[int, ...], ...]
    eliminations: tuple[Elimination, ...]
    seconds: float

    def __len__(self) -> int:
        return len(self.actions)

    def __getitem__(self, player: int) -> tuple[int, ...]:
        return self.actions[player]

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        return iter(self.actions)
