"""Learning against swapping one action for another, which leads to a CE."""

from typing import NamedTuple

import numpy as np

from hannan.games.dynamics.players import Players
from hannan.model.arrays import Floats, Ints
from hannan.online.rules import greatest_positive
from hannan.online.swap import update_swaps
from hannan.runtime.jit import subroutine
from hannan.runtime.memory import require_memory


class Memories(NamedTuple):
    """An entry for each pair of one player's actions."""

    memory: Floats
    regrets: Floats
    swaps: Floats
    pair_starts: Ints
    scratch: Floats


def blank(shape: tuple[int, ...]) -> Memories:
    pairs = [n * n for n in shape]
    require_memory(8 * (3 * sum(pairs) + max(pairs)), "concept", "keeping a swap regret for every pair of actions")
    swaps = np.repeat(1 / np.array(pairs), pairs)
    return Memories(np.zeros(len(swaps)), np.zeros(len(swaps)), swaps, np.cumsum([0, *pairs]), np.empty(max(pairs)))


@subroutine
def learn(memories: Memories, players: Players, i: int, weight: float) -> float:
    own = slice(players.starts[i], players.starts[i + 1])
    pairs = slice(memories.pair_starts[i], memories.pair_starts[i + 1])
    strategy, costs = players.strategies[own], players.costs[own]
    gain = 0.0
    for b in range(len(costs)):
        regrets = memories.regrets[pairs.start + b * len(costs) :][: len(costs)]
        for a in range(len(costs)):
            regrets[a] += weight * strategy[b] * (costs[b] - costs[a])
        gain += greatest_positive(regrets)
    memory, swaps = memories.memory[pairs], memories.swaps[pairs]
    update_swaps(players.rules[i], players.steps[i], memory, swaps, memories.scratch, strategy, costs)
    return gain
