"""What only a real process shows: signals, pipes, terminals, imports, and a real server."""

import contextlib
import json
import os
import pty
import signal
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

HANNAN = [sys.executable, "-m", "hannan.cli"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


def imported(*arguments):
    code = "import sys\nfrom hannan.cli import main\ntry: main()\nfinally: print(*sys.modules, file=sys.stderr)"
    return set(subprocess.run([sys.executable, "-c", code, *arguments], **PIPES, text=True, check=True).stderr.split())


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    serve = [*HANNAN, "serve", "--no-warm", "--listen", "127.0.0.1:0", "--data", tmp_path_factory.mktemp("data")]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().removeprefix("listening on ").strip()
        process.terminate()
    assert process.returncode == 0


def test_a_server_gives_the_same_output(hannan, folder, server):
    (folder / "answer.json").write_text("[[0, 0.5], [0.5, 0]]")
    for line, code in (
        ("solve price-war.json --select best", 0),
        ("solve price-war.json --algorithm mw --rounds 9 --tolerance 1e-9 --no-check", 3),
        ("solve pricing.json", 0),
        ("bounds price-war.json --quantity 2", 0),
        ("verify crossing.json answer.json", 0),
        ("rank log.csv", 0),
        ("simulate pricing.json --runs 2", 0),
    ):
        here, there = line.split(), [*line.split(), "--server", server]
        assert hannan(*here, code=code).stdout == hannan(*there, code=code).stdout
        documents = [hannan(*arguments, "--json", code=code).stdout for arguments in (here, there)]
        ours, theirs = (json.loads(text, object_hook=lambda item: item | {"seconds": 0}) for text in documents)
        assert ours == theirs
    error = hannan(
        "solve", "price-war.json", "--concept", "nash", "--select", "gini", "--server", server, code=2
    ).stderr
    assert error == hannan("solve", "price-war.json", "--concept", "nash", "--select", "gini", code=2).stderr


def test_an_unreachable_server_exits_with_1(hannan):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert address in hannan("solve", "crossing.json", "--server", address, code=1).stderr


def test_commands_import_only_what_they_need(server):
    assert not imported("--help") & {"numpy", "rich", "grpc"}
    assert not imported("solve", "crossing.json", "--server", server) & {"numba", "scipy", "cvxpy", "highspy"}
    assert not imported("solve", "crossing.json", "--no-check") & {"matplotlib", "jinja2", "pandas"}
    reporting = imported("solve", "crossing.json", "--server", server, "--report", "page.html")
    assert not reporting & {"numba", "pandas", "matplotlib.pyplot"}


def test_a_server_gives_the_same_report(hannan, folder, server):
    hannan("bounds", "price-war.json", "--no-check", "--report", "here.html")
    hannan("bounds", "price-war.json", "--no-check", "--report", "there.html", "--server", server)
    assert "The payoffs that equilibria reach" in (page := (folder / "here.html").read_text())
    assert page == (folder / "there.html").read_text()


def test_a_first_run_says_that_it_compiles_and_ctrl_c_ends_it(folder):
    cold = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    arguments = ["solve", "price-war.json", "--no-check", "--rounds", "1e10"]
    usual = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # a background job ignores Ctrl-C
    with subprocess.Popen([*HANNAN, *arguments], env=cold, **PIPES, **usual) as process:
        first = process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (first.startswith(b"Compiling"), process.communicate()) == (True, (b"", b""))
    assert process.returncode == -signal.SIGINT


def test_only_a_terminal_gets_a_progress_bar(server):
    screen, terminal = pty.openpty()
    arguments = [*HANNAN, "solve", "price-war.json", "--no-check", "--rounds", "50", "--json", "--server", server]
    shown = subprocess.run(arguments, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    assert json.loads(shown.stdout)["rounds"] == 50
    assert b"0:00:0" in os.read(screen, 10_000)
    os.close(screen)
    os.close(terminal)
    assert subprocess.run(arguments, **PIPES).stderr == b""


def test_a_terminal_is_told_that_the_report_is_being_drawn():
    screen, terminal = pty.openpty()
    arguments = [*HANNAN, "solve", "crossing.json", "--no-check", "--report", "page.html"]
    shown = b""
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with contextlib.suppress(OSError):  # which is how a terminal ends on Linux
            while part := os.read(screen, 10_000):
                shown += part
    os.close(screen)
    assert 0 <= shown.find(b"drawing the report") < shown.find(b"Wrote page.html")


@pytest.mark.parametrize("arguments", ["make chicken", "solve crossing.json --no-check"])
def test_a_closed_pipe_ends_quietly(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    ended = subprocess.run(
        [*HANNAN, *arguments.split()], stdout=writer, stderr=subprocess.PIPE, text=True, env=buffered
    )
    os.close(writer)
    assert not [line for line in ended.stderr.splitlines() if not line.startswith("Compiling")]


def test_version_and_completion(hannan, monkeypatch):
    assert hannan("--version").stdout == f"hannan {version('hannan')}\n"
    for name, value in {"_HANNAN_COMPLETE": "bash_complete", "COMP_CWORD": "3"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("COMP_WORDS", "hannan solve --select e")
    assert hannan().stdout == "plain,entropy\n"
