"""A dense tableau in float64, for methods whose own rule says which variable enters next."""

from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import inlined, subroutine

_LEAST_PIVOT = 1e-13
_BLOCK = 8  # pivots that reach a tableau together, which saves passes through memory
_LINE = 8  # entries in a cache line. Rows that start at one are updated a third sooner


class Tableau(NamedTuple):
    """A row says: its label's variable = its value − its entries · their variables.

    The entries are `entries` − `downs`ᵀ·`acrosses`, of which the first `pending[0]` rows hold the latest pivots.
    """

    entries: Floats
    values: Floats
    downs: Floats
    acrosses: Floats
    pending: Ints
    row_labels: Ints
    column_labels: Ints

    @classmethod
    def blank(cls, height: int, width: int) -> "Tableau":
        """Its rows are padded with zeros. The caller fills in the rest, and sets `pending` to 0."""
        down, labels = np.empty((_BLOCK + 1, height)), np.empty(1 + height + width, dtype=np.int64)
        parts = labels[:1], labels[1 : 1 + height], labels[1 + height :]
        padded = width + -width % _LINE
        room = np.zeros((height + _BLOCK) * padded + _LINE)
        rows = room[-room.ctypes.data // 8 % _LINE :][: len(room) - _LINE].reshape(-1, padded)
        return cls(rows[:height], down[0], down[1:], rows[height:], *parts)


@subroutine
def enter(tableau: Tableau, label: int) -> int:
    """Bring a label into the basis, and return the one that leaves, or -1 if none can."""
    entries, values, downs, acrosses, pending, row_labels, column_labels = tableau
    column, count = 0, pending[0]
    while column_labels[column] != label:
        column += 1
    down, across = downs[count], acrosses[count]
    for r in range(len(down)):
        down[r], entries[r, column] = entries[r, column], 0
    for k in range(count):
        _subtract(down, acrosses[k, column], downs[k])
        acrosses[k, column] = 0
    row, top, bottom = -1, 1.0, 0.0  # the least ratio so far, as a fraction
    for r in range(len(down)):
        if max(values[r], 0.0) * bottom < top * down[r] and down[r] > _LEAST_PIVOT:
            row, top, bottom = r, max(values[r], 0.0), down[r]
    if row < 0:
        return -1
    # The pivot's row and column are cleared and then wholly rewritten by its update, so nothing cancels in them.
    old, scale = entries[row], 1 / bottom
    for c in range(len(across)):
        across[c], old[c] = old[c] * scale, 0
    for k in range(count):
        _subtract(across, downs[k, row] * scale, acrosses[k])
        downs[k, row] = 0
    across[column], down[row], values[row] = scale, -1, 0
    _subtract(values, top * scale, down)
    pending[0] = (count + 1) % _BLOCK
    if pending[0] == 0:
        _catch_up(entries, downs, acrosses)
    left = row_labels[row]
    row_labels[row], column_labels[column] = label, left
    return int(left)


@inlined
def _subtract(target: Floats, factor: float, source: Floats) -> None:
    for k in range(len(target)):
        target[k] -= factor * source[k]


@subroutine
def _catch_up(entries: Floats, downs: Floats, acrosses: Floats) -> None:
    """Apply a block of pivots in one pass."""
    s, t, u, v, w, x, y, z = (
        acrosses[0],
        acrosses[1],
        acrosses[2],
        acrosses[3],
        acrosses[4],
        acrosses[5],
        acrosses[6],
        acrosses[7],
    )
    for r in range(len(entries)):
        row = entries[r]
        a, b, c, d = downs[0, r], downs[1, r], downs[2, r], downs[3, r]
        e, f, g, h = downs[4, r], downs[5, r], downs[6, r], downs[7, r]
        for k in range(len(row)):
            row[k] -= a * s[k] + b * t[k] + c * u[k] + d * v[k] + e * w[k] + f * x[k] + g * y[k] + h * z[k]
