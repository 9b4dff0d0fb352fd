"""The most spread-out equilibria: max-Gini, which has the least sum of squared probabilities, and max-entropy.

The peer is the max-Gini meta-solver of OpenSpiel's JPSRO, on the faster of OSQP and Clarabel.
"""

import sys
import time
import warnings
from functools import partial
from unittest import mock

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Comparison, duration, race, row, table, timed
from hannan import games

CUT_OFF = 30  # seconds; far more than the targets need


def solved(costs, concept, select):
    result = games.solve(games.from_costs(costs), concept, select)
    assert result.status == "converged", (costs.shape, concept, select, result.status)
    return result


def beside_open_spiel(concept, shapes, target, floor):
    """OpenSpiel's programs on the faster of OSQP, which it comes with and which may never finish a CE, and Clarabel."""
    from open_spiel.python.algorithms import jpsro

    solver = jpsro._mgcce if concept == "cce" else jpsro._mgce

    def theirs(costs, settings, time_limit):
        # These are the settings that it tries first.
        settings, start = settings | {"time_limit": time_limit}, time.perf_counter()
        with mock.patch.object(jpsro, "DEFAULT_CVXOPT_SOLVER_KWARGS", settings), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            joint = solver(-costs, [np.ones(n) for n in costs.shape[1:]])[0]
        return joint if time.perf_counter() - start < time_limit else None

    methods = {"solver": "CLARABEL"}, jpsro.DEFAULT_OSQP_SOLVER_KWARGS
    theirs(inputs.uniform((3, 3)), methods[0], CUT_OFF)
    with Comparison(f"Max-Gini {concept.upper()}", "OpenSpiel on its faster solver", target, floor) as comparison:
        for shape in shapes:
            costs = inputs.shared(inputs.opposed(shape))
            ours, result = timed(lambda: solved(costs, concept, "gini"), budget=0.3)
            baseline, joint = race(partial(theirs, costs), methods, CUT_OFF, 0.5)
            assert joint is None or np.abs(joint - result.joint()).max() < 1e-4, "the two answers differ"
            comparison.add(inputs.size(shape), baseline, ours, capped=joint is None)


def families(quick):
    table("Both selections, by kind of game", "Input", "Max-Gini", "Max-entropy")
    for concept, two, three in (("cce", 30, 10), ("ce", 15, 8)) if quick else (("cce", 200, 50), ("ce", 40, 20)):
        makers = {name: getattr(inputs, name.replace("-", "_")) for name in ("opposed", "auction", "cournot")}
        cases = [(name, make(shape)) for name, make in makers.items() for shape in ((two,) * 2, (three,) * 3)]
        cases += [("zero-sum", inputs.zero_sum((two, two))), ("Blotto", inputs.blotto(int((2 * two) ** 0.5) - 1))]
        for name, costs in cases:
            times = [timed(lambda: solved(costs, concept, select), 0.05)[0] for select in ("gini", "entropy")]
            row(f"{concept.upper()}, {name} {inputs.size(costs.shape[1:])}", *map(duration, times))


def main(quick=False):
    shapes = [(30, 30), (20, 20, 20)]
    beside_open_spiel("cce", shapes, 100, 30)
    beside_open_spiel("ce", shapes, 50, 10)
    families(quick)


if __name__ == "__main__":
    main("--quick" in sys.argv)
