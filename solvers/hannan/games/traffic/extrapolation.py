"""Going on in the direction that the last sweeps took.

Where two choices share a link that is far steeper than the rest, each shift nearly undoes the other, and the flows
creep along a valley. One line search along it then does the work of thousands of sweeps.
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
    _fit(routes, changes, 1.0, along)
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
    """Scale the changes by `multiple`, as far as each route has flow to give, and add them up by link."""
    for first in routes.firsts:
        if routes.following[first] == NONE:
            continue
        route = busiest = first
        while route != NONE:
            busiest = route if routes.flows[route] > routes.flows[busiest] else busiest
            route = routes.following[route]
        route, gained = first, 0.0
        while route != NONE:
            changes[route] = 0.0 if route == busiest else max(multiple * changes[route], -routes.flows[route])
            route, gained = routes.following[route], gained + changes[route]
        changes[busiest], factor = -gained, routes.flows[busiest] / max(gained, routes.flows[busiest])
        route = first
        while route != NONE:
            changes[route] *= factor
            for link in routes.steps[routes.starts[route] : routes.starts[route + 1 if changes[route] else route]]:
                along[link] += changes[route]
            route = routes.following[route]
