import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hannan.errors import Cancelled
from hannan.optimize.highs import Nonzeros, solve_lp
from hannan.runtime.driver import Driver


def packing(driver, size, seed=0, primal=False):
    matrix = np.random.default_rng(seed).random((size, size))
    entries, ones = Nonzeros(*np.nonzero(matrix), matrix.ravel()), np.ones(size)
    return solve_lp(-ones, entries, -np.inf * ones, ones, 0 * ones, driver, primal), matrix


@pytest.mark.parametrize("primal", [False, True])
@pytest.mark.parametrize(("size", "seconds"), [(30, 1), (150, 0.005)])
def test_solutions_and_duals_certify_each_other_on_several_threads(primal, size, seconds, monkeypatch):
    monkeypatch.setattr("hannan.optimize.highs._STRETCH_SECONDS", seconds)

    def solve(seed):
        (x, duals), matrix = packing(Driver(), size, seed, primal)
        assert (matrix @ x).max() == pytest.approx(1)
        assert (-duals @ matrix).min() == pytest.approx(1)
        assert duals.sum() == pytest.approx(-x.sum())

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(solve, range(6)))


@pytest.mark.parametrize("primal", [False, True])
@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_a_long_solve_is_interrupted(primal, error):
    cancel = threading.Event()
    reports = []

    def stop_once_running(progress):
        reports.append(progress)
        if len(reports) == 2 and error is KeyboardInterrupt:
            raise error
        if len(reports) == 2:
            cancel.set()

    with pytest.raises(error):
        packing(Driver(progress=stop_once_running, cancel=cancel), 900, primal=primal)


def test_the_time_limit_leaves_no_solution():
    assert packing(Driver(time_limit=1e-9), 5)[0] is None
