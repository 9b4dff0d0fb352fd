"""No swap regret from any learner: it learns which swaps to make, and play is what those swaps leave unchanged."""

from hannan.model.arrays import Floats
from hannan.online.rules import dot, update
from hannan.runtime.jit import subroutine

_LEAK = 1e-100  # every action swaps to the first at this rate, which makes the stationary distribution unique


@subroutine
def update_swaps(
    rule: int, step: float, memory: Floats, swaps: Floats, scratch: Floats, strategy: Floats, costs: Floats
) -> None:
    """One round. `memory` and `swaps` are a learner on the n² swaps, where swap b·n + a plays a in place of b."""
    n = len(strategy)
    paid = dot(strategy, costs) if step > 0 else 0.0  # keeps costs in [0, 1], which only rules with a step need
    for b in range(n):
        row = scratch[b * n :]
        for a in range(n):
            row[a] = paid + strategy[b] * (costs[a] - costs[b])
    update(rule, step, memory, swaps, scratch[: n * n])
    for swap in range(n * n):
        scratch[swap] = swaps[swap]
    _stationary(scratch, strategy)


@subroutine
def _stationary(rates: Floats, strategy: Floats) -> None:
    """The stationary distribution of a chain, by Grassmann–Taksar–Heyman elimination, which never subtracts."""
    n = len(strategy)
    for last in range(n - 1, 0, -1):
        row = rates[last * n :]
        row[0] += _LEAK
        outflow = 0.0
        for a in range(last):
            outflow += row[a]
        for b in range(last):
            earlier = rates[b * n :]
            share = earlier[last] = earlier[last] / outflow
            if share > 0:
                for a in range(last):
                    earlier[a] += share * row[a]
    strategy[0] = 1
    for last in range(1, n):
        inflow = 0.0
        for b in range(last):
            inflow += strategy[b] * rates[b * n + last]
        strategy[last] = inflow
        for a in range(last + 1):
            chance = strategy[a] / (1 + inflow)
            strategy[a] = chance if chance > _LEAK**0.5 else 0.0
