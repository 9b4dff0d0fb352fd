"""Learning against always playing some other action, which leads to a CCE."""

from typing import NamedTuple

import numpy as np

from hannan.games.dynamics.players import Players
from hannan.model.arrays import Floats
from hannan.online.rules import EXP3, dot, draw, exp3, greatest_positive, update
from hannan.runtime.jit import subroutine


class Memories(NamedTuple):
    """An entry for each action."""

    memory: Floats
    regrets: Floats


def blank(shape: tuple[int, ...]) -> Memories:
    return Memories(np.zeros(sum(shape)), np.zeros(sum(shape)))


@subroutine
def learn(memories: Memories, players: Players, i: int, weight: float) -> float:
    own = slice(players.starts[i], players.starts[i + 1])
    strategy, played, costs = players.strategies[own], players.played[own], players.costs[own]
    memory, regrets = memories.memory[own], memories.regrets[own]
    paid = dot(played, costs)
    for a in range(len(costs)):
        regrets[a] += weight * (paid - costs[a])
    if players.rules[i] == EXP3:
        action = draw(played, 0.0)
        exp3(players.steps[i], 0.0, memory, strategy, action, costs[action], strategy[action])
    else:
        update(players.rules[i], players.steps[i], memory, strategy, costs)
    return greatest_positive(regrets)
