"""Tables with every arm's outcome on each row, and the columns of features that they share with a learner's log."""

import contextlib
import math
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.files import Source, load
from hannan.formats.tables import Coded, Sheet, is_text, open_sheet
from hannan.formats.tables.frames import frame_sheet, is_frame
from hannan.model.arrays import Floats, frozen
from hannan.model.bwk.features import FeatureTable, holds_categories
from hannan.model.bwk.instance import Instance, from_rows, non_negative

SLIPS = 0.1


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
        arms = list(found.columns_under("reward").values())
        prefixes = ["reward", *map(str, named)]
        columns, others = _outcome_columns(found, prefixes, arms)
        found, cells, numbers = found.columns(list(others), columns)
        if not numbers.size:
            raise InvalidInput("", "has no rows below its header")
        is_cost = np.arange(len(columns))[:, None] % len(prefixes) > 0
        for row, k in np.argwhere((~np.isfinite(numbers) | (is_cost & (numbers < 0))).T)[:1].tolist():
            wanted = "an amount of at least 0" if is_cost[k, 0] else "a finite number"
            raise InvalidInput(found.place(row + 1, columns[k]), f"must be {wanted}, not {numbers[k, row]:g}")
        values, features = numbers.T.reshape(-1, len(arms), len(prefixes)), read_features(found, others, cells)
        title = "" if is_frame(table) else Path(getattr(table, "name", table)).name
        return from_rows(
            values[..., 0], values[..., 1:], limits, features, title=title, arms=arms, resources=prefixes[1:]
        )


def _outcome_columns(sheet: Sheet, prefixes: Sequence[str], arms: Sequence[str]) -> tuple[list[int], dict[int, str]]:
    """The columns PREFIX_ARM, arm by arm, and the features by their columns."""
    if not arms:
        raise InvalidInput(sheet.place(0), "has no column reward_ARM, as in reward_small and reward_large")
    header, taken = sheet.rows[0], dict[int, str]()
    for name in (f"{prefix}_{arm}" for arm in arms for prefix in prefixes):
        if (j := sheet.column(name)) in taken:
            raise InvalidInput(
                sheet.place(0, j),
                f"this column's heading could mean either {taken[j][:80]!r} or {name[:80]!r}; rename it",
            )
        taken[j] = name
    # Costs are no features, even where they have no budget.
    costs = {j for arm in arms for j in sheet.columns_named(f"cost_{arm}")}
    others = {j: name for j, name in enumerate(header) if name and j not in taken and j not in costs}
    for prefix in prefixes:
        for j, arm in sheet.columns_under(prefix).items():
            if j in others:
                cause = f"{header[j][:60]!r} has no column reward_{arm[:60]} beside it"
                raise InvalidInput(sheet.place(0, j), f"{cause}; if it is a feature, rename it")
    return list(taken), others


def _is_one(budgets: Any) -> bool:
    return isinstance(budgets, list | tuple | np.ndarray) and np.size(budgets) == 1


@contextlib.contextmanager
def opened(
    table: Any, sheet: str | None = None, decimal: str | None = None, lacking: Sequence[str] = ()
) -> Iterator[Sheet]:
    """A file's table or a data frame's. An error within names the file."""
    if is_frame(table):
        yield replace(frame_sheet(table), decimal=decimal)
    elif isinstance(table, str | os.PathLike | Source):
        with load(table).located(lacking) as source:
            yield open_sheet(source, sheet, decimal)
    else:
        raise InvalidInput("table", f"must be the name of a file or a data frame, not a {type(table).__name__}")


def read_features(
    sheet: Sheet, names: Mapping[int, str], columns: Sequence[Coded], slips: float = SLIPS
) -> FeatureTable | None:
    """These columns as features. One holds categories if it has text, or its name says so. An empty cell is unknown."""
    if not columns:
        return None
    table, flags = np.empty((len(columns[0].codes), len(columns))), []
    for k, ((j, name), cells) in enumerate(zip(names.items(), columns, strict=True)):
        numbers = feature_numbers(sheet, cells, j, name, slips)
        flags.append(numbers is None)
        table[:, k] = _category_codes(cells) if numbers is None else numbers
    return FeatureTable.checked(frozen(table), list(names.values()), flags)


def _category_codes(cells: Coded) -> Floats:
    """NaN for an empty cell. Labels that differ only in letter case or width are one."""
    cells = Coded.merged([unicodedata.normalize("NFKC", label).casefold() for label in cells.labels], cells.codes)
    return cells.spread({label: code if label else math.nan for code, label in enumerate(cells.labels)})


def feature_numbers(sheet: Sheet, cells: Coded, column: int, name: str, slips: float = SLIPS) -> Floats | None:
    """None for categories. Text in no more than the share `slips` of the distinct cells is taken for a mistake."""
    if holds_categories(name):
        return None
    try:
        return sheet.coded_numbers(cells, column)
    except InvalidInput as error:
        if (texts := sum(map(is_text, cells.labels))) > slips * len(cells.labels):
            return None
        if not texts:
            raise
        advice = "if these are categories, start the feature's name with cat_"
        raise InvalidInput(error.path, error.cause, advice) from None
