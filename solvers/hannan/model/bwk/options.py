"""The policies by name, and the options of `bwk.solve` and `bwk.simulate`."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats
from hannan.model.bwk.instance import Instance, non_negative, require_instance
from hannan.model.games.options import Limits
from hannan.model.online.options import Algorithm
from hannan.model.validate import Options, choice, choices, count, flag, number, option

MAX_RUNS = 10_000_000
MAX_SWEEP = 100  # budgets
_SWEEP = 9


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
        raise InvalidInput(path, f"must be a fraction, at most 1, not {checked:g}")
    return checked


def _amounts(value: object, path: str) -> Floats:
    if len(amounts := np.unique(non_negative(value, path, 1))) > MAX_SWEEP:
        raise InvalidInput(path, f"has {len(amounts):,} budgets, and the limit is {MAX_SWEEP}")
    return amounts


def sweep_amounts(instance: Instance, sweep: object) -> object:
    """True stands for budgets from what the cheapest arm would use over the horizon to what the dearest would."""
    if not isinstance(sweep, bool):
        return sweep
    totals = instance.horizon * instance.consumption[:, :1]
    if sweep and not totals.any():
        raise InvalidInput("sweep", "needs a first budget that some arm uses")
    if not sweep:
        return None
    most = float(totals.max())
    return np.geomspace(np.clip(totals.min(), most / 100, most / 10), most, _SWEEP)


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
    shuffle: bool = option(flag, False)
    sweep: Floats | None = option(_amounts, None)
    check: bool = option(flag, False)

    def require_suited(self, instance: Instance) -> None:
        if self.shuffle and instance.rows is None:
            raise InvalidInput("shuffle", "applies only to a table of requests")
        if self.drift_to is not None and not (instance.rows is None and self.drift_to.rows is None):
            raise InvalidInput(
                "drift_to", "does not apply to a table of requests, whose rows have any drift in them already"
            )
        if self.sweep is not None and not len(instance.budgets):
            raise InvalidInput("sweep", "needs a budget to vary")

    @property
    def drift_span(self) -> tuple[float, float]:
        """With neither end given it is abrupt, halfway; with only its end, it starts at once."""
        start = (0.5 if self.drift_end is None else 0.0) if self.drift_start is None else self.drift_start
        return start, start if self.drift_end is None else self.drift_end

    def require_consistent(self) -> None:
        if self.epsilon and Policy.UCB not in self.policy:
            raise InvalidInput("epsilon", "applies only to the policy ucb", 'give `policy="ucb"`, or leave it out')
        for name in ("drift_start", "drift_end"):
            if self.drift_to is None and getattr(self, name) is not None:
                raise InvalidInput(name, "needs an instance to drift to", "give one with `drift_to=…`")
        if self.drift_span[0] > self.drift_span[1]:
            raise InvalidInput("drift_end", "must not come before the drift's start")
