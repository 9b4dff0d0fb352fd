import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hannan import ranking
from hannan.errors import InvalidInput
from hannan.formats import files
from hannan.formats.tables import finding
from hannan.formats.tables.workbook import join_workbook

EXAMPLES = Path(__file__).parents[2] / "examples"
CASES = Path(__file__).parents[1] / "cases" / "ranking"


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
        ("model,x,y,z,Average/ann,1,2,3,2/bo,4,5,6,5/Mean,2,3,4,3", {}),
        (
            "Rank (UB),Model,Avg. score,x,x_std,y,y err,z,95% CI,Votes,#Params (B),License"
            "/2,ann,2,1,.1,2,.1,3,+1 -2,70,7,Apache 2.0/1,bo,5,4,.1,5,.1,6,+2 -2,90,8,MIT",
            {},
        ),
        ("model,x,y,z,elo/ann,1,2,3,1500/bo,4,5,6,1400", {"tasks": "x,y,z"}),
        ("model,task,score/ann,x,1/ann,y,2/ann,z,3/bo,x,4/bo,y,5/bo,z,6", {}),
        ("env,seed,algo,return/x,1,ann,0/x,2,ann,2/y,1,ann,2/z,1,ann,3/x,1,bo,4/y,1,bo,5/z,1,bo,6", {}),
        ("who,what,got/ann,x,1/ann,y,2/ann,z,3/bo,x,4/bo,y,5/bo,z,6", {"pivot": ["who", "what", "got"]}),
        ("model,x,y,z/ann,1*,**2**,3†/bo,4.0 *,5±1‡,6", {}),
        ("model,task,score/ann,x,1/ann,y,2/ann,z,3/bo,X,4/bo,y,5/bo,z,6", {}),
        ("model,task,metric,value/ann,x,f1,1/ann,y,f1,2/ann,z,F1,3/bo,x,F1,4/bo,y,f1,5/bo,z,f1,6", {}),
        ("model,x,y,z/ann,1,2,3/bo,4,5,6//,,,,,,a far note", {}),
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
        ("a;b;preference/ann;bo;1,0/ann;bo;2,0/ann;bo;1,5", {}),
        ("day,red,blue,red_score,blue_score/mon,ann,bo,2,1/tue,ann,bo,1,2/wed,ann,bo,0,0", {}),
        ("a,b,win_rate,games/ann,bo,100,3/ann,bo,0,2/ann,bo,50,4", {}),
        ("p1,p2,outcome/ann,bo,1/ann,bo,-1/ann,bo,0", {}),
        ("winner,red,blue,day/ann,ann,bo,mon/bo,ann,bo,tue/tie,ann,bo,wed", {}),
        ("winner,loser,draw/ann,bo,no/bo,ann,/ann,bo,yes", {}),
        ("a,b,winner,count/ann,bo,ann,1/ann,bo,ann,0/ann,bo,bo,1/ann,bo,tie,1", {}),
        ("ann,bo,win/ann,bo,loss/ann,bo,tie", {}),
        ("Div,HomeTeam,AwayTeam,FTHG,FTAG,FTR,HTR/E0,ann,bo,1,0,H,A/E0,ann,bo,0,1,A,A/E0,ann,bo,1,1,D,A", {}),
        ("home,visitor,hgoal,vgoal/ann,bo,10,9/ann,bo,0,1/ann,bo,1,1/ann,cy,,", {}),
        ("Team 1,FT,Team 2/ann,3–1 (aet),bo/ann,0:2,bo/ann,2 - 2,bo/ann,P-P,bo", {}),
        ("team,opponent,result/ann,bo,W 3-1/ann,bo,L 3-1/ann,bo,T 2-2", {}),
        ("team,opp,pts,opp_pts/ann,bo,3,1/ann,bo,1,3/ann,bo,2,2", {}),
        ("left,right,winner/ann,bo,L/ann,bo,R/ann,bo,T", {}),
        ("white,black,winner/ann,bo,W/ann,bo,B/ann,bo,D/ann,bo,*", {}),
        ("winner_id,winner_name,loser_id,loser_name,tie/7,ann,8,bo,0/8,bo,7,ann,0/7,ann,8,bo,1", {}),
        ("player,opponent,wins,losses,ties/ann,bo,1,1,1", {}),
        ("model_a,model_b,wins_a,wins_b,ties,games/ann,bo,1,1,1,3", {}),
        ("a,b,wins,draws,games/ann,bo,1,1,3", {}),
        (
            "model_a,model_b,winner_model_a,winner_model_b,winner_tie/ann,bo,1,0,0/ann,bo,0,1,0/ann,bo,0,0,1",
            {"winner": "winner_model_a"},
        ),
        ("home,away,winner,home_goals,away_goals/ann,bo,,,/ann,bo,ann,1,0/ann,bo,bo,0,1/ann,bo,,1,1", {}),
        ("a,b,winner/ann,bo,0/ann,bo,1/ann,bo,2", {"codes": "0=first,1=second,2=tie"}),
        ("away,home,result/ann,bo,A/ann,bo,home/ann,bo,D", {"first": "away", "second": "home"}),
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
        (",a,b,c/a,0,1,2/b,1,0,2/d,1,2,0", "'d' and 'c' must label both a row and a column"),
        (",x,y/a,1,2/a,3,4", "row 3, column 1: repeats 'a'"),
        ("1 50 3/2 70 9/4 20 1", 'give kind="scores" for opponents, or kind="tasks"'),
        ("model,rank,votes/ann,1,3/bo,2,6", "holds no results, leaving out 'rank' and 'votes'; .* tasks="),
        ("model,url,x,y/ann,a.org,1,2/ann,b.org,3,4", "row 3, column 1: repeats 'ann'"),
        ("who,what,got/ann,x,1/ann,y,2/bo,x,3", "repeats 'ann' .* pivot="),
        ("model,task,f1,recall/ann,x,1,1/ann,y,2,2", "pivot='model,task,f1'"),
        ("a,b,winner,count/ann,bo,ann,-1", "row 2, column 4: must be between 0"),
        ("a,b,winner,weight/ann,bo,ann,1/ann,bo,bo,", "row 3, column 4: must be a number"),
        ("home,away,home_score,away_score/ann,bo,1,1/ann,bo,1,", "row 3, column 4: must be a number"),
        ("home,away,FT/ann,bo,1-1/ann,bo,02-Jan/ann,bo,0-2", "row 3, column 3: the winner must be"),
        ("a,b,winner_a,winner_b/ann,bo,1,0/ann,bo,0,0", "row 3, column 3: is 0 for both sides"),
        ("a,b,winner/ann,bo,NA", "has no match with a result"),
        ("step,x,y/100,1,2/200,3,4", "may hold names or scores"),
        ("a,b,winner/ann,bo,ann/ann,bo,cy", "row 3, column 3: the winner must be 'ann', 'bo'"),
        ("a,b,winner/ann,bo,ann/ann,,ann", "row 3, column 2: needs an agent's name"),
        ("a,b,winner/ann,bo,0/ann,bo,1/ann,bo,2", "row ., column 3: the winner must be .* codes="),
        ("Home,BOB,ANN/Anna,2-1,-/Bobby,-,0-0", "does not say who the opponents"),
        ("model,1,2,3/1,3,4,9/2,1,5,2", 'of agents by tasks, give kind="tasks"'),
        ("day,home,away,home_score,away_score/mon,,bo,1,2/tue,,cy,0,0", "row 2, column 2: needs an agent's name"),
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
    result = ranking.rank(public_data / "open_spiel" / f"atari_{name}.txt", prior="none")
    assert (result.status, len(result.ranking), result.ranking[0].name) == ("converged", 8, best)


def test_language_models(public_data):
    log = ranking.read(public_data / "evalica" / "llmfao.csv")
    assert (len(log.agents), len(log.shares), (log.shares == 0.5).sum()) == (59, 8931, 3471)
    result = ranking.rank(log)
    assert sum(s.rank == 1 for s in result.ranking) < 12
    assert (result.status, np.count_nonzero(result.observed) // 2) == ("converged", 927)
    assert (result.names[0], result.ranking[0].weight) == ("GPT 4", 1)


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
    assert ranking.rank(tmp_path / "log.csv", resamples=0)["bob"].mean == pytest.approx(1 / 6)


def test_a_log_with_no_known_winner_is_not_taken_for_tasks(tmp_path):
    (tmp_path / "log.csv").write_text("home,away,x,y\nann,bob,3,1\nbob,cy,2,2\n")
    with pytest.raises(InvalidInput, match="winner="):
        ranking.read(tmp_path / "log.csv")


@pytest.mark.parametrize(("name", "expected"), json.loads((CASES / "expected.json").read_text()).items())
def test_files_as_they_are_published(name, expected):
    result = ranking.rank(CASES / name, resamples=0)
    assert result.status == "converged"
    if "first" in expected:
        assert (result.names[0], result.ranking[0].weight) == (expected["first"], 1)
    else:
        assert {s.name: s.mean for s in result.ranking} == pytest.approx(expected["mean"], abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "a,b,winner/ann,bo,0/ann,bo,1",
        "a,b,winner/x,y,0/x,y,1",
        "a,b,winner/ann,bo,0/ann,bo,1/ann,bo,-1",
        "a,b,preference/ann,bo,-1/ann,bo,1",
        "a,b,label/ann,bo,0/ann,bo,1/ann,bo,0.5",
        "model_0,model_1,result/ann,bo,0/ann,bo,1",
        "attacker,defender,result/ann,bo,A/ann,bo,D/bo,ann,D",
        "player 1,player 2,winner/1,2,1/2,1,1/2,1,2",
        "a,b,winner/ann,bo,ann/ann,bo,/ann,bo,bo",
    ],
)
def test_two_readings_are_asked_about_and_each_answer_works(read, text):
    with pytest.raises(InvalidInput) as asked:
        read(text)
    answers = re.findall(r"codes='([^']*)'", str(asked.value))
    assert len({tuple(read(text, codes=codes).shares) for codes in answers}) == len(answers) > 1


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("unplayed-fixture", "the higher of 'home_score' and 'away_score' wins, leaving out 1 unplayed game (row 8)."),
        ("weight-column", "a log of 13 matches among 3 agents"),
        ("preferred-0-1", "'preferred' has 0 where the first wins and 1 where the second does"),
        ("leaderboard-rank-column", "4 agents on 3 tasks, leaving out 'Rank (Borda)' and 'Mean (Task)'."),
        ("crosstable-numbered", "win rates among 4 agents, leaving out 'No.', 'Rating' and 'Pts'."),
    ],
)
def test_it_says_how_it_read(name, words):
    assert words in ranking.rank(CASES / f"{name}.csv", resamples=0).read_as


def test_cross_tables_and_long_tables_of_pairs(read):
    expected = [[np.nan, 1, 0.5], [0, np.nan, 1], [0.5, 0, np.nan]]
    for text in (
        "#,Name,Elo,1,2,3,Total/1,ann,9,*,1,½,1½/2,bo,8,0,*,1,1/3,cy,7,=,0,*,½",
        "Name,cy,bo,ann,Pts/ann,0.5,1,,1.5/bo,1,,0,1/cy,,0,0.5,0.5",
        "Team,ANN,BOB,CYR,Pts/Anna,X,1,0.5,1.5/Bob,0,X,1,1/Cyril,0.5,0,X,0.5",
        "agent,opponent,win_rate/ann,bo,1/bo,ann,0/ann,cy,.5/cy,ann,.5/bo,cy,1/cy,bo,0",
    ):
        np.testing.assert_array_equal(read(text).values, expected)
    assert read("agent,opponent,score/ann,bo,3/bo,ann,1").kind == "scores"
    log = read("Home,ann,bo/ann,—,2–1/bo,0–0,—")
    assert (log.first.tolist(), log.shares.tolist()) == ([0, 1], [1, 0.5])


def test_abbreviated_columns_are_the_rows_agents(read):
    log = read("Home,ARS,MUN/Arsenal,—,2–1/United,0–0,—")
    assert (log.agents, log.shares.tolist()) == (("Arsenal", "United"), [1, 0.5])
    assert len(read("Home,A,B,C,City/Al,,1-0,2-0,Rome/Bo,1-1,,0-2,Oslo/Cy,3-1,2-2,,Bern").shares) == 6
    assert "'ARS' is 'Arsenal'" in log.read_as
    assert read(",AR,BO,CY/Arsenal,.5,.6,.7/Bolton,.4,.5,.6/Cyprus,.3,.4,.5").kind == "win-rates"
    assert read(",x,y,z/Arsenal,,.6,.7/Bolton,.4,,.6/Cyprus,.3,.4,").tasks == ("x", "y", "z")


def test_metrics_in_another_letter_case_differ_only_where_an_agent_has_both(read):
    assert "taking 'ACC' for 'acc'" in read("model,task,metric,value/a,t,acc,1/b,t,ACC,2").read_as
    assert read("model,task,metric,value/a,t,mAP,1/a,t,MAP,2/b,t,mAP,3").tasks == ("t mAP", "t MAP")


SAVERS = {
    "parquet": lambda frame, path: pl.DataFrame(frame.to_dict("list")).write_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "lines.json": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "records.json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns.json": lambda frame, path: frame.to_json(path),
    "split.json": lambda frame, path: frame.to_json(path, orient="split"),
    "table.json": lambda frame, path: frame.to_json(path, orient="table"),
    "lists.json": lambda frame, path: path.write_text(json.dumps(frame.to_dict("list"))),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
}


@pytest.mark.parametrize("path", sorted(CASES.glob("*.csv")), ids=lambda path: path.stem)
def test_every_format_and_frame_gives_the_same_ranking(path, tmp_path):
    def standings(source):
        return ranking.rank(source, resamples=0).ranking

    expected, frame = standings(path), pd.read_csv(path)
    assert standings(frame) == standings(pl.read_csv(path)) == expected
    for ending, save in SAVERS.items():
        save(frame, tmp_path / f"results.{ending}")
        assert standings(tmp_path / f"results.{ending}") == expected, ending


def test_a_frame_keeps_its_labels_however_it_is_sorted():
    rates = pd.DataFrame([[0.5, 0.2, 0.1], [0.8, 0.5, 0.3], [0.9, 0.7, 0.5]])
    named = rates.set_axis(list("abc"), axis=0).set_axis(list("abc"), axis=1)
    assert ranking.rank(rates.iloc[::-1]).names == ("2", "1", "0")
    assert ranking.rank(named.iloc[::-1]).names == tuple("cba")
    assert ranking.rank(named.set_axis(list("xyz"), axis=1).iloc[::-1], resamples=0).names == tuple("cba")


def test_nested_json(tmp_path):
    path = tmp_path / "results.json"
    played = [{"team1": "ann", "team2": "bo", "score": {"ft": [2, 1], "ht": [0, 1]}}, {"team1": "bo", "team2": "ann"}]
    path.write_text(json.dumps({"name": "League", "matches": played}))
    assert ranking.read(path).shares.tolist() == [1]
    path.write_text(json.dumps({"ann": {"x": 1, "y": 2}, "bo": {"y": 4, "x": 3}}))
    with pytest.raises(InvalidInput, match="either way round"):
        ranking.read(path)
    assert ranking.read(path, agents_in="rows").values.tolist() == [[1, 2], [3, 4]]
    path.write_text('{"a": "ann", "b": "bo", "winner": "ann"}\n{"a": "ann", "b"}\n')
    with pytest.raises(InvalidInput, match="line 2, column 17: is not valid JSON"):
        ranking.read(path)


@pytest.mark.parametrize(
    ("line", "is_quick"),
    [
        ("", True),
        ('x, ann ,"bo, jr",,2\n', True),
        ("\n", False),
        ("# half-time\n", False),
        ('x,ann, "cy",tie,1\n', False),
    ],
)
def test_a_long_log_reads_as_a_short_one_does(line, is_quick, tmp_path, monkeypatch):
    rows = [
        f'"day\n{k}",team {k % 7},team {k % 5 + 7},{("left", "right", "tie")[k % 3]},{k % 4}\n' for k in range(1500)
    ]
    path = tmp_path / "log.csv"
    path.write_text("Title\n\nwhen,left,right,winner,count\n" + "".join(rows[:900]) + line + "".join(rows[900:]) + "\n")
    careful = ranking.read(path)
    monkeypatch.setattr(finding, "LONG_TEXT", 0)
    monkeypatch.setattr(files, "LONG_TEXT", 0)
    assert (finding.open_sheet(files.load(path)).rest.columns([2, 3, 4, 5], []) is not None) == is_quick
    frames = [pd.read_csv(path, skiprows=2), pl.read_csv(path, skip_lines=2).head(-1)] if not line else []
    for quick in map(ranking.read, [path, *frames]):
        for field in ("agents", "first", "second", "shares", "counts", "read_as"):
            assert np.array_equal(getattr(quick, field), getattr(careful, field))
    path.write_text(path.read_text().replace('1400",team 0,team 7,tie', '1400",team 0,team 7,oops'))
    with pytest.raises(InvalidInput, match=f"row {1404 + bool(line)}, column 4: the winner must be"):
        ranking.read(path)


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("model,Speech ↓,Images ↓/bad,9,9/good,1,1", {}),
        ("model,Word error rate,Latency (ms),Error detection/bad,9,9,1/good,1,1,9", {}),
        ("model,loss ↑,weight lost ↑,time/bad,1,1,9/good,9,9,1", {"lower_is_better": True}),
        ("task,bad,good/val_loss,9,1/test_loss,9,1/acc,1,9", {}),
        ("model,score,error/bad,1,0.1/good,9,0.5", {}),
        ("model,task,loss/bad,t1,5/bad,t2,5/good,t1,1/good,t2,1", {}),
        ("model,task,metric,value/bad,t1,ppl,5/bad,t2,ppl,5/good,t1,ppl,1/good,t2,ppl,1", {}),
        ("model,task,metric,value/bad,t,acc,1/bad,t,acc_stderr,2/good,t,acc,9/good,t,acc_stderr,1", {}),
        ("model,variable,value/bad,mmlu,1/bad,rank,2/good,mmlu,9/good,rank,1", {}),
        ("model,task,rank/bad,t1,2/bad,t2,2/good,t1,1/good,t2,1", {}),
        ("model,task,cost/bad,t1,2/bad,t2,2/good,t1,1/good,t2,1", {}),
        ("model,task,seed,correct/bad,t1,1,False/bad,t2,1,False/good,t1,1,True/good,t2,1,TRUE", {}),
        ("model,Passage Ranking,Final Ranking/bad,50,2/good,90,1", {}),
        ("Team,W,D,L,Pts/bad,0,1,9,1/good,9,1,0,28", {"tasks": "Pts"}),
    ],
)
def test_an_agent_that_is_better_on_every_task_wins_them_all(read, text, layout):
    result = ranking.rank(read(text, **layout), resamples=0)
    assert (result.names, result["bad"].rating) == (("good", "bad"), pytest.approx(-0.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model,acc,time (s)/a,1,2/b,3,4", "whether less or more 'time"),
        ("Team,P,W,D,L,Pts/a,10,9,1,0,28/b,10,0,1,9,1", "is a league table"),
        (
            "winner,loser,winner_score,loser_score/a,b,2,1/c,a,1,1",
            "row 3, column 3: the winner's score equals the loser's",
        ),
    ],
)
def test_results_that_could_mean_the_opposite_are_refused(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "matches"),
    [
        ("team,opponent,result/a,b,W/b,a,L/a,c,D/c,a,D", 2),
        ("team,opponent,result/a,b,W/b,a,W/a,c,D/c,a,D", 4),
        ("home,away,result/a,b,H/b,a,A", 2),
        ("White,Black,Result/a,b,1-0/b,c,0-0/c,a,½-½", 2),
        ("home,away,result/a,b,1-0/b,c,0-0", 2),
        ("Winner,Loser,Score/a,b,6-4 6-3/a,c,Walkover/b,c,", 2),
        ("home,away,home_score,away_score/a,b,1,0/b,c,P,P", 1),
    ],
)
def test_each_match_that_was_played_counts_once(read, text, matches):
    assert len(read(text).shares) == matches


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Visitor,Score,Home/a,102-99,b", "first='Visitor' and second='Home', or first='Home' and second='Visitor'"),
        ("away,home,result/a,b,W/b,c,L", "from the home or the away side's point of view"),
        ("player,opponent,color,result/a,b,black,0-1", "says which colour or venue won"),
        ("team,opponent,winner/a,b,away/a,c,home", "says which colour or venue won"),
        ("player1,player2,score/a,b,6-7(5) 6-3 6-4", "row 2, column 3: the winner must be"),
        ("Tag;Heim;Gast;TH;TG/1.8.;a;b;2;1/2.8.;b;c;0;0/3.8.;c;a;1;3", "give first=.* the two scores"),
        ("Name,1,2/a,X,½1/b,½0,X", "row 1: does not say"),
        ("Team,Pld,GF,GA,Pts/a,3,9,1,9/b,3,2,7,3", "is a league table"),
        ("Team,Wins,Defeats/a,3,0/b,0,3", "is a league table"),
        ("Name,Rtg,1.Rd,2.Rd,Pts/a,2000,3w1,2b1,2/b,1900,4b1,1w0,1", "is a league table"),
        ("model,task,verdict/a,x,fine/a,y,poor", "pivot='model,task,SCORE'"),
    ],
)
def test_layouts_that_would_be_misread_are_refused(read, text, message):
    with pytest.raises(InvalidInput, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("Visitor,Score,Home/a,102-99,b", {"first": "Visitor", "second": "Home"}),
        ("Visitor,Score,Home/b,102-99,a", {"first": "Home", "second": "Visitor"}),
        ("away,home,result/a,b,A", {}),
        ("away,home,home_win/a,b,0", {}),
        ("away,home,result,away_score,home_score/a,b,W,2,1", {}),
        ("player,opponent,color,result/a,b,black,win", {}),
        ("Heim;Gast;TH;TG/b;a;1;2", {"first": "Heim", "second": "Gast", "winner": "TH,TG"}),
        ("home,away,home_score,away_score,status/a,b,1,0,FINISHED/b,a,0,0,SCHEDULED", {}),
        ("player1,player2,winner,score/a,b,a,6-4 6-3/a,b,b,Walkover", {}),
        ("N°,White,Black,Result/7,a,b,1-0", {}),
        ("n,White,Black,Result/1,a,b,*/2,a,b,*/3,a,b,*/4,a,b,*/5,a,b,1-0", {}),
        ("winner,loser,/a,b,a note at the side", {}),
    ],
)
def test_logs_of_one_win(read, text, layout):
    result = ranking.rank(read(text, **layout), resamples=0)
    assert (result["a"].mean, result["a"].matches) == (1, 1)


def test_numbered_agents_on_numbered_tasks_do_not_play_each_other(read):
    rows = "/1,1,5/1,2,6/2,1,7/2,2,8"
    for table in read("model_id,task_id,score" + rows), read("u,v,w" + rows + "/1,3,0", pivot="u,v,w", kind="tasks"):
        assert (table.agents, table.tasks[:2]) == (("1", "2"), ("1", "2"))


@pytest.mark.parametrize(
    "heading", ["Input price ($)", "Cost per task", "Size (GB)", "Release year", "x_q025", "upper", "min", "Rang"]
)
def test_facts_bounds_and_places_are_no_tasks(read, heading):
    facts = range(1, 6) if heading == "Rang" else range(10, 60, 10)
    assert read(f"model,x,{heading}" + "".join(f"/m{k},{70 - k},{k}" for k in facts)).tasks == ("x",)


@pytest.mark.parametrize("length", [50, 400, 3000])
def test_a_comma_in_a_name_shifts_no_cells_however_long_the_log(read, length, monkeypatch):
    monkeypatch.setattr(finding, "LONG_TEXT", 2000)
    monkeypatch.setattr(files, "LONG_TEXT", 2000)
    with pytest.raises(InvalidInput, match=f"row {length + 2}: has more cells than the header"):
        read("winner,loser,city/" + "ann,bo,Rome/" * length + "Smith, J,bo,Oslo/bo,ann,Bern")
    log = read("winner,loser,city,/" + "ann,bo,Rome,/" * length + "bo,ann,Bern,a note")
    assert len(log.shares) == length + 1


@pytest.mark.parametrize("summary", [np.mean, np.sum])
def test_a_column_that_sums_up_the_others_is_no_task_in_any_language(read, summary):
    scores = np.random.default_rng(0).uniform(20, 90, (8, 3))
    rows = [f"m{i},{summary(row.round(1)):.1f},{row[0]:.1f},{row[1]:.1f},{row[2]:.1f}" for i, row in enumerate(scores)]
    text = "/".join(["model,Moyenne,a1,b1,c1", *rows])
    assert read(text).tasks == ("a1", "b1", "c1")
    assert len(read(text, tasks="Moyenne,a1,b1,c1").tasks) == 4
    assert len(read(text.replace("m3,", "m3,1")).tasks) == 4


def test_a_log_with_some_matches_from_both_sides_counts_each_once(read):
    rows = "d1,A,B,W/d1,B,A,L/d2,A,C,L/d2,C,A,W/d3,A,Z,W/d4,B,A,L"
    assert "4 matches" in read(f"date,team,opponent,result/{rows}").read_as
    rematches = "d1,A,B,W/d1,B,A,L/d1,B,A,W/d1,A,B,W/d1,B,A,L/d1,B,A,L"
    assert "6 matches" in read(f"date,team,opponent,result/{rematches}").read_as


def test_the_column_of_counts_can_be_named_or_turned_off(read):
    text = "winner,loser,weight,bouts/A,B,155,2/B,C,170,3"
    for count, total in ((None, 325), ("none", 2), ("bouts", 5)):
        assert f"{total} matches" in read(text, counts=count).read_as
