"""Zero-sum games, against the plain LP in HiGHS."""

import numpy as np
from scipy.optimize import linprog

from benchmarks import inputs
from benchmarks.harness import Comparison, timed
from hannan import games


def families(n):
    """The row player's costs in games of about n actions a side, most of them degenerate or ill-conditioned."""
    random = np.random.default_rng(0)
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


def plain_lp(costs, method):
    """The value of the game, with the shorter side as the constraints; NaN if HiGHS fails."""
    sign, costs = (1, costs) if costs.shape[0] >= costs.shape[1] else (-1, -costs.T)
    m, n = costs.shape
    value = np.append(np.zeros(m), 1)
    bounds = np.column_stack([np.append(np.zeros(m), -np.inf), np.full(m + 1, np.inf)])
    solution = linprog(value, np.c_[costs.T, -np.ones(n)], np.zeros(n), [1 - value], [1], bounds, method)
    return sign * solution.fun if solution.success else np.nan


def compare(table, name, costs, methods, budget, tolerance=None):
    both = np.stack([costs, -costs])
    ours, result = timed(lambda: games.solve(games.from_costs(both), "nash", tolerance=tolerance), budget)
    runs = [timed(lambda method=method: plain_lp(costs, method), budget) for method in methods]
    x, y = result.marginals()
    lower, upper = (costs @ y).min(), (x @ costs).max()
    assert result.status == "converged", name
    assert upper - lower <= result.certificate.tolerances.sum(), name
    right = [seconds for seconds, value in runs if lower - 1e-5 <= value <= upper + 1e-5]
    note = "" if right else " (HiGHS's value is wrong)"
    table.add(f"{name}, {inputs.size(costs.shape)}{note}", min(right or [seconds for seconds, _ in runs]), ours)


def main(quick: bool = False):
    budget = 0.05 if quick else 0.5
    for costs in (inputs.zero_sum((500, 500)), [np.eye(300), -np.eye(300)]):  # loads every kernel
        games.solve(games.from_costs(costs), "nash")
    with Comparison("Zero-sum, uniform, to 1e-6", "HiGHS interior point", target=10) as table:
        for seed in range(1 if quick else 2):
            costs = inputs.zero_sum((1000, 1000), seed)[0]
            compare(table, f"seed {seed}", costs, ["highs-ipm"], budget, tolerance=1e-6)
    with Comparison("Zero-sum, other games, to the default tolerance", "HiGHS, faster method", floor=0.9) as table:
        for n in (6, 120) if quick else (6, 60, 600):
            for name, costs in families(n).items():
                compare(table, name, costs, ["highs-ds", "highs-ipm"], budget)


if __name__ == "__main__":
    import sys

    main("--quick" in sys.argv)
