"""How long the command takes from start to exit, beside the imports that it cannot do without."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import at_most, duration, row, table, target
from tests.service.servers import server_process

HANNAN = str(Path(sys.executable).with_name("hannan"))
EXAMPLES = Path(__file__).parents[1] / "examples"
GAME, INSTANCE = EXAMPLES / "price-war.json", EXAMPLES / "pricing.json"
FIRST_USES = [  # with half the seconds that each took in the first release
    ("solve", GAME, 2.5),
    ("rank", EXAMPLES / "matches.csv", 3.5),
    ("bounds", GAME, 5),
    ("simulate", INSTANCE, 6.5),
]


def seconds(command, environment):
    """A solve exits with 0 only if its certificate holds."""
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


@contextlib.contextmanager
def bytecode_cached():
    """An environment in which Python keeps its bytecode, as it does for an installed package."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        seconds([HANNAN, "solve", "--no-check", GAME], environment)
        yield environment


def warm_runs(environment, address, quick):
    jobs = [
        ("solve --server", "numpy, grpc", 2, ["solve", "--server", address], (GAME, INSTANCE)),
        ("solve --no-check", "numba", 3, ["solve", "--no-check"], (GAME, INSTANCE)),
        ("solve", "cvxpy, nashpy", None, ["solve"], (GAME,)),
        ("--help", "click", None, ["--help"], (None,)),
    ]
    table("From start to exit", "Command", "Time", "Beside importing", "Time")
    for name, modules, most, arguments, files in jobs:
        commands = [[sys.executable, "-c", f"import {modules}"]]
        commands += [[HANNAN, *arguments, *[str(file)] * bool(file)] for file in files]
        runs = [[seconds(command, environment) for command in commands] for _ in range(8 if most and not quick else 3)]
        theirs, *ours = map(statistics.median, zip(*runs[1:], strict=True))
        for file, own in zip(files, ours, strict=True):
            row(f"`hannan {name}{f' {file.name}' if file else ''}`", duration(own), modules, duration(theirs))
        if most:
            at_most(f"`hannan {name}` on a small file", max(ours) / theirs, most, f"importing {modules}")


def first_run(arguments, environment):
    with tempfile.TemporaryDirectory() as cache:
        return seconds([HANNAN, *arguments], environment | {"NUMBA_CACHE_DIR": cache})


def first_runs(environment):
    note = "Each command starts with an empty kernel cache and its default options. A time is the median of three runs."
    table("First use", "Command", "On all cores", "On one thread", note=note)
    for command, file, most in FIRST_USES:
        name, one_thread = f"`hannan {command} {file.name}`", environment | {"NUMBA_NUM_THREADS": "1"}
        took, alone = (
            statistics.median(first_run([command, file], each) for _ in range(3)) for each in (environment, one_thread)
        )
        row(name, duration(took), duration(alone))
        target(f"The first {name}, which compiles", f"at most {duration(most)}", duration(took), took <= most)
    row("`hannan warm`, once", duration(first_run(["warm"], environment)), "–")


def main(quick=False):
    start = time.perf_counter()
    with server_process() as server, contextlib.ExitStack() as stack:
        listening = time.perf_counter() - start
        environment = stack.enter_context(bytecode_cached())
        warm_runs(environment, server.address, quick)
        row("`hannan serve`, until it listens", duration(listening), "–", "–")
        if not quick:
            first_runs(environment)


if __name__ == "__main__":
    main("--quick" in sys.argv)
