"""Expected costs and their slopes in the strategies, which Newton's method needs. Costs are in ordinary differences."""

import math
from typing import NamedTuple

import numpy as np

from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import inlined, subroutine
from hannan.runtime.memory import require_memory

_BATCH_ENTRIES = 2**18


class Tables(NamedTuple):
    """A dense game, in which each player's own action runs fastest. Averaging out another's then adds whole blocks."""

    costs: Floats
    starts: Ints
    scratch: Floats

    @classmethod
    def of(cls, task: Task, is_steep: bool) -> "Tables":
        game, (offsets, scales, _) = task.game.dense(), task.units
        players, room = range(len(game.shape)), 2 * (1 + game.shape.count(1)) * math.prod(game.shape)
        require_memory(game.array.nbytes + 8 * room, "game", "following its logit branch")
        costs = np.empty(game.flat.shape)
        for i in players:
            own = game.array[i].transpose([*players[:i], *players[i + 1 :], i])
            # What a player cannot affect changes no equilibrium, and where it is huge it would drown the rest.
            best = (own.min if game.sense.sign > 0 else own.max)(-1)[..., None] if is_steep else offsets[i]
            np.subtract(own, best, out=costs[i].reshape(own.shape))
        costs *= game.sense.sign / scales[:, None]
        return cls(costs, np.cumsum((0, *game.shape)), np.empty(room))


@subroutine
def differentiate(game: Tables, strategies: Floats, costs: Floats, slopes: Floats) -> None:
    """Fill in every action's cost and, in the row of each action that is played, the others' costs against it."""
    starts, players = game.starts, len(game.costs)
    for i in range(players):
        table, spare = game.costs[i], game.scratch
        for j in range(players):
            if j != i:
                size = len(table) // (starts[j + 1] - starts[j])
                for action in range(starts[j], starts[j + 1]):
                    if strategies[action] > 0:
                        block, free = table[(action - starts[j]) * size :][:size], spare
                        for k in range(j + 1, players):
                            if k != i:
                                block, free = _averaged(block, strategies[starts[k] : starts[k + 1]], free)
                        row = slopes[action, starts[i] :]
                        for own in range(len(block)):
                            row[own] = block[own]
                table, spare = _averaged(table, strategies[starts[j] : starts[j + 1]], spare)
        for own in range(len(table)):
            costs[starts[i] + own] = table[own]


@inlined
def _averaged(table: Floats, strategy: Floats, room: Floats) -> tuple[Floats, Floats]:
    """The table with its first axis averaged out, at the start of `room`, and the rest of the room."""
    size = len(table) // len(strategy)
    mean, held = room[:size], -1
    for entry in range(size):
        mean[entry] = 0
    for action in range(len(strategy)):
        if strategy[action] > 0 and held < 0:
            held = action
        elif strategy[action] > 0:  # two blocks at a time halve the writes
            first, second, p, q = table[held * size :], table[action * size :], strategy[held], strategy[action]
            for entry in range(size):
                mean[entry] += p * first[entry] + q * second[entry]
            held = -1
    if held >= 0:
        first, p = table[held * size :], strategy[held]
        for entry in range(size):
            mean[entry] += p * first[entry]
    return mean, room[size:]


class Costs:
    """Any game through its oracle, with all players' actions end to end."""

    def __init__(self, task: Task) -> None:
        self._oracle, self._firsts, shape = task.oracle, task.oracle.starts[:-1], task.game.shape
        self.players, self.owners = len(shape), np.arange(len(shape)).repeat(shape)
        self.places = np.arange(len(self.owners))  # where each of the game's actions is in a vector of strategies
        self.allowed = task.tolerances / task.units.scales
        self.factors = (task.game.sense.sign / task.units.scales)[self.owners]
        self._offsets = (task.units.offsets - task.oracle.offsets)[self.owners]
        self._known, self._slopes = np.empty(0, np.int64), np.empty((0, len(self.owners)))

    def normalised(self, x: Floats) -> Floats:
        return np.asarray(x / np.add.reduceat(x, self._firsts)[self.owners])

    def costs(self, x: Floats) -> Floats:
        return np.asarray((self._oracle.values(x[None])[0] - self._offsets) * self.factors)

    def excess(self, x: Floats) -> Floats:
        """What each action costs beyond a best reply."""
        costs = self.costs(x)
        return np.asarray(costs - np.minimum.reduceat(costs, self._firsts)[self.owners])

    def error(self, x: Floats) -> float:
        """The largest of the players' gaps, each as a multiple of its tolerance."""
        return float((np.add.reduceat(x * self.excess(x), self._firsts) / self.allowed).max())

    def slopes(self, x: Floats, used: Ints, afresh: bool = False) -> Floats:
        """Row k says how every cost changes as action `used[k]` gains weight.

        With two players, only what all of a player's rows share varies, so they are kept unless wanted `afresh`.
        """
        if self.players == 2 and not afresh and np.isin(used, self._known).all():
            return self._slopes[np.searchsorted(self._known, used)]
        self._known, self._slopes, base = used, np.empty((len(used), len(x))), self._oracle.values(x[None])
        for rows in np.array_split(np.arange(len(used)), 1 + len(used) * len(x) // _BATCH_ENTRIES):
            products = np.where(self.owners[used[rows], None] == self.owners, 0, x)
            products[np.arange(len(rows)), used[rows]] = 1
            self._slopes[rows] = (self._oracle.values(products) - base) * self.factors
        return self._slopes
