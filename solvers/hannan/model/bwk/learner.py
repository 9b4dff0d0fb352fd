"""What a live learner is given, and what it answers. Every number is in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats
from hannan.model.bwk.instance import Declared, non_negative
from hannan.model.bwk.options import DEFAULT_POLICY, Policy, SimulateOptions
from hannan.model.display import Reported
from hannan.model.online.options import DEFAULT_EXPIRY, checked_expiry
from hannan.model.online.results import Receipt as Receipt
from hannan.runtime.memory import require_memory

MAX_ARMS = 10_000_000
MAX_HORIZON = 2**53  # so that rounds are counted exactly in floats

# What a program reports every round is checked ten times faster without making an array of it.
_PLAIN = {float, int, bool, np.float64, np.int64, np.bool_}


@dataclass(frozen=True, eq=False)
class LearnerOptions:
    """See `bwk.Learner`."""

    declared: Declared
    budgets: Floats
    horizon: int
    policy: Policy
    epsilon: float
    seed: int
    expires_after: float | None
    arms: tuple[str, ...] | None
    resources: tuple[str, ...] | None

    @classmethod
    def checked(
        cls,
        arms: int | Sequence[str],
        budgets: ArrayLike,
        horizon: int,
        max_reward: ArrayLike = 1,
        max_consumption: ArrayLike = 1,
        seed: int = 0,
        *,
        all_or_nothing: ArrayLike = False,
        policy: str | None = None,
        epsilon: float = 0.0,
        expires_after: float | None = DEFAULT_EXPIRY,
        resources: Sequence[str] | None = None,
    ) -> "LearnerOptions":
        names = None
        if isinstance(arms, Sequence) and not isinstance(arms, str):
            names, arms = validate.names(arms, len(arms), "arms", "arms"), len(arms)
        count = validate.count(arms, "arms", least=1, most=MAX_ARMS)
        limits = non_negative(budgets, "budgets", 1)
        require_memory(96 * count * (len(limits) + 1), "arms", "the learner")
        chosen = DEFAULT_POLICY if policy is None else validate.choice(policy, Policy, "policy")
        return cls(
            Declared.checked(count, len(limits), max_reward, max_consumption, all_or_nothing),
            limits,
            validate.count(horizon, "horizon", least=1, most=MAX_HORIZON),
            chosen,
            SimulateOptions.checked(chosen, epsilon=epsilon).epsilon,
            validate.count(seed, "seed"),
            checked_expiry(expires_after),
            names,
            None if resources is None else validate.names(resources, len(limits), "resources", "budgets"),
        )


class Reason(StrEnum):
    """Why a decision has no arm."""

    SKIP = "skip"  # the policy keeps its budgets for later rounds
    RESERVED = "reserved"  # an arm would fit but for the reservations of pending decisions
    BUDGET_SPENT = "budget_spent"
    HORIZON_REACHED = "horizon_reached"


@dataclass(frozen=True)
class Decision:
    """An `arm` to pull, with an `id` that counts the arms granted from 1; or neither, and the `reason`.

    `probability` is the chance that the arm had, if the policy drew it at random. `issuer` tells learners apart.
    """

    arm: int | None
    id: int | None
    round: int
    probability: float | None = None
    reason: Reason | None = None
    issuer: int = field(default=0, compare=False, repr=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnerState(Reported):
    """A learner's accounts and estimates.

    Attributes:
        rounds: calls of `decide` within the horizon, with or without an arm.
        spent: of each budget, with the full charge for expired decisions.
        reserved: the greatest consumption of the `pending` decisions.
        expired: the decisions that stand charged in full for want of an outcome.
        out_of_bounds: the outcomes that exceeded what their arm declared.
        pace: the share of each budget spent over the share of the horizon gone, so 1 is an even pace.
        prices: the reward that the policy takes one more unit of each budget to be worth.
        pulls: the outcomes seen of each arm. Their means are `mean_rewards` and `mean_consumption`, 0 before any.
    """

    BRIEF = "rounds", "reward", "spent", "reserved", "budgets"

    policy: Policy
    rounds: int
    horizon: int
    reward: float
    budgets: Floats
    spent: Floats
    reserved: Floats
    pending: int
    expired: int
    out_of_bounds: int
    pace: Floats
    prices: Floats
    pulls: Ints
    mean_rewards: Floats
    mean_consumption: Floats
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None

    @property
    def overdrawn(self) -> tuple[bool, ...]:
        """Whether more than each budget has been spent, which only outcomes out of bounds can bring about."""
        return tuple((self.spent > self.budgets).tolist())


def checked_reward(value: Any) -> float:
    if type(value) in _PLAIN and -LARGEST <= value <= LARGEST:
        return float(value)
    return float(as_floats(value, "reward", 0))


def checked_amounts(value: Any, resources: int | None, path: str) -> list[float]:
    """An amount of each resource. With one resource a number will do. None takes any number of resources."""
    amounts = value.tolist() if isinstance(value, np.ndarray) else value
    amounts = amounts if isinstance(amounts, list | tuple) else [amounts] if np.ndim(amounts) == 0 else list(amounts)
    if not all(type(amount) in _PLAIN and 0 <= amount <= LARGEST for amount in amounts):
        amounts = non_negative(amounts, path, 1)
    if resources is not None and len(amounts) != resources:
        raise InvalidInput(path, f"has {len(amounts)} entries for {resources} budgets")
    return list(map(float, amounts))
