"""What ranking returns."""

from dataclasses import dataclass

from hannan.model.arrays import Floats
from hannan.model.display import Reported
from hannan.model.games.results import Objective
from hannan.model.ranking.inputs import Kind
from hannan.runtime.driver import Status


@dataclass(frozen=True)
class Standing:
    """One agent's place. The last four are for match logs, and the last three need resamples.

    Attributes:
        rating: its expected advantage against the equilibrium mixture. The best have 0.
        weight: its share in the maximum-entropy Nash equilibrium.
        mean: the plain average of its results.
        matches: how many it played.
        rating_interval, weight_interval: bootstrap intervals, each (low, high).
        top_share: the share of resamples in which it is among the best, with a rating of 0.
    """

    name: str
    rating: float
    weight: float
    mean: float
    matches: int | None = None
    rating_interval: tuple[float, float] | None = None
    weight_interval: tuple[float, float] | None = None
    top_share: float | None = None


@dataclass(frozen=True)
class TaskWeight:
    """A task's share in the equilibrium."""

    name: str
    weight: float


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Reported):
    """Agents rated by equilibrium, with the certificate.

    Attributes:
        ranking: the agents, best first.
        tasks: heaviest first; empty unless `kind` is TASKS.
        table: the game that was solved, with a row for each of `ranking`. Its columns are the same agents, holding the
            row's advantage over the column, or else `tasks`, holding scaled scores.
        observed: the same shape: the matches behind each cell of a log, or 1 for a table's; 0 where it was filled in.
        gap: the most that either side gains by leaving the mixture; `converged` needs it within `tolerance`.
        objective: the mixture's entropy, with copies merged, and the bound that certifies it.
        resamples: how many the intervals rest on, at level `confidence`.
        notes: sentences on what was filled in, merged or left out, and on what the ranking leans on.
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

    @property
    def names(self) -> tuple[str, ...]:
        """The agents' names, best first."""
        return tuple(standing.name for standing in self.ranking)

    def __getitem__(self, name: str) -> Standing:
        """The standing of the agent with this name."""
        return {standing.name: standing for standing in self.ranking}[name]
