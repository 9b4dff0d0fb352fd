"""What a single learner hands out. Costs are in the user's units."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats
from hannan.model.display import Reported
from hannan.model.online.options import Algorithm

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Decision:
    """The action to take, drawn with this probability. Ids count from 1, and `issuer` tells learners apart."""

    id: int
    action: int
    probability: float
    issuer: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True)
class Receipt:
    """What became of an outcome or a cancellation.

    Attributes:
        counted: false if the decision had been settled before, or the reward added before, so that nothing changed.
        late: the decision had expired. Under a budget, this replaced its charge.
        out_of_bounds: under a budget, the outcome exceeded what its arm declared. It was recorded in full.
    """

    counted: bool
    late: bool = False
    out_of_bounds: bool = False


COUNTED, REPEATED = Receipt(counted=True), Receipt(counted=False)


@dataclass(frozen=True, eq=False, repr=False)
class State(Reported):
    """A learner's record over the `rounds` that it has observed.

    Attributes:
        cost: the average cost paid. With full feedback it is expected over the draw of the action.
        regret: `cost` less the average cost of `best_action`, the best fixed action in hindsight. With bandit feedback
            the actions' costs are unbiased estimates.
        bound: the proved bound on `regret`. With bandit feedback it bounds the expectation, given prompt outcomes.
        strategy: the distribution that the next action will be drawn from.
        pending: the number of decisions that await their outcome.
        expired: those that went without one for too long.
    """

    BRIEF = "algorithm", "rounds", "regret", "bound", "strategy"

    algorithm: Algorithm
    rounds: int
    cost: float
    regret: float
    bound: float
    best_action: int
    strategy: Floats
    pending: int
    expired: int = 0


def each_alone(call: Callable[..., Outcome], outcomes: Iterable[Sequence[Any]]) -> list[Outcome | InvalidInput]:
    """What `call` makes of each item of a batch, or the item's error."""
    results: list[Outcome | InvalidInput] = []
    for item in outcomes:
        try:
            if not isinstance(item, tuple | list) or not 2 <= len(item) <= 3:
                raise InvalidInput("outcome", "must be a tuple of one call's arguments: a decision, then its outcome")
            results.append(call(*item))
        except InvalidInput as error:
            results.append(error)
    return results
