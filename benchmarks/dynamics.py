"""Finding any coarse correlated equilibrium (CCE), to a given gap: the most that a player gains by deviating.

The peers are OpenSpiel's regret matching, run for as many rounds as regret matching needs to reach the gap, and
predictive RM+ written in plain NumPy. A *round* is one update of every player's strategy.
"""

import sys
import time

import numpy as np
from open_spiel.python.algorithms.regret_matching import regret_matching

from benchmarks import inputs
from benchmarks.harness import SEED, Comparison, at_most, duration, row, table, timed
from hannan import games


def solve(costs, tolerance, concept="cce"):
    result = games.solve(games.from_costs(costs), concept, tolerance=tolerance)
    assert result.status == "converged"
    return result


def predictive_rm_plus(costs, tolerance, time_limit):
    """Simultaneous updates and t² weights. It is spared the answer and the certificate. False if time runs out."""
    shape, deadline = costs.shape[1:], time.perf_counter() + time_limit
    strategies = [np.full(n, 1 / n) for n in shape]
    memories, regrets, total = [np.zeros(n) for n in shape], [np.zeros(n) for n in shape], 0
    t = 0
    while time.perf_counter() < deadline:
        t, seen = t + 1, []
        for i, own in enumerate(costs):
            for strategy in strategies[:i]:
                own = strategy @ own.reshape(len(strategy), -1)
            for strategy in strategies[:i:-1]:
                own = own.reshape(-1, len(strategy)) @ strategy
            seen.append(own)
        total += t * t
        for i, own in enumerate(seen):
            regret = strategies[i] @ own - own
            regrets[i] += t * t * regret
            memories[i] = np.maximum(memories[i] + regret, 0)
            weights = np.maximum(memories[i] + regret, 0)
            strategies[i] = weights / weights.sum() if weights.any() else np.full(shape[i], 1 / shape[i])
        if max(own.max() for own in regrets) <= tolerance * total:
            return True
    return False


def against_open_spiel(seed, budget):
    with Comparison("Any CCE, to a gap of 1e-3", "OpenSpiel `regret_matching`", 100, 15) as comparison:
        for shape in ((100, 100), (1000, 1000), (30,) * 3, (100,) * 3, (8,) * 5):
            costs = inputs.shared(inputs.opposed(shape, seed))
            rounds = games.solve(games.from_costs(costs), algorithm="rm", tolerance=1e-3).rounds
            payoffs = list(-costs)
            theirs, _ = timed(lambda: regret_matching(payoffs, iterations=rounds), budget)
            comparison.add(inputs.size(shape), theirs, timed(lambda: solve(costs, 1e-3), budget)[0])


def against_numpy(seed, budget):
    def compare(comparison, name, costs):
        costs = inputs.shared(costs)
        ours, _ = timed(lambda: solve(costs, 1e-6), budget)
        theirs, finished = timed(lambda: predictive_rm_plus(costs, 1e-6, comparison.cap(ours, 1)), budget)
        comparison.add(name, theirs, ours, capped=not finished)

    with Comparison("Any CCE, to a gap of 1e-6", "predictive RM+ in NumPy", 10, 2) as comparison:
        for shape in ((100, 100), (1000, 1000), (30,) * 3, (100,) * 3):
            compare(comparison, inputs.size(shape), inputs.opposed(shape, seed))
    with Comparison("Any CCE of other games, to a gap of 1e-6", "predictive RM+ in NumPy") as comparison:
        for family, shape in (
            (inputs.opposed, (10, 10)), (inputs.opposed, (2, 50_000)), (inputs.opposed, (3,) * 12),
            (inputs.uniform, (300, 300)), (inputs.auction, (100, 100)), (inputs.cournot, (30,) * 3),
        ):  # fmt: skip
            compare(comparison, f"{family.__name__} {inputs.size(shape)}", family(shape))


def round_time(game, rounds, **options):
    """The time that a further round takes."""
    short, long = (timed(lambda: games.solve(game, rounds=n, **options), 0.5)[0] for n in (rounds, 3 * rounds))
    return (long - short) / (2 * rounds)


def one_round(seed):
    costs = inputs.shared(inputs.opposed((200,) * 3, seed))
    flat, game = costs.reshape(-1), games.from_costs(costs)
    default, hedge = (round_time(game, 30, algorithm=algorithm) for algorithm in (None, "hedge"))
    reading, _ = timed(lambda: flat @ flat, 0.3)  # last, since BLAS's threads spin on for a while afterwards
    table("One round on 200×200×200", "Work", "Time")
    row("Reading all the costs once", duration(reading))
    row("A round of the default dynamics", duration(default))
    row("A round of `hedge`, which never drops an action", duration(hedge))
    at_most("One round of dynamics on a 200×200×200 game", default / reading, 1, "the time to read its costs once")


def compact(seed):
    table("Compact games", "Game", "Time to a gap of 1e-4", "One round")
    rounds = {}
    for name, game in {
        "100 drivers, 100 roads": inputs.road_network(100, seed),
        "1,000 drivers, 100 roads": inputs.road_network(1000, seed),
        "first price, 200 bidders × 101 bids": games.auction(
            "first-price", np.linspace(0.2, 1, 200), np.linspace(0, 1, 101)
        ),
        "all-pay, 20 bidders × 51 bids": games.auction("all-pay", np.linspace(0.3, 1, 20), np.linspace(0, 1, 51)),
    }.items():
        seconds, result = timed(lambda: games.solve(game, tolerance=1e-4), 0.2)
        assert result.status == "converged"
        rounds[name] = round_time(game, 100, algorithm="predictive-rm+")
        row(name, duration(seconds), duration(rounds[name]))
    growth = rounds["1,000 drivers, 100 roads"] / rounds["100 drivers, 100 roads"]
    at_most("One round of a congestion game with 1,000 players", growth, 12, "a round with 100")


def main(quick=False, seed=SEED):
    budget = 0.05 if quick else 0.3
    against_open_spiel(seed, budget)
    against_numpy(seed, budget)
    one_round(seed)
    compact(seed)


if __name__ == "__main__":
    main("--quick" in sys.argv)
