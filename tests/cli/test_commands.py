"""Each command's answers, exit codes and messages, run in this process."""

import json
from dataclasses import replace

import click
import numpy as np
import pytest

from hannan import bwk, games
from hannan.bwk.scenarios import SCENARIOS
from hannan.cli import styled
from hannan.cli.app import COMMANDS
from hannan.games import solving
from hannan.games.classics import CLASSICS
from hannan.views.blocks import Sentence, Table, Tone

CHICKEN = {"payoffs": [[[6, 2], [7, 0]], [[6, 7], [2, 0]]], "players": ["Ann", "Bo"], "actions": [["stay", "dare"]] * 2}
MIXING = {"horizon": 1000, "budgets": [500, 400], "rewards": [1, 1], "consumption": [[1, 0], [0, 1]]}
HARD = {"costs": np.random.default_rng(0).random((2, 5, 5)).tolist()}


@pytest.mark.needs_cvxpy
def test_a_game_is_solved_and_cross_checked(hannan):
    answer = hannan.json("solve", "-", "--select", "best", stdin=CHICKEN)
    assert (answer["status"], answer["players"]) == ("converged", ["Ann", "Bo"])
    assert answer["gap"] <= 1e-6
    assert answer["values"] == pytest.approx([5.25, 5.25])
    assert {(check["method"], check["verdict"]) for check in answer["checks"]} == {
        ("cvxpy", "agreed"),
        ("nashpy", "agreed"),
    }
    text = hannan("solve", "-", "--select", "best", stdin=CHICKEN).stdout
    assert text.startswith("Found the coarse correlated equilibrium with the greatest total payoff, 10.5: no player")
    assert ["50.0%", "stay", "stay"] in [line.split() for line in text.splitlines()]


def test_an_instance_is_told_from_a_game(hannan):
    answer = hannan.json("solve", "-", "--no-check", stdin=MIXING)
    assert [answer["lower"], answer["upper"], *answer["prices"]] == pytest.approx([900, 900, 1, 1])
    assert (answer["distribution"], answer["checks"]) == (pytest.approx([0.5, 0.4]), [])
    assert hannan("solve", "-", "--no-check", stdin=MIXING).stdout.startswith("The best mix of arms earns 900 ")


@pytest.mark.parametrize(
    ("limits", "code", "status"),
    [
        ("--rounds 1e2", 0, "round_limit"),
        ("--rounds 100 --tolerance 1e-9", 3, "round_limit"),
        ("--rounds 9223372036854775807 --time-limit 0.01", 3, "time_limit"),
        ("--rounds 100 --tolerance 1", 0, "converged"),
    ],
)
def test_limits_set_the_exit_code(hannan, limits, code, status):
    arguments = "solve", "-", "--no-check", "--algorithm", "mw", *limits.split()
    assert hannan.json(*arguments, stdin=HARD, code=code)["status"] == status
    assert ("before the tolerance" in hannan(*arguments, stdin=HARD, code=code).stdout) == (code == 3)


@pytest.mark.needs_cvxpy
def test_a_wrong_answer_exits_with_4(hannan, monkeypatch):
    find = solving.find
    monkeypatch.setattr(solving, "find", lambda task: replace(find(task), distribution=games.Table(np.eye(2) / 2)))
    assert hannan("solve", "-", stdin=CHICKEN, code=4).stdout.startswith("A cross-check disagreed")


@pytest.mark.parametrize("options", ["--concept cce", "--concept ce --select best", "--select entropy"])
def test_verify_reads_what_solve_saves(hannan, folder, options):
    hannan("solve", "price-war.json", "--no-check", "--out", "answer.json", *options.split())
    saved = json.loads((folder / "answer.json").read_text())
    assert hannan.json("verify", "price-war.json", "answer.json")["values"] == pytest.approx(saved["values"])


def test_verify_reads_either_end_of_what_bounds_saves(hannan):
    saved = hannan.json("bounds", "price-war.json", "--no-check", "--out", "range.json")
    assert "--end lowest" in hannan("verify", "price-war.json", "range.json", code=2).stderr
    for end in ("lowest", "highest"):
        values = hannan.json("verify", "price-war.json", "range.json", "--end", end)["values"]
        assert sum(values) == pytest.approx(saved[end])


def test_verify_names_who_would_deviate(hannan, folder):
    (folder / "timid.json").write_text("[[1, 0], [0, 0]]")
    text = hannan("verify", "-", "timid.json", stdin=CHICKEN, code=4).stdout
    assert text.startswith("This is not a coarse correlated equilibrium: Ann gains 1 by deviating")
    hannan("verify", "-", "timid.json", "--tolerance", "1", stdin=CHICKEN)


def test_bounds(hannan, folder):
    answer = hannan.json("bounds", "-", stdin=CHICKEN)
    keys = "lowest", "highest", "price_of_anarchy", "price_of_stability"
    assert [answer[key] for key in keys] == pytest.approx([7.2, 10.5, 12 / 7.2, 12 / 10.5])
    assert "the payoff of Bo ranges from 2 to 7." in hannan("bounds", "-", "--quantity", "Bo", stdin=CHICKEN).stdout
    (folder / "crash.json").write_text("[[0, 0], [0, 1]]")
    answer = hannan.json("bounds", "-", "--quantity-file", "crash.json", stdin=CHICKEN)
    assert (answer["highest"], answer["price_of_anarchy"]) == (pytest.approx(0.2), None)


def test_rank(hannan):
    best, *_ = hannan.json("rank", "log.csv")["ranking"]
    assert (best["name"], best["rating"], best["weight"]) == ("paper", pytest.approx(0, abs=1e-6), pytest.approx(1))
    assert hannan("rank", "log.csv").stdout.startswith("paper is the best among 3 agents")


def test_simulate(hannan):
    arguments = "simulate", "-", "--runs", "3", "--policy", "lagrange", "--policy", "paced-lagrange"
    answer = hannan.json(*arguments, stdin=MIXING)
    assert [(p["policy"], len(p["rewards"])) for p in answer["policies"]] == [("lagrange", 3), ("paced-lagrange", 3)]
    assert "of OPT_LP (900)." in hannan(*arguments, stdin=MIXING).stdout


@pytest.mark.parametrize("name", [*CLASSICS, *SCENARIOS])
def test_everything_that_make_writes_solves(hannan, name):
    assert name in hannan("make", "--help").stdout
    assert "--out" in hannan("make", name, "--help").stdout
    assert (name in CLASSICS) != (name in SCENARIOS)
    hannan("solve", "-", "--no-check", stdin=hannan("make", name).stdout)


def test_make_passes_parameters_on(hannan):
    made = hannan(
        "make", "pricing", "--values", "uniform(0, 10)", "--prices", "5,9", "--stock", "1", "--horizon", "1e2"
    )
    assert hannan.json("solve", "-", "--no-check", stdin=made.stdout)["lower"] == pytest.approx(9)
    made = hannan("make", "product-pricing", "--values", "3", "--values", "4", "--values", "1,2")
    assert len(json.loads(made.stdout)["budgets"]) == 3


@pytest.mark.parametrize("ending", ["nfg", "csv", "npz"])
def test_convert_loses_nothing(hannan, ending):
    hannan("convert", "price-war.json", f"game.{ending}")
    again = json.loads(hannan("convert", f"game.{ending}", "-").stdout)
    assert again["payoffs"] == games.read("price-war.json").array.tolist()


@pytest.mark.parametrize(
    ("arguments", "stdin", "message"),
    [
        ("solve absent.json", None, "absent.json: cannot be read"),
        ("solve seed", None, "Error: seed: cannot be read"),
        ("solve -", '{"costs": [[1, NaN]]}', "standard input: costs[0][1]: must be a finite number"),
        ("solve - --time-limit -1", CHICKEN, "--time-limit: must be above 0"),
        ("solve - --rounds 1.5", CHICKEN, "'--rounds': '1.5' is not a whole number"),
        ("solve - --rounds 0", CHICKEN, "--rounds: must be at least 1"),
        ("solve - --algorithm mw,best", CHICKEN, "--algorithm, item 2: must be one of mw"),
        ("solve - --concept nash --select gini", CHICKEN, "--select: "),
        ("solve - --algorithm mw --start 1,0;x", CHICKEN, "--start: "),
        ("solve - --algorithm mw --start 1,0;1,1", CHICKEN, "--start, item 2: "),
        ("solve - --batch --algorithm mw --step 0.1", CHICKEN, "--step: "),
        ("solve - --concept cce", MIXING, "--concept: applies to games"),
        ("solve - --costs", MIXING, "--costs: applies to games"),
        ("solve - --costs", CHICKEN, "says that it holds payoffs"),
        ("solve - --sheet a", CHICKEN, "--sheet: is for tables"),
        ("solve - --layout zero-sum", "1,2\n3,4\n", "add --costs or --payoffs\n"),
        ("solve absent.json --out absent/answer.json", None, "'absent/answer.json' cannot be written"),
        ("solve crossing.json --out crossing.json", None, "--out: would overwrite the input"),
        ("solve crossing.json --out answer.csv", None, "--out: an answer is saved as JSON"),
        ("bounds -", MIXING, "holds a BwK instance"),
        ("bounds - --quantity profit", CHICKEN, "--quantity: "),
        ("simulate -", CHICKEN, "is not a BwK instance"),
        ("simulate - --epsilon 0.1", MIXING, "--epsilon: applies only to the policy ucb"),
        ("rank win-rates.csv --resamples 0", None, "--resamples: applies only to a match log"),
        ("rank log.csv --confidence 95", None, "--confidence: must be below 1"),
        ("solve - --server nowhere", CHICKEN, "--server: must be HOST:PORT"),
        ("verify - -", CHICKEN, "only one of FILE and ANSWER"),
        ("convert - out.nfg", MIXING, "only as JSON"),
        ("make pricing --stock -1", None, "--stock: must be at least 0"),
        ("make pricing --prices 900,1,000", None, "so write 1,000 without a thousands separator"),
        ("make pricing --values 2,000", None, "--values: commas separate the numbers"),
        ("serve --listen nowhere", None, "--listen: "),
    ],
)
def test_bad_input_exits_with_2_and_names_the_place(hannan, arguments, stdin, message):
    result = hannan(*arguments.split(), stdin=stdin, code=2)
    assert (message in result.stderr, result.stdout) == (True, ""), result.stderr


def test_names_stay_text(hannan):
    hostile = CHICKEN | {"title": "\x1b]0;x\x07", "players": ["[bold]Ann[/] :smile:", "\x1b[2J\x9bBo\u202e\n"]}
    text = hannan("solve", "-", "--no-check", stdin=hostile).stdout
    assert "[bold]Ann[/] :smile:" in text
    assert r"\x1b[2J\x9bBo\u202e\n" in text
    assert hannan.json("solve", "-", "--no-check", stdin=hostile)["players"] == hostile["players"]
    for output in (
        text,
        hannan("solve", "-", "--no-check", "--json", stdin=hostile).stdout,
        hannan("bounds", "-", "--quantity", "\x1b[2J", stdin=hostile, code=2).stderr,
    ):
        assert output.replace("\n", "").isprintable()


def test_names_stay_text_in_colour_too(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    table = Table("", ["[red]Ann"], "<", [[":smile:"], [Sentence("[/]", Tone.GOOD)]])
    assert [click.unstyle(line).strip() for line in styled.lines(table)] == ["[red]Ann", ":smile:", "[/]"]


def test_large_answers_stay_short(hannan):
    resources, routes = {"bridge": [0, 0.002], "ring": [1]}, [["bridge"], ["ring"]]
    unlike = [{"weight": 1 + k / 1e6, "routes": routes} for k in range(1000)]  # or they would be one row
    drivers = {"congestion": {"resources": resources, "players": unlike}}
    text = hannan("solve", "-", "--tolerance", "1e-3", stdin=drivers).stdout
    assert (len(text.splitlines()) < 50, "980 more" in text, "bridge" in text) == (True, True, True)
    means = np.random.default_rng(0).random((100_000, 2))
    arms = {"horizon": 100, "budgets": [10], "rewards": means[:, 0].tolist(), "consumption": means[:, 1:].tolist()}
    assert len(hannan("solve", "-", "--no-check", stdin=arms).stdout.splitlines()) < 20


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_has_help(hannan, name):
    assert f"  {name} " in hannan("--help").stdout
    assert hannan(name, "--help").stdout.startswith(f"Usage: hannan {name}")


def test_an_endless_simulation_needs_a_time_limit(hannan, folder):
    bwk.write(bwk.from_means([1], [[1]], [1e17], 10**18), "endless.json")
    assert "or give --time-limit …" in hannan("simulate", "endless.json", code=2).stderr
    cut = hannan.json("simulate", "endless.json", "--time-limit", "0.05", "--report", "cut.html", code=3)
    assert (cut["status"], cut["unplayed_runs"], cut["policies"][0]["mean"]) == ("time_limit", 100, None)
    assert "before any run had ended" in (folder / "cut.html").read_text()


def test_slivers_are_pointed_out_and_a_ban_removes_them(hannan):
    huge = {"costs": [[[1, 3, 1], [0, 2, 1e9], [4, 4, 4]], [[1, 0, 4], [3, 2, 4], [1, 1e9, 4]]]}
    banned = {"costs": [[[1, 1], [0, 5], ["inf", "inf"]], [[1, 0], [1, 5], [0, 0]]]}
    assert "This total rests on tiny probabilities" in hannan("solve", "-", "--select", "worst", stdin=huge).stdout
    assert "ban it: make its player's costs for it inf." in hannan("bounds", "-", stdin=huge).stdout
    assert hannan.json("bounds", "-", stdin=huge)["at_lowest"]["slivers"] > 0
    text = hannan("bounds", "-", stdin=banned).stdout
    assert ("Banned: action 3 of player 1." in text, "tiny" in text) == (True, False)
    assert hannan.json("solve", "-", stdin=banned)["banned"] == [[0, 2]]
