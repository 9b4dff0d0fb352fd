"""The options of a solve, with their defaults and their validation."""

from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats
from hannan.model.games.distributions import as_strategies, require_shape
from hannan.model.online.options import Algorithm
from hannan.model.validate import Options, choice, choices, count, flag, number, option

RELATIVE_TOLERANCE = 1e-6
DEFAULT_ROUNDS = 100_000


class Concept(StrEnum):
    """Code that serves every concept asks only for the two properties."""

    CCE = "cce"
    CE = "ce"
    NASH = "nash"

    @property
    def has_swaps(self) -> bool:
        """Whether a deviation may depend on the action that was recommended."""
        return self is Concept.CE

    @property
    def is_product(self) -> bool:
        """Whether players must act independently."""
        return self is Concept.NASH


class Select(StrEnum):
    ANY = "any"
    BEST = "best"
    WORST = "worst"
    GINI = "gini"
    ENTROPY = "entropy"


@dataclass(frozen=True, kw_only=True)
class Limits(Options):
    """When to stop. None leaves each to its default; a tolerance of 0 means "run until a limit"."""

    tolerance: float | None = option(number, None, least=0)
    rounds: int | None = option(count, None, least=1)
    time_limit: float | None = option(number, None, positive=True)

    @property
    def stops_at_tolerance(self) -> bool:
        """False where the user asked to run until a limit: a tolerance of 0, or rounds and no tolerance."""
        return self.rounds is None if self.tolerance is None else self.tolerance > 0

    @property
    def round_limit(self) -> int | None:
        """`rounds`, or the default where nothing else would ever stop the run."""
        return self.rounds or (DEFAULT_ROUNDS if self.tolerance == 0 and self.time_limit is None else None)


@dataclass(frozen=True)
class SolveOptions(Limits):
    """See `games.solve`. `algorithm` is empty for the default, or has one name, or one for each player."""

    concept: Concept = option(choice, Concept.CCE, kind=Concept)
    select: Select = option(choice, Select.ANY, kind=Select)
    algorithm: tuple[Algorithm, ...] = option(choices, (), kind=Algorithm)
    seed: int = option(count, 0)
    check: bool = option(flag, False)

    @property
    def round_limit(self) -> int | None:
        """A named algorithm needs one for its step size, or to stop at all unless it has a time limit."""
        open_ended = self.time_limit is not None and not any(each.has_step for each in self.algorithm)
        return super().round_limit or (DEFAULT_ROUNDS if self.algorithm and not open_ended else None)

    def require_consistent(self) -> None:
        if self.algorithm and self.select is not Select.ANY:
            raise InvalidInput(
                "algorithm",
                f"learning dynamics reach some equilibrium, and cannot aim for the {self.select} one",
                "leave out either `algorithm=…` or `select=…`",
            )


@dataclass(frozen=True, eq=False)
class Steering(Options):
    """What a named algorithm takes for one game alone. See `games.solve`."""

    start: tuple[Floats, ...] | None = option(as_strategies, None)
    step: float | None = option(number, None, positive=True, least=1e-100, below=1e100)
    history: bool = option(flag, False)

    def suiting(self, options: SolveOptions, shape: tuple[int, ...]) -> "Steering":
        """Itself, unless it cannot apply to these algorithms or to a game of this shape."""
        for name, value in vars(self).items():
            if value and not options.algorithm:
                raise InvalidInput(
                    name, "applies only when an algorithm is named", 'name one, as in `algorithm="hedge"`'
                )
        if self.step and not any(each.has_step for each in options.algorithm):
            raise InvalidInput("step", "does not apply to regret matching, which has no step size")
        if self.step and self.step >= 1 and Algorithm.MW in options.algorithm:
            raise InvalidInput(
                "step", f"must be below 1 for mw, whose weights shrink by that fraction, not {self.step:g}"
            )
        if self.start is not None:
            require_shape(self.start, shape, "start")
        return self


UNSTEERED = Steering()


@dataclass(frozen=True)
class LogitOptions(Options):
    """See `games.logit`."""

    precision: float | None = option(number, None, least=0)
    tolerance: float | None = option(number, None, positive=True)
    time_limit: float | None = option(number, None, positive=True)
