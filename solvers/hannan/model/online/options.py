"""The options of a single learner, with their validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import as_floats
from hannan.model.online.algorithms import Algorithm

MAX_ACTIONS = 10**7
DEFAULT_EXPIRY = 86_400


def checked_expiry(seconds: object) -> float | None:
    return None if seconds is None else validate.number(seconds, "expires_after", positive=True)


@dataclass(frozen=True)
class LearnerOptions:
    """See `online.Learner`."""

    actions: int
    algorithm: Algorithm
    horizon: int | None
    cost_range: tuple[float, float]
    seed: int
    expires_after: float | None

    @classmethod
    def checked(
        cls,
        actions: int,
        algorithm: str = "hedge",
        horizon: int | None = None,
        cost_range: Sequence[float] = (0, 1),
        seed: int = 0,
        expires_after: float | None = DEFAULT_EXPIRY,
    ) -> "LearnerOptions":
        ends = as_floats(cost_range, "cost_range", ndim=1).tolist()
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InvalidInput("cost_range", "must be the least possible cost and then a greater, greatest one")
        return cls(
            validate.count(actions, "actions", least=1, most=MAX_ACTIONS),
            validate.choice(algorithm, Algorithm, "algorithm"),
            None if horizon is None else validate.count(horizon, "horizon", least=1),
            (ends[0], ends[1]),
            validate.count(seed, "seed"),
            checked_expiry(expires_after),
        )


def feedback(value: Any, *extra: object) -> dict[str, Any]:
    """A batch item's outcome as a keyword of `observe`: a number is the `cost` paid, and a list all the `costs`."""
    if extra:
        raise InvalidInput("outcome", "must be a decision and its cost or costs, and nothing more")
    return {"cost" if isinstance(value, Number) else "costs": value}
