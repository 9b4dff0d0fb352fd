"""Noticing that a series has moved, from moving sums of its prediction errors (a self-normalised MOSUM test).

All arms add to the same sums, each measured against its own mean. A sum is judged against the greater of the variance
expected and the squares seen, so neither a rare event nor one vast outlier raises an alarm.
"""

import math

from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined

WINDOWS = 6  # of 16, 64, … observations
ERRORS, SQUARES, VARIANCES, SLACK = range(4)  # the rows of a series' sums, which have a column for each window
_ALARM = 20.0  # squared standard errors


@inlined
def add_error(sums: Floats, error: float, variance: float, slack: float, in_flight: float) -> float:
    """Take in an observation. Returns the length of the shortest window that shows a change, or 0.

    `slack` is the doubt about the mean that predicted it, and `in_flight` what rewards on their way may account for.
    """
    alarm, length = 0.0, 16.0
    for w in range(WINDOWS):
        kept = 1 - 1 / length
        sums[ERRORS, w] = kept * sums[ERRORS, w] + error
        sums[SQUARES, w] = kept * kept * sums[SQUARES, w] + error * error
        sums[VARIANCES, w] = kept * kept * sums[VARIANCES, w] + variance
        sums[SLACK, w] = kept * sums[SLACK, w] + slack
        excess = math.fabs(sums[ERRORS, w]) - sums[SLACK, w] - in_flight
        if alarm == 0 and excess > 0 and excess * excess > _ALARM * max(sums[SQUARES, w], sums[VARIANCES, w]):
            alarm = length
        length *= 4
    return alarm


@inlined
def amend_error(sums: Floats, change: float) -> None:
    """An earlier observation has turned out greater by this much."""
    for w in range(WINDOWS):
        sums[ERRORS, w] += change
        sums[SQUARES, w] += change * change
