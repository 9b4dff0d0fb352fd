"""One request to a solver, with what every solver needs to judge its answer."""

from dataclasses import dataclass
from functools import cached_property

from hannan.core.arrays import Floats
from hannan.core.driver import Driver
from hannan.games.certificate import certify, certify_mixture, suits_oracle
from hannan.games.distributions import Distribution
from hannan.games.model import DenseGame, Game
from hannan.games.options import SolveOptions
from hannan.games.oracles.oracle import Oracle
from hannan.games.results import Certificate
from hannan.games.units import Units, compact_units, dense_units


@dataclass(frozen=True, eq=False)
class Task:
    """A solver is a function from a Task to a Finding."""

    game: Game
    options: SolveOptions
    driver: Driver
    units: Units
    tolerances: Floats

    @classmethod
    def of(cls, game: Game, options: SolveOptions, driver: Driver) -> "Task":
        units = dense_units(game) if isinstance(game, DenseGame) else compact_units(game)
        return cls(game, options, driver, units, units.tolerances(options.limits.tolerance))

    @cached_property
    def oracle(self) -> Oracle:
        return Oracle(self.game, self.units.offsets)

    def is_out_of_rounds(self, rounds: int) -> bool:
        limit = self.options.round_limit
        return limit is not None and rounds >= limit

    def is_at_limit(self, rounds: int) -> bool:
        """Whether the rounds or the time have run out."""
        return self.is_out_of_rounds(rounds) or self.driver.remaining <= 0

    def certify(self, answer: Distribution) -> Certificate:
        concept = self.options.concept
        if isinstance(self.game, DenseGame) and not suits_oracle(answer):
            return certify(self.game, self.units.offsets, answer, concept, self.tolerances)
        return certify_mixture(self.oracle, self.game.sense.sign, answer.mixture(), concept, self.tolerances)
