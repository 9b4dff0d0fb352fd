"""What a bandits-with-knapsacks instance is: K arms, d budgets and a horizon, all in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import Floats, Ints, as_floats, frozen, read_only, require_all
from hannan.model.bwk.features import FeatureTable
from hannan.model.words import counted

PROBABILITY_SLACK = 1e-9  # for chances that add up to 1 but for rounding


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What each arm can yield. Arm a has rows `starts[a]` up to `starts[a + 1]`; with the chance left over, nothing.

    A simulation picks a row with one uniform number a round, whichever arm was pulled.
    """

    starts: Ints
    probability: Floats
    reward: Floats
    consumption: Floats

    @property
    def arms(self) -> Ints:
        """The arm of each row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def per_arm(self, reduce: np.ufunc, values: Floats) -> Floats:
        """Reduce each arm's rows of `values`, giving 0 for an arm that has none."""
        filled = np.diff(self.starts) > 0
        result = np.zeros((len(filled), *values.shape[1:]))
        result[filled] = reduce.reduceat(values, self.starts[:-1][filled])
        return result

    def declared(self, max_reward: object = None, max_consumption: object = None, flags: object = None) -> "Declared":
        """What the user declares, checked against the outcomes, which supply whatever is left unsaid."""
        reward = np.maximum(self.per_arm(np.maximum, self.reward), 0)
        consumption = self.per_arm(np.maximum, self.consumption)
        told = Declared.checked(
            len(reward),
            consumption.shape[1],
            reward if max_reward is None else max_reward,
            consumption if max_consumption is None else max_consumption,
            False if flags is None else flags,
        )
        rule = "must be no less than any outcome of that arm"
        require_all(told.max_reward >= reward, told.max_reward, "max_reward", rule)
        require_all(told.max_consumption >= consumption, told.max_consumption, "max_consumption", rule)

        arms = self.arms
        everything = (self.reward == told.max_reward[arms]) & (self.consumption == told.max_consumption[arms]).all(
            axis=1
        )
        nothing = (self.reward == 0) & ~self.consumption.any(axis=1)
        holds = np.bincount(arms[~(everything | nothing)], minlength=len(reward)) == 0
        if flags is None:
            return Declared(told.max_reward, told.max_consumption, read_only(holds))
        if (false := told.all_or_nothing & ~holds).any():
            raise InvalidInput(
                f"all_or_nothing[{false.argmax()}]",
                "is true, but that arm has an outcome that is neither its maximum nor nothing",
            )
        return told


@dataclass(frozen=True, eq=False)
class Declared:
    """All that a policy is told of the arms: each one's greatest reward (K,) and greatest consumption (K, d).

    An arm that is `all_or_nothing` yields exactly those on success, and otherwise nothing: only its chance is unknown.
    """

    max_reward: Floats
    max_consumption: Floats
    all_or_nothing: NDArray[np.bool_]

    @classmethod
    def checked(
        cls, arms: int, resources: int, max_reward: object, max_consumption: object, all_or_nothing: object
    ) -> "Declared":
        """Each of the three may be given once for all arms, or arm by arm."""
        flags = _spread(all_or_nothing, (arms,), "all_or_nothing")
        require_all((flags == 0) | (flags == 1), flags, "all_or_nothing", "must be true or false")
        return cls(
            _spread(max_reward, (arms,), "max_reward"),
            _spread(max_consumption, (arms, resources), "max_consumption"),
            read_only(flags == 1),
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """What every arm would have yielded on each of T requests: `rewards` (T, K) and `consumption` (T, K, d)."""

    rewards: Floats
    consumption: Floats
    features: FeatureTable | None = None


@dataclass(frozen=True, eq=False)
class Instance:
    """A BwK problem. Build one with `from_means`, `from_outcomes`, `from_rows`, `read`, `read_rows` or a scenario.

    `rewards` (K,) and `consumption` (K, d) are the means of one pull. `outcomes` and `declared` are None for an
    instance of means alone, and a table has `rows` in place of `outcomes`. Names are optional, and may be empty or
    repeated.
    """

    horizon: int
    budgets: Floats
    rewards: Floats
    consumption: Floats
    outcomes: Outcomes | None = None
    declared: Declared | None = None
    title: str = ""
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    rows: Rows | None = None


def from_means(
    rewards: ArrayLike,
    consumption: ArrayLike,
    budgets: ArrayLike,
    horizon: int,
    *,
    title: str = "",
    arms: Sequence[str] | None = None,
    resources: Sequence[str] | None = None,
) -> Instance:
    """An instance of mean `rewards` (K,), mean `consumption` (K, d) and `budgets` (d,), over `horizon` rounds.

    Means in [0, 1] are simulated as independent coin flips.
    An array is copied, unless it owns its memory and has `flags.writeable = False`.
    """
    means = as_floats(rewards, "rewards", 1)
    if len(means) == 0:
        raise InvalidInput("rewards", "is empty; an instance needs an arm")
    limits = non_negative(budgets, "budgets", 1)
    return Instance(
        validate.count(horizon, "horizon", least=1),
        limits,
        means,
        _consumption(consumption, len(means), len(limits), "arm"),
        title=validate.text(title, "title"),
        arms=None if arms is None else validate.names(arms, len(means), "arms", "arm"),
        resources=None if resources is None else validate.names(resources, len(limits), "resources", "budget"),
    )


def from_outcomes(
    probability: ArrayLike,
    reward: ArrayLike,
    consumption: ArrayLike,
    budgets: ArrayLike,
    horizon: int,
    *,
    starts: ArrayLike | None = None,
    max_reward: ArrayLike | None = None,
    max_consumption: ArrayLike | None = None,
    all_or_nothing: ArrayLike | None = None,
    title: str = "",
    arms: Sequence[str] | None = None,
    resources: Sequence[str] | None = None,
) -> Instance:
    """An instance of M outcomes, each with a `probability` (M,), a `reward` (M,) and a `consumption` (M, d).

    Args:
        starts: arm a has the outcomes from `starts[a]` up to `starts[a + 1]`. By default each arm has one.
        max_reward, max_consumption: what policies are told, once for all arms or arm by arm. By default, the greatest
            among each arm's outcomes.
        all_or_nothing: whether policies are told that an arm yields exactly those maxima or nothing. By default they
            are told wherever it is so.
    """
    chances = non_negative(probability, "probability", 1)
    earned = as_floats(reward, "reward", 1)
    if len(earned) != len(chances):
        raise InvalidInput("reward", f"has {counted(len(earned), 'entry')} for {counted(len(chances), 'probability')}")
    limits = non_negative(budgets, "budgets", 1)
    used = _consumption(consumption, len(chances), len(limits), "outcome")
    table = Outcomes(_starts(starts, len(chances)), chances, earned, used)
    totals = table.per_arm(np.add, chances)
    require_all(totals <= 1 + PROBABILITY_SLACK, totals, "arms", "its probabilities must add up to at most 1")
    means = from_means(
        frozen(table.per_arm(np.add, chances * earned)),
        frozen(table.per_arm(np.add, chances[:, None] * used)),
        limits,
        horizon,
        title=title,
        arms=arms,
        resources=resources,
    )
    declared = table.declared(max_reward, max_consumption, all_or_nothing)
    return replace(means, outcomes=table, declared=declared)


def from_rows(
    rewards: ArrayLike,
    consumption: ArrayLike,
    budgets: ArrayLike,
    features: object = None,
    *,
    title: str = "",
    arms: Sequence[str] | None = None,
    resources: Sequence[str] | None = None,
) -> Instance:
    """A table of T requests, with every arm's `rewards` (T, K) and `consumption` (T, K, d) on each.

    Args:
        budgets: (d,), for all the rows together. With one budget, `consumption` may be (T, K).
        features: what is known of each request beforehand: an array (T, f), a data frame, a mapping of names to
            columns, or a mapping for each row. Text is a category, and so is anything under a name that starts `cat_`.
    """
    earned, limits = as_floats(rewards, "rewards", 2), non_negative(budgets, "budgets", 1)
    if earned.size == 0:
        raise InvalidInput("rewards", "is empty; a table needs a row and an arm")
    used, shape = non_negative(consumption, "consumption"), (*earned.shape, len(limits))
    if not (used.shape == shape or (*used.shape, 1) == shape or used.size == len(limits) == 0):
        raise InvalidInput("consumption", f"has shape {used.shape}, but these rewards and budgets need {shape}")
    rows = Rows(earned, used := used.reshape(shape), FeatureTable.of(features, len(earned)))
    names = {"arms": arms, "resources": resources}
    means = from_means(earned.mean(axis=0), used.mean(axis=0), limits, len(earned), title=title, **names)
    most = np.maximum(earned.max(axis=0), 0), used.max(axis=0)
    everything, nothing = (earned == most[0]) & (used == most[1]).all(axis=2), (earned == 0) & ~used.any(axis=2)
    declared = Declared.checked(earned.shape[1], len(limits), *most, (everything | nothing).all(axis=0))
    return replace(means, declared=declared, rows=rows)


def require_instance(instance: object, path: str = "instance") -> Instance:
    if not isinstance(instance, Instance):
        kind = type(instance).__name__
        raise InvalidInput(
            path, f"must be a BwK instance, as from_means, from_outcomes, from_rows and read return, not {kind}"
        )
    return instance


def non_negative(value: object, path: str, ndim: int | None = None, *, keep: bool = True) -> Floats:
    array = as_floats(value, path, ndim, keep=keep)
    if array.size and array.min() < 0:
        require_all(array >= 0, array, path, "must be at least 0")
    return array


def _consumption(value: object, rows: int, resources: int, of: str) -> Floats:
    array = non_negative(value, "consumption")
    if array.size == rows * resources == 0 or (array.shape == (rows,) and resources == 1):
        return array.reshape(rows, resources)
    if array.shape != (rows, resources):
        sizes = f"{counted(rows, of)} and {counted(resources, 'budget')}"
        raise InvalidInput("consumption", f"has shape {array.shape}, but {sizes} need {(rows, resources)}")
    return array


def _starts(value: object, rows: int) -> Ints:
    starts = np.arange(rows + 1.0) if value is None else as_floats(value, "starts", 1, keep=False)
    if len(starts) < 2:
        raise InvalidInput("arms", "is empty; an instance needs an arm")
    if starts[0] != 0 or starts[-1] != rows or (np.diff(starts) < 0).any() or (starts % 1).any():
        raise InvalidInput("starts", f"must be whole numbers that rise from 0 to the number of outcomes, {rows}")
    return read_only(starts.astype(np.int64))


def _spread(value: object, shape: tuple[int, ...], path: str) -> Floats:
    array = non_negative(value, path, keep=False)
    if (*array.shape, 1) == shape:  # with one resource, an arm's row may be a number
        array = array.reshape(shape)
    if array.shape not in ((), shape, shape[1:]):
        found = counted(array.size, "number") if array.ndim == 1 else f"shape {array.shape}"
        each = f"one for each {'budget' if shape[1:] else 'arm'} ({shape[-1]:,})"
        rows = f", or such a row for each arm ({shape[0]:,})" if shape[1:] and shape[0] > 1 else ""
        raise InvalidInput(path, f"has {found}; give one number, or {each}{rows}")
    return read_only(np.broadcast_to(array, shape).copy())
