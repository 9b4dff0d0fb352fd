"""Hannan on all cores beside Hannan on one thread, while other processes keep cores busy.

Threads that wait by spinning can make a parallel solver slower than a serial one here.
"""

import contextlib
import os
import subprocess
import sys
import time

import numpy as np

from benchmarks.harness import SEED, at_most, duration, multiple, row, table
from benchmarks.inputs import opposed
from hannan import bwk, games, ranking
from hannan.runtime.threads import CORES

TURN_SECONDS = 0.1
SPIN = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(10**5))"


def calls(seed):
    random = np.random.default_rng(seed)

    matrix, large = random.random((700, 700)), games.from_costs(opposed((500, 500), seed))
    medium, small = (games.from_costs(opposed((n, n), seed)) for n in (100, 32))
    zero_sum, scores = games.from_costs([matrix, -matrix]), ranking.from_scores((matrix - matrix.T)[:300, :300])
    wide = bwk.from_means(random.random(5000), random.random((5000, 200)), [250] * 200, 1000)
    narrow = bwk.from_means(random.random(20), random.random((20, 2)), [500] * 2, 2000)
    return {
        "Zero-sum, 700×700": lambda: games.solve(zero_sum, "nash"),
        "Any CCE, 500×500": lambda: games.solve(large),
        "Best CCE, 100×100": lambda: games.solve(medium, select="best"),
        "Best CE, 32×32": lambda: games.solve(small, "ce", "best"),
        "Max-Gini CCE, 500×500": lambda: games.solve(large, select="gini"),
        "Ranking, 300 agents": lambda: ranking.rank(scores),
        "OPT_LP, 5,000 arms and 200 budgets": lambda: bwk.solve(wide),
        "Simulation, 100 runs": lambda: bwk.simulate(narrow),
    }


def serve(seed):
    """Answer each name on standard input with the seconds that its call takes."""
    known = calls(seed)
    for call in known.values():
        call()
    for name in sys.stdin:
        start, count = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < TURN_SECONDS:
            known[name.strip()]()
            count += 1
        time.sleep(TURN_SECONDS)  # until BLAS's threads have stopped spinning, lest they slow the other's turn
        print(seconds / count, flush=True)


@contextlib.contextmanager
def running(*arguments, **environment):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "bufsize": 1}
    with subprocess.Popen([sys.executable, "-X", "utf8", *arguments], env=os.environ | environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(solver, name):
    print(name, file=solver.stdin)
    return float(solver.stdout.readline())


def main(quick):
    seed, ratios = SEED, []
    command = "-m", __spec__.name, "--serve", str(seed)
    with running(*command, OMP_NUM_THREADS="1") as alone, running(*command) as shared, contextlib.ExitStack() as load:
        for busy in range(1, CORES + 1):
            load.enter_context(running("-c", SPIN))
            if busy not in (CORES // 2, CORES):
                continue
            table(f"With {busy} of {CORES} cores busy", "Call", "One thread", "All cores", "Ratio")
            for name in calls(seed):
                turns = [(ask(alone, name), ask(shared, name)) for _ in range(3 if quick else 9)]
                one, every = np.median(turns, axis=0)
                ratios.append(every / one)
                row(name, duration(one), duration(every), multiple(ratios[-1]))
    at_most("Time on all cores of a busy machine, for the worst call", max(ratios), 1.5, "the time on one thread")


if __name__ == "__main__":
    serve(int(sys.argv[2])) if "--serve" in sys.argv else main("--quick" in sys.argv)
