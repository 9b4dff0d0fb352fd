import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hannan.errors import Cancelled
from hannan.optimize.highs import LinearProgram, Method
from hannan.runtime.driver import Driver


def packing(driver, size, seed=0):
    matrix = np.random.default_rng(seed).random((size, size))
    program = LinearProgram(driver)
    program.add_columns(-np.ones(size))
    program.add_rows(-np.inf, 1, matrix)
    return program, matrix


@pytest.mark.parametrize("method", Method)
def test_solutions_and_duals_certify_each_other_on_several_threads(method):
    def solve(seed):
        program, matrix = packing(Driver(), 30, seed)
        x, duals, value = program.solve(method)
        assert (matrix @ x).max() == pytest.approx(1)
        assert (-duals @ matrix).min() == pytest.approx(1)
        assert duals.sum() == pytest.approx(value) == -x.sum()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(solve, range(6)))


def test_a_program_grows_and_is_solved_again():
    program = LinearProgram(Driver())
    program.add_rows([1], [1])
    program.add_columns([3], np.ones((1, 1)))
    assert program.solve().value == 3
    program.add_columns([2], np.ones((1, 1)))
    assert program.solve(Method.PRIMAL).value == 2
    program.set_costs(np.array([1.0, 2.0]))
    assert program.solve().value == 1
    program.add_rows(2, np.inf, np.ones((1, 2)))
    assert program.solve() is None


@pytest.mark.parametrize("method", Method)
@pytest.mark.parametrize("error", [Cancelled, KeyboardInterrupt])
def test_a_long_solve_is_interrupted(method, error):
    cancel = threading.Event()
    reports = []

    def stop_once_running(progress):
        reports.append(progress)
        if len(reports) == 2 and error is KeyboardInterrupt:
            raise error
        if len(reports) == 2:
            cancel.set()

    program, _ = packing(Driver(progress=stop_once_running, cancel=cancel), 900)
    with pytest.raises(error):
        program.solve(method)


def test_the_time_limit_leaves_no_solution():
    assert packing(Driver(time_limit=1e-9), 5)[0].solve() is None
