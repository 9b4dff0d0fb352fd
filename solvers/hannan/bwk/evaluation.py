"""`evaluate`: doubly robust estimates (Dudík, Langford and Li 2011) of what other choices would have yielded.

    value = Σₜ [uₜ·Σₐ π(a)·q(xₜ, a) + π(aₜ)/pₜ·(yₜ − q(xₜ, aₜ))] / Σₜ uₜ

q is a ridge regression fitted on other rows than t. A skipped round has no row, so each row stands for
uₜ = 1/(1 − its chance of being skipped) rounds.
"""

from typing import Any

import numpy as np

from hannan.bwk.log_files import Loggable, as_log
from hannan.errors import InvalidInput
from hannan.model.arrays import Floats
from hannan.model.bwk.features import CATEGORY
from hannan.model.bwk.logs import BARRED, ELIGIBLE, Evaluation, Log
from hannan.runtime.blas import single_threaded
from hannan.runtime.memory import require_memory

LEAST_ROWS = 10  # effective ones
MOST_LEFT_OUT = 0.1
_FOLDS = 5
_RIDGE = 3  # rows' worth of pull towards no slope, for each feature
_LEAN = 10  # rows' worth of pull on an arm's noise, towards that of all arms


@single_threaded()
def evaluate(log: Loggable, choices: Any) -> Evaluation:
    """Estimate from a learner's log what other choices would have earned and used per round.

    Raises InvalidInput where the log cannot tell, as when the learner had no `explore`.

    Args:
        log: the file that `export` wrote, or a data frame of it.
        choices: one arm, an arm for each row, or each arm's probability on each row, where what is left of 1 skips the
            round. A data frame has those under the arms' names. They may depend on a row's features, but not on its arm
            or its outcome.
    """
    log = as_log(log)
    shares = log.checked_choices(choices)
    if shares.ndim == 1:
        shares = (shares[:, None] == np.arange(log.standing.shape[1])).astype(float)
    kept = _judgeable(log, shares)
    weights = kept * shares[np.arange(len(shares)), log.pulled] / log.probability
    rounds, design = kept / (1 - log.skip_probability), _design(log)
    if log.explore is None:
        _require_overlap(weights, rounds * shares.sum(axis=1))
    nouns = ["reward", *["cost"] * (log.outcomes.shape[1] - 1)]
    values, margins, logged, effective = np.array(
        [
            _estimate(design, log, shares, weights, rounds, outcome, noun)
            for outcome, noun in zip(log.outcomes.T, nouns, strict=True)
        ]
    ).T
    return Evaluation(
        reward=float(values[0]),
        interval=(float(values[0] - margins[0]), float(values[0] + margins[0])),
        consumption=values[1:].clip(0),
        consumption_intervals=np.column_stack([values - margins, values + margins])[1:].clip(0),
        logged_reward=float(logged[0]),
        logged_consumption=logged[1:],
        rows=int(kept.sum()),
        left_out=int((~kept).sum()),
        effective_rows=float(effective[0]),
        resources=log.resources,
    )


def _judgeable(log: Log, shares: Floats) -> Any:
    """The rows on which every chosen arm had a known chance."""
    if np.isnan(log.probability).any():
        raise InvalidInput(
            "log",
            "lacks the probabilities of the arms that were pulled, which the policy thompson does not record",
            "use a learner that explores, with another policy",
        )
    if log.explore == 0:
        cause = "is from a learner that does not explore, so it holds too little evidence on other choices"
        advice = "create the learner with `explore=0.02` or more", "use `hannan learner create --explore 0.02` or more"
        raise InvalidInput("log", cause, *advice)
    if (barred := np.argwhere((shares > 0) & (log.standing == BARRED))).size:
        row, arm = barred[0]
        cause = f"has {_named(log, arm)} for the log's request number {row + 1:,}, which did not allow it"
        raise InvalidInput("choices", f"{cause}, so the log has no evidence on it")
    kept = ~((shares > 0) & (log.standing != ELIGIBLE)).any(axis=1)
    if (share := 1 - kept.mean()) > MOST_LEFT_OUT:
        cause = f"has an arm that was retired, not yet added or out of budget on {share:.0%} of the rows"
        raise InvalidInput(
            "choices", f"{cause}, which is too many to leave out; keep only the rows where it was eligible"
        )
    return kept


def _named(log: Log, arm: int) -> str:
    return f"arm {arm}" + (f" ({log.arms[arm][:60]!r})" if log.arms and log.arms[arm] else "")


def _require_overlap(weights: Floats, expected: Floats) -> None:
    """For a log that doesn't say how it explored. If every choice had its chance, the weights add up as expected."""
    errors = weights - expected
    if -errors.sum() > min(3 * errors.std() * np.sqrt(len(errors)), expected.sum() / 2):
        raise InvalidInput("log", "seldom or never gave some of these choices a chance, so it cannot judge them")


def _design(log: Log) -> Floats:
    """A constant, the standardised numbers with 0 for those not known, and a column for each category."""
    count = len(log.pulled)
    rows, categories = log.features.encode() if log.features else (np.empty((count, 0)), 0)
    require_memory(32 * count * (rows.shape[1] + categories), "log", "its regression")
    numbers = np.ma.masked_invalid(np.where(rows < CATEGORY, rows, np.nan))
    numbers = numbers - numbers.mean(axis=0)
    numbers = numbers / abs(numbers).max(axis=0) if numbers.size else numbers
    levels, places = np.zeros((count, categories)), np.nonzero(rows >= CATEGORY)
    levels[places[0], (rows[places] / CATEGORY).astype(int) - 1] = 1
    return np.column_stack([np.ones(count), (numbers / numbers.std(axis=0)).filled(0).clip(-5, 5), levels])


def _estimate(
    design: Floats, log: Log, shares: Floats, weights: Floats, rounds: Floats, outcome: Floats, noun: str
) -> tuple[float, float, float, float]:
    """The value, half of its interval, the logged value and the effective rows. Outcomes go missing at random."""
    from scipy.special import stdtrit

    known, pulled, arms = ~np.isnan(outcome), log.pulled, shares.shape[1]
    unit = float(np.abs(outcome[known]).max(initial=0)) or 1.0
    outcome = np.where(known, outcome / unit, 0)
    pulls, seen = np.bincount(pulled, minlength=arms), np.bincount(pulled, known, arms)
    stands_for = known * (pulls / np.maximum(seen, 1))[pulled]
    weights = weights * stands_for
    effective = float(weights.sum() ** 2 / ((weights**2).sum() or 1))
    wanted = rounds @ shares / rounds.sum()
    if (unseen := np.flatnonzero((seen == 0) & (wanted > 0.01))).size:
        raise InvalidInput("log", f"has no {noun} of {_named(log, unseen[0])}, so it cannot judge these choices")
    if effective < LEAST_ROWS and wanted.any():
        cause = f"has the {noun} of these choices on too few rows: the effective sample size is {effective:.1f}"
        raise InvalidInput("log", f"{cause}, and must be at least {LEAST_ROWS}; log for longer, or explore more")

    modelled, residuals = np.zeros(len(outcome)), np.zeros(len(outcome))
    for arm in np.flatnonzero(seen):
        own = known & (pulled == arm)
        predicted = _cross_fitted(design, outcome, own, own | (shares[:, arm] > 0))
        modelled += shares[:, arm] * predicted
        residuals[own] = (outcome - predicted)[own]
    terms = rounds * modelled + weights * residuals
    value = terms.sum() / rounds.sum()
    # A few heavy rows can agree by luck, so the variance is at least what the arms' noise would give such weights.
    squares = np.bincount(pulled, residuals**2, arms)
    is_fixed = seen * (squares < 1e-20) >= LEAST_ROWS if noun == "cost" else False
    noise = np.where(is_fixed, 0, (squares + _LEAN * squares.sum() / max(seen.sum(), 1)) / (seen + _LEAN))
    variance = max(((terms - value * rounds) ** 2).sum(), weights**2 @ noise[pulled])
    margin = stdtrit(max(effective, LEAST_ROWS) - 1, 0.975) * np.sqrt(variance) / rounds.sum()
    # Where exploration has by chance missed these choices, the weights fall short, and the model speaks untested.
    errors = rounds * shares.sum(axis=1) - weights
    untested = max(errors.sum() - 2 * np.sqrt(errors @ errors), 0) / rounds.sum()
    if wanted @ noise:
        margin += untested * min(3 * outcome[known].std(), np.ptp(outcome[known]))
    logged = (rounds > 0) @ (stands_for * outcome) / rounds.sum()
    return unit * value, unit * margin, unit * logged, effective


def _cross_fitted(design: Floats, outcome: Floats, fitted: Any, wanted: Any) -> Floats:
    """Predict the `wanted` rows of each fold from the `fitted` rows of the others."""
    folds = [slice(k, None, _FOLDS) for k in range(_FOLDS)]
    parts = [(design[fold][fitted[fold]], outcome[fold][fitted[fold]]) for fold in folds]
    grams, crosses = np.array([x.T @ x for x, _ in parts]), np.array([y @ x for x, y in parts])
    ridge = np.diag([1e-12, *[_RIDGE * min(design.shape[1] - 1, 20)] * (design.shape[1] - 1)])
    predicted = np.zeros(len(outcome))
    for k, fold in enumerate(folds):
        others = np.arange(_FOLDS) != k
        slopes = np.linalg.solve(grams[others].sum(axis=0) + ridge, crosses[others].sum(axis=0))
        predicted[fold][wanted[fold]] = design[fold][wanted[fold]] @ slopes
    return predicted.clip(outcome[fitted].min(), outcome[fitted].max())
