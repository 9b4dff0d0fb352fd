"""One request to a solver, with what every solver needs to judge its answer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hannan.games.certificate import certify, certify_mixture, certify_profiles, suits_oracle
from hannan.games.counts_certificate import certify_counts, suits_counts
from hannan.games.oracle import Oracle
from hannan.games.units import Units, compact_units, dense_units, units_near
from hannan.model.arrays import MAX_DEPTH, Floats
from hannan.model.games.counts import Counts
from hannan.model.games.distributions import Distribution, Profiles
from hannan.model.games.game import DenseGame, Game
from hannan.model.games.options import UNSTEERED, SolveOptions, Steering
from hannan.model.games.results import Certificate
from hannan.optimize.tolerances import GAIN_ROUNDING
from hannan.runtime.driver import Driver

ROUND_WORK = 2000  # operations, the least that a round of any dynamics takes
_EXACT = 1e-13  # in ordinary differences
_SMALL_TABLE = 10**7  # entries


@dataclass(frozen=True, eq=False)
class Task:
    """A solver is a function from a Task to a Finding."""

    game: Game
    options: SolveOptions
    driver: Driver
    units: Units
    tolerances: Floats
    steering: Steering = UNSTEERED

    @classmethod
    def of(cls, game: Game, options: SolveOptions, driver: Driver) -> "Task":
        units = dense_units(game) if isinstance(game, DenseGame) else compact_units(game)
        return cls(game, options, driver, units, units.tolerances(options.tolerance))

    @classmethod
    def of_table(cls, game: Game, options: SolveOptions, driver: Driver) -> "Task":
        """For the game written out. The Nash methods take every difference as real, so theirs is the exact table."""
        return cls.of(game.exact() if options.concept.is_product else game.dense(), options, driver)

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.game, self.units.offsets)

    def tabulated(self) -> "Task":
        """The same task, with a compact game's table written out once, and in its units."""
        if isinstance(self.game, DenseGame):
            return self
        return Task.of_table(self.game, self.options, self.driver)

    @property
    def has_small_table(self) -> bool:
        """Whether the game is compact, and writing it out is a fair last resort."""
        players, is_compact = len(self.game.shape), not isinstance(self.game, DenseGame)
        return is_compact and players < MAX_DEPTH and players * self.game.outline.profiles <= _SMALL_TABLE

    @property
    def has_cheap_table(self) -> bool:
        """Whether the table is at hand or small, or no larger than the game's own description."""
        is_dense = isinstance(self.game, DenseGame)
        return is_dense or self.has_small_table or self.game.outline.profiles <= self.oracle.work

    def asking(self, **options: Any) -> "Task":
        """The same task with other options."""
        return replace(self, options=replace(self.options, **options))

    def is_out_of_rounds(self, rounds: int) -> bool:
        limit = self.options.round_limit
        return limit is not None and rounds >= limit

    def is_at_limit(self, rounds: int) -> bool:
        """Whether the rounds or the time have run out."""
        return self.is_out_of_rounds(rounds) or self.driver.remaining <= 0

    def is_exact(self, certificate: Certificate) -> bool:
        """Whether the gains are mere rounding, so that no method would do better, whatever the tolerance."""
        return bool((certificate.gains <= _EXACT * self.units.scales).all())

    def certify(self, answer: Distribution) -> Certificate:
        """The certificate of an answer. The default tolerance also allows for rounding among huge entries."""
        game, concept, (offsets, _, spans) = self.game, self.options.concept, self.units
        rounding = GAIN_ROUNDING if self.options.tolerance is None else 0.0
        if isinstance(answer, Counts) and suits_counts(game, answer):
            return certify_counts(game, answer, concept, self.tolerances, rounding)
        if isinstance(game, DenseGame) and isinstance(answer, Profiles):
            return certify_profiles(game, answer, concept, self.tolerances, rounding)
        if isinstance(game, DenseGame) and not suits_oracle(answer):
            quick = certify(game, offsets, answer, concept, self.tolerances)
        else:
            quick = certify_mixture(self.oracle, game.sense.sign, answer.mixture(), concept, self.tolerances)
        if not isinstance(game, DenseGame):  # an oracle shows only the sums, and not their terms
            sums = np.abs(quick.values - self.oracle.offsets)
            return replace(quick, tolerances=np.maximum(self.tolerances, rounding * sums))
        # Sums of huge entries are too rough to settle a close case.
        passes = (quick.gains + GAIN_ROUNDING * np.abs(quick.values - offsets) <= self.tolerances).all()
        if passes or (quick.gains - GAIN_ROUNDING * spans > self.tolerances).any() or not self.tolerances.all():
            return quick
        return certify_profiles(game, answer.likeliest(game.outline.profiles), concept, self.tolerances, rounding)

    def refined(self, answer: Distribution) -> "Task":
        """The task in finer units, if a compact game's were taken from profiles far worse than this answer."""
        if isinstance(self.game, DenseGame) or self.options.tolerance is not None:
            return self
        units = units_near(self.game, self.units, answer)
        return self if units is None else replace(self, units=units, tolerances=units.tolerances(None))
