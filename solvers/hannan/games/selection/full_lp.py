"""The whole equilibrium LP, in units near 1. It is never written out: it is restricted to some profiles, or priced."""

import functools
import math

import numpy as np

from hannan.games.optimality import Linear
from hannan.games.pricing import Multipliers, add_prices
from hannan.games.selection.pivoting import DUAL_TOLERANCE, Problem
from hannan.games.selection.restricted_lp import Layout, Master, restrict
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Profiles
from hannan.optimize.tolerances import ILL_SCALED
from hannan.runtime.jit import kernel
from hannan.runtime.memory import count_text, require_memory

_LEEWAY = 1e-11  # a gain this small is rounding; a looser one could buy a better objective than any equilibrium has
_CARE = 1e-4
_ROOM = 1e-6

_small_layout = functools.lru_cache(32)(Layout.of)


def weighted_profiles(shape: tuple[int, ...], profiles: Ints, weights: Floats) -> Profiles:
    """An LP's solution as a distribution."""
    used = weights > 0
    return Profiles.from_flat(shape, profiles[used], weights[used] / weights[used].sum())


class FullLp:
    """A profile's reduced cost is its objective plus its gains at the latest prices. `bound` is the best proved.

    `count` profiles are possible, and `least` is their least reduced cost. The others are dominated.
    """

    def __init__(self, task: Task, goal: Linear, possible: Ints | None) -> None:
        self._game, self._goal, self._offsets = task.game.dense(), goal, task.units.offsets
        self.shape, self.correlated = self._game.shape, task.options.concept.has_swaps
        self.rows = sum(n * n if self.correlated else n for n in self.shape)
        require_memory(160 * self.rows + goal.values.nbytes, "game", f"weighing {count_text(self.rows)} deviations")
        self.layout = layout = (_small_layout if self.rows < 1000 else Layout.of)(self.shape, self.correlated)
        self.groups = len(layout.first_row) - 1
        self.artificials = self.groups * (2 if goal.epsilon else 1)

        scales = task.units.scales
        self._factors = self._game.sense.sign / scales
        self._epsilons = np.minimum(goal.epsilon, 1e14 * scales) / scales
        rounding = 2.0**-50 * np.abs(self._offsets) / scales
        leeway = np.minimum(np.maximum(_LEEWAY, rounding), 1e-14 + 0.1 * np.minimum(task.tolerances, scales) / scales)
        self.has_outliers = self._tightened = False
        self.leeway = np.append(leeway, _LEEWAY)[layout.block_of_group[layout.group_of_row]]

        self.reduced_costs = np.empty(len(goal.values))
        self._possible = possible
        self.count = len(self.reduced_costs if self._possible is None else self._possible)
        self._reset_reduced_costs()
        self.bound = self.least = -math.inf
        self.multipliers: dict[int, Multipliers] = {}  # those that prove `bound`

    def promising(self, count: int | None = None) -> Ints:
        """Up to `count` possible profiles of low reduced cost, in order; or all of them."""
        if count is None or count >= self.count:
            return np.arange(self.count) if self._possible is None else self._possible
        if self._possible is None:
            return _least_of_stretches(self.reduced_costs, count)
        return self._possible[_least_of_stretches(self.reduced_costs[self._possible], count)]

    def restricted(self, profiles: Ints, penalty: float, perturbed: bool) -> tuple[Master, Problem]:
        """The LP over some profiles. A `perturbed` one allows each deviation its own slight gain, to break ties."""
        master = restrict(self._game.flat, self._factors, self._offsets, self.layout, profiles, self.artificials)
        costs = np.zeros(self.artificials + len(profiles))
        costs[: self.groups] = penalty
        costs[self.artificials :] = (self._goal.values[profiles] - self._goal.offset) * self._goal.factor
        costs -= 2 * DUAL_TOLERANCE * np.abs(costs)  # so that no huge profile's reduced cost ends below the optimum
        room = _ROOM * (1 + np.arange(self.rows) * math.pi % 1) if perturbed else np.zeros(self.rows)
        self.has_outliers |= bool(master.magnitudes.max() > ILL_SCALED)
        return master, Problem(costs, np.concatenate([room, [1], self._epsilons]), self.leeway)

    def tighten(self) -> bool:
        """Beside outliers, tiny probabilities matter. Says whether that has cut the leeway, which it does once."""
        if not self.has_outliers or self._tightened:
            return False
        self.leeway, self._tightened = self.leeway * _CARE, True
        return True

    def by_player(self, prices: Floats) -> dict[int, Multipliers]:
        ends = self.layout.first_row[self.layout.first_group[:-1]].tolist()
        return {i: Multipliers.of(prices[ends[i] : ends[i + 1]].reshape(-1, n)) for i, n in enumerate(self.shape)}

    def price(self, multipliers: dict[int, Multipliers]) -> float:
        """Compute the reduced costs, improve `bound`, and return the most that a gap of epsilon can take off any."""
        self._reset_reduced_costs()
        spent = 0.0
        for player, own in multipliers.items():
            add_prices(
                self._game, player, own._replace(values=own.values.real * self._factors[player]), self.reduced_costs
            )
            if self._goal.epsilon:
                spent += float(self._epsilons[player] * np.bincount(own.told + 1, own.values.real).max(initial=0))
        self.least = float((self.reduced_costs if self._possible is None else self.reduced_costs[self._possible]).min())
        if self.least - spent > self.bound:
            self.bound, self.multipliers = self.least - spent, multipliers
        return spent

    def _reset_reduced_costs(self) -> None:
        np.subtract(self._goal.values, self._goal.offset, out=self.reduced_costs)
        self.reduced_costs *= self._goal.factor


def _least_of_stretches(reduced_costs: Floats, count: int) -> Ints:
    """The cheapest profile in each of `count` stretches. Unlike the cheapest overall, they don't crowd together."""
    least = np.empty(count, np.int64)
    _find_least(reduced_costs, least)
    return least


@kernel
def _find_least(reduced_costs: Floats, least: Ints) -> None:
    for k in range(len(least)):
        first = len(reduced_costs) * k // len(least)
        stretch = reduced_costs[first : len(reduced_costs) * (k + 1) // len(least)]
        best, lowest = 0, stretch[0]
        for s in range(len(stretch)):
            if stretch[s] < lowest:
                best, lowest = s, stretch[s]
        least[k] = first + best
