"""Tables whose columns have names: pandas and polars frames, Parquet, and records in JSON or JSON Lines."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hannan.errors import InvalidInput
from hannan.formats.documents import parse_json, parse_json_lines
from hannan.formats.files import Source
from hannan.formats.tables.numerals import cell_text
from hannan.formats.tables.sheet import Coded, Rest, Sheet, collector_paused, require_filled
from hannan.formats.tables.text import Row
from hannan.lazy import needing
from hannan.model.arrays import Floats, is_moderate
from hannan.runtime.memory import require_memory

Column = tuple[str, Any]  # a heading, and a list or a Series of either library

_HEAD_ROWS = 1000
_MAX_NESTING = 3


def is_frame(value: object) -> bool:
    return any(_library(kind) in ("pandas", "polars") and kind.__name__ == "DataFrame" for kind in type(value).__mro__)


def frame_sheet(frame: Any) -> Sheet:
    """A pandas index becomes the first columns, unless it only numbers the rows."""
    if _library(type(frame)) == "polars":
        return _sheet([(series.name, series) for series in frame.get_columns()])
    headings = [" ".join(map(cell_text, n)).strip() if isinstance(n, tuple) else cell_text(n) for n in frame.columns]
    columns = [(heading, frame.iloc[:, j]) for j, heading in enumerate(headings)]
    index = frame.index
    if index.nlevels == 1 and index.name is None and index.dtype.kind in "iu":
        has_names = any(kind.kind not in "iufb" for kind in frame.dtypes)
        if has_names or (frame.columns.dtype.kind not in "iu" and index.tolist() == list(range(len(index)))):
            return _sheet(columns)
        return _sheet([("name", index.to_series()), *columns])
    levels = [(cell_text(name), index.get_level_values(k).to_series()) for k, name in enumerate(index.names)]
    return _sheet(levels + columns)


def parquet_sheet(source: Source) -> Sheet:
    with needing("Reading Parquet", "tables"):
        from hannan.formats.tables.columnar import parquet_columns

    columns = parquet_columns(source)
    index = [series for series in columns if series.name.startswith("__index_level_")]  # as pandas saves it
    named = [(series.name, series) for series in columns if not series.name.startswith("__index_level_")]
    return _sheet([("", series) for series in index if not series.dtype.is_integer()] + named)


@collector_paused()
def json_table(source: Source) -> Sheet | list[Row]:
    """Records, columns, or an object of objects. A list of lists has no known header, so it comes back as rows."""
    value: Any = parse_json_lines(source) if source.format == "jsonl" else parse_json(source)
    if source.format == "jsonl" and _all(value, list) and len(value) == 1:  # plain JSON, on one line
        value = value[0]
    if isinstance(value, dict) and {"columns", "data"} <= value.keys() and _all(value["data"], list):  # pandas's split
        names: Any = value.get("index")
        value = [value["columns"], *value["data"]] if isinstance(value["columns"], list) else None
        if value and _all(names, str) and len(names) == len(value) - 1:
            value = [[name, *row] for name, row in zip(["", *names], value, strict=True)]
    if isinstance(value, dict):
        tables = [item for item in value.values() if _all(item, dict) or _all(item, list)]
        value = tables[0] if len(tables) == 1 else value  # as in {"season": 2024, "matches": […]}
    if _all(value, dict):
        return _sheet(list(_fields(value)))
    if _all(value, list):
        return [(i, cells) for i, row in enumerate(value, 1) if any(cells := list(map(cell_text, row)))]
    items = list(value.values()) if isinstance(value, dict) else []
    if _all(items, list) and len(set(map(len, items))) == 1:
        return _sheet(list(value.items()))
    if not _all(items, dict):
        raise InvalidInput("", 'holds no table; give a list of records, as in [{"model": "a", "maths": 71}, …]')
    if _numbers_rows(value):
        return _sheet(list(_fields(items)))
    if all(map(_numbers_rows, items)) and len(set(map(tuple, items))) == 1:  # pandas's default
        return _sheet([(heading, list(cells.values())) for heading, cells in value.items()])
    return dataclasses.replace(_sheet([("", list(value)), *_fields(items)]), is_oriented=False)


def _library(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def _all(items: Any, kind: type) -> bool:
    return isinstance(items, list) and set(map(type, items)) == {kind}


def _numbers_rows(keys: dict[str, Any]) -> bool:
    return set(keys) == set(map(str, range(len(keys))))


def _fields(records: list[dict[str, Any]], prefix: str = "", depth: int = 0) -> Iterator[Column]:
    """A column for each key. Those of an inner object are headed as in score.final."""
    keys = dict.fromkeys(itertools.chain.from_iterable(records))
    require_filled(len(records), len(keys), sum(map(len, records)) + len(records))
    for key in keys:
        cells = [record.get(key) for record in records]
        if depth < _MAX_NESTING and set(map(type, cells)) - {type(None)} == {dict}:
            yield from _fields([cell or {} for cell in cells], f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, cells


def _sheet(columns: list[Column]) -> Sheet:
    """The header is row 0, so that rows have the numbers of their records."""
    if not columns or not (height := len(columns[0][1])):
        raise InvalidInput("", "holds no table")

    def first_rows(count: int) -> Sheet:
        require_memory(80 * count * len(columns), "", f"a table of {count:,} rows and {len(columns):,} columns")
        rows = zip(*([cell_text(heading), *_texts(cells, count)] for heading, cells in columns), strict=True)
        filled = {i: list(row) for i, row in enumerate(rows) if any(row) or not i}
        return Sheet(list(filled.values()), list(filled), list(range(1, len(columns) + 1)), [], "", is_headed=True)

    def some_columns(labels: Sequence[int], numbers: Sequence[int]) -> tuple[list[Coded], Floats] | None:
        if head.height <= _HEAD_ROWS:  # an empty row would shift the places in messages
            return None
        values = np.empty((len(numbers), height))
        for row, j in zip(values, numbers, strict=True):
            cells = columns[j - 1][1]
            if isinstance(cells, list) or (array := cells.to_numpy()).dtype.kind not in "iuf" or array.ndim > 1:
                return None
            row[:] = array
        return ([_coded(columns[j - 1][1]) for j in labels], values) if is_moderate(values) else None

    head = first_rows(min(height, _HEAD_ROWS))
    return (
        dataclasses.replace(head, rest=Rest(lambda: first_rows(height), some_columns)) if height > _HEAD_ROWS else head
    )


def _texts(cells: Any, count: int) -> list[str]:
    if isinstance(cells, list):
        return list(map(cell_text, cells[:count]))
    cells = cells.head(count)
    if _library(type(cells)) != "polars":
        cells = cells.astype(object).where(cells.notna(), None)
    return list(map(cell_text, cells.to_list()))


def _coded(cells: Any) -> Coded:
    if _library(type(cells)) == "polars" and not cells.dtype.is_nested():
        from hannan.formats.tables.columnar import factorised

        values, codes = factorised(cells)
        return Coded.merged(list(map(cell_text, values)), codes)
    if _library(type(cells)) == "pandas" and not isinstance(cells.iloc[0], list | dict | np.ndarray):
        codes, distinct = cells.factorize(use_na_sentinel=False)
        return Coded.merged(_texts(distinct.to_series(), len(distinct)), codes.astype(np.int64))
    return Coded.of(_texts(cells, len(cells)))
