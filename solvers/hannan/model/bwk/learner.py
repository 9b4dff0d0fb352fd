"""What a live learner is given, and what it answers. Every number is in the user's units."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import LARGEST, Floats, Ints, as_floats, read_only
from hannan.model.bwk.arms import ArmNames
from hannan.model.bwk.features import Features
from hannan.model.bwk.instance import Declared, non_negative
from hannan.model.bwk.options import DEFAULT_POLICY, Policy, SimulateOptions, share
from hannan.model.bwk.periods import Period, checked_moment, checked_period, checked_timezone
from hannan.model.display import Reported
from hannan.model.online.options import DEFAULT_EXPIRY, checked_expiry
from hannan.model.online.results import Receipt as Receipt
from hannan.model.words import counted
from hannan.runtime.memory import require_memory

MAX_ARMS = 10_000_000
MAX_HORIZON = 2**53  # so that rounds are counted exactly in floats
MAX_PLAN = 10_000
MAX_REQUEST_ID = 128  # characters

# What a program reports every round is checked ten times faster without making an array of it.
_PLAIN = {float, int, bool, np.float64, np.int64, np.bool_}


@dataclass(frozen=True, eq=False)
class LearnerOptions:
    """See `bwk.Learner`."""

    declared: Declared
    bounded: NDArray[np.bool_]  # whether each arm's greatest reward was declared; if not, `declared` has a stand-in
    budgets: Floats
    horizon: int | None
    period: Period | None
    ends_at: float | None
    timezone: str
    plan: Floats | None
    policy: Policy
    epsilon: float
    explore: float
    seed: int
    expires_after: float | None
    arms: tuple[str, ...] | None
    resources: tuple[str, ...] | None
    features: Features

    @classmethod
    def checked(
        cls,
        arms: int | Sequence[str],
        budgets: ArrayLike,
        horizon: int | None = None,
        max_reward: ArrayLike | None = None,
        max_consumption: ArrayLike | None = None,
        seed: int = 0,
        *,
        period: float | str | timedelta | None = None,
        ends_at: float | str | datetime | None = None,
        timezone: str | tzinfo = "UTC",
        plan: ArrayLike | None = None,
        all_or_nothing: ArrayLike = False,
        policy: str | None = None,
        epsilon: float = 0.0,
        explore: float = 0.0,
        expires_after: float | None = DEFAULT_EXPIRY,
        resources: Sequence[str] | None = None,
        features: int | Sequence[str] | None = None,
    ) -> "LearnerOptions":
        names = None
        if isinstance(arms, Sequence) and not isinstance(arms, str):
            names, arms = validate.names(arms, len(arms), "arms", "arm"), len(arms)
        count = validate.count(arms, "arms", least=1, most=MAX_ARMS)
        limits = non_negative(budgets, "budgets", 1)
        require_memory(96 * count * (len(limits) + 4), "arms", "the learner")
        chosen = DEFAULT_POLICY if policy is None else validate.choice(policy, Policy, "policy")
        if horizon is None and period is None and ends_at is None and (len(limits) or plan is not None):
            raise InvalidInput(
                "horizon",
                "is missing",
                "give the number of rounds, or pace by the clock with `period=…` or `ends_at=…`",
            )
        if horizon is not None and not (period is None and ends_at is None):
            raise InvalidInput(
                "horizon",
                "does not apply to a learner that is paced by the clock",
                "leave it out, or leave out `period=…` and `ends_at=…`",
            )
        zone, inputs = checked_timezone(timezone), Features.checked(features)
        if inputs.count and chosen is not DEFAULT_POLICY:
            raise InvalidInput(
                "features", f"only the policy {DEFAULT_POLICY} uses features, and this learner's is {chosen}"
            )
        return cls(
            Declared.checked(
                count,
                len(limits),
                1 if max_reward is None else max_reward,
                required_consumption(max_consumption, len(limits)),
                all_or_nothing,
            ),
            np.full(count, max_reward is not None),
            limits,
            None if horizon is None else validate.count(horizon, "horizon", least=1, most=MAX_HORIZON),
            None if period is None else checked_period(period),
            None if ends_at is None else checked_moment(ends_at, zone, "ends_at"),
            zone,
            None if plan is None else _plan(plan),
            chosen,
            SimulateOptions.checked(chosen, epsilon=epsilon).epsilon,
            share(explore, "explore"),
            validate.count(seed, "seed"),
            checked_expiry(expires_after),
            names,
            None if resources is None else validate.names(resources, len(limits), "resources", "budget"),
            inputs,
        )

    @property
    def is_timed(self) -> bool:
        return not (self.period is None and self.ends_at is None)

    def with_arm(
        self, name: object, max_reward: object, max_consumption: object, all_or_nothing: object
    ) -> "LearnerOptions":
        """These options with one more arm. Once any arm has a name, one that has none goes by its index."""
        told, (count, resources) = self.declared, self.declared.max_consumption.shape
        validate.count(count + 1, "arms", most=MAX_ARMS)
        names = self.arms
        if names or name is not None:
            names = names or tuple(map(str, range(count)))
            if (name := str(count) if name is None else validate.text(name, "name")) in names:
                raise InvalidInput("name", f"there is already an arm called {name[:60]!r}")
            names += (name,)
        needs = required_consumption(max_consumption, resources)
        if validate.flag(all_or_nothing, "all_or_nothing") and max_reward is None:
            raise InvalidInput(
                "max_reward", "is missing; an all-or-nothing arm needs it, as what a successful pull earns"
            )
        stand_in = told.max_reward.max() or 1
        reward = stand_in if max_reward is None else validate.number(max_reward, "max_reward", least=0)
        added = Declared.checked(1, resources, reward, needs, bool(all_or_nothing))
        rows = zip(vars(told).values(), vars(added).values(), strict=True)
        declared = Declared(*(read_only(np.concatenate(pair)) for pair in rows))
        return replace(self, declared=declared, bounded=np.append(self.bounded, max_reward is not None), arms=names)

    @functools.cached_property
    def lookup(self) -> ArmNames:
        return ArmNames(len(self.bounded), self.arms)


def required_consumption(value: object, resources: int) -> object:
    if value is None and resources:
        raise InvalidInput("max_consumption", "is missing; say the most that a pull can use of each budget")
    return 0 if value is None else value


def _plan(value: object) -> Floats:
    plan = non_negative(value, "plan", 1)
    if not plan.any() or len(plan) > MAX_PLAN:
        raise InvalidInput("plan", f"must have from 1 to {MAX_PLAN:,} weights, and one of them above 0")
    return plan


class Reason(StrEnum):
    """Why a decision has no arm."""

    SKIP = "skip"  # the policy keeps its budgets for later rounds
    RESERVED = "reserved"  # an arm would fit but for the reservations of pending decisions
    BUDGET_SPENT = "budget_spent"
    HORIZON_REACHED = "horizon_reached"  # or the time `ends_at`
    NONE_ALLOWED = "none_allowed"  # every arm is retired, or barred for this request


@dataclass(frozen=True)
class Decision:
    """An `arm` to pull, with an `id` that rises by 1 with each arm granted; or neither, and the `reason`.

    `probability` is the chance that the arm had, given all that the learner knew; None if the policy cannot know it.
    `issuer` tells learners apart, and copies of one.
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
        horizon: None for a learner that has none.
        elapsed: the share of the horizon that has gone, or of the period, which lasts from `period_start` to
            `period_end` on the learner's clock. With `ends_at` alone there is one period.
        reward: the total over all periods.
        spent: of each budget in this period, with the full charge for expired decisions; `total_spent` is over all.
        reserved: what this period's `pending` decisions hold.
        expired: the decisions that stand charged in full for want of an outcome.
        out_of_bounds: the outcomes that exceeded what their arm declared.
        pace: the share of each budget spent over the share `planned` by now, which with no plan is `elapsed`.
        prices: the reward that the policy takes one more unit of each budget to be worth.
        pulls: the outcomes seen of each arm. Their means are `mean_rewards` and `mean_consumption`, 0 before any.
        rated: those of the pulls whose reward is known, which `mean_rewards` is over.
        max_consumption: what a pull of each arm now reserves.
        retired: the indices of the arms that are.
        features: how many a request has, with their `feature_names` if they have any.
        uses_features: whether they have yet proved to predict an outcome, and so sway the choices.
    """

    BRIEF = "rounds", "reward", "spent", "reserved", "budgets"

    policy: Policy
    rounds: int
    horizon: int | None
    elapsed: float
    planned: float
    period_start: float | None
    period_end: float | None
    reward: float
    budgets: Floats
    spent: Floats
    total_spent: Floats
    reserved: Floats
    pending: int
    expired: int
    out_of_bounds: int
    pace: Floats
    prices: Floats
    pulls: Ints
    rated: Ints
    mean_rewards: Floats
    mean_consumption: Floats
    max_consumption: Floats
    retired: tuple[int, ...]
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    explore: float = 0.0
    features: int = 0
    feature_names: tuple[str, ...] | None = None
    uses_features: bool = False

    @property
    def overdrawn(self) -> tuple[bool, ...]:
        """Whether more than each budget has been spent, by outcomes out of bounds or a cut in the budget."""
        return tuple((self.spent > self.budgets).tolist())


def checked_reward(value: Any) -> float:
    if type(value) in _PLAIN and -LARGEST <= value <= LARGEST:
        return float(value)
    return float(as_floats(value, "reward", 0))


def checked_amounts(value: Any, resources: int | None, path: str) -> list[float]:
    """An amount of each resource. With one resource a number will do. None takes any number of resources."""
    amounts = value.tolist() if isinstance(value, np.ndarray) else value
    if type(amounts) is list and len(amounts) == resources:  # a learner's usual call, in a third of the time
        for amount in amounts:
            if not (type(amount) is float and 0 <= amount <= LARGEST):
                break
        else:
            return amounts[:]
    amounts = amounts if isinstance(amounts, list | tuple) else [amounts] if np.ndim(amounts) == 0 else list(amounts)
    if not all(type(amount) in _PLAIN and 0 <= amount <= LARGEST for amount in amounts):
        amounts = non_negative(amounts, path, 1)
    if resources is not None and len(amounts) != resources:
        raise InvalidInput(path, f"must have an amount for each budget, {resources} in all, not {len(amounts)}")
    return list(map(float, amounts))


def checked_past(count: int, rewards: Any, consumption: Any, resources: int | None) -> Floats:
    """A row for each of `count` past outcomes: the reward, which is NaN where it was None, and the consumption."""
    unknown: Any = False
    if isinstance(rewards, list | tuple) or getattr(rewards, "dtype", None) == np.dtype(object):
        unknown = [reward is None for reward in rewards]
        rewards = [0 if reward is None else reward for reward in rewards]
    earned, used = as_floats(rewards, "rewards", 1), non_negative(consumption, "consumption")
    if len(earned) != count:
        raise InvalidInput("rewards", f"has {counted(len(earned), 'entry')} for {counted(count, 'arm')}")
    if used.size == 0 and not (count and resources):
        used = np.zeros((count, resources or 0))
    used = used[:, None] if used.ndim == 1 else used
    if used.ndim != 2 or len(used) != count or resources not in (None, used.shape[1]):
        wanted = f"a row for each outcome ({count:,}), with an amount of each resource"
        raise InvalidInput("consumption", f"has shape {np.shape(consumption)}, but must have {wanted}")
    return np.column_stack([np.where(unknown, math.nan, earned), used])
