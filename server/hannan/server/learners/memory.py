"""A learner's arrays in the store. Small ones share a row. Large ones are cut into pages, so that a commit writes only
the pages that have changed, and a page of zeros is never written."""

import math
from collections.abc import Collection

import numpy as np

from hannan.live.learner import Memory
from hannan.live.snapshots import pack_arrays, unpack_arrays
from hannan.model.arrays import Floats
from hannan.server.store import Database
from hannan.server.store import learners as rows

PAGE = 480  # numbers, which fit a page of SQLite's

Shapes = dict[str, tuple[int, ...]]


class StoredMemory:
    """It keeps a copy of the pages as they are stored. The row lists the large arrays, each of which starts a page."""

    _pages: Floats
    _written: set[int]

    def __init__(self, key: int) -> None:
        self._key, self.size = key, 0
        self._lay_out({})

    def read(self, database: Database, among: Collection[int] | None = None) -> Memory:
        """All the arrays, having read these pages again, or all. Raises ValueError and the like if they don't fit."""
        header, small = unpack_arrays(row := rows.memory(database, self._key))
        if among is None:
            self._lay_out({name: tuple(shape) for name, shape in header.get("paged", {}).items()})
        found = rows.pages(database, self._key, among)
        for number, content in found:
            self._pages[number] = np.frombuffer(content, "<f8")
        self._written = set() if among is None else self._written
        self._written.update(number for number, _ in found)
        if len(self._written) != header.get("pages", 0):
            raise ValueError("pages are missing")
        self.size = len(row) + self._pages.nbytes
        return small | {name: self._copy_of(name).reshape(shape) for name, shape in self._shapes.items()}

    def write(self, database: Database, memory: Memory) -> list[int]:
        """Returns the pages that it has written."""
        shapes = {name: array.shape for name, array in memory.items() if array.size > PAGE}
        if shapes != self._shapes:
            rows.delete_pages(database, self._key)
            self._lay_out(shapes)
        changed: list[int] = []
        for name in shapes:
            now, was = memory[name].ravel(), self._copy_of(name)
            differs = np.logical_or.reduceat(now.view(np.int64) != was.view(np.int64), np.arange(0, len(now), PAGE))
            for page in np.flatnonzero(differs).tolist():
                was[page * PAGE : (page + 1) * PAGE] = now[page * PAGE : (page + 1) * PAGE]
                changed.append(self._starts[name] + page)
        self._written.update(changed)
        small = {name: array for name, array in memory.items() if name not in shapes}
        row = pack_arrays({"paged": shapes, "pages": len(self._written)} if shapes else {}, small)
        rows.update_memory(database, self._key, row, [(number, self._pages[number].tobytes()) for number in changed])
        self.size = len(row) + self._pages.nbytes
        return changed

    def _lay_out(self, shapes: Shapes) -> None:
        starts = np.cumsum([0, *(-(-math.prod(shape) // PAGE) for shape in shapes.values())]).tolist()
        self._shapes, self._starts, self._written = shapes, dict(zip(shapes, starts, strict=False)), set[int]()
        self._pages = np.zeros((starts[-1], PAGE), "<f8")

    def _copy_of(self, name: str) -> Floats:
        return self._pages[self._starts[name] :].reshape(-1)[: math.prod(self._shapes[name])]
