"""What a single learner hands out. Costs are in the user's units."""

from dataclasses import dataclass

from hannan.core.arrays import Floats
from hannan.online.algorithms import Algorithm


@dataclass(frozen=True)
class Decision:
    """The action to take, which was drawn with this probability."""

    id: int
    action: int
    probability: float


@dataclass(frozen=True, eq=False)
class State:
    """A learner's record over the `rounds` that it has observed.

    Attributes:
        cost: the average cost paid. With full feedback it is expected over the draw of the action.
        regret: `cost` less the average cost of `best_action`, the best fixed action in hindsight. With bandit feedback
            the actions' costs are unbiased estimates.
        bound: the proved bound on `regret`. With bandit feedback it bounds the expectation, given prompt outcomes.
        strategy: the distribution that the next action will be drawn from.
        pending: the number of decisions that await their outcome.
    """

    algorithm: Algorithm
    rounds: int
    cost: float
    regret: float
    bound: float
    best_action: int
    strategy: Floats
    pending: int
