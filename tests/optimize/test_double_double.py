"""Double-double arithmetic and its factorisation, against exact fractions."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import hilbert

from hannan.optimize import cholesky
from hannan.optimize.double_double import DoubleDouble, multiply_add, rescaled, weighted_rows
from hannan.runtime.driver import Driver

exact = np.vectorize(lambda pair: Fraction(pair.real) + Fraction(pair.imag), [object])


def assert_close(found, expected, size, digits=30):
    assert np.all(abs(exact(found) - expected) <= size * Fraction(1, 10**digits))


def test_each_operation_keeps_thirty_digits():
    random = np.random.default_rng(0)
    floats = random.standard_normal((3, 200)) * 10.0 ** random.integers(-9, 9, (3, 200))
    first, second = (DoubleDouble(row) / 3.0 for row in floats[:2])
    a, b, c = exact(first.pairs), exact(second.pairs), exact(floats[2])
    assert_close(first.pairs, exact(floats[0]) / 3, abs(a))
    assert_close((first + second).pairs, a + b, abs(a) + abs(b))
    assert_close((floats[2] - second).pairs, c - b, abs(c) + abs(b))
    assert_close((first * second).pairs, a * b, abs(a * b))
    assert_close((first / second).pairs, a / b, abs(a / b))
    assert_close(first.sum().pairs, a.sum(), abs(a).sum())
    assert_close(weighted_rows(first, floats.T).pairs, a @ exact(floats.T), abs(a) @ abs(exact(floats.T)))
    assert_close(rescaled(floats[2], 0.1, 0.3, True), (c - Fraction(0.1)) * Fraction(0.3), abs(c) + 1)
    assert_close(
        np.array(multiply_add(complex(first.pairs[0]), second.pairs[0], 0.1)),
        a[0] + b[0] * Fraction(0.1),
        abs(a[0]) + abs(b[0]),
    )


@pytest.mark.parametrize("panel", [3, 48])
def test_the_factorisation_solves_what_float64_cannot(panel, monkeypatch):
    monkeypatch.setattr(cholesky, "_PANEL", panel)
    matrix = DoubleDouble(np.ones(225)) / np.round(1 / hilbert(15).ravel())
    sums = DoubleDouble(np.concatenate([matrix[15 * k : 15 * k + 15].sum().pairs for k in range(15)]))
    solve = cholesky.factorise(matrix.pairs.reshape(15, 15), Driver(), "")
    assert np.asarray(solve(sums)) == pytest.approx(np.ones(15), abs=1e-8)
