"""Going on in the direction that the last sweeps took.

Where two choices share a link that is far steeper than the rest, each shift nearly undoes the other, and the flows creep
along a valley. One line search along it then does the work of thousands of sweeps.
"""

import numpy as np

from hannan.games.traffic.routes import NONE, Routes
from hannan.games.traffic.shifts import Curves, refresh
from hannan.model.arrays import Floats
from hannan.runtime.jit import kernel

_FURTHEST = 1e9  # times the last change
_BACKTRACK = 4


def extrapolate(curves: Curves, routes: Routes, earlier: Floats) -> None:
    """`earlier` has the routes' flows before those sweeps."""
    flows, along = routes.flows[: len(earlier)], np.zeros(len(curves.flows))
    changes = flows - earlier
    _fit(routes, changes, 0.0, along)
    refresh(curves)
    descent, curvature = -(curves.costs * along).sum(), (curves.slopes * along**2).sum()
    start, multiple = curves.flows.copy(), descent / max(curvature, descent / _FURTHEST) if descent > 0 else 0
    costs = curves.costs.copy()
    while multiple > 1:
        along[:], fitted = 0, changes.copy()
        _fit(routes, fitted, multiple, along)
        curves.flows[:] = start + along
        refresh(curves)
        if (curves.costs * along).sum() < -(costs * along).sum() / 2:  # it has not gone far past the least
            np.maximum(flows + fitted, 0, out=flows)
            return
        multiple /= _BACKTRACK
    curves.flows[:] = start


@kernel
def _fit(routes: Routes, changes: Floats, multiple: float, along: Floats) -> None:
    """Scale each pair's changes by `multiple`, if given, or by less if a route would run dry. Add them up by link."""
    for first in routes.firsts:
        if routes.following[first] == NONE:
            continue
        route, busiest, total, factor = first, first, 0.0, multiple or 1.0
        while route != NONE:
            busiest = route if routes.flows[route] > routes.flows[busiest] else busiest
            if multiple and factor * -changes[route] > routes.flows[route]:
                factor = routes.flows[route] / -changes[route]
            route, total = routes.following[route], total + changes[route]
        changes[busiest] -= total  # which rounding has left, and which would swamp a small descent
        route = first
        while route != NONE:
            changes[route] *= factor
            for link in routes.steps[routes.starts[route] : routes.starts[route + 1 if changes[route] else route]]:
                along[link] += changes[route]
            route = routes.following[route]
