"""Correlated equilibria where one player has far more actions than the others have profiles."""

import numpy as np
import pytest

from benchmarks import inputs
from hannan import games
from hannan.games.presolve import Presolved
from tests import reference


@pytest.mark.parametrize("shape", [(2, 70), (60, 3), (2, 60, 2)])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("ties", [False, True])
def test_leaving_out_dominated_actions_changes_no_answer(shape, sign, ties, monkeypatch):
    costs = np.round(8 * inputs.opposed(shape)) if ties else inputs.opposed(shape)
    game = games.from_costs(costs) if sign > 0 else games.from_payoffs(-costs)
    quantity = np.random.default_rng(0).random(shape)
    found = games.bounds(game, quantity, "ce")
    assert found.status == "converged"
    assert (found.lowest, found.highest) == pytest.approx(reference.extremes(costs, quantity, "ce"), abs=1e-6)

    spread = games.solve(game, "ce", "gini")
    monkeypatch.setattr(
        "hannan.games.selection.spread.presolve",
        lambda task, dominance: Presolved(task, task, [np.arange(n) for n in shape]),
    )
    assert spread.joint() == pytest.approx(games.solve(game, "ce", "gini").joint(), abs=1e-3)


@pytest.mark.parametrize("select", ["best", "worst", "gini", "entropy"])
def test_a_player_with_fifty_thousand_actions_has_a_selection(select):
    assert games.solve(games.from_costs(inputs.opposed((2, 50_000))), "ce", select).status == "converged"


@pytest.mark.parametrize("ties", [False, True])
def test_the_certificate_misses_no_swap_among_many(ties):
    costs = np.round(8 * inputs.opposed((3, 200))) if ties else inputs.opposed((3, 200))
    joint = np.random.default_rng(0).dirichlet(np.ones(600)).reshape(3, 200)
    gains = games.verify(games.from_costs(costs), joint, "ce").gains
    assert gains == pytest.approx(reference.gains(costs, joint, "ce"), abs=1e-12)
