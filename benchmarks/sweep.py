"""Games that have broken solvers, and thousands of random calls on degenerate or badly scaled games.

The hard games are in `tests/cases/solving`. The random calls come from `benchmarks/awkward.py`, have up to 60×60 or
12×12×12 actions, and cover every concept, every selection and `bounds`. A tenth run with `check=True`. Each is
compared with a *plain program*: the textbook LP in HiGHS, or convex program in Clarabel. Each side has one core.
"""

import json
import os
import statistics
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from benchmarks.awkward import KINDS, draw
from benchmarks.harness import SEED, duration, multiple, race, row, table, target, timed
from benchmarks.plain import METHODS
from benchmarks.referee import Referee
from hannan import games
from hannan.runtime.threads import CORES

CASES = Path(__file__).parents[1] / "tests/cases/solving"
STALL = 120  # seconds
SLOW = 0.05  # seconds, from which the plain program's speed counts
REFERENCE = 0.15  # the least seconds that the plain program is given
NOTE = f"""\
The calls have seeds {{:,}} to {{:,}}. The plain program gets {REFERENCE} s, or just over twice Hannan's time if that
is longer.

- A call has *failed* if it raises an error, does not converge within {STALL} s, has a gap when checked by brute force,
  is beaten by an exact equilibrium of the plain program, or has a cross-check disagree.
- It is *confirmed* if the plain program finds the same optimum in time.
- It is *compared* for speed if the plain program needs over {duration(SLOW)} or is stopped. Max-entropy calls are not
  compared."""


class Outcome(NamedTuple):
    seed: int
    fault: str | None
    seconds: float = 0.0
    confirmed: bool = False
    speed_up: float | None = None


def judge(seed, largest=(60, 12)):
    call = draw(seed, largest)
    try:
        ours, result = timed(lambda: call.run(time_limit=STALL), 0)
        result = call.run(time_limit=STALL, check=True) if call.check else result
    except Exception as error:
        return Outcome(seed, f"raised {error!r}")
    referee, is_linear = Referee(call), call.select not in ("gini", "entropy")
    methods = METHODS if is_linear and 2 * ours > SLOW else METHODS[:1]
    cap = max(REFERENCE, 2.1 * ours * (call.select != "entropy"))
    start = time.perf_counter()
    theirs, rivals = race(referee.rival, methods, cap, 0)
    cap_reached = time.perf_counter() - start >= cap
    confirmed = rivals is not None and referee.agrees(result, rivals)
    raced = call.select != "entropy" and (theirs > SLOW if confirmed else rivals is None and cap_reached)
    return Outcome(seed, referee.fault(result, rivals), ours, confirmed, theirs / ours if raced else None)


def hard_games():
    table("Hard games", "Game", "Call", "Status", "Gap", "Time")
    slowest, wrong = 0, 0
    for name, case in json.loads((CASES / "expected.json").read_text()).items():
        game = games.read(CASES / name)
        seconds, result = timed(lambda: games.solve(game, **case["options"]), 0.1)
        right = result.status == "converged" and result.gap <= case["gap_at_most"]
        right &= "objective" not in case or abs(result.objective.value - case["objective"]) <= case["within"]
        slowest, wrong = max(slowest, seconds), wrong + (not right)
        options = ", ".join(f"{key} {value}" for key, value in case["options"].items()) or "default"
        row(Path(name).stem, options, result.status, f"{result.gap:.1g}", duration(seconds))
    measured = f"{wrong} wrong, slowest {duration(slowest)}"
    target("The known hard games", "all correct, each within 2 s", measured, not wrong and slowest <= 2)


def sweep(count):
    seeds = range(SEED * 10**4, SEED * 10**4 + count)
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(CORES, get_context("spawn")) as pool:
        outcomes = list(pool.map(judge, seeds, chunksize=10))
    by_kind = defaultdict(list)
    for outcome in outcomes:
        by_kind[KINDS[outcome.seed % len(KINDS)].__name__.replace("_", " ")].append(outcome)
    columns = "Kind", "Calls", "Failed", "Confirmed", "Median", "Slowest", "Compared", "Speed-up under 2×"
    table("Awkward calls", *columns, note=NOTE.format(seeds[0], seeds[-1]))
    for kind, some in sorted(by_kind.items()):
        seconds, races = [each.seconds for each in some], [each.speed_up for each in some if each.speed_up]
        counts = len(some), sum(bool(each.fault) for each in some), sum(each.confirmed for each in some)
        times = duration(statistics.median(seconds)), duration(max(seconds))
        row(kind, *(f"{n:,}" for n in counts), *times, str(len(races)), str(sum(ratio < 2 for ratio in races)))

    failed = [each for each in outcomes if each.fault]
    races = sorted((each for each in outcomes if each.speed_up), key=lambda each: each.speed_up)
    behind = [each for each in races if each.speed_up < 2]
    if failed or behind:
        table("Failures, and the lowest speed-ups", "Call", "Seed", "Hannan", "Failure or speed-up")
    for each in failed + behind[:10]:
        row(str(draw(each.seed)), str(each.seed), duration(each.seconds), each.fault or multiple(each.speed_up))
    which = f", first at seed {failed[0].seed}" if failed else ""
    target(
        f"{count:,} random calls on awkward games", "no failure or stall", f"{len(failed)} failed{which}", not failed
    )
    measured = f"{len(behind)} of {len(races):,} under 2×, worst {multiple(races[0].speed_up)}"
    target(
        f"Awkward games: speed-up over the textbook LP or QP, where that takes over {duration(SLOW)}",
        "each 2×",
        measured,
        not behind,
    )


if __name__ == "__main__":
    hard_games()
    sweep(300 if "--quick" in sys.argv else 10_000)
