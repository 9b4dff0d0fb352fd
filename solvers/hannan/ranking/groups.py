"""Agents that no chain of results links cannot be compared. Where one group holds most results, it is ranked alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hannan.errors import InvalidInput
from hannan.model.arrays import Floats, Ints
from hannan.model.ranking.inputs import MAX_NAMED, PairTable, TaskTable
from hannan.model.words import listed
from hannan.ranking.filling import require_room
from hannan.ranking.tally import Tally

_MOST = 2 / 3
NO_COMMON_TASK = "with no task in common that tells agents apart"


def linked_tally(tally: Tally) -> tuple[Tally, list[str]]:
    kept, notes = main_group(tally.matches, tally.matches.sum(axis=1), tally.agents, "that never met each other")
    return tally.among(kept) if notes else tally, notes


def linked_pairs(table: PairTable) -> tuple[PairTable, list[str]]:
    require_room(*table.values.shape)
    known = ~np.isnan(table.values) & ~np.eye(len(table.agents), dtype=bool)
    met = (known | known.T).astype(np.float64)
    kept, notes = main_group(met, met.sum(axis=1), table.agents, "that never met each other")
    if notes:
        table = replace(table, agents=tuple(table.agents[i] for i in kept), values=table.values[np.ix_(kept, kept)])
    return table, notes


def linked_tasks(table: TaskTable) -> tuple[TaskTable, list[str]]:
    require_room(len(table.agents), max(table.values.shape))
    if not (known := ~np.isnan(table.values)).any():
        raise InvalidInput("scores", "are all missing")
    telling = np.fmax.reduce(table.values) > np.fmin.reduce(table.values)
    scored = (known[:, telling] if telling.any() else known).astype(np.float64)
    kept, notes = main_group(scored @ scored.T, scored.sum(axis=1), table.agents, NO_COMMON_TASK)
    return replace(table, agents=tuple(table.agents[i] for i in kept), values=table.values[kept]), notes


def main_group(met: Floats, results: Floats, agents: Sequence[str], cause: str) -> tuple[Ints, list[str]]:
    """The group with most of the agents' `results`, and a note on any others. `cause` completes "2 groups …"."""
    waiting, groups = np.ones(len(met), dtype=bool), []
    while waiting.any():
        reached, members = np.array([waiting.argmax()]), []
        while len(reached):
            waiting[reached] = False
            members += reached.tolist()
            reached = np.flatnonzero(met[reached].any(axis=0) & waiting)
        groups.append(sorted(members))
    main = max(groups, key=lambda group: results[group].sum())
    if len(groups) == 1:
        return np.array(main), []
    if results[main].sum() <= _MOST * results.sum():
        named = listed([f"[{listed([agents[i] for i in group])}]" for group in groups], MAX_NAMED)
        advice = "rank each group by itself, or add results that link them"
        raise InvalidInput("agents", f"form {len(groups)} groups {cause}: {named}; {advice}")
    strays = listed([agents[i] for group in groups if group is not main for i in group], MAX_NAMED)
    return np.array(main), [f"No chain of results links these agents to the rest, so they were left out: {strays}."]
