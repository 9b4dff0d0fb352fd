"""Max-Gini and max-entropy equilibria: beside OpenSpiel's JPSRO meta-solvers, on degenerate games, and in memory."""

import sys
import tracemalloc
import warnings
from unittest import mock

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Comparison, duration, timed
from hannan import games

CUT_OFF = 15  # seconds


def solved(costs, concept, select):
    result = games.solve(games.from_costs(costs), concept, select)
    assert result.status == "converged", (costs.shape, concept, select, result.status)
    return result


def beside_open_spiel(concept, shapes, target=None, floor=None, clarabel=False):
    """OpenSpiel as it comes uses OSQP, which may never finish a CE. Its programs also run on Clarabel."""
    from open_spiel.python.algorithms import jpsro

    solver = jpsro._mgcce if concept == "cce" else jpsro._mgce
    settings = {"solver": "CLARABEL"} if clarabel else {**jpsro.DEFAULT_OSQP_SOLVER_KWARGS, "time_limit": CUT_OFF}

    def theirs(costs):
        # These are the settings that it tries first.
        with mock.patch.object(jpsro, "DEFAULT_CVXOPT_SOLVER_KWARGS", settings), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return solver(-costs, [np.ones(n) for n in costs.shape[1:]])[0]

    theirs(inputs.uniform((3, 3)))
    with Comparison(f"Max-Gini {concept.upper()}", f"OpenSpiel on {settings['solver']}", target, floor) as table:
        for shape in shapes:
            costs = inputs.opposed(shape)
            solved(costs, concept, "gini")
            ours, result = timed(lambda costs=costs: solved(costs, concept, "gini"), budget=0.6)
            baseline, joint = timed(lambda costs=costs: theirs(costs))
            unfinished = not clarabel and baseline >= CUT_OFF
            assert unfinished or np.abs(joint - result.joint()).max() < 1e-4, "the two answers differ"
            table.add(f"opposed {inputs.size(shape)}{' (OpenSpiel stopped unfinished)' * unfinished}", baseline, ours)


def families(quick):
    print("\n### Spread selections by family\n\n| Input | Concept | Max-Gini | Max-entropy |\n|---|---|--:|--:|")
    for concept, two, three in (("cce", 30, 10), ("ce", 15, 8)) if quick else (("cce", 200, 50), ("ce", 40, 20)):
        makers = {name: getattr(inputs, name.replace("-", "_")) for name in ("opposed", "auction", "cournot")}
        cases = [(name, make(shape)) for name, make in makers.items() for shape in ((two,) * 2, (three,) * 3)]
        cases += [("zero-sum", inputs.zero_sum((two, two))), ("Blotto", inputs.blotto(int((2 * two) ** 0.5) - 1))]
        for name, costs in cases:
            solved(costs, concept, "gini")
            times = [timed(lambda c=costs, k=concept, s=s: solved(c, k, s), 0.1)[0] for s in ("gini", "entropy")]
            print(f"| {name} {inputs.size(costs.shape[1:])} | {concept} | {' | '.join(map(duration, times))} |")


def memory(shapes):
    print("\n### Peak memory of a CCE selection, input included (target: below 3×)\n")
    print("| Input | Selection | Time | Peak over input |\n|---|---|--:|--:|")
    for shape in shapes:
        costs = inputs.opposed(shape)
        for select in ("gini", "entropy"):
            tracemalloc.start()
            seconds = solved(costs, "cce", select).seconds
            peak = 1 + tracemalloc.get_traced_memory()[1] / costs.nbytes
            tracemalloc.stop()
            print(f"| opposed {inputs.size(shape)} | {select} | {duration(seconds)} | {peak:.2f}× |", flush=True)


def main(quick: bool = False):
    shapes = [(30, 30), (20, 20, 20)]
    beside_open_spiel("cce", shapes, 100, 30)
    if not quick:
        beside_open_spiel("ce", shapes, 50, 10)
        beside_open_spiel("cce", shapes, clarabel=True)
    beside_open_spiel("ce", [(20, 20), (10, 10, 10)] if quick else shapes, clarabel=True)
    families(quick)
    memory([(100, 100, 100)] if quick else [(3163, 3163), (216, 216, 216)])


if __name__ == "__main__":
    main("--quick" in sys.argv)
