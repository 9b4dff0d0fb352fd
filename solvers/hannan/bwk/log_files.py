"""Reading the log that `export` wrote, and choices to judge from it."""

import math
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from hannan.bwk.row_files import opened, read_features
from hannan.errors import InvalidInput
from hannan.formats.files import TABLE_OPTIONS, Source
from hannan.formats.tables import Coded, Sheet, is_text
from hannan.formats.tables.frames import is_frame
from hannan.model.arrays import Floats
from hannan.model.bwk.logs import BARRED, ELIGIBLE, UNAVAILABLE, Log
from hannan.runtime.memory import require_memory

Loggable = Any  # a Log, the name of a file, or a data frame

_OPTIONAL = "arm_name", "status", "allowed", "explore", "eligible", "skip_probability"
_STATUSES = "observed", "pending", "cancelled", "expired"
_SPAN = re.compile(r"(\d{1,7})(?:\.\.(\d{1,7}))?", re.ASCII)


def as_log(log: Loggable) -> Log:
    if isinstance(log, Log):
        return log
    if not (isinstance(log, str | os.PathLike | Source) or is_frame(log)):
        raise InvalidInput("log", f"must be the name of an exported log, or a data frame, not a {type(log).__name__}")
    return read_log(log)


def read_log(table: Any, *, sheet: str | None = None, decimal: str | None = None) -> Log:
    """A learner's export, or any table with its columns arm, probability and reward."""
    with opened(table, sheet, decimal) as found:
        names = ["arm", "probability", "reward", *filter(found.columns_named, _OPTIONAL)]
        places = {name: found.column(name) for name in names}
        used, features = found.columns_under("used"), found.columns_under("feature")
        found, coded, _ = found.columns(wanted := [*places.values(), *used, *features])
        if not len(coded[0].codes):
            raise InvalidInput("", "has no decisions")
        return _log(found, dict(zip(wanted, coded, strict=True)), places, used, features)


def _log(
    sheet: Sheet, cells: dict[int, Coded], places: dict[str, int], used: dict[int, str], features: dict[int, str]
) -> Log:
    def numbers(column: int) -> Floats:
        return sheet.coded_numbers(cells[column], column)

    def require(holds: Any, column: int, rule: str) -> None:
        if not holds.all():
            raise InvalidInput(sheet.place(int(holds.argmin()) + 1, column), rule)

    chosen, chance = cells[places["arm"]], numbers(places["probability"])
    # Another program's log may have names there. Indices must be so where other columns refer to them.
    is_named = all(map(is_text, chosen.labels)) and not places.keys() & {"allowed", "eligible"}
    pulled = chosen.codes.astype(float) if is_named else numbers(places["arm"])
    require((pulled >= 0) & (pulled < 1e7) & (pulled % 1 == 0), places["arm"], "must be an arm's index, from 0")
    is_chance = (chance > 0) & (chance <= 1 + 1e-9)
    require(is_chance | np.isnan(chance).all(), places["probability"], "must be above 0, and at most 1")
    outcomes = np.column_stack([numbers(j) for j in (places["reward"], *used)])
    for k, j in enumerate(used, 1):
        require(~(outcomes[:, k] < 0), j, "must be an amount of at least 0")
    if "status" in places:  # an expired decision has a charge, and not a cost
        status = cells[places["status"]]
        is_known = status.spread({it: it.casefold() in _STATUSES for it in status.labels})
        require(is_known > 0, places["status"], f"must be one of {', '.join(_STATUSES)}")
        outcomes[status.spread({it: it.casefold() != "observed" for it in status.labels}) > 0] = math.nan

    lists = {
        name: _arm_lists(sheet, cells[j], j) for name in ("allowed", "eligible") if (j := places.get(name, -1)) >= 0
    }
    count = 1 + max([int(pulled.max()), *(span[-1] for each in lists.values() for it in each for span in it)])
    require_memory(40 * len(pulled) * count, "", "a table of its rows and arms")
    standing = np.full((len(pulled), count), float(ELIGIBLE))
    for name, mark in (("eligible", UNAVAILABLE), ("allowed", BARRED)):
        if name in lists:
            absent = np.array([_absent(spans, count) for spans in lists[name]])
            standing[absent[cells[places[name]].codes]] = mark
    arms = chosen.labels if is_named else None
    if "arm_name" in places:
        names, (indices, rows) = cells[places["arm_name"]], np.unique(pulled.astype(int), return_index=True)
        known = {arm: names.labels[names.codes[row]] for arm, row in zip(indices.tolist(), rows, strict=True)}
        spelled = Coded.merged([it.casefold() for it in names.labels], names.codes).codes
        is_same = spelled == spelled[rows[np.searchsorted(indices, pulled)]]
        require(is_same, places["arm_name"], "is not this arm's name on earlier rows; a log must be one learner's")
        arms = [known.get(arm, "") for arm in range(count)]
    shares = {it: np.nan_to_num(numbers(places[it])) for it in ("skip_probability", "explore") if it in places}
    for name, share in shares.items():
        require((share >= 0) & (share <= 1), places[name], "must be from 0 to 1")
    skip, explore = shares.get("skip_probability"), shares.get("explore")
    table = read_features(sheet, features, [cells[j] for j in features], slips=0)  # no person typed these
    floor = None if explore is None else float(explore.min())
    return Log.checked(pulled, chance, skip, outcomes, standing, floor, table, arms, list(used.values()) or None)


def _arm_lists(sheet: Sheet, cells: Coded, column: int) -> list[list[range]]:
    """For each distinct cell, its arms, written as in "0..3 5"."""
    lists = []
    for code, label in enumerate(cells.labels):
        spans = [it and range(int(it[1]), int(it[2] or it[1]) + 1) for it in map(_SPAN.fullmatch, label.split())]
        if not all(spans):
            raise InvalidInput(sheet.place(cells.first_row(code), column), f"must list arms, not {label[:40]!r}")
        lists.append([span for span in spans if span])
    return lists


def _absent(spans: Iterable[range], count: int) -> Any:
    """An empty cell leaves out no arm."""
    absent = np.full(count, bool(spans))
    for span in spans:
        absent[span.start : span.stop] = False
    return absent


def read_choices(table: Any, log: Log) -> Floats:
    """A row for each of the log's: a column `choice`, or a column of probabilities for each arm, under its name."""
    with opened(table, lacking=TABLE_OPTIONS) as sheet:
        if sheet.columns_named("choice"):
            sheet, (cells,), _ = sheet.columns([column := sheet.column("choice")])
            arms = [log.arm(it, sheet.place(cells.first_row(code), column)) for code, it in enumerate(cells.labels)]
            return log.checked_choices(np.take(arms, cells.codes))
        try:
            arms = [log.arm(heading, sheet.place(0, j)) for j, heading in enumerate(sheet.rows[0])]
        except InvalidInput as error:
            raise InvalidInput(
                error.path, error.cause, "the header must have a column 'choice', or name only arms"
            ) from None
        sheet, _, numbers = sheet.columns([], range(sheet.width))
        for row, j in np.argwhere(~((numbers >= 0) & (numbers <= 1)).T)[:1].tolist():
            raise InvalidInput(sheet.place(row + 1, j), f"must be from 0 to 1, not {numbers[j, row]:g}")
        return log.checked_choices(log.by_arm(numbers.T, arms))
