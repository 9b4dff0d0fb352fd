"""The equilibrium programs as anyone would write them, for HiGHS and Clarabel. They share no code with Hannan.

A matrix's rows must each come to at most 0, but for the last, which sums the probabilities.
"""

import highspy
import numpy as np
from scipy import sparse

METHODS = ("ipm", "simplex")


def full_lp(costs, concept):
    """A row for each deviation, and a column for each profile."""
    blocks, size = [], costs[0].size
    for player, own in enumerate(costs):
        actions = own.shape[player]
        gains = np.stack([(own - own.take([a], axis=player)).ravel() for a in range(actions)], axis=1)
        first = np.indices(own.shape)[player].reshape(-1, 1) * actions * (concept == "ce")
        rows = (first + np.arange(actions)).ravel()
        blocks.append(sparse.csc_array((gains.ravel(), rows, actions * np.arange(size + 1))))
    matrix = sparse.vstack([*blocks, sparse.csc_array(np.ones((1, size)))], format="csc")
    matrix.eliminate_zeros()
    return matrix


def by_highs(matrix, objective, method, time_limit):
    """The point of least objective, or None if the time limit came first."""
    rows, columns = matrix.shape
    highs = highspy.Highs()
    for name, value in (("output_flag", False), ("solver", method), ("time_limit", time_limit)):
        highs.setOptionValue(name, value)
    highs.addRows(rows, np.append(np.full(rows - 1, -np.inf), 1), np.append(np.zeros(rows - 1), 1), 0, [], [], [])
    bounds = np.zeros(columns), np.full(columns, np.inf)
    highs.addCols(columns, objective, *bounds, matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
    highs.run()
    optimal = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return np.array(highs.getSolution().col_value) if optimal else None


def by_clarabel(matrix, select, time_limit):
    """The point of greatest Gini impurity or entropy, or None."""
    import clarabel

    rows, size = matrix.shape
    matrix, one = matrix.tocsr(), sparse.eye_array(size)
    stacked, limits = sparse.vstack([matrix[[-1]], matrix[:-1], -one]), np.eye(1, rows + size).ravel()
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(rows - 1 + size)]
    square, linear = size * one, np.zeros(size)
    if select == "entropy":  # each (t, p, 1) in the exponential cone has t ≤ −p·ln p
        cone = [sparse.kron(one, -np.eye(3)[:, [k]]) for k in (1, 0)]
        stacked, limits = sparse.block_array([[stacked, None], cone]), np.append(limits, np.tile([0, 0, 1], size))
        cones += [clarabel.ExponentialConeT()] * size
        square, linear = sparse.csc_array((2 * size, 2 * size)), np.append(linear, -np.ones(size))
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.time_limit = False, time_limit
    square, stacked = sparse.csc_matrix(square), sparse.csc_matrix(stacked)
    solution = clarabel.DefaultSolver(square, linear, stacked, limits, cones, settings).solve()
    return np.array(solution.x[:size]) if solution.status == clarabel.SolverStatus.Solved else None


def minimax_strategy(costs, select, method, time_limit):
    """The row player's, in a zero-sum game: any, or the most spread-out. None if there is no answer."""
    rows, columns = costs.shape
    matrix = np.block([[costs.T, np.tile([-1, 1], (columns, 1))], [np.ones(rows), 0, 0]])
    found = by_highs(sparse.csc_array(matrix), np.append(np.zeros(rows), [1, -1]), method, time_limit)
    if found is None or select not in ("gini", "entropy"):
        return None if found is None else found[:rows]
    optimal = np.vstack([costs.T - (found[:rows] @ costs).max(), np.ones(rows)])
    return by_clarabel(sparse.csc_array(optimal), select, time_limit)
