"""From resamples to intervals, shared ranks, and notes on what chance may have decided."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats, Ints
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.ranking.inputs import MAX_NAMED
from hannan.model.ranking.options import Prior
from hannan.model.ranking.results import Ranking
from hannan.model.words import listed

_FEW_MATCHES = 5


def intervals(
    ranking: Ranking, outcomes: Floats, groups: Ints, prior: Prior, beats: NDArray[np.bool_] | bool
) -> dict[str, list[Any]]:
    """The fields of the standings that resamples give. `outcomes` are for `groups` of copies, one for each standing.

    Intervals are percentiles, stretched to hold the estimate, which a prior can leave just outside.
    """
    tail, standings = (1 - ranking.confidence) / 2, ranking.ranking
    heaviest = outcomes[:, 1, groups].argmax(axis=1)
    outcomes = outcomes[:, :, groups]
    outcomes[:, 1] /= np.bincount(groups)[groups]
    drawn = outcomes[:, 0]
    on_top = drawn >= -RELATIVE_TOLERANCE
    drawn[on_top] = 0
    estimates = np.array([[s.rating for s in standings], [s.weight for s in standings]])
    # Weibull's quantiles leave the stated share outside, however few the resamples.
    low, high = np.quantile(outcomes, [tail, 1 - tail], axis=0, method="linear" if prior is Prior.NONE else "weibull")
    ratings, weights = np.stack([np.minimum(low, estimates), np.maximum(high, estimates)], axis=2).tolist()
    return {
        "rating_interval": list(map(tuple, ratings)),
        "weight_interval": list(map(tuple, weights)),
        "top_share": on_top.mean(axis=0).tolist(),
        "rank": _ranks(ranking, drawn, heaviest, beats).tolist(),
    }


def _ranks(ranking: Ranking, drawn: Floats, heaviest: Ints, beats: NDArray[np.bool_] | bool) -> Ints:
    """Rank 1 is for those who may be the best, which in a resample is the `heaviest` agent of the equilibrium.

    It is Occam's window, kept to a top of the list: an agent earns its place by being the best more than a set
    fraction as often as the likeliest is. Comparing ratings would keep all who may have some small weight, and Elo
    intervals would miss one that wins by its style. Further down, an agent is surely above a later one
    if it has the higher `drawn` rating in a share `confidence` of the resamples, or if it `beats` it.
    """
    confidence, ratings = ranking.confidence, np.array([s.rating for s in ranking.ranking])
    doubt = np.array([(drawn <= column[:, None] + RELATIVE_TOLERANCE).mean(axis=0) for column in drawn.T]).T
    ranks = np.maximum(1 + np.triu((doubt < 1 - confidence) | beats, 1).sum(axis=0), 2)
    times = np.bincount(heaviest)
    surplus = np.cumsum(times - times.max() * (1 - confidence) / (1 + confidence))
    ranks[: 1 + surplus.argmax()] = ranks[ratings == 0] = 1
    # Neighbours whose figures are the same are in no order, so chance must not part them.
    figures = np.column_stack([ratings, ranking.table.mean(axis=1)])
    is_new = np.append(True, np.abs(np.diff(figures, axis=0)).max(axis=1) > RELATIVE_TOLERANCE)
    ranks = np.minimum.reduceat(ranks, np.flatnonzero(is_new))
    return np.asarray(np.maximum.accumulate(ranks)[np.cumsum(is_new) - 1])


def doubts(ranking: Ranking) -> list[str]:
    """For a log. A contender is among the best, or often so in resamples. Without resamples, anyone may be one."""
    standings, matches, confidence = ranking.ranking, ranking.observed, ranking.confidence
    weighted = np.array([s.weight > 0 for s in standings])
    contending = weighted | [
        not s.provisional and (s.top_share is None or s.top_share > 1 - confidence) for s in standings
    ]
    deciding = np.outer(weighted, contending)
    thin = np.argwhere(np.triu(deciding | deciding.T, 1) & (matches < _FEW_MATCHES))
    notes = []
    if provisional := [s.name for s in standings if s.provisional]:
        cause = (
            "have played far less than the rest, so they are rated with caution and do not widen the others' intervals"
        )
        notes.append(f"Provisional agents {cause}: {listed(provisional, MAX_NAMED)}.")
    if len(thin):
        pairs = [f"{standings[i].name} – {standings[j].name} ({matches[i, j]:.0f})" for i, j in thin[:4]]
        rests = f"The top of the ranking rests on pairs that met fewer than {_FEW_MATCHES} times"
        notes.append(f"{rests}: {listed(pairs, total=len(thin))}.")
    shares = {s.name: s.top_share for s in standings if s.weight > 0 and s.top_share is not None}
    if shaky := [f"{name} ({share:.0%})" for name, share in shares.items() if share < confidence]:
        notes.append(
            f"These agents are in the equilibrium mixture, but are among the best in only some resamples: "
            f"{listed(shaky, MAX_NAMED)}."
        )
    return notes
