"""The two pages that `make bench` writes. They are its only record, and are read back so that one part can be replaced.

docs/performance.md has a row for each target, and docs/benchmarks.md has each module's docstring and tables.
"""

import ast
import contextlib
import platform
import re
import tomllib
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import MISSED, SPEED_UP, TARGET
from benchmarks.modules import HEADLINES, MODULES
from hannan.runtime.threads import CORES

_HERE = Path(__file__).parent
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
_PERFORMANCE = """\
# Performance{quick}

Hannan meets {met} of its {count} targets for speed, memory and quality of learning, and [misses
{missed}](#missed-targets). These figures were measured on {machine}.

{headlines}

- Hannan and its peer run in the same process, on the same input, to the same accuracy. The peer gets its fastest
  method.
- Hannan's time is the whole public call, including validation and the certificate, on all cores, with compilation done.
- A speed-up is the geometric mean over several inputs, and "worst" is the least of them. "At least" means that the peer
  was stopped before it had an answer. Random inputs come from a new seed in every run, so nothing is tuned to them.

CCE and CE stand for coarse correlated and correlated equilibrium. Each row links to its inputs and times on the
[benchmarks page](benchmarks.md), which also has the rest of the method. `make bench` rewrites both pages.

## Missed targets

Apart from any in the table above, these targets are missed.

{misses}

{causes_of_misses}

## Flags

The [grid of features](benchmarks.md#the-grid) and the [awkward shapes](benchmarks.md#awkward-shapes) have no targets.
They flag any call whose cost grows too fast, or that is slow beside another way to make it. These are the causes.

{causes_of_flags}

## The other targets

{others}
"""
_BENCHMARKS = """\
# Benchmarks{quick}

This page has every measurement behind the [performance page](performance.md), which gives the machine, the verdicts and
the causes of misses. Each section comes from one module of `benchmarks/`.

| Command | What it does |
|---|---|
| `make bench` | Runs every module, and rewrites both pages |
| `make bench ONLY="nash grid"` | Runs those modules, and keeps the other figures |
| `make bench ONLY=--rewrite` | Measures nothing, and rewrites the pages' text after a change to \
`benchmarks/causes.toml` or a module's docstring |
| `make bench-quick` | Uses fewer and smaller inputs, and writes the pages in `build/` |

## Method

- A time is the median of repeated calls, or a single call if that is slow. Every answer's certificate is checked. Input
  arrays are read-only, so that Hannan does not copy them.
- A target for "each" input is called a floor. Where a floor is the only target, it does not apply to calls under a
  millisecond.
- Each section gives its seed, and setting `BENCH_SEED` repeats it. Only the learning benchmarks keep fixed instances,
  because their reference figures were worked out for those.
- `OPENBLAS_CORETYPE` and `OPENBLAS_L2_SIZE` are unset, so that the peers get the best BLAS kernels for the processor.
- The packages were {versions}.

A game's size is each player's number of actions: 30×30×30 has three players, and "5 players × 8" has five with eight
actions each. A *profile* is one action for each player. Games are *opposed* unless a row names another kind.

| Kind of game | Costs |
|---|---|
| opposed | Independent normal draws, less 0.9 of their mean over the players. This is nearly zero-sum, which is \
hard for learning dynamics |
| uniform | Independent uniform draws |
| zero-sum | Uniform draws for one player, and their negatives for the other |
| auction | A first-price auction with values 1, 0.8 and 0.6, and evenly spaced bids |
| Cournot | Firms choose quantities, and the price falls linearly with their sum |
| Blotto | Two sides split their soldiers over three fields, and the side that takes more fields wins |
"""


class Target(NamedTuple):
    job: str
    goal: str
    measured: str
    verdict: str


@dataclass
class Section:
    """What one module found: its targets, and its tables."""

    targets: list[Target]
    detail: str

    @classmethod
    def printed(cls, lines, exit_code):
        targets = [Target(*line.removeprefix(TARGET).split(" | ")) for line in lines if line.startswith(TARGET)]
        detail = "\n".join(line for line in lines if not line.startswith(TARGET)).strip()
        if exit_code:
            targets.append(Target("A benchmark stopped part-way", "exit code 0", f"exit code {exit_code}", _FAILED))
            detail += f"\n\nThis benchmark {_FAILED} here, with exit code {exit_code}, so figures are missing."
        return cls(targets, detail.strip())

    @property
    def failed(self):
        return any(target.verdict == _FAILED for target in self.targets)

    def flags(self):
        """Each flag of a table whose last column is Flags, after its row's name."""
        for table in re.findall(r"^\|.* Flags \|\n.*\n((?:\|.*\n?)+)", self.detail, re.M):
            for name, *_, flags in map(_cells, table.splitlines()):
                yield from (f"{name}: {flag}" for flag in re.split("[,;] ", flags) if flag)


@dataclass
class Pages:
    sections: dict[str, Section]

    @classmethod
    def read(cls, folder):
        if not (folder / "benchmarks.md").exists():
            return cls({})
        performance, benchmarks = ((folder / f"{name}.md").read_text("utf-8") for name in ("performance", "benchmarks"))
        parts = re.findall(r"^<!-- ([\w.]+) -->\n(.*?)^<!-- end -->$", benchmarks, re.M | re.S)
        sections = {name: Section([], detail.strip()) for name, detail in parts}
        owners = {_link(name): section for name, section in sections.items()}
        for job, link, rest in re.findall(r"^\| \[(.*?)\]\((\S+)\) (\|.*)$", performance, re.M):
            *peer, measured, goal, verdict = _cells(rest)
            owners[link].targets.append(Target(SPEED_UP.join([job, *peer]), goal, measured, verdict))
        return cls(sections)

    def write(self, folder, quick):
        title = " (quick run: some inputs are smaller than the targets name)" * quick
        (folder / "performance.md").write_text(self._performance(title), "utf-8")
        (folder / "benchmarks.md").write_text(self._benchmarks(title), "utf-8")

    def misses(self):
        return [f"{name}: {it.job}: {it.measured}" for name, it in self._targets() if it.verdict == MISSED]

    def flags(self):
        return [f"{name}: {flag}" for name, section in self.sections.items() for flag in section.flags()]

    def unexplained(self):
        return _explained(self.misses(), "misses")[1] + _explained(self.flags(), "flags")[1]

    def _targets(self):
        return [(name, target) for name in MODULES if name in self.sections for target in self.sections[name].targets]

    def _performance(self, quick):
        rows = {"headlines": [], "misses": [], "others": []}
        for name, (job, goal, measured, verdict) in (targets := self._targets()):
            kind = "headlines" if job.startswith(HEADLINES) else "others" if verdict == "met" else "misses"
            job, *peer = job.split(SPEED_UP) if kind == "headlines" else [job]
            rows[kind].append(f"| {' | '.join([f'[{job}]({_link(name)})', *peer, measured, goal, verdict])} |")
        heading = "| What is measured | Result | Target | Verdict |\n|---|---|---|---|"
        met = sum(target.verdict == "met" for _, target in targets)
        return _PERFORMANCE.format(
            quick=quick,
            met=met,
            count=len(targets),
            missed=len(targets) - met,
            machine=_machine(),
            headlines="\n".join(
                ["| Job | Peer | Speed-up | Target | Verdict |\n|---|---|---|---|---|", *rows["headlines"]]
            ),
            misses="\n".join([heading, *rows["misses"]]),
            others="\n".join([heading, *rows["others"]]),
            causes_of_misses=_causes(self.misses(), "misses"),
            causes_of_flags=_causes(self.flags(), "flags"),
        )

    def _benchmarks(self, quick):
        parts = [_BENCHMARKS.format(quick=quick, versions=_versions()).strip()]
        for name, module in MODULES.items():
            if name not in self.sections:
                continue
            if "." in name and not any(part.startswith("## The grid") for part in parts):
                parts.append(f"## The grid\n\n{_docstring('grid.__init__')}")
            parts.append(f"##{'#' * ('.' in name)} {module.title}\n\n{_docstring(name)}")
            parts.append(f"<!-- {name} -->\n{self.sections[name].detail}\n\n<!-- end -->")
        return "\n\n".join(parts) + "\n"


def _cells(row):
    return [cell.strip() for cell in row.split("|")[1:-1]]


def _link(name):
    return "benchmarks.md#" + MODULES[name].title.lower().replace(" ", "-")


def _docstring(name):
    """Read without importing the module, which may need a peer."""
    return ast.get_docstring(ast.parse((_HERE / f"{name.replace('.', '/')}.py").read_text("utf-8")))


def _explained(items, kind):
    """The causes that apply to any of the items, and the items that have none."""
    causes = tomllib.loads((_HERE / "causes.toml").read_text("utf-8"))[kind]
    found = [[cause for cause in causes if any(re.match(each, item) for each in cause["of"])] for item in items]
    lacking = [item for item, own in zip(items, found, strict=True) if not own]
    return [cause for cause in causes if any(cause in own for own in found)], lacking


def _causes(items, kind):
    causes, lacking = _explained(items, kind)
    lines = [f"- **{cause['title']}.** {' '.join(cause['text'].split())}" for cause in causes]
    names = dict.fromkeys(item.rpartition(": ")[0] for item in lacking)  # their figures are in the tables
    return "\n".join(lines + [f"- No cause has been recorded for {name}." for name in names])


def _machine():
    processor = platform.processor() or platform.machine()
    with contextlib.suppress(OSError, IndexError):
        processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    return (
        f"{CORES} cores ({processor}) with {psutil.virtual_memory().total / 2**30:.0f} GiB, under "
        f"{platform.system()} and Python {platform.python_version()}"
    )


def _versions():
    versions = {package.name.replace("_", "-"): package.version for package in metadata.distributions()}
    return ", ".join(f"{name} {versions[name]}" for name in _PACKAGES if name in versions)
