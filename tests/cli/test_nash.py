"""The commands for Nash equilibria, the logit branch, dominance and steered dynamics."""

import pytest

from hannan import games, report

TIED = {"payoffs": [[[3, 3], [2, 5], [0, 6]], [[3, 3], [2, 6], [3, 1]]], "actions": [["<b>", "_m", "d"], ["l", "r"]]}


def test_equilibria_come_in_fractions_with_their_sets(hannan, folder):
    output = hannan("equilibria", "-", "--report", "page.html", stdin=TIED).stdout
    assert "3 extreme Nash equilibria" in output
    assert "l (2/3), r (1/3)" in output
    assert "agreed" in output
    assert "<b>" not in (folder / "page.html").read_text("utf-8")
    found = hannan.json("equilibria", "-", "--no-check", stdin=TIED)
    assert found["sets"] == [[0, 1], [2]]
    assert found["equilibria"][2]["values"] == pytest.approx([4, 8 / 3])
    assert found["equilibria"][2]["exact"] == {
        "marginals": [["0", "1/3", "2/3"], ["1/3", "2/3"]],
        "values": ["4", "8/3"],
    }
    for each in found["equilibria"]:
        (folder / "game.json").write_text(hannan("convert", "-", "-", stdin=TIED).stdout)
        hannan("verify", "game.json", "-", "--concept", "nash", stdin=each["marginals"])
    hannan("verify", "game.json", "-", "--concept", "nash", stdin=[[0, 1, 0], [1, 0]], code=4)


def test_a_search_that_is_cut_short_says_so(hannan, monkeypatch):
    monkeypatch.setattr("hannan.games.nash.enumeration.MOST_EQUILIBRIA", 2)
    assert "incomplete" in hannan("equilibria", "-", "--no-check", stdin=TIED, code=3).stdout
    hannan("solve", "-", "--concept", "nash", "--select", "best", "--no-check", stdin=TIED, code=3)


def test_logit_and_dominance(hannan, folder):
    assert "logit equilibrium at precision 2" in hannan("logit", "-", "--precision", "2", stdin=TIED).stdout
    assert hannan.json("logit", "-", "--report", "page.html", stdin=TIED)["is_equilibrium"]
    assert "The logit branch" in (folder / "page.html").read_text("utf-8")
    game = {"payoffs": [[[3, 0], [0, 3], [1, 1]], [[1, 0], [1, 0], [0, 5]]]}
    assert hannan.json("undominated", "-", "--report", "page.html", stdin=game)["undominated"] == [[0], [0]]
    assert "1 (50.0%) and 2 (50.0%)" in hannan("undominated", "-", stdin=game).stdout


def test_steered_dynamics(hannan):
    options = "--algorithm", "hedge", "--rounds", "5", "--start", "1/2,1/4,1/4;0.9,0.1", "--step", "1", "--history"
    history = hannan.json("solve", "-", *options, "--no-check", stdin=TIED)["history"]
    assert (history["rounds"], history["strategies"][0][0]) == ([1, 2, 3, 4, 5], [0.5, 0.25, 0.25])


def test_data_frames():
    game = games.from_payoffs(TIED["payoffs"])
    listed, run = report.tables(games.equilibria(game)), games.solve(game, algorithm="mw", rounds=7, history=True)
    assert listed["strategies"].groupby("equilibrium")["probability"].sum().tolist() == pytest.approx([2] * 3)
    assert listed["sets"].to_numpy().tolist() == [[0, 0], [0, 1], [1, 2]]
    assert len(report.tables(run)["history"]) == 7 * 5
    assert report.tables(games.logit(game, 2))["branch"]["precision"].iloc[-1] == pytest.approx(2)
    assert len(report.tables(games.undominated(game))["undominated"]) == 5
