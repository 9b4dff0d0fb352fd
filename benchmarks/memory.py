"""Peak resident memory while selecting a CCE of a large game, as a multiple of the size of the game's table.

*Peak* counts the game itself, but not the Python interpreter and its libraries.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from benchmarks import inputs
from benchmarks.harness import at_most, duration, multiple, row, table
from hannan import games


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(family, shape, select):
    """Run in a process of its own, so that the peak is this solve's. It counts the game but not the interpreter."""
    run = games.bounds if select == "bounds" else partial(games.solve, select=select)
    run(games.from_costs(inputs.opposed((100, 100) if len(shape) == 2 else (8,) * 3)))
    before = peak_bytes()
    costs = inputs.shared(family(shape))
    start = time.perf_counter()
    result = run(games.from_costs(costs))
    assert result.status == "converged"
    return costs.nbytes, peak_bytes() - before, peak_bytes(), time.perf_counter() - start


def main(quick=False):
    selects = ("best", "worst", "gini", "entropy")
    cases = [(inputs.opposed, (10,) * (6 if quick else 7), select) for select in selects]
    if not quick:
        cases += [(inputs.opposed, (216,) * 3, select) for select in selects]
        cases += [(inputs.opposed, (3163, 3163), select) for select in selects]
    cases.append((inputs.opposed, (632, 632), "bounds"))
    table("Peak memory of a CCE selection", "Input", "Size", "Peak", "With the interpreter", "Time")
    peaks = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for family, shape, select in cases:
            size, peak, whole, seconds = pool.submit(measure, family, shape, select).result()
            peaks.append(peak / size)
            figures = f"{size / 1e6:.0f} MB", multiple(peak / size), multiple(whole / size), duration(seconds)
            row(f"{inputs.size(shape)}, {select}", *figures)
    at_most(
        f"Peak memory of any CCE selection, {'10⁶' if quick else '10⁷'} profiles", max(peaks[:-1]), 3, "the game's size"
    )
    at_most("Peak memory of CCE `bounds`, 632×632", peaks[-1], 3, "the game's size")


if __name__ == "__main__":
    main("--quick" in sys.argv)
