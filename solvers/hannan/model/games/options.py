"""The options of a solve, with their defaults and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.online.algorithms import Algorithm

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


@dataclass(frozen=True)
class Limits:
    """When to stop. None leaves each to its default; a tolerance of 0 means "run until a limit"."""

    tolerance: float | None = None
    rounds: int | None = None
    time_limit: float | None = None

    @classmethod
    def checked(cls, tolerance: object = None, rounds: object = None, time_limit: object = None) -> "Limits":
        return cls(
            None if tolerance is None else validate.number(tolerance, "tolerance", least=0),
            None if rounds is None else validate.count(rounds, "rounds", least=1),
            None if time_limit is None else validate.number(time_limit, "time_limit", positive=True),
        )

    @property
    def stops_at_tolerance(self) -> bool:
        """False where the user asked to run until a limit: a tolerance of 0, or rounds and no tolerance."""
        return self.rounds is None if self.tolerance is None else self.tolerance > 0

    @property
    def round_limit(self) -> int | None:
        """`rounds`, or the default where nothing else would ever stop the run."""
        return DEFAULT_ROUNDS if self == Limits(tolerance=0) else self.rounds


@dataclass(frozen=True)
class SolveOptions:
    """See `games.solve`. `algorithms` is empty for the default, or has one name, or one for each player."""

    concept: Concept
    select: Select
    algorithms: tuple[Algorithm, ...]
    limits: Limits
    seed: int
    check: bool

    @property
    def round_limit(self) -> int | None:
        """A named algorithm needs one for its step size, or to stop at all unless it has a time limit."""
        open_ended = self.limits.time_limit is not None and not any(each.has_step for each in self.algorithms)
        return self.limits.round_limit or (DEFAULT_ROUNDS if self.algorithms and not open_ended else None)

    @classmethod
    def checked(
        cls,
        concept: str = "cce",
        select: str = "any",
        algorithm: str | Sequence[str] | None = None,
        tolerance: float | None = None,
        rounds: int | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        check: bool = False,
    ) -> "SolveOptions":
        options = cls(
            validate.choice(concept, Concept, "concept"),
            validate.choice(select, Select, "select"),
            _algorithms(algorithm),
            Limits.checked(tolerance, rounds, time_limit),
            validate.count(seed, "seed"),
            bool(check),
        )
        if options.algorithms and options.select is not Select.ANY:
            raise InvalidInput("algorithm", f"dynamics reach some equilibrium, not the {options.select} one; drop one")
        return options


def _algorithms(names: object) -> tuple[Algorithm, ...]:
    if names is None:
        return ()
    if isinstance(names, str) and "," in names:
        names = names.split(",")
    if isinstance(names, list | tuple):
        return tuple(validate.choice(name, Algorithm, f"algorithm[{i}]") for i, name in enumerate(names))
    return (validate.choice(names, Algorithm, "algorithm"),)
