"""How near rankings come to the truth, beside the Bradley–Terry model, and their speed beside OpenSpiel and polars.

A *world* is a random table of true win rates among 40 agents, from which a match log is drawn. In an *ordered*
world, each agent has one strength, as Bradley–Terry assumes. A *cyclic* world adds styles that beat each other in a
circle, like rock, paper and scissors. The true ratings come from the equilibrium of the true win rates. "400
pairings × 5" means that 400 random pairs each play 5 matches.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.optimize import linprog, minimize
from scipy.special import expit, log_expit, logit
from scipy.stats import kendalltau

from benchmarks.harness import SEED, Comparison, at_most, duration, multiple, row, table, target, timed
from hannan import ranking

AGENTS = 40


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


def world(random, cyclic, agents=AGENTS):
    """True win rates: strengths from normal(0, 0.7) and, if it is `cyclic`, (uᵢvⱼ − vᵢuⱼ)/2 more in the logit."""
    strengths, (u, v) = random.normal(0, 0.7, agents), random.standard_normal((2, agents))
    return expit(strengths[:, None] - strengths + cyclic * (np.outer(u, v) - np.outer(v, u)) / 2)


def true_mixture(rates):
    """The equilibrium that HiGHS finds."""
    n = len(rates)
    return linprog(np.zeros(n), rates - 0.5, np.zeros(n), np.ones((1, n)), [1]).x


def true_ratings(rates):
    """Those of the equilibrium's support are exactly 0."""
    return ((rates - 0.5) @ true_mixture(rates)).round(9)


def played(random, rates, pairs, times=1):
    """A log in which this many random pairs each meet so many `times`."""
    first = random.integers(len(rates), size=pairs).repeat(times)
    second = (first + random.integers(1, len(rates), size=pairs).repeat(times)) % len(rates)
    won = random.random(len(first)) < rates[first, second]
    return ranking.match_log(list(map(str, range(len(rates)))), first, second, won)


def bradley_terry(log):
    """Maximum-likelihood strengths, with the first at 0."""
    n = len(log.agents)
    wins = np.zeros((n, n))
    np.add.at(wins, (log.first, log.second), log.shares)
    np.add.at(wins, (log.second, log.first), 1 - log.shares)

    def loss(strengths):
        leads = strengths[:, None] - strengths
        upsets = wins * expit(-leads)
        return -(wins * log_expit(leads)).sum(), upsets.sum(axis=0) - upsets.sum(axis=1)

    strengths = minimize(loss, np.zeros(n), jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
    return strengths - strengths[0]


def by_agent(result, field):
    return np.array([getattr(s, field) for s in sorted(result.ranking, key=lambda s: int(s.name))])


def taus(cyclic, count, runs, seed=SEED):
    """Kendall's τ against the true ratings, averaged: with no prior, by Bradley–Terry, and by default."""
    found = []
    for run in range(runs):
        random = np.random.default_rng([seed, cyclic, count, run])
        log = played(random, rates := world(random, cyclic), count)
        plain, fitted = (by_agent(ranked(log, prior=prior, resamples=0), "rating") for prior in ("none", "fitted"))
        truth = true_ratings(rates)
        found.append([kendalltau(truth, estimate).statistic for estimate in (plain, bradley_terry(log), fitted)])
    return np.mean(found, axis=0)


def coverage(cyclic, pairs, times, runs, seed=SEED):
    """The share of 95% intervals that hold the true rating, and their mean width in root-mean-square errors."""
    found = []
    for run in range(runs):
        random = np.random.default_rng([seed, cyclic, pairs, times, run])
        result = ranked(played(random, rates := world(random, cyclic), pairs, times))
        truth = true_ratings(rates)[sorted(map(int, result.names))]
        low, high = by_agent(result, "rating_interval").T
        found.append([(low <= truth) & (truth <= high), high - low, (by_agent(result, "rating") - truth) ** 2])
    held, width, square = np.hstack(found).mean(axis=1)
    return held, width / square**0.5


def first_rank(cyclic, edge, pairs, times, runs, seed=SEED):
    """How often rank 1 holds the heaviest agent of the true equilibrium, and its mean size.

    Each pair has an edge of its own in the logit, with this standard deviation.
    """
    found = []
    for run in range(runs):
        random = np.random.default_rng([seed, cyclic, pairs, times, run, 1])
        edges = np.triu(random.normal(0, edge, (AGENTS, AGENTS)), 1)
        rates = expit(logit(world(random, cyclic)) + edges - edges.T)
        first = [int(s.name) for s in ranked(played(random, rates, pairs, times)).ranking if s.rank == 1]
        found.append([true_mixture(rates).argmax() in first, len(first)])
    return np.mean(found, axis=0)


def accuracy(runs):
    note = f"Kendall's τ against the true ratings of {AGENTS} agents who meet in random pairs, over {runs} worlds."
    table("Agreement with the true order", "World", '`prior="none"`', "Bradley–Terry", "Hannan", note=note)
    for cyclic, name in enumerate(("ordered", "cyclic")):
        leads = []
        for count in (6_000, 60_000):
            plain, strengths, ours = taus(cyclic, count, runs)
            row(f"{name}, {count:,} matches", *(f"{tau:.3f}" for tau in (plain, strengths, ours)))
            leads.append(ours - (max(plain, strengths) if cyclic else strengths))
        least, others = (0.03, 'Bradley–Terry or `prior="none"`') if cyclic else (-0.02, "Bradley–Terry")
        measured = " and ".join(f"{lead:+.3f}" for lead in leads)
        target(
            f"Ranking {name} agents: Kendall's τ with the true order, less that of {others}",
            f"each at least {least:+}",
            measured,
            min(leads) >= least,
        )


def calibration(runs):
    note = f"Of the {AGENTS * (AGENTS - 1) // 2} pairs, most never meet. Each row is over {runs} worlds."
    table("95% intervals", "World", "Contain the true rating", "Width, in root-mean-square errors", note=note)
    found = []
    for cyclic, name in enumerate(("ordered", "cyclic")):
        for pairs, times in ((400, 1), (200, 5), (150, 40)):
            found.append(coverage(cyclic, pairs, times, runs))
            row(f"{name}, {pairs} pairings × {times}", f"{found[-1][0]:.1%}", f"{found[-1][1]:.2f}")
    held, width = np.min(found, axis=0)[0], np.max(found, axis=0)[1]
    target(
        "Share of 95% intervals that contain the true rating, in the worst kind of world",
        "at least 92%",
        f"{held:.1%}",
        held >= 0.92,
    )
    at_most("Mean width of the rating intervals, in the worst kind of world", width, 5, "the root-mean-square error")


def leaders(runs):
    note = (
        f"The best of {AGENTS} agents has the most weight in the true equilibrium. An edge is normal noise in the "
        f"log-odds of one pair. Each row is over {runs} worlds."
    )
    table("The first rank", "World", "Rank 1 contains the best agent", "Agents with rank 1", note=note)
    for name, cyclic, edge, pairs, times in (
        ("ordered", False, 0, 800, 1),
        ("cyclic", True, 0, 6000, 1),
        ("ordered, with edges of size 0.3", False, 0.3, 900, 7),
        ("ordered, with edges of size 1", False, 1, 900, 10),
    ):
        held, size = first_rank(cyclic, edge, pairs, times, runs)
        row(f"{name}, {pairs:,} pairings × {times}", f"{held:.0%}", f"{size:.1f}")


def arena(count):
    import polars as pl

    table("Ratings and intervals from a CSV file", "Input", "`polars.read_csv`", "Hannan", "Time, as a multiple")
    random, greatest = np.random.default_rng(SEED), 0
    names = pl.Series([f"assistant-{i}-instruct" for i in range(129)])
    for cyclic, name in enumerate(("ordered", "cyclic")):
        log = played(random, world(random, cyclic, len(names)), count)
        words = pl.Series(["model_b", "model_a", "tie", "tie (bothbad)"])
        verdicts = np.where(random.random(count) < 0.3, random.integers(2, 4, count), log.shares).astype(int)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "battles.csv"
            columns = {"model_a": names[log.first], "model_b": names[log.second], "winner": words[verdicts]}
            pl.DataFrame(columns).write_csv(path)
            theirs, (ours, result) = timed(lambda: pl.read_csv(path), 0.5)[0], timed(lambda: ranked(path), 2)
        assert (result.resamples, sum(s.matches for s in result.ranking)) == (200, 2 * count)
        row(f"{count:,} matches, 129 agents, {name}", duration(theirs), duration(ours), multiple(ours / theirs))
        greatest = max(greatest, ours / theirs)
    at_most(
        f"Ratings and intervals from a CSV of {count:,} matches", greatest, 10, "the time that polars takes to read it"
    )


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
    accuracy(10 if quick else 40)
    calibration(5 if quick else 30)
    leaders(5 if quick else 60)
    arena(200_000 if quick else 1_700_000)
    tables([59] if quick else [59, 500])
    logs([(59, 9_000), *[(500, 1_000_000)] * (not quick)])


if __name__ == "__main__":
    main("--quick" in sys.argv)
