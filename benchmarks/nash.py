"""Nash equilibria of two-player zero-sum games, beside the usual LP in HiGHS, by the faster of its two methods.

Most of the other games are degenerate or ill-conditioned. `benchmarks/nash.py` defines each kind in a line.
"""

import sys

import numpy as np
from scipy.optimize import linprog

from benchmarks import inputs
from benchmarks.harness import SEED, Comparison, race, timed
from hannan import games


def families(n):
    """The row player's costs in games of about n actions a side, most of them degenerate or ill-conditioned."""
    random = np.random.default_rng(SEED)
    times = np.linspace(0, 1, n)
    later = np.sign(times[:, None] - times)
    wins = np.triu(random.choice([-1.0, 1.0], (n, n)), 1)
    forbidden = random.random((n, n))
    forbidden.flat[random.integers(0, n * n, 3)] = 1e9
    return {
        "uniform": random.random((n, n)),
        "Blotto": inputs.blotto(int((2 * n) ** 0.5) - 1)[0],
        "tournament": wins - wins.T,
        "copies": random.random((n // 3, n // 3)).repeat(3, axis=0).repeat(3, axis=1),
        "rank 3": random.standard_normal((n, 3)) @ random.standard_normal((3, n)),
        "silent duel": times - times[:, None] + later * times[:, None] * times,
        "smooth": np.exp(-30 * (times[:, None] - times) ** 2),
        "hide and seek": np.diag(random.uniform(1, 10, n)),
        "sparse": random.random((n, n)) * (random.random((n, n)) < 10 / n),
        "three entries of 1e9": forbidden,
        "wide": random.random((2, 100 * n)),
    }


def plain_lp(costs, method, time_limit):
    """The value of the game, with the shorter side as the constraints; None if HiGHS fails."""
    sign, costs = (1, costs) if costs.shape[0] >= costs.shape[1] else (-1, -costs.T)
    m, n = costs.shape
    value = np.append(np.zeros(m), 1)
    bounds = np.column_stack([np.append(np.zeros(m), -np.inf), np.full(m + 1, np.inf)])
    rows, options = np.c_[costs.T, -np.ones(n)], {"time_limit": time_limit}
    solution = linprog(value, rows, np.zeros(n), [1 - value], [1], bounds, method, options=options)
    return sign * solution.fun if solution.success else None


def compare(comparison, name, costs, methods, budget, cap, tolerance=None):
    both = inputs.shared([costs, -costs])
    ours, result = timed(lambda: games.solve(games.from_costs(both), "nash", tolerance=tolerance), budget)
    theirs, value = race(lambda *how: plain_lp(costs, *how), methods, comparison.cap(ours, cap), budget)
    x, y = result.marginals()
    lower, upper = (costs @ y).min(), (x @ costs).max()
    assert result.status == "converged", name
    assert upper - lower <= result.certificate.tolerances.sum(), name
    note = "" if value is None or lower - 1e-5 <= value <= upper + 1e-5 else " (HiGHS's value is wrong)"
    comparison.add(f"{name}, {inputs.size(costs.shape)}{note}", theirs, ours, capped=value is None)


def main(quick=False):
    budget = 0.02 if quick else 0.1
    with Comparison("A 1,000×1,000 zero-sum game, to a gap of 1e-6", "the LP in HiGHS", target=10) as comparison:
        compare(
            comparison, "uniform", inputs.zero_sum((1000, 1000))[0], ["highs-ipm", "highs-ds"], 0.3, 10, tolerance=1e-6
        )
    with Comparison("Other zero-sum games", "the LP in HiGHS", floor=0.9) as comparison:
        for n in (6, 120) if quick else (6, 600):
            for name, costs in families(n).items():
                compare(comparison, name, costs, ["highs-ds", "highs-ipm"], budget, 0.7)


if __name__ == "__main__":
    main("--quick" in sys.argv)
