import os
import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from hannan import games
from hannan.runtime import blas
from hannan.runtime.machine import machine_cores

VERSION_1 = "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


@pytest.mark.parametrize(
    ("variables", "group", "files", "cores"),
    [
        ({"OMP_NUM_THREADS": "3,2"}, "", {}, 3),
        ({"OMP_NUM_THREADS": "99", "NUMBA_NUM_THREADS": "5"}, "", {}, 5),
        ({"OMP_NUM_THREADS": "", "NUMBA_NUM_THREADS": "0"}, "", {}, 8),
        ({}, "0::/pod/app", {"pod/cpu.max": "250000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 2),
        ({}, "0::/", {"cpu.max": "10000 100000\n"}, 1),
        ({}, "3:cpu,cpuacct:/hidden", dict(zip(VERSION_1, ("400000\n", "100000\n"), strict=True)), 4),
        ({}, "3:cpu,cpuacct:/", dict(zip(VERSION_1, ("-1\n", "100000\n"), strict=True)), 8),
    ],
)
def test_settings_and_quotas_limit_the_cores(tmp_path, monkeypatch, variables, group, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(os, "environ", variables)
    for name, text in {"proc/self/cgroup": group, **{f"sys/fs/cgroup/{n}": t for n, t in files.items()}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine_cores(tmp_path) == cores


def blas_threads():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


def test_the_last_caller_out_restores_the_users_setting():
    with threadpool_limits(3):
        before = blas_threads()  # a library that was built without threads stays at 1
        first, second = blas.single_threaded(), blas.single_threaded()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert blas_threads() == {1}
        second.__exit__(None, None, None)
        assert blas_threads() == before >= {3}


def test_a_zero_sum_solve_keeps_blas_to_one_thread():
    costs, seen = np.random.default_rng(0).random((30, 30)), []
    with threadpool_limits(2):
        games.solve(games.from_costs([costs, -costs]), "nash", progress=lambda _: seen.append(blas_threads()))
    assert seen[0] == {1}


@pytest.mark.slow
def test_one_thread_means_one_thread_even_in_a_blas_that_loads_late():
    script = """
import threading, threadpoolctl
from hannan import bwk
instance = bwk.from_means([0.5], [[0.5]], [1e5], 10**5)
bwk.solve(instance)
import scipy.linalg

def watch(_):
    assert threading.active_count() <= 2  # the caller only waits
    assert {each["num_threads"] for each in threadpoolctl.threadpool_info() if each["user_api"] == "blas"} == {1}

bwk.simulate(instance, progress=watch)
"""
    subprocess.run([sys.executable, "-c", script], env=os.environ | {"NUMBA_NUM_THREADS": "1"}, check=True)
