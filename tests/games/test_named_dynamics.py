import threading

import numpy as np
import pytest

from hannan import games
from hannan.errors import Cancelled, InvalidInput
from tests import reference
from tests.sample_games import KINDS, random_costs

FULL_INFORMATION = ("mw", "hedge", "optimistic-hedge", "rm", "rm+", "predictive-rm+")


def textbook(costs, algorithm, rounds):
    """The average of the rounds' products, by the published rules in plain NumPy."""
    shape = costs.shape[1:]
    scaled = [(own - own.min()) / np.ptp(own) for own in costs]
    strategies, states = [np.full(n, 1 / n) for n in shape], [np.zeros(n) for n in shape]
    joint = np.zeros(shape)
    for t in range(1, rounds + 1):
        grids = np.meshgrid(*strategies, indexing="ij")
        joint += t ** {"rm+": 1, "predictive-rm+": 2}.get(algorithm, 0) * np.prod(grids, axis=0)
        for i, n in enumerate(shape):
            others = np.prod([grid for j, grid in enumerate(grids) if j != i], axis=0)
            seen = np.moveaxis(scaled[i] * others, i, 0).reshape(n, -1).sum(axis=1)
            regret = strategies[i] @ seen - seen
            states[i] = states[i] + regret
            if algorithm == "mw":
                weights = strategies[i] * (1 - min(0.5, np.sqrt(np.log(n) / rounds)) * seen)
            elif algorithm == "hedge":
                weights = np.exp(np.sqrt(8 * np.log(n) / rounds) * states[i])
            elif algorithm == "optimistic-hedge":
                weights = np.exp((states[i] + regret) / np.sqrt(len(shape) - 1) / rounds**0.25)
            else:
                states[i] = states[i] if algorithm == "rm" else np.maximum(states[i], 0)
                weights = np.maximum(states[i] + (algorithm == "predictive-rm+") * regret, 0)
            strategies[i] = weights / weights.sum() if weights.any() else np.full(n, 1 / n)
    return joint / joint.sum()


@pytest.mark.parametrize("shape", [(4, 5), (3, 2, 4), (5, 70), (3, 4, 9, 8), (70, 3)])
@pytest.mark.parametrize("algorithm", FULL_INFORMATION)
def test_runs_exactly_as_published(algorithm, shape):
    costs = np.random.default_rng(1).normal(size=(len(shape), *shape))
    expected = textbook(costs, algorithm, 30)
    for game in (games.from_costs(costs), games.from_payoffs(1e3 - 7 * costs)):
        result = games.solve(game, algorithm=algorithm, rounds=30)
        assert (result.rounds, result.finish) == (30, None)
        assert result.joint() == pytest.approx(expected, abs=1e-10)


def test_a_game_shared_between_cores_plays_the_same():
    costs = np.random.default_rng(2).normal(size=(3, 50, 60, 70))
    result = games.solve(games.from_costs(costs), algorithm="rm+", rounds=6)
    assert np.abs(result.joint() - textbook(costs, "rm+", 6)).max() < 1e-12


@pytest.mark.parametrize("rounds", [10, 300, 5000])
@pytest.mark.parametrize("kind", KINDS)
def test_multiplicative_weights_meets_its_bound_in_the_users_units(kind, rounds):
    costs = 250 * random_costs(kind, rounds)
    result = games.solve(games.from_costs(costs), algorithm="mw", rounds=rounds)
    bounds = [2 * np.sqrt(np.log(n) / rounds) * np.ptp(own) for n, own in zip(costs.shape[1:], costs, strict=True)]
    assert result.regret_bounds == pytest.approx(bounds)
    assert (reference.gains(costs, result.joint()) <= np.array(bounds) + 1e-12).all()


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("algorithm", FULL_INFORMATION)
def test_every_algorithm_stays_within_its_bound_and_traces_its_gap(algorithm, concept):
    costs = random_costs("opposed", 4)
    result = games.solve(games.from_costs(costs), concept, algorithm=algorithm, rounds=4096)
    gains = reference.gains(costs, result.joint(), concept)
    assert (gains <= result.regret_bounds).all()
    assert gains.max() == pytest.approx(result.gap, abs=1e-12)
    assert result.gap < 0.06
    longer = games.solve(games.from_costs(costs), concept, algorithm=algorithm, rounds=4097)
    assert longer.trace.gaps[longer.trace.rounds == 4096] == pytest.approx(result.gap, rel=0.01, abs=1e-9)


def test_on_shapleys_game_the_joint_is_a_cce_but_the_product_of_marginals_is_not():
    payoffs = np.array([[[0, 3, 0], [0, 0, 1], [1, 0, 0]], [[0, 0, 1], [1, 0, 0], [0, 2, 0]]])
    game = games.from_payoffs(payoffs)
    result = games.solve(game, algorithm="mw", rounds=100_000)
    assert reference.gains(-payoffs, result.joint()).max() < 0.01
    assert reference.gains(-payoffs, np.outer(*result.marginals())).max() > 0.15


def test_players_may_differ_and_a_seed_repeats():
    game = games.from_costs(np.random.default_rng(3).random((3, 3, 4, 2)))
    first, again, other = (games.solve(game, algorithm="exp3,mw,rm+", rounds=20_000, seed=seed) for seed in (5, 5, 6))
    assert np.array_equal(first.joint(), again.joint())
    assert not np.array_equal(first.joint(), other.joint())
    assert (first.gains <= first.regret_bounds).all()


def test_bandits_play_whole_actions():
    result = games.solve(games.from_costs(random_costs("uniform", 0)), algorithm="exp3", rounds=1000)
    assert 1000 * result.joint() == pytest.approx(np.round(1000 * result.joint()))


def test_average_strategies_are_nash_in_a_zero_sum_game():
    costs = random_costs("zero-sum", 1)
    result = games.solve(games.from_costs(costs), "nash", algorithm="rm+", tolerance=1e-3)
    assert result.status == "converged"
    assert reference.gains(costs, np.outer(*result.marginals())).max() <= 1e-3
    assert result.value_bounds[0] <= reference.extremes(costs, costs[0])[0] <= result.value_bounds[1]


def test_the_answer_does_not_grow_with_the_rounds():
    game = games.from_costs(np.random.default_rng(0).random((2, 40, 40)))
    assert isinstance(games.solve(game, algorithm="hedge", rounds=10).distribution, games.Mixture)
    assert isinstance(games.solve(game, algorithm="hedge", rounds=5000).distribution, games.Table)


@pytest.mark.parametrize("algorithm", [None, "rm"])
def test_limits_return_the_true_gap(algorithm):
    costs = random_costs("opposed", 2)
    game = games.from_costs(costs)
    for limits, status in (
        ({"rounds": 3, "tolerance": 1e-12}, "round_limit"),
        ({"time_limit": 0.02, "tolerance": 0}, "time_limit"),
    ):
        result = games.solve(game, algorithm=algorithm, **limits)
        assert result.status == status
        assert result.gap == pytest.approx(reference.gains(costs, result.joint()).max(), abs=1e-12)


def test_cancelling_stops_a_run_of_any_length():
    cancel = threading.Event()
    with pytest.raises(Cancelled):
        games.solve(
            games.from_costs(random_costs("uniform", 0)),
            rounds=2**63 - 1,
            progress=lambda _: cancel.set(),
            cancel=cancel,
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithm": "fictitious"}, "algorithm: must be one of mw, hedge"),
        ({"algorithm": ["mw"] * 3}, "one for each of the 2 players"),
        ({"algorithm": "exp3", "concept": "ce"}, "cannot reach a correlated equilibrium"),
        ({"algorithm": "mw", "select": "best"}, "leave out either algorithm=… or select=…"),
        ({"rounds": 0}, "rounds: must be at least 1"),
        ({"tolerance": float("nan")}, "tolerance: must be a finite number"),
    ],
)
def test_bad_options_name_their_place(options, message):
    with pytest.raises(InvalidInput, match=message):
        games.solve(games.from_costs(np.zeros((2, 2, 2))), **options)
