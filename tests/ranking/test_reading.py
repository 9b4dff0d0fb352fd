from pathlib import Path

import numpy as np
import pytest

from hannan import ranking
from hannan.errors import InvalidInput
from hannan.formats.tables.workbook import join_workbook

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def read(tmp_path):
    def read(text, **layout):
        (tmp_path / "results.csv").write_bytes(text.replace("/", "\n").encode())
        return ranking.read(tmp_path / "results.csv", **layout)

    return read


@pytest.mark.parametrize(
    ("text", "agents"),
    [
        (",ann,bo/ann,0.5,0.7/bo,0.3,0.5", ("ann", "bo")),
        ("ann,bo/0.5,0.7/0.3,0.5", ("ann", "bo")),
        ("ann,0.5,0.7/bo,0.3,0.5", ("ann", "bo")),
        ("0.5 0.7/0.3 0.5", ("1", "2")),
        (",vs. bo,vs. ann/ann,0.7,0.5/bo,0.5,0.3", ("ann", "bo")),
        ("#,team,ann,bo/1,ann,0.5,0.7/2,bo,0.3,0.5", ("ann", "bo")),
        (",rank,id/rank,0.5,0.7/id,0.3,0.5", ("rank", "id")),
        ("vs,BO,Ann/ann,70,50/bo,50,30", ("ann", "bo")),
        (",007,42/007,0.5,0.7/42,0.3,0.5", ("007", "42")),
        (",NA,Zoë/NA,50%,70%/Zoë,30%,50%", ("NA", "Zoë")),
        ("\ufeffLeague\r/\r/;ann;bo\r/ann;0,500;0,700\r/;;\r/bo;0,300;0,500\r/", ("ann", "bo")),
    ],
)
def test_win_rates_however_they_are_saved(read, text, agents):
    table = read(text)
    assert (table.kind, table.agents) == ("win-rates", agents)
    assert table.values == pytest.approx(np.array([[0.5, 0.7], [0.3, 0.5]]))


def test_scores_gaps_and_flags(read):
    text = ",a,b,c/a,-,3,/b,1,-,2/c,NA,2,-"
    assert read(text).kind == "scores"
    assert np.isnan(read(text).values).sum() == 5
    assert np.array_equal(read(text.replace("-", "X")).values, read(text).values, equal_nan=True)
    assert read(text, agents_in="columns").values[1, 0] == 3
    assert ranking.rank(read(text, lower_is_better=True)).ranking[-1].name == "a"
    assert read(text, kind="tasks").tasks == ("a", "b", "c")


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("agent,x,y,z/ann,1,2,3/bo,4,5,6", {}),
        ("x,y,Model,z,remark/1,2,ann,3,new/4,5,bo,6,", {}),
        ("Rank,LLM,x,y,z/2,ann,1,2,3/1,bo,4,5,6", {}),
        ("model,rank,x,y,z/ann,2,1,2,3/bo,1,4,5,6", {}),
        (",model,x,y,z/0,ann,1,2,3/1,bo,4,5,6", {}),
        ("Tasks,ann,bo/x,1,4/y,2,5/z,3,6", {}),
        ("# game ann bo/x 1 4±2/y 2 5/z 3 6", {}),
        (",ann,bo/x,1,4/y,2,5/z,3,6", {"agents_in": "columns"}),
    ],
)
def test_tasks_either_way_round(read, text, layout):
    table = read(text, **layout)
    assert (table.agents, table.tasks, table.values.tolist()) == (("ann", "bo"), tuple("xyz"), [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("ann,bo,ann/ann,bo,BO/ann,bo,tie", {}),
        ("id,model_a,model_b,winner/1,ann,bo,model_a/2,ann,bo,model_b/3,ann,bo,tie (bothbad)", {}),
        ("Home Team,Away Team,Result/ann,bo,H/ann,bo,A/ann,bo,D", {}),
        ("home,away,result/ann,bo,1/ann,bo,2/ann,bo,X", {}),
        ("Player 1;Player 2;Result/ann;bo;1/ann;bo;0/ann;bo;0,5", {}),
        ("white,black,result/ann,bo,1-0/ann,bo,0-1/ann,bo,½-½", {}),
        ("player,opponent,outcome/ann,bo,win/ann,bo,loss/ann,bo,draw", {}),
        ("p1,p2,outcome/ann,bo,1/ann,bo,-1/ann,bo,0", {}),
        ("winner,red,blue,day/ann,ann,bo,mon/bo,ann,bo,tue/tie,ann,bo,wed", {}),
        ("winner,loser,draw/ann,bo,no/bo,ann,/ann,bo,yes", {}),
        ("a,b,winner,count/ann,bo,ann,1/ann,bo,ann,0/ann,bo,bo,1/ann,bo,tie,1", {}),
        ("ann,bo,win/ann,bo,loss/ann,bo,tie", {}),
        ("me,you,who/ann,bo,me/ann,bo,you/ann,bo,=", {"first": "me", "second": "YOU", "winner": "who"}),
    ],
)
def test_logs_however_they_are_spelled(read, text, layout):
    log = read(text, **layout)
    assert log.agents == ("ann", "bo")
    assert np.where(log.first == 0, log.shares, 1 - log.shares).tolist() == [1, 0, 0.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b/a,0.5,oops/b,0.3,0.5", "row 2, column 3: must be a number"),
        (",a,b,c/a,0,1,2/b,1,0,2/d,1,2,0", "'d', 'c' must label one of each"),
        (",x,y/a,1,2/a,3,4", "row 3, column 1: repeats 'a'"),
        ("1 50 3/2 70 9/4 20 1", 'give kind="scores" or kind="tasks"'),
        ("model,x,y,Average/ann,1,3,2/bo,2,6,4", "row 1, column 4: 'Average' looks like a summary"),
        ("model,x,y/ann,1,3/bo,3,1/Mean,2,2", "row 4, column 1: 'Mean' looks like a summary"),
        ("step,x,y/100,1,2/200,3,4", "may head names or scores"),
        ("a,b,winner/ann,bo,ann/ann,bo,cy", "row 3, column 3: the winner must be 'ann', 'bo'"),
        ("a,b,winner/ann,bo,ann/ann,,ann", "row 3, column 2: needs an agent's name"),
        ("a,b,winner/ann,bo,0/ann,bo,1", "may be sides or the first agent's score"),
        ("a,b,winner/ann,bo,0/ann,bo,1/ann,bo,2", "row 4, column 3: the winner must be"),
        ("me,you,who/ann,bo,ann", "give first=…, second=… and winner=…"),
    ],
)
def test_what_is_wrong_or_unclear_is_named(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


def test_a_workbook(tmp_path):
    (tmp_path / "league.xlsx").write_bytes(join_workbook([["", "ann", "bo"], ["ann", 0.5, 0.75], ["bo", 0.25, 0.5]]))
    assert ranking.rank(tmp_path / "league.xlsx")["bo"].rating == -0.25


@pytest.mark.parametrize(("name", "kind"), [("matches",) * 2, ("win-rates",) * 2, ("task-scores", "tasks")])
def test_examples(name, kind):
    result = ranking.rank(EXAMPLES / f"{name}.csv", resamples=20)
    assert (result.kind, result.status, len(result.ranking)) == (kind, "converged", 5)


def test_soccer(public_data):
    result = ranking.rank(public_data / "open_spiel" / "soccer.txt")
    weights = {s.name: s.weight for s in result.ranking if s.weight}
    assert weights == pytest.approx({"2": 0.5218, "9": 0.3308, "10": 0.1474}, abs=1e-4)


@pytest.mark.parametrize(("name", "best"), [("agent57_table", "muzero"), ("rainbow_table5", "rainbow")])
def test_atari(public_data, name, best):
    result = ranking.rank(public_data / "open_spiel" / f"atari_{name}.txt")
    assert (result.status, len(result.ranking), result.ranking[0].name) == ("converged", 8, best)


def test_language_models(public_data):
    log = ranking.read(public_data / "evalica" / "llmfao.csv")
    assert (len(log.agents), len(log.shares), (log.shares == 0.5).sum()) == (59, 8931, 3471)
    result = ranking.rank(log, resamples=20)
    assert (result.status, np.count_nonzero(result.observed) // 2) == ("converged", 927)
    assert result["GPT 4"].rating == 0


@pytest.mark.parametrize(
    "text",
    [
        "home_team,away_team,home_score,away_score\nann,bob,3,1\nann,bob,2,2\nbob,ann,0,1\n",
        "score 2,player 1,player 2,score 1\n1,ann,bob,3\n2,ann,bob,2\n1,bob,ann,0\n",
        "white,black,result\nann,bob,1–0\nann,bob,½\nbob,ann,0:1\n",
    ],
)
def test_two_wins_and_a_tie_by_scores_or_in_chess_notation(text, tmp_path):
    (tmp_path / "log.csv").write_text(text, encoding="utf-8")
    assert ranking.rank(tmp_path / "log.csv", resamples=0)["bob"].rating == pytest.approx(-1 / 3)


def test_a_log_with_no_known_winner_is_not_taken_for_tasks(tmp_path):
    (tmp_path / "log.csv").write_text("home,away,HG,AG\nann,bob,3,1\nbob,cy,2,2\n")
    with pytest.raises(InvalidInput, match="winner="):
        ranking.read(tmp_path / "log.csv")
