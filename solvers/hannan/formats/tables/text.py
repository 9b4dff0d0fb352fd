"""Delimited text to and from rows of cells, by the standard library's `csv`.

polars reads only the columns of long files. It takes longer to import than a short one takes to read, is larger than
the whole client, and gives every row one width.
"""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from hannan.errors import InvalidInput
from hannan.formats.files import Source, format_of
from hannan.formats.tables.numerals import is_number
from hannan.runtime.memory import require_memory

Row = tuple[int, list[str]]  # its number in the file, and its cells

NAME_WITH_HASH = re.compile(r"#(\d|N/A|[A-Z/0]+[!?])")  # a label or a spreadsheet's error, and no comment
_ACTIVE = ("=", "+", "-", "@", "#", "'", "\t", "\r")  # text that starts so may be run as a formula, or skipped


def split_text(source: Source, separator: str | None = None, most: int | None = None) -> tuple[list[Row], str]:
    """Every row that holds something, among the first `most`, and the separator, where " " is any run of blanks."""
    require_memory(20 * len(source.data), "", "reading it")
    text = unicodedata.normalize("NFC", source.text())
    if hint := re.match(r"sep=([,;\t|])(?=[\r\n])", text):  # Excel's
        separator, text = hint[1], text[hint.end() :]
    separator = separator or _separator(text, format_of(source.name) == "csv")
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    number = 0
    try:
        for number, raw in enumerate(islice(reader, most), 1):
            if any(cells := list(map(str.strip, raw))):
                rows.append((number, cells))
    except csv.Error as error:
        raise InvalidInput(f"row {number + 1}", f"has a stray or unclosed quotation mark ({error})") from None
    if separator == "|":  # Markdown rules a line under the header
        rows = [row for row in rows if not all(re.fullmatch(r"(:?-{2,}:?|:-+:?|-:)?", cell) for cell in row[1])]
    return rows, separator


def _separator(text: str, named_csv: bool) -> str:
    """The separator that splits the most lines into equally many cells."""
    unquoted = re.sub(r'"[^"]*"', "x", text[: 2**20])
    filled = filter(str.strip, unquoted.splitlines())
    lines = list(islice((line for line in filled if line[0] != "#" or NAME_WITH_HASH.match(line)), 60))
    body = lines[(len(lines) - 1) // 2 :]  # clear of any title

    def agreement(separator: str | None) -> int:
        if 2 * sum(len(line.split(separator)) > 1 for line in body) < len(body):
            return 0
        widths = Counter(len(line.split(separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    best = max("\t;,|", key=agreement)
    commas_in_numbers = best == "," and not any(re.search(r"(?<!\d),|,(?!-?\d)", line) for line in body)
    if agreement(None) and (
        not agreement(best) or (commas_in_numbers and agreement(None) >= agreement(",") + named_csv)
    ):
        return " "
    return best if agreement(best) else "\t"


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_ACTIVE) else cell


def join_text(rows: Iterable[Sequence[str | float]], separator: str) -> bytes:
    """Rows as text in which no name is a formula. The byte-order mark makes Excel read it as UTF-8."""
    output = io.StringIO()
    writer = csv.writer(output, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([_escape(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    text = output.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def _escape(name: str) -> str:
    return f"'{name.strip()}" if name.strip().startswith(_ACTIVE) and not is_number(name) else name
