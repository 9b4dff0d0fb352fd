"""Threads that load the solvers at the same moment."""

import subprocess
import sys

# One thread is held part-way through importing numba, while another imports the module.
RACE = """
import importlib, sys, threading, time
from concurrent.futures import ThreadPoolExecutor

midway = threading.Event()

class Slow:
    def find_spec(self, name, *_):
        if name == "numba.core.config" and not midway.is_set():
            midway.set()
            time.sleep(0.3)

sys.meta_path.insert(0, Slow())
with ThreadPoolExecutor(1) as pool:
    first = pool.submit(importlib.import_module, "hannan.runtime.jit")
    midway.wait()
    import hannan.runtime.work_sharing
    first.result()
"""


def test_a_second_thread_waits_until_numba_is_whole():
    subprocess.run([sys.executable, "-c", RACE], check=True, timeout=120)
