"""What `bwk.solve` returns. Every number is in the user's units."""

from dataclasses import dataclass, field

from hannan.model.arrays import Floats
from hannan.model.checks import Check
from hannan.model.display import Reported
from hannan.model.games.results import Trace
from hannan.runtime.driver import Status


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Reported):
    """OPT_LP, the greatest expected total reward within the budgets, between two certified bounds.

    Attributes:
        lower: the total reward of `distribution`, which keeps every budget.
        upper: by duality, no distribution that keeps the budgets earns more. It follows from `prices`.
        tolerance: how far apart the bounds may be for the status to be converged.
        distribution: each arm's share of the rounds. The null arm takes what remains of 1.
        prices: the reward that one more unit of each budget would bring.
        use: how much of each budget `distribution` is expected to use over the horizon.
        binding: whether each budget is used up.
        algorithm: the method that ran, for `rounds` rounds.
        finish: the step that finished the dynamics, such as "lp", if one did.
        arms: the arms' names, if the instance has them. Likewise `resources`.
    """

    BRIEF = "status", "lower", "upper", "distribution", "prices"

    status: Status
    lower: float
    upper: float
    tolerance: float
    distribution: Floats
    prices: Floats
    use: Floats
    binding: tuple[bool, ...]
    budgets: Floats
    horizon: int
    algorithm: str
    rounds: int
    seconds: float
    finish: str | None = None
    trace: Trace = field(default_factory=Trace)
    title: str = ""
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    checks: tuple[Check, ...] = ()

    @property
    def gap(self) -> float:
        """The most that `distribution` can fall short of OPT_LP."""
        return max(self.upper - self.lower, 0.0)
