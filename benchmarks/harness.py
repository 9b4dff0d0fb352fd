"""Timing and tables for the benchmarks. Every figure is a ratio of two times taken in the same run."""

import math
import statistics
import time
from dataclasses import dataclass, field


def timed(call, budget=1.0):
    """The median seconds of warm calls, repeated for about `budget` seconds, and the last call's result.

    A call that alone outlasts the budget is timed once, so warm any kernels on a small input first.
    """
    times = []
    while not times or (sum(times) < budget and len(times) < 2000):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-6:.3g} µs"


def multiple(ratio):
    return f"{ratio:,.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


@dataclass
class Comparison:
    """Speed-ups over one baseline, printed as a Markdown table. `target` is for their geometric mean."""

    job: str
    baseline: str
    target: float | None = None
    floor: float | None = None
    ratios: list[float] = field(default_factory=list)

    def __enter__(self):
        print(f"\n### {self.job}\n\n| Input | {self.baseline} | Hannan | Speed-up |\n|---|--:|--:|--:|", flush=True)
        return self

    def add(self, name, theirs, ours):
        self.ratios.append(theirs / ours)
        miss = " (below the floor)" if self.floor and theirs / ours < self.floor else ""
        print(f"| {name} | {duration(theirs)} | {duration(ours)} | {multiple(theirs / ours)}{miss} |", flush=True)

    def __exit__(self, error, *_):
        if self.target and not error:
            mean = math.exp(statistics.fmean(map(math.log, self.ratios)))
            verdict = "met" if mean >= self.target else "missed"
            print(f"\nGeometric mean {multiple(mean)}; target {multiple(self.target)}: {verdict}.", flush=True)
