"""What `bwk.solve` and `bwk.simulate` return. Every number is in the user's units."""

import math
from dataclasses import dataclass, field

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.checks import Check
from hannan.model.display import Displayed, Reported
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


@dataclass(frozen=True, eq=False)
class AveragePlay:
    """How the two players of `lagrange` played, on average over rounds and runs.

    `arms` (K,) leaves out the null arm and `resources` (d,) leaves out time; each takes what remains of 1. Against a
    best response, the arm player's average earns `arm_gap` less than the game's `value`, and the resource player's
    concedes `resource_gap` more. All three are rewards a round.
    """

    arms: Floats
    resources: Floats
    value: float
    arm_gap: float
    resource_gap: float


@dataclass(frozen=True, eq=False, repr=False)
class Performance(Displayed):
    """How one policy did. If time ran out before any run had ended, the means over runs are NaN.

    Attributes:
        rewards: the total reward of each run.
        interval: a 95% confidence interval for the mean reward; None after a single run.
        share: the mean reward over OPT_LP; None where OPT_LP is 0, or with no runs.
        regret: OPT_LP less the mean reward.
        stopped_at: the rounds that each run lasted.
        stops: how many runs ended at the "horizon", and how many sooner because no arm fitted the "budget".
        exhausted: for each resource, the share of runs that ended with too little of it for an arm that once fitted.
        spent: the mean use of each budget after each of the simulation's `checkpoints`, a row for each.
        earned: the mean reward up to each checkpoint.
        earned_margins: the half-width of a 95% confidence interval for each of `earned`; None after a single run.
        pulls: the mean number of pulls of each arm.
        average_play: for `lagrange` only.
    """

    BRIEF = "policy", "mean", "share"

    policy: str
    rewards: Floats
    interval: tuple[float, float] | None
    share: float | None
    regret: float
    stopped_at: Ints
    stops: dict[str, int]
    exhausted: Floats
    spent: Floats
    earned: Floats
    earned_margins: Floats | None
    pulls: Floats
    average_play: AveragePlay | None = None

    @property
    def mean(self) -> float:
        return float(self.rewards.mean()) if len(self.rewards) else math.nan

    @property
    def fifth_percentile(self) -> float:
        """One run in twenty earns less than this."""
        return float(np.percentile(self.rewards, 5)) if len(self.rewards) else math.nan


@dataclass(frozen=True, eq=False)
class Curve:
    """A simulation at several amounts of the first budget. Every figure is a total over the horizon.

    Attributes:
        opt_lp: at each of `budgets`, with what it uses of that budget in `lp_spent`.
        rewards: the mean reward at each, in a row for each of the simulation's `performances`; likewise `spent`.
        arm_rewards: what each arm would earn alone with no budget, and `arm_spent` what it would use.
        unplayed: the budgets that the time limit left out.
    """

    budgets: Floats
    opt_lp: Floats
    lp_spent: Floats
    rewards: Floats
    spent: Floats
    arm_rewards: Floats
    arm_spent: Floats
    runs: int
    unplayed: int


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Reported):
    """Several policies' runs on the same random draws. `simulation["ucb"]` is one policy's Performance.

    Two players that know the means stand beside the `policies`: `best_fixed_arm` always pulls arm `best_arm`, and
    `lp_policy` draws each arm from `lp_distribution`, which solves the linear relaxation with the duals `prices`.
    The time limit left `unplayed_runs` of those asked for; every figure is over the others.

    Of a table, `opt_lp` is the LP over the rows, while `lp_policy` draws from the best mix that ignores the `features`.
    `optimum` then has that LP's certificate, as it has for any instance with `check`. A sweep gives a `curve`.
    """

    BRIEF = "opt_lp", "policies"

    policies: tuple[Performance, ...]
    best_fixed_arm: Performance
    lp_policy: Performance
    best_arm: int
    opt_lp: float
    lp_distribution: Floats
    prices: Floats
    horizon: int
    budgets: Floats
    checkpoints: Ints
    seed: int
    seconds: float
    title: str = ""
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    unplayed_runs: int = 0
    optimum: Result | None = None
    is_table: bool = False
    features: tuple[str, ...] = ()
    curve: Curve | None = None

    @property
    def status(self) -> Status:
        """`converged` if every run was played, or else `time_limit`. With an `optimum`, that must be converged too."""
        if self.unplayed_runs or (self.curve and self.curve.unplayed):
            return Status.TIME_LIMIT
        return self.optimum.status if self.optimum else Status.CONVERGED

    @property
    def rewards(self) -> Floats:
        """The total reward of each run of the first policy."""
        return self.policies[0].rewards

    @property
    def performances(self) -> tuple[Performance, ...]:
        """The policies, and then the two players that know the means."""
        return (*self.policies, self.best_fixed_arm, self.lp_policy)

    def regret_by_round(self, performance: Performance) -> Floats:
        """At each checkpoint, how far the mean reward is behind OPT_LP earned at an even pace."""
        return self.opt_lp * (self.checkpoints / self.horizon) - performance.earned

    def __getitem__(self, policy: str) -> Performance:
        return {performance.policy: performance for performance in self.performances}[policy]
