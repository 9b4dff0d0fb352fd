"""The best answer and the best bound that a selection's methods have found, each certified on the game as given."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hannan.games.measures import Measure
from hannan.games.optimality import Goal, Linear, conceded, dual_bound, possible_profiles
from hannan.games.presolve import Presolved
from hannan.games.pricing import Multipliers
from hannan.model.games.distributions import Distribution
from hannan.model.games.results import Finding, Objective
from hannan.model.validate import MAX_COUNT

# The objective at an answer, in the user's terms, given a bound on the goal.
Describe = Callable[[Distribution, float], Objective]


class Incumbent:
    """Methods work on the presolved game, add to `rounds`, and `offer` what they find.

    Without a goal, any equilibrium will do.
    """

    def __init__(
        self, presolved: Presolved, algorithm: str, goal: Goal | None = None, describe: Describe | None = None
    ) -> None:
        self.presolved, self._algorithm, self._goal, self._describe = presolved, algorithm, goal, describe
        self._best: Finding | None = None
        self._sign = goal.factor if isinstance(goal, Linear) else -1.0
        self.bound, self.rounds = -math.inf, 0

    @property
    def finding(self) -> Finding:
        assert self._best is not None
        return conceded(self.presolved.whole, dataclasses.replace(self._best, rounds=self.rounds), self._sign)

    @property
    def rounds_left(self) -> int:
        return (self.presolved.whole.options.round_limit or MAX_COUNT) - self.rounds

    @property
    def is_over(self) -> bool:
        """Whether the best is certified, or a limit has come."""
        return self._best is not None and (self.finding.is_certified or self.presolved.whole.is_at_limit(self.rounds))

    def offer(
        self, answers: Iterable[Distribution], multipliers: dict[int, Multipliers], finish: str | None = None
    ) -> bool:
        """Take the bound that the multipliers prove, and the answers up to one that is certified. Returns `is_over`."""
        presolved, task = self.presolved, self.presolved.whole
        if self._goal is not None:
            lifted = {player: presolved.lift_multipliers(player, own) for player, own in multipliers.items()}
            self.bound = max(self.bound, dual_bound(task, self._goal, lifted, self._possible))
        # A better bound can show that the best so far owed its objective to a tiny gap.
        self._best = self._best and dataclasses.replace(self._best, objective=self._objective(self._best.distribution))
        for answer in answers:
            answer = presolved.lift(answer, evenly=isinstance(self._goal, Measure))
            objective = self._objective(answer)
            finding = Finding(answer, task.certify(answer), self._algorithm, 0, finish=finish, objective=objective)
            if self._best is None or self._shortfall(finding) <= self._shortfall(self._best):
                self._best = finding
            if finding.is_certified:
                break
        return self.is_over

    @cached_property
    def _possible(self) -> NDArray[np.bool_] | None:
        return possible_profiles(self.presolved.whole, self.presolved.eliminations)

    def _objective(self, answer: Distribution) -> Objective | None:
        return self._describe and self._describe(answer, self.bound)

    def _shortfall(self, finding: Finding) -> tuple[float, bool, float]:
        """To sort by: the gap if it is no equilibrium, whether it is uncertified, and how far it is from the bound."""
        certificate, objective = finding.certificate, finding.objective
        if not certificate.is_equilibrium:
            return math.inf if math.isnan(certificate.gap) else certificate.gap, True, 0
        if objective is None or objective.is_optimal:
            return 0, False, 0
        return (
            0,
            not conceded(self.presolved.whole, finding, self._sign).is_certified,
            abs(objective.value - objective.bound),
        )
