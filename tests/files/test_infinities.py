"""Banned actions in files, as people type them and as Hannan writes them."""

import numpy as np
import pytest

from hannan import games
from hannan.errors import InvalidInput
from hannan.formats.files import Source

INF = np.inf
COSTS = np.array([[[INF, INF, INF], [1, 2.5, 7], [3, 0, 7]], [[np.nan, -INF, INF], [4, 5, INF], [6, 1, INF]]])


def read(name, text, *arguments, **options):
    return games.read(Source(name, text.encode()), *arguments, **options)


@pytest.mark.parametrize("ending", ["json", "npy", "npz", "csv", "tsv", "xlsx"])
@pytest.mark.parametrize("sign", [1, -1])
def test_bans_are_written_faithfully(tmp_path, ending, sign):
    game = (games.from_costs if sign == 1 else games.from_payoffs)(sign * COSTS)
    games.write(game, tmp_path / f"game.{ending}")
    back = games.read(tmp_path / f"game.{ending}", game.sense)
    assert back.outline.banned == ((0, 0), (1, 2))
    assert np.array_equal(back.array, game.array, equal_nan=True)


def test_a_polymatrix_game_keeps_its_bans(tmp_path):
    games.write(games.polymatrix([{"between": [1, 0], "costs": COSTS}]), tmp_path / "game.json")
    assert games.read(tmp_path / "game.json").outline.banned == ((0, 2), (1, 0))


def test_nfg_cannot_hold_a_ban(tmp_path):
    with pytest.raises(InvalidInput, match="has banned actions, which"):
        games.write(games.from_costs(COSTS), tmp_path / "game.nfg")


@pytest.mark.parametrize("word", ['"inf"', '"Infinity"', "Infinity", "1e999"])
@pytest.mark.parametrize("actions", [2, 20_000])
def test_json_spellings(word, actions):
    assert read("g.json", f'{{"costs": [[[{word}]{", [1]" * actions}], [[0]{", [1]" * actions}]]}}').outline.banned


@pytest.mark.parametrize("word", ["inf", "Inf", "+INF", "Infinity", "∞"])
@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("X,X\n1,2\n3,4\n", "zero-sum"),  # the first row is no header
        (",a,b\nc,X,X\nd,1,2\ne,3,4\n", "zero-sum"),
        ('"X,0","X,"\n"1,-1","2,-2"\n"3,-3","4,-4"\n', None),
        (',a,b\nc,X,X\nd,"1,-1","2,-2"\ne,"3,-3","4,-4"\n', None),
        ("p;q;u;v\nc;a;X;\nc;b;X;n/a\nd;a;1,0;-1\nd;b;2;-2\ne;a;3;-3\ne;b;4;-4\n", None),
    ],
)
def test_table_spellings(text, layout, word):
    game = read("g.csv", text.replace("X", word), "costs", layout)
    assert game.outline.banned == ((0, 0),)
    assert game.array[:, 1:].tolist() == [[[1, 2], [3, 4]], [[-1, -2], [-3, -4]]]


def test_a_single_matrix_bans_for_both_players(tmp_path):
    assert read("g.csv", "1,∞\n−∞,−∞\n", "payoffs", "zero-sum").outline.banned == ((0, 1), (1, 1))
    assert read("g.csv", "1,\ninf,inf\n", "costs", "symmetric").outline.banned == ((0, 1), (1, 1))
    np.save(tmp_path / "g.npy", [[1, 0], [INF, INF]])
    assert games.read(tmp_path / "g.npy", "costs", "symmetric").outline.banned == ((0, 1), (1, 1))
    np.savez(tmp_path / "g.npz", *COSTS)
    assert games.read(tmp_path / "g.npz", "costs").outline.banned == ((0, 0), (1, 2))


@pytest.mark.parametrize(
    ("text", "layout", "message"),
    [
        (",a,b\nc,1,2\nd,3,inf\n", "zero-sum", "row 3, column 3: must be a finite number, not inf; to ban"),
        ("inf,inf\n1,2\n,4\n", "zero-sum", "row 3, column 1: must be a finite number, not nan"),
        ("p,q,u,v\nd,b,1,1\nc,a,1,inf\nc,b,1,1\nd,a,1,1\n", None, "row 3, column 4: must be a finite number, not inf"),
        ("p,q,u,v\nc,a,1,inf\nc,b,1,inf\n", None, "row 1, column 4: is inf for every action of player 2"),
    ],
)
def test_any_other_infinity_is_an_error_at_its_cell(text, layout, message):
    with pytest.raises(InvalidInput, match=message):
        read("g.csv", text, "costs", layout)


@pytest.mark.parametrize(
    ("name", "text"), [("q.csv", "inf,inf,inf\n1,1,\n1,1,\n"), ("q.json", '[["inf", 0, 0], [1, 1, 0], [1, 1, "nan"]]')]
)
def test_a_quantity_may_be_anything_at_a_ban(name, text):
    game = games.from_costs(COSTS)
    assert games.bounds(game, games.read_array(Source(name, text.encode()), game)).highest == 1
