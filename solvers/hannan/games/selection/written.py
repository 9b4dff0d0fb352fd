"""A restricted LP written out in full, for the solvers that need its matrix."""

import numpy as np

from hannan.core.driver import Driver
from hannan.core.lp import LinearProgram, Method, Sparse
from hannan.core.memory import require_memory
from hannan.games.selection.master import Layout, Master, read_columns
from hannan.games.selection.pivoting import Problem
from hannan.games.selection.simplex import STAGE, Vertex


def as_sparse(layout: Layout, master: Master) -> Sparse:
    width, height = master.own.shape[1], int(layout.sizes.sum())
    require_memory(80 * width * height, "game", "its linear program")
    starts, entries = np.empty((width, len(layout.sizes)), np.int64), np.empty((width, height))
    read_columns(layout, master, np.arange(width), starts, entries)
    rows = starts.repeat(layout.sizes, axis=1) + np.concatenate([np.arange(size) for size in layout.sizes])
    used = entries != 0
    return Sparse(np.append(0, used.sum(axis=1).cumsum()), rows[used], entries[used])


def solve_with_highs(layout: Layout, master: Master, problem: Problem, driver: Driver) -> Vertex | None:
    """The same LP by HiGHS, for when the compiled method loses its accuracy."""
    columns = as_sparse(layout, master)
    lower = np.full(len(problem.limits), -np.inf)
    lower[layout.first_row[-1]] = 1
    for method in (Method.DUAL, Method.INTERIOR):
        program = LinearProgram(driver, STAGE, 1e-10)
        program.add_rows(lower, problem.limits)
        program.add_columns(problem.costs, columns)
        if solution := program.solve(method):
            support = np.flatnonzero(solution.x > 0)
            return Vertex(support, solution.x[support], np.maximum(-solution.duals, 0), True)
    return None
