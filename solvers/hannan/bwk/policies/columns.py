"""From a request's raw features to the columns of a regression: a constant, then each feature, then each category.

Numbers are only shifted. Their scale goes into the prior instead, so that it can change while the sums stay true.
"""

import math

from hannan.model.arrays import Floats
from hannan.model.bwk.features import CATEGORY
from hannan.runtime.jit import inlined, subroutine

# The rows of `columns`. LOW, HIGH and MEAN are measured from ORIGIN. PER_UNIT is one over the standard deviation, or 0
# for a column that has never varied, and OWNER is the feature that the column belongs to. WILD is the recent share of
# values far outside the range. The rows from FIRST have the first values, in order of size.
COUNT, ORIGIN, LOW, HIGH, MEAN, SQUARES, PER_UNIT, OWNER, WILD, FIRST = range(10)
_SETTLED = 9  # values, before which a feature counts as not known, since any of them may be wild
ROWS = FIRST + _SETTLED

_REACH = 3.0  # a value is wild if it lies more than this many times the range so far beyond it
_COMMON = 0.05  # the share of wild values at which they are believed, and stretch the range
_RECENT = 200  # values, over which that share is taken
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
            if columns[COUNT, j] < _SETTLED:
                _settle(columns, j, value)
            else:
                _tally(columns, j, value - columns[ORIGIN, j])


@subroutine
def _settle(columns: Floats, j: int, value: float) -> None:
    """The origin is the median of the first values, and the range starts from their quartiles."""
    first, count = columns[FIRST:, j], int(columns[COUNT, j])
    for place in range(count):
        first[place], value = min(first[place], value), max(first[place], value)
    first[count], columns[COUNT, j] = value, count + 1
    if count + 1 == _SETTLED:
        origin, low, high = first[_SETTLED // 2], first[_SETTLED // 4], first[-1 - _SETTLED // 4]
        columns[ORIGIN, j], columns[OWNER, j] = origin, j - 1
        columns[LOW, j], columns[HIGH, j] = low - origin, high - origin
        columns[SQUARES, j] = _SETTLED * (high - low) ** 2 / 2


@inlined
def _tally(columns: Floats, j: int, value: float) -> None:
    low, high, count = columns[LOW, j], columns[HIGH, j], columns[COUNT, j] + 1
    if high > low and value != 0:  # a sparse feature is judged by its other values
        near = max(low - _REACH * (high - low), min(value, high + _REACH * (high - low)))
        columns[WILD, j] += ((near != value) - columns[WILD, j]) * (1 / _RECENT)
        value = near if near == value or columns[WILD, j] > _COMMON else max(low, min(value, high))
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
