"""Worker processes: reused, killable, silent, and gone when their parent is."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from hannan.errors import Cancelled
from hannan.runtime import processes
from hannan.runtime.driver import Driver

CHECKING = processes.Purpose.CHECKING


def call(function, *arguments, seconds=30, **options):
    return processes.call(function, *arguments, seconds=seconds, **options)


def run(code, **options):
    code = "from hannan.runtime.processes import call, preload\n" + code
    return subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def has_ended(pid):
    for _ in range(500):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False


@pytest.fixture(autouse=True)
def own_pool(monkeypatch):
    """Spare the workers that other tests have loaded cvxpy into."""
    monkeypatch.setattr(processes, "_pools", processes._new_pools())
    yield
    processes._close()


def test_a_worker_is_reused_even_after_an_exception():
    worker = call("os:getpid")
    with pytest.raises(processes.WorkerFailed, match="ValueError"):
        call("math:sqrt", -1)
    assert call("os:getpid") == worker != os.getpid()


def test_a_timeout_kills_the_worker():
    worker = call("os:getpid")
    with pytest.raises(processes.WorkerFailed, match=r"took more than 0\.05 s"):
        call("time:sleep", 600, seconds=0.05)
    assert not psutil.pid_exists(worker)


def test_cancelling_kills_the_worker():
    worker, cancel = call("os:getpid"), threading.Event()
    threading.Timer(0.05, cancel.set).start()
    with pytest.raises(Cancelled):
        call("time:sleep", 600, poll=lambda: Driver(cancel=cancel).proceed("waiting"))
    assert not psutil.pid_exists(worker)


def test_a_crash_fails_only_its_own_call():
    with pytest.raises(processes.WorkerFailed, match=r"crashed \(exit status 7\)"):
        call("os:_exit", 7)
    assert call("math:sqrt", 9) == 3


def test_a_worker_that_died_while_idle_is_replaced():
    worker = psutil.Process(call("os:getpid"))
    worker.kill()
    while processes._pools[CHECKING].idle[0].process.poll() is None:
        time.sleep(0.01)
    assert call("os:getpid") != worker.pid


def test_threads_get_their_own_answers_from_a_bounded_pool():
    with ThreadPoolExecutor(12) as threads:
        assert list(threads.map(lambda n: call("math:isqrt", n * n), range(60))) == list(range(60))
    assert len(processes._pools[CHECKING].running) <= processes.MAX_WORKERS[CHECKING]


def test_workers_print_nothing_and_ignore_main():
    parent = run("print('once'); call('builtins:print', 'x', seconds=30); call('warnings:warn', 'y', seconds=30)")
    assert parent.communicate() == (b"once\n", b"")


def test_a_busy_worker_does_not_outlive_a_killed_parent_or_linger_for_its_fork():
    code = """
import os, sys
worker = call('os:getpid', seconds=30)
if os.fork() == 0:
    sys.stdin.read()
    os._exit(0)
print(worker, flush=True)
call('time:sleep', 600, seconds=600)
"""
    with run(code, stdin=subprocess.PIPE) as parent:
        worker = int(parent.stdout.readline())
        parent.kill()
        assert has_ended(worker)
