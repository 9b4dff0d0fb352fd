"""A simplex basis as the explicit inverse of its core: the basic columns at the rows that hold with equality.

The core is as large as the answer's support, however many rows the LP has. Vectors over basic variables list every
row's slack (0 where the row is tight) and then the core's columns.
"""

from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import kernel, subroutine
from hannan.runtime.memory import require_memory


class Basis(NamedTuple):
    """The first `size[0]` of `columns` and `rows` make the core. `starts` and `entries` copy those columns."""

    size: Ints
    columns: Ints
    rows: Ints
    inverse: Floats
    starts: Ints
    entries: Floats
    sizes: Ints

    @classmethod
    def empty(cls, sizes: Ints, room: int) -> "Basis":
        height = int(sizes.sum())
        require_memory(8 * room * (3 * room + height), "game", f"an equilibrium on {room:,} profiles")
        return cls(
            np.zeros(1, np.int64), np.empty(room, np.int64), np.empty(room, np.int64), np.empty((room, room)),
            np.empty((room, len(sizes)), np.int64), np.empty((room, height)), sizes,
        )  # fmt: skip

    def enlarged(self, room: int) -> "Basis":
        larger, k = Basis.empty(self.sizes, room), self.size[0]
        larger.size[0], larger.inverse[:k, :k] = k, self.inverse[:k, :k]
        larger.columns[:k], larger.rows[:k] = self.columns[:k], self.rows[:k]
        larger.starts[:k], larger.entries[:k] = self.starts[:k], self.entries[:k]
        return larger

    def invert(self, block_of_row: Ints) -> bool:
        """Compute the inverse afresh. False if the core is singular."""
        k = self.size[0]
        core = np.empty((k, k))
        _read_core(self, block_of_row, core)
        scales = np.abs(core).max(axis=1, initial=1.0)
        try:
            self.inverse[:k, :k] = np.linalg.inv(core / scales[:, None]) / scales
        except np.linalg.LinAlgError:
            return False
        return True


@kernel
def _read_core(basis: Basis, blocks: Ints, core: Floats) -> None:
    for t in range(len(core)):
        read_row(basis, basis.rows[t], blocks[t], core[t])


@subroutine
def read_row(basis: Basis, row: int, block: int, out: Floats) -> None:
    """Write one row's entries in the core's columns."""
    at = 0
    for earlier in range(block):
        at += basis.sizes[earlier]
    for p in range(basis.size[0]):
        a = row - basis.starts[p, block]
        out[p] = basis.entries[p, at + a] if 0 <= a < basis.sizes[block] else 0.0


@subroutine
def add_column(sizes: Ints, starts: Ints, entries: Floats, weight: float, out: Floats) -> None:
    at = np.uint64(0)
    for block in range(len(sizes)):
        start, size = np.uint64(starts[block]), np.uint64(sizes[block])
        for a in range(size):
            out[start + a] += weight * entries[at + a]
        at += size


@subroutine
def solve(basis: Basis, rows: int, vector: Floats, residual: Floats) -> None:
    """Turn a column over the `rows` into the basic variables that make it. `residual` gets the error at tight rows."""
    k = basis.size[0]
    for t in range(k):
        residual[t] = vector[basis.rows[t]]
    for p in range(k):
        line, total = basis.inverse[p], 0.0
        for t in range(k):
            total += line[t] * residual[t]
        vector[rows + p] = total
        if total != 0:
            add_column(basis.sizes, basis.starts[p], basis.entries[p], -total, vector)
    for t in range(k):
        residual[t] = vector[basis.rows[t]]
        vector[basis.rows[t]] = 0


@subroutine
def solve_transposed(basis: Basis, targets: Floats, weights: Floats) -> None:
    """Subtract from `weights` the combination of tight rows that equals `targets` on the core's columns."""
    k = basis.size[0]
    for p in range(k):
        line, target = basis.inverse[p], targets[p]
        if target != 0:
            for t in range(k):
                weights[t] -= target * line[t]


@subroutine
def border(basis: Basis, row: int, block: int, scratch: Floats) -> None:
    """Write a row and its slack just past the core, ready to join it."""
    k = basis.size[0]
    read_row(basis, row, block, scratch)
    for t in range(k):
        basis.inverse[k, t] = basis.inverse[t, k] = 0
    solve_transposed(basis, scratch, basis.inverse[k])
    basis.inverse[k, k], basis.rows[k] = 1, row


@subroutine
def exchange(basis: Basis, position: int, column: Floats) -> None:
    """Update the inverse for a new variable at `position`, whose column in the old basis is `column`."""
    k, pivot_line = basis.size[0], basis.inverse[position]
    reciprocal = 1 / column[position]
    for t in range(k):
        pivot_line[t] *= reciprocal
    for p in range(k):
        line, factor = basis.inverse[p], column[p]
        if p != position and factor != 0:
            for t in range(k):
                line[t] -= factor * pivot_line[t]


@subroutine
def shrink(basis: Basis, position: int, tight: int) -> None:
    """Drop a tight row whose slack has come in at `position`. The last row and column take their places."""
    last = basis.size[0] = basis.size[0] - 1
    for t in range(last + 1):
        basis.inverse[position, t] = basis.inverse[last, t]
    for p in range(last):
        basis.inverse[p, tight] = basis.inverse[p, last]
    for block in range(basis.starts.shape[1]):
        basis.starts[position, block] = basis.starts[last, block]
    for a in range(basis.entries.shape[1]):
        basis.entries[position, a] = basis.entries[last, a]
    basis.columns[position], basis.rows[tight] = basis.columns[last], basis.rows[last]
