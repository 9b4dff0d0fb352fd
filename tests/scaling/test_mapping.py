import os
import threading
import time

import numpy as np
import pytest

from hannan import batch, bwk, games
from hannan.errors import Cancelled, HannanError, InvalidInput
from hannan.model.batch import Batch
from hannan.runtime import parallel_map, processes
from hannan.runtime.driver import Driver
from hannan.runtime.parallel_map import map_parts
from tests.scaling import parts
from tests.service import samples
from tests.service.samples import assert_same


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(parallel_map, "CORES", 2)


def mapped(work, count, driver=None, **options):
    return map_parts(work, range(count), [1] * count, driver or Driver(), "test", **options)


def test_work_that_holds_the_gil_is_shared_with_a_process(tmp_path):
    outcomes = mapped(parts.Meeting(tmp_path), 6, holds_gil=True)
    assert [part for part, _ in outcomes] == list(range(6))
    assert len({process for _, process in outcomes}) == 2


def test_an_error_or_a_crash_in_a_process_stops_the_rest():
    with pytest.raises(InvalidInput, match="elsewhere"):
        mapped(parts.Away(os.getpid(), crash=False), 4, holds_gil=True)
    with pytest.raises(HannanError, match="crashed"):
        mapped(parts.Away(os.getpid(), crash=True), 4, holds_gil=True)


def test_a_time_limit_keeps_the_first_parts():
    assert mapped(parts.stuck_at_three, 50, Driver(time_limit=0.3)) == [0, 1, 2]


def test_a_long_batch_leaves_the_cross_checks_their_workers():
    cancel, slots = threading.Event(), processes._pools[processes.Purpose.SOLVING].slots
    deadline = time.monotonic() + 60

    def check_once_full(_):
        if slots._value < processes.MAX_WORKERS[processes.Purpose.SOLVING] or time.monotonic() > deadline:
            assert time.monotonic() < deadline
            assert processes._pools[processes.Purpose.CHECKING].slots._value >= 4
            cancel.set()

    with pytest.raises(Cancelled):
        batch.solve([samples.RANDOM] * 8, **samples.FOREVER, progress=check_once_full, cancel=cancel)


def test_a_batch_gives_what_single_calls_give():
    random = np.random.default_rng(0)
    problems = [games.from_costs(random.random((2, 6, 5))) for _ in range(300)] + [samples.ROADS, samples.PRICES]
    singles = [(bwk if isinstance(each, bwk.Instance) else games).solve(each, seed=3) for each in problems]
    assert_same(batch.solve(problems, seed=3), Batch(singles))
    assert batch.solve([]) == []


@pytest.mark.parametrize("address", ["", "8786", "inproc://host/1/1", "http://host:80", "host:0", 8786])
def test_a_bad_scheduler_is_named(address):
    with pytest.raises(InvalidInput, match=r"^scheduler: must be"):
        batch.solve([], scheduler=address)
