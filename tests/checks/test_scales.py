"""The cross-checks judge `converged` on a scale of their own. The answers here are made by hand, not by a solver."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.games.checks import running
from hannan.model.games.options import Concept, Select
from hannan.model.games.results import Certificate, Objective, Result
from hannan.runtime.driver import Driver, Status
from tests import reference

pytestmark = pytest.mark.needs_cvxpy

PENALTIES = {
    "exact": lambda huge, ordinary: huge,
    "plus": lambda huge, ordinary: huge + ordinary,
    "times": lambda huge, ordinary: huge * (1 + ordinary),
    "times from 0": lambda huge, ordinary: huge * (0.01 + ordinary),
}
UNITS = {"plain": (0, 1), "shifted": (-1e9, 1), "tiny": (3, 1e-9), "vast": (0, 1e20)}


def claim(costs, joint, concept="cce"):
    """A result whose figures are true, and which calls itself converged under a vast tolerance."""
    gains, values = reference.gains(costs, joint, concept), costs.reshape(2, -1) @ joint.ravel()
    best = np.array([(reference.deviation_rows(costs, i, "cce") @ joint.ravel()).argmax() for i in range(2)])
    return Result(
        games.Table(joint), Certificate(Concept(concept), values, gains, best, None, np.full(2, 1e99)), "hand", 0,
        outline=games.from_costs(costs).outline, select=Select.ANY, status=Status.CONVERGED, seconds=0,
    )  # fmt: skip


def verdict(costs, result, subject="gap", tolerance=None):
    game = games.from_costs(costs)
    checked = running.check_result(game, result, lambda answer: games.verify(game, answer), Driver(), tolerance)
    return next(check.verdict for check in checked.checks if check.subject == subject)


def penalised(actions, share, huge, penalty):
    """Both pay the same. Profile (0, 0) costs 0, and from (1, 0) the first player gains 0.3 by moving there."""
    random = np.random.default_rng(0)
    own = random.uniform(0.3, 1, (actions, actions))
    struck = random.permutation(own.size).reshape(own.shape) < share * own.size
    own = np.where(struck, PENALTIES[penalty](huge, random.random(own.shape)), own)
    own[0, 0], own[1, 0] = 0, 0.3
    return np.stack([own, own])


def mixed(costs, chance):
    joint = np.zeros(costs.shape[1:])
    joint[:2, 0] = 1 - chance, chance
    return joint


@pytest.mark.parametrize("share", [0.02, 0.5, 0.75, 0.95, 0.999])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_no_share_of_huge_entries_hides_a_gap(share, penalty, monkeypatch):
    monkeypatch.setattr(running, "MAX_PROGRAM_ROWS", 0)
    for huge, (shift, factor) in itertools.product((1e6, 1e9), UNITS.values()):
        costs = (penalised(60 if share > 0.99 else 20, share, huge, penalty) + shift) * factor
        assert verdict(costs, claim(costs, mixed(costs, 0.01))) == "disagreed", (huge, shift, factor)
        assert verdict(costs, claim(costs, mixed(costs, 1e-5))) == "agreed", (huge, shift, factor)


@pytest.mark.parametrize("concept", ["cce", "ce"])
def test_a_gap_stands_if_the_user_allowed_it_or_a_limit_left_it(concept):
    costs = penalised(8, 0.8, 1e9, "exact")
    result = claim(costs, mixed(costs, 1), concept)
    assert [verdict(costs, result, tolerance=t) for t in (None, 0.29, 0.31)] == ["disagreed", "disagreed", "agreed"]
    assert verdict(costs, replace(result, status=Status.TIME_LIMIT)) == "agreed"
    assert verdict(costs, claim(costs, mixed(costs, 1e-6), concept), tolerance=1e-8) == "disagreed"


def test_an_equilibrium_that_mixes_huge_entries_is_allowed_their_rounding():
    own = np.array([[1e9, 0.01, 0.03], [0, 1e9, 0.02]])
    costs = np.stack([own, [[0, 1, 2], [1, 0, 2]]])
    for error, expected in ((1e-14, "agreed"), (1e-10, "disagreed")):
        joint = np.outer([0.5, 0.5], [0.5 - 2.5e-12, 0.5 + 2.5e-12, 0])
        joint[:, 0] += error, -error
        result = claim(costs, joint)
        assert result.gap > 5e-6
        assert verdict(costs, result) == expected


@pytest.mark.parametrize("noise", ["ulps", "single precision"])
def test_rounding_makes_no_fine_scale(noise):
    random = np.random.default_rng(0)
    own = random.integers(0, 2, (20, 20)) * 0.3
    own += random.standard_normal(own.shape) * 1e-16 if noise == "ulps" else random.integers(3, size=own.shape) * 2**-25
    own[:2, 0] = 0, 0.3
    costs = np.stack([own, own])
    assert verdict(costs, claim(costs, mixed(costs, 1e-6))) == "agreed"


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("share", [0.5, 0.95])
def test_an_objectives_own_tolerance_is_not_trusted(share, penalty):
    costs = penalised(12, share, 1e9, penalty)
    costs[:, 2, 2] = 0.1  # an equilibrium too, but not the best
    for profile, expected in (((0, 0), "agreed"), ((2, 2), "disagreed")):
        joint = np.zeros((12, 12))
        joint[profile] = 1
        result = claim(costs, joint)
        result = replace(result, select=Select.BEST, objective=Objective("total", result.values.sum(), -500, 1e3))
        assert verdict(costs, result, "objective") == expected


def test_the_max_gini_nash_equilibrium_need_not_beat_every_cce():
    own = np.random.default_rng(0).random((5, 5))
    game = games.from_costs([own, -own])
    nash = games.solve(game, "nash", "gini", check=True)
    assert games.solve(game, "cce", "gini").objective.value > nash.objective.value + 1e-3
    assert {check.verdict for check in nash.checks} == {"agreed"}


@pytest.mark.parametrize("select", list(Select))
@pytest.mark.parametrize("concept", list(Concept))
def test_every_combination_of_options_can_be_checked(concept, select):
    game = games.from_costs([[[3, -1], [-2, 1]], [[-3, 1], [2, -1]]])
    limits = [{}, {"rounds": 1}, {"tolerance": 0.1}, {"tolerance": 0, "rounds": 5}, {"time_limit": 1e-9}]
    limits += [{"tolerance": 1e-3, "rounds": 500, "time_limit": 60}]
    algorithms = [None, "mw", "hedge", "optimistic-hedge", "rm", "rm+", "predictive-rm+", "exp3", ["rm", "hedge"]]
    for algorithm, limit in itertools.product(algorithms, limits):
        try:
            result = games.solve(game, concept, select, algorithm=algorithm, check=True, **limit)
        except InvalidInput as error:
            assert (error.path, algorithm is None) == ("algorithm", False)  # noqa: PT017
        else:
            assert result.checks[0].verdict == "agreed", (algorithm, limit, result.checks)
            assert "disagreed" not in {check.verdict for check in result.checks}, (algorithm, limit, result.checks)
