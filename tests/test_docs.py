"""The docs' examples run as they stand, and their links lead somewhere."""

import contextlib
import functools
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from string import Template

import pytest
from click.testing import CliRunner

from hannan.cli.app import app
from hannan.client import Client
from tests.service.servers import server_process
from tests.store.postgres import reserved_port, store_for

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CALLS_A_SERVER = re.compile(r"\bhannan (learner [\w-]+|job (submit )?\w+|health)")
# These need minutes, a shell, or more than one plain server.
NEEDS_MORE = re.compile(r"hannan (warm|serve|store)|--scheduler|--tls|postgresql://|[<>&$]")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


class Reader:
    """Follows a page, with free ports in place of 50051 and 50052. A real server starts when the page calls one."""

    def __init__(self, page, stack):
        self.address, self.replica = (f"127.0.0.1:{stack.enter_context(reserved_port())}" for _ in range(2))
        text = page.read_text("utf-8").replace("\\\n", "")
        text = CALLS_A_SERVER.sub(r"\g<0> --server 127.0.0.1:50051", text)  # the page's own --server overrides this
        text = text.replace("127.0.0.1:50051", self.address).replace("127.0.0.1:50052", self.replica)
        self.blocks, self._page, self._names, self._variables = BLOCK.findall(text), page, {}, {}
        self._servers = {self.address} if "hannan serve" in text else set()
        self._start_server = functools.cache(lambda: stack.enter_context(server_process(listen=self.address)))

    def run_python(self, block):
        if self.address in block:
            self._start_server()
        exec(compile(block, str(self._page), "exec"), self._names)

    def run(self, line):
        """A pipeline of hannan commands, and what the last one prints."""
        if line.startswith("hannan serve"):
            return f"listening on {self._start_server().address}"
        if self.address in line:
            self._start_server()
        output = None
        for command in line.split(" | "):
            result = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], output, catch_exceptions=False)
            assert result.exit_code == 0, f"{command}\n{result.output}"
            output = result.stdout
        return output

    def run_console(self, block):
        """Each line shown after a command is in its output, but for spacing and what an ellipsis leaves out."""
        for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            output = " ".join(self.run(command).split())
            for line in shown:
                assert " ".join(line.removesuffix("…").split()) in output

    def run_script(self, block):
        """The block's hannan commands, even within `name=$(…)`, if the page says how to start what they need."""
        for line in block.splitlines():
            assignment = re.fullmatch(r"(\w+)=\$\((.*)\)", line)
            name, line = assignment.groups() if assignment else ("", line)
            line = Template(line).safe_substitute(self._variables)
            has_server = set(re.findall(r"--server ([^\s,]+)", line)) <= self._servers
            if line.startswith("hannan ") and has_server and not NEEDS_MORE.search(line):
                self._variables[name] = self.run(line).strip()


@pytest.fixture
def reader(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("node_modules"))
    monkeypatch.chdir(tmp_path)
    with contextlib.ExitStack() as stack:
        yield Reader(page, stack)


@each_page
def test_examples_run(page, reader):
    if "agreed cvxpy" in " ".join(page.read_text("utf-8").split()):
        pytest.importorskip("cvxpy")
    runners = {"python": reader.run_python, "console": reader.run_console, "sh": reader.run_script}
    for language, block in reader.blocks:
        if language in runners:
            runners[language](block)


@pytest.mark.postgres
@pytest.mark.parametrize("page", [ROOT / "docs/guides/two-replicas.md"], ids=["two-replicas"])
def test_the_guide_to_replicas_works_in_a_shell(reader, tmp_path):
    serve, *steps = [text for language, text in reader.blocks if language == "sh" and not re.match("pip|sudo", text)]
    start = f"{serve.strip()} & single=$!\nuntil hannan health --server {reader.address}; do sleep 0.1; done\n"
    script = start + "".join(steps).replace("hannan store copy", "kill $single; wait $single; hannan store copy", 1)
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "STORE": store_for(tmp_path),
        "HANNAN_LISTEN": reader.address,
        "HANNAN_WARM": "false",
    }
    with subprocess.Popen(["bash", "-ec", script], env=environment, start_new_session=True) as shell:
        try:
            assert shell.wait(timeout=600) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)  # any servers that a failed step left
    with server_process(listen=reader.address, data="data", store=None), Client(reader.address) as client:
        assert client.learner("coats").state().pending == 2  # one from before the move, and one from a replica


def prose_of(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors_of(page):
    """As GitHub makes them: in lower case, without punctuation, and numbered where a heading is repeated."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{anchor}-{k}" if k else anchor for anchor, count in counts.items() for k in range(count)}


@each_page
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(#[^)\s]*)?\)", prose_of(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor[1:] not in anchors_of(target)):
            broken.append(path + anchor)
    assert broken == []
