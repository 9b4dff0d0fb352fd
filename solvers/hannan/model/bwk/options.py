"""The policies by name, and the options of `bwk.solve` and `bwk.simulate`."""

from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import InvalidInput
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


@dataclass(frozen=True)
class SimulateOptions(Options):
    """See `bwk.simulate`. `policy` has each of those to compare."""

    policy: tuple[Policy, ...] = option(_policies, ())
    runs: int = option(count, 100, least=1, most=MAX_RUNS)
    seed: int = option(count, 0)
    epsilon: float = option(number, 0.0, least=0, below=1)
    time_limit: float | None = option(number, None, positive=True)

    def require_consistent(self) -> None:
        if self.epsilon and Policy.UCB not in self.policy:
            raise InvalidInput("epsilon", "is an option of the policy ucb alone")
