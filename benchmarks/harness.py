"""Timing and tables for the benchmarks, which print Markdown. A speed-up is a ratio of two times from the same run."""

import math
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field

from hannan.runtime.driver import clock

INSTANT = 1e-3  # seconds
TARGET = "Target: "  # starts a line that goes to the performance page
SPEED_UP, MISSED = ": speed-up over ", "**missed**"
SEED = int(os.environ.get("BENCH_SEED", "0"))  # `make bench` draws a new one each time, so that nothing is tuned to it

_TOKENS = tempfile.TemporaryDirectory()  # for those of the servers that a benchmark starts
os.environ["XDG_CONFIG_HOME"] = os.environ.setdefault("BENCH_TOKENS", _TOKENS.name)  # children share it


def timed(call, budget=1.0):
    """The median seconds of warm calls, repeated for about `budget` seconds, and the last call's result.

    A call that alone outlasts the budget is timed once. One that compiles or imports something is not counted.
    """
    times, spent = [], 0.0
    while not times or (spent < budget and len(times) < 2000):
        modules, start, working = len(sys.modules), time.perf_counter(), clock.now()
        result = call()
        seconds = time.perf_counter() - start
        compiling = seconds - (clock.now() - working)  # Hannan's clock stands still for that
        if compiling < 0.005 and len(sys.modules) == modules:
            times.append(seconds)
            spent += seconds
    return statistics.median(times[1:] or times), result


def race(solve, methods, cap, budget):
    """The seconds and the answer of a baseline's fastest method; or `cap` and None, if none answers by then.

    `solve(method, time_limit)` returns None when it has no answer.
    """
    fastest, answer = cap, None
    for method in methods:
        seconds, value = timed(lambda: solve(method, fastest + 0.01), budget)
        if value is not None and (answer is None or seconds < fastest):
            fastest, answer = seconds, value
    return fastest, answer


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def milliseconds(seconds):
    return f"{float(f'{1000 * seconds:.2g}'):,g}"


def multiple(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def table(title, *columns, note=""):
    print(f"\n### {title}\n" + f"\n{note}\n" * bool(note))
    heading_row(*columns)


def heading_row(*columns):
    """Start a table, whose first column is text and whose others are figures."""
    row(*columns)
    print("|---" + "|--:" * (len(columns) - 1) + "|")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def target(job, goal, measured, met):
    """Give the verdict on one target."""
    print(f"{TARGET}{job} | {goal} | {measured} | {'met' if met else MISSED}", flush=True)


def at_most(job, ratio, most, yardstick):
    target(job, f"at most {multiple(most)} {yardstick}", multiple(ratio), ratio <= most)


@dataclass
class Comparison:
    """A table of speed-ups over one baseline. `target` is for their geometric mean, and `floor` for each.

    A floor with no target is only for calls that take a millisecond or more.
    """

    job: str
    baseline: str
    target: float | None = None
    floor: float | None = None
    ratios: list[float] = field(default_factory=list)
    floored: list[float] = field(default_factory=list)
    capped: bool = False

    def __enter__(self):
        table(self.job, "Input", f"Peer: {self.baseline}", "Hannan", "Speed-up")
        return self

    def cap(self, ours, least):
        """Seconds after which to stop the baseline: never so soon that stopping it could turn a verdict."""
        return max(least, 2 * ours * (self.target or 1))

    def add(self, name, theirs, ours, capped=False):
        """`capped` says that the baseline was stopped before it had an answer."""
        self.ratios.append(ratio := theirs / ours)
        self.capped |= capped
        exempt = self.target is None and ours < INSTANT
        self.floored += [] if exempt else [ratio]
        miss = " **(below the floor)**" if self.floor and ratio < self.floor and not exempt else ""
        row(name, "over " * capped + duration(theirs), duration(ours), "at least " * capped + multiple(ratio) + miss)

    def __exit__(self, error, *_):
        if error or not (self.target or self.floor):
            return
        mean, least = math.exp(statistics.fmean(map(math.log, self.ratios))), min(self.floored or self.ratios)
        goals = [f"{words}{multiple(goal)}" for words, goal in (("", self.target), ("each ", self.floor)) if goal]
        measured = "at least " * self.capped + multiple(mean) + f" (worst {multiple(least)})" * (len(self.ratios) > 1)
        met = mean >= (self.target or 0) and all(ratio >= (self.floor or 0) for ratio in self.floored)
        target(f"{self.job}{SPEED_UP}{self.baseline}", ", ".join(goals), measured, met)
