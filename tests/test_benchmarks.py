"""The benchmarks' verdicts, and the pages that keep them."""

import importlib
import re

from click.testing import CliRunner

from benchmarks import __main__ as runner
from benchmarks.harness import Comparison, at_most, race
from benchmarks.modules import HEADLINES, MODULES
from benchmarks.page import Pages, Section, Target

DOCS = runner.ROOT / "docs"


def section(capsys, exit_code=0):
    return Section.printed(capsys.readouterr().out.splitlines(), exit_code)


def test_a_good_mean_does_not_hide_an_input_below_the_floor(capsys):
    with Comparison("A job", "a peer", target=10, floor=2) as comparison:
        comparison.add("easy", 1000, 1, capped=True)
        comparison.add("hard", 1, 1)
    assert section(capsys).targets == [
        ("A job: speed-up over a peer", "10×, each 2×", "at least 31.6× (worst 1×)", "**missed**")
    ]


def test_a_baseline_with_no_answer_is_credited_only_with_its_cap():
    assert race(lambda method, time_limit: None, "ab", 3, 0) == (3, None)
    seconds, answer = race(lambda method, time_limit: {"b": 7}.get(method), "ab", 3, 0)
    assert seconds < 3
    assert answer == 7


def test_a_module_whose_data_is_absent_keeps_its_figures(monkeypatch, tmp_path):
    (docs := tmp_path / "docs").mkdir()
    (pages := Pages({"networks": Section([Target("A job", "2×", "3×", "met")], "detail")})).write(docs, False)
    monkeypatch.setattr(runner, "ROOT", tmp_path)
    outcome = CliRunner().invoke(runner.main, ["networks"], env={"TNTP_FOLDER": None, "BENCH_SEED": "1"})
    assert (outcome.exit_code, "TNTP_FOLDER is not set" in outcome.output) == (0, True)
    assert Pages.read(docs) == pages


def test_rerunning_one_module_keeps_the_others_and_gives_each_figure_once(capsys, tmp_path):
    with Comparison("Best CE", "a peer", target=2) as comparison:
        comparison.add("easy", 9, 1)
        comparison.add("hard", 4, 1)
    at_most("Reading", 4.5, 3, "a peer")
    first = section(capsys)
    print("second detail")
    Pages({"selection": first, "grid.files": section(capsys, exit_code=1)}).write(tmp_path, False)
    pages = Pages.read(tmp_path)
    assert pages.sections["grid.files"].failed

    pages.sections["grid.files"] = Section([], "new detail")
    pages.write(tmp_path, False)
    assert Pages.read(tmp_path) == Pages({"selection": first, "grid.files": Section([], "new detail")})
    text = "".join(path.read_text("utf-8") for path in tmp_path.iterdir())
    assert [text.count(part) for part in ("failed", "| a peer | 6× (worst 4×) |", "6×", "4.5×")] == [0, 1, 1, 1]


def test_a_cause_is_shown_only_while_its_miss_or_flag_stands(tmp_path):
    def page(verdict, flags):
        detail = f"| Feature | Flags |\n|---|--:|\n| CE, verify | {flags} |"
        targets = [Target("Max-Gini CE: speed-up over a peer", "2×", "3×", verdict)]
        (pages := Pages({"spread": Section(targets, ""), "grid.correlated": Section([], detail)})).write(
            tmp_path, False
        )
        return (tmp_path / "performance.md").read_text("utf-8"), pages.unexplained()

    titles = "**The max-Gini CE of two players.**", "**Verifying a table as a CE", "No cause has been recorded"
    text, unexplained = page("**missed**", "time 1,032×, strange")
    assert all(title in text for title in titles)
    assert unexplained == ["grid.correlated: CE, verify: strange"]
    assert not any(title in page("met", "")[0] for title in titles)


def test_the_readme_quotes_the_headline_figures_in_their_order():
    targets = [target for section in Pages.read(DOCS).sections.values() for target in section.targets]
    headlines = [target.measured.split(" (")[0] for target in targets if target.job.startswith(HEADLINES)]
    assert len(headlines) == len(HEADLINES)
    quoted = re.findall(r"\| ((?:at least )?[\d,.]+×) \|", (runner.ROOT / "README.md").read_text("utf-8"))
    assert quoted == headlines


def test_every_module_of_the_grid_is_run_and_still_imports():
    paths = (runner.ROOT / "benchmarks" / "grid").glob("*.py")
    runnable = {f"grid.{path.stem}" for path in paths if "__main__" in path.read_text("utf-8")}
    assert runnable == {name for name in MODULES if name.startswith("grid.")}
    assert all(importlib.import_module(f"benchmarks.{name}").features for name in runnable)
