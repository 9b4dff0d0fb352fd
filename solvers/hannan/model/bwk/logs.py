"""A learner's log as `evaluate` needs it, the choices to judge from it, and the verdict."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import Floats, Ints, as_floats, require_all, require_finite
from hannan.model.bwk.arms import ArmNames, checked_arms, index_or_name
from hannan.model.bwk.features import FeatureTable
from hannan.model.bwk.instance import non_negative
from hannan.model.display import Reported
from hannan.model.words import counted

BARRED, UNAVAILABLE, ELIGIBLE = range(3)  # by the request; retired, not yet added or out of budget; or neither


@dataclass(frozen=True, eq=False, repr=False)
class Log(Reported):
    """A learner's log: the T decisions in which it pulled an arm.

    Attributes:
        probability: the chance that each one's arm had, or NaN; `skip_probability` is that of granting none.
        outcomes: (T, 1 + d), the reward and then the consumption, with NaN for what is not known.
        standing: (T, K), whether each arm was BARRED, UNAVAILABLE or ELIGIBLE.
        explore: the learner's share of even draws, if the log says.
    """

    BRIEF = "pulled", "probability", "arms"

    pulled: Ints
    probability: Floats
    skip_probability: Floats
    outcomes: Floats
    standing: Floats
    explore: float | None = None
    features: FeatureTable | None = None
    arms: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None

    @classmethod
    def checked(
        cls,
        pulled: Any = (),
        probability: Any = (),
        skip_probability: Any = None,
        outcomes: Any = (),
        standing: Any = (),
        explore: float | None = None,
        features: Any = None,
        arms: Sequence[str] | None = None,
        resources: Sequence[str] | None = None,
    ) -> "Log":
        chosen, table = non_negative(pulled, "pulled", 1), as_floats(standing, "standing", 2)
        arrays = {
            "probability": as_floats(probability, "probability", 1, finite=False),
            "skip_probability": non_negative(
                0 * chosen if skip_probability is None else skip_probability, "skip_probability", 1
            ),
            "outcomes": as_floats(outcomes, "outcomes", 2, finite=False),
            "standing": table,
        }
        for name, array in arrays.items():
            if len(array) != len(chosen) or not array.size:
                raise InvalidInput(name, f"has shape {array.shape}, but must have a row for each of the decisions")
            require_finite(array, name, np.isnan(array))
        chance, skip, results, _ = arrays.values()
        require_all((chosen % 1 == 0) & (chosen < table.shape[1]), chosen, "pulled", "must be an arm's index")
        require_all(~((chance < 1e-100) | (chance > 1 + 1e-9)), chance, "probability", "must be above 0, and at most 1")
        require_all(skip < 1, skip, "skip_probability", "must be below 1")
        return cls(
            *(chosen.astype(np.int64), chance, skip, results, table),
            None if explore is None else validate.number(explore, "explore", least=0),
            FeatureTable.of(features, len(chosen)),
            None if arms is None else validate.names(arms, table.shape[1], "arms", "arm"),
            None if resources is None else validate.names(resources, results.shape[1] - 1, "resources", "resource"),
        )

    def arm(self, given: object, path: str) -> int:
        """By its index, also as text, or by its name, in any letter case that leaves no doubt."""
        names = self.arms or ()
        if isinstance(given, str) and given not in names:
            alike = [name for name in names if name.casefold() == given.strip().casefold()]
            given = index_or_name(alike[0] if len(alike) == 1 else given, names)
        if isinstance(given, str) and any(names) and not (given and given in names):
            known = ", ".join(repr(name) for name in names[:12] if name) + ", …" * (len(names) > 12)
            raise InvalidInput(
                path, f"is {given[:60]!r}, but no row of the log has that arm; its arms are {known:.300}"
            )
        if not isinstance(given, str | Real) or given != given:
            raise InvalidInput(path, f"must be an arm's index or name, not {given!r:.60}")
        return ArmNames(self.standing.shape[1], self.arms).index(given, path)

    def checked_choices(self, choices: Any) -> Floats:
        """An arm's index for each row (T,), or each arm's chance on each (T, K)."""
        count, arms = self.standing.shape
        choices = choices.item() if getattr(choices, "ndim", 1) == 0 else choices
        if isinstance(choices, str | Mapping) or not hasattr(choices, "__len__"):
            return np.full(count, float(self.arm(choices, "choices")))
        if len(choices) != count:
            raise InvalidInput(
                "choices", f"has {counted(len(choices), 'entry')}, but the log has {counted(count, 'row')}"
            )
        if not hasattr(choices, "columns") and (
            isinstance(first := next(iter(choices)), str) or not hasattr(first, "__len__")
        ):
            indices, listed = dict[Any, int](), checked_arms(choices, "choices")
            for i, arm in enumerate(listed):
                if not isinstance(arm, Hashable) or arm not in indices:
                    indices[arm] = self.arm(arm, f"choices[{i}]")
            return np.array([indices[arm] for arm in listed], dtype=float)
        shares = non_negative(choices, "choices", 2)
        if hasattr(choices, "columns"):  # a data frame's go by their headings
            shares = self.by_arm(
                shares, [self.arm(it, f"choices.columns[{j}]") for j, it in enumerate(choices.columns)]
            )
        if shares.shape[1] < arms or shares[:, arms:].any():
            raise InvalidInput(
                "choices", f"has probabilities for {counted(shares.shape[1], 'arm')}, but the log knows of {arms}"
            )
        totals = shares.sum(axis=1)
        require_all(totals <= 1 + 1e-6, totals, "choices", "must add up to at most 1")
        return shares[:, :arms]

    def by_arm(self, shares: Floats, arms: Sequence[int]) -> Floats:
        """A column for each of the log's arms, from one for each of these."""
        table = np.zeros((len(shares), self.standing.shape[1]))
        np.add.at(table.T, arms, shares.T)
        return table


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Reported):
    """What other choices would have earned and used per round, on the logged requests.

    Attributes:
        interval: a 95% confidence interval for `reward`; `consumption_intervals` has a row for each resource.
        logged_reward: what the learner's own choices earned a round, and `logged_consumption` used.
        rows: the rows that count. On those `left_out`, a chosen arm was retired, not yet added or out of budget.
        effective_rows: the rated rows that the weighted ones are worth (Kish's effective sample size).
    """

    BRIEF = "reward", "interval", "consumption"

    reward: float
    interval: tuple[float, float]
    consumption: Floats
    consumption_intervals: Floats
    logged_reward: float
    logged_consumption: Floats
    rows: int
    left_out: int
    effective_rows: float
    resources: tuple[str, ...] | None = None
