"""What a log says of every pair, met or not: an estimate, Elo ratings, and draws of what the truth may be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, Ints
from hannan.ranking.filling import Copies, pair_copies
from hannan.ranking.fitting import Fit, departure_at
from hannan.ranking.tally import Tally
from hannan.runtime.driver import Driver
from hannan.runtime.memory import require_memory

_ELO_CENTRE, _ELO_UNIT = 1000, 400 / math.log(10)
_CAUTION = 0.5  # standard errors that come off a strength, so that an unknown agent never leads for being unknown
_THIN_CAUTION = 2.0  # more of them, at most, that come off a provisional agent's lead over the average
_ENOUGH_MATCHES, _ENOUGH_SHARE = 30, 0.2  # the second is of a typical record; with neither, an agent is provisional
_UNSEEN = 0.6  # widens errors where records are too short to show a plane; set by the coverage in simulated worlds
_LEAST_DISPERSION = 0.2


@dataclass(frozen=True, eq=False)
class Model:
    """A fit to the distinct agents of a log.

    `shortfalls` are the share of enough matches that each has yet to play. One that falls short is provisional, and no
    other agent is measured from it.
    """

    copies: Copies
    fit: Fit
    shortfalls: Floats

    @classmethod
    def bradley_terry(cls, tally: Tally, driver: Driver) -> "Model":
        copies = _copies(tally)
        wins, ties = (table[np.ix_(copies.originals, copies.originals)] for table in (tally.wins, tally.ties))
        matches = wins + wins.T + ties
        # Results vary less where ties are common, so each then says more.
        dispersion = max(1 - ties.sum() / (matches.sum() + 8), _LEAST_DISPERSION)
        fit = Fit(wins + ties / 2, matches, dispersion).settled(driver, departing=False)
        return cls(copies, fit, _shortfalls(matches))

    def with_cycles(self, driver: Driver) -> "Model":
        return Model(self.copies, self.fit.with_cycles(driver), self.shortfalls)

    @property
    def provisional(self) -> NDArray[np.bool_]:
        return self.shortfalls > 0

    def elo(self) -> Floats:
        strengths = self.fit.strengths.mean
        return np.asarray(_ELO_CENTRE + _ELO_UNIT * (strengths - strengths[~self.provisional].mean()))[
            self.copies.groups
        ]

    def elo_margins(self, confidence: float) -> Floats:
        """Half the width of each interval."""
        root = _covariance_root(self.fit)[:: 1 + 2 * len(self.fit.planes)]
        errors = np.linalg.norm(root - root[~self.provisional].mean(axis=0), axis=1)[self.copies.groups]
        return np.asarray(-NormalDist().inv_cdf((1 - confidence) / 2) * _ELO_UNIT * errors)

    def advantages(self) -> Floats:
        """Every agent's win rate against every other, less ½."""
        fit, errors, trust = self.fit, _errors(self.fit), 1 - self.shortfalls
        cautious = fit.strengths.mean - _CAUTION * errors
        lead = np.maximum(fit.strengths.mean - cautious[~self.provisional].mean(), 0)
        cautious -= np.minimum(lead, _THIN_CAUTION * self.shortfalls * errors)
        logits = cautious[:, None] - cautious
        for u, v in fit.planes:
            logits += (cycle := np.outer(trust * u.mean, trust * v.mean)) - cycle.T
        own_share = trust[fit.own] * trust[fit.other] * fit.departure**2 * fit.weights
        logits[fit.own, fit.other] += own_share * (fit.seen - logits[fit.own, fit.other])
        return np.asarray(np.tanh((logits - logits.T) / 4) / 2)[np.ix_(self.copies.groups, self.copies.groups)]

    def note(self) -> str:
        fit = self.fit
        if not fit.planes and fit.departure < 0.1:
            return (
                "Win rates are estimated from each agent's strength alone, as the results show little sign of cycles."
            )
        shared = "the rock-paper-scissors cycles among the agents, " * bool(fit.planes)
        return (
            f"Win rates are estimated from each agent's strength, {shared}"
            "and each pair's own record, which counts for more the more often they met."
        )


@dataclass(frozen=True, eq=False)
class Posterior:
    """Laplace's approximation, as plain data. `means` has a row an agent: its strength, then u and v of each plane.

    `learnt` is the share of each strength's prior variance that the records have removed. Errors grow by `widening`.
    """

    means: Floats
    learnt: Floats
    widening: float
    root: Floats
    seen: Floats
    precisions: Floats
    chances: Floats

    @classmethod
    def of(cls, model: Model) -> "Posterior":
        fit = model.fit
        seen, precisions = np.zeros((2, fit.agents, fit.agents))
        seen[fit.own, fit.other], precisions[fit.own, fit.other] = fit.seen, fit.precisions
        learnt = np.maximum(1 - fit.strengths.variance / fit.prior, 0)
        widening = 1 + _UNSEEN * (1 - float(learnt[~model.provisional].mean()))
        return cls(_means(fit), learnt, widening, _covariance_root(fit), seen, precisions, fit.chances)

    def __call__(self, random: np.random.Generator) -> Callable[[Ints], Floats]:
        # The covariance is that under the median departure, and would be too wide for a smaller one.
        departure = departure_at(max(random.random(), 0.5), self.chances)
        # Departures flatten the win rates, so with larger ones the same records mean larger logits.
        stretch = math.sqrt((8 + math.pi * departure**2) / (8 + math.pi * departure_at(0.5, self.chances) ** 2))
        errors = self.widening * (self.root @ random.standard_normal(len(self.root))).reshape(self.means.shape)
        drawn = self.means + errors
        # The strengths' prior variance is itself uncertain, and with it how far each should have been shrunk.
        wider = math.exp(random.normal(0, math.sqrt(2 / (1 + self.learnt @ self.learnt))))
        growth = wider / (1 + self.learnt * (wider - 1))
        drawn[:, 0] = growth * self.means[:, 0] + np.sqrt(growth) * errors[:, 0]
        # To first order in the errors, since only then do turns and shifts of a plane, which no record fixes, cancel.
        left = np.column_stack([drawn[:, 0], drawn[:, 1::2], self.means[:, 1::2]])
        right = np.column_stack([np.ones(len(drawn)), self.means[:, 2::2], errors[:, 2::2]])

        def against(opponents: Ints) -> Floats:
            logits = left @ right[opponents].T - right @ left[opponents].T
            if departure:
                logits *= stretch
                free = 1 / (1 + departure**2 * self.precisions[:, opponents])
                logits += (1 - free) * (self.seen[:, opponents] - logits)
                logits += departure * np.sqrt(free) * random.standard_normal(free.shape)
            return np.asarray(np.tanh(logits / 2) / 2)

        return against


def _copies(tally: Tally) -> Copies:
    """Agents with the same record, unless it is so short that some two would share one by chance."""
    alike = pair_copies((tally.wins - tally.wins.T) / np.maximum(tally.matches, 1e-300), tally.matches, 0)
    if len(alike.originals) == len(alike.groups):
        return alike
    matches = np.where(alike.groups[:, None] == alike.groups, 0, tally.matches)
    is_long = np.log1p(matches[:, alike.originals]).sum(axis=1) > 2 * math.log(len(alike.originals))
    return Copies.among(np.column_stack([np.where(is_long, alike.groups, -1 - np.arange(len(matches))), matches]))


def _shortfalls(matches: Floats) -> Floats:
    """A typical record is the shorter of the two in the median match, so at least two agents never fall short."""
    records = matches.sum(axis=1)
    order = np.argsort(records)
    places = np.argsort(order)
    as_shorter = np.cumsum(np.sum(matches, axis=1, where=places[:, None] < places)[order])
    typical = records[order[np.searchsorted(as_shorter, as_shorter[-1] / 2)]]
    return np.asarray(np.maximum(1 - records / min(_ENOUGH_MATCHES, _ENOUGH_SHARE * typical), 0))


def _errors(fit: Fit) -> Floats:
    """The standard error of each agent's logit against the opponent of a random match."""
    activity = fit.total(fit.precisions)
    known = fit.total(activity[fit.other] * fit.departure**2 * fit.weights) / (activity.sum() - activity)
    styles = sum(plane.prior * (plane.u.variance + plane.v.variance) for plane in fit.planes)
    variances: Floats = fit.strengths.variance + styles + fit.departure**2 * np.maximum(1 - known, 0)
    return np.sqrt(variances)


def _means(fit: Fit) -> Floats:
    return np.column_stack([fit.strengths.mean, *(part.mean for plane in fit.planes for part in plane)])


def _covariance_root(fit: Fit) -> Floats:
    """R such that R·Rᵀ is the covariance of `_means`, flattened: the inverse of the Gauss–Newton matrix."""
    means, agents = _means(fit), np.arange(fit.agents)
    require_memory(40 * means.size**2, "agents", f"intervals for {fit.agents:,} agents")
    slopes = np.ones_like(means)  # of a logit against this agent, in its opponent's parameters
    slopes[:, 1::2], slopes[:, 2::2] = means[:, 2::2], -means[:, 1::2]
    weights = np.zeros((fit.agents, fit.agents))
    weights[fit.own, fit.other] = fit.weights
    priors = np.diag(1 / np.array([fit.prior, *(plane.prior for plane in fit.planes for _ in plane)]))
    matrix = np.einsum("ij,ja,ib->iajb", -weights, slopes, slopes, order="C")
    matrix[agents, :, agents] = np.tensordot(weights, slopes[:, :, None] * slopes[:, None], 1) + priors
    return _inverse(np.linalg.cholesky(matrix.reshape(means.size, -1))).T


def _inverse(lower: Floats) -> Floats:
    """Of a triangular matrix. NumPy's ignores the zeros, and SciPy's is slow to import."""
    if (half := len(lower) // 2) < 32:
        return np.asarray(np.linalg.inv(lower))
    top, bottom = _inverse(lower[:half, :half]), _inverse(lower[half:, half:])
    return np.block([[top, np.zeros((half, len(bottom)))], [-bottom @ lower[half:, :half] @ top, bottom]])
