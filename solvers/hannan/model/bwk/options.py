"""The options of `bwk.solve`, with their defaults and their validation."""

from dataclasses import dataclass

from hannan.model import validate
from hannan.model.games.options import Limits
from hannan.model.online.algorithms import Algorithm


@dataclass(frozen=True)
class SolveOptions:
    """See `bwk.solve`. `algorithm` is None for the default."""

    algorithm: Algorithm | None
    limits: Limits
    seed: int
    check: bool

    @classmethod
    def checked(
        cls,
        algorithm: str | None = None,
        tolerance: float | None = None,
        rounds: int | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        check: bool = False,
    ) -> "SolveOptions":
        return cls(
            None if algorithm is None else validate.choice(algorithm, Algorithm, "algorithm"),
            Limits.checked(tolerance, rounds, time_limit),
            validate.count(seed, "seed"),
            bool(check),
        )
