"""How long the command takes from start to exit, beside the imports that it cannot do without (R5 and R6)."""

import contextlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import duration

HANNAN = str(Path(sys.executable).with_name("hannan"))
EXAMPLES = Path(__file__).parents[1] / "examples"
GAME, INSTANCE = str(EXAMPLES / "price-war.json"), str(EXAMPLES / "pricing.json")


def seconds(command, environment):
    """A solve exits with 0 only if its certificate holds."""
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


@contextlib.contextmanager
def server():
    serve = [HANNAN, "serve", "--listen", "127.0.0.1:0", "--data"]
    with (
        tempfile.TemporaryDirectory() as data,
        subprocess.Popen([*serve, data], stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def main(quick=False):
    with server() as address, tempfile.TemporaryDirectory() as bytecode:
        # Both sides get cached bytecode, as an installed package has.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
        jobs = [
            ("`solve --server`, a game (R5)", ["solve", GAME, "--server", address], "numpy, grpc", 2),
            ("`solve --server`, OPT_LP (R5)", ["solve", INSTANCE, "--server", address], "numpy, grpc", 2),
            ("`solve --no-check`, a game (R6)", ["solve", GAME, "--no-check"], "numba", 3),
            ("`solve --no-check`, OPT_LP (R6)", ["solve", INSTANCE, "--no-check"], "numba", 3),
            ("`--help`", ["--help"], "click", None),
        ]
        if not quick:
            jobs.append(("`solve`, a game, cross-checked", ["solve", GAME], "cvxpy, nashpy", None))
        print(
            "\n### Start-up\n\n| Command | Time | Beside importing | Time | Ratio | Target |\n|---|--:|---|--:|--:|---|"
        )
        for name, arguments, modules, target in jobs:
            pair = [HANNAN, *arguments], [sys.executable, "-c", f"import {modules}"]
            runs = [[seconds(command, environment) for command in pair] for _ in range(4 if quick else 10)]
            ours, theirs = map(statistics.median, zip(*runs[1:], strict=True))
            verdict = f"at most {target}×: {'met' if ours <= target * theirs else 'missed'}" if target else ""
            print(f"| {name} | {duration(ours)} | {modules} | {duration(theirs)} | {ours / theirs:.2f}× | {verdict} |")


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
