"""Peak memory while selecting a CCE of a dense game with 10⁷ profiles, as a multiple of the game's size."""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from benchmarks import inputs
from benchmarks.harness import at_most, duration, multiple, row, table
from hannan import games


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(family, shape, select):
    """Run in a process of its own, so that the peak is this solve's. It counts the game but not the interpreter."""
    games.solve(games.from_costs(inputs.opposed((8,) * 3)), select=select)
    before = peak_bytes()
    costs = family(shape)
    start = time.perf_counter()
    result = games.solve(games.from_costs(costs), select=select)
    assert result.status == "converged"
    return costs.nbytes, peak_bytes() - before, peak_bytes(), time.perf_counter() - start


def main(quick=False):
    selects = ("best", "worst", "gini", "entropy")
    cases = [(inputs.opposed, (10,) * (6 if quick else 7), select) for select in selects]
    if not quick:
        cases += [(inputs.opposed, (216,) * 3, select) for select in selects]
        # The worst CCE of a random two-player game this size spreads over thousands of profiles, and takes far longer.
        cases += [(inputs.opposed, (3163, 3163), select) for select in selects if select != "worst"]
    table("Peak memory of a CCE selection", "Input", "Size", "Peak", "With the interpreter", "Time")
    largest = 0
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for family, shape, select in cases:
            size, peak, whole, seconds = pool.submit(measure, family, shape, select).result()
            largest = max(largest, peak / size)
            figures = f"{size / 1e6:.0f} MB", multiple(peak / size), multiple(whole / size), duration(seconds)
            row(f"{inputs.size(shape)}, {select}", *figures)
    at_most(f"Peak memory of any CCE selection, {'10⁶' if quick else '10⁷'} profiles", largest, 3, "the game's size")


if __name__ == "__main__":
    main("--quick" in sys.argv)
