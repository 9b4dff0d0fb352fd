"""Carathéodory's theorem at work: a weighted sum of points in d dimensions needs at most d of them."""

import numpy as np
from scipy.linalg import lu, solve_triangular

from hannan.model.arrays import Floats, Ints
from hannan.runtime.jit import kernel


def distinct_columns(points: Floats) -> Floats:
    """Drop repeated coordinates, such as those of players who are alike."""
    first = {column.tobytes(): index for index, column in enumerate(points.T)}
    return points[:, sorted(first.values())]


def reduce_weights(points: Floats, weights: Floats) -> Floats:
    """Weights, of which at most d are positive, that give these k > d points the same sum."""
    dimensions = points.shape[1]
    # L spans the points' dependencies and is well conditioned, however nearly the points themselves coincide.
    # Not in place: SciPy 1.18 then returns wrong factors of a Fortran-ordered matrix.
    places, lower, _ = lu(points, p_indices=True, check_finite=False)
    order = np.argsort(places)
    coordinates = solve_triangular(
        lower[:dimensions], lower[dimensions:].T, trans="T", lower=True, unit_diagonal=True, check_finite=False
    )
    reduced = np.zeros(len(weights))
    basis, held = order[:dimensions].copy(), weights[order[:dimensions]]
    _absorb(np.ascontiguousarray(coordinates.T), order[dimensions:].copy(), weights[order[dimensions:]], basis, held)
    reduced[basis] = held
    return reduced


@kernel
def _absorb(coordinates: Floats, others: Ints, weights: Floats, basis: Ints, held: Floats) -> None:
    """Move each other point's weight onto the basis. Where a basic weight would turn negative, the two trade places."""
    for j in range(len(others)):
        point, moved, leaving = coordinates[j], weights[j], -1
        for b in range(len(basis)):
            if held[b] + moved * point[b] < 0:
                moved, leaving = -held[b] / point[b], b
        for b in range(len(basis)):
            held[b] = max(held[b] + moved * point[b], 0.0)
        if leaving >= 0:
            basis[leaving], held[leaving] = others[j], weights[j] - moved
            for later in coordinates[j + 1 :]:
                share = later[leaving] / point[leaving]
                for b in range(len(basis)):
                    later[b] -= share * point[b]
                later[leaving] = share
