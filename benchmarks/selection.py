"""The best and worst CCE and CE, beside the full LP in HiGHS."""

import sys

import highspy
import numpy as np
from scipy import sparse

from benchmarks import inputs
from benchmarks.harness import Comparison, race, timed
from benchmarks.inputs import auction, blotto, cournot, opposed, uniform, zero_sum
from hannan import games

PLAIN_LP = "the full LP in HiGHS"
METHODS = ("ipm", "simplex")


def full_lp(costs, concept):
    """A row for each deviation and a last one that sums the probabilities, with a column for each profile."""
    blocks, size = [], costs[0].size
    for player, own in enumerate(costs):
        actions = own.shape[player]
        gains = np.stack([(own - own.take([a], axis=player)).ravel() for a in range(actions)], axis=1)
        first = np.indices(own.shape)[player].reshape(-1, 1) * actions * (concept == "ce")
        rows = (first + np.arange(actions)).ravel()
        blocks.append(sparse.csc_array((gains.ravel(), rows, actions * np.arange(size + 1))))
    matrix = sparse.vstack([*blocks, sparse.csc_array(np.ones((1, size)))], format="csc")
    matrix.eliminate_zeros()
    return matrix


def by_highs(matrix, objective, method, time_limit):
    """The least mean of the objective, or None if the time limit came first."""
    rows, columns = matrix.shape
    highs = highspy.Highs()
    for name, value in (("output_flag", False), ("solver", method), ("time_limit", time_limit)):
        highs.setOptionValue(name, value)
    highs.addRows(rows, np.append(np.full(rows - 1, -np.inf), 1), np.append(np.zeros(rows - 1), 1), 0, [], [], [])
    bounds = np.zeros(columns), np.full(columns, np.inf)
    highs.addCols(columns, objective, *bounds, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    highs.run()
    return highs.getObjectiveValue() if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal else None


def compare(comparison, cases, concept, selects, budget, cap):
    """Writing the LP's matrix is not counted."""
    for family, shape in cases:
        costs = family(shape)
        matrix = full_lp(costs, concept)
        for select in selects:
            sign = 1 if select == "best" else -1
            objective = sign * costs.sum(axis=0).ravel()
            ours, result = timed(lambda: games.solve(games.from_costs(costs), concept, select), budget)
            theirs, optimum = race(
                lambda *how: by_highs(matrix, objective, *how), METHODS, comparison.cap(ours, cap), budget
            )
            assert result.status == "converged"
            assert optimum is None or abs(result.values.sum() - sign * optimum) < 1e-5, (result.values, optimum)
            name = f"{family.__name__.replace('_', '-')} {inputs.size(costs.shape[1:])}, {select}"
            comparison.add(name, theirs, ours, capped=optimum is None)


def main(quick=False):
    budget, both = 0.02 if quick else 0.08, ("best", "worst")
    cces = [(opposed, (100, 100)), (opposed, (40,) * 3), (auction, (100, 100)), (auction, (30,) * 3)]
    with Comparison("Best and worst CCE", PLAIN_LP, target=150, floor=20) as comparison:
        compare(comparison, [*([] if quick else cces), (cournot, (30,) * 3)], "cce", both, budget, 3)

    ces = [(opposed, (30, 30)), (opposed, (45, 45)), (opposed, (20,) * 3)]
    with Comparison("Best CE", PLAIN_LP, target=2, floor=0.9) as comparison:
        compare(comparison, ces[:1] if quick else ces, "ce", ("best",), budget, 5)

    small = [(opposed, (2, 2)), (zero_sum, (3, 3)), (uniform, (10, 10))]
    for concept, two, three, soldiers in (("cce", (100, 100), (20,) * 3, 12), ("ce", (30, 30), (15,) * 3, 6)):
        larger = [(family, shape) for family in (uniform, auction, cournot) for shape in (two, three)]
        larger += [(zero_sum, two), (blotto, soldiers)]
        with Comparison(f"Best and worst {concept.upper()} of other games", PLAIN_LP, floor=0.9) as comparison:
            compare(comparison, small if quick else small + larger, concept, both, budget, 0.3)


if __name__ == "__main__":
    main("--quick" in sys.argv)
