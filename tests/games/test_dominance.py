"""Iterated dominance, against the textbook LPs."""

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks import awkward
from hannan import games


def rows_of(costs, player, alive):
    return np.moveaxis(costs[player][np.ix_(*alive)], player, 0).reshape(len(alive[player]), -1)


def is_dominated(rows, action, weak):
    excess, count = (rows - rows[action]).T, len(rows)
    objective = [*excess.sum(axis=0), 0] if weak else [0] * count + [-1]
    return (
        linprog(objective, np.c_[excess, np.ones(len(excess))], 0 * excess[:, 0], [[1] * count + [0]], [1]).fun < -1e-7
    )


@pytest.mark.parametrize("weak", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_survivors_and_their_reasons(seed, weak):
    random = np.random.default_rng(seed)
    shape = [(7, 3), (4, 5), (6, 2, 2)][seed % 3]
    costs = random.integers(0, 5, (len(shape), *shape)) / 10 if seed % 2 else random.random((len(shape), *shape))
    found = games.undominated(games.from_payoffs(-costs), weak)
    alive = [list(range(n)) for n in shape]
    for number in range(1, sum(shape)):
        steps = [step for step in found.eliminations if step.round == number]
        gone = {
            (i, a)
            for i, own in enumerate(alive)
            for k, a in enumerate(own)
            if is_dominated(rows_of(costs, i, alive), k, weak)
        }
        assert {(step.player, step.action) for step in steps} == gone
        for step in steps:
            rows, own = rows_of(costs, step.player, alive), alive[step.player]
            lead = rows[own.index(step.action)] - step.weights @ rows[[own.index(a) for a in step.by]]
            assert (lead.min() > -1e-12 and lead.max() > 1e-9) if weak else lead.min() > 1e-9
        alive = [[a for a in own if (i, a) not in gone] for i, own in enumerate(alive)]
        if not gone:
            break
    assert (found.status, [list(own) for own in found]) == ("converged", alive)


@pytest.mark.parametrize(("by", "strict", "weak"), [(0, 3, 3), (2**-52, 2, 2), (-(2**-53), 3, 3)])
def test_a_mixture_that_ties_or_nearly_does(by, strict, weak):
    game = games.from_costs([[[0, 2], [2, 0], [1 + by, 1 + by]], np.zeros((3, 2))])
    assert [len(games.undominated(game, each)[0]) for each in (False, True)] == [strict, weak]


def test_the_travellers_dilemma_unravels():
    game = games.from_costs(awkward.travellers_dilemma(np.random.default_rng(0), (40, 40)))
    assert list(games.undominated(game, weak=True)) == [(0,), (0,)]
    assert games.undominated(game, weak=True, time_limit=1e-9).status == "time_limit"


def test_banned_actions_neither_survive_nor_dominate():
    found = games.undominated(games.from_costs([[[np.inf] * 2, [2, 2], [1, 1]], [[0, 9], [0, 0], [1, 0]]]))
    assert list(found) == [(2,), (1,)]
    assert [(step.player, step.action, step.by) for step in found.eliminations] == [(0, 1, (2,)), (1, 0, (1,))]
