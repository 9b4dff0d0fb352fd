"""Timing features, and flagging those that cost more than they should. The package's docstring explains the flags."""

import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from benchmarks.grid.features import Case
from benchmarks.harness import SEED, heading_row, milliseconds, multiple, row, timed
from benchmarks.startup import HANNAN, bytecode_cached
from hannan.client import Client
from tests.service.servers import server_process

GROWTH = 20  # times the time or memory, for ten times the input
NOTICEABLE_SECONDS, NOTICEABLE_BYTES = 0.02, 2**22
LIMIT_REACHED = 3  # the command's exit code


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


def measure(feature, client, address, environment, quick, traces_memory):
    sizes = feature.sizes[: 2 if quick else 3]
    times, peaks, is_finished = {"library": [], "client": [], "command": []}, [], True

    def seconds(name):
        nonlocal is_finished
        if name == "command":
            return command_seconds(calls.command(), environment)
        taken, answer = timed(getattr(calls, name), 0.03)
        is_finished &= finished(answer)
        return taken

    for size in sizes:
        is_smallest = size == sizes[0]
        with tempfile.TemporaryDirectory() as folder:
            calls = feature.calls(Case(size, SEED, Path(folder), client, address))
            for name, each in times.items():
                if (call := getattr(calls, name)) and not (name == "command" and quick and is_smallest):
                    if is_smallest and name != "command":
                        call()  # imports, and starts any workers
                    each.append(seconds(name))
                    if len(each) < 3 and name != "command":  # a slow moment here could raise a flag, or hide one
                        each[-1] = min(each[-1], seconds(name))
                    for _ in range(2 * (len(each) == 3)):
                        if is_slow(times, name):
                            each[2] = min(each[2], seconds(name))
            if calls.library and traces_memory and not (quick or is_smallest):
                peaks.append(peak_bytes(calls.library))
    cells = [" / ".join(map(milliseconds, each)) or "–" for each in times.values()]
    cells.append(f"{peaks[-1] / 1e6:,.1f} MB" if peaks else "–")
    flags = ["limit"] * (not is_finished) + ([] if quick else excesses(times, peaks))
    row(feature.name, f"{' / '.join(f'{size:,}' for size in sizes)} {feature.unit}", *cells, ", ".join(flags))


def _yardstick(times):
    """The library or, where there is no library call, the client."""
    return "library" if times["library"] else "client"


def is_slow(times, name):
    """Whether the yardstick's time grows too fast, or another interface adds too much to it."""
    small, usual, large = times[_yardstick(times)]
    if name == _yardstick(times):
        return large > max(GROWTH * usual, NOTICEABLE_SECONDS)
    noise = NOTICEABLE_SECONDS * (5 if name == "command" else 1)
    return (times[name][2] - large) - (times[name][0] - small) > max(large, noise)


def excesses(times, peaks):
    _, usual, large = times[yardstick := _yardstick(times)]
    flags = [f"time {multiple(large / usual)}"] * is_slow(times, yardstick)
    if peaks and peaks[1] > max(GROWTH * peaks[0], NOTICEABLE_BYTES):
        flags.append(f"memory {multiple(peaks[1] / peaks[0])}")
    return flags + [name for name, each in times.items() if each and name != yardstick and is_slow(times, name)]


def main(features, traces_memory=True):
    """Any words on the command line choose the features whose names contain one."""
    words = [word.lower() for word in sys.argv[1:] if word != "--quick"] or [""]
    heading_row("Feature", "Sizes", "Library", "Client", "Command", "Memory", "Flags")
    with server_process() as server, Client(server.address) as client, bytecode_cached() as environment:
        for feature in features:
            if any(word in feature.name.lower() for word in words):
                measure(feature, client, server.address, environment, "--quick" in sys.argv, traces_memory)
