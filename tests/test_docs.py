"""The docs' examples run as they stand, and their links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from hannan.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
NEEDS_A_SERVER = re.compile(r"hannan (serve|learner|job|store|health)|--server|--scheduler|[<>&$]")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def run(line):
    """A pipeline of hannan commands, and what the last one prints."""
    output = None
    for command in line.split(" | "):
        result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], output, catch_exceptions=False)
        assert result.exit_code == 0, f"{command}\n{result.output}"
        output = result.stdout
    return output


def run_console(block):
    """Each line shown after a command is in its output, but for spacing and what an ellipsis leaves out."""
    for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, *shown = session.splitlines()
        output = " ".join(run(command).split())
        for line in shown:
            assert " ".join(line.removesuffix("…").split()) in output


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    if "agreed cvxpy" in " ".join(page.read_text("utf-8").split()):
        pytest.importorskip("cvxpy")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(block, str(page), "exec"), namespace)
        elif language == "console":
            run_console(block)
        elif language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                if line.startswith("hannan ") and not NEEDS_A_SERVER.search(line):
                    run(line)


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]+)?\)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target
