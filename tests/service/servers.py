"""A real server in a process of its own, on a free loopback port."""

import contextlib
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request

import psutil
from prometheus_client.parser import text_string_to_metric_families

from hannan.server import Settings, serve
from tests.store.postgres import release, reserved_port, store_for


def _serve_silently(settings):
    with contextlib.redirect_stdout(None):  # a benchmark's output is its page
        serve(settings)


class Restarting:
    """A server that comes back on the same port and store. Each is forked with its imports done, to start quickly."""

    def __init__(self, folder, stack, **settings):
        self.port = stack.enter_context(reserved_port())
        self.address = f"127.0.0.1:{self.port}"
        settings = {"store": store_for(folder), "warm": False, "log_level": "error", **settings}
        self.settings = Settings(self.address, folder, **settings)
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(
            ["hannan.server.serving", "hannan.bwk.learner", "hannan.online.learner", "psycopg"]
        )
        self.start()
        stack.callback(self.kill)

    def start(self):
        self.process = self.context.Process(target=_serve_silently, args=(self.settings,))
        self.process.start()
        while self.process.is_alive():
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.01)
        raise AssertionError("the server did not start")

    def send_signal(self, number):
        os.kill(self.process.pid, number)

    def kill(self):
        self.process.kill()
        self.process.join()


@contextlib.contextmanager
def server_process(stderr=None, **settings):
    """The running process, with its `address`. It skips warm-up and, unless given `data`, has a temporary folder."""
    with tempfile.TemporaryDirectory() as data:
        settings = {"listen": "127.0.0.1:0", "data": data, "warm": False, "log_level": "error", **settings}
        with _started({"store": store_for(settings["data"]), **settings}, stderr) as process:
            yield process
        release(data)


@contextlib.contextmanager
def logged_server(**settings):
    """Like `server_process`, with its log and its metrics to look at."""
    with server_process(subprocess.PIPE, metrics="127.0.0.1:0", log_level="info", **settings) as process:
        server = _Logged(process)
        try:
            yield server
        finally:
            process.kill()
            server.reader.join()


@contextlib.contextmanager
def memory_cap(pid, cap):
    """Kill a process, and fail the block, once it and its children pass `cap` resident bytes. Gives the readings."""
    process, readings, done = psutil.Process(pid), [], threading.Event()

    def watch():
        family, count = [process], 0
        while not done.wait(0.005):
            with contextlib.suppress(psutil.NoSuchProcess):
                if (count := count + 1) % 20 == 0:  # which reads every process on the machine
                    family = [process, *process.children(recursive=True)]
                readings.append(sum(member.memory_info().rss for member in family))
                if readings[-1] > cap:
                    return process.kill()
        return None

    (watchdog := threading.Thread(target=watch)).start()
    try:
        yield readings
    finally:
        done.set()
        watchdog.join()
        assert max(readings, default=0) <= cap, f"killed at {max(readings):,} bytes, past the cap of {cap:,}"


def eventually(condition, seconds=90):
    """The first true value of `condition()`. The limit only keeps a failing test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return value


class _Logged:
    def __init__(self, process):
        self._process = process
        self.lines = []
        self.reader = threading.Thread(target=lambda: [self.lines.append(line) for line in process.stderr])
        self.reader.start()

    def __getattr__(self, name):
        return getattr(self._process, name)

    def logged(self, **fields):
        """The first event that has these fields, once there is one. gRPC's own lines are not JSON."""

        def find():
            events = (json.loads(line) for line in self.lines if line.startswith("{"))
            return next((event for event in events if fields.items() <= event.items()), None)

        return eventually(find)

    def metrics(self, context=None, token=None):
        """Each sample's value, by its name and its labels' values."""
        url = f"{'https' if context else 'http'}://{self.logged(event='started')['metrics']}/metrics"
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        with opener.open(
            urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
        ) as reply:
            families = text_string_to_metric_families(reply.read().decode())
        return {(s.name, tuple(s.labels.values())): s.value for family in families for s in family.samples}


@contextlib.contextmanager
def _started(settings, stderr):
    code = f"from hannan.server import Settings, serve; serve(Settings(**{settings!r}))"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("listening on 127.0.0.1:"), line
            process.address = line.split()[-1]
            yield process
        finally:
            process.kill()
