"""The two measures of spread. Solvers minimise a concentration, Σφ(p), of which each is a decreasing function."""

import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.games.options import RELATIVE_TOLERANCE, Select
from hannan.model.games.results import Objective
from hannan.runtime.jit import kernel


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    """Where `copies` is given, each probability is shared evenly among that many outcomes, which may be none."""

    select: ClassVar[Select]
    barrier: ClassVar[float]  # the total complementarity from which the interior-point method gets on best

    copies: Floats | None = None

    @abstractmethod
    def derivatives(self, probabilities: Floats) -> tuple[Floats, Floats | float]:
        """φ′, up to a constant, and φ″."""

    @abstractmethod
    def concentration(self, probabilities: Floats) -> float:
        """Σφ(p), where there are no copies."""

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

    def objective(self, factors: Sequence[Floats], bounds: Sequence[float]) -> Objective:
        """For the product of these distributions, given a lower bound on the concentration of each."""
        value = self.spread(*map(self.concentration, factors))
        return Objective(self.select.value, value, self.spread(*bounds), RELATIVE_TOLERANCE * self.scale(value))

    def _masked(self, prices: Floats) -> Floats:
        if self.copies is not None:
            np.putmask(prices, self.copies == 0, math.inf)
        return prices


class Gini(Measure):
    """φ(p) = p²/2."""

    select = Select.GINI
    barrier = 1.0

    def derivatives(self, probabilities: Floats) -> tuple[Floats, Floats | float]:
        return (probabilities, 1.0) if self.copies is None else (probabilities / self.copies, 1 / self.copies)

    def concentration(self, probabilities: Floats) -> float:
        return float(probabilities @ probabilities) / 2

    def respond(self, prices: Floats) -> float:
        return _fill(prices, float(self._masked(prices).min()), self.copies)

    def soften(self, probabilities: Floats) -> None:
        np.ceil(probabilities, out=probabilities)
        if self.copies is not None:
            probabilities *= self.copies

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
        return np.log(probabilities if self.copies is None else probabilities / self.copies), 1 / probabilities

    def concentration(self, probabilities: Floats) -> float:
        return _negative_entropy(probabilities)

    def respond(self, prices: Floats) -> float:
        least = float(self._masked(prices).min())
        np.subtract(least, prices, out=prices)
        np.maximum(prices, -300, out=prices)  # subnormal numbers are slow
        np.exp(prices, out=prices)
        if self.copies is not None:
            prices *= self.copies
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
def _fill(prices: Floats, least: float, copies: Floats | None) -> float:
    """Water-filling: p = max(level − price, 0). Newton's method finds the level from above, in a few passes."""
    for s in range(len(prices)):
        prices[s] -= least
    level, wet = 1.0, sys.maxsize
    while True:
        total, count = 0.0, 0  # a whole count is what lets this vectorise
        for s in range(len(prices)):
            below, weight = prices[s] < level, 1 if copies is None else int(copies[s])
            total += weight * prices[s] if below else 0.0
            count += below * weight
        if count >= wet or count == 0:
            break
        level, wet = (1 + total) / count, count
    squares = 0.0
    for s in range(len(prices)):
        depth = max(level - prices[s], 0.0)
        prices[s] = depth if copies is None else depth * copies[s]
        squares += depth * prices[s]
    return least + level - squares / 2


@kernel
def _negative_entropy(probabilities: Floats) -> float:
    total = 0.0
    for probability in probabilities:
        if probability > 0:
            total += probability * math.log(probability)
    return total
