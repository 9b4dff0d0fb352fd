"""A Newton step in all routes' flows at once, by conjugate gradients.

Where choices share links that are far steeper than the rest, each shift nearly undoes the others, and the flows creep
along a valley. One such step then does the work of thousands of sweeps.
"""

import numpy as np
from scipy import sparse

from hannan.games.traffic.routes import NONE, Routes
from hannan.games.traffic.shifts import Curves, refresh
from hannan.model.arrays import Floats, Ints
from hannan.runtime.driver import Driver

_MOST_STEPS, _HALVINGS = 200, 30
_SOLVED = 1e-20  # of the first residual's square


def descend(curves: Curves, routes: Routes, driver: Driver) -> None:
    """Each route trades flow with its pair's busiest."""
    others, busiest = _rivals(routes)
    starts = routes.starts[: routes.stored[0] + 1]
    uses = sparse.csr_array(
        (np.ones(starts[-1], np.int8), routes.steps[: starts[-1]], starts), shape=(len(starts) - 1, len(curves.flows))
    )
    detours = (uses[others] - uses[busiest]).astype(np.float64)
    refresh(curves)
    changes = _newton_step(detours, curves, routes.flows[others], routes.flows[busiest], busiest, driver)
    start, along = curves.flows.copy(), np.asarray(detours.T @ changes)
    descent = -float(np.dot(curves.costs, along))
    for share in 0.5 ** np.arange(_HALVINGS):
        curves.flows[:] = start + share * along
        refresh(curves)
        if curves.costs @ along < descent / 2:  # it has not gone far past the least
            np.add.at(routes.flows, np.append(others, busiest), share * np.append(changes, -changes))
            routes.flows[others], routes.flows[busiest] = (routes.flows[own].clip(0) for own in (others, busiest))
            return
    curves.flows[:] = start


def _rivals(routes: Routes) -> tuple[Ints, Ints]:
    """Every route but each pair's busiest, and that one beside each."""
    listed = [np.stack([np.arange(len(routes.firsts)), routes.firsts])]
    while listed[-1].size:
        pairs, following = listed[-1][0], routes.following[listed[-1][1]]
        listed.append(np.stack([pairs, following])[:, following != NONE])
    pairs, members = np.hstack(listed)
    order = np.lexsort((-routes.flows[members], pairs))
    members, busiest = members[order], members[order[np.searchsorted(pairs[order], pairs[order])]]
    return members[members != busiest], busiest[members != busiest]


def _newton_step(
    detours: sparse.csr_array, curves: Curves, flows: Floats, spare: Floats, busiest: Ints, driver: Driver
) -> Floats:
    """A route that runs out of flow, or whose pair's busiest does, is held there, and the directions start afresh."""
    pairs, by_link = np.unique(busiest, return_inverse=True)[1], detours.T
    changes, residuals, diagonal = np.zeros(len(flows)), -(detours @ curves.costs), abs(detours) @ curves.slopes
    is_free = (diagonal > 0) & ((flows > 0) | (residuals > 0))
    weights = np.divide(1, diagonal, out=np.zeros(len(flows)), where=is_free)
    direction, last, goal = np.zeros(len(flows)), np.inf, _SOLVED * (weights @ residuals**2)
    for _ in range(_MOST_STEPS):
        driver.stop_if_cancelled()
        if not (size := weights @ residuals**2) > goal or driver.remaining <= 0:
            break
        direction = weights * residuals + size / last * direction
        along = by_link @ direction
        taken = np.bincount(pairs, direction)[pairs]
        with np.errstate(all="ignore"):
            room = np.minimum(
                np.where(direction < 0, (flows + changes) / -direction, np.inf),
                np.where(taken > 0, (spare - np.bincount(pairs, changes)[pairs]) / taken, np.inf),
            )
            length = min(size / (curves.slopes @ along**2), max(room.min(), 0))
        changes += length * direction
        residuals -= length * (detours @ (curves.slopes * along))
        weights[room <= length], last = 0, np.inf if room.min() <= length else size
    return changes
