"""The options and the result of `games.equilibria`: a list of Nash equilibria."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import overload

from hannan.model.arrays import Floats, Ints
from hannan.model.checks import Check
from hannan.model.display import Reported
from hannan.model.games.distributions import product
from hannan.model.games.game import Outline
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Certificate, Result
from hannan.model.validate import Options, flag, number, option
from hannan.runtime.driver import Status

VERTEX_ENUMERATION, PURE_SCAN = "vertex-enumeration", "pure-scan"


@dataclass(frozen=True)
class EquilibriaOptions(Options):
    """See `games.equilibria`."""

    time_limit: float | None = option(number, None, positive=True)
    check: bool = option(flag, False)


@dataclass(frozen=True)
class ExactStrategy:
    """Fractions as text, such as "2/3": each action's probability, and what the other player's best reply gets."""

    probabilities: tuple[str, ...]
    reply_value: str


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Equilibria(Reported):
    """The extreme Nash equilibria of two players, or the pure ones of more. Indexing or iterating gives Results.

    Attributes:
        status: "converged" only if the list is complete, and every certificate holds.
        strategies: for each player, a row for each strategy that it has in some equilibrium.
        profiles: a row for each equilibrium, with each player's row of `strategies`.
        values, gains, deviations, tolerances: the certificates, with a row for each equilibrium.
        sets: for two players, the equilibria in each maximal Nash subset. Each player may mix its strategies within a
            set as it likes, and every Nash equilibrium arises so.
        exact: `strategies` in fractions, if the payoffs of two players are whole or simple fractions; otherwise empty.
        rounds: the vertices that were visited.
    """

    BRIEF = "status", "values"

    outline: Outline
    status: Status
    strategies: tuple[Floats, ...]
    profiles: Ints
    values: Floats
    gains: Floats
    deviations: Ints
    tolerances: Floats
    sets: tuple[tuple[int, ...], ...]
    exact: tuple[tuple[ExactStrategy, ...], ...]
    algorithm: str
    rounds: int
    seconds: float
    checks: tuple[Check, ...] = ()

    def __len__(self) -> int:
        return len(self.profiles)

    def __iter__(self) -> Iterator[Result]:
        return (self[k] for k in range(len(self)))

    @overload
    def __getitem__(self, k: int) -> Result: ...
    @overload
    def __getitem__(self, k: slice) -> list[Result]: ...
    def __getitem__(self, k: int | slice) -> Result | list[Result]:
        if isinstance(k, slice):
            return [self[each] for each in range(len(self))[k]]
        certificate = Certificate(
            Concept.NASH, self.values[k], self.gains[k], self.deviations[k], None, self.tolerances[k]
        )
        return Result(
            product([own[row] for own, row in zip(self.strategies, self.profiles[k], strict=True)]),
            certificate,
            self.algorithm,
            self.rounds,
            outline=self.outline,
            select=Select.ANY,
            status=Status.CONVERGED if certificate.is_equilibrium else Status.NUMERICAL_FAILURE,
            seconds=self.seconds,
        )

    def fractions(self, k: int) -> tuple[tuple[Fraction, ...], ...] | None:
        """The exact strategies of equilibrium k, where `exact` has them."""
        rows = zip(self.exact, self.profiles[k], strict=False)
        return tuple(tuple(map(Fraction, own[row].probabilities)) for own, row in rows) or None
