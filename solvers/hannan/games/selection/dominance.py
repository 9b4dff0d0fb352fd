"""Profiles that no correlated equilibrium uses, by iterated dominance.

If some other action is never worse than a recommendation, on the profiles still possible, then the recommendation
cannot be made where the other is strictly better. In auctions and markets that often leaves a handful of profiles.
"""

import numpy as np
from numpy.typing import NDArray

from hannan.core.arrays import Floats, Ints
from hannan.core.jit import kernel, subroutine
from hannan.games.options import RELATIVE_TOLERANCE
from hannan.games.task import Task

_SLICE = 5 * 10**6  # entries read between looks at the driver


def possible_profiles(task: Task, ties: Floats) -> NDArray[np.bool_]:
    """False for the profiles ruled out. A player's costs count as equal when they differ by its `ties` or less."""
    game = task.game.dense()
    possible, cursor = np.ones(game.outline.profiles, np.bool_), np.zeros(3, np.int64)
    members = np.empty(len(possible) // min((n for n in game.shape if n > 1), default=1), np.int64)
    arguments = game.flat, np.array(game.shape), game.sense.sign, ties, RELATIVE_TOLERANCE * task.units.scales + ties
    while not _eliminate(*arguments, possible, members, cursor) and task.driver.proceed("dominance"):
        pass
    return possible


@kernel
def _eliminate(
    costs: Floats, shape: Ints, sign: float, ties: Floats, margins: Floats,
    possible: NDArray[np.bool_], members: Ints, cursor: Ints,
) -> bool:  # fmt: skip
    """Go round the recommendations from `cursor`, and say whether a whole round has changed nothing."""
    player, told, unchanged = cursor[0], cursor[1], cursor[2]
    recommendations, work = 0, 0
    for actions in shape:
        recommendations += actions
    while unchanged < recommendations and work < _SLICE:
        own, actions, stride, count = costs[player], shape[player], 1, 0
        for later in range(player + 1, len(shape)):
            stride *= shape[later]
        for start in range(told * stride, len(own) if actions > 1 else 0, actions * stride):
            for profile in range(start, start + stride):
                members[count] = profile
                count += possible[profile]
        unchanged += 1
        work += len(own) // actions
        for other in range(actions):
            shift = (other - told) * stride
            read = _first_loss(own, sign, members, count, shift, ties[player]) if other != told else 0
            work += read
            if read == count and other != told:
                kept = 0
                for k in range(read):
                    profile = members[kept] = members[k]
                    possible[profile] = sign * (own[profile] - own[profile + shift]) <= margins[player]
                    kept += possible[profile]
                count, unchanged = kept, unchanged if kept == count else 0
        player, told = (player, told + 1) if told + 1 < actions else ((player + 1) % len(shape), 0)
    cursor[0], cursor[1], cursor[2] = player, told, unchanged
    return bool(unchanged >= recommendations)


@subroutine
def _first_loss(own: Floats, sign: float, members: Ints, count: int, shift: int, tie: float) -> int:
    """How many profiles pass before the switch loses. In ordered games it does so at an end, so ends go first."""
    for k in range(count):
        profile = members[k // 2 if k % 2 else count - 1 - k // 2]
        if sign * (own[profile + shift] - own[profile]) > tie:
            return k
    return count
