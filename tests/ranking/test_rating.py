import functools
import pickle
import threading

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmarks.ranking import matches, win_rates
from hannan import ranking
from hannan.errors import Cancelled, InvalidInput
from hannan.ranking.bootstrap import Records, Resampler, resample
from hannan.ranking.tally import Tally
from hannan.runtime.driver import Driver

NAN = np.nan
CYCLE = np.array([[0.5, 0.9, 0.1], [0.1, 0.5, 0.9], [0.9, 0.1, 0.5]])

at_face_value = functools.partial(ranking.rank, prior="none")


def column(result, field, names=None):
    """A field of each agent, in the order of the input."""
    assert result.status == "converged"
    return np.array([getattr(result[name], field) for name in names or map(str, range(1, len(result.ranking) + 1))])


def noted(result, words):
    return any(words in note for note in result.notes)


def maximin(payoffs):
    rows, columns = payoffs.shape
    constraints = np.c_[-payoffs.T, np.ones(columns)]
    bounds = [(0, None)] * rows + [(None, None)]
    solution = linprog([0] * rows + [-1], constraints, np.zeros(columns), [[1] * rows + [0]], [1], bounds)
    return solution.x[:-1], -solution.ineqlin.marginals, solution.x[-1]


@pytest.mark.parametrize(("agents", "cycles"), [(2, 1), (7, 1), (30, 0.3), (90, 5)])
def test_win_rates_agree_with_the_lp(agents, cycles):
    rates = win_rates(agents, cycles)
    result, weights = ranking.rank(ranking.from_win_rates(rates)), maximin(rates)[0]
    assert column(result, "weight") == pytest.approx(weights, abs=1e-6)
    assert column(result, "rating") == pytest.approx(rates @ weights - 0.5, abs=1e-6)
    assert column(result, "mean") == pytest.approx(rates.mean(axis=1))
    ratings, order = [s.rating for s in result.ranking], [int(s.name) - 1 for s in result.ranking]
    assert ratings == sorted(ratings, reverse=True)
    assert ratings[0] == 0
    assert result.table == pytest.approx(rates[np.ix_(order, order)] - 0.5)
    assert not result.notes


def test_of_many_equilibria_it_takes_the_one_of_greatest_entropy():
    # The first three tie, and the fourth beats any mixture with under 60% of the first.
    scores = np.zeros((4, 4))
    scores[3, :3] = [-2, 3, 3.000001]
    assert column(ranking.rank(ranking.from_scores(scores - scores.T)), "weight") == pytest.approx(
        [0.6, 0.2, 0.2, 0], abs=1e-5
    )


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_scores_keep_their_unit_and_their_sense(scale):
    rates = win_rates(6, 1)
    expected = column(ranking.rank(ranking.from_win_rates(rates)), "rating")
    for table in (ranking.from_scores((rates + 7) * scale), ranking.from_scores(-rates * scale, lower_is_better=True)):
        assert column(ranking.rank(table), "rating") / scale == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_copies_of_an_agent_change_no_rating(seed):
    """With ties, noise and missing pairs, each of which could let a copy count twice."""
    random = np.random.default_rng(seed)
    rates = random.integers(1, 4, (7, 7)) / 4
    gaps = np.triu(random.random((7, 7)) < 0.3, 2)
    rates[gaps | gaps.T] = NAN
    np.fill_diagonal(rates, NAN if seed % 2 else 0.5)
    before = ranking.rank(ranking.from_win_rates(rates))
    best = int(before.ranking[0].name) - 1
    picks = [*range(7), best, best]
    after = ranking.rank(ranking.from_win_rates(rates[np.ix_(picks, picks)]))
    assert column(after, "rating") == pytest.approx(column(before, "rating")[picks], abs=1e-9)
    assert column(after, "weight")[[best, 7, 8]] == pytest.approx([before.ranking[0].weight / 3] * 3)
    assert noted(after, f"{best + 1} = 8 = 9")


def test_noise_and_one_sided_results_are_reconciled_and_said_so():
    noisy = ranking.rank(ranking.from_win_rates([[0.5, 0.7], [0.4, 0.5]]))
    assert column(noisy, "rating") == pytest.approx([0, -0.15])
    assert noted(noisy, "by up to 0.1")
    half = ranking.rank(ranking.from_win_rates(np.where(np.triu(CYCLE, 1), CYCLE, NAN)))
    assert column(half, "weight") == pytest.approx([1 / 3] * 3)
    assert noted(half, "only one side's result is given")


def test_a_weak_agent_gains_nothing_by_never_meeting_the_best():
    result = ranking.rank(ranking.from_win_rates([[0.5, 0.7, None], [0.3, 0.5, 0.6], [None, 0.4, 0.5]]))
    assert column(result, "rating") == pytest.approx([0, -0.2, -0.3])
    assert noted(result, "1 – 3")
    assert result.observed[0, 2] == 0


def test_rounding_in_filled_cells_is_no_difference():
    for seed in range(40):
        random = np.random.default_rng(seed)
        rates = np.where(random.random((5, 5)) < 0.4, NAN, random.integers(0, 3, (5, 5)) / 2)
        rates[range(4), range(1, 5)] = 0.5
        result = ranking.rank(ranking.from_win_rates(rates))
        assert result.status == "converged"
        assert result.tolerance > 1e-12


def test_near_copies_are_told_apart():
    picks = [*range(12), 0, 1, 2]
    rates = win_rates(12, 1)[np.ix_(picks, picks)] + 1e-5 * np.random.default_rng(0).standard_normal((15, 15))
    expected = maximin(rates - rates.T)[0]
    assert column(ranking.rank(ranking.from_scores(rates)), "weight") == pytest.approx(expected, abs=1e-5)


def test_groups_that_never_met_are_named():
    with pytest.raises(InvalidInput, match=r"2 groups .*\[ann and bo\] and \[cy and di\]"):
        ranking.rank(ranking.from_matches([("ann", "bo"), ("cy", "di")]))
    with pytest.raises(InvalidInput, match=r"\[1 and 2\] and \[3 and 4\]"):
        ranking.rank(ranking.from_tasks([[1, NAN], [2, NAN], [NAN, 1], [NAN, 2]]))


def test_tasks_agree_with_the_lp_whatever_their_scales():
    scores = np.random.default_rng(0).random((6, 9))
    scaled = (scores - scores.min(axis=0)) / np.ptp(scores, axis=0)
    weights, task_weights, value = maximin(scaled)
    result = at_face_value(ranking.from_tasks(scores * 10.0 ** np.arange(-8, 10, 2) + np.arange(9)))
    assert column(result, "weight") == pytest.approx(weights, abs=1e-6)
    assert column(result, "rating") == pytest.approx(scaled @ task_weights - value, abs=1e-6)
    assert {task.name: task.weight for task in result.tasks} == pytest.approx(
        {str(t + 1): weight for t, weight in enumerate(task_weights)}, abs=1e-6
    )
    raw = at_face_value(ranking.from_tasks(-scores, lower_is_better=True), task_scale="none")
    assert column(raw, "weight") == pytest.approx(maximin(scores)[0], abs=1e-6)
    assert column(raw, "mean") == pytest.approx(-scores.mean(axis=1))


@pytest.mark.parametrize("seed", range(5))
def test_copied_and_constant_tasks_change_no_rating(seed):
    scores = np.random.default_rng(seed).integers(0, 4, (5, 6)).astype(float)
    scores[1, 2] = NAN
    before = at_face_value(ranking.from_tasks(scores))
    heaviest, picks = int(before.tasks[0].name) - 1, [0, 1, 2, 3, 4, 1]
    after = at_face_value(ranking.from_tasks(np.c_[scores, scores[:, heaviest], np.full(5, 9)][picks]))
    assert column(after, "rating") == pytest.approx(column(before, "rating")[picks], abs=1e-9)
    weights = {task.name: task.weight for task in after.tasks}
    assert (weights["7"], weights["8"]) == pytest.approx((before.tasks[0].weight / 2, 0))
    assert noted(after, "left out")
    assert after.table.shape == after.observed.shape == (6, 8)


def test_a_missing_score_is_the_agents_strength_plus_the_tasks_ease():
    result = at_face_value(ranking.from_tasks([[3, 13, 23], [2, NAN, 22], [0, 10, 20]]), task_scale="none")
    assert sorted(result.table[1]) == pytest.approx([2, 12, 22])
    assert noted(result, "2 on 2")


@pytest.mark.parametrize(
    "results", [ranking.from_scores([[3]]), ranking.from_tasks([[1, 2]]), ranking.from_tasks(np.ones((3, 2)))]
)
def test_agents_that_nothing_tells_apart_all_tie(results):
    result = at_face_value(results)
    assert not column(result, "rating").any()
    assert column(result, "weight") == pytest.approx(1 / len(result.ranking))


def test_a_log_counts_a_tie_as_half_a_win():
    log = [("a", "b", "a")] * 5 + [("b", "a", "right"), ("a", "b", 0), ("a", "b", None), ("b", "a", "Draw")]
    result = at_face_value(ranking.from_matches([*log, ("a", "b", 0.5), ("a", "a", "tie")]))
    assert [(s.name, s.rating, s.mean, s.matches) for s in result.ranking] == [
        ("a", 0, 0.75, 10),
        ("b", -0.25, 0.25, 10),
    ]
    assert noted(result, "itself")


def test_a_pair_that_met_once_does_not_decide_unnoticed():
    others = [("a", "c")] * 40 + [("b", "c")] * 40
    once, often = (at_face_value(ranking.from_matches(others + [("a", "b")] * times)) for times in (1, 40))
    assert once["b"].rating == often["b"].rating == -0.5
    assert once["b"].rating_interval[1] == 0 > often["b"].rating_interval[1]
    assert once["a"].top_share < 0.95 < often["a"].top_share
    assert noted(once, "a – b (1)")
    assert not often.notes
    unresampled = at_face_value(ranking.from_matches([*others, ("a", "b")]), resamples=0)
    assert unresampled["b"].rating_interval is None
    assert noted(unresampled, "a – b (1)")


def test_intervals_are_as_wide_as_the_binomial_error():
    log = ranking.from_matches([("a", "b")] * 700 + [("b", "a")] * 300)
    error = 1.96 * (0.21 / 1000) ** 0.5
    assert at_face_value(log, resamples=600)["b"].rating_interval == pytest.approx(
        (-0.2 - error, -0.2 + error), abs=4e-3
    )


def test_resamples_depend_on_the_seed_alone():
    log = ranking.from_matches(matches(12, 300))
    backwards = ranking.match_log(log.agents, log.second[::-1], log.first[::-1], 1 - log.shares[::-1])
    first, again, other = (
        ranking.rank(x, resamples=40, seed=s).ranking for x, s in ((log, 1), (backwards, 1), (log, 2))
    )
    assert first == again != other


def test_a_resample_is_solved_whole_from_its_contenders():
    """With far more agents than the first contenders, who are here the wrong ones."""
    records = Records.of(Tally.of(ranking.from_matches(matches(70, 3000))))
    resampler = Resampler(records, 70, np.arange(70), 1)
    block = pickle.loads(pickle.dumps(resampler.block))(range(17, 20))
    assert (block == resample(resampler, 40, Driver())[17:20]).all()
    advantages = records(np.random.default_rng([1, 17]))(np.arange(70))
    assert block[0, 1] == pytest.approx(maximin(advantages)[0], abs=1e-6)
    assert block[0, 0] == pytest.approx(advantages @ block[0, 1])


def test_the_bootstrap_can_be_limited_and_cancelled():
    log, cancel = ranking.from_matches(matches(12, 300)), threading.Event()
    result = ranking.rank(log, resamples=100_000, time_limit=0.1)
    assert result.status == "time_limit"
    assert noted(result, f"after {result.resamples:,} of 100,000")
    with pytest.raises(Cancelled):
        ranking.rank(log, resamples=100_000, progress=lambda p: p.stage == "bootstrap" and cancel.set(), cancel=cancel)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ranking.from_win_rates([[0.5, 60], [40, 0.5]]), r"rates\[0\]\[1\]: must be between 0 and 1"),
        (lambda: ranking.from_scores([[1, 2]]), "must be square"),
        (lambda: ranking.from_scores([[1, "x"], [2, 3]]), r"scores\[0\]\[1\]: must be a number"),
        (lambda: ranking.from_tasks([[1, np.inf]]), r"scores\[0\]\[1\]: must be a finite"),
        (lambda: ranking.from_scores(CYCLE, agents=["a", "b", "a"]), "'a' names 2 agents"),
        (
            lambda: ranking.from_matches([("b", "c", "b"), ("a", "b", "b"), ("b", "c", "a")]),
            r"matches\[2\]: the winner",
        ),
        (lambda: ranking.from_matches([]), "is empty"),
        (lambda: ranking.rank(CYCLE), "from_win_rates"),
        (lambda: ranking.rank(ranking.from_scores(CYCLE), lower_is_better=True), "already read"),
        (lambda: ranking.rank(ranking.from_scores(CYCLE), confidence=95), "below 1"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InvalidInput, match=message):
        call()


def with_near_copies(seed, noise, paired):
    """A table whose last three agents, and last tasks, are copies but for `noise`."""
    random = np.random.default_rng(seed)
    table = win_rates(7, 1, seed) if paired else random.integers(4, size=(7, 7)) / 3
    picks = np.r_[:7, random.integers(7, size=3)]
    errors = noise * random.uniform(-1, 1, (10, 10))
    errors[:7, :7] = 0
    values = table[np.ix_(picks, picks)] + errors
    return ranking.from_scores(values) if paired else ranking.from_tasks(values)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("noise", [1e-12, 1e-10, 1e-9, 1e-8, 1e-7, 1e-6, 1e-5])
def test_near_copies_converge_and_the_nearest_are_copies(noise, paired):
    for seed in range(8):
        result = at_face_value(with_near_copies(seed, noise, paired))
        weights = np.array([standing.weight for standing in result.ranking])
        against = weights if paired else np.array([task.weight for task in result.tasks])
        assert result.status == "converged"
        assert (result.table @ against).max() - (weights @ result.table).min() <= 2 * result.tolerance
        if noise <= 1e-9:
            copied = at_face_value(with_near_copies(seed, 0, paired))
            for field in ("weight", "rating"):
                assert column(result, field) == pytest.approx(column(copied, field), abs=1e-5)


def test_the_gap_is_that_of_the_digits_given():
    rates = CYCLE[np.ix_([0, 1, 2, 0], [0, 1, 2, 0])]
    rates[3, 1] += 3e-8
    rates[1, 3] -= 3e-8
    result = at_face_value(ranking.from_win_rates(rates))
    assert column(result, "weight") == pytest.approx([1 / 6, 1 / 3, 1 / 3, 1 / 6])
    assert result.gap == pytest.approx(1e-8, rel=1e-3)


def test_a_rounded_copy_does_not_revive_a_constant_task():
    scores = np.array([[0.9, 0.2, 0.1], [0.3, 0.8, 0.1], [0.1, 0.1, 0.1]])
    result = at_face_value(ranking.from_tasks(np.vstack([scores, scores[2].astype(np.float32)])))
    assert column(result, "rating")[:3] == pytest.approx(
        column(at_face_value(ranking.from_tasks(scores)), "rating"), abs=1e-6
    )
    assert noted(result, "all agents score the same on them")


def test_a_triangle_has_the_means_of_the_whole_table():
    result = at_face_value(ranking.from_win_rates([[None, 0.6, 0.7], [None, None, 0.55], [None, None, None]]))
    assert [agent.mean for agent in result.ranking] == pytest.approx([0.65, 0.475, 0.375])


def test_scores_far_from_zero_keep_their_ties():
    for seed in range(150):
        scores = np.random.default_rng(seed).integers(0, 3, (8, 6))
        near, far = (at_face_value(ranking.from_tasks(table)) for table in (scores, (1500 + scores / 10).round(1)))
        for agent in near.ranking:
            assert far[agent.name].rating == pytest.approx(agent.rating, abs=1e-3)
            assert far[agent.name].weight == pytest.approx(agent.weight, abs=1e-3)


def test_a_bad_match_is_placed_at_its_own_row_among_repeats():
    rows = [("a", "b", "a")] * 3 + [(1, 2), (1.0, 2)]
    assert ranking.from_matches(rows).agents == ("a", "b", "1", "2", "1.0")
    with pytest.raises(InvalidInput, match=r"matches\[5\]"):
        ranking.from_matches([*rows, ("a", "b", "c"), ("a", "b", "c")])
