"""Ways to knock out one method, so that the next has to answer."""

import numpy as np

from hannan.games.nash import spread as strategies
from hannan.games.selection import dual_ascent as lbfgs
from hannan.games.selection import pivoting
from hannan.games.selection import spread as selecting
from hannan.optimize import cholesky, interior_point


def cut_ascent_short(monkeypatch):
    for module in (selecting, strategies):
        monkeypatch.setattr(module, "ascend", lambda problem, aim, _, most: lbfgs.ascend(problem, aim, 1, most))


def stall_simplex(monkeypatch):
    monkeypatch.setattr(pivoting, "advance", lambda *arguments: pivoting.STUCK)


def break_float64(monkeypatch):
    def factorise(matrix, *others):
        return None if matrix.dtype == np.float64 else cholesky.factorise(matrix, *others)

    monkeypatch.setattr(interior_point, "factorise", factorise)


def break_interior_point(monkeypatch):
    for module in (interior_point, interior_point.lu):
        monkeypatch.setattr(module, "factorise", lambda *arguments: None)
