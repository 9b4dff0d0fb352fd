"""Solving a contest's game, and rating every agent against its equilibrium."""

import dataclasses

import numpy as np

from hannan.games.measures import MEASURES
from hannan.games.nash.spread import spread_strategies
from hannan.games.task import Task
from hannan.model.arrays import frozen
from hannan.model.games.game import from_payoffs
from hannan.model.games.options import RELATIVE_TOLERANCE, Select, SolveOptions
from hannan.model.games.results import Objective
from hannan.model.ranking.options import RankOptions
from hannan.model.ranking.results import Ranking, Standing, TaskWeight
from hannan.ranking.contest import Contest
from hannan.runtime.driver import Driver

_DIGITS = 7  # weights that agree this far are tied
_MOST_BLUR = 1e-9  # of an ordinary difference, so that it stays far inside the tolerance


def rate(contest: Contest, options: RankOptions, driver: Driver) -> Ranking:
    """The ranking with no intervals, in which only equal results share a rank."""
    game, rows, columns = contest.game, contest.rows, contest.columns
    task = _task(contest, options.tolerance, driver)
    finding = spread_strategies(task, min(contest.blur, _MOST_BLUR * contest.scale))
    (mixture, opposition), objective = finding.distribution.marginals(), finding.objective
    assert objective is not None
    if not contest.tasks:  # both sides are the same agents, with the same mixture
        entropy = MEASURES[Select.ENTROPY]
        opposition, value = mixture, entropy.spread(entropy.concentration(mixture))
        objective = Objective(objective.name, value, objective.bound / 2, RELATIVE_TOLERANCE * entropy.scale(value))

    earnings = game @ opposition
    ratings = earnings - mixture @ earnings
    tolerance = float(task.tolerances[0])
    tie = min(tolerance, RELATIVE_TOLERANCE * contest.scale)
    ratings[np.abs(ratings) <= tie] = 0
    ratings, weights, task_weights = ratings[rows.groups], rows.split(mixture), columns.split(opposition)
    gains, losses = contest.table @ task_weights, weights @ contest.table
    gap = max(0.0, float(gains.max() - weights @ gains), float(weights @ gains - losses.min()))
    ranks = 1 + len(ratings) - np.searchsorted(np.sort(ratings), ratings + tie, side="right")
    order = np.lexsort((-contest.merits, -weights.round(_DIGITS), ranks))

    table, observed = contest.table[order], contest.observed[order]
    across, tasks = order, []
    if contest.tasks:
        across = np.argsort(-task_weights.round(_DIGITS), kind="stable")
        tasks = [TaskWeight(contest.tasks[t], float(task_weights[t])) for t in across]
        tasks += [TaskWeight(name, 0.0) for name in contest.idle_tasks]
    idle = (0, 0), (0, len(contest.idle_tasks))
    figures = np.column_stack([ratings, weights, contest.means]).tolist()
    return Ranking(
        kind=contest.kind,
        ranking=tuple(Standing(contest.agents[i], *figures[i], rank=int(ranks[i])) for i in order),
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
