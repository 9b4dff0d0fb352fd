"""Judging an awkward call by brute force, and by the plain program's answer. It shares no code with Hannan."""

import functools

import numpy as np
from scipy.special import entr

from benchmarks.plain import by_clarabel, by_highs, full_lp, minimax_strategy

GAP = 1e-5  # of an ordinary difference; Hannan aims at a tenth of this, by a sample
EXACT = 1e-13  # the gap at which a rival's answer is an exact equilibrium, and so refutes any worse optimum
CLOSE = 1e-5


class Referee:
    def __init__(self, call):
        self.call, self.matrix = call, full_lp(call.costs, "ce" if call.concept == "ce" else "cce")
        self.scales = [
            _scale(own, plain, i) for i, (own, plain) in enumerate(zip(call.costs, call.ordinary, strict=True))
        ]
        self.selects = ("best", "worst") if call.select == "bounds" else (call.select,)

    def rival(self, method, time_limit):
        """The plain program's answer for each selection; None unless it has them all."""
        answers = [self._rival(select, method, time_limit) for select in self.selects]
        return None if any(answer is None for answer in answers) else [_normalised(answer) for answer in answers]

    def fault(self, result, rivals):
        """What is wrong with Hannan's result, if anything."""
        if result.status != "converged":
            return f"ended in {result.status}"
        if disagreed := [check for check in result.checks if check.verdict == "disagreed"]:
            return f"a cross-check disagreed: {disagreed[0].detail}"
        for k, joint in enumerate(_joints(result)):
            if not (joint.min() >= 0 and abs(joint.sum() - 1) < 1e-9 and self._gap(joint) <= GAP):
                return f"converged at a gap of {self._gap(joint):.2g} ordinary differences"
            if rivals and self._gap(rivals[k], 0) <= EXACT and self._lead(k, rivals[k], joint) > CLOSE:
                return f"an exact equilibrium is better by {self._lead(k, rivals[k], joint):.2g}"
        return None

    def agrees(self, result, rivals):
        """Whether the plain program gave equilibria that are as good as Hannan's, and no better."""
        return all(
            self._gap(rival) <= GAP and abs(self._lead(k, rival, joint)) <= CLOSE
            for k, (rival, joint) in enumerate(zip(rivals, _joints(result), strict=True))
        )

    def _rival(self, select, method, time_limit):
        costs = self.call.costs
        if self.call.concept == "nash":
            strategies = [minimax_strategy(own, select, method, time_limit) for own in (costs[0], costs[1].T)]
            return None if any(each is None for each in strategies) else np.outer(*strategies).ravel()
        if select in ("gini", "entropy"):
            return by_clarabel(self.matrix, select, time_limit)
        sign = {"any": 0, "best": 1, "worst": -1}[select]
        return by_highs(self.matrix, sign * costs.sum(axis=0).ravel(), method, time_limit)

    def _gap(self, joint, rounding=1e-13):
        """The greatest gain in ordinary differences, beyond what rounding may cost in its own terms."""
        gains, shape = self.matrix @ joint - rounding * (abs(self.matrix) @ joint), self.call.costs.shape[1:]
        rows = np.split(gains[:-1], np.cumsum([n * n if self.call.concept == "ce" else n for n in shape])[:-1])
        return max(
            own.reshape(-1, n).max(axis=1).sum() / scale for own, n, scale in zip(rows, shape, self.scales, strict=True)
        )

    def _lead(self, k, rival, joint):
        """How much better the rival's objective is, relative to its size."""
        select, totals = self.selects[k], self.call.costs.sum(axis=0).ravel()
        if select in ("gini", "entropy"):
            theirs, ours = (1 - p @ p if select == "gini" else entr(p).sum() for p in (rival, joint))
            return (theirs - ours) / max(ours, 1)
        sign = {"any": 0, "best": 1, "worst": -1}[select]
        return sign * (joint - rival) @ totals / (abs(joint @ totals) + sum(self.scales))


def _joints(result):
    ends = (result.at_lowest, result.at_highest) if hasattr(result, "at_lowest") else (result,)
    return [
        functools.reduce(np.outer, end.marginals()).ravel() if end.concept == "nash" else end.joint().ravel()
        for end in ends
    ]


def _normalised(weights):
    return np.maximum(weights, 0) / np.maximum(weights, 0).sum()


def _scale(costs, ordinary, player):
    """The median change from switching action, before any penalty was put in.

    Where penalties have left fewer than three different costs, nothing shows what was ordinary, and they count too.
    """
    costs = ordinary if len(np.unique(costs[costs == ordinary])) > 2 else costs
    changes = np.abs([costs - costs.take([a], axis=player) for a in range(min(costs.shape[player], 60))])
    real = changes[changes > 1e-14 * np.abs(costs).max()]
    return np.median(real) if len(real) else max(np.abs(costs).max(), 1)
