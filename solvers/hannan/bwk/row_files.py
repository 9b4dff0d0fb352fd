"""Tables with every arm's outcome on each row, and the columns of features that they share with a learner's log."""

import contextlib
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import suggestion
from hannan.formats.files import Source, load
from hannan.formats.tables import Coded, Sheet, is_missing, is_text, open_sheet
from hannan.formats.tables.frames import frame_sheet, is_frame
from hannan.formats.tables.numerals import parse_numbers
from hannan.model.arrays import Floats, frozen
from hannan.model.bwk.features import FeatureTable, holds_categories
from hannan.model.bwk.instance import Instance, from_rows, non_negative

_SLIPS = 0.1


def read_rows(
    table: Any, budgets: float | Mapping[str, float], *, sheet: str | None = None, decimal: str | None = None
) -> Instance:
    """The table in a file or a data frame: columns reward_ARM and cost_ARM, and any others as features.

    Args:
        budgets: the total for cost_ARM over all the rows; or totals by name, each for the columns NAME_ARM.
        sheet: the sheet of a workbook.
        decimal: the decimal mark, where the numbers leave it in doubt.
    """
    named = (
        dict(budgets)
        if isinstance(budgets, Mapping)
        else {"cost": np.ravel(budgets)[0] if _is_one(budgets) else budgets}
    )
    limits = [float(non_negative(amount, "budgets", 0)) for amount in named.values()]
    with opened(table, sheet, decimal) as found:
        header, rewards = found.rows[0], _by_arm(found, "reward")
        if not rewards:
            raise InvalidInput(found.place(0), "has no column reward_ARM, as in reward_small and reward_large")
        outcomes = [rewards, *(_by_arm(found, str(name), rewards) for name in named)]
        columns = [group[arm] for arm in rewards for group in outcomes]
        unbudgeted = {j for arm, j in _by_arm(found, "cost").items() if arm in rewards}  # no feature: it comes after
        others = {j: name for j, name in enumerate(header) if j not in columns and j not in unbudgeted and name}
        found, cells, numbers = found.columns(list(others), columns)
        if not numbers.size:
            raise InvalidInput("", "has no rows below its header")
        is_cost = np.arange(len(columns))[:, None] % len(outcomes) > 0
        for row, k in np.argwhere((~np.isfinite(numbers) | (is_cost & (numbers < 0))).T)[:1].tolist():
            wanted = "an amount of at least 0" if is_cost[k, 0] else "a finite number"
            raise InvalidInput(found.place(row + 1, columns[k]), f"must be {wanted}, not {numbers[k, row]:g}")
        values, features = numbers.T.reshape(-1, len(rewards), len(outcomes)), read_features(found, others, cells)
        names: dict[str, Any] = {"arms": [header[j][len("reward_") :].strip() for j in rewards.values()]}
        names["title"] = "" if is_frame(table) else Path(getattr(table, "name", table)).name
        return from_rows(values[..., 0], values[..., 1:], limits, features, resources=list(named), **names)


def _is_one(budgets: Any) -> bool:
    return isinstance(budgets, list | tuple | np.ndarray) and np.size(budgets) == 1


@contextlib.contextmanager
def opened(table: Any, sheet: str | None = None, decimal: str | None = None) -> Iterator[Sheet]:
    """A file's table or a data frame's. An error within names the file."""
    if is_frame(table):
        yield replace(frame_sheet(table), decimal=decimal)
    elif isinstance(table, str | os.PathLike | Source):
        with load(table).located() as source:
            yield open_sheet(source, sheet, decimal)
    else:
        raise InvalidInput("table", f"must be the name of a file or a data frame, not a {type(table).__name__}")


def read_features(
    sheet: Sheet, names: Mapping[int, str], columns: Sequence[Coded], slips: float = _SLIPS
) -> FeatureTable | None:
    """These columns as features. One holds categories if it has text, or its name says so. An empty cell is unknown."""
    if not columns:
        return None
    table, flags = np.empty((len(columns[0].codes), len(columns))), []
    for k, ((j, name), cells) in enumerate(zip(names.items(), columns, strict=True)):
        numbers = feature_numbers(sheet, cells, j, name, slips)
        flags.append(numbers is None)
        codes = {label: code if label else math.nan for code, label in enumerate(cells.labels)}
        table[:, k] = cells.spread(codes) if numbers is None else numbers
    return FeatureTable.checked(frozen(table), list(names.values()), flags)


def feature_numbers(sheet: Sheet, cells: Coded, column: int, name: str, slips: float = _SLIPS) -> Floats | None:
    """None for categories. Text in no more than the share `slips` of the distinct cells is taken for a mistake."""
    if holds_categories(name):
        return None
    try:
        return column_numbers(sheet, cells, column)
    except InvalidInput as error:
        if (texts := sum(map(is_text, cells.labels))) > slips * len(cells.labels):
            return None
        advice = "; if these are categories, start the heading with cat_" * bool(texts)
        raise InvalidInput(error.path, error.reason + advice) from None


def column_numbers(sheet: Sheet, cells: Coded, column: int) -> Floats:
    """NaN where a cell is missing."""
    labels = ["0" if is_missing(label) else label for label in cells.labels]  # which keeps to the quick way
    values = parse_numbers(labels, lambda k: sheet.place(cells.first_row(k), column), sheet.separator, sheet.decimal)
    return np.where(list(map(is_missing, cells.labels)), math.nan, values).take(cells.codes)


def _by_arm(sheet: Sheet, prefix: str, arms: Mapping[str, int] | None = None) -> dict[str, int]:
    """The columns PREFIX_ARM, by the arm's name in one spelling. They must be those of `arms`, if that is given."""
    header, start, found = sheet.rows[0], _spelling(prefix) + "_", dict[str, int]()
    for j, heading in enumerate(map(_spelling, header)):
        if heading.startswith(start) and (arm := heading[len(start) :]):
            if arm in found:
                raise InvalidInput(sheet.place(0, j), f"is a second column {header[j][:60]!r}")
            if arms is not None and arm not in arms:
                cause = f"{header[j][:60]!r} has no column reward_{arm[:60]} beside it"
                raise InvalidInput(sheet.place(0, j), f"{cause}; if it is a feature, rename it")
            found[arm] = j
    for arm in arms or ():
        if arm not in found:
            name = f"{prefix}_{arm}"
            raise InvalidInput(sheet.place(0), f"has no column {name[:80]!r}; {suggestion(name, header)}")
    return found


def _spelling(heading: str) -> str:
    return re.sub(r"[\s_-]+", "_", heading.casefold())
