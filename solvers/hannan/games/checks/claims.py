"""What an answer claims, as plain data that can be sent to a worker."""

from dataclasses import dataclass

import numpy as np

from hannan.games.checks.scales import ROUNDING, ordinary, typical
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import Select

MARGIN = 1e-6  # how closely a peer's optimum must match, relative to the objective's ordinary differences
# By default, what has converged is this close, in typical differences. The solvers aim a hundred times closer, so that
# two honest estimates of that scale may differ.
CONVERGED = 1e-4


@dataclass(frozen=True, eq=False)
class Answer:
    """In the game `array`, whose numbers times `sign` are costs, `joint` has these values and deviation gains.

    If it has `converged`, no gain passes `epsilon` by more than the user's `tolerance`, or without one, by much.
    """

    array: Floats
    sign: float
    correlated: bool
    joint: Floats
    values: Floats
    gains: Floats
    deviations: Ints
    converged: bool
    tolerance: float | None
    epsilon: float


@dataclass(frozen=True, eq=False)
class Goal:
    """An objective is `value` at the answer, and no distribution with a gap of at most `epsilon` beats `bound`.

    `objective` is a quantity at every profile, or Select.GINI or Select.ENTROPY. `direction` is 1 where less is better
    and −1 where more is. `size` is the size, at every profile, of the terms that were added to make the quantity.
    """

    name: str
    objective: Floats | Select
    direction: float
    value: float
    bound: float
    size: Floats | float = 1.0
    epsilon: float = 0.0

    def at(self, joint: Floats) -> float:
        used = joint[joint > 0]
        if isinstance(self.objective, Select):
            return float(1 - used @ used if self.objective is Select.GINI else -used @ np.log(used))
        return float(self.objective @ joint)

    def units(self) -> tuple[float, float]:
        """A typical value of the objective, and an ordinary difference in it."""
        if isinstance(self.objective, Select):
            return 0.0, 1.0
        return units_near(self.value, self.objective, self.size)

    def margin(self, joint: Floats) -> float:
        """How far apart two values of the objective near `joint` must be to count as different."""
        centre, unit = self.units()
        return MARGIN * (unit + abs(self.at(joint) - centre)) + 10 * ROUNDING * float(np.sum(self.size * joint))

    def is_beaten_by(self, joint: Floats, doubt: float = 0.0) -> bool:
        """Whether a peer's equilibrium refutes the bound. A sum whose terms cancel is judged on the terms' scale."""
        resolution = MARGIN / 4 * min(float(np.sum(self.size * joint)), float(np.ptp(self.size)))
        return self.direction * (self.bound - self.at(joint)) > max(self.margin(joint), resolution) + doubt

    def tolerance(self) -> float:
        """How far from the optimum a value that has converged may be. One made of huge entries has fewer decimals."""
        if isinstance(self.objective, Select):
            return CONVERGED
        smallest, centre = (_nearest(value, self.objective) for value in (0, self.value))
        scale = _typical_near(centre, self.objective, self.size)
        return CONVERGED * scale + 2 * MARGIN * abs(self.value - smallest)


def units_near(value: float, numbers: Floats, size: Floats | float) -> tuple[float, float]:
    """The number nearest to `value`, and an ordinary difference from it. A median might be a penalty of 1e9."""
    centre = _nearest(value, numbers)
    return centre, min(ordinary(numbers - centre, size), _typical_near(centre, numbers, size))


def _typical_near(centre: float, numbers: Floats, size: Floats | float) -> float:
    """Penalties may lie on either side of a quantity's ordinary values."""
    return min(typical(sign * numbers, numbers - centre, size) for sign in (1, -1))


def _nearest(value: float, numbers: Floats) -> float:
    return float(numbers.flat[np.abs(numbers - value).argmin()])


def opposition(array: Floats) -> tuple[float, float] | None:
    """Whether two players' numbers have a constant sum, perhaps in different units.

    If so, what the second loses for each unit that the first wins, and the most by which rounding breaks that rule.
    """
    first, second = array.reshape(2, -1)
    spans = float(np.ptp(first)), float(np.ptp(second))
    for rate in (1.0, spans[1] / spans[0] if all(spans) else 1.0):
        total, size = first + second / rate, np.abs(first) + np.abs(second / rate)
        defects = np.abs(total - total[size.argmin()])
        if (defects <= ROUNDING * size + 1e-9 * ordinary(first - first[size.argmin()], size)).all():
            return rate, float(defects.max())
    return None
