import html
import re

import pytest

from hannan.report import pages
from tests.bwk.test_evaluation import logged


@pytest.mark.parametrize(
    ("line", "heading"),
    [
        ("solve price-war.json --algorithm mw --rounds 50 --no-check", "Proved bound"),
        ("solve pricing.json --no-check", "Resource prices"),
        ("bounds auction.json --quantity revenue --no-check", "The likeliest profiles"),
        ("rank log.csv", "Who beats whom"),
        ("simulate pricing.json --runs 2", "Regret by round"),
        ("solve price-war.json pricing.json --no-check", "pricing.json</td>"),
    ],
)
def test_a_report_opens_with_what_the_command_printed(hannan, folder, line, heading):
    printed = hannan(*line.split(), "--report", "page.html").stdout
    assert printed == hannan(*line.split()).stdout
    page = html.unescape(re.sub(r"</?span[^>]*>", "", (folder / "page.html").read_text()))
    assert page.partition("<p ")[2].startswith(f'class="answer">{printed.splitlines()[0]}</p>')
    assert heading in page


def test_verify_reports_on_groups_of_players_who_are_alike(hannan, folder):
    hannan("solve", "commute.json", "--no-check", "--out", "answer.json")
    assert "lorry" in hannan("verify", "commute.json", "answer.json", "--report", "page.html").stdout
    assert ">lorry</text>" in (folder / "page.html").read_text()


def test_evaluate_has_a_report(hannan, folder):
    logged(0)[0].to_csv(folder / "decisions.csv", index=False)
    answer = hannan("evaluate", "decisions.csv", "--arm", "a", "--report", "page.html").stdout.splitlines()[0]
    assert answer in (folder / "page.html").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--report nowhere/page.html", "cannot be written"),
        ("--report .", "is a directory"),
        ("--report -", "needs the name of a file"),
        ("--report price-war.json", "cannot end in .json"),
        ("--report game", "would overwrite the input"),
        ("--report both --out both", "the same file as --out"),
    ],
)
def test_a_bad_path_is_refused_before_the_work(hannan, folder, flags, cause):
    (folder / "game").write_text("not even read")
    refused = hannan("solve", "game", *flags.split(), code=2)
    assert cause in refused.stderr
    assert (folder / "game").read_text() == "not even read"


@pytest.mark.parametrize(("flags", "code"), [("", 1), ("--algorithm mw --rounds 9 --tolerance 1e-9", 3)])
def test_a_failed_report_costs_neither_the_answer_nor_an_older_page(hannan, folder, monkeypatch, flags, code):
    monkeypatch.setattr(pages, "page", lambda *_: 1 / 0)
    (folder / "page.html").write_text("older")
    ended = hannan("solve", "price-war.json", "--no-check", "--report", "page.html", *flags.split(), code=code)
    assert "Corner Café" in ended.stdout
    assert "the report was not written" in ended.stderr
    assert (folder / "page.html").read_text() == "older"
