"""From a request's raw features to the columns of a regression: a constant, then each feature, then each category.

Numbers are only shifted. Their scale goes into the prior instead, so that it can change while the sums stay true.
"""

import math

from hannan.model.arrays import Floats
from hannan.model.bwk.features import CATEGORY
from hannan.runtime.jit import inlined

# The rows of `columns`. LOW, HIGH and MEAN are measured from ORIGIN, the first value seen. PER_UNIT is one over the
# standard deviation, or 0 for a column that has never varied, and OWNER is the feature that the column belongs to.
COUNT, ORIGIN, LOW, HIGH, MEAN, SQUARES, PER_UNIT, OWNER = range(8)
ROWS = 8

_REACH = 3.0  # a value may lie this many times the range so far beyond it, so that one wild value spoils nothing
_SETTLED = 5  # values, before which the range says too little
_VAST = 1e100  # sums of squares stay finite


@inlined
def admit(columns: Floats, request: Floats) -> None:
    """Take a new request into account."""
    for k in range(len(request)):
        value, j = request[k], k + 1
        if value >= CATEGORY:
            j = len(request) + int(value / CATEGORY)
            columns[PER_UNIT, j], columns[OWNER, j] = 1.0, k
        elif not math.isnan(value):
            value = max(-_VAST, min(value, _VAST))
            if columns[COUNT, j] == 0:
                columns[ORIGIN, j], columns[OWNER, j] = value, k
            value -= columns[ORIGIN, j]
            low, high, count = columns[LOW, j], columns[HIGH, j], columns[COUNT, j] + 1
            if count > _SETTLED and high > low:
                value = max(low - _REACH * (high - low), min(value, high + _REACH * (high - low)))
            columns[LOW, j], columns[HIGH, j], columns[COUNT, j] = min(low, value), max(high, value), count
            step = value - columns[MEAN, j]
            columns[MEAN, j] += step / count
            columns[SQUARES, j] += step * (value - columns[MEAN, j])
            if columns[SQUARES, j] > count / _VAST**2:
                columns[PER_UNIT, j] = math.sqrt(count / columns[SQUARES, j])


@inlined
def expand(columns: Floats, request: Floats, x: Floats) -> None:
    """Fill `x` from a request that has been admitted. A number that is not known counts as the mean."""
    x[0] = 1.0
    for j in range(len(request) + 1, len(x)):
        x[j] = 0.0
    for k in range(len(request)):
        value, j = request[k], k + 1
        if value < CATEGORY:
            x[j] = max(columns[LOW, j], min(value - columns[ORIGIN, j], columns[HIGH, j]))
        else:
            x[j] = columns[MEAN, j]
            if value >= CATEGORY:
                x[len(request) + int(value / CATEGORY)] = 1.0
