"""The equilibria with the least and the greatest total cost, beside the full LP in HiGHS.

The full LP has a column for each profile and a row for each deviation. HiGHS gets the faster of its simplex and
interior-point methods, and the time to build its matrix is not counted. On games as small as 3×3, Hannan's fixed
cost in Python for validation and the certificate outweighs the solve.
"""

import sys

from benchmarks import inputs
from benchmarks.harness import Comparison, at_most, duration, race, row, table, timed
from benchmarks.inputs import auction, blotto, cournot, opposed, uniform, zero_sum
from benchmarks.plain import METHODS, by_highs, full_lp
from hannan import games

PLAIN_LP = "the full LP in HiGHS"


def compare(comparison, cases, concept, selects, budget, cap):
    """Writing the LP's matrix is not counted."""
    for family, shape in cases:
        costs = inputs.shared(family(shape))
        matrix = full_lp(costs, concept)
        for select in selects:
            sign = 1 if select == "best" else -1
            objective = sign * costs.sum(axis=0).ravel()
            ours, result = timed(lambda: games.solve(games.from_costs(costs), concept, select), budget)
            theirs, joint = race(
                lambda *how: by_highs(matrix, objective, *how), METHODS, comparison.cap(ours, cap), budget
            )
            assert result.status == "converged"
            assert joint is None or abs(result.values.sum() - sign * objective @ joint) < 1e-5
            name = f"{family.__name__.replace('_', '-')} {inputs.size(costs.shape[1:])}, {select}"
            comparison.add(name, theirs, ours, capped=joint is None)


def growth():
    table("CCE `bounds` of two opposed players", "Input", "Time")
    times = []
    for shape in ((200, 200), (632, 632)):
        costs = inputs.shared(opposed(shape))
        seconds, found = timed(lambda: games.bounds(games.from_costs(costs)), 0.5)
        assert found.status == "converged"
        times.append(seconds)
        row(inputs.size(shape), duration(seconds))
    at_most(
        "CCE `bounds` of a 632×632 game",
        times[1] / times[0],
        20,
        "the time at 200×200, which has a tenth of the profiles",
    )


def main(quick=False):
    budget, both = 0.02 if quick else 0.08, ("best", "worst")
    cces = [(opposed, (100, 100)), (opposed, (40,) * 3), (auction, (100, 100)), (auction, (30,) * 3)]
    with Comparison("Best and worst CCE", PLAIN_LP, target=150, floor=20) as comparison:
        compare(comparison, [*([] if quick else cces), (cournot, (30,) * 3)], "cce", both, budget, 3)

    growth()

    ces = [(opposed, (30, 30)), (opposed, (45, 45)), (opposed, (20,) * 3)]
    with Comparison("Best CE", PLAIN_LP, target=2, floor=2) as comparison:
        compare(comparison, ces[:1] if quick else ces, "ce", ("best",), budget, 5)

    small = [(opposed, (2, 2)), (zero_sum, (3, 3)), (uniform, (10, 10))]
    for concept, two, three, soldiers in (("cce", (100, 100), (20,) * 3, 12), ("ce", (30, 30), (15,) * 3, 6)):
        larger = [(family, shape) for family in (uniform, auction, cournot) for shape in (two, three)]
        larger += [(zero_sum, two), (blotto, soldiers)]
        with Comparison(f"Best and worst {concept.upper()} of other games", PLAIN_LP, floor=0.9) as comparison:
            compare(comparison, small if quick else small + larger, concept, both, budget, 0.3)


if __name__ == "__main__":
    main("--quick" in sys.argv)
