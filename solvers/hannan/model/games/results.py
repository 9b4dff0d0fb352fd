"""What solving and verifying return. Every number is in the user's units and sense."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.checks import Check
from hannan.model.display import Reported
from hannan.model.games.distributions import Distribution
from hannan.model.games.game import Outline
from hannan.model.games.options import Concept, Select
from hannan.runtime.driver import Status


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Reported):
    """How far a distribution is from equilibrium, with an entry for each player in each array.

    A player expects `values`, and could gain `gains` (never below 0) by its best deviation. For a CCE or a Nash
    equilibrium that is to play `deviations` always. For a CE it is to replace each recommendation as it likes, and the
    most profitable replacement plays `deviations` when told `recommendations`.
    """

    BRIEF = "is_equilibrium", "concept", "gap", "values"

    concept: Concept
    values: Floats
    gains: Floats
    deviations: Ints
    recommendations: Ints | None
    tolerances: Floats

    @property
    def gap(self) -> float:
        """The largest gain that any player has from deviating."""
        return float(self.gains.max())

    @property
    def is_equilibrium(self) -> bool:
        """Whether every player's gain is within its tolerance."""
        return bool((self.gains <= self.tolerances).all())


@dataclass(frozen=True, eq=False)
class Trace:
    """The gap of the running answer after some of the rounds, evenly spaced on a log scale.

    For a named algorithm, `bounds` holds the proved bound on each of `gaps`.
    """

    ROUNDS: ClassVar[Ints] = np.array(sorted({round(2 ** (k / 4)) for k in range(252)}))

    rounds: Ints = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    gaps: Floats = field(default_factory=lambda: np.empty(0))
    bounds: Floats | None = None

    def ending(self, rounds: int, gap: float) -> "Trace":
        """This trace, ending at the certified gap."""
        kept = np.searchsorted(self.rounds, rounds)
        return Trace(np.concatenate((self.rounds[:kept], (rounds,))), np.concatenate((self.gaps[:kept], (gap,))))


@dataclass(frozen=True, eq=False)
class History:
    """Row k of `strategies[i]` is player i's strategy in round `rounds[k]`, counting from 1."""

    rounds: Ints
    strategies: tuple[Floats, ...]


@dataclass(frozen=True, eq=False)
class Branch:
    """The way along the logit equilibria, from uniform play to an answer.

    Attributes:
        precision: the answer's, or None for the limit.
        residual: at a precision, the largest difference between a probability and the logit reply's.
        precisions, strategies: points on the way, good enough to plot, with a row of `strategies[i]` for each.
        bifurcations: the precisions at which another branch crosses. The way goes straight on.
        is_tilted: whether that lost the branch, so that earlier actions were slightly favoured instead.
    """

    precision: float | None
    residual: float | None
    precisions: Floats
    strategies: tuple[Floats, ...]
    bifurcations: Floats
    is_tilted: bool


@dataclass(frozen=True)
class Objective:
    """The `value` of the quantity `name` at the answer. By duality, no exact equilibrium does better than `bound`."""

    name: str
    value: float
    bound: float
    tolerance: float

    @property
    def is_optimal(self) -> bool:
        return abs(self.value - self.bound) <= self.tolerance


@dataclass(frozen=True, eq=False)
class Group:
    """The mean `value` of players who are alike, their greatest `gain`, and how many take each action on average."""

    name: str
    players: Ints
    value: float
    gain: float
    counts: Floats


@dataclass(frozen=True, eq=False)
class Finding:
    """What a solver hands back. It becomes a Result once `games.solve` has settled its status and checked it."""

    distribution: Distribution
    certificate: Certificate
    algorithm: str
    rounds: int
    trace: Trace = field(default_factory=Trace)
    finish: str | None = None
    regret_bounds: Floats | None = None
    objective: Objective | None = None
    value_bounds: tuple[float, float] | None = None
    history: History | None = None
    is_cut_short: bool = False

    @property
    def is_certified(self) -> bool:
        return self.certificate.is_equilibrium and (self.objective is None or self.objective.is_optimal)

    def or_better(self, earlier: "Finding | None") -> "Finding":
        """This, unless it is no equilibrium and the earlier one is, or has a smaller gap."""
        if earlier is None or self.certificate.is_equilibrium:
            return self
        is_nearer = earlier.certificate.is_equilibrium or earlier.certificate.gap <= self.certificate.gap
        return earlier if is_nearer else self


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Result(Reported, Finding):
    """An equilibrium with its certificate.

    Attributes:
        distribution: the answer, a joint distribution over profiles.
        certificate: computed from the game as given and `distribution` as returned.
        algorithm: the method that ran, for `rounds` rounds.
        finish: the step that finished stalled dynamics, such as "lp", if one did.
        regret_bounds: the proved bound on each player's gain, for a named algorithm.
        objective: for a selection, what it optimises and the bound that certifies it.
        value_bounds: for a Nash equilibrium of a constant-sum game, bounds on the first player's value.
        history: the strategies of a named algorithm by round, if they were asked for.
        branch: from `logit`, the way to the answer.
        ran_as_asked: whether it ran a fixed number of rounds, so that "round_limit" is no failure.
        is_cut_short: whether a search for equilibria used up the work that it is allowed.
        slivers: for the best, the worst or an end of `bounds`, the total of the tiny probabilities that the objective
            rests on because the entries beside them are huge, as with 1e-9 on a cost of 1e9. Usually 0.
        statistics: a compact family's own figures, such as each resource's load.
        groups: where some players are alike, the figures of each group.
        nash_equilibria: those that nashpy found while cross-checking, each a pair of strategies.
    """

    BRIEF = "status", "concept", "gap", "values"

    outline: Outline
    select: Select
    status: Status
    seconds: float
    statistics: dict[str, dict[str, float]] = field(default_factory=dict)
    groups: tuple[Group, ...] = ()
    checks: tuple[Check, ...] = ()
    nash_equilibria: tuple[tuple[Floats, Floats], ...] = ()
    slivers: float = 0.0
    branch: Branch | None = None
    ran_as_asked: bool = False

    @property
    def concept(self) -> Concept:
        return self.certificate.concept

    @property
    def gap(self) -> float:
        """The largest gain that any player has from deviating."""
        return self.certificate.gap

    @property
    def values(self) -> Floats:
        """Each player's expected cost or payoff."""
        return self.certificate.values

    @property
    def gains(self) -> Floats:
        """What each player would gain by its best deviation."""
        return self.certificate.gains

    @property
    def deviations(self) -> Ints:
        """Each player's best deviation."""
        return self.certificate.deviations

    def joint(self) -> Floats:
        """The probability of every profile, in an array of shape (n1, …, nN)."""
        return self.distribution.joint()

    def mixture(self) -> tuple[Floats, tuple[Floats, ...]]:
        """The answer as k products: weights of shape (k,), and a (k, ni) array of strategies for each player."""
        mixture = self.distribution.mixture()
        return mixture.weights, mixture.strategies

    def marginals(self) -> tuple[Floats, ...]:
        """How often each player takes each action. For `concept="nash"` these are the strategies."""
        return self.distribution.marginals()

    def sample(self, n: int = 1, seed: int | None = None) -> Ints:
        """`n` profiles drawn from the answer, one a row."""
        return self.distribution.sample(n, seed)
