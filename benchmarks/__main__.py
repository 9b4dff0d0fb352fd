"""Run the benchmarks, each in a process of its own, and write the performance pages."""

import os
import random
import subprocess
import sys
import threading
import time
from pathlib import Path

import click
import psutil

from benchmarks.modules import MODULES
from benchmarks.page import Pages, Section

ROOT = Path(__file__).parents[1]
_PINNED_BLAS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they would keep the baselines off this CPU's best kernels


def run(name, quick):
    """A module's section of the page. What it prints is shown as it comes."""
    environment = {key: value for key, value in os.environ.items() if key not in _PINNED_BLAS}
    command = [sys.executable, "-X", "utf8", "-m", f"benchmarks.{name}", *["--quick"] * quick]
    with psutil.Popen(command, cwd=ROOT, env=environment, stdout=subprocess.PIPE, encoding="utf-8") as process:
        watchdog = threading.Timer(MODULES[name].time_limit, _kill, [process])
        watchdog.start()
        lines = []
        try:
            for line in process.stdout:
                click.echo(line, nl=False)
                lines.append(line.rstrip("\n"))
        finally:
            watchdog.cancel()
    return Section.printed(lines, process.returncode)


def _kill(process):
    for each in [*process.children(recursive=True), process]:
        each.kill()


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*MODULES, "grid"]))
@click.option("--quick", is_flag=True, help="Use fewer and smaller inputs, and write the pages in build/.")
@click.option("--rewrite", is_flag=True, help="Measure nothing, and write the pages again with their present figures.")
def main(names, quick, rewrite):
    """Run these benchmarks, or all, and rewrite their parts of docs/performance.md and docs/benchmarks.md.

    Exits with 1 if one fails to finish. A missed target is no failure: the page shows it.
    """
    (folder := ROOT / ("build" if quick else "docs")).mkdir(exist_ok=True)
    chosen = [name for name in MODULES if not rewrite and (not names or {name, name.split(".")[0]} & set(names))]
    failed, times, seed = [], {}, os.environ.setdefault("BENCH_SEED", str(random.randrange(100, 10**5)))
    for name in chosen:
        if (needs := MODULES[name].needs) and not os.environ.get(needs):
            click.echo(f"\n{name} was not run, since {needs} is not set. The pages keep its earlier figures.")
            continue
        start = time.perf_counter()
        section = run(name, quick)
        times[name] = time.perf_counter() - start
        section.detail = f"The seed was {seed}, and `{name}` ran for {times[name]:,.0f} s.\n\n{section.detail}"
        pages = Pages.read(folder)
        pages.sections[name] = section
        pages.write(folder, quick)
        failed += [name] * section.failed
        click.echo(f"\n{name} {'FAILED' if section.failed else 'finished'} in {times[name]:,.0f} s\n")
    pages = Pages.read(folder)
    if rewrite:
        pages.write(folder, quick)
    for heading, lines in (
        (f"Running times, {sum(times.values()):,.0f} s in all", [f"{name}: {it:,.0f} s" for name, it in times.items()]),
        ("Missed targets", pages.misses()),
        ("Misses and flags with no cause in benchmarks/causes.toml", pages.unexplained()),
    ):
        if lines:
            click.echo("\n  ".join([f"\n{heading}:", *lines]))
    click.echo(f"\nThe pages are performance.md and benchmarks.md, in {folder.name}/.")
    if failed:
        raise click.ClickException(f"did not finish: {', '.join(failed)}")


if __name__ == "__main__":
    main()
