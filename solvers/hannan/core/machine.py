"""The memory that this process may use. psutil sees the whole machine, of which a container may have far less."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

# By a line's controllers in /proc/self/cgroup (versions 2 and 1): the limit, the use, and the reclaimable part of it.
_CGROUP_NAMES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


class Memory(NamedTuple):
    total: int
    free: int


def machine_memory(root: Path = Path("/")) -> Memory:
    physical = psutil.virtual_memory()
    totals, frees = zip(Memory(physical.total, physical.available), *_cgroup_limits(root), strict=True)
    return Memory(min(totals), max(0, min(frees)))


def _cgroup_limits(root: Path) -> Iterator[Memory]:
    """Those of this process's control group and of each above it."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, name = line.split(":", 2)
        if controllers in _CGROUP_NAMES:
            limit, used, reclaimable = _CGROUP_NAMES[controllers]
            own = Path(name.lstrip("/"))
            for group in (own, *own.parents):
                folder = root / "sys/fs/cgroup" / controllers / group
                with contextlib.suppress(OSError, ValueError):  # the group is out of sight, or its limit is "max"
                    total = int((folder / limit).read_text())
                    counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield Memory(total, total - int((folder / used).read_text()) + int(counts.get(reclaimable, 0)))
