"""The Lagrange game of an instance, and how its strategies become an arm distribution and prices.

With r an arm's reward and A its use of a budget as a multiple of that budget's share of a round, the arm player earns
r + 1 − A. The value of the game is OPT_LP a round. Three changes keep every entry near 1, whatever the units:

- Rewards are measured against a bound on OPT_LP, which is all that the resource player needs to outweigh them.
- Each row plays its arm at a *pace*: only in a share of the rounds, if the arm would soon drain a budget.
- Slow arms then need more than the horizon between them, so every pace is doubled, and time becomes a resource.
"""

from dataclasses import dataclass

import numpy as np

from hannan.games.minimax.highs import sparse_entries
from hannan.model.arrays import Floats, Ints, read_only
from hannan.model.bwk.instance import Instance
from hannan.optimize.highs import Nonzeros
from hannan.runtime.jit import kernel

_ROUNDING = 2.0**-51


@dataclass(frozen=True, eq=False)
class LagrangeGame:
    """Rows are the arms and then the null arm. Columns are the resources, time, and no resource at all.

    Entries are what the arm player pays, plus 1. `floor` is the total reward of the best fixed arm.
    """

    instance: Instance
    rates: Floats  # T/B, or 0 for an empty budget
    paces: Floats  # 0 for an arm that earns nothing or uses an empty budget
    rewards: Floats  # of each row
    unit: float
    floor: float

    @classmethod
    def of(cls, instance: Instance) -> "LagrangeGame":
        horizon, resources = float(instance.horizon), len(instance.budgets)
        with np.errstate(divide="ignore", over="ignore"):
            rates = horizon / instance.budgets
        drains = np.empty(len(instance.rewards))
        _drains(read_only(instance.consumption), rates, drains)
        earnings = np.where(drains < np.inf, np.maximum(instance.rewards, 0), 0)
        paces = np.where(earnings > 0, 2 / np.maximum(drains / max(resources, 1), 1), 0)
        # A basic solution mixes at most d + 1 arms, and none of them earns more than it would alone.
        alone = float((earnings / drains).max())
        scale = min(float(earnings.max()), (resources + 1) * alone)
        return cls(
            instance,
            np.where(rates < np.inf, rates, 0),
            np.append(paces, 0),
            np.append(paces * earnings / (scale or 1), 0),
            horizon * scale,
            horizon * alone,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.paces), len(self.rates) + 2

    def block(self, rows: Ints, columns: Ints) -> Floats:
        paces = self.paces[rows]
        entries = np.empty((len(rows), self.shape[1]))
        consumption = self.instance.consumption.take(rows, axis=0, mode="clip")  # the null arm's pace cancels its row
        entries[:, :-2] = consumption * paces[:, None] * self.rates
        entries[:, -2], entries[:, -1] = paces, 1
        entries -= self.rewards[rows, None]
        return entries if len(columns) == self.shape[1] else entries.take(columns, axis=1)

    def row_costs(self, y: Floats) -> Floats:
        costs = np.zeros(len(self.paces))
        costs[:-1] = self.instance.consumption @ (y[:-2] * self.rates) + y[-2]
        result: Floats = self.paces * costs + (y[-1] - self.rewards)
        return result

    def column_payoffs(self, x: Floats) -> Floats:
        shares = self.shares(x)
        result: Floats = np.append(mean_use(self.instance, shares) * self.rates, (shares.sum(), 1)) - x @ self.rewards
        return result

    def sparse(self) -> tuple[Nonzeros, Floats] | None:
        if not (used := sparse_entries(self.instance.consumption)):
            return None
        rows, time = np.arange(len(self.paces)), len(self.rates)
        entries = Nonzeros(
            np.concatenate([used.rows, rows, rows]),
            np.append(used.columns, np.repeat([time, time + 1], len(rows))),
            np.concatenate(
                [used.values * self.paces[used.rows] * self.rates[used.columns], self.paces, np.ones(len(rows))]
            ),
        )
        return entries, -self.rewards

    def shares(self, x: Floats) -> Floats:
        """The share of the rounds in which the arm player's strategy pulls each arm."""
        return (x * self.paces)[:-1]

    def prices(self, y: Floats) -> Floats:
        """The resource player's strategy in reward per unit of each budget."""
        instance, scale = self.instance, self.unit / self.instance.horizon
        prices: Floats = scale * y[:-2] * self.rates
        # A slow arm's small advantage in the game is a large one at full pace, and the game never sees an arm that uses
        # an empty budget. Raising the price of what such an arm runs out of removes its advantage at little or no cost.
        slow = np.flatnonzero((self.paces[:-1] < 2) & (instance.rewards > 0))
        if len(slow):
            rewards, consumption = instance.rewards[slow], instance.consumption[slow]
            excess = rewards * (1 + _ROUNDING * self.shape[1]) - consumption @ prices - scale * y[-2]
            excess, consumption = excess[excess > 0], consumption[excess > 0]
            with np.errstate(over="ignore"):
                scarcest = np.where((consumption > 0) & (self.rates == 0), np.inf, consumption * self.rates).argmax(1)
                rises = np.zeros(len(prices))
                np.maximum.at(rises, scarcest, excess / consumption[np.arange(len(excess)), scarcest])
            prices += rises
        return prices


def mean_use(instance: Instance, shares: Floats) -> Floats:
    """What a round uses of each resource, with the arms in these shares."""
    arms = np.flatnonzero(shares)
    return shares @ instance.consumption if 4 * len(arms) > len(shares) else shares[arms] @ instance.consumption[arms]


@kernel
def _drains(consumption: Floats, rates: Floats, drains: Floats) -> None:
    """How many times over each arm, pulled in every round, would use up its scarcest resource, counting time."""
    for arm in range(len(drains)):
        used, drain = consumption[arm], 1.0
        for resource in range(len(rates)):
            if used[resource] * rates[resource] > drain:  # never so for 0·∞
                drain = used[resource] * rates[resource]
        drains[arm] = drain
