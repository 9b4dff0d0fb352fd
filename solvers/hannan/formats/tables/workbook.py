""".xlsx workbooks to and from rows of cells."""

import io
import math
import unicodedata
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from hannan.errors import InvalidInput, TooLarge
from hannan.formats.documents import suggestion
from hannan.formats.files import Source, open_archive
from hannan.formats.tables.numerals import Stored, is_number
from hannan.formats.tables.text import Row
from hannan.runtime.memory import require_memory

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 2**20, 2**14, 32_767  # Excel's


def split_workbook(source: Source, name: str | None) -> list[Row]:
    """Every row that holds something, from the named sheet or the only one in use."""
    try:
        with open_archive(source):
            book = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        shown = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
        if name is not None and name not in book.sheet_names:
            raise InvalidInput("sheet", f"there is no {name!r}; {suggestion(name, book.sheet_names)}")
        sheets = [book.get_sheet_by_name(each, load_merged_cells=False) for each in ([name] if name else shown)]
        used = [sheet for sheet in sheets if sheet.height]
        used = [sheet for sheet in used if not _is_remarks(sheet)] or used
        if len(used) > 1:
            names = ", ".join(repr(sheet.name) for sheet in used[:12])
            raise InvalidInput("", f"has several sheets ({names}); choose one, as in sheet={used[0].name!r}")
        return _rows(used[0]) if used else []
    except CalamineError as error:
        raise InvalidInput("", f"is not a workbook that can be read: {error}") from None


def _is_remarks(sheet: CalamineSheet) -> bool:
    return sheet.width == 1 and sheet.height < 1000 and not any(is_number(cells[-1]) for _, cells in _rows(sheet))


def _rows(sheet: CalamineSheet) -> list[Row]:
    top, left = sheet.start or (0, 0)
    require_memory(100 * sheet.height * (left + sheet.width), "", "reading it")
    grid: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    return [(i, [""] * left + cells) for i, row in enumerate(grid, top + 1) if any(cells := list(map(_text, row)))]


def _text(cell: object) -> str:
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        return Stored(repr(cell).removesuffix(".0"))
    return cell.value if isinstance(cell, CellError) else unicodedata.normalize("NFC", str(cell).strip())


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
