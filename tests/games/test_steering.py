"""Named dynamics with a start, a step and a history."""

import numpy as np
import pytest

from benchmarks import inputs
from hannan import games, report
from hannan.errors import InvalidInput
from hannan.games.classics.textbook import shapley
from hannan.model.online.options import Algorithm

START = [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]]


@pytest.mark.parametrize("algorithm", ["mw", "hedge"])
def test_the_history_is_the_textbook_rule(algorithm):
    run = games.solve(shapley(), algorithm=algorithm, rounds=300, start=START, step=0.1, history=True)
    costs, (x, y) = 1 - shapley().array, np.array(START)
    assert run.history.rounds.tolist() == list(range(1, 301))
    for played in zip(*run.history.strategies, strict=True):
        assert np.array(played) == pytest.approx(np.array([x, y]))
        losses = 0.1 * np.array([costs[0] @ y, x @ costs[1]])
        weights = [x, y] * (1 - losses if algorithm == "mw" else np.exp(-losses))
        x, y = weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("concept", ["cce", "ce"])
@pytest.mark.parametrize("algorithm", [each for each in Algorithm if each is not Algorithm.EXP3])
def test_the_bound_holds_from_any_start_with_any_step(algorithm, concept):
    for seed, step in enumerate([1e-3, 0.05, 0.5, 0.99] * 3):
        start = np.random.default_rng(seed).dirichlet([0.1] * 3, 2) if seed else np.eye(3)[:2]
        game, step = games.from_costs(inputs.uniform((3, 3), seed)), step if algorithm.has_step else None
        run = games.solve(game, concept, algorithm=algorithm, rounds=3000, start=start, step=step, history=True)
        assert np.array([own[0] for own in run.history.strategies]) == pytest.approx(start)
        assert (run.gains <= run.regret_bounds).all()
        assert (run.trace.gaps <= run.trace.bounds).all()
        assert np.isfinite(run.regret_bounds).all()


@pytest.mark.parametrize("algorithm", ["mw", "exp3"])
def test_play_cycles_while_the_average_settles_and_the_history_stays_small(algorithm):
    options = {"algorithm": algorithm, "rounds": 100_000, "start": START, "step": 0.01}
    run = games.solve(shapley(), **options, history=True)
    rounds, (row, _) = run.history.rounds, run.history.strategies
    assert (rounds[0], rounds[-1], 1000 <= len(rounds) <= 2000, len(set(np.diff(rounds[:-1])))) == (1, 100_000, True, 1)
    assert row.max(axis=0).min() > 0.8
    assert run.gap < 0.05
    assert run.joint() == pytest.approx(games.solve(shapley(), **options).joint(), abs=1e-14)


def test_a_run_of_the_rounds_asked_for_is_plotted_and_is_no_failure():
    run = games.solve(shapley(), algorithm="mw", rounds=200, start=START, step=0.1, history=True)
    assert (run.status, run.ran_as_asked) == ("round_limit", True)
    assert {"strategies", "simplex", "gap"} <= report.plots(run).keys()
    assert "ran out" not in run._repr_html_()
    assert not games.solve(shapley(), algorithm="mw", rounds=200, start=START, tolerance=1e-9).ran_as_asked


@pytest.mark.parametrize("rounds", [None, 100])
def test_play_that_never_moves_has_a_gap_plot_and_says_why(rounds):
    run = games.solve(shapley(), algorithm="mw", rounds=rounds)
    assert "gap" in report.plots(run)
    assert "another start" in run._repr_html_()


def test_bans_and_indifference():
    game = games.from_costs([[[np.inf] * 2, [1, 0], [0, 2]], np.ones((3, 2))])
    run = games.solve(game, algorithm="hedge", rounds=9, start=[[0, 0.2, 0.8], [0.9, 0.1]], history=True)
    assert not run.history.strategies[0][:, 0].any()
    assert run.history.strategies[1][-1] == pytest.approx([0.9, 0.1])
    with pytest.raises(InvalidInput, match=r"start: .* banned"):
        games.solve(game, algorithm="hedge", start=[[1, 0, 0], [1, 0]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": START}, "start: applies only when an algorithm is named"),
        ({"history": True}, "history: applies only when an algorithm is named"),
        ({"algorithm": "rm", "step": 0.1}, "step: does not apply"),
        ({"algorithm": "mw", "step": 1}, "step: must be below 1"),
        ({"algorithm": "mw", "step": 0}, "step: must be above 0"),
        ({"algorithm": "mw", "history": "no"}, "history: must be True or False"),
        ({"algorithm": "mw", "start": START[:1]}, "start: needs a strategy for each of the 2"),
        ({"algorithm": "mw", "start": [[1, 0, 0], [1, 1, 0]]}, r"start\[1\]: must sum to 1"),
        ({"algorithm": "mw", "start": "uniform"}, "start: must be a list"),
        ({"algorithm": "mw", "concept": "nash"}, 'algorithm: .* use concept="cce" or concept="ce"'),
    ],
)
def test_errors_name_the_place(options, message):
    with pytest.raises(InvalidInput, match=message):
        games.solve(shapley(), **options)
