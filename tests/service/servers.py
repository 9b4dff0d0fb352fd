"""A real server in a process of its own, on a free loopback port."""

import contextlib
import subprocess
import sys


@contextlib.contextmanager
def server_process(**settings):
    """The running process, with its `address`."""
    code = f"from hannan.server import Settings, serve; serve(Settings(**{ {'listen': '127.0.0.1:0', **settings}!r}))"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("listening on 127.0.0.1:"), line
            process.address = line.split()[-1]
            yield process
        finally:
            process.kill()
