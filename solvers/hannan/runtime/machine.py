"""The cores and the memory that this process may use, of which a container may have far less than the machine."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# For control groups of versions 2 and 1: the files with the quota and its period,
_CPU_NAMES = {"": ("cpu.max",), "cpu": ("cpu.cfs_quota_us", "cpu.cfs_period_us")}
# and the limit on memory, the use, and the parts of it that are only the cache of files.
_MEMORY_NAMES = {
    "": ("memory.max", "memory.current", "active_file", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_active_file", "total_inactive_file"),
}


class Memory(NamedTuple):
    total: int
    free: int


def machine_cores(root: Path = Path("/")) -> int:
    """The least of the CPU affinity, the whole cores in any CPU quota, and the user's settings for threads."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for variable in ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"):
        with contextlib.suppress(KeyError, ValueError):
            limits.append(int(os.environ[variable].partition(",")[0]))  # OpenMP's may list nested levels
    for controller, names in _CPU_NAMES.items():
        for folder in _control_groups(root, controller):
            with contextlib.suppress(OSError, ValueError):  # the group is out of sight, or its quota is "max"
                quota, period = (int(word) for name in names for word in (folder / name).read_text().split())
                limits.append(max(quota, period) // period if quota > 0 else 0)
    return min(limit for limit in limits if limit > 0)


def machine_memory(root: Path = Path("/")) -> Memory:
    if sys.platform != "linux":
        import psutil

        physical = psutil.virtual_memory()
        return Memory(physical.total, physical.available)
    # Without psutil, which would take the client's install past 100 MB.
    kibibytes = dict(line.split()[:2] for line in Path("/proc/meminfo").read_text().splitlines())
    totals, frees = [1024 * int(kibibytes["MemTotal:"])], [1024 * int(kibibytes["MemAvailable:"])]
    for controller, (limit, used, *cached) in _MEMORY_NAMES.items():
        for folder in _control_groups(root, controller):
            with contextlib.suppress(OSError, ValueError):  # the group is out of sight, or its limit is "max"
                total = int((folder / limit).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                frees.append(total - int((folder / used).read_text()) + sum(int(counts.get(it, 0)) for it in cached))
                totals.append(total)
    return Memory(min(totals), max(0, min(frees)))


def _control_groups(root: Path, controller: str) -> Iterator[Path]:
    """The folder of this process's group and of each above it. In version 2, the controller has no name."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controller in controllers.split(","):
            own = Path(name.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controller / group for group in (own, *own.parents))
