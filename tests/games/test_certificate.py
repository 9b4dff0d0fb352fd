import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.model.games.distributions import from_table
from tests import reference
from tests.sample_games import KINDS, random_costs


def forms(shape, seed):
    random = np.random.default_rng(seed)
    mixture = games.Mixture(random.dirichlet(np.ones(3)), tuple(random.dirichlet(np.ones(n), 3) for n in shape))
    table = random.dirichlet(np.ones(np.prod(shape))).reshape(shape)
    some = random.choice(table.size, min(4, table.size), replace=False)
    return mixture, games.Table(table), games.Profiles.from_flat(shape, some, random.dirichlet(np.ones(len(some))))


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("kind", KINDS)
def test_gains_match_brute_force_in_every_form_and_sense(kind, concept):
    for seed in range(5):
        costs = random_costs(kind, seed)
        for answer in forms(costs.shape[1:], seed):
            joint = answer.joint()
            for game, sign in ((games.from_costs(costs), 1), (games.from_payoffs(-costs), -1)):
                certificate = games.verify(game, answer, concept)
                assert certificate.gains == pytest.approx(reference.gains(costs, joint, concept), abs=1e-14)
                assert certificate.values == pytest.approx([sign * (own * joint).sum() for own in costs])


def test_forms_agree_on_mixture_marginals_and_samples():
    for answer in forms((3, 4, 2), 0):
        joint = answer.joint()
        assert answer.mixture().joint() == pytest.approx(joint)
        assert from_table(joint).joint() == pytest.approx(joint)
        assert answer.marginals()[1] == pytest.approx(joint.sum(axis=(0, 2)))
        assert answer.likeliest(2).probabilities == pytest.approx(np.sort(joint.ravel())[:-3:-1])
        counts = np.zeros(joint.shape)
        np.add.at(counts, tuple(answer.sample(40_000, seed=1).T), 1)
        assert counts / 40_000 == pytest.approx(joint, abs=0.01)
        assert not counts[joint == 0].any()


def test_a_sample_smaller_than_its_mixture_keeps_the_players_correlated():
    pure = np.eye(7)[np.arange(700) % 7]
    first, second = games.Mixture(np.full(700, 1 / 700), (pure, pure[:, ::-1])).sample(200, seed=0).T
    assert set(first) == set(range(7))
    assert (first + second == 6).all()


def test_names_the_best_deviation():
    crossing = games.from_costs([[[1, 1], [0, 5]], [[1, 0], [1, 5]]])
    crash = games.verify(crossing, [[0, 0], [0, 1]], "ce")
    assert (crash.gap, list(crash.recommendations), list(crash.deviations)) == (4, [1, 1], [0, 0])
    assert not crash.is_equilibrium
    assert games.verify(crossing, [[0, 0.5], [0.5, 0]]).is_equilibrium


@pytest.mark.parametrize(
    ("joint", "message"),
    [
        ([[0.5, 0.6], [0, 0]], "joint: must sum to 1, not 1.1"),
        ([[1.5, -0.5], [0, 0]], r"joint\[0\]\[1\]: must not be negative"),
        ([0.5, 0.5], r"has shape \(2,\), but the game's is \(2, 2\)"),
        (games.Profiles((2, 2), np.array([[0, 2]]), np.ones(1)), r"actions\[0\]\[1\]"),
    ],
)
def test_refuses_what_is_not_a_distribution(joint, message):
    with pytest.raises(InvalidInput, match=message):
        games.verify(games.from_costs(np.zeros((2, 2, 2))), joint)


@pytest.mark.parametrize("rule", ["first-price", "second-price", "all-pay"])
@pytest.mark.needs_cvxpy
def test_a_residue_where_zero_was_meant_is_no_ordinary_difference(rule):
    auction = games.auction(rule, values=[0.3] * 3, bids=np.arange(4) * 0.1)  # the last bid is 0.30000000000000004
    for game in (auction, auction.dense()):
        result = games.solve(game, "ce", check=True)
        assert result.status == "converged"
        assert {check.verdict for check in result.checks if check.method == "cvxpy"} == {"agreed"}
        assert result.certificate.tolerances == pytest.approx(1e-7, rel=0.9)


@pytest.mark.parametrize(("unit", "penalty"), [(1, 1e16), (1e-9, 1e6), (1e-14, 1e9)])
def test_an_ordinary_difference_beside_a_penalty_is_no_residue(unit, penalty):
    costs = unit * np.random.default_rng(0).random((2, 4, 4))
    costs[:, 0, :] = penalty
    assert (games.verify(games.from_costs(costs), np.full((4, 4), 1 / 16)).tolerances < 1e-6 * unit).all()
