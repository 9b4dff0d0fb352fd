"""The benchmarks' verdicts, and the page that keeps them."""

from click.testing import CliRunner

from benchmarks import __main__ as runner
from benchmarks.harness import Comparison, at_most, race
from benchmarks.page import Page, Section

TITLES = {"first": "The first", "second": "The second"}


def section(capsys, exit_code=0):
    return Section.printed(capsys.readouterr().out.splitlines(), exit_code)


def test_a_good_mean_does_not_hide_an_input_below_the_floor(capsys):
    with Comparison("A job", "a peer", target=10, floor=2) as comparison:
        comparison.add("easy", 1000, 1, capped=True)
        comparison.add("hard", 1, 1)
    assert section(capsys).targets == [
        "A job: speed-up over a peer | 10×, each 2× | at least 31.6×, least 1× | **missed**"
    ]


def test_a_baseline_with_no_answer_is_credited_only_with_its_cap():
    assert race(lambda method, time_limit: None, "ab", 3, 0) == (3, None)
    seconds, answer = race(lambda method, time_limit: {"b": 7}.get(method), "ab", 3, 0)
    assert seconds < 3
    assert answer == 7


def test_a_module_whose_data_is_absent_keeps_its_figures(monkeypatch, tmp_path):
    (tmp_path / "docs").mkdir()
    text = Page("", {"networks": Section(["A job | 2× | 3× | met"], "detail")}).text(runner.MODULES, False)
    (page := tmp_path / "docs" / "performance.md").write_text(text, "utf-8")
    monkeypatch.setattr(runner, "ROOT", tmp_path)
    outcome = CliRunner().invoke(runner.main, ["networks"], env={"TNTP_FOLDER": None, "BENCH_SEED": "1"})
    assert (outcome.exit_code, "TNTP_FOLDER is not set" in outcome.output) == (0, True)
    assert page.read_text("utf-8") == text


def test_rerunning_one_module_keeps_the_others_and_the_causes(capsys):
    at_most("Reading", 4, 3, "a peer")
    print("first detail")
    first = section(capsys)
    print("second detail")
    page = Page.parsed(Page("Because.", {"first": first, "second": section(capsys, exit_code=1)}).text(TITLES, False))
    assert page.sections["second"].failed

    page.sections["second"] = Section([], "new detail")
    text = page.text(TITLES, False)
    assert Page.parsed(text) == Page("Because.", {"first": first, "second": Section([], "new detail")})
    assert "failed" not in text
    assert text.count("| 4× | **missed**") == 1
