"""Reading a table of results: where its labels are, and whether its columns are agents or tasks."""

import dataclasses
import re

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.tables import Sheet, is_missing, is_number
from hannan.model.arrays import Floats
from hannan.model.ranking.inputs import Kind, PairTable, TaskTable, from_scores, from_tasks, from_win_rates, plain
from hannan.model.ranking.options import Axis
from hannan.ranking.filling import listed

# What the corner cell may call the labels below it.
_TASK_WORDS = {"task", "game", "env", "environment", "benchmark", "dataset", "level", "problem", "scenario", "map"}
_AGENT_WORDS = {"agent", "model", "player", "team", "policy", "method", "algorithm", "system", "name", "id", "v"}
# Headings of what is no result: the rows' own numbering, and summaries of the rest.
_NUMBERING = {"#", "rank", "ranking", "pos", "position", "place", "no.", "index", "id", "unnamed:0"}
_SUMMARIES = {"average", "avg", "avg.", "mean", "median", "overall", "total", "sum"}
_CROSSES = {"x", "xx", "xxx", "×", "*", "--", "---"}  # on the diagonal of a cross table
_VERSUS = re.compile(r"^(vs?\.?|versus|against)[ _]", re.IGNORECASE)
_SUM_SLACK = 0.2  # how far from 1 a typical pair of win rates may sum


def read_table(sheet: Sheet, kind: Kind | None, axis: Axis | None, lower_is_better: bool) -> PairTable | TaskTable:
    sheet = _labels_first(_without_crosses(sheet))
    has_header, has_labels = _margins(sheet)
    rows, columns = range(has_header, sheet.height), range(has_labels, sheet.width)
    if not rows or not columns:
        raise InvalidInput("", "holds no results")
    values = sheet.numbers(rows, columns, missing=True)
    down = _labels(sheet, [(i, 0) for i in rows]) if has_labels else None
    across = _labels(sheet, [(0, j) for j in columns]) if has_header else None

    order = None if kind is Kind.TASKS else _pairing(down, across, values.shape, required=kind is not None)
    if order is None:
        if kind is None and down and not across:
            raise InvalidInput(sheet.place(0), 'must name the tasks; if it holds an agent\'s scores, give kind="tasks"')
        _refuse_summaries(sheet, [(i, 0) for i in rows if down] + [(0, j) for j in columns if across])
        if axis is Axis.COLUMNS or (
            axis is None and has_header and has_labels and _word(sheet.rows[0][0]) in _TASK_WORDS
        ):
            values, down, across = values.T, across, down
        return from_tasks(values, agents=down, tasks=across, lower_is_better=lower_is_better)

    values = values[:, order]
    whole = _whole(values)
    if kind is None and not (down and across) and whole is None and not _is_opposed(values):
        raise InvalidInput("", 'is square, but its labels don\'t say what of; give kind="scores" or kind="tasks"')
    if kind is Kind.WIN_RATES and whole is None:
        whole = 1
        for i, j in np.argwhere((values < 0) | (values > 1))[:1]:
            raise InvalidInput(sheet.place(rows[i], columns[order[j]]), f"must be a win rate, not {values[i, j]:g}")
    if axis is Axis.COLUMNS:
        values = values.T
    if whole is None or kind is Kind.SCORES:
        return from_scores(values, agents=down or across, lower_is_better=lower_is_better)
    return from_win_rates(values / whole, agents=down or across, lower_is_better=lower_is_better)


def _without_crosses(sheet: Sheet) -> Sheet:
    """An X where an agent meets itself is an empty cell."""
    rows, columns = list(sheet.rows), {_opponent(name): j for j, name in enumerate(sheet.rows[0])}
    for i, row in enumerate(rows[1:], 1):
        if (j := columns.get(_opponent(row[0]))) and row[j].lower() in _CROSSES:
            rows[i] = [*row[:j], "", *row[j + 1 :]]
    return dataclasses.replace(sheet, rows=rows)


def _labels_first(sheet: Sheet) -> Sheet:
    """Move a column headed "agent" or the like to the front, and drop those that number the rows or hold only words."""
    header, *body = sheet.rows
    texts = [j for j in range(sheet.width) if any(is_text(row[j]) for row in body[:1] + body[-1:])]
    if not texts:
        return sheet
    names = {_opponent(row[j]) for row in body for j in texts}
    dropped = {j for j in range(sheet.width) if j not in texts and plain(header[j]) in _NUMBERING - names}
    if not header[0] and 0 not in texts and _word(header[texts[0]]) in _AGENT_WORDS | _TASK_WORDS:
        dropped.add(0)  # the index that pandas writes
    labels = next((j for j in texts if _word(header[j]) in _AGENT_WORDS | _TASK_WORDS), texts[0] if 0 in dropped else 0)
    dropped |= {j for j in texts if not any(character.isdigit() for row in body for character in row[j])}
    kept = [labels, *(j for j in range(sheet.width) if j != labels and j not in dropped)]
    if kept == list(range(sheet.width)):
        return sheet
    rows = [[row[j] for j in kept] for row in sheet.rows]
    return dataclasses.replace(sheet, rows=rows, column_numbers=[sheet.column_numbers[j] for j in kept])


def _margins(sheet: Sheet) -> tuple[bool, bool]:
    """Whether the first row, and the first column, hold labels. Labels may look like numbers, as 007 does."""
    (corner, *top), side = sheet.rows[0], [row[0] for row in sheet.rows[1:]]
    header, labels = any(map(is_text, top)), any(map(is_text, side))
    mirrored = top == side and len(set(top)) == len(top) > 1 and not is_number(corner)
    if (header and labels) or mirrored or _word(corner) in _AGENT_WORDS | _TASK_WORDS:
        return True, True
    if not corner and (header or labels):
        return True, True
    if header and len(side) != sheet.width and all(map(str.isdigit, side)) and len(set(side)) == len(side) > 0:
        raise InvalidInput(sheet.place(0, 0), "may head names or scores; if names, call it 'agent' or 'task'")
    return header, labels or (not header and is_text(corner))


def _word(heading: str) -> str:
    return plain(heading).removesuffix("s")


def _opponent(heading: str) -> str:
    return plain(_VERSUS.sub("", heading))


def _refuse_summaries(sheet: Sheet, cells: list[tuple[int, int]]) -> None:
    for i, j in cells:
        if plain(name := sheet.rows[i][j]) in _SUMMARIES:
            cause = f"{name!r} looks like a summary of the other {'rows' if i else 'columns'}; delete it, or rename it"
            raise InvalidInput(sheet.place(i, j), cause)


def _labels(sheet: Sheet, cells: list[tuple[int, int]]) -> list[str]:
    places: dict[str, tuple[int, int]] = {}
    for i, j in cells:
        name = str(sheet.rows[i][j])
        if not name or name in places:
            cause = (
                f"repeats {name!r} of {sheet.place(*places[name])}; give each its own name" if name else "needs a name"
            )
            raise InvalidInput(sheet.place(i, j), cause)
        places[name] = i, j
    return list(places)


def _pairing(
    down: list[str] | None, across: list[str] | None, shape: tuple[int, ...], required: bool
) -> list[int] | None:
    """The column of each row's agent, or None where the columns are tasks."""
    if not (down and across):
        if required and shape[0] != shape[1]:
            raise InvalidInput("", f"has {shape[0]} rows and {shape[1]} columns of results, but must be square")
        return list(range(shape[0])) if shape[0] == shape[1] else None
    for spelling in (str, plain, _opponent):
        position = {spelling(name): j for j, name in enumerate(across)}
        if len(down) == len(across) == len(position) and position.keys() == set(map(spelling, down)):
            return [position[spelling(name)] for name in down]
    shared = position.keys() & set(map(_opponent, down))
    if required or 2 * len(shared) >= min(shape):
        lone = [repr(name) for name in (*down, *across) if _opponent(name) not in shared]
        cause = f"has rows and columns that don't match: {listed(lone)} must label one of each"
        raise InvalidInput("", cause + ("" if required else '; for agents by tasks give kind="tasks"'))
    return None


def _whole(values: Floats) -> int | None:
    """1 for win rates, 100 for percentages without the sign, and None for other scores."""
    sums = values + values.T
    apart = sums[~np.eye(len(sums), dtype=bool) & ~np.isnan(sums)]
    evidence = apart if len(apart) else sums[~np.isnan(sums)]
    for whole in (1, 100):
        if not (np.abs(values / whole - 0.5) > 0.5 + 1e-9).any():
            near = np.abs(evidence / whole - 1) <= (_SUM_SLACK if whole == 1 else _SUM_SLACK / 4)
            if 2 * near.sum() >= len(near) and (whole == 1 or len(near)):
                return whole
    return None


def _is_opposed(values: Floats) -> bool:
    """Whether each pair's two results have about the same sum, as they would not on tasks."""
    sums, differences = values + values.T, np.abs(values - values.T)
    known = ~np.eye(len(sums), dtype=bool) & ~np.isnan(sums)
    return not known.any() or bool(np.ptp(sums[known]) <= _SUM_SLACK * differences[known].max())


def is_text(cell: str) -> bool:
    """Whether a cell is neither a result nor a missing one."""
    return not is_missing(cell) and not is_number(cell)
