import itertools
import math
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock

from hannan.runtime import ahead, jit, parallel_map
from hannan.runtime import driver as clock_module
from hannan.runtime.driver import Driver, clock
from hannan.runtime.references import by_reference
from hannan.runtime.threads import thread_map, wait_for

MODULES = {
    "constant": "VALUE = 1",
    "callee": "from hannan.runtime.jit import subroutine\nfrom hannan.constant import VALUE\n"
    "@subroutine\ndef value(): return VALUE",
    "caller": "from hannan.runtime.jit import kernel\nfrom hannan.callee import value\n"
    "@kernel\ndef run(): return value()",
    "stranger": "VALUE = 1",
}


def python(script, **environment):
    script = f"import logging; logging.basicConfig(level=logging.INFO)\n{script}"
    done = subprocess.run([sys.executable, "-B", "-c", script], env=os.environ | environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip(), b"compiling" in done.stderr


class Install:
    """A copy of the runtime with a kernel of its own, whose sources and cache a test may change."""

    def __init__(self, folder):
        self.package = folder / "hannan"
        shutil.copytree(
            Path(jit.__file__).parent, self.package / "runtime", ignore=shutil.ignore_patterns("__pycache__")
        )
        for name, source in MODULES.items():
            (self.package / f"{name}.py").write_text(source)

    def run(self, first=""):
        """What a new process gets from the kernel, and whether it had to compile."""
        script = f"{first}\nfrom hannan.caller import run; print(run())"
        return python(script, PYTHONPATH=str(self.package.parent), NUMBA_CACHE_DIR=str(self.package / "cache"))


@pytest.fixture
def install(tmp_path):
    install = Install(tmp_path)
    assert install.run() == ("1", True)
    return install


@pytest.mark.slow
def test_the_cache_follows_imports_and_nothing_else(install):
    (install.package / "stranger.py").write_text("VALUE = 2")
    assert install.run() == ("1", False)
    (install.package / "constant.py").write_text("VALUE = 2")
    assert install.run() == ("2", True)


@pytest.mark.slow
def test_a_damaged_cache_heals(install):
    (path,) = (install.package / "cache").rglob("*.nb?")
    good = path.read_bytes()
    at = good.index(b"\x7fELF" if sys.platform == "linux" else b"run") + 100
    for damaged in (b"", good[: len(good) // 2], b"garbage" * 99, good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :]):
        path.write_bytes(damaged)
        assert install.run() == ("1", True)
    assert install.run() == ("1", False)


@pytest.mark.parametrize("imported", ["hannan.caller", "hannan.runtime, hannan.constant"])
@pytest.mark.slow
def test_an_upgrade_under_a_running_process_leaves_no_old_code(install, imported):
    shutil.rmtree(install.package / "cache")
    upgrade = f"import {imported}, pathlib, time; time.sleep(0.05)\n"  # a file's times are coarse
    assert install.run(upgrade + "pathlib.Path(hannan.constant.__file__).write_text('VALUE = 2')") == ("1", True)
    assert install.run() == ("2", True)


@pytest.mark.slow
def test_kernels_run_as_python_with_the_compiler_disabled():
    script = """
import warnings; warnings.simplefilter("error", RuntimeWarning)
from hannan import bwk, games, online, ranking
game = games.read("examples/price-war.json")
for concept in ("cce", "ce"):
    for select in ("any", "best", "gini"):
        assert games.solve(game, concept, select).status == "converged"
assert ranking.rank("examples/matches.csv", resamples=2).status == "converged"
instance = bwk.from_means([0.9, 0.5], [[0.9], [0.2]], [20], 50)
print(round(bwk.solve(instance).lower, 6), bwk.simulate(instance, runs=2).rewards)
print(bwk.Learner(2, [5], 10, 1, [1]).decide().arm, online.Learner(3).decide().action)
"""
    assert python(script, NUMBA_DISABLE_JIT="1") == (python(script)[0], False)


@pytest.fixture
def spend(monkeypatch):
    """Time passes only when this is called."""
    now = [0.0]
    monkeypatch.setattr(clock_module, "time", SimpleNamespace(perf_counter=lambda: now[0]))
    monkeypatch.setattr(clock, "watches", (clock_module.Stopwatch(),))
    return lambda seconds: now.__setitem__(0, now[0] + seconds)


def test_a_call_leaves_out_its_own_compiling_and_no_other(spend):
    driver = Driver(time_limit=60)
    jit._off_the_clock(spend, 10)
    wait_for(lambda: jit._off_the_clock(spend, 10), driver, "test")
    assert driver.seconds == 0
    with ThreadPoolExecutor(1) as other:
        other.submit(jit._off_the_clock, spend, 10).result()
    assert driver.seconds == 10


@pytest.mark.parametrize("in_lanes", [False, True])
def test_helpers_compile_for_their_call_but_not_for_each_other(spend, monkeypatch, in_lanes):
    monkeypatch.setattr(parallel_map, "CORES", 2)
    driver, caller, both = Driver(), threading.current_thread(), threading.Barrier(2, timeout=60)

    def work(part, *_):
        own, compiles = Driver(), part == 0 if in_lanes else threading.current_thread() is not caller
        both.wait()
        if compiles:
            jit._off_the_clock(spend, 10)
        both.wait()
        return own.seconds

    seconds = parallel_map.map_parts(work, [0, 1], [1, 1], driver, "test") if in_lanes else thread_map(work, [0, 1], 2)
    assert (driver.seconds, sorted(seconds)) == (0, [0, 10 * in_lanes])


@pytest.mark.parametrize(("wanted", "seconds"), [("same", 0), ("another", 10)])
def test_waiting_for_the_compiler_counts_unless_it_has_the_same_kernel(spend, monkeypatch, wanted, seconds):
    holding, waiting, acquire = threading.Event(), threading.Event(), global_compiler_lock.acquire

    def compile_for(_):
        if not holding.is_set():
            monkeypatch.setattr(global_compiler_lock, "acquire", lambda: (waiting.set(), acquire()))
            holding.set()
            assert waiting.wait(60)
            spend(10)

    driver = Driver()
    with ThreadPoolExecutor(1) as other:
        other.submit(jit._off_the_clock, compile_for, "same")
        assert holding.wait(60)
        jit._off_the_clock(compile_for, wanted)
    assert driver.seconds == seconds


def test_a_kernel_compiles_off_the_clock(spend, monkeypatch):
    monkeypatch.setattr(jit._Cache, "load_overload", lambda *_: spend(10))
    monkeypatch.setattr(jit._Cache, "save_overload", lambda *_: spend(10))
    driver = Driver()
    assert jit.kernel(lambda x: x + 1)(1) == 2
    assert (clock_module.time.perf_counter(), driver.seconds) == (20, 0)


def test_the_internals_of_numba_are_where_they_were():
    dispatcher = numba.njit(lambda: 1)
    assert {"_cache", "compile", "get_call_template", "overloads", "py_func"} <= set(dir(dispatcher))
    assert {"load_overload", "save_overload", "cache_path"} <= set(dir(dispatcher._cache))
    store = jit.CompileResultCacheImpl(test_the_internals_of_numba_are_where_they_were)
    assert {"rebuild", "reduce", "check_cachable", "filename_base", "locator"} <= set(dir(store))
    assert {"_nrt", "no_cfunc_wrapper", "no_cpython_wrapper", "forceinline"} <= set(dir(dispatcher.targetdescr.options))


KERNELS = """
import os, time
from pathlib import Path
from hannan.runtime import ahead
from hannan.runtime.jit import kernel

@kernel
def first(values): return values[0] + 1

@kernel
def second(values, factor): return factor * first(values)

@kernel
def third(number): return -number

def call(values):
    start = third(2)
    deadline = time.monotonic() + 60
    while not ahead.is_rehearsal and time.monotonic() < deadline and ahead.helpers._thread.is_alive():
        time.sleep(0.01)
    return start + second(values, 3)
"""


@pytest.mark.parametrize(
    ("size", "fault", "helped"),
    [(1, "", True), (10**6, "", False), (1, "sys.executable = 'no such Python'", False)],
    ids=["small", "too large to rehearse", "no worker starts"],
)
@pytest.mark.slow
def test_another_process_compiles_what_a_call_will_need(tmp_path, size, fault, helped):
    install = Install(tmp_path)
    (install.package / "pair.py").write_text(KERNELS)
    script = f"""
import functools, sys, numpy, psutil
from hannan import pair
pair.ahead.CORES, pair.ahead._PATIENCE = 2, 60
{fault}
call = functools.partial(pair.call, numpy.ones({size}))
with pair.ahead.compiling_for(call):
    print(call(), bool(pair.second.stats.cache_hits))
print(psutil.Process().children())
"""
    printed, _ = python(script, PYTHONPATH=str(tmp_path), NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert printed == f"4.0 {helped}\n[]"


def test_min_and_max_in_kernels_are_pythons():
    def extremes(a, b, c):
        return min(a, b), max(a, b), min(a, b, c), max(c, b, a), max((a, b))

    compiled = jit._dispatcher(extremes)
    for a, b, c in itertools.product([-1.5, 2.0, math.inf, math.nan], [0.5, math.nan], [-3, 7]):
        np.testing.assert_array_equal(compiled(a, b, c), extremes(a, b, c))


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.int64, np.uint8, np.bool_, np.complex128])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda table: table[::-1, ::2]])
def test_indexing_in_kernels_is_numpys(kind, layout):
    def shuffle(table, row, column, narrow):
        table[row, column], table[0, -1] = table[-1, narrow], table[row][column]
        table[narrow][1] = table[(column, row)]
        table[1, :] = table[-2, 0]

    compiled, entries = jit._dispatcher(shuffle), np.random.default_rng(0).permutation(32).reshape(4, 8)
    for row, column in itertools.product([-4, -1, 0, 3], repeat=2):
        ours, numpys = (layout((entries % 2 if kind is np.bool_ else entries).astype(kind)) for _ in range(2))
        compiled(ours, row, column, np.uint8(2))
        shuffle(numpys, row, column, np.uint8(2))
        np.testing.assert_array_equal(ours, numpys)


def test_arithmetic_in_kernels_is_pythons():
    def mixed(whole, real):
        total = whole
        total += real
        return total, whole / 2, whole // 2, whole % 3, real // 2, real % -2, whole << 2, whole**2, real < whole

    compiled = jit._dispatcher(mixed)
    for whole, real in itertools.product([-7, 0, 5], [-2.5, 0.0, 5.0]):
        assert compiled(whole, real) == mixed(whole, real)


class Inner(NamedTuple):
    table: np.ndarray
    negate: bool


@by_reference
class Outer(NamedTuple):
    count: int
    inner: Inner
    factor: float
    out: np.ndarray


def test_a_tuple_passed_by_reference_has_its_current_fields():
    @jit.subroutine
    def entry(inner, k):
        return -inner.table[1, k] if inner.negate else inner.table[1, k]

    def fill(outer):
        for k in range(outer.count):
            outer.out[k] = outer.factor * entry(outer.inner, k)

    compiled, table = jit._dispatcher(fill), np.arange(6.0).reshape(2, 3)
    for count, negate, factor, expected in [(3, False, 2.0, [6, 8, 10]), (2, True, 0.5, [-1.5, -2, 0])]:
        compiled(outer := Outer(count, Inner(table, negate), factor, np.zeros(3)))
        assert outer.out.tolist() == expected


def test_a_signature_that_only_the_rehearsal_used_is_no_error():
    ahead.Kernel("hannan.bwk.runs:_play", (numba.float64,) * 7).compile()
    assert (numba.float64,) * 7 not in sys.modules["hannan.bwk.runs"]._play.signatures


def test_looking_at_a_learner_compiles_nothing(tmp_path):
    script = """
import logging, sys
from hannan import bwk
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
learner = bwk.Learner(arms=2, budgets=[1], horizon=9, max_consumption=[1])
print(bwk.Learner.restore(learner.snapshot()).state().rounds)
"""
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path))[0] == "0"


@pytest.mark.parametrize(("declare", "is_merged"), [(jit.subroutine, True), (jit.outlined, False)])
def test_only_an_outlined_subroutine_stays_apart_from_an_inlined_caller(declare, is_merged):
    callee = declare(lambda x: x + 1)
    jit.inlined(lambda x: callee(x)).compile((numba.float64,))
    (compiled,) = callee.overloads.values()
    assert (b"alwaysinline" in compiled.library.get_function(compiled.fndesc.mangled_name).attributes) == is_merged
