import os
import subprocess
import sys

from hannan.core import jit
from hannan.core.clock import clock
from hannan.core.driver import Driver

SCRIPT = """
import logging
logging.basicConfig(level=logging.INFO)
from hannan import online
print(online.Learner(3).decide().action)
"""


def test_a_second_process_compiles_nothing(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True)
        for _ in range(2)
    )
    assert "compiling _draw" in first.stderr
    assert (second.stdout, second.stderr) == (first.stdout, "")


def test_the_cache_key_follows_imports_and_nothing_else(tmp_path, monkeypatch):
    def stamp(callee, stranger):
        package = tmp_path / "hannan"
        package.mkdir(exist_ok=True)
        sources = {"a": "from hannan.b import f", "b": "from hannan import c", "c": callee, "d": stranger}
        for name, source in sources.items():
            (package / f"{name}.py").write_text(source)
        return jit.source_stamp.__wrapped__("hannan.a")

    monkeypatch.setattr(jit, "_ROOT", tmp_path)
    monkeypatch.setattr(jit, "_read", jit._read.__wrapped__)
    assert stamp("x = 1", "y = 1") == stamp("x = 1", "y = 2") != stamp("x = 2", "y = 1")


def test_compiling_uses_none_of_a_time_limit():
    driver = Driver(time_limit=60)
    with clock.paused():
        before = driver.remaining
        with clock.paused():
            sum(range(10_000))
        assert driver.remaining == before
    sum(range(10_000))
    assert driver.remaining < before
