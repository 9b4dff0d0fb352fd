"""The two measures of spread. Solvers minimise a concentration, Σφ(p), of which each is a decreasing function."""

import math
from abc import ABC, abstractmethod

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.jit import kernel
from hannan.games.options import Select


class Measure(ABC):
    """`barrier` is the total complementarity from which the interior-point method gets on best."""

    select: Select
    barrier: float

    @abstractmethod
    def derivatives(self, probabilities: Floats) -> tuple[Floats, Floats | float]:
        """φ′, up to a constant, and φ″."""

    @abstractmethod
    def concentration(self, probabilities: Floats) -> float: ...

    @abstractmethod
    def respond(self, prices: Floats) -> float:
        """Return the least concentration plus expected price, and overwrite `prices` with the distribution that has it.

        Where the prices are constraints times non-negative multipliers, this is the dual function: a lower bound.
        """

    @abstractmethod
    def soften(self, probabilities: Floats) -> None:
        """Overwrite a response with how fast each probability falls with its price."""

    @abstractmethod
    def spread(self, *concentrations: float) -> float:
        """The user's figure for the product of distributions with these concentrations."""

    @abstractmethod
    def unit(self, concentration: float) -> float:
        """What errors in a concentration are measured against."""

    def scale(self, spread: float) -> float:
        """What errors in a spread are measured against: itself or, near 0, that of a coin toss."""
        return max(spread, self.spread(self.concentration(np.full(2, 0.5))))


class Gini(Measure):
    """φ(p) = p²/2."""

    select = Select.GINI
    barrier = 1.0

    def derivatives(self, probabilities: Floats) -> tuple[Floats, float]:
        return probabilities, 1.0

    def concentration(self, probabilities: Floats) -> float:
        return float(probabilities @ probabilities) / 2

    def respond(self, prices: Floats) -> float:
        return _fill(prices)

    def soften(self, probabilities: Floats) -> None:
        np.ceil(probabilities, out=probabilities)

    def spread(self, *concentrations: float) -> float:
        return 1 - math.prod(2 * concentration for concentration in concentrations)

    def unit(self, concentration: float) -> float:
        # On many profiles every distribution has an impurity near 1, and only Σp² tells them apart.
        return concentration / 2


class Entropy(Measure):
    """φ(p) = p·ln p."""

    select = Select.ENTROPY
    barrier = 30.0

    def derivatives(self, probabilities: Floats) -> tuple[Floats, Floats]:
        return np.log(probabilities), 1 / probabilities

    def concentration(self, probabilities: Floats) -> float:
        return _negative_entropy(probabilities)

    def respond(self, prices: Floats) -> float:
        least = float(prices.min())
        np.subtract(least, prices, out=prices)
        np.maximum(prices, -300, out=prices)  # subnormal numbers are slow
        np.exp(prices, out=prices)
        total = float(prices.sum())
        prices *= 1 / total
        return least - math.log(total)

    def soften(self, probabilities: Floats) -> None:
        """Each falls in proportion to itself."""

    def spread(self, *concentrations: float) -> float:
        return 0.0 - sum(concentrations)

    def unit(self, concentration: float) -> float:
        return 0.5


MEASURES: dict[Select, Measure] = {measure.select: measure for measure in (Gini(), Entropy())}


@kernel
def _fill(prices: Floats) -> float:
    """Water-filling: p = max(level − price, 0). Newton's method finds the level from above, in a few passes."""
    least = math.inf
    for s in range(len(prices)):
        least = min(least, prices[s])
    for s in range(len(prices)):
        prices[s] -= least
    level, wet = 1.0, len(prices) + 1
    while True:
        total, count = 0.0, 0
        for s in range(len(prices)):
            below = prices[s] < level
            total += prices[s] if below else 0.0
            count += below
        if count >= wet or count == 0:
            break
        level, wet = (1 + total) / count, count
    squares = 0.0
    for s in range(len(prices)):
        prices[s] = max(level - prices[s], 0.0)
        squares += prices[s] * prices[s]
    return least + level - squares / 2


@kernel
def _negative_entropy(probabilities: Floats) -> float:
    total = 0.0
    for probability in probabilities:
        if probability > 0:
            total += probability * math.log(probability)
    return total
