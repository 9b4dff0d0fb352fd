"""Finding the table among a file's titles, comments and empty rows."""

import functools
from collections import Counter
from dataclasses import replace
from importlib.util import find_spec

from hannan.errors import InvalidInput
from hannan.formats.files import LONG_TEXT, TEXT_FORMATS, FilePath, Source, load
from hannan.formats.tables.frames import json_table, parquet_sheet
from hannan.formats.tables.numerals import is_entry, is_number
from hannan.formats.tables.sheet import Rest, Sheet, collector_paused, require_filled
from hannan.formats.tables.text import NAME_WITH_HASH, Row, split_text, unescape
from hannan.lazy import needing
from hannan.model.arrays import Floats
from hannan.runtime.memory import require_memory

_HEAD_ROWS = 200
_TOTALS = {"total", "totals", "grand total", "sum"}
_COMMENT_MARKS = "#", "```"  # the second is the fence around a table pasted from Markdown


def read_sheet(source: Source, sheet: str | None = None, decimal: str | None = None) -> Sheet:
    """The table in a file, or in a workbook's `sheet`, which needs no name if it is the only one in use."""
    return open_sheet(source, sheet, decimal, whole=True).whole()


@collector_paused()
def open_sheet(source: Source, sheet: str | None = None, decimal: str | None = None, whole: bool = False) -> Sheet:
    """Like `read_sheet`, but a long table may come as its first rows and a `rest`."""
    if decimal not in (None, ".", ","):
        raise InvalidInput("decimal", f'must be "." or ",", not {repr(decimal)[:40]}')
    if source.format == "xlsx":
        with needing("Reading a workbook", "tables"):
            from hannan.formats.tables.workbook import split_workbook

        rows, columns = split_workbook(source, sheet)
        found = _found(rows, "", decimal)
        return replace(found, column_numbers=[columns[number - 1] for number in found.column_numbers])
    if sheet is not None:
        raise InvalidInput("", "is not an .xlsx workbook, and so has no sheets", "leave out `sheet=…`")
    if source.format in TEXT_FORMATS:
        head = None if whole or source.size < LONG_TEXT else _head(source, decimal)
        return head or _text_sheet(source, decimal)
    if source.format not in ("parquet", "json", "jsonl"):
        raise InvalidInput("", f"is .{source.format}, but a table is read from CSV, text, .xlsx, Parquet or JSON")
    table = parquet_sheet(source) if source.format == "parquet" else json_table(source)
    return replace(table, decimal=decimal) if isinstance(table, Sheet) else _found(table, "", decimal)


@collector_paused()
def _text_sheet(source: Source, decimal: str | None, separator: str | None = None, most: int | None = None) -> Sheet:
    sheet = _found(*split_text(source, separator, most), decimal)
    return replace(sheet, rows=[list(map(unescape, row)) for row in sheet.rows]) if b"'" in source.data else sheet


def _head(source: Source, decimal: str | None) -> Sheet | None:
    """The first rows of a long text, if they are so regular that polars may read the rest."""
    if not find_spec("polars"):
        return None
    for size in (2**16, 2**20, 2**24):
        with source.open() as file:
            opening = Source(source.name, file.read(min(size, source.size // 4)) + file.readline(size))
        try:
            head = _text_sheet(opening, decimal, most=_HEAD_ROWS)
        except InvalidInput:  # perhaps a cell was cut; if not, the whole text will say what is wrong
            continue
        if head.separator != " " and head.row_numbers == list(range(head.row_numbers[0], _HEAD_ROWS + 1)):
            from hannan.formats.tables.columnar import text_columns

            whole = functools.cache(functools.partial(_text_sheet, source, decimal))
            return replace(head, rest=Rest(whole, functools.partial(text_columns, source, head)))
        if head.row_numbers[-1] == _HEAD_ROWS:
            break
    return None


def _found(rows: list[Row], separator: str, decimal: str | None) -> Sheet:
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
    sheet = Sheet(cells, [number for number, _ in rows], [j + 1 for j in columns], notes, separator, decimal)
    if separator and columns[-1] >= (most := max(usual, len(rows[0][1]))):
        return replace(sheet, overlong=next((i for i, (_, row) in enumerate(rows) if _extent(row) > most), None))
    return sheet


def _is_comment(cells: list[str], separator: str) -> bool:
    """A name such as "#1" starts no comment, and nor does "#top" with more cells after it, or an error like #REF!."""
    first = cells[0]
    if not first.startswith(_COMMENT_MARKS) or NAME_WITH_HASH.match(first):
        return False
    if separator == " ":
        return not (first[1:2].isalpha() and cells[1:] and all(map(is_entry, cells[1:])))
    return not any(cells[1:]) or (separator != "" and first.startswith("# "))


def _extent(cells: list[str]) -> int:
    """The length without empty cells at the end."""
    return len(cells) if cells[-1] else max(j for j, cell in enumerate(cells, 1) if cell)


def _split_titles(rows: list[Row], usual: int, separator: str) -> tuple[list[Row], list[Row]]:
    """The rows above the table, and the table. A title or footnote is a lone text, or is set apart by an empty row."""

    def is_lone(cells: list[str]) -> bool:
        texts = list(filter(None, cells))
        return len(texts) == 1 and (usual == 1 or _extent(cells) != usual) and not is_number(texts[0])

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
    lengths = set(map(len, rows))
    if (
        len(lengths) == 1
        and len(used := [j for j in range(len(rows[0])) if any(cells[j] for cells in rows)]) in lengths
    ):
        return rows, used
    used = sorted({j for cells in rows for j, cell in enumerate(cells) if cell})
    require_filled(len(rows), len(used), sum(map(len, rows)))
    require_memory(16 * len(used) * len(rows), "", f"a table of {len(rows):,} rows and {len(used):,} columns")
    return [[cells[j] if j < len(cells) else "" for j in used] for cells in rows], used


def read_column(
    path: FilePath | Source, name: str | None = None, sheet: str | None = None, decimal: str | None = None
) -> Floats:
    """The numbers in one column, which needs no name if it is the only one with numbers. Empty cells are left out."""
    with load(path).located() as source:
        table = read_sheet(source, sheet, decimal)
        lone_header = not table.rows[0][-1] or (table.notes and is_number(table.rows[0][0]))
        if table.separator == "," and table.width == 2 and lone_header and is_number(table.rows[-1][0]):
            table = _text_sheet(source, decimal, ";")  # a header with no comma, so those below are decimal commas
        if name is not None:
            column = table.column(name)
        else:
            numeric = [j for j in range(table.width) if any(is_number(row[j]) for row in table.rows[-50:])]
            if len(numeric) != 1:
                names = ", ".join(repr(table.rows[0][j]) for j in numeric[:12])
                raise InvalidInput(
                    "",
                    f"has numbers in several columns ({names}); name one, as in FILE:COLUMN"
                    if numeric
                    else "has no numbers",
                )
            column = numeric[0]
        first = 0 if name is None and is_number(table.rows[0][column]) else 1
        rows = [i for i in range(first, table.height) if table.rows[i][column]]
        if not rows:
            raise InvalidInput(table.place(0, column), "has no numbers below it")
        return table.numbers(rows, [column])[:, 0]
