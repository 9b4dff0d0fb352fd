from pathlib import Path

import numpy as np
import polars as pl
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.formats.files import Source
from hannan.formats.tables import finding

CASES = Path(__file__).parents[1] / "cases"
GAME = [[[3, 0], [5, 1.5]], [[3, 5], [0, -1]]]
ROWS = "007,NA,3,3\n007,Zoë,0,5\nb,NA,5,0\nb,Zoë,1.5,-1\n"
SWAPPED = "007,NA,3,3\n007,Zoë,5,0\nb,NA,0,5\nb,Zoë,-1,1.5\n"  # the second player's number comes first


def read(text, *args, **options):
    return games.read(Source("game.csv", text.encode()), *args, **options)


@pytest.mark.parametrize(
    ("text", "sense"),
    [
        (',NA,Zoë\n007,"3,3","0,5"\nb,"5,0","1.5,-1"\n', "payoffs"),
        ('Payoff matrix\n\nx\\y,NA,Zoë\n007,"(3, 3)","(0, 5)"\nb,"(5, 0)","(1.5, -1)"\n', None),
        ("payoffs;NA;Zoë\n007;3, 3;0, 5\nb;5, 0;1,5, -1\n", None),
        (",NA,Zoë\n007,3;3,0;5\nb,5;0,1.5;-1\n", "payoffs"),
        ("x,y,x payoff,y payoff\n" + ROWS, None),
        ("x,y,u,v\n" + ROWS, "payoffs"),
        (',NA,Zoë,Notes\n007,"3,3","0,5",checked\nb,"5,0","1.5,-1",\n', "payoffs"),
        (",NA,Zoë\n007,3,0\nb,5,1.5\n\nThe other\n,NA,Zoë\n007,3,5\nb,0,-1\n", "payoffs"),
        (
            "x,y,player,payoff\n007,NA,y,3\n007,Zoë,y,5\nb,NA,y,0\nb,Zoë,y,-1\n007,NA,x,3\n007,Zoë,x,0\nb,NA,x,5\nb,Zoë,x,1.5",
            None,
        ),
        ("Firm 1,Firm 2,Profit 2,Profit 1\n" + SWAPPED, None),
        ("Ann,Bob,Bob score,Ann score\n" + SWAPPED, "payoffs"),
        ("p1,p2,u2,u1\n" + SWAPPED, "payoffs"),
        (",x,y,u,v\n" + "".join(f"{k},{row}\n" for k, row in enumerate(ROWS.split())), "payoffs"),
        ("p1,p2,u0,u1\n" + ROWS, "payoffs"),
        ("| | NA | Zoë |\n|---|:-:|--:|\n| 007 | 3, 3 | 0, 5 |\n| b | 5, 0 | 1.5, -1 |\n", "payoffs"),
        ("Profit of Y,x,note,y,X's profit\n3,007,,NA,3\n0,b,hm,NA,5\n5,007,,Zoë,0\n-1,b,,Zoë,1.5", None),
        ("\ufeffOur game\r\n\r\nx;y;Payoff 1;Payoff 2\r\n" + ROWS.replace(",", ";").replace("1.5", "150%"), None),
        (
            "x;y;u;v\n" + ROWS.replace(",", ";").replace("1.5", "1,500").replace(";3", ";3,0").replace(";5", ";5,0"),
            "payoffs",
        ),
    ],
)
def test_every_layout_gives_the_same_game(text, sense):
    game = read(text, sense)
    assert (game.array.tolist(), game.sense) == (GAME, "payoffs")
    assert game.outline.actions == (("007", "b"), ("NA", "Zoë"))


@pytest.mark.parametrize(
    "text",
    [
        "2,0.5\n2,3",
        ",a,b\na,2,0.5\nb,2,3",
        "name,a,b\na,2,0.5\nb,2,3",
        ",4,5\n4,2,0.5\n5,2,3",
        "price,4,5\n4,2,0.5\n5,2,3",
        "a,b\n2,0.5\n2,3",
        "row,column,cost\na,a,2\nb,b,3\na,b,0.5\nb,a,2",
        ";a;b\na;2,000;0,500\nb;2,000;3,000",
    ],
)
def test_a_single_matrix_is_the_row_players(text):
    assert read(text, "costs", "zero-sum").array.tolist() == [[[2, 0.5], [2, 3]], [[-2, -0.5], [-2, -3]]]
    assert read(text, "costs", "symmetric").array[1].tolist() == [[2, 2], [0.5, 3]]


def test_numbers_as_actions_in_one_row_a_profile():
    game = read("a,b,u,v\n1,1,0,1\n1,2,2,3\n2,1,4,5\n2,2,6,7", "costs")
    assert game.array.tolist() == [[[0, 2], [4, 6]], [[1, 3], [5, 7]]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,y,u,v\n" + ROWS, {}, 'does not say whether .* sense="costs"'),
        ('The cost of living\n\n"1,2","3,4"', {}, "does not say whether"),
        (",a,b\na,1,2\nb,3,4", {}, 'layout="zero-sum" .* sense="costs"'),
        (
            ";a;b\na;3,1;0,5\nb;5,0;1,1",
            {"sense": "costs"},
            "row 2, column 2: '3,1' may be both players' numbers or one",
        ),
        ("x,y,x cost,y cost\n" + ROWS, {"sense": "payoffs"}, "says that it holds costs"),
        ("x,y,x cost,y payoff\n" + ROWS, {}, "row 1: has both costs and payoffs"),
        ("x,y,x cost,y cost\n" + ROWS + "\n007,Zoë,0,5", {}, r"row 7: repeats the profile \('007', 'Zoë'\) of row 3"),
        ("x,y,x cost,y cost\n" + ROWS.replace("b,NA,5,0\n", ""), {}, r"no row for the profile \('b', 'NA'\).* row 3"),
        ("x,y,x cost,y cost\n" + ROWS.replace("b,Zoë", "b,Zoe"), {}, "'Zoë' is only in row 3"),
        ("x,y,x cost,y cost\n" + ROWS.replace("1.5", "many"), {}, "row 5, column 3: must be a number, not 'many'"),
        ("x,y,x cost,y cost\n" + ROWS.replace("b,NA", ",NA"), {}, "row 4, column 1: is empty"),
        (',,Bob,\n,,L,R\nAnn,U,"3,3","0,5"\n,D,"5,0","1,1"', {"sense": "costs"}, "players' names in the corner"),
        ('EFG 2 R "" { "A" "B" }\n', {}, "is a game tree"),
        (ROWS, {"sense": "costs", "layout": "profiles"}, "row 1: must name the columns"),
        (
            ',a,b\na,"1,2","3,4"\nb,"5,6",7',
            {"sense": "costs", "layout": "pairs"},
            "row 3, column 3: must be two numbers",
        ),
        (',a,b\na,"1,2","3,4"\nb,"5,6","7,x"', {"sense": "costs"}, "row 3, column 3: must be a number, not 'x'"),
        (",a,b\na,1,2,3,4\nb,5,6,7,8", {"sense": "costs"}, "a pair needs quotation marks"),
        ("n/a,2\n3,4", {"sense": "costs", "layout": "zero-sum"}, "row 1, column 1: must be a number"),
        ("x,4,5\na,1,2\nb,3,4", {"sense": "costs", "layout": "zero-sum"}, "may be the names of actions, or payoffs"),
        (",a,Total\nb,1,1\nc,2,2", {"sense": "costs", "layout": "zero-sum"}, "column of totals"),
        (",b,a\na,1,2\nb,3,4", {"sense": "costs", "layout": "symmetric"}, "same actions"),
    ],
)
def test_what_is_unsaid_or_wrong_is_named(text, options, message):
    with pytest.raises(InvalidInput, match=message):
        read(text, **options)


def test_two_matrices_remarks_and_other_formats(tmp_path):
    stacked = games.read(CASES / "two-matrices.txt", "payoffs")
    assert stacked.array.tolist() == [[[3, 3], [2, 5], [0, 6]], [[3, 2], [2, 6], [3, 1]]]
    assert games.read(CASES / "remarks-column.csv").array.tolist() == [[[2, 2], [0, 3]], [[1, 2], [-1, -3]]]
    pl.read_csv(f"x,y,u,v\n{ROWS}".encode()).write_parquet(tmp_path / "game.parquet")
    assert games.read(tmp_path / "game.parquet", "payoffs").array.tolist() == GAME
    with pytest.raises(InvalidInput, match=r"GameTracer .* convert it to \.nfg"):
        games.read(Source("game.gam", b"2\n2 2\n1 2 3 4 5 6 7 8"))


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        ("7", 7),
        ("1/2", 0.5),
        ('"1,250"', 1250),
        ("", "not empty"),
        ("nan", "not 'nan'"),
        ("1e200", "within"),
        ("1,5", "more cells"),
    ],
)
def test_a_long_table_reads_as_a_short_one_does(cell, outcome, monkeypatch):
    monkeypatch.setattr(finding, "LONG_TEXT", 0)
    costs = np.random.default_rng(0).standard_normal((2, 40, 30))
    rows = [f"'-{i},c{j},{costs[0, i, j]},{costs[1, i, j]}" for j in range(30) for i in range(40)]
    rows[-2] = f"{rows[-2].rpartition(',')[0]},{cell}"
    text = "x,y,x cost,y cost\n" + "\n".join(rows)
    if isinstance(outcome, str):
        with pytest.raises(InvalidInput, match=f"row 1200[,:] .*{outcome}"):
            read(text)
    else:
        costs[1, -2, -1] = outcome
        game = read(text.replace("'-", "'=") if outcome == 7 else text)
        assert np.array_equal(game.array, costs)
        assert game.outline.actions[0][1] == ("=1" if outcome == 7 else "-1")


def test_a_long_table_has_its_numbers_in_any_column_and_its_faults_named():
    text = "payoff,row,column\n1,a,x\n2,a,y\n3,b,x\n4,b,y\n"
    assert read(text, layout="zero-sum").array[0].tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InvalidInput, match="row 4, column 1: must be a finite"):
        read(text.replace("3", "inf"), layout="zero-sum")
    with pytest.raises(InvalidInput, match="3 other columns, but needs two columns of actions"):
        read(text.replace("\n", ",more\n"), layout="zero-sum")


def test_two_matrices_with_headers_may_have_other_empty_rows():
    game = read(",l,r\nu,1,2\n\nd,3,4\n\n,l,r\nu,5,6\nd,7,8\n", sense="costs")
    assert game.array.ravel().tolist() == list(range(1, 9))
