"""Cross-checks of OPT_LP by cvxpy, sharing no code with the solver. Only a worker process imports cvxpy."""

from dataclasses import replace

import numpy as np

from hannan.model.arrays import Floats
from hannan.model.bwk.instance import Instance, Rows
from hannan.model.bwk.results import Result
from hannan.model.checks import Check, Verdict
from hannan.peers import Opinion, Peer
from hannan.runtime.driver import Driver
from hannan.runtime.processes import preload

CVXPY = Peer("cvxpy", __name__)

MAX_COEFFICIENTS = 5_000_000  # arms times resources, to evaluate the LP
MAX_PROGRAM_COEFFICIENTS = 200_000  # and to solve it
MAX_ROW_COEFFICIENTS = 40_000  # of a table's LP, which has a constraint for each row too
_SLACK = 1e-9  # relative


def prepare(instance: Instance) -> None:
    """Start importing cvxpy, in a worker, while the solve runs."""
    if _coefficients(instance) <= (MAX_ROW_COEFFICIENTS if instance.rows else MAX_COEFFICIENTS):
        preload("cvxpy")


def check_result(instance: Instance, result: Result, driver: Driver) -> Result:
    """The result with its `checks`."""
    means = replace(instance, outcomes=None, declared=None)

    def check(subject: str, function: str, limit: int) -> Check:
        if _coefficients(instance) <= limit:
            return CVXPY.check(subject, function, driver, means, result)
        arms, resources = instance.consumption.shape
        return CVXPY.skip(subject, f"cvxpy would be slow on {arms:,} arms and {resources:,} resources")

    if instance.rows is not None:
        if _coefficients(instance) <= MAX_ROW_COEFFICIENTS:
            return replace(result, checks=(CVXPY.check("OPT_LP", "check_optimum", driver, means, result),))
        return replace(result, checks=(CVXPY.skip("OPT_LP", f"cvxpy would be slow on {instance.horizon:,} rows"),))
    optimum = check("OPT_LP", "check_optimum", MAX_PROGRAM_COEFFICIENTS)
    return replace(result, checks=(optimum, check("bounds", "check_certificate", MAX_COEFFICIENTS)))


def check_optimum(instance: Instance, result: Result) -> Opinion:
    """OPT_LP must lie within the bounds."""
    least, most = _bracket(instance) if instance.rows is None else _bracket_rows(instance.rows, instance.budgets)
    if not (result.lower <= most * (1 + _SLACK) and least * (1 - _SLACK) <= result.upper):
        return Verdict.DISAGREED, f"OPT_LP is {least:.12g}, not between {result.lower:.12g} and {result.upper:.12g}"
    if most - least > 1e-6 * most:
        return Verdict.SKIPPED, "cvxpy was not accurate enough on this instance to judge"
    return Verdict.AGREED, f"its optimum, {least:.7g}, is within the bounds"


def check_certificate(instance: Instance, result: Result) -> Opinion:
    """The distribution must keep the budgets and earn the lower bound, and the prices must prove the upper one."""
    import cvxpy as cp

    shares, prices, horizon = result.distribution, result.prices, float(instance.horizon)
    if not (shares.min() >= 0 and shares.sum() <= 1 + _SLACK and (prices >= 0).all()):
        return Verdict.DISAGREED, "a share or a price is negative, or the shares add up to more than 1"
    pulls = cp.Variable(len(shares), value=horizon * shares)
    for i, budget in enumerate(instance.budgets):
        if (use := float((instance.consumption[:, i] @ pulls).value)) > budget * (1 + _SLACK):
            return Verdict.DISAGREED, f"the distribution uses {use:.12g} of budget {i + 1}, which is {budget:.12g}"
    earned = float((instance.rewards @ pulls).value)
    if not abs(earned - result.lower) <= _SLACK * (np.abs(instance.rewards) @ pulls.value):
        return Verdict.DISAGREED, f"the distribution earns {earned:.12g}, not {result.lower:.12g}"
    profits = instance.rewards - instance.consumption @ prices * (1 + 1e-13)
    proved = prices @ instance.budgets + horizon * max(0, profits.max())
    if not proved * (1 - _SLACK) <= result.upper:
        return Verdict.DISAGREED, f"the prices prove a bound of {proved:.12g}, not {result.upper:.12g}"
    return Verdict.AGREED, "the mix of arms keeps the budgets and earns the lower bound, and the prices prove the upper"


def _bracket(instance: Instance) -> tuple[float, float]:
    """Bounds on OPT_LP from cvxpy's primal and dual solutions, which hold however inaccurate those are."""
    import cvxpy as cp

    funded = instance.budgets > 0
    useful = (instance.rewards > 0) & ~instance.consumption[:, ~funded].any(axis=1)
    if not useful.any():
        return 0.0, 0.0
    # Each arm is measured in the most pulls that it could have alone, and each budget, time included, as 1.
    loads = (instance.consumption[useful][:, funded] / instance.budgets[funded]).T
    loads = np.vstack([loads, np.full(useful.sum(), 1 / instance.horizon)])
    gains = instance.rewards[useful] / loads.max(axis=0)
    loads /= loads.max(axis=0)
    unit = gains.max()
    amounts = cp.Variable(len(gains), nonneg=True)
    budgets = loads @ amounts <= 1
    cp.Problem(cp.Maximize(gains / unit @ amounts), [budgets]).solve("HIGHS", dual_feasibility_tolerance=1e-9)
    plan, prices = np.maximum(amounts.value, 0), unit * np.maximum(budgets.dual_value, 0)
    # No plan has amounts that add up to more than the number of budgets.
    shortfall = max(0, (gains - prices @ loads).max())
    return float(gains @ plan / (loads @ plan).max()), float(prices.sum() + len(loads) * shortfall)


def _bracket_rows(rows: Rows, budgets: Floats) -> tuple[float, float]:
    """Likewise, from the LP with a variable for each row and arm."""
    import cvxpy as cp

    funded = budgets > 0
    gains = rows.rewards.clip(0) * ~rows.consumption[:, :, ~funded].any(axis=2)
    if not gains.any():
        return 0.0, 0.0
    loads, unit = (rows.consumption[:, :, funded] / budgets[funded]).reshape(gains.size, -1).T, gains.max()
    loads = np.vstack([loads, np.zeros(gains.size)])  # so that there is a row even with no budget
    shares = cp.Variable(gains.shape, nonneg=True)
    within = loads @ cp.vec(shares, order="C") <= 1
    earned = cp.Maximize(cp.sum(cp.multiply(gains / unit, shares)))
    cp.Problem(earned, [within, cp.sum(shares, axis=1) <= 1]).solve("HIGHS", dual_feasibility_tolerance=1e-9)
    plan, prices = np.maximum(shares.value, 0), unit * np.maximum(within.dual_value, 0)
    load = max((loads @ plan.ravel()).max(), plan.sum(axis=1).max())
    profits = (gains - (prices @ loads).reshape(gains.shape)).max(axis=1).clip(0)
    return float((gains * plan).sum() / load), float(prices.sum() + profits.sum())


def _coefficients(instance: Instance) -> int:
    return (instance.rows or instance).rewards.size * (len(instance.budgets) + 1)
