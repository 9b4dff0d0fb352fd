"""A real server in a process of its own, on a free loopback port."""

import contextlib
import subprocess
import sys
import tempfile


@contextlib.contextmanager
def server_process(**settings):
    """The running process, with its `address`. Unless given `data`, it has a temporary folder. It skips warm-up."""
    with (
        tempfile.TemporaryDirectory() as data,
        _started({"listen": "127.0.0.1:0", "data": data, "warm": False, "log_level": "error", **settings}) as process,
    ):
        yield process


@contextlib.contextmanager
def _started(settings):
    code = f"from hannan.server import Settings, serve; serve(Settings(**{settings!r}))"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("listening on 127.0.0.1:"), line
            process.address = line.split()[-1]
            yield process
        finally:
            process.kill()
