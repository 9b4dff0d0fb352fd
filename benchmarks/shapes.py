"""Games of unusual shapes, with a flag wherever the default method is slower than a named algorithm or the full LP."""

import sys
from functools import partial

import numpy as np

from benchmarks import inputs
from benchmarks.grid.measuring import finished
from benchmarks.harness import SEED, milliseconds, multiple, race, row, table, timed
from benchmarks.plain import METHODS, by_highs, full_lp
from hannan import games
from hannan.online import Algorithm

TIME_LIMIT = 1  # seconds
AHEAD = 1.25  # how much faster a rival must be to count
LP_ENTRIES = 3 * 10**6
JOBS = [("cce", select) for select in ("any", "best", "worst", "gini", "entropy")]
JOBS += [("ce", select) for select in ("any", "best", "gini")]
NOTE = f"""\
Times are milliseconds in the library, from the array to the certificate. "Over" means that a time limit of
{TIME_LIMIT} s was reached. A flag names a method that reaches the default tolerance at least {AHEAD} times as fast,
with its speed-up. The named algorithms are tried for any equilibrium. HiGHS is tried for any, the best and the worst,
where the LP has under {LP_ENTRIES:,} entries."""


def awkward(seed):
    random = np.random.default_rng(seed)
    forbidden = inputs.opposed((12,) * 3, seed)
    forbidden.flat[random.integers(forbidden.size, size=20)] = 1e9
    return {
        "3×3": inputs.opposed((3, 3), seed),
        "2×50,000": inputs.opposed((2, 50_000), seed),
        "12 players × 3": inputs.opposed((3,) * 12, seed),
        "ties, 15×15×15": np.round(4 * inputs.opposed((15,) * 3, seed)),
        "rank 2, 60×60": random.standard_normal((2, 60, 2)) @ random.standard_normal((2, 2, 60)),
        "nearly zero-sum, 40×40": inputs.zero_sum((40, 40), seed) + 1e-3 * random.random((2, 40, 40)),
        "entries of 1e9, 12×12×12": forbidden,
        "float32, 15×15×15": inputs.opposed((15,) * 3, seed).astype(np.float32),
        "non-contiguous, 30×30": inputs.opposed((60, 60), seed)[:, ::2, ::2].swapaxes(1, 2),
    }


def solve(costs, concept, select, time_limit=TIME_LIMIT, **options):
    return games.solve(games.from_costs(costs), concept, select, time_limit=time_limit, **options)


def rivals(costs, concept, select, cap):
    """The seconds of each rival that answers within `cap`."""
    seconds = {}
    for algorithm in Algorithm if select == "any" else ():
        if algorithm is not Algorithm.EXP3 and (concept == "cce" or max(costs.shape) < 1000):
            took, result = timed(partial(solve, costs, concept, select, cap, algorithm=algorithm), 0.005)
            if result.status == "converged":
                seconds[f"`{algorithm}`"] = took
    if select in ("any", "best", "worst") and costs[0].size * sum(costs.shape[1:]) < LP_ENTRIES:
        objective = {"any": 0, "best": 1, "worst": -1}[select] * costs.sum(axis=0, dtype=float).ravel()
        took, optimum = race(partial(by_highs, full_lp(costs.astype(float), concept), objective), METHODS, cap, 0.005)
        if optimum is not None:
            seconds["LP"] = took
    return seconds


def main(quick=False):
    jobs = [job for job in JOBS if job[0] == "cce" or job[1] == "any"] if quick else JOBS
    names = [f"{concept.upper()} {select}" for concept, select in jobs]
    table("Awkward games", "Game", *names, "Flags", note=NOTE)
    for game, costs in awkward(SEED).items():
        cells, flags = [], []
        for name, job in zip(names, jobs, strict=True):
            ours, result = timed(partial(solve, costs, *job), 0.02)
            cells.append("over " * (not finished(result)) + milliseconds(ours))
            others = rivals(costs, *job, ours / AHEAD)
            if others and others[best := min(others, key=others.get)] * AHEAD < ours:
                flags.append(f"{name}: {best} {multiple(ours / others[best])}")
        row(game, *cells, "; ".join(flags))


if __name__ == "__main__":
    main("--quick" in sys.argv)
