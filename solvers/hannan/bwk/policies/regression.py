"""A Bayesian ridge regression for each arm, of some outputs on a request's columns, in a world that may drift.

    y = level + β·(x − centre) + noise,    β ~ N(scale × pooled, scale² × spread)

`scale` is the arm's standard deviation of y over the column's. `pooled` and `spread` are shared by the arms, and are
fitted to them by MacKay's (1992) updates, with a spread for each feature, so that one which predicts nothing is shrunk
away. A fit is a Gauss–Seidel sweep over the normal equations from the last solution, which needs no inverse and minds
no copied column. Its variances are those of each coordinate alone.

Several such regressions, the filters, forget at different rates. They are averaged by their recent prediction losses,
and a slow one that falls far behind starts again from the leader. A filter's prior is centred on the next slower
one's fit, so it need learn only what has changed.
"""

import math
from typing import NamedTuple

import numpy as np

from hannan.bwk.policies.board import Arena
from hannan.bwk.policies.columns import OWNER, PER_UNIT
from hannan.model.arrays import Floats
from hannan.runtime.jit import inlined, outlined, subroutine

_FORGETTING = 0.0, 1 / 15_000, 1 / 2500, 1 / 250  # each filter's rate, an observation
FILTERS = len(_FORGETTING)
_MOST_EXCESS = 1.0  # the log loss that one observation may add to a filter's deficit
_MOST_DEFICIT = 9.0  # at which a filter starts again
_SHARPNESS = 1.3  # of the filters' weights, which are exp(−this × deficit)
_NEGLIGIBLE = 0.02  # a filter's weight

# Priors, each as so many observations or degrees of freedom.
_LEAN_ON_SLOWER = 3.0  # of a filter's level
_LEAN_ON_ARMS = 0.4  # of the slowest one's, where arms differ by as much as the noise
_LEAN_OF_NOISE = 2.5  # on the variance over all arms
_LEAN_ON_FEATURES = 12.0  # of one feature's spread, on that of all
_LEAN_ON_GUESS = 1.4  # of that, on a guess at the share of the variance that features explain:
_OWN_SHARE, _POOLED_SHARE = 0.075, 0.025  # by an arm's own slopes, and by the pooled ones
_LEAST_NOISE = 0.05  # as a share of that of all arms

_RANGED = 30  # an arm's observations, after which its forecasts are kept within their range
_QUEUE = 16  # an arm's observations wait to be added to its moments together, which saves time, and writes to a store
_QUEUED_SHARE = 0.05  # of those that it has, at the most
_GROWTH = 0.03  # all arms are fitted again when the observations have grown by this share,
_LONGEST_WAIT = 50  # or by this many more than the columns
_TESTED = 5000  # the latest observations, over which the features are judged

SLOPES, VARIANCES, CENTRES = range(3)  # of `fits`. Column 0 has the intercept, and the level's variance and mean
POOLED, SPREAD, POOLED_SPREAD = range(3)  # of `priors`
LOW, HIGH, ERRORS, DEVIATIONS, NOISE = range(5)  # of `outputs`
QUEUED, FADED_AT, SEEN = range(3)  # of `arms`
DEFICIT, WEIGHT, SINCE = range(3)  # of `filters`
MEAN, VARIANCE, RESIDUAL, BETWEEN = range(4)  # of `overall`
CLOCK, ADDED, DUE, LEADER, GAIN, GAIN_SQUARES = range(6)  # of `counts`
_SUM, _SQUARES, _FREEDOM, _CURVATURE, _GROUP_SQUARES, _GROUP_FREEDOM, _LINE = range(7)  # of `scratch`


class Regression(NamedTuple):
    """Whatever has columns has them last, so that more can be added."""

    moments: Floats  # [arm, filter]: the sums of each y, each y² and each column, times each column
    queue: Floats  # [arm]: rows of y, y² and x
    fits: Floats  # [arm, filter, output]
    priors: Floats  # [filter, output]
    outputs: Floats  # [arm, output]: its range, the squared errors with and without features, and the noise
    arms: Floats
    filters: Floats
    overall: Floats  # [output], over all arms
    counts: Floats  # the CLOCK counts live observations, and ADDED past ones too
    scratch: Floats  # [output]
    predicted: Floats  # scratch: [output], by each filter and then by their average


def new_regression(new: Arena, arms: int, outputs: int, columns: int) -> Regression:
    rows = 2 * outputs + columns
    sums = new(arms, FILTERS, rows, columns), new(arms, _QUEUE, rows)
    fitted = new(arms, FILTERS, outputs, 3, columns), new(FILTERS, outputs, 3, columns), new(arms, outputs, 5)
    scratch = np.zeros((outputs, 7, columns)), np.zeros((outputs, FILTERS + 2))
    return Regression(*sums, *fitted, new(arms, 3), new(3, FILTERS), new(outputs, 4), new(6), *scratch)


@inlined
def estimate(model: Regression, arm: int, output: int, x: Floats) -> tuple[float, float]:
    """The mean of the output for this request, and the variance of that estimate."""
    fits, leader, mean = model.fits, int(model.counts[LEADER]), 0.0
    for f in range(FILTERS):
        if model.filters[WEIGHT, f] > 0:
            mean += model.filters[WEIGHT, f] * _dot(fits[arm, f, output, SLOPES], x)
    variances, centres = fits[arm, leader, output, VARIANCES], fits[arm, leader, output, CENTRES]
    variance = variances[0]
    for j in range(len(x) - 1):
        variance += variances[j + 1] * (x[j + 1] - centres[j + 1]) ** 2
    return _in_range(model, arm, output, mean), variance


@inlined
def observations(model: Regression, arm: int) -> float:
    """How many the arm's latest fit is worth, by the leading filter."""
    doubt = model.fits[arm, int(model.counts[LEADER]), 0, VARIANCES, 0]
    return float(model.outputs[arm, 0, NOISE] / doubt) if doubt > 0 else 1.0


@inlined
def usefulness(model: Regression) -> float:
    """By how many standard errors the features have lately predicted better than each arm's mean."""
    return float(model.counts[GAIN] / math.sqrt(model.counts[GAIN_SQUARES] + 1))


@outlined
def add(model: Regression, columns: Floats, arm: int, x: Floats, y: Floats, is_live: bool) -> None:
    """Take in an observation. Past ones may come in any order, and so cannot show a change."""
    outputs, own = len(y), model.arms[arm]
    if own[SEEN] > 0:
        _score(model, columns, arm, x, y, math.nan, is_live)
    row = model.queue[arm, int(own[QUEUED])]
    for i in range(outputs):
        row[i], row[outputs + i] = y[i], y[i] ** 2
        _widen(model, arm, i, y[i])
    for j in range(len(x)):
        row[2 * outputs + j] = x[j]
    own[QUEUED] += 1
    own[SEEN] += 1
    model.counts[CLOCK] += is_live
    model.counts[ADDED] += 1
    leader = int(model.counts[LEADER])
    count = _kept(model, arm, leader) * model.moments[arm, leader, 2 * outputs, 0]
    if own[QUEUED] >= min(_QUEUE, _QUEUED_SHARE * count):
        _empty_queue(model, arm)
        for f in range(FILTERS):
            _fit(model, columns, arm, f)


@outlined
def revise(model: Regression, columns: Floats, arm: int, x: Floats, y: Floats, before: float, age: float) -> None:
    """The only output of an observation, which `age` others have followed, has gone from `before` to `y`."""
    _score(model, columns, arm, x, y, before, True)
    _widen(model, arm, 0, y[0])
    then = model.counts[CLOCK] - age
    if model.arms[arm, QUEUED] > 0 and then >= model.arms[arm, FADED_AT]:  # it may be among them
        _empty_queue(model, arm)
    for f in range(FILTERS):
        if then >= model.filters[SINCE, f] or model.filters[SINCE, f] <= 0:
            weight = math.exp(min(then - model.arms[arm, FADED_AT], 0.0) * _FORGETTING[f])
            for j in range(len(x)):
                model.moments[arm, f, 0, j] += weight * (y[0] - before) * x[j]
            model.moments[arm, f, 1, 0] += weight * (y[0] ** 2 - before**2)
    model.counts[ADDED] += 1


@inlined
def is_due(model: Regression) -> bool:
    """Whether it is time for a `review`."""
    return bool(len(model.overall) and model.counts[ADDED] >= model.counts[DUE])


@inlined
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for j in range(len(first)):
        total += first[j] * second[j]
    return total


@inlined
def _kept(model: Regression, arm: int, f: int) -> float:
    """What the arm's moments now count for. They fade only when they are next added to."""
    return math.exp((model.arms[arm, FADED_AT] - model.counts[CLOCK]) * _FORGETTING[f])


@inlined
def _widen(model: Regression, arm: int, output: int, value: float) -> None:
    own, is_first = model.outputs[arm, output], model.arms[arm, SEEN] == 0
    own[LOW], own[HIGH] = (value, value) if is_first else (min(own[LOW], value), max(own[HIGH], value))


@inlined
def _in_range(model: Regression, arm: int, output: int, value: float) -> float:
    if model.arms[arm, SEEN] <= _RANGED:
        return value
    return float(max(model.outputs[arm, output, LOW], min(value, model.outputs[arm, output, HIGH])))


@inlined
def _loss(prediction: float, value: float, before: float) -> float:
    return (value - prediction) ** 2 - (0.0 if math.isnan(before) else (before - prediction) ** 2)


@subroutine
def _score(model: Regression, columns: Floats, arm: int, x: Floats, y: Floats, before: float, is_live: bool) -> None:
    """Judge the filters, and the features, by how they would have predicted this observation."""
    filters, gain = model.filters, 0.0
    for i in range(len(y)):
        own, predicted, average, level = model.outputs[arm, i], model.predicted[i], 0.0, 0.0
        for f in range(FILTERS):
            predicted[f] = _dot(model.fits[arm, f, i, SLOPES], x)
            average += filters[WEIGHT, f] * predicted[f]
            level += filters[WEIGHT, f] * model.fits[arm, f, i, CENTRES, 0]
        predicted[FILTERS] = _in_range(model, arm, i, average)
        error, deviation = _loss(predicted[FILTERS], y[i], before), _loss(_in_range(model, arm, i, level), y[i], before)
        kept = 1 - 1 / min(2 + model.arms[arm, SEEN] / 2, 500.0) if math.isnan(before) else 1.0
        own[ERRORS], own[DEVIATIONS] = kept * own[ERRORS] + error, kept * own[DEVIATIONS] + deviation
        if own[NOISE] > 0:
            gain += (deviation - error) / own[NOISE]
            for f in range(FILTERS if is_live else 0):
                excess = (_loss(_in_range(model, arm, i, predicted[f]), y[i], before) - error) / (2 * own[NOISE])
                filters[DEFICIT, f] += max(-_MOST_EXCESS, min(excess, _MOST_EXCESS))
    gain = max(-10.0, min(gain, 10.0))
    model.counts[GAIN] = (1 - 1 / _TESTED) * model.counts[GAIN] + gain
    model.counts[GAIN_SQUARES] = (1 - 1 / _TESTED) ** 2 * model.counts[GAIN_SQUARES] + gain**2
    _weigh(model)


@subroutine
def _weigh(model: Regression) -> None:
    filters, leader, total = model.filters, 0, 0.0
    for f in range(FILTERS):
        leader = f if filters[DEFICIT, f] < filters[DEFICIT, leader] else leader
    least, model.counts[LEADER] = filters[DEFICIT, leader], leader
    for f in range(FILTERS):
        filters[DEFICIT, f] = min(filters[DEFICIT, f] - least, _MOST_DEFICIT)
        if f < leader and filters[DEFICIT, f] == _MOST_DEFICIT:
            _restart(model, f, leader)
        weight = math.exp(-_SHARPNESS * filters[DEFICIT, f])
        filters[WEIGHT, f] = weight if weight > _NEGLIGIBLE else 0.0
        total += filters[WEIGHT, f]
    for f in range(FILTERS):
        filters[WEIGHT, f] /= total


@subroutine
def _restart(model: Regression, f: int, leader: int) -> None:
    for arm in range(len(model.arms)):
        _empty_queue(model, arm)
        source, target = model.moments[arm, leader], model.moments[arm, f]
        for row in range(len(source)):
            for j in range(source.shape[1]):
                target[row, j] = source[row, j]
        for i in range(model.fits.shape[2]):
            for j in range(source.shape[1]):
                model.fits[arm, f, i, SLOPES, j] = model.fits[arm, leader, i, SLOPES, j]
    model.filters[DEFICIT, f], model.counts[DUE] = 0.0, 0.0
    model.filters[SINCE, f] = max(model.counts[CLOCK] - 1 / _FORGETTING[leader], model.filters[SINCE, leader])


@subroutine
def _empty_queue(model: Regression, arm: int) -> None:
    queue, line, first = model.queue[arm], model.scratch[0, _LINE], 2 * model.fits.shape[2]
    kept = model.predicted[0]
    for f in range(FILTERS):
        kept[f] = max(_kept(model, arm, f), 1e-6)
    for row in range(queue.shape[1]):
        line[:] = 0
        for q in range(int(model.arms[arm, QUEUED])):
            factor, x = queue[q, row], queue[q, first:]
            for j in range(len(line) if factor != 0 else 0):
                line[j] += factor * x[j]
        for f in range(FILTERS):
            sums, factor = model.moments[arm, f, row], kept[f]
            for j in range(len(line)):
                sums[j] = factor * sums[j] + line[j]
    model.arms[arm, QUEUED], model.arms[arm, FADED_AT] = 0, model.counts[CLOCK]


@inlined
def _variance(model: Regression, arm: int, output: int) -> tuple[float, float, float]:
    """By the slowest filter: the arm's count, the output's variance, and the part of that which features leave."""
    moments, outputs, own = model.moments[arm, 0], model.fits.shape[2], model.outputs[arm, output]
    count = moments[2 * outputs, 0]
    mean, square = moments[output, 0] / (count + 1e-300), moments[outputs + output, 0] / (count + 1e-300)
    variance = square - mean**2 if square - mean**2 > 1e-13 * square else 0.0
    unexplained = own[ERRORS] / own[DEVIATIONS] if 0 <= own[ERRORS] < own[DEVIATIONS] else 1.0
    return count, variance, variance * max(unexplained, 1e-3)


@subroutine
def _fit(model: Regression, columns: Floats, arm: int, f: int) -> None:
    """One sweep. It adds to `scratch` what the priors are fitted from."""
    outputs, kept = model.fits.shape[2], _kept(model, arm, f)
    gram = model.moments[arm, f, 2 * outputs :]
    per_count = 1 / gram[0, 0] if gram[0, 0] > 1e-100 else 0.0
    for i in range(outputs):
        cross, fit, prior, sums = model.moments[arm, f, i], model.fits[arm, f, i], model.priors[f, i], model.scratch[i]
        slopes, slower = fit[SLOPES], model.fits[arm, max(f - 1, 0), i, SLOPES]
        seen, variance, residual = _variance(model, arm, i)
        deviation, precision = math.sqrt(variance), kept / (residual + 1e-300)
        slopes[0] = 0.0
        slopes[0] = (cross[0] - _dot(gram[0], slopes)) * per_count
        for j in range(1, len(slopes)):
            scale, centre = deviation * columns[PER_UNIT, j], gram[0, j] * per_count
            step, fit[VARIANCES, j], fit[CENTRES, j] = -slopes[j], 0.0, centre
            if scale > 0 and prior[SPREAD, j] > 0:
                expected = prior[POOLED, j] + (slower[j] / scale if f else 0.0)
                curvature = max(gram[j, j] - gram[0, j] * centre, 0.0) * scale * scale * precision
                gradient = (cross[j] - _dot(gram[j], slopes)) * scale * precision
                doubt = prior[SPREAD, j] / (1 + curvature * prior[SPREAD, j])
                departure = doubt * (gradient + curvature * (slopes[j] / scale - expected))
                step += scale * (expected + departure)
                fit[VARIANCES, j] = doubt * scale * scale
                sums[_SUM, j] += departure
                sums[_SQUARES, j] += departure**2
                sums[_FREEDOM, j] += doubt * curvature
                sums[_CURVATURE, j] += math.sqrt(doubt * curvature)
            slopes[j] += step
            slopes[0] -= step * centre

        # With few observations, the level leans on the slower filter's, and the slowest's on that of all arms.
        noise = (seen * residual + _LEAN_OF_NOISE * model.overall[i, VARIANCE]) / (seen + _LEAN_OF_NOISE)
        model.outputs[arm, i, NOISE] = noise = max(noise, _LEAST_NOISE * model.overall[i, RESIDUAL])
        lean = _LEAN_ON_SLOWER if f else _LEAN_ON_ARMS * noise / (model.overall[i, BETWEEN] + 1e-300) + 1e-9
        count, fit[CENTRES, 0] = kept * gram[0, 0], 1.0
        level, expected = cross[0] * per_count, _dot(slower, fit[CENTRES]) if f else model.overall[i, MEAN]
        fit[CENTRES, 0] = (count * level + lean * expected) / (count + lean)
        slopes[0] += fit[CENTRES, 0] - level
        # A slower filter's level may be out of date, so it lends no confidence, and a neglected arm is tried again.
        fit[VARIANCES, 0] = noise / (count + 0.5 + (0.0 if f else lean))


@outlined
def review(model: Regression, columns: Floats) -> None:
    """Fit every arm again, and the priors to them."""
    outputs, arms, width = model.fits.shape[2], len(model.arms), columns.shape[1]
    for i in range(outputs):
        total, first, second, within, residuals = 1e-300, 0.0, 0.0, 0.0, 0.0
        for arm in range(arms):
            count, variance, residual = _variance(model, arm, i)
            total, within, residuals = total + count, within + count * variance, residuals + count * residual
            first, second = first + model.moments[arm, 0, i, 0], second + model.moments[arm, 0, outputs + i, 0]
        model.overall[i, MEAN], model.overall[i, RESIDUAL] = first / total, residuals / total
        model.overall[i, VARIANCE] = variance = max(second / total - (first / total) ** 2, 0.0)
        model.overall[i, BETWEEN] = max(variance - within / total, variance / 16)
    for f in range(FILTERS):
        model.scratch[:] = 0
        for arm in range(arms):
            _fit(model, columns, arm, f)
        for i in range(outputs):
            _pool(model.priors[f, i], model.scratch[i], columns)
    _weigh(model)
    added = model.counts[ADDED]
    model.counts[DUE] = added + max(min(_GROWTH * added, _LONGEST_WAIT + width), arms / 4)


@subroutine
def _pool(prior: Floats, sums: Floats, columns: Floats) -> None:
    """Move the pooled slopes towards the arms', and fit the spreads of both."""
    for j in range(1, sums.shape[1]):
        pull = prior[SPREAD, j] / prior[POOLED_SPREAD, j] if prior[SPREAD, j] > 0 else 1.0
        prior[POOLED, j] += (sums[_SUM, j] - pull * prior[POOLED, j]) / (sums[_CURVATURE, j] + pull)
        sums[_SUM, j], sums[_CURVATURE, j] = prior[POOLED, j] ** 2, sums[_FREEDOM, j] / (sums[_FREEDOM, j] + pull)
    _spread(prior[SPREAD], sums[_SQUARES], sums[_FREEDOM], sums, columns, _OWN_SHARE)
    _spread(prior[POOLED_SPREAD], sums[_SUM], sums[_CURVATURE], sums, columns, _POOLED_SHARE)


@subroutine
def _spread(spreads: Floats, squares: Floats, freedom: Floats, sums: Floats, columns: Floats, share: float) -> None:
    """Each feature's squared slopes over their degrees of freedom, leaning on the same ratio over all features."""
    group_squares, group_freedom = sums[_GROUP_SQUARES], sums[_GROUP_FREEDOM]
    group_squares[:] = 0
    group_freedom[:] = 0
    for j in range(1, len(spreads)):
        group_squares[int(columns[OWNER, j])] += squares[j]
        group_freedom[int(columns[OWNER, j])] += freedom[j]
    features, all_squares, all_freedom = 0, 0.0, 0.0
    for k in range(len(spreads)):
        features += group_freedom[k] > 0
        all_squares, all_freedom = all_squares + group_squares[k], all_freedom + group_freedom[k]
    usual = (all_squares + _LEAN_ON_GUESS * share / max(features, 1)) / (all_freedom + _LEAN_ON_GUESS)
    for j in range(1, len(spreads)):
        k = int(columns[OWNER, j])
        spreads[j] = min((group_squares[k] + _LEAN_ON_FEATURES * usual) / (group_freedom[k] + _LEAN_ON_FEATURES), 100.0)
