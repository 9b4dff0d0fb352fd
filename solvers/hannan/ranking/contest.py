"""From results of any kind to the zero-sum game that ranks the agents."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hannan.model.arrays import Floats
from hannan.model.games.options import RELATIVE_TOLERANCE
from hannan.model.ranking.inputs import MAX_NAMED, Kind, PairTable, TaskTable
from hannan.model.ranking.options import TaskScale
from hannan.model.words import counted, listed
from hannan.optimize.tolerances import GIVEN_TIE
from hannan.ranking.ballots import Ballots
from hannan.ranking.filling import Copies, PairFill, fill_tasks, leaders, pair_copies, task_copies
from hannan.ranking.groups import NO_COMMON_TASK, main_group
from hannan.ranking.posterior import Model
from hannan.ranking.tally import Tally

_NOISE = 1e-6  # of the largest advantage
_FAINT = 1e-5  # of a result's size: differences that rounding may have made
_COPY = 0.8  # of the tolerance: the most that merging copies may add to the gap
_EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Contest:
    """`game` holds what each distinct agent earns against each distinct agent or task, with nothing missing.

    The rest describes all agents and tasks, copies too, and in `table` each copy has its own digits. `tasks` has those
    in the game, and `idle_tasks` the others. `scale` is the ordinary difference between results, and
    `blur` how far a cell may be off for having been worked out from larger numbers, such as 1500.3 - 1500.1.
    `merits` order agents with the same rating.
    """

    kind: Kind
    agents: tuple[str, ...]
    game: Floats
    table: Floats
    scale: float
    rows: Copies
    columns: Copies
    observed: Floats
    means: Floats
    merits: Floats
    notes: list[str]
    tasks: tuple[str, ...] = ()
    idle_tasks: tuple[str, ...] = ()
    blur: float = 0.0


def match_contest(tally: Tally, model: Model | None, tolerance: float | None) -> Contest:
    """With the win rates that a `model` estimates, or else with the records at face value."""
    notes = [f"Matches of an agent against itself were left out: {tally.mirrored:,.0f}."] if tally.mirrored else []
    if model is None:
        return _duel(Kind.MATCHES, tally.agents, tally.advantages, tally.matches, tally.means, notes, tolerance)
    note = model.note()
    if unmet := np.count_nonzero(np.triu(tally.matches == 0, 1)):
        note += f" Of {math.comb(len(tally.agents), 2):,} pairs, {unmet:,} never met."
    advantages, notes = model.advantages(), [*notes, note]
    contest = _duel(Kind.MATCHES, tally.agents, advantages, None, tally.means, notes, tolerance, "estimated win rates")
    return dataclasses.replace(contest, observed=tally.matches)


def ballot_contest(against_tasks: Contest, ballots: Ballots, tolerance: float | None) -> Contest:
    """Agents against agents, with a match on every task."""
    leads, notes = ballots.wins - ballots.wins.T, []
    advantages = leads / (2 * ballots.scores.shape[1])
    if missing := np.count_nonzero(against_tasks.observed == 0):
        notes.append(
            f"Each missing score ({missing:,} in all) counts as a loss to every agent with a score on that task."
        )
    agents, means = against_tasks.agents, against_tasks.means
    contest = _duel(Kind.TASKS, agents, advantages, None, means, notes, tolerance, "margin over every agent")
    return dataclasses.replace(contest, observed=ballots.compared(), merits=leads.sum(axis=1))


def pair_contest(table: PairTable, tolerance: float | None) -> Contest:
    values, known = np.nan_to_num(table.values), ~np.isnan(table.values)
    own, counts = values.diagonal()[known.diagonal()], (known | known.T).sum(axis=1)
    np.fill_diagonal(known, False)
    both, alone = known & known.T, known & ~known.T
    middles = ((values + values.T) / 2)[both]
    # What a result is when neither agent has the advantage.
    even = 0.5 if table.kind is Kind.WIN_RATES else _midrange(middles if len(middles) else own)
    means = np.where(alone.T, 2 * even - values.T, values).sum(axis=1) / np.maximum(counts, 1)
    leads = np.where(both, values / 2, 0) + np.where(alone, values - even, 0)
    advantages = (leads.T - leads) if table.lower_is_better else (leads - leads.T)
    notes = []
    if (noise := np.abs(middles - even).max(initial=0)) > _NOISE * (np.abs(advantages).max() or 1):
        notes.append(
            f"A's result against B and B's against A do not always add up to {2 * even:.4g}: they are off by up to "
            f"{2 * noise:.3g}. A's advantage over B is taken to be half the difference of the two."
        )
    if alone.any():
        notes.append(
            f"For {counted(int(alone.sum()), 'pair')} of agents, only one side's result is given. "
            f"The other's is taken to be {2 * even:.4g} minus that result."
        )
    contest = _duel(table.kind, table.agents, advantages, (known | known.T).astype(np.float64), means, notes, tolerance)
    return dataclasses.replace(contest, blur=math.ulp(even))


def task_contest(table: TaskTable, task_scale: TaskScale, tolerance: float | None) -> Contest:
    values = -table.values if table.lower_is_better else table.values
    known = ~np.isnan(values)
    worst, best = (extreme.reduce(values, axis=0) for extreme in (np.fmin, np.fmax))
    telling = _telling(values, worst, best)
    # Every agent scores alike on a constant task, so the tasks' side could choose it and make them all tie.
    used = np.where(telling.any(), telling, known.any(axis=0))
    tasks, idle = (tuple(name for name, kept in zip(table.tasks, used, strict=True) if kept == u) for u in (1, 0))
    notes = (
        [f"These tasks were left out, since all agents score the same on them: {listed(idle, MAX_NAMED)}."]
        if idle
        else []
    )
    blurs = np.spacing(np.minimum(np.abs(worst), np.abs(best)))
    if task_scale is TaskScale.RANGE:
        ranges = np.where(telling, best - worst, 1)
        values, blurs = (values - worst) / ranges, blurs / ranges
        notes.insert(0, "Each task is scaled from its worst agent (0) to its best (1).")
    values, observed = values[:, used], known[:, used].astype(np.float64)
    # Refuses groups that only rounding links.
    main_group(observed @ observed.T, np.zeros(len(observed)), table.agents, NO_COMMON_TASK)

    scores, scale = np.nan_to_num(values), _ordinary(values, bounded=task_scale is TaskScale.RANGE)
    radius = _copy_gap(scale, tolerance) / 4  # a cell moves with its row and its column, and so does the value
    rows, columns = task_copies(scores, observed, radius), task_copies(scores.T, observed.T, radius)
    distinct = np.ix_(rows.originals, columns.originals)
    if task_scale is TaskScale.RANGE and telling.any():  # a near-copy must not stretch a scale, which would break ties
        worst, best = (extreme.reduce(values[rows.originals], axis=0) for extreme in (np.fmin, np.fmax))
        scores = np.nan_to_num((values - worst) / (best - worst))
    means = scores.sum(axis=1) / observed.sum(axis=1)
    if table.lower_is_better and task_scale is TaskScale.NONE:
        means = -means
    notes += rows.notes(table.agents, "agents") + columns.notes(tasks, "tasks")
    if len(missing := np.argwhere(observed == 0)):
        examples = listed([f"{table.agents[i]} on {tasks[t]}" for i, t in missing[:_EXAMPLES]], total=len(missing))
        notes.append(
            f"Missing scores, {len(missing):,} of {observed.size:,}, were filled in from a least-squares fit of "
            f"each agent's strength and each task's difficulty: {examples}."
        )
    game = fill_tasks(scores[distinct], observed[distinct])
    whole = np.where(observed > 0, scores, game[np.ix_(rows.groups, columns.groups)])
    blur = float(blurs[used].max())
    return Contest(
        Kind.TASKS, table.agents, game, whole, scale, rows, columns, observed, means, means, notes, tasks, idle, blur
    )


def _telling(values: Floats, worst: Floats, best: Floats) -> NDArray[np.bool_]:
    """The tasks that tell agents apart. Scaling must not blow up the rounding between an agent and its copy."""
    ranges, sizes = best - worst, np.abs(best)
    telling, clear = ranges > GIVEN_TIE * sizes, ranges > _FAINT * sizes
    if clear.any() and (faint := telling & ~clear).any():
        groups = leaders(np.nan_to_num((values - worst)[:, clear] / ranges[clear]), _FAINT)
        lows, highs = np.full((2, len(values), faint.sum()), np.nan)
        np.fmin.at(lows, groups, values[:, faint])
        np.fmax.at(highs, groups, values[:, faint])
        telling[faint] = np.fmax.reduce(lows) > np.fmin.reduce(highs)
    return telling


def _duel(
    kind: Kind, agents: tuple[str, ...], advantages: Floats, observed: Floats | None, means: Floats, notes: list[str],
    tolerance: float | None, shared: str = "results",
) -> Contest:  # fmt: skip
    """Agents against agents. Copies are merged before the fit, which they would otherwise sway.

    With no `observed`, every pair has its advantage. `shared` says in words what copies have in common.
    """
    observed = np.ones_like(advantages) if observed is None else observed
    known = (observed > 0) | np.eye(len(agents), dtype=bool)
    scale = _ordinary(np.where(known, advantages, np.nan), bounded=kind is not Kind.SCORES)
    copies = pair_copies(advantages, observed, _copy_gap(scale, tolerance) / 2)  # a cell moves with its row and column
    fill = PairFill.of(copies.merge(copies.merge(observed).T), math.inf if kind is Kind.SCORES else 0.5)
    game = fill(advantages[np.ix_(copies.originals, copies.originals)])
    notes = notes + copies.notes(agents, "agents", shared)
    if len(missing := np.argwhere(np.triu(observed == 0, 1))):
        examples = listed([f"{agents[i]} – {agents[j]}" for i, j in missing[:_EXAMPLES]], total=len(missing))
        notes.append(
            f"Pairs that never met, {len(missing):,} of {math.comb(len(agents), 2):,}, were filled in from a "
            f"least-squares fit of each agent's strength: {examples}."
        )
    whole = np.where(known, advantages, game[np.ix_(copies.groups, copies.groups)])
    return Contest(kind, agents, game, whole, scale, copies, copies, observed, means, means, notes)


def _ordinary(table: Floats, bounded: bool) -> float:
    """The median distance of a result from its column's median, but for ties and what may be their rounding."""
    middles = np.sort(table, axis=0)[np.count_nonzero(~np.isnan(table), axis=0) // 2, np.arange(table.shape[1])]
    sizes = np.nan_to_num(np.abs(table - middles))
    sizes = sizes[sizes > (_FAINT if bounded else 1e-12) * sizes.max()]  # unbounded scores may hold a few of 1e9
    return float(np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]) if len(sizes) else 1.0


def _copy_gap(scale: float, tolerance: float | None) -> float:
    return _COPY * min(RELATIVE_TOLERANCE * scale, tolerance or math.inf)


def _midrange(values: Floats) -> float:
    """A middle that copies don't move."""
    return float(values.min() + values.max()) / 2 if len(values) else 0.0
