"""The whole equilibrium LP, in units near 1. It is never written out: it is restricted to some profiles, or priced."""

import math
from typing import NamedTuple

import numpy as np

from hannan.core.arrays import Floats, Ints
from hannan.core.memory import count_text, require_memory
from hannan.games.options import Concept
from hannan.games.selection.master import Layout, Master, restrict
from hannan.games.selection.pivoting import Problem
from hannan.games.selection.pricing import add_priced_gains
from hannan.games.task import Task

_LEEWAY = 1e-11  # a gain this small is rounding; a looser one could buy a better objective than any equilibrium has
_ROOM = 1e-6


class Goal(NamedTuple):
    """To minimise the mean of (values − offset)·factor over the distributions whose gap is at most `epsilon`."""

    values: Floats
    offset: float
    factor: float
    epsilon: float = 0.0


class Program:
    """`worth` is each profile's objective plus its gains at the latest prices. `bound` is the best proved."""

    def __init__(self, task: Task, goal: Goal) -> None:
        self._game, self._goal, self._offsets = task.game.dense(), goal, task.units.offsets
        self.shape, self.correlated = self._game.shape, task.options.concept is Concept.CE
        self.rows = sum(n * n if self.correlated else n for n in self.shape)
        require_memory(160 * self.rows + goal.values.nbytes, "game", f"weighing {count_text(self.rows)} deviations")
        self.layout = layout = Layout.of(self.shape, self.correlated)
        self.groups = len(layout.first_row) - 1
        self.excuses = self.groups * (2 if goal.epsilon else 1)

        scales = task.units.scales
        self._factors = self._game.sense.sign / scales
        self._epsilons = np.minimum(goal.epsilon, 1e14 * scales) / scales
        rounding = 2.0**-50 * np.abs(self._offsets) / scales
        leeway = np.minimum(np.maximum(_LEEWAY, rounding), 1e-14 + 0.1 * np.minimum(task.tolerances, scales) / scales)
        self.leeway = np.append(leeway, _LEEWAY)[layout.block_of_group[layout.group_of_row]]

        self.worth = np.empty(len(goal.values))
        self._reset_worth()
        self.bound = -math.inf

    def restricted(self, profiles: Ints, penalty: float, roomy: bool) -> tuple[Master, Problem]:
        """The LP over some profiles. A `roomy` one allows each deviation its own slight gain, to break ties."""
        master = restrict(self._game.flat, self._factors, self._offsets, self.layout, profiles, self.excuses)
        costs = np.zeros(self.excuses + len(profiles))
        costs[: self.groups] = penalty
        costs[self.excuses :] = (self._goal.values[profiles] - self._goal.offset) * self._goal.factor
        costs -= 1e-14 * np.abs(costs)  # so that a huge profile's rounded worth doesn't fall below the optimum
        room = _ROOM * (1 + np.arange(self.rows) * math.pi % 1) if roomy else np.zeros(self.rows)
        return master, Problem(costs, np.concatenate([room, [1], self._epsilons]), self.leeway)

    def price(self, prices: Floats) -> float:
        """Compute `worth`, improve `bound`, and return the most that a gap of epsilon can take off any worth."""
        self._reset_worth()
        layout, spent = self.layout, 0.0
        ends = layout.first_row[layout.first_group[:-1]].tolist()
        for player, actions in enumerate(self.shape):
            own = prices[ends[player] : ends[player + 1]].reshape(-1, actions)
            add_priced_gains(self._game, player, own * self._factors[player], self.worth)
            if self._goal.epsilon:
                spent += float(self._epsilons[player] * own.sum(axis=1).max())
        self.bound = max(self.bound, float(self.worth.min()) - spent)
        return spent

    def _reset_worth(self) -> None:
        np.subtract(self._goal.values, self._goal.offset, out=self.worth)
        self.worth *= self._goal.factor
