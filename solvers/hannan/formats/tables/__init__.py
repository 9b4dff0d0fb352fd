"""Tables as people save them: CSV, TSV, whitespace-separated text and .xlsx."""

from hannan.formats.tables.numerals import is_entry, is_missing, is_number
from hannan.formats.tables.sheet import Sheet, read_column, read_sheet

__all__ = ["Sheet", "is_entry", "is_missing", "is_number", "read_column", "read_sheet"]
