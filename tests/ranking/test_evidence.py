"""The default prior: evidence counts by its amount."""

import numpy as np
import pytest
from scipy.stats import binomtest

from benchmarks.ranking import bradley_terry, by_agent, coverage, first_rank, played, taus, true_ratings, world
from hannan import ranking
from hannan.errors import InvalidInput
from hannan.views.rankings import ranking_view

NAN = np.nan


def log_of(*records):
    """From rows of (name, name, wins, losses)."""
    return ranking.from_matches([m for a, b, wins, losses in records for m in [(a, b)] * wins + [(b, a)] * losses])


def first_line(result):
    return next(ranking_view(result)).text


def test_it_matches_bradley_terry_without_cycles_and_beats_it_with_them():
    _, strengths, ours = taus(False, 6000, 5, seed=1)
    assert ours > strengths - 0.02
    *others, ours = taus(True, 60_000, 4, seed=1)
    assert ours > max(others) + 0.03


@pytest.mark.parametrize(("cyclic", "pairs", "times"), [(False, 400, 1), (True, 200, 5)])
def test_intervals_hold_the_truth_where_most_pairs_never_met(cyclic, pairs, times):
    held, width = coverage(cyclic, pairs, times, 8, seed=1)
    assert held >= 0.92
    assert width <= 5


def test_elo_is_bradley_terry_with_its_standard_errors():
    random = np.random.default_rng(0)
    log = played(random, world(random, False, 8), 20_000)
    assert by_agent(ranking.rank(log), "elo") == pytest.approx(
        1000 + 400 / np.log(10) * bradley_terry(log) - np.mean(400 / np.log(10) * bradley_terry(log)), abs=1
    )
    winner = ranking.rank(log_of(("a", "b", 700, 300)))["a"]
    margin = 1.96 * 400 / np.log(10) / (1000 * 0.21) ** 0.5 / 2
    assert winner.elo_interval == pytest.approx((winner.elo - margin, winner.elo + margin), abs=0.2)


def test_a_long_record_is_taken_as_it_is():
    loser = ranking.rank(log_of(("a", "b", 700, 300)), resamples=600)["b"]
    interval = binomtest(300, 1000).proportion_ci()
    assert (loser.rating, *loser.rating_interval) == pytest.approx(
        [-0.2, interval.low - 0.5, interval.high - 0.5], abs=5e-3
    )
    result = ranking.rank(log_of(("r", "s", 900, 100), ("s", "p", 700, 300), ("p", "r", 800, 200)))
    assert [result[name].weight for name in "rsp"] == pytest.approx([2 / 9, 3 / 9, 4 / 9], abs=0.01)
    assert [s.rank for s in result.ranking] == [1, 1, 1]
    assert first_line(result).startswith("No one is best alone")


@pytest.mark.parametrize(
    "records",
    [
        [("a", "b", 550, 450)],
        [("a", "b", 40, 0), ("b", "c", 40, 0)],
        [("a", "b", 60, 40), ("a", "c", 70, 30), ("b", "c", 60, 40)],
        [("a", "b", 900, 100), ("b", "c", 900, 100), ("c", "a", 900, 100)],
    ],
)
def test_one_win_over_the_best_does_not_lead(records):
    result = ranking.rank(log_of(*records, ("guest", "a", 1, 0)))
    assert result["guest"].weight == 0
    assert "the best" not in first_line(result)
    assert ranking.rank(log_of(*records, ("guest", "a", 90, 10)))["guest"].weight > 0


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("wins", [1, 4])
def test_a_thin_record_neither_leads_nor_widens_the_intervals_of_others(cyclic, wins):
    random = np.random.default_rng(4)
    log = played(random, world(random, cyclic, 8), 20_000)
    before = ranking.rank(log)
    extra = (log.first, 8), (log.second, int(before.names[0])), (log.shares, 1)
    after = ranking.rank(ranking.match_log([*log.agents, "guest"], *(np.append(x, [y] * wins) for x, y in extra)))
    guest = after["guest"]
    assert (guest.provisional, guest.weight, guest.rating_interval[1]) == (True, 0, 0)
    assert guest.rank > 1
    assert "the best" not in first_line(after)
    assert [s.rank for s in after.ranking] == sorted(s.rank for s in after.ranking)
    for own in before.ranking:
        other = after[own.name]
        assert not other.provisional
        assert other.rating_interval == pytest.approx(own.rating_interval, abs=0.02)
        assert other.elo_interval == pytest.approx(own.elo_interval, abs=2)


def test_an_overwhelming_short_record_still_leads():
    result = ranking.rank(log_of(("a", "b", 600, 400), ("guest", "a", 25, 0)))
    assert (result.names[0], result["guest"].provisional, result["a"].rank) == ("guest", True, 2)


def test_the_first_rank_holds_the_best_and_few_others_where_pairs_have_their_own_edges():
    held, size = first_rank(False, 0.5, 900, 10, 10, seed=1)
    assert held >= 0.9
    assert size < 8


def test_agents_with_equal_estimates_are_not_said_to_have_the_same_results():
    result = ranking.rank(ranking.from_tasks([[9, 9], [1, 2], [2, 1]]), resamples=0)
    assert any(
        "same margin over every agent, so as copies they share one weight: 2 = 3" in note for note in result.notes
    )
    assert not any("same results" in note for note in result.notes)


@pytest.mark.parametrize("wins", [9, 40, 1000])
def test_an_unbeaten_agent_is_the_best(wins):
    for others in ([], [("b", "c", wins, 0), ("a", "c", wins, 0)]):
        result = ranking.rank(log_of(("a", "b", wins, 0), *others))
        assert first_line(result).startswith("a is the best")
        assert result["b"].rating < -0.3


def test_wins_over_many_who_played_once_all_count():
    once = [("champion", f"guest {k}", 1, 0) for k in range(30)]
    result = ranking.rank(log_of(*once, ("other", "guest 0", 2, 0), ("other", "champion", 1, 1)), resamples=0)
    assert result.names[0] == "champion"
    assert result["champion"].elo > result["guest 1"].elo + 300


def test_agents_that_the_results_cannot_separate_share_a_rank():
    result = ranking.rank(log_of(("a", "b", 52, 48), ("a", "c", 90, 10), ("b", "c", 90, 10)))
    assert [(s.name, s.rank) for s in result.ranking] == [("a", 1), ("b", 1), ("c", 3)]
    assert first_line(result) == "a leads among 3 agents, but the results do not separate it from b."
    assert first_line(ranking.rank(log_of(("a", "b", 70, 30)))).startswith("a is the best")
    assert "no telling" in first_line(ranking.rank(log_of(("a", "b", 70, 30)), resamples=0))


@pytest.mark.parametrize("cyclic", [False, True])
def test_copies_in_a_log_gain_nothing(cyclic):
    random = np.random.default_rng(3)
    log = played(random, rates := world(random, cyclic, 20), 8000)
    before = ranking.rank(log, resamples=0)
    assert by_agent(before, "rating") == pytest.approx(true_ratings(rates), abs=0.08)
    rows = [
        (log.agents[i], log.agents[j], share) for i, j, share in zip(log.first, log.second, log.shares, strict=True)
    ]
    rows = [(f"#{a}", f"#{b}", share) for a, b, share in rows]
    best = f"#{before.names[0]}"
    copied = [[name if cell == best else cell for cell in row] for name in "!z" for row in rows if best in row]
    after = ranking.rank(ranking.from_matches(rows + copied), resamples=20)
    for standing in before.ranking:
        assert after[f"#{standing.name}"].rating == pytest.approx(standing.rating, abs=1e-6)
    assert after["z"].weight == pytest.approx(before.ranking[0].weight / 3)
    assert after["z"].rating_interval == after[best].rating_interval


def test_counts_stand_for_repeated_matches():
    counted = ranking.match_log(["a", "b", "c"], [0, 0, 1], [1, 1, 2], [1, 0, 1], [5, 2, 3])
    assert ranking.rank(counted).ranking == ranking.rank(log_of(("a", "b", 5, 2), ("b", "c", 3, 0))).ranking
    vast = ranking.rank(ranking.match_log(["a", "b", "c"], [0, 1, 1], [1, 2, 2], [1, 1, 0], [1e12, 1e12, 1e11]))
    assert (vast.status, vast.names) == ("converged", ("a", "b", "c"))


def test_strays_are_left_out_only_beside_a_far_larger_group():
    result = ranking.rank(log_of(("a", "b", 5, 2), ("x", "y", 1, 0)), resamples=0)
    assert result.names == ("a", "b")
    assert "left out: x and y" in result.notes[0]
    assert ranking.rank(ranking.from_tasks([[1, 2], [2, 3], [NAN, NAN]])).names == ("2", "1")
    with pytest.raises(InvalidInput, match="2 groups"):
        ranking.rank(log_of(("a", "b", 4, 2), ("x", "y", 4, 0)))


@pytest.mark.parametrize("seed", range(10))
def test_tasks_give_the_maximal_lottery_whatever_their_scales_and_the_dominated(seed):
    random = np.random.default_rng(seed)
    scores = random.random((6, 9))
    result = ranking.rank(ranking.from_tasks(scores), resamples=0)
    assert by_agent(result, "rating") == pytest.approx(
        true_ratings((1 + np.sign(scores[:, None] - scores).mean(axis=2)) / 2), abs=1e-6
    )
    scores[1, 2] = NAN
    result = ranking.rank(ranking.from_tasks(scores), resamples=0)
    worst, shadow = np.full(9, -100 * random.random(9)), scores[0] - random.random(9) / 10
    for table in (np.exp(scores * np.arange(1, 10)), np.vstack([scores, worst]), np.vstack([scores, shadow])):
        other = ranking.rank(ranking.from_tasks(table), resamples=0)
        for field in ("rating", "weight"):
            assert by_agent(other, field)[:6] == pytest.approx(by_agent(result, field), abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_withholding_a_score_never_helps(seed):
    scores = np.random.default_rng(seed).random((5, 7))
    hidden = scores.copy()
    hidden[0, scores[0].argsort()[:3]] = NAN
    shown, withheld = (ranking.rank(ranking.from_tasks(table), resamples=0) for table in (scores, hidden))
    rows = (r.table[r.names.index("1"), [r.names.index(name) for name in "2345"]] for r in (shown, withheld))
    assert (next(rows) >= next(rows)).all()


def test_more_tasks_separate_more_and_the_game_against_tasks_stands_beside():
    scores = np.array([[3.0], [2], [1]]) + np.random.default_rng(0).random((3, 12)) / 2
    few, many = (ranking.rank(ranking.from_tasks(scores[:, :count])) for count in (2, 12))
    assert few["2"].rank == 1
    assert [s.rank for s in many.ranking] == [1, 2, 3]
    assert many["2"].rating_interval[1] < 0
    plain = ranking.rank(ranking.from_tasks(scores), prior="none")
    assert many.tasks == plain.tasks
    assert many.task_game.ratings.tolist() == [plain[name].rating for name in many.names]
    assert [s.mean for s in many.ranking] == [plain[name].mean for name in many.names]
    assert [s.rank for s in ranking.rank(ranking.from_tasks(scores[:, :1])).ranking] == [1, 2, 3]


@pytest.mark.parametrize("seed", range(30))
def test_long_records_stand_however_lopsided(seed):
    random = np.random.default_rng(seed)
    first, second = np.triu_indices(agents := int(random.integers(2, 24)), 1)
    counts = np.round(10 ** (9 * random.random(len(first))))
    shares = random.integers(3, size=len(first)) / 2 if seed % 3 == 0 else np.ones(len(first))
    result = ranking.rank(ranking.match_log(list(map(str, range(agents))), first, second, shares, counts), resamples=2)
    rows, columns = (np.argsort(list(map(int, result.names)))[side] for side in (first, second))
    assert result.status == "converged"
    assert result.table[rows, columns][counts > 1000] == pytest.approx(shares[counts > 1000] - 0.5, abs=0.06)


def test_a_table_with_no_counts_names_no_best():
    line = first_line(ranking.rank(ranking.from_win_rates([[NAN, 1], [0, NAN]])))
    assert line == "1 leads among 2 agents; at face value, there is no telling how much of that is chance."


def test_the_first_line_names_thin_records_beside_close_rivals():
    result = ranking.rank(log_of(("a", "b", 52, 48), ("guest", "a", 1, 0), ("guest", "b", 0, 1)))
    assert result["guest"].rank > 1
    assert first_line(result).endswith("do not separate it from b, and there are too few matches to rule out guest.")


@pytest.mark.parametrize(
    ("name", "other", "is_noted"),
    [("St. Pauli", "St Pauli", True), ("GPT", "ＧＰＴ", True), ("Köln", "Koln", True), ("v3.1", "v31", False)],
)
def test_names_that_may_be_one_are_noted(name, other, is_noted):
    notes = ranking.rank(log_of((name, other, 2, 1)), resamples=0).notes
    assert any("count as different agents" in note for note in notes) == is_noted
