"""One request to a solver, with what every solver needs to judge its answer."""

from dataclasses import dataclass

from hannan.core.arrays import Floats
from hannan.core.driver import Driver
from hannan.games.certificate import certify
from hannan.games.distributions import Distribution
from hannan.games.model import Game
from hannan.games.options import SolveOptions
from hannan.games.results import Certificate
from hannan.games.units import Units, dense_units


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
        units = dense_units(game.dense())
        return cls(game, options, driver, units, units.tolerances(options.limits.tolerance))

    def certify(self, answer: Distribution) -> Certificate:
        return certify(self.game.dense(), answer, self.options.concept, self.tolerances)
