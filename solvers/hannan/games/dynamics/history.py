"""The strategies of evenly spaced rounds, in a size that doesn't grow with the rounds."""

import numpy as np

from hannan.games.oracle import Oracle
from hannan.model.arrays import Floats
from hannan.model.games.results import History

_MOST_ROUNDS, _LEAST_ROUNDS, _ENTRIES = 2000, 16, 2**21


class Recorder:
    """Keeps rounds 1, 1 + stride, … and the `last`. When it is full, every other one goes and the stride doubles."""

    def __init__(self, oracle: Oracle, last: int | None) -> None:
        self._oracle, self._last, self._stride = oracle, last, 1
        self._room = int(np.clip(_ENTRIES // oracle.starts[-1], _LEAST_ROUNDS, _MOST_ROUNDS))
        self._kept: dict[int, Floats] = {}

    def note(self, done: int, strategies: Floats) -> int:
        """See the strategies for the round after `done`, and say after how many rounds to come back."""
        if done % self._stride == 0 or done + 1 == self._last:
            self.keep(done + 1, strategies)
        due = done - done % self._stride + self._stride
        return min(due, self._last - 1) if self._last and done + 1 < self._last else due

    def keep(self, number: int, strategies: Floats) -> None:
        if len(self._kept) == self._room and number not in self._kept:
            self._kept, self._stride = dict(list(self._kept.items())[::2]), 2 * self._stride
        self._kept[number] = strategies.copy()

    def history(self) -> History:
        return History(np.array(list(self._kept)), self._oracle.split(np.array(list(self._kept.values()))))
