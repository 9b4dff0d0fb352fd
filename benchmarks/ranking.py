"""Ranking 59 and 500 agents: from a table beside OpenSpiel's Nash averaging, and from a log with its bootstrap."""

import sys

import numpy as np

from benchmarks.harness import SEED, Comparison, duration, row, table, timed
from hannan import ranking


def win_rates(agents, cycles, seed=SEED):
    """Each agent has a strength, and each pair a random edge of size `cycles` that no strength explains."""
    random = np.random.default_rng(seed)
    strengths, edges = random.standard_normal(agents), random.standard_normal((agents, agents))
    return 1 / (1 + np.exp(strengths - strengths[:, None] + cycles * (edges - edges.T)))


def matches(agents, count, seed=SEED):
    """Random pairs, of whose matches a fifth are ties."""
    random = np.random.default_rng(seed)
    first = random.integers(agents, size=count)
    second = (first + random.integers(1, agents, size=count)) % agents
    won = random.random(count) < win_rates(agents, 0.3)[first, second]
    shares = np.where(random.random(count) < 0.2, 0.5, won)
    return [(f"agent {i}", f"agent {j}", share) for i, j, share in zip(first, second, shares.tolist(), strict=True)]


def ranked(results, **options):
    result = ranking.rank(results, **options)
    assert result.status == "converged"
    return result


def nash_averaging(rates):
    import pyspiel
    from open_spiel.python.algorithms import nash_averaging

    advantages = (rates - rates.T) / 2
    return nash_averaging.nash_averaging(pyspiel.create_matrix_game(advantages, -advantages))[1].ravel()


def tables(sizes):
    nash_averaging(win_rates(4, 1))
    with Comparison("Ranking from a table of win rates", "OpenSpiel") as comparison:
        for agents in sizes:
            for name, cycles in (("mostly ordered", 0.3), ("mostly cyclic", 5)):
                rates = win_rates(agents, cycles)
                ours, result = timed(lambda: ranked(ranking.from_win_rates(rates)), 0.3)
                theirs, ratings = timed(lambda: nash_averaging(rates), 0.3)
                weights = np.array([result[str(i + 1)].weight for i in range(agents)])
                assert (rates @ weights).max() - 0.5 < 1e-9
                # OpenSpiel's weights dip just below 0, which moves its ratings by far more.
                assert np.abs(rates @ weights - 0.5 - ratings).max() < 1e-2
                comparison.add(f"{agents} agents, {name}", theirs, ours)


def logs(sizes):
    table("Ranking from a match log", "Input", "Ratings alone", "With 200 resamples")
    for agents, count in sizes:
        log = ranking.from_matches(matches(agents, count))
        times = [timed(lambda: ranked(log, resamples=n), 0.3)[0] for n in (0, 200)]
        row(f"{agents} agents, {count:,} matches", *map(duration, times))


def main(quick=False):
    tables([59] if quick else [59, 500])
    logs([(59, 9_000), *[(500, 1_000_000)] * (not quick)])


if __name__ == "__main__":
    main("--quick" in sys.argv)
