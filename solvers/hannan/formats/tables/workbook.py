""".xlsx workbooks to and from rows of cells."""

import contextlib
import io
import math
import re
import zipfile
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.documents import suggestion
from hannan.formats.files import Source, open_archive
from hannan.formats.tables.numerals import cell_text, is_number
from hannan.formats.tables.sheet import require_filled
from hannan.formats.tables.text import Row
from hannan.runtime.memory import require_memory

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 2**20, 2**14, 32_767  # Excel's

_CELL = re.compile(rb'(<(?:\w+:)?c\s[^>]*?\br=")([A-Z]+)(\d+)(?="[^>]*[^/>]>|">)')  # one that is not empty
_FORMULA = re.compile(rb'<c r="(\w+)"([^>]*)><f(?:[^>]*/>|[^>]*>[^<]*</f>)(<v ?/>|<v>0?</v>)?</c>')


class _Survey(NamedTuple):
    """What calamine does not tell of a sheet: the rows and columns in use, and the first formula with no value."""

    rows: list[int]
    columns: list[int]
    uncalculated: str | None


def split_workbook(source: Source, name: str | None) -> tuple[list[Row], list[int]]:
    """Every row that holds something, from the named sheet or the only one in use, and its columns' numbers."""
    try:
        with open_archive(source) as archive:
            data, surveys = _compacted(archive)
            book = CalamineWorkbook.from_filelike(io.BytesIO(data or source.data))
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if name is not None and name not in book.sheet_names:
            raise InvalidInput("", f"has no sheet {name!r}; {suggestion(name, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in ([name] if name else shown)]
        used = [sheet for sheet in sheets if sheet.height]
        used = [sheet for sheet in used if not _is_remarks(sheet)] or used
        if len(used) > 1:
            names = ", ".join(repr(sheet.name) for sheet in used[:12])
            ways = f"choose one, as in `sheet={used[0].name!r}`", "save the one to read in a file of its own"
            raise InvalidInput("", f"has several sheets ({names})", *ways)
        if not used:
            return [], []
        survey, rows = surveys.get(used[0].name, _Survey([], [], None)), _rows(used[0])
    except (CalamineError, ElementTree.ParseError) as error:
        raise InvalidInput("", f"is not a workbook that can be read: {error}") from None
    if survey.uncalculated:
        advice = "open the workbook in a spreadsheet, recalculate it and save it, or write values instead"
        raise InvalidInput(f"cell {survey.uncalculated}", f"has a formula that was never calculated; {advice}")
    if survey.rows:
        return [(survey.rows[number - 1], cells) for number, cells in rows], survey.columns
    return rows, list(range(1, MAX_COLUMNS + 1))


def sheet_names(source: Source) -> list[str]:
    """Empty where the list is broken, which reading a sheet reports."""
    with open_archive(source) as archive, contextlib.suppress(KeyError, ElementTree.ParseError):
        index = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        return [sheet.get("name", "") for sheet in index.iterfind("{*}sheets/{*}sheet")]
    return []


def _compacted(archive: zipfile.ZipFile) -> tuple[bytes | None, dict[str, _Survey]]:
    """calamine fills the rectangle around a sheet's cells, so a sheet with far-flung ones has its gaps closed first.

    Returns the workbook if any was, and each sheet's survey, which lists rows and columns only for those.
    """
    members, surveys, changed = set(archive.namelist()), {}, {}
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= members:
        return None, {}
    index, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    paths = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
    # Libraries that cannot calculate store a 0 or nothing, and ask the spreadsheet to do it.
    is_stale = any(each.get("fullCalcOnLoad") in ("1", "true") for each in index.iterfind("{*}calcPr"))
    for sheet in index.iterfind("{*}sheets/{*}sheet"):
        path = next((paths.get(value) for key, value in sheet.items() if key.endswith("}id")), None)
        if path is None or path not in members:
            continue
        xml = archive.read(path)
        blank = (m for m in _FORMULA.finditer(xml) if is_stale or not (m[3] and (b"0" in m[3] or b'"str"' in m[2])))
        survey = _Survey([], [], next((match[1].decode() for match in blank), None))
        cells = _CELL.findall(xml)
        rows, letters = sorted({int(cell[2]) for cell in cells}), {cell[1] for cell in cells}
        columns = sorted(map(_column_number, letters))
        if cells and rows[-1] * columns[-1] > 2**16 + 8 * len(cells):
            require_filled(len(rows), len(columns), len(cells))
            survey = survey._replace(rows=rows, columns=columns)
            changed[path] = _renumbered(xml, rows, sorted(letters, key=_column_number))
        surveys[sheet.get("name", "")] = survey
    if not changed:
        return None, surveys
    with zipfile.ZipFile(output := io.BytesIO(), "w") as copy:
        for path in members:
            copy.writestr(path, changed.get(path) or archive.read(path))
    return output.getvalue(), surveys


def _renumbered(xml: bytes, rows: list[int], columns: list[bytes]) -> bytes:
    down = {b"%d" % row: b"%d" % k for k, row in enumerate(rows, 1)}
    across = {letters: _column_letters(k) for k, letters in enumerate(columns, 1)}
    return _CELL.sub(lambda cell: cell[1] + across[cell[2]] + down[cell[3].lstrip(b"0")], xml)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**k for k, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _is_remarks(sheet: CalamineSheet) -> bool:
    return sheet.width == 1 and sheet.height < 1000 and not any(is_number(cells[-1]) for _, cells in _rows(sheet))


def _rows(sheet: CalamineSheet) -> list[Row]:
    top, left = sheet.start or (0, 0)
    require_memory(100 * sheet.height * (left + sheet.width), "", "reading it")
    grid: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    return [(i, [""] * left + cells) for i, row in enumerate(grid, top + 1) if any(cells := list(map(_text, row)))]


def _text(cell: object) -> str:
    return cell.value if isinstance(cell, CellError) else cell_text(cell)


class _AllDigits(float):
    """XlsxWriter formats numbers with 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def join_workbook(rows: Sequence[Sequence[str | float]]) -> bytes:
    """Rows as a workbook of one sheet, in which text is stored as text and never as a formula or a link."""
    import xlsxwriter

    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            for j, cell in enumerate(row):
                if (
                    sheet.write_string(i, j, str(cell))
                    if isinstance(cell, str) or not math.isfinite(cell)
                    else sheet.write_number(i, j, _AllDigits(cell))
                ):
                    limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_TEXT:,} characters a cell"
                    raise TooLarge("", f"a workbook holds at most {limits}; write .csv or .npz instead")
    return output.getvalue()
