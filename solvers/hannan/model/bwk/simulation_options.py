"""The policies by name, and the options of a simulation."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import InvalidInput
from hannan.model import validate

MAX_RUNS = 10_000_000


class Policy(StrEnum):
    PACED_LAGRANGE = "paced-lagrange"
    LAGRANGE = "lagrange"
    UCB = "ucb"
    PRIMAL_DUAL = "primal-dual"
    THOMPSON = "thompson"


DEFAULT_POLICY = Policy.PACED_LAGRANGE


@dataclass(frozen=True)
class SimulateOptions:
    """See `bwk.simulate`."""

    policies: tuple[Policy, ...]
    runs: int
    seed: int
    epsilon: float
    time_limit: float | None

    @classmethod
    def checked(
        cls,
        policy: str | Sequence[str] | None = None,
        runs: int = 100,
        seed: int = 0,
        epsilon: float = 0.0,
        time_limit: float | None = None,
    ) -> "SimulateOptions":
        policies = _policies(policy)
        return cls(
            policies,
            validate.count(runs, "runs", least=1, most=MAX_RUNS),
            validate.count(seed, "seed"),
            checked_epsilon(epsilon, policies),
            None if time_limit is None else validate.number(time_limit, "time_limit", positive=True),
        )


def checked_epsilon(value: object, policies: Sequence[Policy]) -> float:
    """The share of each budget that `ucb` holds back."""
    epsilon = validate.number(value, "epsilon", least=0)
    if epsilon >= 1:
        raise InvalidInput("epsilon", f"must be below 1, not {epsilon:g}")
    if epsilon and Policy.UCB not in policies:
        raise InvalidInput("epsilon", "is an option of the policy ucb alone")
    return epsilon


def _policies(names: object) -> tuple[Policy, ...]:
    if isinstance(names, str) and "," in names:
        names = names.split(",")
    if isinstance(names, list | tuple):
        chosen = [validate.choice(name, Policy, f"policy[{i}]") for i, name in enumerate(names)]
        return tuple(dict.fromkeys(chosen)) or (DEFAULT_POLICY,)
    return (DEFAULT_POLICY if names is None else validate.choice(names, Policy, "policy"),)
