"""Long tables, with one row a score: an agent, a task or an opponent, and the score."""

import re
from collections.abc import Sequence

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.tables import Coded, Sheet
from hannan.formats.tables.sheet import require_filled
from hannan.model.ranking.inputs import MAX_NAMED, Kind
from hannan.model.words import counted, listed
from hannan.ranking.files.headings import RATES, find, holds_text, key, sides_by_heading
from hannan.ranking.files.labels import AGENTS, TASKS, names_results
from hannan.ranking.files.logs import has_counts
from hannan.ranking.files.tables import Grid

_SCORES = "(main|mean|avg|test|final)?(score|value|result|accuracy|acc|reward|return|performance|loss|error|time)"
_TRUTHS = {"true": "1", "false": "0"}
_SUCCESSES = "(is)?(correct|passed|success|solved|resolved)"


def long_columns(sheet: Sheet, headings: Sequence[str] | None) -> list[int] | None:
    """The columns of the agent, the task or opponent, and the score; or None for a table that is not long."""
    if headings is not None:
        if len(headings) != 3:
            raise InvalidInput(
                "",
                "needs three headings to be pivoted: the agent's, the task's or opponent's, and the score's",
                'give `pivot="AGENT,TASK,SCORE"`',
            )
        return [sheet.column(heading, "pivot") for heading in headings]
    header = list(map(key, sheet.rows[0]))
    if sides := sides_by_heading(sheet, header):  # rates with counts are a log
        rates = [] if has_counts(header) else find(header, f"{RATES}|payoff")
        if sheet.width == 3 and (scores := find(header, "score")) and not holds_text(sheet, scores[0]):
            shares = sheet.numbers(range(1, sheet.height), scores, missing=True)
            rates = scores * bool((np.abs(shares) > 1).any())  # no shares of a match, so each agent's own points
        return [*sides.columns, rates[0]] if rates and all(holds_text(sheet, j) for j in sides.columns) else None
    agents, tasks = find(header, AGENTS), find(header, f"{TASKS}|variable") or find(header, "metric")
    agents.sort(key=lambda j: not holds_text(sheet, j))
    if not (agents and tasks and _repeats(sheet, agents[0], tasks[0])):
        return None
    numbers = [j for j in range(sheet.width) if header[j] and j not in agents + tasks and not holds_text(sheet, j)]
    scores = find(header, _SCORES) or find(header, _SUCCESSES) or numbers
    if len(scores) != 1:
        if not _repeats(sheet, agents[0]):
            return None
        names = ",".join(sheet.rows[0][j] for j in (agents[0], tasks[0], *scores[:1])) + ",SCORE" * (not scores)
        raise InvalidInput(
            sheet.place(0), "does not say which column holds the scores", f"name it, as in `pivot={names!r}`"
        )
    return [agents[0], tasks[0], scores[0]]


def _repeats(sheet: Sheet, *columns: int) -> bool:
    return any(len({row[j] for row in sheet.rows}) < sheet.height for j in columns)


def _one_spelling(agents: Coded, columns: list[Coded]) -> tuple[list[Coded], list[str]]:
    """Tasks and metrics with one name for those that differ only in letter case or spacing, and the changes in words.

    Where an agent has scores under both, as for mAP and MAP, they are different things.
    """
    merged, changes = [], []
    for cells in columns:
        first: dict[str, str] = {}
        names = [first.setdefault("".join(label.casefold().split()), label) for label in cells.labels]
        changes += [f"{old!r} for {new!r}" for old, new in zip(cells.labels, names, strict=True) if old != new]
        merged.append(Coded.merged(names, cells.codes))

    def cells_filled(each: list[Coded]) -> int:
        return len(set(zip(agents.codes.tolist(), *(cells.codes.tolist() for cells in each), strict=True)))

    return (merged, changes) if changes and cells_filled(merged) == cells_filled(columns) else (columns, [])


def pivoted(sheet: Sheet, columns: list[int], kind: Kind | None) -> Grid:
    """Several rows for one cell, as from several seeds, are averaged. Each metric of a task is a task of its own."""
    headings = [repr(sheet.rows[0][j]) for j in columns]
    sides = sides_by_heading(sheet, list(map(key, sheet.rows[0])))
    metrics = [j for j in find(list(map(key, sheet.rows[0])), "metric(name)?")[:1] if j not in columns]
    sheet, (agents, tasks, scores, *metric), _ = sheet.columns([*columns, *metrics])
    for column, cells in zip(columns, (agents, tasks), strict=False):
        if "" in cells.labels:
            raise InvalidInput(sheet.place(cells.first_row(cells.labels.index("")), column), "needs a name")
    is_pairs = (sides and set(sides.columns) == set(columns[:2])) or not set(agents.labels).isdisjoint(tasks.labels)
    if kind is Kind.TASKS or (kind is None and re.fullmatch(TASKS, key(headings[1]))):  # both may be numbered from 1
        is_pairs, kind = False, Kind.TASKS
    respelt: list[str] = []
    if not is_pairs:
        (tasks, *metric), respelt = _one_spelling(agents, [tasks, *metric])
    # Metrics, and a melted table's variables, may be errors or ranks, as a wide table's columns may.
    kinds = metric[0] if metric else tasks
    is_result = np.ones(len(kinds.labels), dtype=np.bool_)
    if len(kinds.labels) > 1 and (metric or key(headings[1]) in ("variable", "metric")):
        is_result[:] = names_results(kinds.labels)
    measure = kinds.labels[0] if metric and len(kinds.labels) == 1 else sheet.rows[0][columns[2]]
    if metric and len(metric[0].labels) > 1:
        pairs = zip(tasks.codes.tolist(), metric[0].codes.tolist(), strict=True)
        tasks = Coded.of([f"{tasks.labels[task]} {metric[0].labels[each]}" for task, each in pairs])
    down, across, rows, cells_across = agents.labels, tasks.labels, agents.codes, tasks.codes
    if is_pairs:
        both = Coded.of([*down, *across])
        down, across, cells_across = both.labels, both.labels, both.codes[len(down) :][cells_across]

    scores = Coded([_TRUTHS.get(cell.lower(), cell) for cell in scores.labels], scores.codes)
    values, size = sheet.coded_numbers(scores, columns[2]), len(down) * len(across)
    require_filled(len(down), len(across), len(values))
    known = ~np.isnan(values)
    places = (rows * len(across) + cells_across)[known]
    counts = np.bincount(places, minlength=size)
    table = np.where(counts, np.bincount(places, values[known], size) / np.maximum(counts, 1), np.nan)
    how = f", from one row for each {headings[0]} and {headings[1]} with its {headings[2]}"
    if respelt:
        how += f", taking {listed(respelt, MAX_NAMED)}"
    if repeated := np.count_nonzero(counts > 1):
        how += f", averaging the rows of {counted(int(repeated), 'pair')} with several"
    table = table.reshape(len(down), -1)
    if is_result.any() and not is_result.all():
        kept = np.unique(cells_across[is_result[kinds.codes]])
        table, across = table[:, kept], [across[j] for j in kept]
        how += f", leaving out {listed([repr(kinds.labels[k]) for k in np.flatnonzero(~is_result)], MAX_NAMED)}"
    return Grid(table, down, across, how, measure, kind)
