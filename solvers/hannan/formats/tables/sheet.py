"""A table as rows of text, from which its readers take the labels and the numbers."""

import gc
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.documents import suggestion
from hannan.formats.tables.numerals import parse_numbers
from hannan.model.arrays import Floats, Ints

_FEW_CELLS, _SPARSEST = 2**22, 32
_GAP = re.compile(r"[\s_-]+")  # between the words of a heading


def _squeezed(heading: str) -> str:
    return _GAP.sub("", heading.casefold()) or heading


_SPELLINGS = str, str.casefold, _squeezed


class Coded(NamedTuple):
    """A column below its header, in which row k holds `labels[codes[k]]`. Labels are in order of appearance."""

    labels: list[str]
    codes: Ints

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Coded":
        index = {label: code for code, label in enumerate(dict.fromkeys(cells))}
        return cls(list(index), np.fromiter(map(index.__getitem__, cells), np.int64, len(cells)))

    @classmethod
    def merged(cls, labels: Sequence[str], codes: Ints) -> "Coded":
        """From labels of which some may be the same."""
        if len(set(labels)) == len(labels):
            return cls(list(labels), codes)
        distinct = cls.of(labels)
        return cls(distinct.labels, distinct.codes[codes])

    def spread(self, values: dict[str, float]) -> Floats:
        """Each row's value, given each label's."""
        return np.array([values[label] for label in self.labels], dtype=np.float64).take(self.codes)

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code)) + 1


class Rest(NamedTuple):
    """The ways on from a long table's first rows: to all of it, or quickly to some columns, if they are regular."""

    whole: Callable[[], "Sheet"]
    columns: Callable[[Sequence[int], Sequence[int]], tuple[list[Coded], Floats] | None]


@dataclass(frozen=True)
class Sheet:
    """A rectangle of trimmed text, header included. Cells stay text until `numbers` is asked for them.

    With a `rest`, these are only the first rows, which are enough to tell the table's layout.
    """

    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them
    column_numbers: list[int]
    notes: list[str]  # the titles and comments above the table
    separator: str  # "" in a workbook
    decimal: str | None = None  # the mark, if the user gave it
    is_headed: bool = False  # the format says that the first row is a header
    is_oriented: bool = True  # the format says which labels are the rows'
    rest: Rest | None = None
    overlong: int | None = None  # the first row of a text that has more cells than its header

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.column_numbers)

    def place(self, row: int, column: int | None = None) -> str:
        """Where `rows[row][column]` is in the file, for a message."""
        number = self.row_numbers[min(row, self.height - 1)] + max(0, row - self.height + 1)
        return (f"row {number}" if number else "header") + (
            "" if column is None else f", column {self.column_numbers[column]}"
        )

    def columns_named(self, name: str) -> list[int]:
        """The columns whose headings come closest to this name, as `request_id`, `Request_ID` or `Request ID` do."""
        keys = ((spelling, spelling(name.strip())) for spelling in _SPELLINGS)
        return next((list(self._headings[key]) for key in keys if key in self._headings), [])

    def columns_under(self, prefix: str) -> dict[int, str]:
        """The columns headed PREFIX_NAME, in those spellings too, each with its NAME."""
        found, wanted = {}, _squeezed(prefix)
        for j, cell in enumerate(self.rows[0]):
            for gap in _GAP.finditer(cell, 0, 2 * len(prefix) + 80):
                if _squeezed(cell[: gap.start()]) == wanted and gap.end() < len(cell):
                    found[j] = cell[gap.end() :]
        return found

    @cached_property
    def _headings(self) -> dict[tuple[Callable[[str], str], str], list[int]]:
        found: dict[tuple[Callable[[str], str], str], list[int]] = {}
        for j, cell in enumerate(self.rows[0]):
            for spelling in _SPELLINGS:
                found.setdefault((spelling, spelling(cell)), []).append(j)
        return found

    def column(self, name: str, option: str = "") -> int:
        """The one column of this name. If the user gave the name as an `option`, an error points to that."""
        if len(found := self.columns_named(name)) == 1:
            return found[0]
        if found:
            raise InvalidInput(self.place(0), f"has more than one column {name!r}")
        hint = suggestion(name, self.rows[0])
        if option:
            raise InvalidInput(self.place(0), f"has no column {name!r} ({hint})", f"check `{option}=…`")
        raise InvalidInput(self.place(0), f"has no column {name!r}; {hint}")

    def whole(self) -> "Sheet":
        return replace(self.rest.whole(), decimal=self.decimal, is_oriented=self.is_oriented) if self.rest else self

    def only(self, columns: Sequence[int]) -> "Sheet":
        rows = [[row[j] for j in columns] for row in self.rows]
        return replace(self, rows=rows, column_numbers=[self.column_numbers[j] for j in columns])

    def columns(self, labels: Sequence[int], numbers: Sequence[int] = ()) -> tuple["Sheet", list[Coded], Floats]:
        """The sheet that places their cells, and whole columns below the header: of text, and of a game's numbers."""
        sheet = self
        if self.rest and not self.overlong:
            if found := self.rest.columns(*([self.column_numbers[j] for j in each] for each in (labels, numbers))):
                return self, *found
            if (sheet := self.whole()).width > self.width:
                sheet = sheet.only([sheet.column_numbers.index(number) for number in self.column_numbers])
        if sheet.overlong:
            advice = "put quotation marks around a cell that holds the separator, or give the last column a heading"
            raise InvalidInput(sheet.place(sheet.overlong), f"has more cells than the header; {advice}")
        coded, body = [Coded.of([row[j] for row in sheet.rows[1:]]) for j in labels], range(1, sheet.height)
        return sheet, coded, sheet.numbers(body, numbers, infinite=True).T if numbers else np.empty((0, len(body)))

    def coded_numbers(self, cells: Coded, column: int) -> Floats:
        """A column's numbers, with NaN for those that are missing."""
        values = parse_numbers(
            cells.labels, lambda k: self.place(cells.first_row(k), column), self.separator, self.decimal, missing=True
        )
        return values.take(cells.codes)

    def numbers(
        self, rows: Sequence[int], columns: Sequence[int], *, missing: bool = False, infinite: bool = False
    ) -> Floats:
        """A block of cells as an array, with NaN for empty and NA cells if they may be `missing`.

        Ask for all of a table's numbers at once, since together they settle the decimal mark.
        """
        width = len(columns)
        cells = [row[j] for row in map(self.rows.__getitem__, rows) for j in columns]
        values = parse_numbers(
            cells,
            lambda k: self.place(rows[k // width], columns[k % width]),
            self.separator,
            self.decimal,
            missing,
            infinite,
        )
        return values.reshape(len(rows), width)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Searching a million new rows for cycles would take longer than reading them."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def require_filled(height: int, width: int, cells: int) -> None:
    """Refuse a table whose rectangle would take far more memory than its cells."""
    if height * width > max(_FEW_CELLS, _SPARSEST * cells):
        cause = f"has {cells:,} cells scattered over {height:,} rows and {width:,} columns"
        raise TooLarge("", f"{cause}; delete those that lie outside the table")
