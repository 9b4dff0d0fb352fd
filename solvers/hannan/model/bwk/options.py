"""The policies by name, and the options of `bwk.solve` and `bwk.simulate`."""

from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import InvalidInput
from hannan.model.bwk.instance import Instance, require_instance
from hannan.model.games.options import Limits
from hannan.model.online.options import Algorithm
from hannan.model.validate import Options, choice, choices, count, flag, number, option

MAX_RUNS = 10_000_000


class Policy(StrEnum):
    PACED_LAGRANGE = "paced-lagrange"
    LAGRANGE = "lagrange"
    UCB = "ucb"
    PRIMAL_DUAL = "primal-dual"
    THOMPSON = "thompson"


DEFAULT_POLICY = Policy.PACED_LAGRANGE


@dataclass(frozen=True)
class SolveOptions(Limits):
    """See `bwk.solve`. `algorithm` is None for the default."""

    algorithm: Algorithm | None = option(choice, None, kind=Algorithm)
    seed: int = option(count, 0)
    check: bool = option(flag, False)


def _policies(names: object, path: str) -> tuple[Policy, ...]:
    return tuple(dict.fromkeys(choices(names, Policy, path))) or (DEFAULT_POLICY,)


def share(value: object, path: str) -> float:
    if (checked := number(value, path, least=0)) > 1:
        raise InvalidInput(path, f"must be a share, at most 1, not {checked:g}")
    return checked


@dataclass(frozen=True)
class SimulateOptions(Options):
    """See `bwk.simulate`. `policy` has each of those to compare."""

    policy: tuple[Policy, ...] = option(_policies, ())
    runs: int = option(count, 100, least=1, most=MAX_RUNS)
    seed: int = option(count, 0)
    epsilon: float = option(number, 0.0, least=0, below=1)
    time_limit: float | None = option(number, None, positive=True)
    delay: int = option(count, 0)
    reward_delay: int = option(count, 0)
    rated: float = option(share, 1.0)
    drift_to: Instance | None = option(require_instance, None)
    drift_start: float | None = option(share, None)
    drift_end: float | None = option(share, None)

    @property
    def drift_span(self) -> tuple[float, float]:
        """With neither end given it is abrupt, halfway; with only its end, it starts at once."""
        start = (0.5 if self.drift_end is None else 0.0) if self.drift_start is None else self.drift_start
        return start, start if self.drift_end is None else self.drift_end

    def require_consistent(self) -> None:
        if self.epsilon and Policy.UCB not in self.policy:
            raise InvalidInput("epsilon", "is an option of the policy ucb alone")
        for name in ("drift_start", "drift_end"):
            if self.drift_to is None and getattr(self, name) is not None:
                raise InvalidInput(name, "needs an instance to drift to")
        if self.drift_span[0] > self.drift_span[1]:
            raise InvalidInput("drift_end", "must not come before the drift's start")
