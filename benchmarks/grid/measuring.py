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
    for size in sizes:
        is_smallest = size == sizes[0]
        with tempfile.TemporaryDirectory() as folder:
            calls = feature.calls(Case(size, SEED, Path(folder), client, address))
            for name, call in (("library", calls.library), ("client", calls.client)):
                if call:
                    if is_smallest:
                        call()  # imports, and starts any workers
                    seconds, answer = timed(call, 0.03)
                    times[name].append(seconds)
                    is_finished &= finished(answer)
            if calls.library and traces_memory and not (quick or is_smallest):
                peaks.append(peak_bytes(calls.library))
            if calls.command and not (quick and is_smallest):
                times["command"].append(command_seconds(calls.command(), environment))
                for _ in range(2 * (len(times["command"]) == 3)):  # so that no flag comes from one slow start
                    if "command" in excesses(times, peaks):
                        times["command"][2] = min(times["command"][2], command_seconds(calls.command(), environment))
    cells = [" / ".join(map(milliseconds, each)) or "–" for each in times.values()]
    cells.append(f"{peaks[-1] / 1e6:,.1f} MB" if peaks else "–")
    flags = ["limit"] * (not is_finished) + ([] if quick else excesses(times, peaks))
    row(feature.name, f"{' / '.join(f'{size:,}' for size in sizes)} {feature.unit}", *cells, ", ".join(flags))


def excesses(times, peaks):
    """Where there is no library call, the client's stands in for it."""
    small, usual, large = times["library"] or times["client"]
    flags = [f"time {multiple(large / usual)}"] * (large > max(GROWTH * usual, NOTICEABLE_SECONDS))
    if peaks and peaks[1] > max(GROWTH * peaks[0], NOTICEABLE_BYTES):
        flags.append(f"memory {multiple(peaks[1] / peaks[0])}")
    for name, noise in (("client", NOTICEABLE_SECONDS), ("command", 5 * NOTICEABLE_SECONDS)):
        if times[name] and (times[name][2] - large) - (times[name][0] - small) > max(large, noise):
            flags.append(name)
    return flags


def main(features, traces_memory=True):
    """Any words on the command line choose the features whose names contain one."""
    words = [word.lower() for word in sys.argv[1:] if word != "--quick"] or [""]
    heading_row("Feature", "Sizes", "Library", "Client", "Command", "Memory", "Flags")
    with server_process() as server, Client(server.address) as client, bytecode_cached() as environment:
        for feature in features:
            if any(word in feature.name.lower() for word in words):
                measure(feature, client, server.address, environment, "--quick" in sys.argv, traces_memory)
