"""One run of the dynamics, on the driver."""

import numpy as np

from hannan.games.dynamics import external, internal
from hannan.games.dynamics.averages import Rounds
from hannan.games.dynamics.players import seat
from hannan.games.dynamics.rounds import KEPT, LATEST_SETTLED, OUTCOME, PLAYING, ROUND, TRACED, Record, play
from hannan.games.task import Task
from hannan.model.games.distributions import Mixture
from hannan.model.games.results import Trace
from hannan.model.online.algorithms import Algorithm
from hannan.model.validate import MAX_COUNT
from hannan.runtime.driver import Slice

_SLICE_WORK = 10**7
_RETRIES = 4  # halvings of the target, when rounding makes the certificate differ from the learners' own account


class Run:
    """Learners in a game. `play` can be called again, and carries on from where it stopped."""

    def __init__(self, task: Task, algorithms: tuple[Algorithm, ...], horizon: int = 1) -> None:
        self.task = task
        self.players = seat(task, algorithms, horizon)
        shape, swaps = task.game.shape, task.options.concept.has_swaps
        self.memories = (internal if swaps else external).blank(shape)
        # Roughly, the operations in a round.
        self.work: int = task.oracle.work + 20 * len(self.memories.memory) + swaps * sum(n**3 // 3 for n in shape)
        self._counts, self._total_weight = np.zeros(4, dtype=np.int64), np.zeros(1)
        self._gaps = np.empty(len(Trace.ROUNDS))
        self._marginals = np.zeros(sum(shape))
        self._retries = 0

    @property
    def rounds(self) -> int:
        return int(self._counts[ROUND])

    def play(self, stop: int | None, average: Rounds, *, latest_may_settle: bool = False) -> Mixture | None:
        """Play into `average` until round `stop`, the time limit, or the learners are within the tolerance.

        Where a single round is allowed to be the answer and is one, return it.
        """
        oracle, settles = self.task.oracle, self.task.options.stops_at_tolerance
        counts, last = self._counts, MAX_COUNT if stop is None else stop
        record = Record(
            counts, self._total_weight, self._marginals,
            np.empty((average.batch, oracle.starts[-1])), np.empty(average.batch), average.stride,
            Trace.ROUNDS, self._gaps, settles and average.stride == 1, settles and latest_may_settle,
        )  # fmt: skip

        def hand_over() -> None:
            kept, counts[KEPT] = counts[KEPT], 0
            if kept:
                average.add(record.weights[:kept], record.products[:kept])

        def advance(rounds: int) -> Slice:
            target = min(self.rounds + rounds, last)
            with oracle.sharing(self.players.played) as board:
                gap = play(board, oracle.layout, self.players, self.memories, record, target)
            if counts[KEPT] == average.batch:
                hand_over()
            return Slice(self.rounds, gap, self.settled)

        self.task.driver.run("dynamics", advance, stop, first=_SLICE_WORK // self.work)
        hand_over()
        return self.latest() if counts[OUTCOME] == LATEST_SETTLED else None

    @property
    def settled(self) -> bool:
        return bool(self._counts[OUTCOME] != PLAYING)

    def try_harder(self) -> bool:
        """After the certificate has refused settled play, aim lower. False once that is hopeless."""
        self._retries += 1
        self.players.targets[:] /= 2
        return self._retries <= _RETRIES

    def mean(self) -> Mixture:
        """The product of the average strategies, which in a constant-sum game is a Nash equilibrium."""
        return self.task.oracle.mixture(np.ones(1), self._marginals[None] / self._total_weight)

    def latest(self) -> Mixture:
        return self.task.oracle.mixture(np.ones(1), self.players.played[None].copy())

    def trace(self) -> Trace:
        traced = self._counts[TRACED]
        return Trace(Trace.ROUNDS[:traced], self._gaps[:traced])
