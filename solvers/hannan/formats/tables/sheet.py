"""Finding the table among a file's titles, comments and empty rows."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from hannan.errors import InvalidInput
from hannan.formats.documents import suggestion
from hannan.formats.files import FilePath, Source, load
from hannan.formats.tables.numerals import is_entry, is_number, parse_numbers
from hannan.formats.tables.text import Row, split_text, unescape
from hannan.lazy import needing
from hannan.model.arrays import Floats
from hannan.runtime.memory import require_memory

_TOTALS = {"total", "totals", "grand total", "sum"}
_COMMENT_MARKS = "#", "```"  # the second is the fence around a table pasted from Markdown


@dataclass(frozen=True)
class Sheet:
    """A rectangle of trimmed text, header included. Cells stay text until `numbers` is asked for them."""

    rows: list[list[str]]
    row_numbers: list[int]  # as a spreadsheet shows them
    column_numbers: list[int]
    notes: list[str]  # the titles and comments above the table
    separator: str  # "" in a workbook
    decimal: str | None = None  # the mark, if the user gave it

    @property
    def height(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.column_numbers)

    def place(self, row: int, column: int | None = None) -> str:
        """Where `rows[row][column]` is in the file, for a message."""
        return f"row {self.row_numbers[row]}" + ("" if column is None else f", column {self.column_numbers[column]}")

    def column(self, name: str) -> int:
        """The column with this name in the first row, in any letter case."""
        header = self.rows[0]
        found = [j for j, cell in enumerate(header) if cell.casefold() == name.strip().casefold()]
        if len(found) > 1 and header.count(name) == 1:
            return header.index(name)
        if len(found) != 1:
            cause = f"more than one column {name!r}" if found else f"no column {name!r}; {suggestion(name, header)}"
            raise InvalidInput(self.place(0), f"has {cause}")
        return found[0]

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


@collector_paused()
def read_sheet(
    source: Source, sheet: str | None = None, decimal: str | None = None, *, separator: str | None = None
) -> Sheet:
    """The table in a text file, or in a workbook's `sheet`, which needs no name if it is the only one in use."""
    if decimal not in (None, ".", ","):
        raise InvalidInput("decimal", f'must be "." or ",", not {repr(decimal)[:40]}')
    if source.format == "xlsx":
        with needing("Reading a workbook", "tables"):
            from hannan.formats.tables.workbook import split_workbook

        rows, separator = split_workbook(source, sheet), ""
    elif sheet is not None:
        raise InvalidInput("sheet", "only an .xlsx file has sheets")
    else:
        rows, separator = split_text(source, separator)

    comments = [row for row in rows if row[1][0].startswith(_COMMENT_MARKS) and _is_comment(row[1], separator)]
    rows = [row for row in rows if not _is_comment(row[1], separator)] if comments else rows
    if not rows:
        raise InvalidInput("", "holds no table")
    extents = Counter(_extent(cells) for _, cells in rows[(len(rows) - 1) // 2 :][:1000])
    usual = max(extents, key=lambda extent: (extents[extent], extent))
    titles, rows = _split_titles(rows, usual, separator)
    above = sorted(titles + [row for row in comments if row[0] < rows[0][0]])
    if above and above[-1] not in titles and (header := _commented_header(above[-1][1], rows[0][1])):
        rows.insert(0, (above.pop()[0], header))
    _refuse_totals(rows)
    notes = [" ".join(filter(None, cells)).lstrip("# ") for _, cells in above]
    cells, columns = _rectangle([cells for _, cells in rows], usual, separator)
    if separator and b"'" in source.data:
        cells = [list(map(unescape, row)) for row in cells]
    return Sheet(cells, [number for number, _ in rows], [j + 1 for j in columns], notes, separator, decimal)


def _is_comment(cells: list[str], separator: str) -> bool:
    """A name such as "#1", with more cells after it, starts no comment."""
    first = cells[0]
    if not first.startswith(_COMMENT_MARKS):
        return False
    return separator == " " or not any(cells[1:]) or (separator != "" and first.startswith("# "))


def _extent(cells: list[str]) -> int:
    """The length without empty cells at the end."""
    return len(cells) if cells[-1] else max(j for j, cell in enumerate(cells, 1) if cell)


def _split_titles(rows: list[Row], usual: int, separator: str) -> tuple[list[Row], list[Row]]:
    """The rows above the table, and the table. A title or footnote is a lone text, or is set apart by an empty row."""

    def is_lone(cells: list[str]) -> bool:
        texts = list(filter(None, cells))
        return len(texts) == 1 and _extent(cells) < max(usual, 2) and not is_number(texts[0])

    def is_prose(cells: list[str]) -> bool:
        return separator == " " and _extent(cells) > usual and not is_number(cells[_extent(cells) - 2])

    full = next(i for i, (_, cells) in enumerate(rows) if _extent(cells) >= usual and not is_prose(cells))
    if usual == 1:  # only the last text above the numbers is the header
        full = max(0, next((i for i, (_, cells) in enumerate(rows) if is_entry(cells[0])), 0) - 1)
    start = full
    while start and rows[start - 1][0] == rows[start][0] - 1:
        if is_lone(rows[start - 1][1]) or is_prose(rows[start - 1][1]):
            break
        start -= 1
    start = next((i for i in range(start) if is_number(rows[i][1][0])), start)  # a short row of data is no title
    end = len(rows)
    while end - 1 > full and is_lone(rows[end - 1][1]):
        end -= 1
    set_apart = end < len(rows) and rows[end][0] > rows[end - 1][0] + 1
    return rows[:start], rows[start : end if set_apart else None]


def _commented_header(comment: list[str], first_row: list[str]) -> list[str] | None:
    """The column names in a `#` line right above numbers, where NumPy and gnuplot keep them."""
    names = list(filter(None, [comment[0].lstrip("# "), *comment[1:]]))
    data = first_row[: _extent(first_row)]
    if len(names) == len(data) and data[0] and all(map(is_entry, data[1:] or data)) and not is_number(names[-1]):
        return names
    return None


def _refuse_totals(rows: list[Row]) -> None:
    number, cells = rows[-1]
    label = next(filter(None, cells))
    if label.lower().rstrip(":") in _TOTALS and len(rows) > 2 and not any(label in row for _, row in rows[:-1]):
        raise InvalidInput(f"row {number}", f"{label!r} looks like a row of totals; delete it, or rename it")


def _rectangle(rows: list[list[str]], usual: int, separator: str) -> tuple[list[list[str]], list[int]]:
    """The rows at one length without the empty columns, and the columns that remain."""
    if len(rows) > 1 and usual - 1 == _extent(rows[0]) < _extent(rows[1]) and rows[0][0]:
        unpadded = separator == " " or len(rows[0]) < len(rows[1])
        if unpadded and not any(map(is_number, rows[0])) and not is_number(rows[1][0]):
            rows[0] = ["", *rows[0]]  # R writes no corner cell
    width = max(map(len, rows))
    require_memory(16 * width * len(rows), "", f"a table of {len(rows):,} rows and {width:,} columns")
    for cells in rows if min(map(len, rows)) < width else ():
        cells += [""] * (width - len(cells))
    used = [j for j in range(width) if any(cells[j] for cells in rows)]
    if len(used) < width:
        rows = [[cells[j] for j in used] for cells in rows]
    return rows, used


def read_column(
    path: FilePath | Source, name: str | None = None, sheet: str | None = None, decimal: str | None = None
) -> Floats:
    """The numbers in one column, which needs no name if it is the only one with numbers. Empty cells are left out."""
    with load(path).located() as source:
        table = read_sheet(source, sheet, decimal)
        lone_header = not table.rows[0][-1] or (table.notes and is_number(table.rows[0][0]))
        if table.separator == "," and table.width == 2 and lone_header and is_number(table.rows[-1][0]):
            table = read_sheet(
                source, None, decimal, separator=";"
            )  # a header with no comma, so those below are decimal commas
        if name is not None:
            column = table.column(name)
        else:
            numeric = [j for j in range(table.width) if any(is_number(row[j]) for row in table.rows[-50:])]
            if len(numeric) != 1:
                names = ", ".join(repr(table.rows[0][j]) for j in numeric[:12])
                raise InvalidInput(
                    "", f"has numbers in several columns ({names}); name one" if numeric else "has no numbers"
                )
            column = numeric[0]
        first = 0 if name is None and is_number(table.rows[0][column]) else 1
        rows = [i for i in range(first, table.height) if table.rows[i][column]]
        if not rows:
            raise InvalidInput(table.place(0, column), "has no numbers below it")
        return table.numbers(rows, [column])[:, 0]
