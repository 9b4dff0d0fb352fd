"""Brute-force references that share no code with Hannan. Arrays hold costs, with shape (N, n1, …, nN)."""

import numpy as np
from scipy.optimize import linprog


def deviation_rows(costs, player, concept):
    """Each row, times a flat joint, is the gain of one deviation. For a CE, row (told, played)."""
    own = costs[player]
    actions = own.shape[player]
    rows = np.stack([(own - np.take(own, [a], axis=player)).ravel() for a in range(actions)])
    if concept == "cce":
        return rows
    told = np.indices(own.shape)[player].ravel()
    return np.stack([rows * (told == b) for b in range(actions)])


def gains(costs, joint, concept="cce"):
    """Each player's gain from its best deviation."""
    best = [(deviation_rows(costs, i, concept) @ joint.ravel()).max(axis=-1).sum() for i in range(len(costs))]
    return np.maximum(best, 0)


def extremes(costs, quantity, concept="cce"):
    """The least and greatest mean of a quantity over exact equilibria."""
    size = quantity.size
    rows = np.vstack([deviation_rows(costs, i, concept).reshape(-1, size) for i in range(len(costs))])
    rows = rows / np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-300)
    unit = np.ptp(quantity) or 1
    centred = (quantity.ravel() - quantity.min()) / unit
    solutions = [linprog(sign * centred, rows, np.zeros(len(rows)), np.ones((1, size)), [1]) for sign in (1, -1)]
    return tuple(float(solution.x @ quantity.ravel()) for solution in solutions)


def ordinary_differences(costs):
    """Each player's median non-zero change from switching action, or infinity if it has none."""
    changes = [np.abs(deviation_rows(costs, i, "cce")) for i in range(len(costs))]
    return np.array([np.median(change[change > 0]) if change.any() else np.inf for change in changes])
