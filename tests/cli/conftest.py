import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from hannan.cli.app import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, beside a copy of the examples and a log of matches."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    (tmp_path / "log.csv").write_text("a,b,winner\n" + "rock,paper,paper\npaper,well,paper\nrock,well,tie\n" * 9)
    monkeypatch.chdir(tmp_path)
    return tmp_path


class Hannan:
    """Runs the command in this process, and checks its exit code."""

    def __call__(self, *arguments, code=0, stdin=None):
        text = json.dumps(stdin) if isinstance(stdin, dict | list) else stdin
        result = CliRunner().invoke(app, arguments, text, prog_name="hannan", catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout, parse_constant=pytest.fail)


@pytest.fixture
def hannan():
    return Hannan()
