"""From results of any kind to the zero-sum game that ranks the agents."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from hannan.core.arrays import Floats
from hannan.core.memory import require_memory
from hannan.errors import InvalidInput
from hannan.ranking.filling import Copies, PairFill, fill_tasks, listed, pair_copies, require_connected
from hannan.ranking.model import Kind, MatchLog, PairTable, TaskTable
from hannan.ranking.options import TaskScale

_TABLES = 16  # arrays of the game's size held at once
_ROUNDING = 2.0**-50
_NOISE = 1e-6  # of the largest advantage
_EXAMPLES = 4


@dataclass(frozen=True, eq=False)
class Contest:
    """`game` holds what each distinct agent earns against each distinct agent or task, with nothing missing.

    The rest describes all agents and tasks, copies too. `tasks` has those in the game, and `idle_tasks` the others.
    """

    kind: Kind
    agents: tuple[str, ...]
    game: Floats
    rows: Copies
    columns: Copies
    observed: Floats
    means: Floats
    notes: list[str]
    tasks: tuple[str, ...] = ()
    idle_tasks: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Tally:
    """A log, added up: agent i beat agent j `wins[i][j]` times, and they tied `ties[i][j]` times."""

    agents: tuple[str, ...]
    wins: Floats
    ties: Floats
    matches: Floats

    @classmethod
    def of(cls, log: MatchLog) -> "Tally":
        """Agents are in order of name, so that the order of the log changes nothing."""
        n = len(log.agents)
        _require_room(n, n)
        order = sorted(range(n), key=log.agents.__getitem__)
        position = np.argsort(order)
        cells = position[log.first] * n + position[log.second]

        def total(amounts: Floats) -> Floats:
            table = np.bincount(cells, amounts, n * n).reshape(n, n).astype(np.float64, copy=False)
            np.fill_diagonal(table, 0)
            return table

        margins = 2 * log.shares - 1  # a share of ¾ is half a win and half a tie
        wins = total(np.maximum(margins, 0)) + total(np.maximum(-margins, 0)).T
        ties, matches = total(1 - np.abs(margins)), total(np.ones(len(cells)))
        return cls(tuple(log.agents[i] for i in order), wins, ties + ties.T, matches + matches.T)


def match_contest(log: MatchLog, tally: Tally) -> Contest:
    if not tally.matches.any():
        raise InvalidInput("matches", "has no match between two different agents")
    leads = (tally.wins - tally.wins.T) / 2
    means = 0.5 + leads.sum(axis=1) / np.maximum(tally.matches.sum(axis=1), 1)
    notes = []
    if mirrored := np.count_nonzero(log.first == log.second):
        notes.append(f"Matches of an agent against itself were left out: {mirrored:,}.")
    spellings = Counter(name.casefold() for name in tally.agents)
    if alike := sorted((name for name in tally.agents if spellings[name.casefold()] > 1), key=str.casefold):
        notes.append(f"These names differ only in letter case, and count as different agents: {listed(alike)}.")
    return _duel(Kind.MATCHES, tally.agents, leads / np.maximum(tally.matches, 1), tally.matches, means, notes)


def pair_contest(table: PairTable) -> Contest:
    _require_room(*table.values.shape)
    values, known = np.nan_to_num(table.values), ~np.isnan(table.values)
    means = values.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    own = values.diagonal()[known.diagonal()]
    np.fill_diagonal(known, False)
    both, alone = known & known.T, known & ~known.T
    middles = ((values + values.T) / 2)[both]
    # What a result is when neither agent has the advantage.
    even = 0.5 if table.kind is Kind.WIN_RATES else _midrange(middles if len(middles) else own)
    leads = np.where(both, values / 2, 0) + np.where(alone, values - even, 0)
    advantages = (leads.T - leads) if table.lower_is_better else (leads - leads.T)
    notes = []
    if (noise := np.abs(middles - even).max(initial=0)) > _NOISE * (np.abs(advantages).max() or 1):
        notes.append(
            f"A pair's two results miss a sum of {2 * even:.4g} by up to {2 * noise:.3g}; "
            "its advantage is half their difference."
        )
    if alone.any():
        notes.append(
            f"Pairs with a result one way only, taken to sum to {2 * even:.4g} with the other: {alone.sum():,}."
        )
    return _duel(table.kind, table.agents, advantages, (known | known.T).astype(np.float64), means, notes)


def task_contest(table: TaskTable, scale: TaskScale) -> Contest:
    _require_room(len(table.agents), max(table.values.shape))
    values = -table.values if table.lower_is_better else table.values
    known = ~np.isnan(values)
    if not known.any():
        raise InvalidInput("scores", "are all missing")
    worst, best = (extreme.reduce(values, axis=0) for extreme in (np.fmin, np.fmax))
    telling = best - worst > _ROUNDING * np.abs(best)
    # Every agent scores alike on a constant task, so the tasks' side could choose it and make them all tie.
    used = np.where(telling.any(), telling, known.any(axis=0))
    tasks, idle = (tuple(name for name, kept in zip(table.tasks, used, strict=True) if kept == u) for u in (1, 0))
    notes = [f"These tasks tell no agents apart, and were left out: {listed(idle)}."] if idle else []
    if scale is TaskScale.RANGE:
        values = (values - worst) / np.where(telling, best - worst, 1)
        notes.insert(0, "Each task is scaled from its worst agent (0) to its best (1).")
    values, observed = values[:, used], known[:, used].astype(np.float64)
    require_connected(observed @ observed.T, table.agents, "with no task in common that tells agents apart")

    marked = np.nan_to_num(values, nan=math.inf)
    rows, columns = Copies.among(marked), Copies.among(marked.T)
    distinct, scores = np.ix_(rows.originals, columns.originals), np.nan_to_num(values)
    means = scores.sum(axis=1) / observed.sum(axis=1)
    if table.lower_is_better and scale is TaskScale.NONE:
        means = -means
    notes += rows.notes(table.agents, "agents") + columns.notes(tasks, "tasks")
    if len(missing := np.argwhere(observed == 0)):
        examples = listed([f"{table.agents[i]} on {tasks[t]}" for i, t in missing[:_EXAMPLES]], total=len(missing))
        notes.append(
            f"Missing scores, {len(missing):,} of {observed.size:,}, were filled in from a least-squares fit of "
            f"agents' strengths and tasks' ease: {examples}."
        )
    game = fill_tasks(scores[distinct], observed[distinct])
    return Contest(Kind.TASKS, table.agents, game, rows, columns, observed, means, notes, tasks, idle)


def _duel(
    kind: Kind, agents: tuple[str, ...], advantages: Floats, observed: Floats, means: Floats, notes: list[str]
) -> Contest:
    """Agents against agents. Copies are merged before the fit, which they would otherwise sway."""
    require_connected(observed, agents, "that never met each other")
    copies = pair_copies(advantages, observed)
    fill = PairFill.of(copies.merge(copies.merge(observed).T), math.inf if kind is Kind.SCORES else 0.5)
    game = fill(advantages[np.ix_(copies.originals, copies.originals)])
    notes = notes + copies.notes(agents, "agents")
    if len(missing := np.argwhere(np.triu(observed == 0, 1))):
        examples = listed([f"{agents[i]} – {agents[j]}" for i, j in missing[:_EXAMPLES]], total=len(missing))
        notes.append(
            f"Pairs that never met, {len(missing):,} of {math.comb(len(agents), 2):,}, were filled in from a "
            f"least-squares fit of one strength an agent: {examples}."
        )
    return Contest(kind, agents, game, copies, copies, observed, means, notes)


def _midrange(values: Floats) -> float:
    """A middle that copies don't move."""
    return float(values.min() + values.max()) / 2 if len(values) else 0.0


def _require_room(rows: int, columns: int) -> None:
    require_memory(8 * _TABLES * rows * columns, "agents", f"ranking {rows:,} agents")
