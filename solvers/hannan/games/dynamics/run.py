"""One run of the dynamics: in each round everyone chooses at once, sees each action's expected cost, and learns."""

from typing import NamedTuple

import numpy as np

from hannan.games.dynamics import external, internal
from hannan.games.dynamics.averages import Rounds
from hannan.games.dynamics.history import Recorder
from hannan.games.dynamics.players import Players, new_players, starting_memory
from hannan.games.oracle import Layout, evaluate
from hannan.games.task import Task
from hannan.model.arrays import Floats, Ints
from hannan.model.games.distributions import Mixture
from hannan.model.games.results import Trace
from hannan.model.online.options import Algorithm
from hannan.model.validate import MAX_COUNT
from hannan.online.rules import EXP3, dot, draw
from hannan.runtime.driver import Slice
from hannan.runtime.jit import by_module, kernel, subroutine
from hannan.runtime.random import subkey, uniform

Memories = external.Memories | internal.Memories

PLAYING, AVERAGE_SETTLED, LATEST_SETTLED = range(3)
ROUND, KEPT, TRACED, OUTCOME = range(4)
_SLICE_WORK = 10**7
_RETRIES = 4  # halvings of the target, when rounding makes the certificate differ from the learners' own account


class Record(NamedTuple):
    """Where the rounds go: every `stride`-th is kept with its weight, until the caller empties the rows."""

    counts: Ints  # indexed by ROUND, KEPT, TRACED and OUTCOME
    total_weight: Floats
    marginals: Floats  # the weighted sum of every round's strategies
    products: Floats
    weights: Floats
    stride: int
    trace_rounds: Ints  # the rounds to trace
    trace_gaps: Floats
    average_may_settle: bool
    latest_may_settle: bool


@kernel
def play(board: Ints, game: Layout, players: Players, memories: Memories, record: Record, stop: int) -> float:
    """Play until round `stop`, a full record or contentment, and return the gap of the average in the game's units."""
    counts, starts = record.counts, players.starts
    gap = 0.0
    counts[OUTCOME] = PLAYING
    while counts[ROUND] < stop and counts[KEPT] < len(record.weights) and counts[OUTCOME] == PLAYING:
        counts[ROUND] += 1
        weight = 1.0
        for _ in range(players.averaging):
            weight *= counts[ROUND]
        record.total_weight[0] += weight
        _choose(players, counts[ROUND])
        for a in range(len(players.played)):
            record.marginals[a] += weight * players.played[a]
        evaluate(board, game, players.played, players.costs)

        gap, average_settled, latest_settled = 0.0, record.average_may_settle, record.latest_may_settle
        for i in range(len(players.rules)):
            played, costs = players.played[starts[i] : starts[i + 1]], players.costs[starts[i] : starts[i + 1]]
            for a in range(len(costs)):
                costs[a] = players.factors[i] * costs[a] + players.shifts[i]
            latest_settled = latest_settled and _none_below(costs, dot(played, costs) - players.targets[i])
            gain = learn(memories, players, i, weight) / record.total_weight[0]
            average_settled = average_settled and gain <= players.targets[i]
            gap = max(gap, gain / abs(players.factors[i]))

        if counts[ROUND] % record.stride == 0:
            record.weights[counts[KEPT]] = weight
            for a in range(len(players.played)):
                record.products[counts[KEPT], a] = players.played[a]
            counts[KEPT] += 1
        if counts[ROUND] == record.trace_rounds[counts[TRACED]]:
            record.trace_gaps[counts[TRACED]] = gap
            counts[TRACED] += 1
        counts[OUTCOME] = LATEST_SETTLED if latest_settled else AVERAGE_SETTLED if average_settled else PLAYING
    return gap


@by_module
def learn(memories: Memories, players: Players, i: int, weight: float) -> float:
    """Add the round to player i's regrets with this weight, update its strategy, and return its total gain."""
    raise NotImplementedError


@subroutine
def _choose(players: Players, round_number: int) -> None:
    for a in range(len(players.played)):
        players.played[a] = players.strategies[a]
    for i in range(len(players.rules)):
        if players.rules[i] == EXP3:
            played = players.played[players.starts[i] : players.starts[i + 1]]
            action = draw(played, uniform(subkey(players.seed, i), round_number))
            for a in range(len(played)):
                played[a] = a == action


@subroutine
def _none_below(costs: Floats, level: float) -> bool:
    below = 0
    for a in range(len(costs)):
        below += costs[a] < level
    return below == 0


class Run:
    """Learners in a game. `play` can be called again, and carries on from where it stopped."""

    def __init__(self, task: Task, algorithms: tuple[Algorithm, ...], horizon: int = 1) -> None:
        self.task = task
        self.players = new_players(task, algorithms, horizon)
        shape, swaps = task.game.shape, task.options.concept.has_swaps
        self.memories = (internal if swaps else external).blank(shape)
        if task.steering.start is not None:
            self.memories.memory[:] = starting_memory(task, algorithms, self.players)
        # Roughly, the operations in a round.
        self.work: int = task.oracle.work + 20 * len(self.memories.memory) + swaps * sum(n**3 // 3 for n in shape)
        self._counts, self._total_weight = np.zeros(4, dtype=np.int64), np.zeros(1)
        self._gaps = np.empty(len(Trace.ROUNDS))
        self._marginals = np.zeros(sum(shape))
        self._retries = 0

    @property
    def rounds(self) -> int:
        return int(self._counts[ROUND])

    def play(
        self, stop: int | None, average: Rounds, *, latest_may_settle: bool = False, recorder: Recorder | None = None
    ) -> Mixture | None:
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
                while True:
                    pause = min(recorder.note(self.rounds, self.players.strategies), target) if recorder else target
                    gap = play(board, oracle.layout, self.players, self.memories, record, pause)
                    if self.rounds == target or self.settled or counts[KEPT] == average.batch:
                        break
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
