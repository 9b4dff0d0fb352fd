"""The LP over a table's rows, which foresees each outcome, by Dantzig–Wolfe decomposition.

    maximise Σ r[t, a]·x[t, a]    subject to    Σ c[t, a]·x[t, a] ≤ B,    Σₐ x[t, a] ≤ 1,    x ≥ 0

At any prices p, taking each row's best priced gain is a plan, and p·B plus those gains bounds the optimum. Mixing the
plans found so far within the budgets is an ordinary instance of one round, which gives a lower bound and new prices.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hannan.model.arrays import Floats, read_only
from hannan.model.bwk.instance import Instance, Rows, from_means
from hannan.model.bwk.options import SolveOptions
from hannan.model.bwk.results import Result
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.games.results import Trace
from hannan.runtime.driver import Driver
from hannan.runtime.jit import kernel

_SMOOTHING = 0.7  # the best prices' share in the next ones (Wentges 1997), without which many budgets take long
_MOST_ROUNDS = 1000  # for each budget. Tens are usual


def solve_rows(
    instance: Instance, rows: Rows, options: SolveOptions, driver: Driver, solve_means: Callable[..., Result]
) -> Result:
    budgets, floor = instance.budgets, _barring_prices(rows, instance.budgets)
    arrays, plans, pulls = (read_only(rows.rewards), read_only(rows.consumption)), list[Floats](), list[Floats]()
    best, trial, upper, gaps, stalls = floor, floor, np.inf, list[float](), 0
    while True:
        plan, counts = np.zeros(len(budgets) + 1), np.zeros(len(instance.rewards))
        bound = float(trial @ budgets) + _best_plan(*arrays, read_only(trial), plan, counts)
        best, upper = (trial, bound) if bound < upper else (best, upper)
        stalls = stalls + 1 if any((plan == other).all() for other in plans) else 0
        if not stalls:
            plans.append(plan)
            pulls.append(counts)
            table = np.array(plans)
            mix = solve_means(from_means(table[:, 0], table[:, 1:], budgets, 1), tolerance=1e-10 * upper or None)
        allowed = RELATIVE_TOLERANCE * mix.lower if options.tolerance is None else options.tolerance
        gaps.append(gap := max(upper - mix.lower, 0.0))
        out_of_rounds = len(gaps) == options.round_limit
        is_over = gap <= allowed or out_of_rounds or stalls > 1 or len(gaps) > _MOST_ROUNDS * len(plan)
        if not driver.proceed("lp", len(gaps), None, gap) or is_over:
            break
        share = 0.0 if stalls or len(budgets) == 1 else _SMOOTHING
        trial = np.maximum(share * best + (1 - share) * mix.prices, floor)
    return replace(
        mix,
        status=driver.status(gap <= allowed and options.tolerance != 0, out_of_rounds),
        upper=mix.lower + gap,
        tolerance=allowed,
        distribution=mix.distribution @ np.array(pulls) / instance.horizon,
        prices=best,
        horizon=instance.horizon,
        algorithm="dantzig-wolfe",
        rounds=len(gaps),
        seconds=driver.seconds,
        finish=None,
        trace=Trace(np.arange(1, len(gaps) + 1), np.array(gaps)),
        title=instance.title,
        arms=instance.arms,
        resources=instance.resources,
    )


def _barring_prices(rows: Rows, budgets: Floats) -> Floats:
    """For each budget of 0, a price at which nothing that uses it gains."""
    prices = np.zeros(len(budgets))
    for i in np.flatnonzero(budgets == 0):
        uses = rows.consumption[:, :, i] > 0
        with np.errstate(over="ignore"):
            prices[i] = min(2 * (rows.rewards[uses] / rows.consumption[uses, i]).max(initial=0), 1e300)
    return prices


@kernel
def _best_plan(rewards: Floats, consumption: Floats, prices: Floats, totals: Floats, pulls: Floats) -> float:
    """Add up the reward, the consumption and the pulls of each row's best arm, if any gains. Returns the gains."""
    gains = 0.0
    for t in range(len(rewards)):
        best, greatest = -1, 0.0
        for a in range(rewards.shape[1]):
            gain = rewards[t, a]
            for i in range(len(prices)):
                gain -= prices[i] * consumption[t, a, i]
            if gain > greatest:
                best, greatest = a, gain
        if best >= 0:
            gains += greatest
            pulls[best] += 1
            totals[0] += rewards[t, best]
            for i in range(len(prices)):
                totals[i + 1] += consumption[t, best, i]
    return gains
