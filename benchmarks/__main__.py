"""Run the benchmarks, each in a process of its own, and write the performance page."""

import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import click
import psutil

from benchmarks.page import Page, Section

ROOT = Path(__file__).parents[1]
MODULES = {
    "dynamics": "Any equilibrium",
    "selection": "Best and worst equilibria",
    "spread": "Max-Gini equilibria",
    "sweep": "Hard and awkward games",
    "memory": "Memory",
    "nash": "Zero-sum games",
    "equilibria": "Nash equilibria",
    "networks": "Road networks",
    "crowds": "Crowds",
    "ranking": "Ranking",
    "opt_lp": "OPT_LP",
    "simulation": "Simulation",
    "learning": "Learning quality",
    "traffic": "Learning from real traffic",
    "contextual": "Learning with features",
    "deciding": "Deciding with features",
    "reading": "Files",
    "service": "The service",
    "learners": "Live learners",
    "replicas": "Replicas",
    "faults": "Bursts and kills",
    "soak": "The service under load",
    "contention": "On a busy machine",
    "startup": "Start-up",
    "grid": "Every feature through every interface",
    "shapes": "Awkward shapes",
}
_PINNED_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they would keep the baselines off this CPU's best kernels
# The variable that names data which may not be passed on.
_NEEDS = {"networks": "TNTP_FOLDER", "contextual": "REPLAY_FOLDER", "deciding": "REPLAY_FOLDER"}
_PATIENCE = {
    "benchmarks.sweep": 5000,
    "benchmarks.traffic": 2000,
    "benchmarks.contextual": 2000,
}  # seconds for one module, where it is not 600


def run(module, quick):
    """A module's section of the page. What it prints is shown as it comes."""
    environment = {name: value for name, value in os.environ.items() if name not in _PINNED_BLAS}
    command = [sys.executable, "-X", "utf8", "-m", module, *["--quick"] * quick]
    with psutil.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:
        watchdog = threading.Timer(_PATIENCE.get(module, 600), _kill, [process])
        watchdog.start()
        lines = []
        try:
            for line in process.stdout:
                click.echo(line, nl=False)
                lines.append(line.rstrip("\n"))
        finally:
            watchdog.cancel()
    return Section.printed(lines, process.returncode)


def _page(path):
    return Page.parsed(path.read_text("utf-8") if path.exists() else "")


def _kill(process):
    for each in [*process.children(recursive=True), process]:
        each.kill()


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(MODULES)))
@click.option("--quick", is_flag=True, help="Fewer and smaller inputs. Writes build/performance.md instead.")
def main(names, quick):
    """Run these benchmarks, or all, and rewrite their parts of docs/performance.md.

    Exits with 1 if one fails to finish. A missed target is no failure: the page shows it.
    """
    path = ROOT / ("build" if quick else "docs") / "performance.md"
    path.parent.mkdir(exist_ok=True)
    failed, seed = [], os.environ.setdefault("BENCH_SEED", str(random.randrange(100, 10**5)))
    for name in names or MODULES:
        if name in _NEEDS and not os.environ.get(_NEEDS[name]):
            click.echo(f"\n{name} was not run, since {_NEEDS[name]} is not set. The page keeps its earlier figures.")
            continue
        start = time.perf_counter()
        section = run(f"benchmarks.{name}", quick)
        section.detail = f"Seed {seed}.\n\n{section.detail}"
        page = _page(path)
        page.sections[name] = section
        path.write_text(page.text(MODULES, quick), "utf-8")
        failed += [name] * section.failed
        click.echo(f"\n{name} {'FAILED' if section.failed else 'finished'} in {time.perf_counter() - start:.0f} s")
    click.echo(f"\n{_page(path).summary(MODULES)}\n\nThe page is {path.relative_to(ROOT)}")
    if failed:
        raise click.ClickException(f"did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
