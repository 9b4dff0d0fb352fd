"""The performance page, which is its own record: comments mark whose each part is, so that one can be replaced."""

import contextlib
import platform
import re
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.harness import TARGET
from hannan.runtime.threads import CORES

_PACKAGES = (
    "numpy",
    "numba",
    "scipy",
    "highspy",
    "clarabel",
    "cvxpy",
    "grpcio",
    "open-spiel",
    "pygambit",
    "quantecon",
    "aequilibrae",
    "polars",
    "vowpalwabbit",
    "mabwiser",
)
_FAILED = "**failed**"
_METHOD = """\
`make bench` rewrites this page, all but the causes below. `make bench ONLY="nash grid"` reruns some modules of
`benchmarks/` and keeps the rest. `make bench-quick` takes fewer and smaller inputs, and writes `build/performance.md`.

- Hannan and its baseline are timed in the same process, on the same input, to the same accuracy.
- Hannan's time is the whole public call, with validation and certificate, on every core, with its kernels compiled.
  Arrays are read-only, so that none is copied. Every answer's certificate is checked.
- A time is the median of repeated calls, or a single call if that is slow. A floor that stands alone does not apply to
  calls under a millisecond.
- Random inputs come from a seed that is drawn anew for each run, so that nothing is tuned to them; `BENCH_SEED` repeats
  one. Only the learning benchmarks keep fixed instances, for which their reference figures were worked out.
- Baselines get their fastest method, and `OPENBLAS_CORETYPE` and `OPENBLAS_L2_SIZE` are unset. One that is stopped
  before it has an answer gives a speed-up of "at least". Over several inputs, a speed-up is the geometric mean.
- Unless named, games are *opposed*: normal costs less 0.9 of their mean over the players: hard for dynamics."""


@dataclass
class Section:
    """What one module found: its rows of the summary, and its tables."""

    targets: list[str]
    detail: str

    @classmethod
    def printed(cls, lines, exit_code):
        targets = [line.removeprefix(TARGET) for line in lines if line.startswith(TARGET)]
        detail = "\n".join(line for line in lines if not line.startswith(TARGET)).strip()
        if exit_code:
            targets.append(f"A benchmark stopped part-way | | exit code {exit_code} | {_FAILED}")
            detail += f"\n\nThis benchmark {_FAILED} here, with exit code {exit_code}, so figures are missing."
        return cls(targets, detail.strip())

    @property
    def failed(self):
        return any(row.endswith(_FAILED) for row in self.targets)


@dataclass
class Page:
    causes: str
    sections: dict[str, Section]

    @classmethod
    def parsed(cls, text):
        parts = dict(re.findall(r"^<!-- (\w+) -->\n## [^\n]*\n(.*?)(?=^<!-- \w+ -->$|\Z)", text, re.M | re.S))
        causes = parts.pop("causes", "").strip()
        rows = re.findall(r"^\| \[`(\w+)`\]\(\S+\) \| (.*) \|$", text, re.M)
        sections = {
            name: Section([row for owner, row in rows if owner == name], detail.strip())
            for name, detail in parts.items()
        }
        return cls(causes, sections)

    def summary(self, titles):
        rows = ["| Module | Job | Target | Measured | Verdict |", "|---|---|---|---|---|"]
        for name, title in titles.items():
            anchor = title.lower().replace(" ", "-")
            targets = self.sections[name].targets if name in self.sections else []
            rows += [f"| [`{name}`](#{anchor}) | {row} |" for row in targets]
        return "\n".join(rows)

    def text(self, titles, quick):
        parts = [
            "# Performance" + " (quick run: some inputs are smaller than the targets name)" * quick,
            _machine(),
            f"## Targets\n\n{self.summary(titles)}",
            f"## Method\n\n{_METHOD}",
            f"<!-- causes -->\n## Causes of misses and flags\n\n{self.causes}".strip(),
        ]
        for name, title in titles.items():
            if name in self.sections:
                parts.append(f"<!-- {name} -->\n## {title}\n\n{self.sections[name].detail}".strip())
        return "\n\n".join(parts) + "\n"


def _machine():
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    versions = {package.name.replace("_", "-"): package.version for package in metadata.distributions()}
    return (
        f"Measured on {CORES} cores ({processor}) with {psutil.virtual_memory().total / 2**30:.0f} GiB, under "
        f"{platform.system()} and Python {platform.python_version()},\nwith "
        f"{', '.join(f'{name} {versions[name]}' for name in _PACKAGES if name in versions)}."
    )
