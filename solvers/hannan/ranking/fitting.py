"""Fitting a model of who beats whom to the pairs' records, by empirical Bayes.

    logit P(i beats j) = (s_i − s_j) + Σ over planes (u_i·v_j − v_i·u_j) + e_ij

The strengths s are Bradley and Terry's. Each plane is a cycle of styles that many agents share, as in Balduzzi et al.'s
multidimensional Elo, and the departure e_ij is the pair's own. All are normal about 0, with variances that the records
decide, so a part that they don't call for vanishes. Each round replaces the likelihood by a normal one, as Newton's
method does, and improves a mean-field posterior under that.
"""

import copy
from typing import NamedTuple

import numpy as np

from hannan.model.arrays import Floats
from hannan.runtime.driver import Driver

_ROUNDS, _SETTLED = 40, 2e-3  # the change in a logit at which rounds stop
_USUAL_VARIANCE = 0.5  # of strengths; it counts as much as one agent
_WIDE_VARIANCE = 2.0  # the mean of its exponential tail, which stops unbeaten records from driving it to infinity
_MAX_PLANES, _MAX_PARAMETERS = 4, 4096  # the covariance of all parameters is factorised
_EVIDENCE = 2.0  # nats that a plane must gain
# Noise whose rows have variance 1 has singular values up to about 2, by the semicircle law. A variational fit keeps
# none below about 2.2, so trying one would only cost time.
_NOISE_EDGE = 2.2
_DENSE = 8  # where one pair in so many met, a matrix product is quicker than looking each up
_STEP = 0.8  # agents move at once, and whole steps could swing for ever

# The prior on the departures' standard deviation: half at 0, and half exponential with a mean of 0.7.
_DEPARTURES = np.append(0, np.geomspace(0.01, 5, 31))
_PRIOR = np.append(0.5, -0.5 * np.diff(np.exp(-_DEPARTURES / 0.7)))
_MIDDLES = np.append(0, (_DEPARTURES[1:] + _DEPARTURES[:-1]) / 2)


class Factor(NamedTuple):
    """One number an agent, as a posterior mean and variance."""

    mean: Floats
    variance: Floats

    def divergence(self, prior: float) -> float:
        """Kullback and Leibler's, from a normal prior of this variance."""
        return float(np.sum((self.mean**2 + self.variance) / prior - 1 + np.log(prior / self.variance))) / 2


class Plane(NamedTuple):
    u: Factor
    v: Factor

    @property
    def prior(self) -> float:
        return float(np.mean([part.mean**2 + part.variance for part in self]))


class Fit:
    """Arrays run over the pairs that met, each listed both ways, with `own` in order.

    In the normal likelihood, a pair's record is the logit `seen` with precision `precisions`. `logits` are the pairs'
    own estimates, and `departure` is the standard deviation of e. `chances` is the posterior distribution function
    of that, at `_DEPARTURES`.
    """

    def __init__(self, points: Floats, matches: Floats, dispersion: float) -> None:
        """Agent i took `points[i][j]` of `matches[i][j]` from agent j. Every agent has met another.

        A result varies `dispersion` times as much as a win or a loss would.
        """
        self.agents = len(matches)
        self.own, self.other = np.nonzero(matches)
        self._cells, self._ones = np.flatnonzero(matches), np.ones(self.agents)
        self._starts = np.searchsorted(self.own, np.arange(self.agents))
        self._points, self._matches = (table[self.own, self.other] / dispersion for table in (points, matches))
        # One match is a win or a loss whatever the departure, so only a pair's further matches can show it.
        self._repeats = np.maximum(1 - 1 / matches[self.own, self.other], 0)
        self.strengths, self.prior = Factor(np.zeros(self.agents), np.zeros(self.agents)), _USUAL_VARIANCE
        self.planes: tuple[Plane, ...] = ()
        self.departure, self.chances = 0.0, np.ones(len(_DEPARTURES))
        self._change = np.inf
        self._linearise(*np.zeros((2, len(self.own))))

    def settled(self, driver: Driver, departing: bool) -> "Fit":
        """The fit after enough rounds. Unless pairs are `departing`, it is Bradley and Terry's."""
        fit = copy.copy(self)  # rounds replace arrays, and never write to them
        for done in range(_ROUNDS):
            fit._change = fit._round(departing)
            if (done and fit._change < _SETTLED) or not driver.proceed("fit"):
                break
        return fit

    def with_cycles(self, driver: Driver) -> "Fit":
        """With departures, and then one plane after another while each raises the evidence."""
        fit = self.settled(driver, departing=True)
        for _ in range(min(_MAX_PLANES, (_MAX_PARAMETERS // self.agents - 1) // 2)):
            if (plane := fit._next_plane()) is None:
                break
            trial = copy.copy(fit)
            trial.planes += (plane,)
            trial = trial.settled(driver, departing=True)
            # The evidence of a fit that is still on the move means nothing.
            if not (trial._change < 100 * _SETTLED and trial._evidence() > fit._evidence() + _EVIDENCE):
                break
            fit = trial
        return fit

    @property
    def weights(self) -> Floats:
        """How precisely each record tells of the strengths and planes, given that the pair departs from them."""
        return np.asarray(self.precisions / (1 + self.departure**2 * self.precisions))

    def total(self, amounts: Floats) -> Floats:
        """Each agent's sum over its pairs."""
        return np.add.reduceat(amounts, self._starts)

    def _round(self, departing: bool) -> float:
        weights = self.weights
        cycles = sum(map(self._cycle, self.planes), np.zeros(len(weights)))
        self._fit_strengths(self.seen - cycles, weights)
        residuals = self.seen - cycles - self._differences(self.strengths.mean)
        planes = []
        for plane in self.planes:
            target = residuals + self._cycle(plane)
            planes.append(self._turned(self._turned(plane, target, weights), target, weights))
            residuals = target - self._cycle(planes[-1])
        self.planes = tuple(planes)
        doubts = self._doubts()
        if departing:
            self._fit_departure(self._repeats * residuals**2, self._repeats * np.maximum(1 - weights * doubts, 0))
        kept = 1 / (1 + self.departure**2 * self.precisions)  # how far a pair stays with the model
        change = self.seen - kept * residuals - self.logits
        self._linearise(self.logits + np.clip(change, -1, 1), kept * (kept * doubts + self.departure**2))
        return float(np.abs(change).max())

    def _linearise(self, logits: Floats, variances: Floats) -> None:
        """With the slope and curvature expected under the posterior. Those at its mode would understate all spreads."""
        flattening = 1 / np.sqrt(1 + np.pi / 8 * np.minimum(variances, 1))  # past 1, doubt would feed on itself
        odds = np.exp(np.clip(flattening * logits, -30, 30))
        losses = 1 / (1 + odds)
        wins = odds * losses  # 1 − p would lose a lopsided pair's digits
        self.logits, self.precisions = logits, self._matches * flattening * wins * losses
        self.seen = logits + (self._points * losses - (self._matches - self._points) * wins) / self.precisions

    def _at_pairs(self, own: list[Floats], other: list[Floats]) -> Floats:
        """The sum over k of `own[k][i] * other[k][j]`, for each pair i, j."""
        left, right = np.array(own), np.array(other)
        if self.agents**2 < _DENSE * len(self.own):
            return np.asarray((left.T @ right).take(self._cells))
        return np.asarray(np.einsum("kp,kp->p", left.take(self.own, 1), right.take(self.other, 1)))

    def _differences(self, strengths: Floats) -> Floats:
        return self._at_pairs([strengths, -self._ones], [self._ones, strengths])

    def _cycle(self, plane: Plane) -> Floats:
        u, v = plane.u.mean, plane.v.mean
        return self._at_pairs([u, -v], [v, u])

    def _doubts(self) -> Floats:
        """The posterior variance of what the strengths and planes say of each pair."""
        own, other = [self.strengths.variance], [self._ones]
        for u, v in self.planes:
            own += [u.variance, u.mean**2]
            other += [v.mean**2 + v.variance, v.variance]
        return self._at_pairs(own + other, other + own)

    def _fit_strengths(self, target: Floats, weights: Floats) -> None:
        """Ridge regression by conjugate gradients, and then MacKay's update of the prior."""
        diagonal = self.total(weights) + 1 / self.prior
        mean = self.strengths.mean
        residual = self.total(weights * (target - self._differences(mean))) - mean / self.prior
        direction, size = residual / diagonal, residual @ (residual / diagonal)
        for _ in range(100):
            if size < 1e-10:
                break
            pushed = diagonal * direction - self.total(weights * direction[self.other])
            step = size / (direction @ pushed)
            mean, residual = mean + step * direction, residual - step * pushed
            last, size = size, residual @ (residual / diagonal)
            direction = residual / diagonal + size / last * direction
        self.strengths = Factor(mean - mean.mean(), 1 / diagonal)
        count = 1 + (self.agents - 1) * (1 - self.strengths.variance.mean() / self.prior)
        squares = self.agents * mean.var() + _USUAL_VARIANCE
        self.prior = float(2 * squares / (count + np.sqrt(count**2 + 8 * squares / _WIDE_VARIANCE)))

    def _turned(self, plane: Plane, target: Floats, weights: Floats) -> Plane:
        """Improve u given v. The quarter turn changes no logit, and makes it v's turn."""
        u, v = plane
        shrinkage = self.total(weights * v.variance[self.other]) + 1 / plane.prior
        slopes = weights * (across := v.mean[self.other])
        variance = 1 / (self.total(slopes * across) + shrinkage)
        mean = u.mean + _STEP * variance * (self.total(slopes * (target - self._cycle(plane))) - shrinkage * u.mean)
        return Plane(v, Factor(-mean, variance))

    def _fit_departure(self, misses: Floats, free: Floats) -> None:
        """Its posterior median, by restricted likelihood: a pair counts only as far as the fit leaves it `free`."""
        bins = (4 * np.log2(self.precisions.max() / self.precisions)).astype(np.int64)  # of nearly equal noise
        counts, noise, frees, squares = (np.bincount(bins, x) for x in (None, 1 / self.precisions, free, misses))
        used = frees > 0
        variances = noise[used] / counts[used] + _MIDDLES[:, None] ** 2
        logs = -(np.log(variances) @ frees[used] + (1 / variances) @ squares[used]) / 4  # each pair is listed twice
        chances = np.cumsum(_PRIOR * np.exp(logs - logs.max()))
        self.chances = chances / chances[-1]
        self.departure = departure_at(0.5, self.chances)

    def _evidence(self) -> float:
        """The variational bound on the log of the records' probability, with Laplace's method for the departures."""
        likelihood = -self._points @ np.logaddexp(0, -self.logits)
        surprises, spread = self.precisions * (self.seen - self.logits), self.departure**2
        costs = spread * surprises**2 + np.log1p(spread * self.precisions) + self.weights * self._doubts()
        planes = sum(part.divergence(plane.prior) for plane in self.planes for part in plane)
        return float(likelihood - costs.sum() / 4 - self.strengths.divergence(self.prior) - planes)

    def _next_plane(self) -> Plane | None:
        """The strongest cycle in what is unexplained, by the power method, unless noise would make as strong a one."""
        weights, surprises = self.weights, self.precisions * (self.seen - self.logits)
        scales = self.total(weights) ** -0.25
        matrix = np.zeros((self.agents, self.agents))
        matrix[self.own, self.other] = surprises * scales[self.own] * scales[self.other]
        u = v = np.abs(matrix).sum(axis=1)  # a start that the order of the agents cannot change
        for _ in range(40):
            if not (size := np.linalg.norm(v)):
                return None
            u, v = v / size, matrix @ v / size
        if (size := np.linalg.norm(v)) < _NOISE_EDGE:
            return None
        none = np.zeros(self.agents)
        cycle = self._cycle(Plane(Factor(v * scales / size, none), Factor(u * scales, none)))
        scales *= np.sqrt(abs(surprises @ cycle) / (weights @ cycle**2))
        return Plane(Factor(v * scales / size, none), Factor(u * scales, none))


def departure_at(level: float, chances: Floats) -> float:
    """A quantile of the departures' standard deviation."""
    return float(np.interp(level, chances, _DEPARTURES))
