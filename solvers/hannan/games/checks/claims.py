"""What an answer claims, as plain data that can be sent to a worker."""

from dataclasses import dataclass

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.games.options import Select

ROUNDING = 1e-13  # what a long sum may lose, relative to the size of its terms
MARGIN = 1e-6  # how closely a peer's optimum must match, relative to the objective's ordinary differences


@dataclass(frozen=True, eq=False)
class Answer:
    """In the game `array`, whose numbers times `sign` are costs, `joint` has these values and deviation gains."""

    array: Floats
    sign: float
    correlated: bool
    joint: Floats
    values: Floats
    gains: Floats
    deviations: Ints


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


def units_near(value: float, numbers: Floats, size: Floats | float) -> tuple[float, float]:
    """The number nearest to `value`, and an ordinary difference from it. A median might be a penalty of 1e9."""
    centre = float(numbers.flat[np.abs(numbers - value).argmin()])
    return centre, ordinary(numbers - centre, size)


def ordinary(differences: Floats, size: Floats | float) -> float:
    """The lowest decile of those differences that are more than rounding in numbers of this size."""
    sizes = np.abs(differences)
    largest = sizes.max(initial=0)
    residues = (sizes > 1e-20 * largest) & (sizes < min(1e-14 * largest, 1e-12))  # of sums such as 0.3 - 3 * 0.1
    real = sizes[(sizes > ROUNDING * size) & ~residues]
    return float(np.quantile(real, 0.1, method="lower") if len(real) else np.median(size) or 1.0)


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
