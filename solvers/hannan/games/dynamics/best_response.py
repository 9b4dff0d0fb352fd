"""A finish for games with a pure equilibrium, such as congestion games: the least content players switch action.

As many switch at once as keeps the total gain falling. At one a round, this ends in any potential game.
"""

import numpy as np

from hannan.games.task import Task
from hannan.model.arrays import Floats
from hannan.model.games.distributions import Mixture
from hannan.runtime.driver import Slice


def best_responses(task: Task, strategies: Floats, patience: int) -> Mixture:
    """The best product on the way from `strategies`, giving up after `patience` rounds with none better."""
    oracle, sign, shape = task.oracle, task.game.sense.sign, task.game.shape
    firsts, owners = oracle.starts[:-1], np.repeat(np.arange(len(shape)), shape)
    current, best = strategies.copy(), strategies
    movers, last_total, least_total, idle, done = len(shape) / 2, np.inf, np.inf, 0, 0

    def advance(_: int) -> Slice:
        nonlocal best, movers, last_total, least_total, idle, done
        costs = sign * oracle.values(current[None])[0]
        costs -= np.minimum.reduceat(costs, firsts)[owners]
        gains = np.add.reduceat(current * costs, firsts)
        tempted = np.flatnonzero(gains > task.tolerances / 2)
        scaled = gains[tempted] / task.units.scales[tempted]
        total = scaled.sum()
        idle, done = idle + 1, done + 1
        if total < least_total:
            best, least_total, idle = current.copy(), total, 0
        movers = max(1, min(len(tempted), movers * 1.25) if total < last_total else movers / 2)
        last_total = total
        moving = tempted[np.argsort(-scaled, kind="stable")[: int(movers)]]
        replies = np.flatnonzero(costs == 0)
        is_moving = np.zeros(len(shape), dtype=np.bool_)
        is_moving[moving] = True
        current[is_moving[owners]] = 0
        current[replies[np.searchsorted(replies, firsts[moving])]] = 1
        return Slice(done, float(gains.max()), not len(tempted) or idle >= patience)

    task.driver.run("best-response", advance)
    return oracle.mixture(np.ones(1), best[None])
