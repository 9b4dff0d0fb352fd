"""A learner's log, and what it says of other choices."""

from collections.abc import Iterator

import numpy as np

from hannan.model.arrays import Floats, Ints
from hannan.model.bwk.logs import Evaluation, Log
from hannan.model.words import counted
from hannan.views.blocks import MAX_ROWS, Block, Sentence, Table, Tone, headline
from hannan.views.text import amount, percent


def evaluation_view(result: Evaluation) -> Iterator[Block]:
    mean, low, high, logged = (amount(it, 4) for it in (result.reward, *result.interval, result.logged_reward))
    yield from headline(f"These choices would earn {mean} a round (95%: {low} to {high}); the learner earned {logged}.")
    if result.interval[0] <= result.logged_reward <= result.interval[1]:
        yield Sentence(
            "The learner's own reward lies inside that interval, so these choices are not clearly better or worse.",
            Tone.DOUBT,
        )
    names = resource_names(result)
    figures = zip(result.consumption, *result.consumption_intervals.T, result.logged_consumption, strict=True)
    if rows := [(name, *(amount(it, 4) for it in own)) for name, own in zip(names[:MAX_ROWS], figures, strict=False)]:
        headings = "Resource", "Use per round", "95% low", "95% high", "The learner's use"
        yield Table("", headings, "<>>>>", rows, len(names) - len(rows))
    size = f"Their effective sample size for these choices is {result.effective_rows:,.0f}."
    yield Sentence(f"These are doubly robust estimates from {counted(result.rows, 'row')}. {size}")
    if result.left_out:
        cause = "a chosen arm was retired, not yet added or out of budget"
        yield Sentence(f"Left out {counted(result.left_out, 'row')} on which {cause}.")


def resource_names(result: Evaluation) -> list[str]:
    return list(result.resources or (f"resource {i + 1}" for i in range(len(result.consumption))))


def log_view(log: Log) -> Iterator[Block]:
    names, pulls, rated, means = by_arm(log)
    yield from headline(
        f"The log has {counted(len(log.pulled), 'decision')}, of which {rated.sum():,} have a known reward."
    )
    if log.explore:
        yield Sentence(f"The learner chose an arm uniformly at random on {percent(log.explore)} of the rounds.")
    rows = [
        (names[arm], f"{pulls[arm]:,}", f"{rated[arm]:,}", amount(means[arm], 4) if rated[arm] else "not known")
        for arm in np.argsort(-pulls, kind="stable")[:MAX_ROWS]
    ]
    yield Table("", ("Arm", "Pulls", "Known rewards", "Mean reward"), "<>>>", rows, len(names) - len(rows))
    yield Sentence(
        "The learner chose which requests each arm got, so these means may be biased. Use evaluate to compare arms."
    )


def by_arm(log: Log) -> tuple[list[str], Ints, Ints, Floats]:
    """Each arm's name, its pulls, how many of those have a known reward, and their mean."""
    count, known = log.standing.shape[1], ~np.isnan(log.outcomes[:, 0])
    names = [(log.arms and log.arms[arm]) or f"arm {arm}" for arm in range(count)]
    pulls, rated = (np.bincount(pulled, minlength=count) for pulled in (log.pulled, log.pulled[known]))
    totals = np.bincount(log.pulled[known], log.outcomes[known, 0], count)
    return names, pulls, rated, np.where(rated > 0, totals / np.maximum(rated, 1), np.nan)
