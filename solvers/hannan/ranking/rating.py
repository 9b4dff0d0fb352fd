"""`rank`: turn results into a zero-sum game, solve it, and rate every agent against its equilibrium."""

import dataclasses
import threading
from typing import Unpack

import numpy as np

from hannan.formats.files import FilePath
from hannan.games.measures import MEASURES
from hannan.games.nash.spread import spread_strategies
from hannan.games.task import Task
from hannan.model import validate
from hannan.model.arrays import Floats, frozen
from hannan.model.games.game import from_payoffs
from hannan.model.games.options import RELATIVE_TOLERANCE, Select, SolveOptions
from hannan.model.games.results import Objective
from hannan.model.ranking.inputs import Kind, MatchLog, PairTable, Results
from hannan.model.ranking.options import DEFAULT_RESAMPLES, Layout, RankOptions
from hannan.model.ranking.results import Ranking, Standing, TaskWeight
from hannan.ranking.bootstrap import Resampler, resample
from hannan.ranking.contest import Contest, Tally, match_contest, pair_contest, task_contest
from hannan.ranking.files.reading import as_results
from hannan.ranking.filling import listed
from hannan.runtime.blas import single_threaded
from hannan.runtime.driver import Driver, OnProgress

_DIGITS = 7  # weights that agree this far are tied
_FEW_MATCHES = 5
_MOST_BLUR = 1e-9  # of an ordinary difference, so that it stays far inside the tolerance


@single_threaded()
def rank(
    results: Results | FilePath,
    *,
    task_scale: str = "range",
    resamples: int = DEFAULT_RESAMPLES,
    confidence: float = 0.95,
    seed: int = 0,
    tolerance: float | None = None,
    time_limit: float | None = None,
    scheduler: str | None = None,
    progress: OnProgress | None = None,
    cancel: threading.Event | None = None,
    **layout: Unpack[Layout],
) -> Ranking:
    """Rate agents against the maximum-entropy Nash equilibrium of their results.

    Args:
        results: results, or the path of a file, which `read` is given with `layout`.
        task_scale: "range" scales each task from its worst agent (0) to its best (1); "none" leaves scores as they are.
        resamples: how many times to resample a match log, for intervals at level `confidence`; 0 for none.
        seed: fixes the resamples.
        tolerance: the largest gap to accept. By default it is a millionth of the ordinary difference between results.
        time_limit: after this many seconds, return the best answer and the resamples so far.
        scheduler: the address of a Dask scheduler, whose cluster then computes the resamples.
        progress: called with a Progress up to twenty times a second.
        cancel: setting it from another thread raises Cancelled in this one.
    """
    options = RankOptions.checked(task_scale, resamples, confidence, seed, tolerance, time_limit)
    scheduler, results = validate.scheduler(scheduler), as_results(results, layout)
    driver = Driver(options.time_limit, progress, cancel)
    if isinstance(results, MatchLog):
        tally = Tally.of(results)
        ranking = _rate(match_contest(results, tally, options.tolerance), options, driver)
        return _with_chance(ranking, tally, options, driver, scheduler)
    if isinstance(results, PairTable):
        return _rate(pair_contest(results, options.tolerance), options, driver)
    return _rate(task_contest(results, options.task_scale, options.tolerance), options, driver)


def _rate(contest: Contest, options: RankOptions, driver: Driver) -> Ranking:
    game, rows, columns = contest.game, contest.rows, contest.columns
    task = _task(contest, options.tolerance, driver)
    finding = spread_strategies(task, min(contest.blur, _MOST_BLUR * contest.scale))
    (mixture, opposition), objective = finding.distribution.marginals(), finding.objective
    assert objective is not None
    if contest.kind is not Kind.TASKS:  # both sides are the same agents, with the same mixture
        entropy = MEASURES[Select.ENTROPY]
        opposition, value = mixture, entropy.spread(entropy.concentration(mixture))
        objective = Objective(objective.name, value, objective.bound / 2, RELATIVE_TOLERANCE * entropy.scale(value))

    earnings = game @ opposition
    ratings = earnings - mixture @ earnings
    tolerance = float(task.tolerances[0])
    ratings[np.abs(ratings) <= min(tolerance, RELATIVE_TOLERANCE * contest.scale)] = 0
    ratings, weights, task_weights = ratings[rows.groups], rows.split(mixture), columns.split(opposition)
    gains, losses = contest.table @ task_weights, weights @ contest.table
    gap = max(0.0, float(gains.max() - weights @ gains), float(weights @ gains - losses.min()))
    order = np.lexsort((-contest.means, -weights.round(_DIGITS), -ratings))

    table, observed = contest.table[order], contest.observed[order]
    across, tasks = order, []
    if contest.kind is Kind.TASKS:
        across = np.argsort(-task_weights.round(_DIGITS), kind="stable")
        tasks = [TaskWeight(contest.tasks[t], float(task_weights[t])) for t in across]
        tasks += [TaskWeight(name, 0.0) for name in contest.idle_tasks]
    idle = (0, 0), (0, len(contest.idle_tasks))
    return Ranking(
        kind=contest.kind,
        ranking=tuple(
            Standing(contest.agents[i], float(ratings[i]), float(weights[i]), float(contest.means[i])) for i in order
        ),
        tasks=tuple(tasks),
        table=np.pad(table[:, across], idle),
        observed=np.pad(observed[:, across], idle),
        status=driver.status(gap <= tolerance and objective.is_optimal),
        gap=gap,
        tolerance=tolerance,
        objective=objective,
        resamples=0,
        confidence=options.confidence,
        notes=tuple(contest.notes),
        seconds=driver.seconds,
    )


def _task(contest: Contest, tolerance: float | None, driver: Driver) -> Task:
    """The game in the contest's own unit, which near-copies and the rounding in filled-in cells don't shrink."""
    request = SolveOptions.checked("nash", "entropy", tolerance=tolerance)
    task = Task.of(from_payoffs(frozen(np.stack([contest.game, -contest.game]))), request, driver)
    units = task.units._replace(scales=np.full(2, contest.scale))
    return dataclasses.replace(task, units=units, tolerances=units.tolerances(tolerance))


def _with_chance(
    ranking: Ranking, tally: Tally, options: RankOptions, driver: Driver, scheduler: str | None
) -> Ranking:
    """A log's ranking with its counts of matches, its intervals, and notes on what chance may have decided."""
    played = ranking.observed.sum(axis=1)
    standings = [dataclasses.replace(s, matches=int(n)) for s, n in zip(ranking.ranking, played, strict=True)]
    done = 0
    if options.resamples and driver.remaining > 0:
        outcomes = resample(Resampler.of(tally, options.seed), options.resamples, driver, scheduler)
        done = len(outcomes)
    if done:
        position = {name: i for i, name in enumerate(tally.agents)}
        standings = _with_intervals(standings, outcomes[:, :, [position[s.name] for s in standings]], options)
    notes = _doubts(standings, ranking.observed, options.confidence)
    if done < options.resamples:
        notes.append(f"Time ran out after {done:,} of {options.resamples:,} resamples.")
    return dataclasses.replace(
        ranking,
        ranking=tuple(standings),
        status=ranking.status if done == options.resamples else driver.status(False),
        resamples=done,
        notes=(*ranking.notes, *notes),
        seconds=driver.seconds,
    )


def _with_intervals(standings: list[Standing], outcomes: Floats, options: RankOptions) -> list[Standing]:
    """Percentile intervals, stretched to hold the estimate, which the prior can leave just outside."""
    best = outcomes[:, 0] >= -RELATIVE_TOLERANCE
    outcomes[:, 0][best] = 0
    estimates = np.array([[s.rating for s in standings], [s.weight for s in standings]])
    low, high = np.quantile(outcomes, [(1 - options.confidence) / 2, (1 + options.confidence) / 2], axis=0)
    ratings, weights = np.stack([np.minimum(low, estimates), np.maximum(high, estimates)], axis=2).tolist()
    return [
        dataclasses.replace(s, rating_interval=tuple(rating), weight_interval=tuple(weight), top_share=share)
        for s, rating, weight, share in zip(standings, ratings, weights, best.mean(axis=0).tolist(), strict=True)
    ]


def _doubts(standings: list[Standing], matches: Floats, confidence: float) -> list[str]:
    """A contender is among the best, or often so in resamples. Without resamples, anyone may be one."""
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
