"""Players who are alike have an equilibrium in which they play alike (Nash, 1951), which is far easier to find."""

import numpy as np

from hannan.games.nash.slopes import Costs
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE

_REFINEMENTS = 8


def alike_players(task: Task) -> Ints | None:
    """Number the classes of players whose costs are the same whenever each class plays alike.

    None if all who have a choice differ. Unlike a crowd's groups, they include bidders whose values differ by rounding,
    and the players of a table.
    """
    shape, firsts, random = np.array(task.game.shape), task.oracle.starts[:-1], np.random.default_rng(0)
    owners, classes = np.arange(len(shape)).repeat(shape), np.unique(shape, return_inverse=True)[1]
    actions, tie = np.arange(len(owners)) - firsts[owners], 1e-3 * RELATIVE_TOLERANCE * task.units.scales.min()
    for _ in range(_REFINEMENTS):
        x, probe = random.random((2, classes.max() + 1, shape.max()))[:, classes[owners], actions]
        x, probe = (each / np.add.reduceat(each, firsts)[owners] for each in (x**8, probe))
        keys = np.add.reduceat((probe - x) * task.oracle.values(x[None])[0], firsts)
        order, finer = np.lexsort((keys, classes)), np.zeros_like(classes)
        finer[order[1:]] = ((np.diff(keys[order]) > tie) | (np.diff(classes[order]) > 0)).cumsum()
        if finer.max() in (classes.max(), len(shape) - 1):
            return finer if (np.bincount(finer[shape > 1]) > 1).any() else None
        classes = finer
    return None


class SharedCosts(Costs):
    """Costs where the players of each class play one strategy. Each class counts as its first player."""

    def __init__(self, task: Task, classes: Ints) -> None:
        self._whole, shape = Costs(task), np.array(task.game.shape)
        _, firsts, sizes = np.unique(classes, return_index=True, return_counts=True)
        self.players, self.owners = len(firsts), np.arange(len(firsts)).repeat(shape[firsts])
        self._firsts, self.allowed = shape[firsts].cumsum() - shape[firsts], self._whole.allowed[firsts]
        self.places = np.arange(shape.sum()) + (self._firsts[classes] - task.oracle.starts[:-1]).repeat(shape)
        self._kept, self._sizes = np.unique(self.places, return_index=True)[1], sizes[self.owners]

    def costs(self, x: Floats) -> Floats:
        return self._whole.costs(x[self.places])[self._kept]

    def error(self, x: Floats) -> float:
        return self._whole.error(x[self.places])

    def slopes(self, x: Floats, used: Ints, afresh: bool = False) -> Floats:
        """What a class does to one player follows, by symmetry, from what one of the class does to that player's."""
        factors = self._whole.factors
        each = self._whole.slopes(x[self.places], self._kept[used], afresh=True) / factors
        summed = np.array([np.bincount(self.places, row) for row in each]).reshape(len(used), len(x))
        return np.asarray(summed * self._sizes[used, None] * (factors[self._kept] / self._sizes))
