"""Whether a road network is small enough for cvxpy, and asking it."""

import numpy as np

from hannan.model.checks import Check
from hannan.model.games.network import Network
from hannan.model.games.traffic import Assignment
from hannan.peers import Peer
from hannan.runtime.driver import Driver

CVXPY = Peer("cvxpy", "hannan.games.checks.flows_by_cvxpy")

MAX_VARIABLES = 5_000  # one for each origin and link


def prepare(network: Network) -> None:
    """Start importing cvxpy, in a worker, while the solve runs."""
    if _variables(network) <= MAX_VARIABLES:
        CVXPY.preload()


def check(network: Network, found: Assignment, driver: Driver) -> Check:
    subject = "optimum" if found.is_optimum else "equilibrium"
    if (variables := _variables(network)) > MAX_VARIABLES:
        return CVXPY.skip(subject, f"cvxpy would be slow on {variables:,} flows, one for each origin and link")
    return CVXPY.check(subject, "check_assignment", driver, network, found)


def _variables(network: Network) -> int:
    return int(np.count_nonzero(np.bincount(network.demand.origins))) * len(network.links)
