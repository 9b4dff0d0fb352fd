"""The compiled rounds of play: everyone chooses at once, sees each action's expected cost, and learns."""

from typing import NamedTuple

from hannan.games.dynamics import external, internal
from hannan.games.dynamics.players import Players
from hannan.games.oracle import Layout, evaluate
from hannan.model.arrays import Floats, Ints
from hannan.online.rules import EXP3, dot, draw
from hannan.runtime.jit import by_module, kernel, subroutine
from hannan.runtime.random import subkey, uniform

Memories = external.Memories | internal.Memories

PLAYING, AVERAGE_SETTLED, LATEST_SETTLED = range(3)
ROUND, KEPT, TRACED, OUTCOME = range(4)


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
