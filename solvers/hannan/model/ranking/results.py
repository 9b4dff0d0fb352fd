"""What ranking returns."""

from dataclasses import dataclass, field

from hannan.model.arrays import Floats
from hannan.model.display import Reported
from hannan.model.games.results import Objective
from hannan.model.ranking.inputs import Kind
from hannan.runtime.driver import Status


@dataclass(frozen=True)
class Standing:
    """One agent's place. `matches` and Elo are for match logs. Intervals and `top_share` need resamples.

    Attributes:
        rating: its expected advantage against the equilibrium mixture. The best have 0.
        weight: its share in the maximum-entropy Nash equilibrium.
        mean: the plain average of its results.
        matches: how many it played.
        rating_interval, weight_interval: each (low, high).
        top_share: the share of resamples in which it is among the best, with a rating of 0.
        elo, elo_interval: its Bradley–Terry strength, where 400 points are odds of 10 to 1 and the average is 1,000.
        rank: 1 for those that may be the best. After them, 1 more than the number of agents surely above it or above
            one listed earlier, and at least 2. With no resamples, 1 more than the number that are rated higher.
        provisional: it has played far less than the rest, and so is rated with caution.
    """

    name: str
    rating: float
    weight: float
    mean: float
    matches: int | None = None
    rating_interval: tuple[float, float] | None = None
    weight_interval: tuple[float, float] | None = None
    top_share: float | None = None
    elo: float | None = None
    elo_interval: tuple[float, float] | None = None
    rank: int = field(kw_only=True)
    provisional: bool = False


@dataclass(frozen=True)
class TaskWeight:
    """A task's share in the equilibrium of agents against tasks."""

    name: str
    weight: float


@dataclass(frozen=True, eq=False)
class TaskGame:
    """Agents against tasks, as `prior="none"` ranks them. Rows are in the main ranking's order, columns in its tasks'.

    Attributes:
        ratings, weights: each agent's, in this game.
        table: the scaled scores; `observed` is 0 where one was filled in.
        gap: that of its equilibrium.
        notes: sentences on what was scaled, filled in, merged or left out.
    """

    ratings: Floats
    weights: Floats
    table: Floats
    observed: Floats
    gap: float
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Reported):
    """Agents rated by equilibrium, with the certificate.

    Attributes:
        ranking: the agents, best first.
        tasks: heaviest first; empty unless `kind` is TASKS.
        table: the game that was solved, with a row for each of `ranking`. Its columns are the same agents, holding the
            row's advantage over the column. For tasks with `prior="none"` they are `tasks`, holding scaled scores.
        observed: the same shape: the matches or the tasks behind each cell, or 1 for a table's; 0 where there are none.
        gap: the most that either side gains by leaving the mixture; `converged` needs it within `tolerance`.
        objective: the mixture's entropy, with copies merged, and the bound that certifies it.
        resamples: how many the intervals rest on, at level `confidence`.
        notes: sentences on what was filled in, merged or left out, and on what the ranking leans on.
        read_as: one sentence on how the input was read.
        task_game: for tasks, the game that gives them their weights, unless that is `table`.
    """

    BRIEF = "status", "gap", "names"

    kind: Kind
    ranking: tuple[Standing, ...]
    tasks: tuple[TaskWeight, ...]
    table: Floats
    observed: Floats
    status: Status
    gap: float
    tolerance: float
    objective: Objective
    resamples: int
    confidence: float
    notes: tuple[str, ...]
    seconds: float
    read_as: str = ""
    task_game: TaskGame | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The agents' names, best first."""
        return tuple(standing.name for standing in self.ranking)

    def __getitem__(self, name: str) -> Standing:
        """The standing of the agent with this name."""
        return {standing.name: standing for standing in self.ranking}[name]
