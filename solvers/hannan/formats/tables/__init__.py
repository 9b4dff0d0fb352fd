"""Tables as people save them: CSV, TSV, whitespace-separated text, .xlsx, Parquet, JSON and data frames."""

from hannan.formats.tables.finding import open_sheet, read_column, read_sheet
from hannan.formats.tables.numerals import is_entry, is_missing, is_number, is_text
from hannan.formats.tables.sheet import Coded, Sheet

__all__ = [
    "Coded", "Sheet", "is_entry", "is_missing", "is_number", "is_text", "open_sheet", "read_column", "read_sheet",
]  # fmt: skip
