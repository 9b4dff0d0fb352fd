"""Strategies from their supports: the weights that leave the other player indifferent."""

import contextlib

import numpy as np

from hannan.model.arrays import Floats, Ints


def equalising(
    matrix: Floats, rows: Ints, columns: Ints, targets: Floats | float = 0.0, total: float = 1.0, offset: float = 0.0
) -> Floats:
    """The x on these columns, with Σx = `total`, for which matrix·x is `targets` plus a constant on these rows.

    It is 0 unless there is exactly one. `offset` is taken from every entry, so that a large one costs no accuracy.
    """
    x, system = np.zeros(matrix.shape[1]), np.ones((len(rows) + 1, len(columns) + 1))
    system[:-1, :-1], system[-1, -1] = matrix[rows][:, columns] - offset, 0
    with contextlib.suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        solved = np.linalg.solve(system, np.append(np.broadcast_to(targets, len(rows)), total))[:-1]
        x[columns] = np.where(np.abs(solved) < 1e30, solved, 0)
    return x
