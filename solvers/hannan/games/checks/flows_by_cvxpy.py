"""A road network's convex program over each origin's flow on each link, with no routes. Only a worker imports this."""

import warnings

import cvxpy as cp
import numpy as np

from hannan.games.checks.claims import MARGIN
from hannan.model.checks import Verdict
from hannan.model.games.network import Network
from hannan.model.games.traffic import Assignment
from hannan.peers import Opinion

_CLARABEL = {"solver": "CLARABEL", "direct_solve_method": "qdldl"}
_INACCURATE = Verdict.SKIPPED, "cvxpy's solver was not accurate enough on this network to judge"


def check_assignment(network: Network, found: Assignment) -> Opinion:
    """Our flows must have the objective that we claim, and cvxpy's least must lie between that and our bound."""
    links, demand, claim = network.links, network.demand, found.objective
    origins, rows = np.unique(demand.origins, return_inverse=True)
    unit, count = float(found.flows.max()), len(network.nodes.names)
    used, ends = np.unique([*links.tails, *links.heads, *demand.origins, *demand.destinations], return_inverse=True)
    tails, heads, sources, sinks = np.split(ends, np.cumsum([len(links), len(links), len(rows)]))
    incidence, arrivals = np.zeros((len(links), len(used))), np.zeros((len(origins), len(used)))
    np.add.at(incidence, (np.tile(np.arange(len(links)), 2), np.append(heads, tails)), np.repeat([1, -1], len(links)))
    np.add.at(arrivals, (np.tile(rows, 2), np.append(sinks, sources)), np.append(demand.trips, -demand.trips) / unit)
    is_closed = np.isin(np.arange(count), network.nodes.terminals)[links.tails] & (links.tails != origins[:, None])

    scales = links.free_flow_times * links.b
    rises = (scales > 0) & (links.powers > 0)
    fixed = links.free_flow_times + scales * ~rises + links.toll_factor * links.tolls
    fixed += links.distance_factor * links.lengths
    # Loads are measured against ours, or a tenth of the greatest, so that the cones hold numbers near 1.
    usual, powers = np.maximum(found.flows, unit / 10)[rises], links.powers[rises]
    weights = (
        scales[rises] * usual * (usual / links.capacities[rises]) ** powers / (1 if found.is_optimum else 1 + powers)
    )

    def objective(flows: np.ndarray) -> float:
        return float(fixed @ flows + weights @ (np.maximum(flows[rises], 0) / usual) ** (1 + powers))

    ours, margin = objective(found.flows), MARGIN * claim.value
    if not abs(ours - claim.value) <= margin:
        return Verdict.DISAGREED, f"the {claim.name} of our flows is {ours:.10g}, not {claim.value:.10g}"
    shares = cp.Variable(is_closed.shape, nonneg=True)
    flows = unit * cp.sum(shares, axis=0)
    cost = fixed @ flows
    for power in np.unique(powers):
        alike = powers == power
        cost += weights[alike] @ cp.power(flows[np.flatnonzero(rises)[alike]] / usual[alike], 1 + power)
    rules = [shares @ incidence == arrivals, *([shares[is_closed] == 0] if is_closed.any() else [])]
    problem = cp.Problem(cp.Minimize(cost / (ours or 1)), rules)
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(**_CLARABEL)
    except cp.SolverError:
        return _INACCURATE
    if problem.status != cp.OPTIMAL:
        return _INACCURATE
    least, margin = objective(flows.value), margin or MARGIN * unit * float(fixed.max())
    if not claim.bound - margin <= least <= claim.value + margin:
        ours_text = f"we put it between {claim.bound:.10g} and {claim.value:.10g}"
        return Verdict.DISAGREED, f"its least {claim.name} is {least:.10g}, and {ours_text}"
    return Verdict.AGREED, f"its least {claim.name}, over flows by origin, is {least:,.7g} too"
