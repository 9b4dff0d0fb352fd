"""The options and the result of `games.bounds`: the range of a quantity over all equilibria."""

import numbers
from dataclasses import dataclass

from hannan.errors import InvalidInput
from hannan.model import validate
from hannan.model.arrays import Floats, as_floats
from hannan.model.checks import Check
from hannan.model.display import Reported
from hannan.model.games.game import Outline
from hannan.model.games.options import Concept
from hannan.model.games.results import Result
from hannan.model.validate import Options, choice, flag, number, option
from hannan.runtime.driver import Status

TOTAL = "total"


def _quantity(quantity: object, path: str) -> str | int | Floats:
    if quantity is None:
        return TOTAL
    if isinstance(quantity, str):
        return str(quantity)
    if isinstance(quantity, numbers.Real):
        return validate.count(quantity, path)
    return as_floats(quantity, path, finite=False)  # only the game can say where it need not be


@dataclass(frozen=True, eq=False)
class BoundsOptions(Options):
    """See `games.bounds`. `quantity` is a name, a player's index from 0, or an array over profiles."""

    quantity: str | int | Floats = option(_quantity, TOTAL)
    concept: Concept = option(choice, Concept.CCE, kind=Concept)
    epsilon: float = option(number, 0.0, least=0)
    tolerance: float | None = option(number, None, least=0)
    time_limit: float | None = option(number, None, positive=True)
    check: bool = option(flag, False)

    def require_consistent(self) -> None:
        if self.concept.is_product and self.epsilon:
            raise InvalidInput(
                "epsilon",
                "does not apply to Nash equilibria",
                'use `concept="cce"` or `concept="ce"`, whose bounds hold for approximate Nash equilibria too',
            )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bounds(Reported):
    """The least and greatest mean of a quantity over equilibria, in the user's units and sense.

    Attributes:
        quantity: its name: "total", a player's, a family's own such as "revenue", or "custom" for an array.
        epsilon: the gap allowed. The certificates' tolerances include it.
        at_lowest, at_highest: the equilibria that attain the ends, each with the dual bound in its `objective`.
        optimum: for the total, the best that any profile gives, equilibrium or not.
        price_of_anarchy, price_of_stability: for the total, the ratio (at least 1) between the worst, or the best,
            equilibrium and `optimum`. None unless both are positive.
        status: "converged" only if both ends are.
    """

    BRIEF = "status", "quantity", "lowest", "highest"

    outline: Outline
    quantity: str
    concept: Concept
    epsilon: float
    lowest: float
    highest: float
    at_lowest: Result
    at_highest: Result
    optimum: float | None
    price_of_anarchy: float | None
    price_of_stability: float | None
    status: Status
    seconds: float
    checks: tuple[Check, ...] = ()
