"""The algorithms by name, with their steps and bounds, and the options of a single learner."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Number
from typing import Any

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import as_floats
from hannan.model.validate import Options, choice, count, option


class Algorithm(StrEnum):
    MW = "mw"
    HEDGE = "hedge"
    OPTIMISTIC_HEDGE = "optimistic-hedge"
    RM = "rm"
    RM_PLUS = "rm+"
    PREDICTIVE_RM_PLUS = "predictive-rm+"
    EXP3 = "exp3"

    @property
    def has_step(self) -> bool:
        """Whether it needs a step size, and so a horizon and the range of the costs."""
        return self not in (Algorithm.RM, Algorithm.RM_PLUS, Algorithm.PREDICTIVE_RM_PLUS)

    @property
    def averaging(self) -> int:
        """Round t counts for t to this power in the average, as each was published."""
        return {Algorithm.RM_PLUS: 1, Algorithm.PREDICTIVE_RM_PLUS: 2}.get(self, 0)

    def step(self, actions: int, horizon: int, opponents: int = 0) -> float:
        """The step size η for a known horizon. With no opponents, the costs may be an adversary's."""
        log = math.log(actions)
        match self:
            case Algorithm.MW:
                return min(0.5, math.sqrt(log / horizon))
            case Algorithm.HEDGE:
                return math.sqrt(8 * log / horizon)
            case Algorithm.OPTIMISTIC_HEDGE:
                return 1 / math.sqrt(opponents * math.sqrt(horizon)) if opponents else math.sqrt(2 * log / horizon)
            case Algorithm.EXP3:
                return math.sqrt(2 * log / (actions * horizon))
            case _:
                return 0.0

    def bound(self, actions: int, rounds: int, step: float, averaging: int = 0, mean_step: float = 0.0) -> float:
        """Average regret after `rounds` is at most this, whatever the costs (for exp3, in expectation).

        Where the step has been shrinking, give the last as `step`, and also the mean.
        """
        if actions == 1 or rounds == 0:
            return 0.0
        if not self.has_step:
            # The last round's weight times the longest regret vector, over the total weight.
            surprise = 2 if self is Algorithm.PREDICTIVE_RM_PLUS else 1
            return (averaging + 1) * surprise * math.sqrt(actions / rounds)
        variance = {Algorithm.MW: 1, Algorithm.HEDGE: 1 / 8, Algorithm.OPTIMISTIC_HEDGE: 1 / 2}.get(self, actions / 2)
        return math.log(actions) / (step * rounds) + variance * max(step, mean_step)


MAX_ACTIONS = 10**7
DEFAULT_EXPIRY = 86_400


def checked_expiry(seconds: object, path: str = "expires_after") -> float | None:
    return None if seconds is None else validate.number(seconds, path, positive=True)


def _cost_range(value: object, path: str) -> tuple[float, float]:
    ends = as_floats(value, path, ndim=1).tolist()
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InvalidInput(path, "must be two numbers, the lowest and the highest possible cost, with the lowest first")
    return ends[0], ends[1]


@dataclass(frozen=True)
class LearnerOptions(Options):
    """See `online.Learner`."""

    actions: int = option(count, least=1, most=MAX_ACTIONS)
    algorithm: Algorithm = option(choice, Algorithm.HEDGE, kind=Algorithm)
    horizon: int | None = option(count, None, least=1)
    cost_range: tuple[float, float] = option(_cost_range, (0, 1))
    seed: int = option(count, 0)
    expires_after: float | None = option(checked_expiry, DEFAULT_EXPIRY)


def feedback(value: Any, *extra: object) -> dict[str, Any]:
    """A batch item's outcome as a keyword of `observe`: a number is the `cost` paid, and a list all the `costs`."""
    if extra:
        raise InvalidInput("outcome", "must be a decision and its cost or costs, and nothing more")
    return {"cost" if isinstance(value, Number) else "costs": value}
