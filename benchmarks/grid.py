"""Every feature through the library, the client and the command, with flags for what costs more than it should."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.features import TIME_LIMIT, features
from benchmarks.harness import SEED, milliseconds, multiple, row, table, timed
from benchmarks.startup import HANNAN, bytecode_cached
from hannan.client import Client
from tests.service.servers import server_process

GROWTH = 20  # times the time or memory, for ten times the input
NOTICEABLE_SECONDS, NOTICEABLE_BYTES = 0.02, 2**22
LIMIT_REACHED = 3  # the command's exit code
NOTE = f"""\
Milliseconds for a small input, a usual one and one ten times that. Dense games have three players, but
for Nash. The command's time includes starting Python, reading the file and printing. *Memory* is what NumPy and
Python allocate for the largest input. The flags are for that input too:

- *time* or *memory*: it takes over {GROWTH} times what the usual input does.
- *client* or *command*: what that interface adds, beyond its cost for the small input, outlasts the library's call.
- *limit*: the time limit of {TIME_LIMIT} s came first."""


def finished(answer):
    """False if time ran out. Anything else must be certified, and no cross-check may disagree."""
    status = getattr(answer, "status", "converged")
    assert status in ("converged", "round_limit", "time_limit"), status
    assert getattr(answer, "is_equilibrium", True)
    assert all(check.verdict != "disagreed" for check in getattr(answer, "checks", ()))
    return status != "time_limit"


def command_seconds(arguments, environment):
    start = time.perf_counter()
    done = subprocess.run([HANNAN, *arguments], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode in (0, LIMIT_REACHED), (arguments, done.stderr)
    return time.perf_counter() - start


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def measure(feature, seed, client, environment, quick):
    sizes = feature.sizes[: 2 if quick else 3]
    times, peaks, flags = {"library": [], "client": [], "command": []}, [], []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            job = feature.job(size, seed, Path(folder))
            if not peaks:
                job.library()  # imports, and starts any workers
            seconds, answer = timed(job.library, 0.03)
            times["library"].append(seconds)
            flags += ["limit"] * (not finished(answer))
            peaks.append(peak_bytes(job.library) if peaks and not quick else 0)
            if job.client:
                if len(peaks) == 1:
                    job.client(client)
                seconds, answer = timed(lambda: job.client(client), 0.03)
                times["client"].append(seconds)
                finished(answer)
            if job.command and not (quick and size == sizes[0]):
                times["command"].append(command_seconds(job.command(), environment))
    cells = [" / ".join(map(milliseconds, each)) or "–" for each in times.values()]
    cells.append("–" if quick else f"{peaks[2] / 1e6:,.1f} MB")
    flags = list(dict.fromkeys(flags)) + ([] if quick else excesses(times, peaks))
    row(feature.name, f"{' / '.join(f'{size:,}' for size in sizes)} {feature.unit}", *cells, ", ".join(flags))


def excesses(times, peaks):
    small, usual, large = times["library"]
    flags = [f"time {multiple(large / usual)}"] * (large > max(GROWTH * usual, NOTICEABLE_SECONDS))
    if peaks[2] > max(GROWTH * peaks[1], NOTICEABLE_BYTES):
        flags.append(f"memory {multiple(peaks[2] / peaks[1])}")
    for name, noise in (("client", NOTICEABLE_SECONDS), ("command", 5 * NOTICEABLE_SECONDS)):
        if times[name] and (times[name][2] - large) - (times[name][0] - small) > max(large, noise):
            flags.append(name)
    return flags


def main(quick=False):
    table("The grid", "Feature", "Sizes", "Library", "Client", "Command", "Memory", "Flags", note=NOTE)
    with server_process() as server, Client(server.address) as client, bytecode_cached() as environment:
        for feature in features():
            measure(feature, SEED, client, environment, quick)


if __name__ == "__main__":
    main("--quick" in sys.argv)
