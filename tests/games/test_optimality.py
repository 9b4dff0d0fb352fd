"""A selection's bound comes from the game as given, so a fault in presolve or in a solver cannot be `converged`."""

import dataclasses

import numpy as np
import pytest

from hannan import games
from hannan.games import optimality, presolve
from hannan.games.nash import spread as strategies
from hannan.games.pricing import Multipliers
from hannan.games.selection import full_lp, linear
from hannan.games.selection import spread as selecting
from hannan.games.task import Task
from hannan.model.games.options import SolveOptions
from hannan.runtime.driver import Driver
from tests import reference
from tests.sample_games import KINDS, random_costs

CHICKEN = games.from_payoffs([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
NO_STEPS = np.empty((0, 3), np.int64)


def without_mutual_yielding(task, steps=NO_STEPS):
    return presolve.Presolved(task, task, [np.arange(2)] * 2, np.arange(1, 4), steps)


def merging_both_rows(task):
    return presolve.Presolved(task, task, [np.arange(2)] * 2).narrowed([np.array([0, 0]), np.arange(2)])


@pytest.mark.parametrize("select", ["best", "gini", "entropy"])
@pytest.mark.parametrize(
    "broken",
    [without_mutual_yielding, lambda task: without_mutual_yielding(task, np.array([[0, 0, 1]])), merging_both_rows],
    ids=["drops a profile", "gives a false reason", "merges different actions"],
)
def test_a_broken_presolve_is_not_converged(broken, select, monkeypatch):
    optimum = games.solve(CHICKEN, "ce", select).objective.value
    for module in (linear, selecting):
        monkeypatch.setattr(module, "presolve", lambda task, *arguments, **options: broken(task))
    result = games.solve(CHICKEN, "ce", select)
    assert result.status == "numerical_failure"
    assert result.objective.bound >= optimum - 1e-6


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_solver_that_misreads_the_objective_is_not_converged(concept, monkeypatch):
    search = linear._search
    monkeypatch.setattr(
        linear, "_search", lambda incumbent, goal: search(incumbent, goal._replace(factor=-goal.factor))
    )
    result = games.solve(CHICKEN, concept, "best")
    assert (result.status, result.objective.bound >= 10.5) == ("numerical_failure", True)


def test_a_solver_that_overlooks_profiles_is_not_converged(monkeypatch):
    monkeypatch.setattr(full_lp.FullLp, "promising", lambda self, count=None: np.arange(1, 4))
    result = games.solve(CHICKEN, "ce", "best")
    assert (result.status, result.objective.value, result.objective.bound >= 10.5) == (
        "numerical_failure", pytest.approx(9), True
    )  # fmt: skip


@pytest.mark.parametrize("select", ["gini", "entropy"])
def test_a_solver_that_overlooks_optimal_strategies_is_not_converged(select, monkeypatch):
    rock_twice = np.array([[0, 0, -1, 1], [0, 0, -1, 1], [1, 1, 0, -1], [-1, -1, 1, 0]])
    game, build = games.from_payoffs([rock_twice, -rock_twice]), strategies._Side.__init__
    optimum = games.solve(game, "nash", select).objective.value

    def misread(side, task, measure, player, optimal, blur):
        array = task.game.array.copy()
        np.moveaxis(array[player], player, 0)[0] -= 1
        array[1 - player] = -array[player]
        wrong = dataclasses.replace(task, game=games.from_payoffs(array))
        build(side, wrong, measure, player, (np.array([0, 1, 1, 1]) / 3,) * 2, blur)
        side._task = task

    monkeypatch.setattr(strategies._Side, "__init__", misread)
    result = games.solve(game, "nash", select)
    assert result.objective.bound >= optimum - 1e-6
    assert result.status == "numerical_failure"


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("kind", KINDS)
def test_any_multipliers_and_any_eliminations_give_a_true_bound(kind, concept):
    for seed in range(3):
        costs, random = random_costs(kind, seed), np.random.default_rng(seed)
        shape, quantity = costs.shape[1:], random.random(costs.shape[1:])
        task, least = (
            Task.of(games.from_costs(costs), SolveOptions.checked(concept), Driver()),
            reference.extremes(costs, quantity, concept)[0],
        )
        for size in (0.01, 1, 1e12):
            tables = [size * random.standard_normal((n if concept == "ce" else 1, n)) for n in shape]
            players = random.integers(len(shape), size=50 * (concept == "ce"))
            steps = np.column_stack([players, *random.integers(np.take(shape, players), size=(2, len(players)))])
            possible, goal = optimality.possible_profiles(task, steps), optimality.Linear(quantity.ravel(), 0.0, 1.0)
            multipliers = dict(enumerate(map(Multipliers.of, tables)))
            assert optimality.dual_bound(task, goal, multipliers, possible) <= least + 1e-9


@pytest.mark.parametrize("select", ["best", "worst", "gini", "entropy"])
@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_copies_up_to_rounding_are_merged_and_share_evenly(concept, select):
    base, random = random_costs("uniform", 3), np.random.default_rng(0)
    exact = base.repeat(2, axis=1)
    noisy = games.from_costs(exact * (1 + 2e-16 * random.integers(-2, 3, exact.shape)))
    assert presolve.presolve(Task.of(noisy, SolveOptions.checked(), Driver()), False).task.game.shape == base.shape[1:]
    result, expected = games.solve(noisy, concept, select), games.solve(games.from_costs(exact), concept, select)
    assert (result.status, result.objective.value) == ("converged", pytest.approx(expected.objective.value))
    if select in ("gini", "entropy"):
        assert result.joint()[::2] == pytest.approx(result.joint()[1::2])
