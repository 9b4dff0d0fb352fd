"""From resamples to intervals, shared ranks, and notes on what chance may have decided."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.ranking.options import Prior
from hannan.model.ranking.results import Ranking
from hannan.ranking.filling import listed

_FEW_MATCHES = 5


def with_intervals(
    ranking: Ranking, outcomes: Floats, prior: Prior, beats: NDArray[np.bool_] | bool = False
) -> Ranking:
    """Percentile intervals, stretched to hold the estimate, which a prior can leave just outside.

    `outcomes` are in the order of the ranking. One agent is surely above a later one if it has the higher rating in a
    share `confidence` of them, or if it `beats` it and the later one is not among the best.
    """
    tail, standings = (1 - ranking.confidence) / 2, ranking.ranking
    best = outcomes[:, 0] >= -RELATIVE_TOLERANCE
    drawn = outcomes[:, 0]
    drawn[best] = 0
    estimates = np.array([[s.rating for s in standings], [s.weight for s in standings]])
    # Weibull's quantiles leave the stated share outside, however few the resamples.
    low, high = np.quantile(outcomes, [tail, 1 - tail], axis=0, method="linear" if prior is Prior.NONE else "weibull")
    ratings, weights = np.stack([np.minimum(low, estimates), np.maximum(high, estimates)], axis=2).tolist()
    above = 2 * tail > np.array([(drawn <= column[:, None] + RELATIVE_TOLERANCE).mean(axis=0) for column in drawn.T]).T
    ranks = 1 + np.triu((above | beats) & (estimates[0] < 0), 1).sum(axis=0)
    columns = zip(standings, ratings, weights, best.mean(axis=0).tolist(), ranks.tolist(), strict=True)
    standings = tuple(
        dataclasses.replace(s, rating_interval=tuple(rating), weight_interval=tuple(weight), top_share=share, rank=rank)
        for s, rating, weight, share, rank in columns
    )
    return dataclasses.replace(ranking, ranking=standings, resamples=len(outcomes))


def doubts(ranking: Ranking) -> list[str]:
    """For a log. A contender is among the best, or often so in resamples. Without resamples, anyone may be one."""
    standings, matches, confidence = ranking.ranking, ranking.observed, ranking.confidence
    weighted = np.array([s.weight > 0 for s in standings])
    contending = weighted | [s.top_share is None or s.top_share > 1 - confidence for s in standings]
    deciding = np.outer(weighted, contending)
    thin = np.argwhere(np.triu(deciding | deciding.T, 1) & (matches < _FEW_MATCHES))
    notes = []
    if len(thin):
        pairs = [f"{standings[i].name} – {standings[j].name} ({matches[i, j]:.0f})" for i, j in thin[:4]]
        rests = f"The top of the ranking rests on pairs that met fewer than {_FEW_MATCHES} times"
        notes.append(f"{rests}: {listed(pairs, total=len(thin))}.")
    shares = {s.name: s.top_share for s in standings if s.weight > 0 and s.top_share is not None}
    if shaky := [f"{name} ({share:.0%})" for name, share in shares.items() if share < confidence]:
        notes.append(f"These agents have weight, but are among the best in only some resamples: {listed(shaky)}.")
    return notes
