"""The least and greatest total cost over all equilibria of a congestion game whose drivers form groups of alike
players.

A *count vector* says how many drivers of each group take each route. The peer is HiGHS, on the LP with a column for
each of this game's 426,321 count vectors.
"""

import itertools
from pathlib import Path

import numpy as np
import scipy.sparse

from benchmarks.harness import Comparison, race, timed
from benchmarks.plain import METHODS, by_highs
from hannan import games


def count_lp(game, concept):
    """The total and each deviation's gain at every count vector, from the definition of a congestion game."""
    splits = [
        np.array([[*own, group.count - sum(own)] for own in options if sum(own) <= group.count])
        for group in game.groups
        for options in [itertools.product(range(group.count + 1), repeat=len(group.routes) - 1)]
    ]
    counts = [own[at.ravel()] for own, at in zip(splits, np.indices([len(own) for own in splits]), strict=True)]
    uses = [
        np.array([np.isin(range(len(game.resources)), route) for route in group.routes]) * 1.0 for group in game.groups
    ]
    loads = sum(group.weight * own @ use for group, own, use in zip(game.groups, counts, uses, strict=True))
    total, rows = 0, []
    for group, own, use in zip(game.groups, counts, uses, strict=True):
        routes = range(len(use))
        moved = [[loads + group.weight * (use[b] - use[a]) for b in routes] for a in routes]
        costs = np.array([[np.polyval(game.latencies.T[::-1], moved[a][b]) @ use[b] for b in routes] for a in routes])
        total += sum(own[:, a] * costs[a, a] for a in routes)
        gains = np.array([own[:, a] / group.count * (costs[a, a] - costs[a]) for a in routes])
        rows += list(gains.sum(axis=0) if concept == "cce" else gains[~np.eye(len(use), dtype=bool)])
    return total, np.array(rows)


def main(budget=0.5):
    """Writing the LP's matrix is not counted."""
    path = Path(__file__).parents[1] / "examples" / "commute.json"
    game, baseline = games.read(path), "the LP over count vectors in HiGHS"
    with Comparison("Bounds on the total cost of 220 drivers", baseline, target=10) as comparison:
        for concept in ("cce", "ce"):
            seconds, found = timed(lambda: games.bounds(game, concept=concept), budget)
            assert found.status == "converged"
            total, rows = count_lp(game, concept)
            matrix, theirs, capped = scipy.sparse.csc_array([*rows, np.ones(len(total))]), 0, False
            for sign, value in ((1, found.lowest), (-1, found.highest)):
                spent, joint = race(lambda *how: by_highs(matrix, sign * total, *how), METHODS[::-1], 15, 0)
                assert joint is None or abs(total @ joint - value) < 1e-6 * value
                theirs, capped = theirs + spent, capped or joint is None
            comparison.add(f"`examples/commute.json`, {concept.upper()}", theirs, seconds, capped)


if __name__ == "__main__":
    main()
