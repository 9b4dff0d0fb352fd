"""The options of a single learner, with their validation."""

from collections.abc import Sequence
from dataclasses import dataclass

from hannan.core import validate
from hannan.core.arrays import as_floats
from hannan.errors import InvalidInput
from hannan.online.algorithms import Algorithm

MAX_ACTIONS = 10**7


@dataclass(frozen=True)
class LearnerOptions:
    """See `online.Learner`."""

    actions: int
    algorithm: Algorithm
    horizon: int | None
    cost_range: tuple[float, float]
    seed: int

    @classmethod
    def checked(
        cls,
        actions: int,
        algorithm: str = "hedge",
        horizon: int | None = None,
        cost_range: Sequence[float] = (0, 1),
        seed: int = 0,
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
        )
