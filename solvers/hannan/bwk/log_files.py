"""Reading the log that `export` wrote, and choices to judge from it."""

import math
import os
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from hannan.bwk.row_files import column_numbers, opened, read_features
from hannan.errors import InvalidInput
from hannan.formats.files import Source
from hannan.formats.tables import Coded, Sheet
from hannan.formats.tables.frames import is_frame
from hannan.model.arrays import Floats
from hannan.model.bwk.arms import ArmNames, index_or_name
from hannan.model.bwk.logs import BARRED, ELIGIBLE, UNAVAILABLE, Log
from hannan.runtime.memory import require_memory

Loggable = Any  # a Log, the name of a file, or a data frame

FEATURE_PREFIX = "feature_"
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
        headings = [heading.casefold().replace(" ", "_") for heading in found.rows[0]]
        places = {name: found.column(name) for name in ("arm", "probability", "reward")}
        places |= {name: headings.index(name) for name in _OPTIONAL if name in headings}
        used, features = (
            {j: found.rows[0][j][len(prefix) :] for j, it in enumerate(headings) if it.startswith(prefix)}
            for prefix in ("used_", FEATURE_PREFIX)
        )
        found, coded, _ = found.columns(wanted := [*places.values(), *used, *features])
        if not len(coded[0].codes):
            raise InvalidInput("", "has no decisions")
        return _log(found, dict(zip(wanted, coded, strict=True)), places, used, features)


def _log(
    sheet: Sheet, cells: dict[int, Coded], places: dict[str, int], used: dict[int, str], features: dict[int, str]
) -> Log:
    def numbers(column: int) -> Floats:
        return column_numbers(sheet, cells[column], column)

    def require(holds: Any, name: str, rule: str) -> None:
        if not holds.all():
            raise InvalidInput(sheet.place(int(holds.argmin()) + 1, places[name]), rule)

    pulled, chance = numbers(places["arm"]), numbers(places["probability"])
    require((pulled >= 0) & (pulled < 1e7) & (pulled % 1 == 0), "arm", "must be an arm's index, from 0")
    require(~((chance <= 0) | (chance > 1 + 1e-9)), "probability", "must be above 0, and at most 1")
    outcomes = np.column_stack([numbers(j) for j in (places["reward"], *used)])
    if "status" in places:  # an expired decision has a charge, and not a cost
        status = cells[places["status"]]
        is_known = status.spread({it: it.casefold() in _STATUSES for it in status.labels})
        require(is_known > 0, "status", f"must be one of {', '.join(_STATUSES)}")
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
    arms = None
    if "arm_name" in places:
        names, (indices, rows) = cells[places["arm_name"]], np.unique(pulled.astype(int), return_index=True)
        known = {arm: names.labels[names.codes[row]] for arm, row in zip(indices.tolist(), rows, strict=True)}
        arms = [known.get(arm, "") for arm in range(count)]
    skip, explore = (
        np.nan_to_num(numbers(places[it])) if it in places else None for it in ("skip_probability", "explore")
    )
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
    lookup, names = ArmNames(log.standing.shape[1], log.arms), log.arms or ()

    def arm(text: str, place: str) -> int:
        alike = [name for name in names if name.casefold() == text.casefold()]
        return lookup.index(index_or_name(alike[0] if len(alike) == 1 else text, names), place)

    with opened(table) as sheet:
        if "choice" in map(str.casefold, sheet.rows[0]):
            sheet, (cells,), _ = sheet.columns([column := sheet.column("choice")])
            arms = [arm(label, sheet.place(cells.first_row(code), column)) for code, label in enumerate(cells.labels)]
            return log.checked_choices(np.take(arms, cells.codes))
        try:
            arms = [arm(heading, sheet.place(0, j)) for j, heading in enumerate(sheet.rows[0])]
        except InvalidInput as error:
            raise InvalidInput(error.path, f"{error.reason}; the header must have 'choice', or only arms") from None
        numbers = sheet.columns([], range(sheet.width))[2]
        shares = np.zeros((lookup.count, numbers.shape[1]))
        np.add.at(shares, arms, numbers)
        return log.checked_choices(shares.T)
