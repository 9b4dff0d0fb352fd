"""The options of a single learner, with their validation."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import as_floats
from hannan.model.online.algorithms import Algorithm
from hannan.model.validate import Options, choice, count, option

MAX_ACTIONS = 10**7
DEFAULT_EXPIRY = 86_400


def checked_expiry(seconds: object, path: str = "expires_after") -> float | None:
    return None if seconds is None else validate.number(seconds, path, positive=True)


def _cost_range(value: object, path: str) -> tuple[float, float]:
    ends = as_floats(value, path, ndim=1).tolist()
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InvalidInput(path, "must be the least possible cost and then a greater, greatest one")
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
