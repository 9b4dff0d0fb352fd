"""Reading a wide table of results: where its labels are, and whether its columns are agents or tasks."""

import dataclasses
import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.tables import Sheet, is_missing, is_number, is_text
from hannan.model.arrays import Floats
from hannan.model.ranking.inputs import (
    MAX_NAMED,
    Kind,
    MatchLog,
    PairTable,
    Results,
    TaskTable,
    described,
    from_scores,
    from_tasks,
    from_win_rates,
    match_log,
    plain,
)
from hannan.model.ranking.options import Axis
from hannan.model.words import counted, listed
from hannan.ranking.files.headings import CROSSES, LOSSES, WINS, find, key, numbers_rows
from hannan.ranking.files.labels import AGENTS, TASKS, is_lower_better, is_numbering, is_summary_row, names_results
from hannan.ranking.files.outcomes import is_unplayed, scoreline

_VERSUS = re.compile(r"^(vs?\.?|versus|against)[ _]", re.IGNORECASE)
_STANDINGS = (WINS, LOSSES), ("gf", "ga"), ("(r|rd|round)1|1rd", "pts|points")  # headings that make a league table
_SUM_SLACK = 0.2  # how far from 1 a typical pair of win rates may sum


class Grid(NamedTuple):
    """A table's numbers and any labels. `how` ends the sentence on how it was read, and `measure` names the numbers."""

    values: Floats
    down: list[str] | None
    across: list[str] | None
    how: str = ""
    measure: str = ""
    kind: Kind | None = None  # if the headings say


def read_wide(
    sheet: Sheet, kind: Kind | None, axis: Axis | None, lower_is_better: bool, tasks: Sequence[str] | None
) -> Results:
    if not sheet.is_oriented and axis is None:
        advice = 'give `agents_in="rows"` if the outer keys are the agents, or `agents_in="columns"` if the inner are'
        raise InvalidInput("", "is an object of objects, which can be read either way round", advice)
    sheet, how = _trimmed(sheet.whole(), kind, tasks)
    has_header, has_labels = _margins(sheet)
    rows, columns = range(has_header, sheet.height), range(has_labels, sheet.width)
    if not rows or not columns:
        raise InvalidInput("", f"holds no results{how}", *["name the columns that do with `tasks=…`"] * bool(how))
    down = _labels(sheet, [(i, 0) for i in rows]) if has_labels else None
    across = _labels(sheet, [(0, j) for j in columns]) if has_header else None
    if down and across and kind is not Kind.TASKS and (log := _scorelines(sheet, down, across)):
        return dataclasses.replace(log, read_as=f"Read as {described(log)}, from a cross table of scores{how}.")
    if kind is None and down and not across and len(rows) != len(columns):
        raise InvalidInput(
            sheet.place(0), "must name the tasks", 'if it holds the scores of an agent, give `kind="tasks"`'
        )
    if axis is None and down and across and re.fullmatch(TASKS, key(sheet.rows[0][0])):
        axis = None if _is_square(down, across) else Axis.COLUMNS
    values = sheet.numbers(rows, columns, missing=True)
    for i, j in np.argwhere((values < 0) | (values > 1))[:1] if kind is Kind.WIN_RATES and not _whole(values) else ():
        raise InvalidInput(sheet.place(rows[i], columns[j]), f"must be a win rate, not {values[i, j]:g}")
    if across and tasks is None and axis is not Axis.COLUMNS and not _is_square(down or [], across):
        for j in [j for j in (len(across) - 1, 0) if _sums_up(values[:, j], np.delete(values, j, axis=1))][:1]:
            values, how = (
                np.delete(values, j, axis=1),
                f"{how}, leaving out {across.pop(j)!r}, which summarises the other columns",
            )
    return table_of(Grid(values, down, across, how), kind, axis, lower_is_better)


def table_of(grid: Grid, kind: Kind | None, axis: Axis | None, lower_is_better: bool) -> PairTable | TaskTable:
    values, down, across, how, measure, stated = grid
    kind = kind or stated
    lower_is_better = is_lower_better(measure, lower_is_better)
    table: PairTable | TaskTable
    order = None if kind is Kind.TASKS else _pairing(down, across, values.shape, required=kind is not None)
    if order is None:
        if axis is Axis.COLUMNS:
            values, down, across = values.T, across, down
        if across:
            are_lower = np.array([is_lower_better(task, lower_is_better) for task in across])
            if not (lower_is_better := bool(are_lower.all())) and are_lower.any():
                values, negated = np.where(are_lower, -values, values), np.array(across)[are_lower].tolist()
                how += f", negating {listed(list(map(repr, negated)), MAX_NAMED)}, where lower is better"
        table = from_tasks(values, agents=down, tasks=across, lower_is_better=lower_is_better)
    else:
        values = values[:, order].T if axis is Axis.COLUMNS else values[:, order]
        whole = _whole(values) or (1 if kind is Kind.WIN_RATES else None)
        if kind is None and not (down and across) and whole is None and not _is_opposed(values):
            raise InvalidInput(
                "",
                "is square, and its labels do not say whether the columns are opponents or tasks",
                'give `kind="scores"` for opponents, or `kind="tasks"`',
            )
        if whole is None or kind is Kind.SCORES:
            table = from_scores(values, agents=down or across, lower_is_better=lower_is_better)
        else:
            table = from_win_rates(values / whole, agents=down or across, lower_is_better=lower_is_better)
    where = ", with an agent in each column" * (axis is Axis.COLUMNS)
    return dataclasses.replace(table, read_as=f"Read as {described(table)}{where}{how}.")


def _trimmed(sheet: Sheet, kind: Kind | None, tasks: Sequence[str] | None) -> tuple[Sheet, str]:
    """The sheet with its labels first and then only results, and what that took, to end the sentence on the reading."""
    header, *body = sheet.rows
    chosen = None if tasks is None else [sheet.column(task, "tasks") for task in tasks]
    texts = [j for j in range(sheet.width) if _is_mostly_text([row[j] for row in body])]
    headed = [j for j, heading in enumerate(header) if re.fullmatch(f"{AGENTS}|{TASKS}", key(heading))]
    distinct = [j for j in texts if len({row[j] for row in body}) == len(body)]
    # The labels are best under a heading such as "model", in text, and all different.
    candidates = sorted(
        {*texts, *headed},
        key=lambda j: (j not in headed or is_numbering(header[j]), j not in texts, j not in distinct, j),
    )
    if not candidates and not (sheet.is_headed and not header[0]):
        return sheet, ""
    labels = candidates[0] if candidates else 0
    if labels == 0 and header[0] and not (sheet.is_headed or headed or any(map(is_text, header[1:]))):
        return sheet, ""  # there is no header, or one of numbers alone
    rows = [i for i, row in enumerate(body, 1) if not is_summary_row(row[labels])]
    names = [sheet.rows[i][labels] for i in rows]

    cells = [list(row) for row in (header, *map(sheet.rows.__getitem__, rows))]
    opponents, how = None, ""
    if chosen is None and kind is not Kind.TASKS:
        opponents = _opponents(cells, labels)
        if not opponents and (opponents := _abbreviated(cells, labels)):
            how = f", matching columns to rows in order, so that {header[opponents[0]]!r} is {names[0]!r}"
    if opponents:
        kept = sorted(opponents)
        for i, j in enumerate(opponents, 1):
            cells[0][j] = names[i - 1]
            cells[i][j] = "" if CROSSES.fullmatch(cells[i][j]) else cells[i][j]
        for row in cells[1:]:
            row[:] = ["0.5" if cell == "=" else cell for cell in row]
    else:
        kept = _score_columns(cells, labels, texts) if chosen is None else chosen
        if not kept and any(scoreline(cell) is not None for cell in body[0]):
            advice = "head each column with the name of a row, or put them in the rows' order with an empty diagonal"
            raise InvalidInput(sheet.place(0), f"does not say who the opponents in this grid of scores are; {advice}")
    left_out = [heading for j, heading in enumerate(header) if j != labels and j not in kept and heading]
    left_out += [row[labels] for row in body if is_summary_row(row[labels])]
    how += f", leaving out {listed(list(map(repr, left_out)), MAX_NAMED)}" * bool(left_out)
    return dataclasses.replace(
        sheet,
        rows=[[row[j] for j in (labels, *kept)] for row in cells],
        row_numbers=[sheet.row_numbers[i] for i in (0, *rows)],
        column_numbers=[sheet.column_numbers[j] for j in (labels, *kept)],
    ), how


def _score_columns(cells: list[list[str]], labels: int, texts: list[int]) -> list[int]:
    """A column with no heading is pandas's index if it comes before the labels, and otherwise lacks its name."""
    header, *body = cells
    if any(all(find(list(map(key, header)), pattern) for pattern in signs) for signs in _STANDINGS):
        advice = "give the matches themselves, or name the columns to rank by with `tasks=…`"
        raise InvalidInput("", "is a league table, which does not say who beat whom", advice)
    numeric = [j for j in range(len(header)) if j != labels and j not in texts and (header[j] or j > labels)]
    numeric = [j for j in numeric if not numbers_rows([row[j] for row in body])]
    are_results = names_results([header[j] for j in numeric])

    def is_ranking_task(j: int) -> bool:
        """As "passage ranking" is, where "final ranking" holds places."""
        places = [row[j].removesuffix(".0") for row in body if not is_missing(row[j])]
        are_places = all(map(str.isdecimal, places)) and any(float(place) <= len(body) for place in places)
        return "ranking" in key(header[j]) and not is_numbering(header[j]) and not are_places

    return [
        j for j, is_result in zip(numeric, are_results, strict=True) if is_result or not header[j] or is_ranking_task(j)
    ]


def _sums_up(column: Floats, others: Floats) -> bool:
    """Whether a column, under whatever heading, is the others' mean or total to its last digit, and not by chance."""
    known = ~np.isnan(column + others.sum(axis=1))
    column, others = column[known], others[known]
    if len(column) < 5 or others.shape[1] < 2:
        return False
    digit = next((10.0**-k for k in range(9) if (column.round(k) == column).all()), 1e-9)
    fits = any(np.abs(column - each).max() < digit for each in (others.mean(axis=1), others.sum(axis=1)))
    return fits and bool(np.median(np.ptp(others, axis=1)) > 5 * digit)


def _is_mostly_text(cells: list[str]) -> bool:
    present = [cell for cell in cells[:200] if not is_missing(cell) and not CROSSES.fullmatch(cell)]
    return 2 * sum(map(is_text, present)) > len(present) or (bool(present) and is_text(cells[0]) and is_text(cells[-1]))


def _opponents(cells: list[list[str]], labels: int) -> list[int] | None:
    """In a cross table, the column of each row's agent, which is headed by its name or by its row's number."""
    header, *body = cells
    if sum(heading.isdecimal() for j, heading in enumerate(header) if j != labels) > len(body):
        return None  # more numbers than agents, so they number something else
    for spelling in (str, _opponent):
        position = {spelling(heading): j for j, heading in enumerate(header) if j != labels}
        found = [position.get(spelling(row[labels]), -1) for row in body]
        if -1 not in found and len(set(found)) == len(found) > 1:
            return found
    numberings = [[row[j].rstrip(".") for row in body] for j in range(labels) if is_numbering(header[j])]
    for numbers in (*numberings, [str(i + 1) for i in range(len(body))]):
        found = [position.get(number, -1) for number in numbers]
        if -1 not in found and len(set(found)) == len(found) > 1:
            diagonal = {row[j] for row, j in zip(body, found, strict=True)}
            if not any(map(is_number, diagonal)) or (len(diagonal) == 1 and len(body) > 2):
                return found
    return None


def _abbreviated(cells: list[list[str]], labels: int) -> list[int] | None:
    """Columns that stand for the rows' agents in order, as ARS does for Arsenal. The diagonal shows that they do."""
    header, *body = cells
    for start in range(labels + 1, len(header) - len(body) + 1) if len(body) > 1 else ():
        columns = range(start, start + len(body))
        diagonal = {row[j] for row, j in zip(body, columns, strict=True)}
        is_empty = all(is_missing(cell) or CROSSES.fullmatch(cell) for cell in diagonal)
        if is_empty and any(scoreline(body[0][j]) is not None for j in columns):
            return list(columns)
        if len(body) > 2 and (is_empty or (len(diagonal) == 1 and body[0][start] != body[0][start + 1])):
            initials = sum(key(header[j])[:1] == key(row[labels])[:1] for row, j in zip(body, columns, strict=True))
            if 3 * initials > 2 * len(body):
                return list(columns)
    return None


def _scorelines(sheet: Sheet, down: list[str], across: list[str]) -> MatchLog | None:
    """A cross table in which each cell is a match, as in 2-1."""
    if not _is_square(down, across):
        return None
    position = {name: i for i, name in enumerate(down)}
    played = (
        ((i, position.get(name, -1)), (cell, j))
        for i, row in enumerate(sheet.rows[1:])
        for j, (name, cell) in enumerate(zip(across, row[1:], strict=True), 1)
        if not is_unplayed(cell)
    )
    cells = dict(islice(played, 20))
    if not any(is_text(cell) and scoreline(cell) is not None for cell, _ in cells.values()):
        return None
    cells.update(played)
    shares = {pair: scoreline(cell) for pair, (cell, _) in cells.items()}
    for pair in (pair for pair, share in shares.items() if share is None):
        cell, column = cells[pair]
        raise InvalidInput(sheet.place(pair[0] + 1, column), f"must be a score such as 2-1, not {cell[:40]!r}")
    goals = {pair: re.findall(r"\d+", cell)[:2] for pair, (cell, _) in cells.items()}
    if all(goals.get((j, i)) == own[::-1] for (i, j), own in goals.items()):  # each match is there from both sides
        shares = {(i, j): share for (i, j), share in shares.items() if i < j}
    first, second = np.array(list(shares)).T
    return match_log(down, first, second, np.array(list(shares.values())))


def _is_square(down: list[str], across: list[str]) -> bool:
    return sorted(down) == sorted(across)


def _margins(sheet: Sheet) -> tuple[bool, bool]:
    """Whether the first row, and the first column, hold labels. Labels may look like numbers, as 007 does."""
    (corner, *top), side = sheet.rows[0], [row[0] for row in sheet.rows[1:]]
    header, labels = sheet.is_headed or any(map(is_text, top)), any(map(is_text, side))
    mirrored = _is_square(side, top) and len(set(top)) == len(top) > 1 and not is_number(corner)
    if (header and labels) or mirrored or re.fullmatch(f"{AGENTS}|{TASKS}", key(corner)):
        return True, True
    if not corner and (header or labels):
        return True, True
    if header and len(side) != sheet.width and all(map(str.isdigit, side)) and len(set(side)) == len(side) > 0:
        raise InvalidInput(
            sheet.place(0, 0), "this column may hold names or scores; if it holds names, head it 'agent' or 'task'"
        )
    return header, labels or (not header and is_text(corner))


def _opponent(heading: str) -> str:
    return plain(_VERSUS.sub("", heading))


def _labels(sheet: Sheet, cells: list[tuple[int, int]]) -> list[str]:
    places: dict[str, tuple[int, int]] = {}
    for i, j in cells:
        name = str(sheet.rows[i][j])
        if name in places:
            advice = "give each its own name" + ' or, if each row is one score, give `pivot="AGENT,TASK,SCORE"`' * bool(
                i
            )
            raise InvalidInput(sheet.place(i, j), f"repeats {name!r} of {sheet.place(*places[name])}", advice)
        if not name:
            raise InvalidInput(sheet.place(i, j), "needs a name")
        places[name] = i, j
    return list(places)


def _pairing(
    down: list[str] | None, across: list[str] | None, shape: tuple[int, ...], required: bool
) -> list[int] | None:
    """The column of each row's agent, or None where the columns are tasks."""
    if not (down and across):
        if required and shape[0] != shape[1]:
            raise InvalidInput(
                "", f"has {counted(shape[0], 'row')} and {counted(shape[1], 'column')} of results, but must be square"
            )
        return list(range(shape[0])) if shape[0] == shape[1] else None
    for spelling in (str, plain, _opponent):
        position = {spelling(name): j for j, name in enumerate(across)}
        if len(down) == len(across) == len(position) and position.keys() == set(map(spelling, down)):
            return [position[spelling(name)] for name in down]
    shared = position.keys() & set(map(_opponent, down))
    if required or 2 * len(shared) >= min(shape):
        lone = [repr(name) for name in (*down, *across) if _opponent(name) not in shared]
        cause = f"has rows and columns that don't match: {listed(lone, MAX_NAMED)} must label both a row and a column"
        raise InvalidInput("", cause, *['for a table of agents by tasks, give `kind="tasks"`'] * (not required))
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
