"""The confidence bounds that `ucb` and `primal-dual` share."""

import math

from hannan.bwk.policies.board import Board
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined

FAILURE_CHANCE = 0.05  # δ


def confidence_level(board: Board) -> float:
    """γ = ln(KTd/δ), where time counts among the resources."""
    return math.log(board.maxima.size * float(board.horizon[0]) / FAILURE_CHANCE)


@inlined
def bound(board: Board, level: float, arm: int, table: Floats) -> None:
    """Put an upper bound on the arm's reward, and a lower one on each consumption, in its column of `table`."""
    slack = level / max(board.pulls[arm], 1.0)
    for j in range(len(table)):
        mean = board.sums[arm, j] / max(board.pulls[arm], 1.0)
        radius = math.sqrt(slack * abs(mean)) + slack
        table[j, arm] = max(mean - radius, 0.0) if j else min(mean + radius, max(board.maxima[arm, 0], mean))
